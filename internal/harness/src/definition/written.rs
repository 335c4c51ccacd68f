//! Scenarios written by hand.

/// One scenario that is written by hand, for the method `scenario` of a Lin or STM test.
///
/// A scenario says which calls each thread makes. It has a *prefix* of calls that run alone, then
/// threads that run side by side, and then a *postfix* of calls that run alone. Write each call as
/// a report prints it:
///
/// - `"insert(1, 2)"` is a call. Its argument must be a value that the operation's strategy gives.
/// - `"k1 = insert(7)"` names the id or guard that a call gives, and `"remove(k1)"` uses it.
/// - In the prefix and postfix, `"2: send(1)"` makes a call on the second thread. Otherwise it is
///   made on the first thread that may make it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Scenario {
    pub(crate) prefix: Vec<String>,
    /// Each with its role, if that was given.
    pub(crate) threads: Vec<(Option<String>, Vec<String>)>,
    pub(crate) postfix: Vec<String>,
}

fn owned<'a>(calls: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    calls.into_iter().map(str::to_owned).collect()
}

impl Scenario {
    /// Starts a scenario that has no calls.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck::{Scenario, lin};
    ///
    /// let scenario = Scenario::new().thread(["push(1)"]).thread(["pop()"]);
    /// lin::Test::new(Mutex::<Vec<u8>>::default)
    ///     .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v))
    ///     .op("pop", |stack| stack.lock().unwrap().pop())
    ///     .scenario(scenario)
    /// #   .seed(1).scenarios(10).engine(threadcheck::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds calls that run alone, before the threads start.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck::{Scenario, lin};
    ///
    /// // Two threads race for the only value.
    /// let scenario = Scenario::new().prefix(["push(1)"]).thread(["pop()"]).thread(["pop()"]);
    /// lin::Test::new(Mutex::<Vec<u8>>::default)
    ///     .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v))
    ///     .op("pop", |stack| stack.lock().unwrap().pop())
    ///     .scenario(scenario)
    /// #   .seed(1).scenarios(10).engine(threadcheck::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn prefix<'a>(mut self, calls: impl IntoIterator<Item = &'a str>) -> Self {
        self.prefix.extend(owned(calls));
        self
    }

    /// Adds a thread that makes these calls, in this order. If the test has roles, which are kinds
    /// of thread, the thread gets the role that may make its calls.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck::{Scenario, lin};
    ///
    /// let scenario = Scenario::new().thread(["push(1)", "pop()"]).thread(["push(2)", "pop()"]);
    /// lin::Test::new(Mutex::<Vec<u8>>::default)
    ///     .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v))
    ///     .op("pop", |stack| stack.lock().unwrap().pop())
    ///     .scenario(scenario)
    /// #   .seed(1).scenarios(10).engine(threadcheck::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn thread<'a>(mut self, calls: impl IntoIterator<Item = &'a str>) -> Self {
        self.threads.push((None, owned(calls)));
        self
    }

    /// Works like [`thread`](Self::thread), and names the role of the thread. Use it where the
    /// calls alone do not say which role that is.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// use threadcheck::{Scenario, lin};
    ///
    /// lin::Test::new(AtomicU32::default)
    ///     .op("now", |clock| clock.load(SeqCst)) // A thread of either role may call this.
    ///     .role("writer", 1)
    ///     .op("tick", |clock| clock.fetch_add(1, SeqCst))
    ///     .role("reader", 1)
    ///     .scenario(Scenario::new().thread(["tick()"]).thread_as("reader", ["now()"]))
    /// #   .seed(1).scenarios(10).engine(threadcheck::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn thread_as<'a>(mut self, role: &str, calls: impl IntoIterator<Item = &'a str>) -> Self {
        self.threads.push((Some(role.to_owned()), owned(calls)));
        self
    }

    /// Adds calls that run alone, after the threads have ended.
    ///
    /// ```
    /// use std::sync::Mutex;
    /// use threadcheck::{Scenario, lin};
    ///
    /// // The pops show whether a push was lost.
    /// let scenario =
    ///     Scenario::new().thread(["push(1)"]).thread(["push(2)"]).postfix(["pop()", "pop()"]);
    /// lin::Test::new(Mutex::<Vec<u8>>::default)
    ///     .op_with("push", 0..4u8, |stack, v| stack.lock().unwrap().push(v))
    ///     .op("pop", |stack| stack.lock().unwrap().pop())
    ///     .scenario(scenario)
    /// #   .seed(1).scenarios(10).engine(threadcheck::Engine::Scheduled)
    ///     .check();
    /// ```
    pub fn postfix<'a>(mut self, calls: impl IntoIterator<Item = &'a str>) -> Self {
        self.postfix.extend(owned(calls));
        self
    }
}
