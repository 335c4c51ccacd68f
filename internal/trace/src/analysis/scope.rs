//! Whose code a trace looks into.
//!
//! A reader takes a lock or a channel to be right, and wants to see where it is used. So a call into a
//! library is closed, unless that library is what a Lin or STM test calls, or the failure lies inside it:
//! a race whose window opens and closes within one call, a panic, or a bad access. std is always closed.

use super::library;
use super::windows::Window;
use crate::code::{Origin, Part};
use crate::lookup::Lookup;
use crate::record::{FrameNumber, SourceLine, Step};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// Where a call stack leaves the code that is looked into.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cut {
    /// The innermost frame that is looked into.
    pub(crate) caller: Option<FrameNumber>,
    /// The function that this has called, less any glue that only passes the call on.
    pub(crate) callee: Option<FrameNumber>,
    /// Whether it has gone on into an executor, or into std's upkeep of threads and output.
    is_upkeep: bool,
    /// Whether it ends in the count of an `Arc`.
    is_counting: bool,
    /// Whether a reclaimer is at work, even if that has called back to drop a value.
    is_reclaiming: bool,
    pub(super) is_panicking: bool,
}

impl Cut {
    /// Whether what happens there is no concern of the program's, however much threads share it.
    pub(super) fn is_bookkeeping(self) -> bool {
        self.is_upkeep || self.is_counting || self.is_reclaiming || self.is_panicking
    }
}

/// What is known of a line, whichever stack it is in.
#[derive(Clone, Copy)]
struct Traits<'a> {
    origin: Origin<'a>,
    is_glue: bool,
    is_atomic: bool,
    is_upkeep: bool,
    counts: bool,
    panics: bool,
}

impl<'a> Traits<'a> {
    fn of(line: &'a SourceLine) -> Self {
        let (origin, file) = (Origin::of(&line.file), line.file.replace('\\', "/"));
        let is_in =
            |parts: &[&str]| origin == Origin::Std && parts.iter().any(|it| file.contains(it));
        let (name, is_atomic) =
            (line.own_name(), origin != Origin::Own && library::is_atomic_operation(line));
        Self {
            origin,
            is_glue: origin == Origin::Std
                && (name.starts_with("drop_") || (name == "drop" && is_in(&["/mem/", "/boxed"])))
                || is_in(&["/ops/function", "/future/", "/pin.rs"]),
            is_atomic,
            is_upkeep: origin.is(Part::Executor)
                || is_in(&["/io/stdio", "/panicking"])
                || (is_in(&["std/src/thread/"]) && !name.contains("park")),
            counts: is_in(&["alloc/src/sync"]) && ["clone", "drop"].contains(&name),
            panics: is_in(&["core/src/panicking"])
                || (origin == Origin::Std && name.starts_with("begin_panic")),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Scope<'a> {
    lookup: &'a Lookup<'a>,
    /// These two are by frame.
    traits: Vec<Traits<'a>>,
    cuts: Vec<Cut>,
    open: BTreeSet<Origin<'a>>,
}

impl<'a> Scope<'a> {
    fn of_own_code(lookup: &'a Lookup<'a>) -> Self {
        let mut known = HashMap::new();
        let traits = lookup.record.frames.iter().map(|frame| {
            *known.entry(Arc::as_ptr(&frame.source)).or_insert_with(|| Traits::of(&frame.source))
        });
        let mut scope =
            Self { lookup, traits: traits.collect(), cuts: Vec::new(), open: BTreeSet::new() };
        scope.open([Origin::Own]);
        scope
    }

    pub(super) fn of_everything(lookup: &'a Lookup<'a>) -> Self {
        let mut scope = Self::of_own_code(lookup);
        scope.open(BTreeSet::from_iter(scope.traits.iter().map(|it| it.origin)));
        scope
    }

    pub(super) fn of_failure(lookup: &'a Lookup<'a>) -> Self {
        let (record, mut scope) = (lookup.record, Self::of_own_code(lookup));
        if !record.calls.is_empty() {
            scope.open(scope.under_test());
        }
        let accessed =
            record.problem.accesses().into_iter().filter_map(|it| it.spot.source.as_deref());
        scope.open(accessed.map(|line| Origin::of(&line.file)));
        if let Some(line) = record.problem.panic_line() {
            let place = Origin::of(&line.file);
            scope.open(scope.traits.iter().map(|it| it.origin).find(|&it| it == place));
        }
        scope
    }

    /// Looks into the libraries that these windows lie in, and says whether there are any.
    pub(super) fn widen(&mut self, windows: &[Window]) -> bool {
        self.open(Vec::from_iter(windows.iter().filter_map(|it| self.library_around(it))))
    }

    /// Says whether any is new.
    fn open(&mut self, origins: impl IntoIterator<Item = Origin<'a>>) -> bool {
        let known = self.open.len();
        self.open.extend(origins.into_iter().filter(|&it| it != Origin::Std));
        if self.open.len() == known {
            return false;
        }
        self.cuts.clear();
        for (number, (frame, traits)) in
            (0..).zip(self.lookup.record.frames.iter().zip(&self.traits))
        {
            let (this, outer) = (Some(FrameNumber(number)), self.cut(frame.caller));
            self.cuts.push(match self.open.contains(&traits.origin) && !traits.is_atomic {
                true => Cut { caller: this, is_reclaiming: outer.is_reclaiming, ..Cut::default() },
                false if traits.is_glue => Cut { is_counting: false, ..outer },
                false => Cut {
                    caller: outer.caller,
                    callee: outer.callee.or(this),
                    is_upkeep: outer.is_upkeep
                        || (traits.is_upkeep
                            && (outer.callee.is_none() || traits.origin != Origin::Std)),
                    is_counting: traits.counts || (outer.is_counting && traits.is_atomic),
                    is_reclaiming: outer.is_reclaiming
                        || (traits.origin.is(Part::Reclaimer) && !traits.is_atomic),
                    is_panicking: outer.is_panicking || traits.panics,
                },
            });
        }
        true
    }

    pub(crate) fn cut(&self, frame: Option<FrameNumber>) -> Cut {
        frame.and_then(|it| self.cuts.get(it.0 as usize)).copied().unwrap_or_default()
    }

    pub(crate) fn origin(&self, frame: FrameNumber) -> Origin<'a> {
        self.traits[frame.0 as usize].origin
    }

    /// The frames that are looked into, from the innermost outwards.
    pub(crate) fn callers(&self, frame: Option<FrameNumber>) -> impl Iterator<Item = FrameNumber> {
        let outer = |&frame: &FrameNumber| self.cut(self.lookup.frame(frame).caller).caller;
        std::iter::successors(self.cut(frame).caller, outer)
    }

    /// Whether a closed executor has called a frame, which is then where a task or a job begins.
    pub(crate) fn begins_job(&self, frame: FrameNumber) -> bool {
        self.cut(self.lookup.frame(frame).caller).is_upkeep
    }

    /// The libraries that the operations of a test call themselves.
    fn under_test(&self) -> BTreeSet<Origin<'a>> {
        let in_calls = self
            .lookup
            .record
            .steps
            .iter()
            .filter(|it| self.lookup.call_of(it).is_some_and(|it| it.is_shown()));
        let frames = BTreeSet::from_iter(in_calls.map(|step| step.frame));
        let callees = frames
            .into_iter()
            .filter(|&it| self.is_in_closures(it))
            .filter_map(|it| self.cut(it).callee);
        // A structure that has no `Drop` of its own would pass for its fields.
        let callees = callees.filter(|&it| self.lookup.frame(it).source.own_name() != "drop");
        callees.map(|it| self.origin(it)).filter(|it| it.is(Part::Rest)).collect()
    }

