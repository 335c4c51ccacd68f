//! A file's history, with what it takes to describe its calls again.

use super::atoms::{Atom, Atoms};
use super::dialect::{Dialect, Parts};
use super::result::{CallCounts, DescribedCall, FilePosition};
use threadcheck_history::{History, Model};

/// Which calls concern each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Part {
    /// Nil if the file has no keys.
    pub(super) key: Atom,
    /// Nil unless each element is checked on its own.
    pub(super) element: Atom,
}

/// What the history does not hold of a call.
#[derive(Clone, Copy)]
pub(super) struct CallOrigin {
    pub(super) line: u32,
    /// 0 if the outcome is unknown.
    pub(super) end_line: u32,
    /// The operation, and which of its names the file used.
    pub(super) operation: u8,
    pub(super) name: u8,
    pub(super) is_nil_read: bool,
}

/// How a call began.
#[derive(Clone, Copy)]
pub(super) struct CallStart {
    pub(super) thread: usize,
    pub(super) time: u64,
    pub(super) origin: CallOrigin,
    pub(super) key: Atom,
}

type Calls<M> = History<(Part, <M as Model>::Input), <M as Model>::Output>;

/// Times count the clients' events from 0, and threads index `processes`.
pub(super) struct Recording<'a, M: Model> {
    pub(super) history: Calls<M>,
    pub(super) processes: Vec<Atom>,
    pub(super) atoms: Atoms,
    pub(super) counts: CallCounts,
    dialect: &'a Dialect<M>,
    origins: Vec<CallOrigin>,
}

impl<'a, M: Model<Input: Clone, Output: Clone>> Recording<'a, M> {
    /// `atoms` has the values that the dialect's model refers to.
    pub(super) fn new(dialect: &'a Dialect<M>, atoms: Atoms) -> Self {
        let (history, processes, counts, origins) = Default::default();
        Self { history, processes, atoms, counts, dialect, origins }
    }

    pub(super) fn add(
        &mut self,
        call: CallStart,
        input: M::Input,
        returned: Option<(u64, M::Output)>,
    ) {
        let CallStart { thread, time, origin, key } = call;
        let input = (Part { key, element: Atom::NIL }, input);
        self.origins.push(origin);
        match returned {
            Some((end, output)) => self.history.returned(thread, time..=end, input, output),
            None => self.history.unknown(thread, time, input),
        };
    }

    /// The history without the reads that returned nil, if it has any.
    pub(super) fn without_nil_reads(&self) -> Option<Calls<M>> {
        let others = (0..self.origins.len()).filter(|&call| !self.origins[call].is_nil_read);
        let others = Vec::from_iter(others);
        (others.len() < self.origins.len()).then(|| self.history.select(&others))
    }

    /// Gives each element a part of its own, if no call touches more than one.
    pub(super) fn split_by_element(&mut self) {
        let Parts::Elements(element_of) = self.dialect.parts else { return };
        let elements = self.history.calls().iter().map(|call| element_of(&call.input().1));
        let Some(elements) = elements.collect::<Option<Vec<_>>>() else { return };
        for (call, element) in std::mem::take(&mut self.history).into_iter().zip(elements) {
            let (part, input) = call.input().clone();
            let (thread, start, input) =
                (call.thread(), call.start(), (Part { element, ..part }, input));
            match call.end().zip(call.output().cloned()) {
                Some((end, output)) => self.history.returned(thread, start..=end, input, output),
                None => self.history.unknown(thread, start, input),
            };
        }
    }
}

impl<M: Model> Recording<'_, M> {
    pub(super) fn name(&self, origin: CallOrigin) -> &'static str {
        self.dialect.operations[usize::from(origin.operation)].names[usize::from(origin.name)]
    }

    pub(super) fn start(&self, index: usize) -> FilePosition {
        FilePosition { line: self.origins[index].line, event: self.history.calls()[index].start() }
    }

    pub(super) fn describe(&self, index: usize) -> DescribedCall {
        let (call, origin) = (&self.history.calls()[index], self.origins[index]);
        let (part, input) = call.input();
        let key = (part.key != Atom::NIL).then(|| self.atoms.text(part.key));
        let rest = Some((self.dialect.show_input)(input, &self.atoms)).filter(|it| !it.is_empty());
        let arguments: Vec<_> = key.into_iter().chain(rest).collect();
        DescribedCall {
            process: self.atoms.text(self.processes[call.thread()]),
            call: format!("{}({})", self.name(origin), arguments.join(", ")),
            result: call.output().map(|output| (self.dialect.show_output)(output, &self.atoms)),
            start: self.start(index),
            end: call.end().map(|event| FilePosition { line: origin.end_line, event }),
        }
    }
}
