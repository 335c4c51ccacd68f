//! The specification of Lin: the structure itself, run one call at a time.
//!
//! A structure cannot be cloned, so a state is the sequence of calls that leads to it. These form
//! a trie, which all executions of a scenario share. An unknown edge is learnt by replaying from
//! the start, and the replay goes on along the likeliest order so as to learn the next edges too.
//! An execution in which no calls overlapped is such a run already, and is learnt for free.
//!
//! A structure that loses a wake-up loses it in the replay too. So a call that is left waiting is also
//! asked what it would give if it were [made afresh](Trie::answer_afresh).
//!
//! As in Line-Up, all this rests on the structure giving the same answers to the same calls. Each
//! replay checks that on the edges that are known, and a difference is a mistake in the test.

use super::specification::{CallStep, INITIAL, Judged, Response};
use crate::call::ObservedHistory;
use crate::definition::Definition;
use crate::erased::Answer;
use crate::execution::{Callers, Executor, Program};
use crate::scenario::Aliases;
use std::sync::Arc;
use threadcheck_history::Consistency;
use threadcheck_history::search::StateId;
use threadcheck_runtime::{Ending, Patience, Plan, Policy, Runtime};
use threadcheck_search::{Defect, Execution, Mistake, mistake};

const ROOT: u32 = INITIAL.0;
/// The root is nobody's child or sibling, so it can stand for "none".
const NONE: u32 = ROOT;

/// The state after one more call has started, and everything has come to rest.
struct Node {
    parent: u32,
    call: u32,
    first_child: u32,
    sibling: u32,
    step: Endings,
}

/// The calls that ended in one step.
#[derive(PartialEq)]
enum Endings {
    /// Only its own, and with no id to compare.
    Plain(Answer),
    /// Usually its own, and any that it woke.
    Listed(Box<[(usize, Answer, Aliases)]>),
}

/// The replays that may be made to answer questions.
pub(super) struct Replays<'a> {
    pub runtime: &'a mut Runtime,
    /// All the calls that will be asked about, in the order that a replay goes on in.
    pub likely_order: &'a [usize],
    pub left: u32,
    /// Some question went unanswered, so finding no order proves nothing.
    pub is_incomplete: bool,
}

impl<'a> Replays<'a> {
    pub(super) fn new(runtime: &'a mut Runtime, likely_order: &'a [usize], most: u32) -> Self {
        Self { runtime, likely_order, left: most, is_incomplete: false }
    }

    /// Leaves a question unanswered.
    fn give_up<T>(&mut self) -> Option<T> {
        self.is_incomplete = true;
        None
    }
}

pub(super) struct Trie<'a> {
    test: &'a Definition,
    program: Arc<Program>,
    executor: Executor,
    last: Execution,
    /// Its seed counts the replays.
    plan: Plan<'static>,
    callers: Callers,
    /// The call by which the trie knows each call: its twin, if threads play no part.
    names: Vec<u32>,
    nodes: Vec<Node>,
    /// The calls of the last replay.
    order: Vec<usize>,
    /// Once a failure rests on the trie, even a result that may be spurious must repeat.
    is_strict: bool,
}

impl<'a> Trie<'a> {
    pub(super) fn new(judged: &Judged<'a>, callers: Callers) -> Self {
        let &Judged { test, ref program, settings, timeout, .. } = judged;
        // `StateMerger` asks which calls led to a state.
        let has_twins =
            callers == Callers::OneThread && test.settings.consistency == Consistency::Linearizable;
        let name = |call: usize| if has_twins { program.calls()[call].twin } else { call } as u32;
        let (policy, step) = (Policy::Serial, Endings::Listed(Box::default()));
        Self {
            names: (0..program.calls().len()).map(name).collect(),
            test,
            program: Arc::clone(program),
            executor: Executor::new(program, settings),
            last: Execution::default(),
            plan: Plan { policy, allocation_rate: Some(0.0), timeout, ..settings.plan() },
            callers,
            nodes: vec![Node { parent: ROOT, call: 0, first_child: NONE, sibling: NONE, step }],
            order: Vec::new(),
            is_strict: false,
        }
    }

    pub(super) fn size(&self) -> usize {
        self.nodes.len()
    }