    /// Whether no function that is looked into has a part in a stack, but only an operation's own closure.
    pub(super) fn is_in_closures(&self, frame: Option<FrameNumber>) -> bool {
        self.callers(frame).all(|it| self.lookup.frame(it).source.is_in_closure())
    }

    /// Looks into this part of every library, and says whether there is any.
    pub(super) fn open_all(&mut self, part: Part) -> bool {
        self.open(BTreeSet::from_iter(
            self.traits.iter().map(|it| it.origin).filter(|it| it.is(part)),
        ))
    }

    /// What tells the steps of one call into a library from those of the next.
    pub(super) fn call_of(&self, step: &Step) -> Option<(Option<[u32; 2]>, &'a str, &'a str)> {
        let cut = self.cut(step.frame);
        let callee = &self.lookup.frame(cut.callee?).source;
        // A task may be polled from another stack next time, so the caller is known by its line.
        let caller =
            cut.caller.map(|it| &self.lookup.frame(it).source).map(|it| [it.line, it.column]);
        Some((caller, &callee.file, &callee.function))
    }

    /// The closed library within one call of which a window lies.
    fn library_around(&self, window: &Window) -> Option<Origin<'a>> {
        let (steps, [before, after]) = (&self.lookup.record.steps, window.edges?);
        let (call, cut) = (self.call_of(&steps[before])?, self.cut(steps[before].frame));
        let mut own = steps[before..=after].iter().filter(|it| it.thread == steps[before].thread);
        // An executor's threads are often preempted only so that a task comes to run on another.
        let is_inside = own.all(|step| self.call_of(step) == Some(call))
            && ![before, after].iter().any(|&at| self.cut(steps[at].frame).is_upkeep);
        cut.callee.filter(|_| is_inside).map(|callee| self.origin(callee))
    }
}
