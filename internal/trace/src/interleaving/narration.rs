//! The sentences at the top of a report: what caused the failure, and what each stuck thread waits for.

use super::naming::Namer;
use super::phrases::{spelled_out, third_person};
use super::tree::{Activation, CallPaths};
use crate::analysis::{Analysis, Standstill};
use crate::code::Origin;
use crate::record::*;
use crate::wording::all_of;
use std::collections::BTreeMap;

const MOST_HOLDERS: usize = 3;

/// A thread or a task that is stuck.
pub(crate) struct Waiter<'a> {
    /// Such as `waits to lock self.jobs`, unless it does not wait.
    pub(crate) action: Option<String>,
    /// The function that it is in, unless that is the test's own.
    pub(crate) function: Option<String>,
    pub(crate) source: Option<&'a SourceLine>,
    /// The user's line that led there, who holds the lock, and who is ahead in its queue.
    pub(crate) remarks: Vec<String>,
}

pub(super) fn waiters<'a>(
    analysis: &Analysis<'a>,
    namer: &mut Namer<'_, 'a>,
) -> BTreeMap<Actor, Waiter<'a>> {
    let (trace, lookup) = (&analysis.trace, analysis.trace.lookup);
    let waiter = |(&actor, Standstill { entry, holders, behind }): (&Actor, &Standstill)| {
        let (step, mut remarks) = (trace.focus(*entry), Vec::new());
        let mut own = trace.scope.callers(step.frame).enumerate();
        if let Some((1.., frame)) = own.find(|it| trace.scope.origin(it.1) == Origin::Own)
            && lookup.record.calls.is_empty()
        {
            remarks.push(format!("called from {}", lookup.place(&lookup.frame(frame).source)));
        }
        let holder = |&entry: &usize| {
            let (step, who) = (trace.focus(entry), trace.focus(entry).actor());
            let since = trace.source(step).map(|it| format!(" since {}", lookup.place(it)));
            lookup.actor(who)
                + if who == actor { " itself" } else { "" }
                + &since.unwrap_or_default()
        };
        let mut all = Vec::from_iter(holders.iter().take(MOST_HOLDERS).map(holder));
        all.extend(
            (holders.len() > all.len()).then(|| format!("{} more", holders.len() - all.len())),
        );
        remarks.extend((!all.is_empty()).then(|| format!("held by {}", all_of(&all))));
        let ahead = behind.map(|writer| lookup.actor(trace.focus(writer).actor()));
        remarks.extend(ahead.map(|who| format!("queued behind {who}, which waits to write")));
        let phrase =
            Some(spelled_out(analysis, *entry, namer)).filter(|it| it.starts_with("wait "));
        let (action, source) = (phrase.as_deref().map(third_person), trace.source(step));
        let function = function(analysis, *entry);
        let function = function.filter(|it| !lookup.actor(actor).ends_with(&format!("({it})")));
        (actor, Waiter { action, function, source, remarks })
    };
    analysis.waits.stuck.iter().map(waiter).collect()
}

/// The function that an entry is in, unless that is the test's own.
fn function(analysis: &Analysis<'_>, entry: usize) -> Option<String> {
    CallPaths::new(&analysis.trace).of(entry).last().map(Activation::name)
}

pub(super) fn cause<'a>(analysis: &Analysis<'a>, namer: &mut Namer<'_, 'a>) -> Vec<String> {
    let mut teller = Narrator { analysis, namer, last_function: None };
    // The summary of a data race has both of its sides already.
    let is_told = matches!(analysis.trace.lookup.record.problem, Problem::DataRace { .. });
    let sentences = if is_told { None } else { teller.stale_read().or_else(|| teller.race()) };
    sentences.unwrap_or_default()
}

struct Narrator<'s, 'n, 'a> {
    analysis: &'s Analysis<'a>,
    namer: &'s mut Namer<'n, 'a>,
    last_function: Option<String>,
}

