//! A record with the look-ups that every rendering needs, so that all use the same names.

use crate::sources::short_path;
use crate::wording::clip;
use crate::{CallNumber, Phase, Record, RecordedCall, SourceLine, Step, ThreadNumber};
use std::collections::{BTreeMap, BTreeSet, HashMap};

// Each of a million steps may repeat these.
const LONGEST_PATH: usize = 200;
const LONGEST_CODE: usize = 400;

type ThreadNames = BTreeMap<ThreadNumber, String>;

pub(crate) struct Lookup<'a> {
    pub(crate) record: &'a Record,
    names: ThreadNames,
    spawned: BTreeSet<ThreadNumber>,
    calls: BTreeMap<CallNumber, &'a RecordedCall>,
    lines: HashMap<(&'a str, u32), &'a str>,
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(record: &'a Record) -> Lookup<'a> {
        let lines = record.excerpts.iter().flat_map(|excerpt| {
            let numbered = (excerpt.first_line..=u32::MAX).zip(excerpt.text.split('\n'));
            numbered.map(|(number, text)| ((excerpt.file.as_str(), number), text.trim()))
        });
        let spawned = record.threads.iter().filter(|thread| thread.spawned);
        let spawned = spawned.map(|thread| thread.id).collect();
        Lookup {
            record,
            names: thread_names(record, &spawned),
            spawned,
            calls: record.calls.iter().map(|call| (call.id, call)).collect(),
            lines: lines.collect(),
        }
    }

    pub(crate) fn thread(&self, id: ThreadNumber) -> String {
        self.names.get(&id).cloned().unwrap_or_else(|| format!("thread {}", u64::from(id.0) + 1))
    }

    pub(crate) fn call(&self, id: Option<CallNumber>) -> Option<&'a RecordedCall> {
        self.calls.get(&id?).copied()
    }

    /// The call that a step is part of. A spawned thread's steps are part of none.
    pub(crate) fn call_of(&self, step: &Step) -> Option<&'a RecordedCall> {
        self.call(step.call).filter(|call| call.thread == step.thread)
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
        Some(clip(text, LONGEST_CODE).replace('\t', " "))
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
