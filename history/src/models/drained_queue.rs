use super::Queue;
use crate::history::CallView;
use crate::model::{Model, Monitored, NoOrder};
use crate::monitor;
use crate::operations::{Reply, SequenceOp};
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

/// A [`Queue`] that clients also drain.
///
/// A drain is several dequeues of which only the order is known, and when the first began and the
/// last returned. Record each as a call with those times. Other calls may come between them.
///
/// ```
/// use threadcheck_history::models::{DrainedQueue, QueueOp, Reply};
/// use threadcheck_history::{History, check};
///
/// let mut history = History::new();
/// history.returned(0, 0..=1, QueueOp::Enqueue('a'), Reply::Done);
/// history.returned(0, 2..=3, QueueOp::Enqueue('b'), Reply::Done);
/// for (turn, reply) in (0..).zip([Reply::Value('b'), Reply::Value('a'), Reply::Empty]) {
///     history.returned(1, 4..=5, QueueOp::Drain { drain: 0, turn }, reply);
/// }
/// assert!(!check(DrainedQueue::new(), &history).is_linearizable());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct DrainedQueue<V>(Queue<V>);

/// An operation of a [`DrainedQueue`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum QueueOp<V> {
    /// Adds a value. Gives `Done`.
    Enqueue(V),
    /// Removes the oldest value and gives that `Value`, or gives `Empty`.
    Dequeue,
    /// A dequeue that comes after those of the same drain that have a lower turn.
    Drain {
        /// Any number that no other drain has.
        drain: u64,
        /// Its place in the drain.
        turn: u32,
    },
}

/// The state of a [`DrainedQueue`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct QueueState<V> {
    values: Vec<V>,
    /// The last turn that each drain has taken.
    turns: BTreeMap<u64, u32>,
}

impl<V> DrainedQueue<V> {
    /// One that starts empty.
    pub fn new() -> Self {
        Self(Queue::new())
    }
}

impl<V> Default for DrainedQueue<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V> QueueState<V> {
    /// The oldest comes first.
    pub fn values(&self) -> &[V] {
        &self.values
    }
}

impl<V: Clone> QueueOp<V> {
    fn plain(&self) -> SequenceOp<V> {
        match self {
            Self::Enqueue(value) => SequenceOp::Push(value.clone()),
            Self::Dequeue | Self::Drain { .. } => SequenceOp::Pop,
        }
    }

    fn drain_and_turn(&self) -> Option<(u64, u32)> {
        match *self {
            Self::Drain { drain, turn } => Some((drain, turn)),
            _ => None,
        }
    }
}

impl<V: Clone + Eq + Hash> Model for DrainedQueue<V> {
    type State = QueueState<V>;
    type Input = QueueOp<V>;
    type Output = Reply<V>;

    fn initial(&self) -> QueueState<V> {
        QueueState { values: Vec::new(), turns: BTreeMap::new() }
    }

    fn step(
        &self,
        state: &QueueState<V>,
        input: &QueueOp<V>,
        output: Option<&Reply<V>>,
    ) -> impl IntoIterator<Item = QueueState<V>> {
        let own = input.drain_and_turn();
        if own.is_some_and(|(drain, turn)| state.turns.get(&drain) > Some(&turn)) {
            return None;
        }
        let values = self.0.step(&state.values, &input.plain(), output).into_iter().next()?;
        let mut turns = state.turns.clone();
        turns.extend(own);
        Some(QueueState { values, turns })
    }

    fn is_read_only(&self, input: &QueueOp<V>, output: Option<&Reply<V>>) -> bool {
        *input == QueueOp::Dequeue && output == Some(&Reply::Empty)
    }

    fn monitor(&self, calls: &[CallView<'_, QueueOp<V>, Reply<V>>]) -> Monitored<QueueState<V>> {
        let turn_of = |call: usize| calls[call].input.drain_and_turn();
        let steps = (0..calls.len()).filter_map(|call| Some((turn_of(call)?, call)));
        let mut steps = Vec::from_iter(steps);
        steps.sort_unstable();
        let mut predecessors = HashMap::new();
        for drain in steps.chunk_by(|(left, _), (right, _)| left.0 == right.0) {
            let has_end = |&(_, call): &(_, usize)| calls[call].end.is_some();
            // The monitor takes a drain's steps one by one, so none may be optional before one that is not.
            let is_chain = drain.is_sorted_by(|a, b| a.0 < b.0 && has_end(a) >= has_end(b));
            if !is_chain || drain.iter().any(|&(_, call)| calls[call].output.is_none()) {
                return Err(NoOrder::Unsure);
            }
            predecessors.extend(drain.windows(2).map(|pair| (pair[1].1, pair[0].1)));
        }
        let inputs = Vec::from_iter(calls.iter().map(|call| call.input.plain()));
        let plain = calls.iter().zip(&inputs).map(|(&call, input)| {
            let CallView { thread, start, end, output, .. } = call;
            CallView { thread, start, end, input, output }
        });
        let (order, values) = monitor::sequence(&Vec::from_iter(plain), |sorted| {
            monitor::drained_queue(sorted, &predecessors)
        })?;
        let mut turns = BTreeMap::new();
        turns.extend(order.iter().filter_map(|&call| turn_of(call)));
        Ok((order, QueueState { values, turns }))
    }
}
