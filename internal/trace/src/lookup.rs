//! A record with the look-ups that every rendering needs, so that all use the same names.

use crate::code::expression::Snippet;
use crate::code::short_path;
use crate::record::*;
use crate::wording::clip;
use std::collections::{BTreeMap, BTreeSet, HashMap};

// Each of a million steps may repeat these.
const LONGEST_PATH: usize = 200;
const LONGEST_CODE: usize = 400;

type ThreadNames = BTreeMap<ThreadNumber, String>;

pub(crate) struct Lookup<'a> {
    pub(crate) record: &'a Record,
    names: ThreadNames,
    spawned: BTreeSet<ThreadNumber>,
    tasks: BTreeMap<TaskNumber, &'a str>,
    calls: BTreeMap<CallNumber, &'a RecordedCall>,
    lines: HashMap<(&'a str, u32), &'a str>,
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(record: &'a Record) -> Lookup<'a> {
        let lines = record.excerpts.iter().flat_map(|excerpt| {
            let numbered = (excerpt.first_line..=u32::MAX).zip(excerpt.text.split('\n'));
            numbered.map(|(number, text)| ((excerpt.file.as_str(), number), text))
        });
        let spawned = record.threads.iter().filter(|thread| thread.spawned);
        let spawned = spawned.map(|thread| thread.id).collect();
        let tasks = record.steps.iter().filter_map(|step| match &step.action {
            StepKind::Poll { task: title, .. } => Some((step.task?, title.as_str())),
            _ => None,
        });
        Lookup {
            record,
            tasks: tasks.collect(),
            names: thread_names(record, &spawned),
            spawned,
            calls: record.calls.iter().map(|call| (call.id, call)).collect(),
            lines: lines.collect(),
        }
    }

    pub(crate) fn thread(&self, id: ThreadNumber) -> String {
        self.names.get(&id).cloned().unwrap_or_else(|| format!("thread {}", u64::from(id.0) + 1))
    }

    pub(crate) fn actor(&self, actor: Actor) -> String {
        match actor {
            Actor::Thread(thread) => self.thread(thread),
            Actor::Task(task) => match self.tasks.get(&task) {
                Some(title) => self.task(title),
                None => format!("task {}", task.0),
            },
        }
    }

    /// A task's title, less its function if that is only the test.
    pub(crate) fn task(&self, title: &str) -> String {
        clip(title.trim_end_matches(&format!(" ({})", self.test_function())), LONGEST_PATH)
    }

    pub(crate) fn test_function(&self) -> &'a str {
        self.record.test.rsplit("::").next().unwrap_or_default()
    }

    pub(crate) fn frame(&self, number: FrameNumber) -> &'a StackFrame {
        &self.record.frames[number.0 as usize]
    }

    pub(crate) fn call(&self, id: Option<CallNumber>) -> Option<&'a RecordedCall> {
        self.calls.get(&id?).copied()
    }

    /// The call that a step is part of. A spawned thread's steps are part of none.
    pub(crate) fn call_of(&self, step: &Step) -> Option<&'a RecordedCall> {
        self.call(step.call).filter(|call| call.thread == step.thread && step.task.is_none())
    }

    /// The phase that a step is part of. Spawned threads and plain closures are in none.
    pub(crate) fn phase_of(&self, step: &Step) -> Option<Phase> {
        // Outside its calls, a scenario's own thread only builds or drops the structure.
        let own = || !self.calls.is_empty() && !self.spawned.contains(&step.thread);
        self.call_of(step).map(|call| call.phase).or_else(|| own().then_some(Phase::Teardown))
    }

    pub(crate) fn culprit(&self) -> Option<&'a RecordedCall> {
        self.call(self.record.explanation.as_ref()?.culprit)
    }

    /// Whether a call returned, with a result that is not blamed.
    pub(crate) fn went_well(&self, call: &RecordedCall) -> bool {
        call.has_returned() && !self.blames(call)
    }

    /// A call, with its thread where that tells it from others.
    pub(crate) fn mention(&self, call: &RecordedCall) -> String {
        match call.phase {
            Phase::Parallel => format!("{} on {}", call.title(), self.thread(call.thread)),
            _ => call.title(),
        }
    }

    /// Like `mention`, but with words that fit no other call.
    pub(crate) fn single_out(&self, call: &RecordedCall) -> String {
        let mention = self.mention(call);
        let is_alike = |other: &&RecordedCall| other.text == call.text && other.binds == call.binds;
        let mut alike: Vec<_> = self.record.calls.iter().filter(is_alike).collect();
        let several = alike.len() > 1;
        alike.retain(|other| other.phase == call.phase && self.mention(other) == mention);
        let position = alike.iter().position(|other| other.id == call.id);
        let ordinals = ["first", "second", "third", "fourth", "fifth"];
        // In a long history, nobody counts calls.
        let ordinal = position.filter(|_| (2..=ordinals.len()).contains(&alike.len()));
        let lead = ordinal.map(|at| format!("The {} ", ordinals[at])).unwrap_or_default();
        match call.phase {
            Phase::Prefix | Phase::Postfix if several => {
                format!("{lead}{mention} in the {}", call.phase.name())
            }
            _ => lead + &mention,
        }
    }

    /// Whether the explanation blames this call.
    pub(crate) fn blames(&self, call: &RecordedCall) -> bool {
        self.record.explanation.as_ref().is_some_and(|it| it.culprit == Some(call.id))
    }

    /// `src/lib.rs:12`.
    pub(crate) fn place(&self, source: &SourceLine) -> String {
        format!("{}:{}", clip(self.path(&source.file), LONGEST_PATH), source.line)
    }

    pub(crate) fn path<'p>(&self, path: &'p str) -> &'p str {
        short_path(path, &self.record.root)
    }

    /// The text of a line, without its indentation.
    pub(crate) fn code(&self, source: &SourceLine) -> Option<String> {
        let text = self.lines.get(&(source.file.as_str(), source.line))?;
        Some(clip(text.trim(), LONGEST_CODE).replace('\t', " "))
    }

    /// The lines that the expression at a place may span, without their comments.
    pub(crate) fn snippet(&self, source: &SourceLine) -> Option<Snippet> {
        const LINES_AROUND: u32 = 6;
        let line = |number| {
            let text = self.lines.get(&(source.file.as_str(), number));
            text.filter(|it| it.len() <= LONGEST_CODE).and_then(|it| it.split("//").next())
        };
        let join =
            |numbers: std::ops::Range<u32>| Vec::from_iter(numbers.filter_map(line)).join("\n");
        let (column, _) =
            line(source.line)?.char_indices().nth(source.column.checked_sub(1)? as usize)?;
        let before = join(source.line.saturating_sub(LINES_AROUND)..source.line) + "\n";
        let position = before.len() + column;
        Some(Snippet {
            text: before + &join(source.line..source.line.saturating_add(LINES_AROUND)),
            position,
        })
    }
}

fn thread_names(record: &Record, spawned: &BTreeSet<ThreadNumber>) -> ThreadNames {
    let mut namesakes = BTreeMap::<&str, BTreeSet<ThreadNumber>>::new();
    for thread in &record.threads {
        namesakes.entry(&thread.name).or_default().insert(thread.id);
    }
    let active = record.calls.iter().map(|call| call.thread);
    let active = active.chain(record.steps.iter().map(|step| step.thread));
    let last_own = active.filter(|id| !spawned.contains(id)).max();
    let first_free = last_own.map_or(1, |id| u64::from(id.0) + 2);

    let mut names = BTreeMap::new();
    for (number, &id) in (first_free..).zip(spawned) {
        let origin = if record.calls.is_empty() { "" } else { " (spawned)" };
        names.insert(id, format!("thread {number}{origin}"));
    }
    for (name, ids) in namesakes.iter().filter(|(name, _)| !name.is_empty()) {
        let name = clip(name, 30);
        for (number, &id) in (1..).zip(ids) {
            names.insert(id, if ids.len() > 1 { format!("{name} {number}") } else { name.clone() });
        }
    }
    names
}