impl Narrator<'_, '_, '_> {
    fn who(&self, entry: usize) -> String {
        self.analysis.trace.lookup.actor(self.analysis.trace.focus(entry).actor())
    }

    /// `in Stack::pop at src/lib.rs:12`, with the function only if it is another than the last.
    fn at(&mut self, function: Option<String>, line: Option<&SourceLine>) -> String {
        let Some(line) = line else { return String::new() };
        let is_new = std::mem::replace(&mut self.last_function, function.clone()) != function;
        let function = function.filter(|_| is_new).map(|it| format!(" in {it}"));
        format!("{} at {}", function.unwrap_or_default(), self.analysis.trace.lookup.place(line))
    }

    fn place(&mut self, entry: usize) -> String {
        self.at(
            function(self.analysis, entry),
            self.analysis.trace.source(self.analysis.trace.focus(entry)),
        )
    }

    /// `read self.head as 0 at src/lib.rs:12`.
    fn deed(&mut self, entry: usize) -> String {
        spelled_out(self.analysis, entry, self.namer) + &self.place(entry)
    }

    fn stale_read(&mut self) -> Option<Vec<String>> {
        let trace = &self.analysis.trace;
        let entry = (0..trace.entries.len()).rfind(|&it| trace.focus(it).missed.is_some())?;
        let (step, missed) = (trace.focus(entry), trace.focus(entry).missed.as_ref()?);
        let name = self.namer.name(self.analysis, entry)?;
        let value = self.namer.value(missed.value, trace.entries[entry].focus);
        let (writer, place) =
            (trace.lookup.thread(missed.thread), self.at(None, missed.source.as_deref()));
        Some(vec![
            capitalised(format!("{writer} sets {name} to {value}{place}.")),
            format!("After that, {} still {}.", self.who(entry), third_person(&self.deed(entry))),
            format!(
                "That read is {:?}, and nothing orders it after the write.",
                step.action.ordering()?
            ),
        ])
    }

    fn race(&mut self) -> Option<Vec<String>> {
        let cause = self.analysis.causes.last()?;
        let (&first, mut sentences) = (cause.between.first()?, Vec::new());
        if !cause.is_conflict {
            let (held, other) = (self.who(cause.after.or(cause.put_off)?), self.who(first));
            let Some(after) = cause.after else {
                let last = format!(
                    "It has still not run when {other} {}.",
                    third_person(&self.deed(first))
                );
                return Some(vec![
                    capitalised(format!("{held} is ready to run, but is put off.")),
                    last,
                ]);
            };
            let text = format!("{held} is held back{}.", self.place(after));
            return Some(vec![
                capitalised(text),
                format!("So {other} runs first,{}.", self.place(first)),
            ]);
        }
        sentences.extend(
            cause.before.map(|it| format!("{} {}.", self.who(it), third_person(&self.deed(it)))),
        );
        let mut last = None;
        let deeds = cause.between.iter().map(|&entry| {
            let (who, deed) = (self.who(entry), third_person(&self.deed(entry)));
            if last.replace(who.clone()).as_ref() == Some(&who) {
                deed
            } else {
                format!("{who} {deed}")
            }
        });
        let deeds = Vec::from_iter(deeds).join(", and ");
        sentences.push(format!("{}{deeds}.", if sentences.is_empty() { "" } else { "then " }));
        sentences.push(match (cause.after, cause.before) {
            (Some(it), _) => format!("Only after that does {} {}.", self.who(it), self.deed(it)),
            (None, before) => format!("Only after that does {} go on.", self.who(before?)),
        });
        Some(sentences.into_iter().map(capitalised).collect())
    }
}

/// A name that the user has given stays as it is.
fn capitalised(mut sentence: String) -> String {
    if ["thread ", "task ", "then "].iter().any(|word| sentence.starts_with(word)) {
        sentence.replace_range(..1, "T");
    }
    sentence
}
