//! What the model says about when a call is allowed, and when it waits.

use crate::Test;
use std::rc::Rc;
use threadcheck_harness::internal::{cast, cast_mut};

/// # Conditions on the last operation
///
/// The methods that end in `_with` also see the argument, whose type must be written out.
impl<S, M: 'static, C> Test<S, M, C> {
    /// Gives the last operation a precondition: it is called only where `holds` is true of the
    /// model. That is so in every order in which the threads could run, and after every step of
    /// shrinking.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_stm::Test;
    ///
    /// Test::new(Mutex::<Vec<u8>>::default, Vec::<u8>::new)
    ///     .op_with("push", 0..4u8, |list, v| list.lock().unwrap().push(v), Vec::push)
    ///     .op("pop", |list| list.lock().unwrap().pop().unwrap(), |model| model.pop().unwrap())
    ///     .precondition(|model| !model.is_empty())
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn precondition(mut self, holds: impl Fn(&M) -> bool + 'static) -> Self {
        let preconditions = &mut self.definition.last("precondition").model.state_preconditions;
        preconditions.push(Box::new(move |model, _| holds(cast(model))));
        self
    }

    /// Works like [`precondition`](Self::precondition), but `holds` also gets the argument of the
    /// call.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck_stm::Test;
    ///
    /// Test::new(Mutex::<Vec<u8>>::default, Vec::<u8>::new)
    ///     .op_with("push", 0..4u8, |list, v| list.lock().unwrap().push(v), Vec::push)
    ///     .op_with("remove", 0..3usize, |list, at| list.lock().unwrap().remove(at), Vec::remove)
    ///     .precondition_with(|model, &at: &usize| at < model.len())
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn precondition_with<A: 'static>(
        mut self,
        holds: impl Fn(&M, &A) -> bool + 'static,
    ) -> Self {
        let holds = Box::new(move |model: &_, argument: &_| holds(cast(model), cast(argument)));
        self.definition.last_model::<A>("precondition").argument_preconditions.push(holds);
        self
    }

    /// Says that a call of the last operation waits, with no effect, for as long as `waits` is true
    /// of the model. The operation's closure for the model runs only once it is false.
    ///
    /// ```
    /// use std::sync::mpsc;
    /// use threadcheck_stm::{Test, models::Channel};
    ///
    /// Test::pair(mpsc::channel::<u8>, Channel::new)
    ///     .first("sender")
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v), Channel::send)
    ///     .second("receiver")
    ///     .op("recv", |receiver| receiver.recv(), Channel::recv)
    ///     .blocks_while(Channel::blocks_recv)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn blocks_while(mut self, waits: impl Fn(&M) -> bool + 'static) -> Self {
        let waits = Box::new(move |model: &_, _: &_| waits(cast(model)));
        self.definition.last("blocks_while").model.blocks = Some(waits);
        self.blocking()
    }

    /// Works like [`blocks_while`](Self::blocks_while), but `waits` also gets the argument of the
    /// call.
    ///
    /// ```
    /// use std::sync::OnceLock;
    /// use threadcheck_stm::Test;
    ///
    /// Test::new(<[OnceLock<()>; 2]>::default, || [false; 2])
    ///     .op_with("open", 0..2usize, |gates, at| _ = gates[at].set(()), |it, at| it[at] = true)
    ///     .op_with("pass", 0..2usize, |gates, at| *gates[at].wait(), |_, _| ())
    ///     .blocks_while_with(|is_open, &at: &usize| !is_open[at])
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn blocks_while_with<A: 'static>(
        mut self,
        waits: impl Fn(&M, &A) -> bool + 'static,
    ) -> Self {
        let waits = Box::new(move |model: &_, argument: &_| waits(cast(model), cast(argument)));
        self.definition.last_model::<A>("blocks_while").blocks = Some(waits);
        self.blocking()
    }

    /// Says that a call of the last operation has an effect before it waits, as it does at a
    /// barrier.
    ///
    /// `arrive` has that effect on the model, and returns a ticket, which is any value that stands
    /// for this call. The call then waits until `until` is true of the model and the ticket. After
    /// that, the operation's closure for the model runs.
    ///
    /// ```
    /// use std::sync::Barrier;
    /// use threadcheck_stm::Test;
    ///
    /// Test::new(|| Barrier::new(2), || 0)
    ///     .op("wait", |barrier| _ = barrier.wait(), |_| ())
    ///     .waits(
    ///         |arrivals| {
    ///             *arrivals += 1;
    ///             (*arrivals + 1) / 2 // The round that this call belongs to.
    ///         },
    ///         |arrivals, round| *arrivals >= 2 * round,
    ///     )
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn waits<T: PartialEq + 'static>(
        self,
        arrive: impl Fn(&mut M) -> T + 'static,
        until: impl Fn(&M, &T) -> bool + 'static,
    ) -> Self {
        self.queue(move |model, _| arrive(model), until)
    }

    /// Works like [`waits`](Self::waits), but `arrive` also gets the argument of the call.
    ///
    /// ```
    /// use std::sync::mpsc;
    /// use threadcheck_stm::{Test, models::Channel};
    ///
    /// // With no buffer, `send` offers its value and then waits until that has been received.
    /// Test::pair(|| mpsc::sync_channel::<u8>(0), Channel::new)
    ///     .first("sender")
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v), Channel::offered)
    ///     .waits_with(Channel::offer, Channel::is_settled)
    ///     .second("receiver")
    ///     .op("recv", |receiver| receiver.recv(), Channel::recv)
    ///     .blocks_while(Channel::blocks_recv)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn waits_with<A: 'static, T: PartialEq + 'static>(
        mut self,
        arrive: impl Fn(&mut M, &A) -> T + 'static,
        until: impl Fn(&M, &T) -> bool + 'static,
    ) -> Self {
        self.definition.last_model::<A>("waits");
        self.queue(move |model, argument| arrive(model, cast(argument)), until)
    }

    /// Applies `change` to the initial model once for each thread of the current [role](Self::role)
    /// or end of a [`pair`](Self::pair).
    ///
    /// The number of those threads may differ from one scenario to the next, so this is how a model
    /// counts its senders, for example.
    ///
    /// ```
    /// use std::sync::mpsc;
    /// use threadcheck_stm::{Test, models::Channel};
    ///
    /// Test::pair(mpsc::channel::<u8>, Channel::new)
    ///     .first("sender")
    ///     .cloned(1..=3)
    ///     .on_open(Channel::add_sender)
    ///     .op_with("send", 0..4u8, |sender, v| sender.send(v), Channel::send)
    ///     .op_drop(Channel::drop_sender)
    ///     .second("receiver")
    ///     .op("try_recv", |receiver| receiver.try_recv(), Channel::try_recv)
    /// #   .seed(1).scenarios(10).engine(threadcheck_stm::Engine::Scheduled)
    ///     .check();
    /// ```
    #[track_caller]
    pub fn on_open(mut self, change: impl Fn(&mut M) + 'static) -> Self {
        let role = self.definition.current_role("on_open");
        role.on_open = Some(Box::new(move |model| change(cast_mut(model))));
        self
    }

    #[track_caller]
    fn queue<T: PartialEq + 'static>(
        mut self,
        arrive: impl Fn(&mut M, &dyn std::any::Any) -> T + 'static,
        until: impl Fn(&M, &T) -> bool + 'static,
    ) -> Self {
        self.definition.last("waits").model.queues = Some((
            Box::new(move |model, argument| Rc::new(arrive(cast_mut(model), argument))),
            Box::new(move |model, ticket| until(cast(model), cast(ticket))),
        ));
        self.blocking()
    }
}
