//! What a thread is busy with, as the runtime knows it. Tokens store these numbers.

use super::CallId;
use threadcheck_trace::{CallNumber, Phase};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Label(pub u32);

impl Label {
    pub(crate) const CONSTRUCT: Self = Self(0);
    pub(crate) const OPEN: Self = Self(1);
    pub(crate) const CLOSE: Self = Self(2);
    pub(crate) const INVARIANTS: Self = Self(3);
    pub(crate) const DISPOSE: Self = Self(4);
    /// Anything done to free blocked threads.
    pub(crate) const RELEASE: Self = Self(5);
    pub(crate) const SETTLE: Self = Self(6);
    pub(crate) const STOP_TASKS: Self = Self(7);
    const FIRST_CALL: u32 = 8;

    pub(crate) fn of_call(id: CallId) -> Self {
        Self(Self::FIRST_CALL + u32::from(id.0))
    }

    /// Its name in a record.
    pub(crate) fn number(self) -> CallNumber {
        CallNumber(self.0)
    }

    /// When this is done, and what it is, unless it is a call.
    pub(crate) fn work(self) -> Option<(Phase, &'static str)> {
        Some(match self {
            Self::CONSTRUCT => (Phase::Setup, "making the structure"),
            Self::OPEN => (Phase::Setup, "making a handle"),
            Self::CLOSE => (Phase::Teardown, "dropping a handle or guard"),
            Self::INVARIANTS => (Phase::Teardown, "checking an invariant"),
            Self::DISPOSE => (Phase::Teardown, "dropping the structure"),
            Self::SETTLE => (Phase::Teardown, "waiting for the tasks to come to rest"),
            Self::STOP_TASKS => (Phase::Teardown, "shutting down the runtime"),
            _ => return None,
        })
    }
}