    /// Whether the calls give the answers of `history` in the likely order.
    pub(super) fn follow(
        &mut self,
        order: &[usize],
        history: &ObservedHistory,
        runtime: &mut Runtime,
    ) -> Result<bool, Mistake> {
        // The first is replayed all the same, to see that the structure agrees with itself.
        // A task may overlap the calls, though they do not overlap each other.
        let is_serial_run = self.plan.seed > 0 && history.is_serial() && !self.program.has_tasks();
        let (mut node, mut replays) = (ROOT, Replays::new(runtime, order, 1));
        for &call in order {
            let answer = history.calls[call].answer;
            let child = match self.child(node, call) {
                None if is_serial_run => Some(self.add_child(node, call, Endings::Plain(answer))),
                None => self.start(node, call, &mut replays)?,
                known => known,
            };
            match child.map(|child| (child, &self.nodes[child as usize].step)) {
                Some((child, &Endings::Plain(known))) if known == answer => node = child,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// How a step goes, unless that takes a replay and none is left.
    pub(super) fn respond(
        &mut self,
        StateId(mut now): StateId,
        CallStep { call, is_arrival }: CallStep,
        replays: &mut Replays<'_>,
    ) -> Result<Option<Response>, Mistake> {
        if is_arrival || !self.program.calls()[call].behaviour.is_open_ended() {
            let Some(next) = self.start(now, call, replays)? else { return Ok(None) };
            now = next;
        }
        // The call ended in the step that started it, in a later one, or not at all.
        let (mut node, next) = (&self.nodes[now as usize], StateId(now));
        loop {
            let (answer, aliases) = self.ending(&node.step, node.call as usize, call);
            if answer != Answer::PENDING || node.call == self.names[call] {
                return Ok(Some(Response { next, answer, aliases }));
            }
            node = &self.nodes[node.parent as usize];
        }
    }

    /// What a call that waits in a state gives if it is instead made after all the others, unless that
    /// takes a replay and none is left.
    ///
    /// If it then returns, nothing kept it waiting but a lost wake-up. That holds only if its waiting
    /// made no difference to the others, as it does at a barrier or in the queue of a fair lock.
    /// Otherwise the answer is `PENDING`.
    pub(super) fn answer_afresh(
        &mut self,
        state: StateId,
        call: usize,
        replays: &mut Replays<'_>,
    ) -> Result<Option<Answer>, Mistake> {
        let path = self.path(state);
        let (mut with_it, mut without_it) = (ROOT, ROOT);
        let others = path.iter().copied().filter(|&it| it != call);
        let moved = Vec::from_iter(others.chain([call]));
        let is_known = moved.iter().try_fold(ROOT, |node, &it| self.child(node, it)).is_some();
        if !is_known && replays.left > 0 {
            replays.left -= 1;
            self.replay(moved, replays, Patience::Full)?;
        }
        let no_endings = Endings::Listed(Box::default());
        for other in path {
            with_it = self.child(with_it, other).expect("it is on the way to the state");
            let alike = match (other == call, self.child(without_it, other)) {
                (true, _) => &no_endings,
                (false, Some(node)) => {
                    without_it = node;
                    &self.nodes[node as usize].step
                }
                (false, None) => return Ok(replays.give_up()),
            };
            if self.nodes[with_it as usize].step != *alike {
                return Ok(Some(Answer::PENDING));
            }
        }
        Ok(match self.child(without_it, call).map(|node| &self.nodes[node as usize].step) {
            Some(Endings::Listed(ended)) => Some(match **ended {
                [(only, answer, _)] if only == call && answer != Answer::PANICKED => answer,
                _ => Answer::PENDING,
            }),
            _ => replays.give_up(),
        })
    }

    /// The calls that lead to a state, by their names.
    pub(super) fn path(&self, StateId(mut node): StateId) -> Vec<usize> {
        let mut path = Vec::new();
        while node != ROOT {
            path.push(self.nodes[node as usize].call as usize);
            node = self.nodes[node as usize].parent;
        }
        path.reverse();
        path
    }

    /// Replays the way to a state, and on from there, to see that no answer has changed.
    pub(super) fn recheck(
        &mut self,
        state: StateId,
        replays: &mut Replays<'_>,
        patience: Patience,
    ) -> Result<(), Mistake> {
        self.is_strict = true;
        self.replay(self.path(state), replays, patience)
    }

    fn child(&self, node: u32, call: usize) -> Option<u32> {
        let (name, mut child) = (self.names[call], self.nodes[node as usize].first_child);
        while child != NONE {
            if self.nodes[child as usize].call == name {
                return Some(child);
            }
            child = self.nodes[child as usize].sibling;
        }
        None
    }

    fn add_child(&mut self, parent: u32, call: usize, step: Endings) -> u32 {
        let child = self.nodes.len() as u32;
        let sibling = std::mem::replace(&mut self.nodes[parent as usize].first_child, child);
        self.nodes.push(Node { parent, call: self.names[call], first_child: NONE, sibling, step });
        child
    }

    /// How `call` ended in a step that started the call `started`. It is `PENDING` if it did not.
    fn ending(&self, step: &Endings, started: usize, call: usize) -> (Answer, Aliases) {
        let ending = match step {
            Endings::Plain(answer) => {
                (self.names[call] == self.names[started]).then(|| (*answer, Aliases::new()))
            }
            Endings::Listed(all) => {
                all.iter().find(|it| it.0 == call).map(|it| (it.1, it.2.clone()))
            }
        };
        ending.unwrap_or((Answer::PENDING, Aliases::new()))
    }

    /// The node after `call` has started, from a replay if need be.
    fn start(
        &mut self,
        node: u32,
        call: usize,
        replays: &mut Replays<'_>,
    ) -> Result<Option<u32>, Mistake> {
        if self.child(node, call).is_none() && replays.left > 0 {
            replays.left -= 1;
            let mut path = self.path(StateId(node));
            path.push(self.names[call] as usize);
            self.replay(path, replays, Patience::Full)?;
        }
        Ok(self.child(node, call).or_else(|| replays.give_up()))
    }

    /// Makes the calls with these names, and then the rest in their likely order.
    fn replay(
        &mut self,
        path: Vec<usize>,
        replays: &mut Replays<'_>,
        patience: Patience,
    ) -> Result<(), Mistake> {
        replays.likely_order.clone_into(&mut self.order);
        for (placed, name) in path.into_iter().enumerate() {
            let rest = &mut self.order[placed..];
            let at = rest.iter().position(|&call| self.names[call] as usize == name);
            rest[..=at.expect("a path has only calls of the history, each once")].rotate_right(1);
        }
        self.plan.seed += 1;
        // A failure is never reported on the word of one thread, so that needs no patience.
        self.plan.patience =
            if self.callers == Callers::OneThread { Patience::Hasty } else { patience };
        self.executor.serialize(&self.order, self.callers);
        self.executor.execute(replays.runtime, &self.plan, &mut self.last);

        let timed_out = matches!(self.last.defect, Some(Defect::Stuck(Ending::Timeout, _)));
        let mut node = ROOT;
        for step in 0..self.order.len() {
            let answer = self.executor.history.calls[self.order[step]].answer;
            if answer == Answer::NOT_STARTED || (timed_out && answer == Answer::PENDING) {
                break;
            }
            node = self.learn(node, step)?;
        }
        if timed_out {
            replays.left = 0;
        }
        Ok(())
    }

    /// Adds one step of the last replay below `node`, or checks it against what is known.
    fn learn(&mut self, node: u32, step: usize) -> Result<u32, Mistake> {
        let call = self.order[step];
        let answer = self.executor.history.calls[call].answer;
        let is_plain =
            !self.program.is_open_ended && answer != Answer::GAVE && answer != Answer::PENDING;
        let fresh = if is_plain { Endings::Plain(answer) } else { self.list_endings(step) };
        let Some(known) = self.child(node, call) else {
            return Ok(self.add_child(node, call, fresh));
        };
        if self.nodes[known as usize].step != fresh {
            self.compare(&self.nodes[known as usize].step, &fresh, step)?;
        }
        Ok(known)
    }

    #[inline(never)]
    fn list_endings(&self, step: usize) -> Endings {
        let history = &self.executor.history;
        let from = history.calls[self.order[step]].start;
        let until = self.order.get(step + 1).map_or(u32::MAX, |&next| history.calls[next].start);
        let started = &self.order[if self.program.is_open_ended { 0 } else { step }..=step];
        let ended = started.iter().filter(|&&it| (from..until).contains(&history.calls[it].end));
        Endings::Listed(ended.map(|&it| (it, history.calls[it].answer, self.aliases(it))).collect())
    }

    /// For each id that was in use when `call` gave its own in the last replay, whether they are equal.
    fn aliases(&self, call: usize) -> Aliases {
        let history = &self.executor.history.calls;
        let (calls, ours) = (self.program.calls(), &history[call]);
        if ours.answer != Answer::GAVE {
            return Aliases::new();
        }
        let is_taken = |giver: usize| {
            calls.iter().zip(history).any(|(user, observed)| {
                user.behaviour.takes && user.source == Some(giver) && observed.start < ours.end
            })
        };
        let givers = (0..calls.len()).filter(|&it| history[it].answer == Answer::GAVE);
        let live = givers.filter(|&it| history[it].end < ours.end && !is_taken(it));
        live.map(|it| (self.program.scenario.calls[it].id, history[it].class == ours.class))
            .collect()
    }

    #[inline(never)]
    fn compare(&self, known: &Endings, fresh: &Endings, step: usize) -> Result<(), Mistake> {
        for &call in self.order[..=step].iter().rev() {
            let [before, now] = [known, fresh].map(|it| self.ending(it, self.order[step], call));
            let prepared = &self.program.calls()[call];
            let checking = &self.test.operations[prepared.operation].checking;
            if before == now || checking.unchecked || (checking.spurious_alone && !self.is_strict) {
                continue;
            }
            let texts = self.program.scenario.describe(self.test)?;
            let order: Vec<_> =
                self.order[..=step].iter().map(|&it| texts[it].statement()).collect();
            let [before, now] = [before, now].map(|(answer, _)| prepared.show(answer));
            let what = match before == now {
                true => format!("{before} both times, but the two are not equal"),
                false => format!("{before} and then {now}"),
            };
            return Err(disagreement(format!(
                "in two runs of `{}`, one call at a time, `{}` gave {what}",
                order.join("; "),
                texts[call].text,
            )));
        }
        Ok(())
    }
}

pub(super) fn disagreement(evidence: String) -> Mistake {
    mistake!(
        "the specification disagrees with itself: {evidence}. Lin needs results that depend only \
         on the calls before, not on time, addresses, hash order, statics, threads that it starts \
         or an earlier result that is still held. Mark the operation `unchecked`, \
         or test against a model with threadcheck-stm"
    )
}
