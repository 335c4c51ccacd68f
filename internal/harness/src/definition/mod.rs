//! A test as its builder describes it, with all types erased.

mod count;
mod flow;
mod model;
mod modifiers;
mod operation;
mod pattern;
mod role;
mod settings;
mod subject;
mod written;

pub use count::Count;
pub use flow::{Guards, Ids};
pub use model::{ModelOperation, Reference, model_step};
pub(crate) use operation::{Behaviour, Predicate};
pub use operation::{HandleUse, Operation};
pub use pattern::Pattern;
pub use settings::{MAX_CALLS, MAX_THREADS};
pub use subject::HandleSource;
pub(crate) use subject::{SentHandle, Subject, TaskRuntime};
pub use written::Scenario;

use flow::ValueKind;
use role::Role;
use settings::ScenarioSettings;
use std::sync::Arc;
use subject::Construct;
use threadcheck_search::{Mistake, Origin, Settings, hash, mistake};

/// Everything that a front has been told.
pub struct Definition {
    /// What the user has set for the search.
    pub search_settings: Settings,
    /// What the user has set for scenarios.
    pub settings: ScenarioSettings,
    pub(crate) subject: Arc<Subject>,
    pub(crate) reference: Reference,
    pub(crate) operations: Vec<Operation>,
    /// Never empty.
    pub roles: Vec<Role>,
    pub(crate) kinds: Vec<ValueKind>,
    pub(crate) origin: Origin,
    /// The role that further operations belong to.
    pub role: Option<usize>,
    /// What has been said of the next operation.
    pub next: Behaviour,
}

impl Definition {
    /// A test of a structure that all threads share.
    pub fn shared<S: Send + Sync + 'static>(
        make: impl Fn() -> S + Send + Sync + 'static,
        reference: Reference,
    ) -> Self {
        Self::new(Origin::of(&make), Box::new(move |_| Arc::new(make())), reference)
    }

    /// A test of two connected ends. Each has a role, with one thread.
    pub fn pair<A: Send + 'static, B: Send + 'static>(
        make: impl Fn() -> (A, B) + Send + Sync + 'static,
        reference: Reference,
    ) -> Self {
        let origin = Origin::of(&make);
        let construct: Construct = Box::new(move |ends| {
            let (first, second) = make();
            ends.push(Box::new(first));
            ends.push(Box::new(second));
            Arc::new(())
        });
        let end = |name| Role::new(name, 1.into(), HandleSource::End(None));
        Self { roles: vec![end("first"), end("second")], ..Self::new(origin, construct, reference) }
    }

    fn new(origin: Origin, construct: Construct, reference: Reference) -> Self {
        let subject = Subject {
            construct,
            invariants: Vec::new(),
            unblock: None,
            cleanup: None,
            start_tasks: None,
        };
        Self {
            search_settings: Settings::default(),
            settings: ScenarioSettings::default(),
            subject: Arc::new(subject),
            reference,
            operations: Vec::new(),
            roles: vec![Role::new("", (1..=MAX_THREADS).into(), HandleSource::Absent)],
            kinds: Vec::new(),
            origin,
            role: None,
            next: Behaviour::default(),
        }
    }

    /// Declares an operation.
    pub fn add(&mut self, operation: Operation) {
        let Behaviour { wait, is_async, .. } = operation.behaviour;
        let mut behaviour = Behaviour { wait, is_async, ..std::mem::take(&mut self.next) };
        let has_handle = |role: usize| !matches!(self.roles[role].handle, HandleSource::Absent);
        if behaviour.handle == HandleUse::Unused && self.role.is_some_and(has_handle) {
            behaviour.handle = HandleUse::Borrowed;
        }
        self.operations.push(Operation { behaviour, role: self.role, ..operation });
    }

    /// The hooks around the structure.
    pub fn subject(&mut self) -> &mut Subject {
        Arc::get_mut(&mut self.subject).expect("nothing runs while the test is being built")
    }

    /// Changes when the operations or roles do, so that a scenario's numbers mean something else.
    pub(crate) fn identity(&self) -> u64 {
        let operations = self.operations.iter().map(|operation| &operation.name);
        hash::of_texts(operations.chain(self.roles.iter().map(|role| &role.name)))
    }

    /// Looks for the mistakes that show only when the builder is complete.
    pub(crate) fn validate(&self) -> Result<(), Mistake> {
        if self.operations.is_empty() {
            return Err(mistake!("the test has no operations; add one with `op` or `op_with`"));
        }
        if self.operations.iter().all(|operation| operation.weight == 0) {
            return Err(mistake!("every operation has a weight of zero"));
        }
        for operation in &self.operations {
            let Some(kind) = operation.behaviour.needs else { continue };
            if !self.operations.iter().any(|giver| giver.behaviour.gives == Some(kind)) {
                let (name, kind) = (&operation.name, self.kinds[kind].name);
                return Err(mistake!("`{name}` uses a `{kind}`, but no operation gives one"));
            }
        }
        let least: usize = self.roles.iter().map(|role| role.threads.least).sum();
        let most: usize = self.roles.iter().map(|role| role.threads.most).sum();
        let allowed = self.settings.threads.unwrap_or((1..=MAX_THREADS).into());
        if least > allowed.most || most < allowed.least {
            return Err(mistake!(
                "the roles have {least} to {most} threads, but `threads` allows {} to {}",
                allowed.least,
                allowed.most
            ));
        }
        Ok(())
    }
}
