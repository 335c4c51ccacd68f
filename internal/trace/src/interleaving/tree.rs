//! Stands rows under the calls that made them. A chain of calls with nothing else in it takes one line.

use super::rows::{RowKind, StepRow};
use crate::analysis::Trace;
use crate::code::Origin;
use crate::record::{FrameNumber, SourceLine};
use crate::wording::clip;
use std::collections::HashMap;
use std::rc::Rc;

/// Of a deeper stack, only the innermost calls are shown.
const DEEPEST: usize = 48;
const LONGEST_NAME: usize = 60;

/// A function that has been called from some place.
#[derive(Clone, Copy)]
pub(super) struct Activation<'a> {
    from: Option<FrameNumber>,
    line: &'a SourceLine,
}

impl Activation<'_> {
    pub(super) fn name(&self) -> String {
        clip(self.line.function_around(), LONGEST_NAME)
    }
}

impl PartialEq for Activation<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.from == other.from && self.line.function_around() == other.line.function_around()
    }
}

/// From the outermost inwards.
pub(super) type CallPath<'a> = Rc<[Activation<'a>]>;

pub(super) struct CallPaths<'s, 'a> {
    trace: &'s Trace<'a>,
    known: HashMap<Option<FrameNumber>, CallPath<'a>>,
}

impl<'s, 'a> CallPaths<'s, 'a> {
    pub(super) fn new(trace: &'s Trace<'a>) -> Self {
        Self { trace, known: HashMap::new() }
    }

    /// The calls that an entry is in, less the test's own function or closure.
    pub(super) fn of(&mut self, entry: usize) -> CallPath<'a> {
        let (Trace { scope, lookup, .. }, step) = (self.trace, self.trace.focus(entry));
        let path = self.known.entry(scope.cut(step.frame).caller).or_insert_with_key(|&frame| {
            let mut frames = Vec::from_iter(scope.callers(frame).take(DEEPEST));
            let job = frames.iter().position(|&frame| scope.begins_job(frame));
            frames.truncate(job.map_or(DEEPEST, |job| job + 1));
            frames.reverse();
            let is_test = |&&frame: &&FrameNumber| {
                let (line, outermost) =
                    (&lookup.frame(frame).source, &lookup.frame(frames[0]).source);

                scope.origin(frame) == Origin::Own
                    && (line.own_name() == lookup.test_function()
                        || job.is_none()
                            && outermost.is_in_closure()
                            && line.function_around() == outermost.function_around())
            };
            let activation = |&frame: &FrameNumber| {
                let frame = lookup.frame(frame);
                Activation { from: frame.caller, line: &frame.source }
            };
            let mut path = Vec::from_iter(frames.iter().skip_while(is_test).map(activation));
            // The code that drops a future has the lines of its body.
            path.retain(|it| !["", "drop_in_place"].contains(&it.line.function_around()));
            // A closure is part of the function that it is written in.
            path.dedup_by(|inner, outer| {
                inner.line.is_in_closure() && inner.name() == outer.name()
            });
            path.into()
        });
        Rc::clone(path)
    }
}

/// How many calls two paths have in common.
pub(super) fn shared_length(a: &[Activation<'_>], b: &[Activation<'_>]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Adds a row for each chain of calls, and gives every row its depth.
pub(super) fn nest<'a>(rows: Vec<(CallPath<'a>, StepRow<'a>)>) -> Vec<StepRow<'a>> {
    let (paths, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let mut nested = Vec::with_capacity(rows.len());
    nest_below(&paths, &mut rows.into_iter(), (0, 0), &mut nested);
    nested
}

/// All the paths begin with the same `known` calls, which have taken `depth` rows.
fn nest_below<'a>(
    paths: &[CallPath<'a>],
    rows: &mut impl Iterator<Item = StepRow<'a>>,
    (known, depth): (usize, usize),
    nested: &mut Vec<StepRow<'a>>,
) {
    for group in paths.chunk_by(|a, b| a.len() > known && a.get(known) == b.get(known)) {
        let first = &group[0];
        if first.len() == known {
            nested.extend(rows.next().map(|row| StepRow { depth, ..row }));
            continue;
        }
        let shared = group.iter().map(|path| shared_length(first, path)).min().unwrap_or(known);
        let chain = &first[known..shared.max(known + 1)];
        let source = chain.last().map(|it| it.line);
        nested.push(StepRow { depth, source, ..StepRow::new(RowKind::Call, title(chain)) });
        nest_below(group, rows, (known + chain.len(), depth + 1), nested);
    }
}

/// `Cache::insert › insert_with_hash › Segment::put`: a type is given once for its calls in a row.
fn title(chain: &[Activation<'_>]) -> String {
    let (mut last_type, mut names) = (String::new(), Vec::new());
    for name in chain.iter().map(Activation::name) {
        let (owner, own) = name.rsplit_once("::").unwrap_or(("", &name));
        names.push(if owner == last_type { own } else { &name }.to_owned());
        last_type = owner.to_owned();
    }
    names.join(" › ")
}
