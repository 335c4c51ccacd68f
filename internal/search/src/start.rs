//! What happens before `main`, in every program that has this crate. It is nothing, unless a search or
//! `cargo threadcheck explore` has started the program.

use crate::isolation::fork::{self, ForkPoint};
use crate::whole_test;
use threadcheck_process::take_variable;
use threadcheck_runtime::Runtime;

threadcheck_runtime::before_main!(start);

fn start() {
    let take = |name| take_variable(name).unwrap_or_else(|error| fork::give_up(&error));
    let (options, point) = (take(whole_test::VARIABLE), take(fork::VARIABLE));
    if options.is_some() || point.is_some() {
        Runtime::prepare_process();
    }
    match point.as_deref().map(ForkPoint::parse) {
        Some(ForkPoint::BeforeMain) => _ = fork::serve(),
        Some(ForkPoint::BeforeTest { timeouts, reorder_tasks }) => {
            whole_test::serve_when_started(timeouts, reorder_tasks)
        }
        None => options.iter().for_each(|it| whole_test::search_when_started(it)),
    }
}
