//! What can be said about the operation that was declared last.

use super::{Definition, Operation, Predicate};
use crate::erased::{TypeTag, cast};
use std::any::Any;

impl Definition {
    /// The operation that `modifier` applies to.
    #[track_caller]
    pub fn last(&mut self, modifier: &str) -> &mut Operation {
        let Some(operation) = self.operations.last_mut() else {
            panic!("threadcheck: `{modifier}` must follow the operation that it applies to")
        };
        operation
    }
}

impl Operation {
    /// Erases a test of its results, which was given to `modifier`.
    #[track_caller]
    pub fn predicate<R: Any>(&self, modifier: &str, test: impl Fn(&R) -> bool + Any) -> Predicate {
        let Some(result) = self.result else {
            panic!("threadcheck: `{}` has no result that `{modifier}` could test", self.name)
        };
        self.expect_type(modifier, "result", result, TypeTag::of::<R>());
        Box::new(move |result| test(cast(result)))
    }
}

/// The builder methods that modify the last operation. It takes an example for each.
#[doc(hidden)]
#[macro_export]
macro_rules! operation_modifiers {
    (
        $(#[$weight:meta])+ weight,
        $(#[$once:meta])+ once,
        $(#[$one_thread:meta])+ one_thread,
        $(#[$may_panic:meta])+ may_panic,
        $(#[$blocking:meta])+ blocking,
        $(#[$obstruction_free:meta])+ obstruction_free,
        $(#[$cancellable:meta])+ cancellable,
        $(#[$unchecked:meta])+ unchecked,
        $(#[$satisfies:meta])+ satisfies,
        $(#[$spurious:meta])+ spurious,
        $(#[$spurious_if:meta])+ spurious_if,
        $(#[$even_alone:meta])+ even_alone,
    ) => {
        /// Makes the last operation this many times as likely to be called as one that has the
        /// default weight, which is 1.
        ///
        $(#[$weight])+
        #[track_caller]
        pub fn weight(mut self, weight: u32) -> Self {
            self.definition.last("weight").weight = weight;
            self
        }

        /// Calls the last operation at most once in a scenario. Use it for a method that must not
        /// be called twice, as `close` often is.
        ///
        $(#[$once])+
        #[track_caller]
        pub fn once(mut self) -> Self {
            self.definition.last("once").once = true;
            self
        }

        /// Puts all the calls of the last operation in a scenario on one thread. Use it for a
        /// method that allows only one caller, such as a single writer.
        ///
        $(#[$one_thread])+
        #[track_caller]
        pub fn one_thread(mut self) -> Self {
            self.definition.last("one_thread").one_thread = true;
            self
        }

        /// Treats a panic of the last operation as a result, and not as a failure. The
        /// specification must panic in that call too. Any two panics count as equal.
        ///
        $(#[$may_panic])+
        #[track_caller]
        pub fn may_panic(mut self) -> Self {
            self.definition.last("may_panic").behaviour.may_panic = true;
            self
        }

        /// Says that the last operation may wait for another call, as `recv` waits for `send`.
        /// Without this, a call that waits for ever is reported as a deadlock.
        ///
        /// A call that still waits at the end of an execution is correct if the specification would
        /// wait too. Otherwise it is reported as a lost wake-up.
        ///
        $(#[$blocking])+
        #[track_caller]
        pub fn blocking(mut self) -> Self {
            let Operation { name, behaviour, .. } = self.definition.last("blocking");
            assert!(
                behaviour.wait != Wait::Never,
                "threadcheck: `{name}` is obstruction-free, so cannot block"
            );
            behaviour.wait = Wait::Indefinitely;
            self
        }

        /// Checks that the last operation is obstruction-free: a call of it must finish even while
        /// every other thread is frozen, wherever they have stopped. A call that needs a lock fails
        /// this check.
        ///
        $(#[$obstruction_free])+
        #[track_caller]
        pub fn obstruction_free(mut self) -> Self {
            let Operation { name, behaviour, .. } = self.definition.last("obstruction_free");
            assert!(
                !behaviour.is_open_ended(),
                "threadcheck: `{name}` is blocking or async, so cannot be obstruction-free"
            );
            behaviour.wait = Wait::Never;
            self
        }

        /// Lets the search cancel a call of the last operation, which must be async, by dropping
        /// its future at any await. A cancelled call must have no effect, so this tests
        /// cancellation safety.
        ///
        $(#[$cancellable])+
        #[track_caller]
        pub fn cancellable(mut self) -> Self {
            let Operation { name, behaviour, .. } = self.definition.last("cancellable");
            assert!(
                behaviour.is_async,
                "threadcheck: `{name}` is not async, so cannot be cancelled; declare it with `op_async`"
            );
            assert!(
                behaviour.handle != HandleUse::Consumed,
                "threadcheck: cancelling `{name}` would drop the handle that it consumes, which is an \
                 effect; await the handle by reference, and add `op_drop`"
            );
            behaviour.is_cancellable = true;
            self
        }

        /// Accepts any result of the last operation. The effect that it has on later calls is still
        /// checked.
        ///
        $(#[$unchecked])+
        #[track_caller]
        pub fn unchecked(mut self) -> Self {
            self.definition.last("unchecked").checking.unchecked = true;
            self
        }

        /// Accepts any result of the last operation that passes `test`, and no other. The result is
        /// not compared with that of the specification.
        ///
        /// Write out the type of the result in the closure, since it cannot be inferred.
        ///
        $(#[$satisfies])+
        #[track_caller]
        pub fn satisfies<R: 'static>(mut self, test: impl Fn(&R) -> bool + 'static) -> Self {
            let operation = self.definition.last("satisfies");
            operation.checking.unchecked = true;
            operation.checking.requirements.push(operation.predicate("satisfies", test));
            self
        }

        /// Lets the last operation fail spuriously: whenever a call of it overlaps another call, it
        /// may give this result and have no effect.
        ///
        /// Write the result as a report prints it, such as `"None"`. An underscore stands for any
        /// part, as in `"Err(Full(_))"`.
        ///
        $(#[$spurious])+
        #[track_caller]
        pub fn spurious(mut self, result: &str) -> Self {
            self.definition.last("spurious").checking.spurious_texts.push(Pattern::new(result));
            self
        }

        /// Works like [`spurious`](Self::spurious), for every result that passes `test`.
        ///
        /// Write out the type of the result in the closure, since it cannot be inferred.
        ///
        $(#[$spurious_if])+
        #[track_caller]
        pub fn spurious_if<R: 'static>(mut self, test: impl Fn(&R) -> bool + 'static) -> Self {
            let operation = self.definition.last("spurious_if");
            operation.checking.spurious_tests.push(operation.predicate("spurious_if", test));
            self
        }

        /// Allows the results that were given to [`spurious`](Self::spurious) or
        /// [`spurious_if`](Self::spurious_if) even in a call that overlaps no other.
        ///
        $(#[$even_alone])+
        #[track_caller]
        pub fn even_alone(mut self) -> Self {
            let Operation { name, checking, .. } = self.definition.last("even_alone");
            assert!(
                checking.has_spurious(),
                "threadcheck: `even_alone` must follow `spurious`, but `{name}` has no spurious result"
            );
            checking.spurious_alone = true;
            self
        }
    };
}
