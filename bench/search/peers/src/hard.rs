//! shuttle on a hard bug, given the scenario that fails.

use crate::on::{shuttle as scheduled, threads as plain};
use plain::subjects::hard::{Bug, Scenario, Twin};
use std::collections::HashSet;
use std::sync::Arc;

/// The results of each thread's calls, and last those of the postfix.
type Results = Vec<Vec<Option<usize>>>;

/// Adds the results of every order of whole calls that starts with `order`, a list of threads.
fn sequential_results(
    bug: &Bug,
    scenario: &Scenario,
    order: &mut Vec<usize>,
    all: &mut HashSet<Results>,
) {
    let mut is_complete = true;
    for (thread, calls) in scenario.threads.iter().enumerate() {
        if order.iter().filter(|&&earlier| earlier == thread).count() < calls.len() {
            is_complete = false;
            order.push(thread);
            sequential_results(bug, scenario, order, all);
            order.pop();
        }
    }
    if is_complete {
        let subject = (bug.make)(Twin::Broken);
        let call = |&(operation, argument): &(&str, usize)| subject.call(operation, argument);
        scenario.prefix.iter().for_each(|early| _ = call(early));
        let mut results = vec![Vec::new(); scenario.threads.len()];
        for &thread in order.iter() {
            let result = call(&scenario.threads[thread][results[thread].len()]);
            results[thread].push(result);
        }
        results.push(scenario.postfix.iter().map(call).collect());
        all.insert(results);
    }
}

pub fn measure(strategy: &str, name: &str, seed: u64, seconds: u64) {
    let index =
        plain::subjects::hard::BUGS.iter().position(|bug| bug.name == name).expect("a bug's name");
    let (bug, make) =
        (&plain::subjects::hard::BUGS[index], scheduled::subjects::hard::BUGS[index].make);
    let scenario: &Scenario = Box::leak(Box::new((bug.scenario)()));
    let mut allowed = HashSet::new();
    sequential_results(bug, scenario, &mut Vec::new(), &mut allowed);

    let body = move || {
        let subject = Arc::new(make(scheduled::subjects::hard::Twin::Broken));
        let run = |calls: &'static Vec<(&str, usize)>| {
            let subject = Arc::clone(&subject);
            move || {
                calls
                    .iter()
                    .map(|&(operation, argument)| subject.call(operation, argument))
                    .collect::<Vec<_>>()
            }
        };
        run(&scenario.prefix)();
        let threads: Vec<_> =
            scenario.threads.iter().map(|calls| scheduled::sync::spawn(run(calls))).collect();
        let mut results: Results =
            threads.into_iter().map(|thread| thread.join().unwrap()).collect();
        results.push(run(&scenario.postfix)());
        assert!(allowed.contains(&results));
    };
    crate::search::measure(strategy, seed, seconds, body)
}
