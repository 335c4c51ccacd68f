//! STM, used as a user would. What it shares with Lin is tested there.

mod agreement;
mod exhaustive;
mod fresh;
mod full_form;
mod judging;
mod models;
mod waiting;

use threadcheck_stm::{Engine, Test};

/// A short search that is the same every time.
trait Quick {
    fn quick(self) -> Self;
}

impl<S, M, C> Quick for Test<S, M, C> {
    fn quick(self) -> Self {
        self.seed(1).engine(Engine::Scheduled).scenarios(60)
    }
}
