//! One cell of the table: how many scenarios fail for a structure, a criterion and a setting.

use neg_tests::Twin;
use neg_tests::races::reference::Storage;
use neg_tests::races::{list, reference};
use threadcheck_lin::{Consistency, Engine, Report, Scheduler};

const EXECUTIONS_PER_SCENARIO: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Front {
    Lin,
    Stm,
}

impl Front {
    pub(crate) const ALL: [(Self, &str); 2] = [(Self::Stm, "stm"), (Self::Lin, "lin")];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Structure {
    Reference(Storage),
    List(Storage),
}

impl Structure {
    pub(crate) const ALL: [(Self, &str); 4] = [
        (Self::Reference(Storage::Plain), "int-ref"),
        (Self::Reference(Storage::Boxed), "boxed-ref"),
        (Self::List(Storage::Plain), "clist"),
        (Self::List(Storage::Boxed), "boxed-clist"),
    ];
}

pub(crate) const CRITERIA: [(Consistency, &str); 2] =
    [(Consistency::Sequential, "sequential"), (Consistency::Linearizable, "linearizable")];

/// Where threads can switch, and how often they do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Setting {
    pub name: &'static str,
    allocation_rate: f64,
    switch_rate: f64,
}

impl Setting {
    pub(crate) const NO_HOOK: Self =
        Self { name: "no-hook", allocation_rate: 0.0, switch_rate: 0.75 };
    pub(crate) const BEST: Self = Self { name: "best", allocation_rate: 0.6, switch_rate: 0.9 };
    pub(crate) const ALL: [Self; 4] = [
        Self::NO_HOOK,
        Self { name: "0.001", allocation_rate: 0.001, ..Self::NO_HOOK },
        Self { name: "0.1", allocation_rate: 0.1, ..Self::NO_HOOK },
        Self::BEST,
    ];
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    pub front: Front,
    pub structure: Structure,
    pub twin: Twin,
    pub criterion: Consistency,
    pub setting: Setting,
}

impl Cell {
    pub(crate) fn measure(self, scenarios: u64, seed: u64) -> Report {
        // The four tests have four types, and no trait joins their settings.
        macro_rules! count {
            ($test:expr) => {
                $test
                    .prefix(0..=20)
                    .threads(2)
                    .parallel_calls(2..=24)
                    .postfix(0)
                    .consistency(self.criterion)
                    .engine(Engine::Scheduled)
                    .scheduler(Scheduler::RandomWalk { switch_rate: self.setting.switch_rate })
                    .allocation_rate(self.setting.allocation_rate)
                    .scenarios(scenarios)
                    .schedules(EXECUTIONS_PER_SCENARIO)
                    .seed(seed)
                    .count_failures()
            };
        }
        match (self.front, self.structure) {
            (Front::Lin, Structure::Reference(it)) => count!(reference::lin(it, self.twin)),
            (Front::Stm, Structure::Reference(it)) => count!(reference::stm(it, self.twin)),
            (Front::Lin, Structure::List(it)) => count!(list::lin(it, self.twin)),
            (Front::Stm, Structure::List(it)) => count!(list::stm(it, self.twin)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The least share of scenarios, in percent, that must not be linearizable.
    fn floor(front: Front, structure: Structure) -> u64 {
        match (front, structure) {
            (_, Structure::Reference(_)) => 60,
            (Front::Stm, Structure::List(_)) => 26,
            (Front::Lin, Structure::List(_)) => 20,
        }
    }

    /// A sample this small strays by up to 8 points (2.3 standard deviations), so that is allowed.
    #[test]
    fn a_sample_of_the_best_column_is_near_its_floor_or_above() {
        const SCENARIOS: u64 = 200;
        let (twin, criterion, setting) = (Twin::Broken, Consistency::Linearizable, Setting::BEST);
        // Instrumentation is slow on the lists, and only the int ref needs it.
        let is_due = |&(structure, _): &(Structure, &str)| {
            !cfg!(threadcheck) || structure == Structure::Reference(Storage::Plain)
        };
        for (front, _) in Front::ALL {
            for (structure, _) in Structure::ALL.into_iter().filter(is_due) {
                let cell = Cell { front, structure, twin, criterion, setting };
                let percent = cell.measure(SCENARIOS, 1).failing_scenarios() * 100 / SCENARIOS;
                let expected = match structure {
                    Structure::Reference(Storage::Plain) if !cfg!(threadcheck) => 0..=0,
                    _ => floor(front, structure) - 8..=100,
                };
                assert!(expected.contains(&percent), "{percent}% fail in {cell:?}");
            }
        }
    }
}
