//! A worker's descendants end with it, on any platform. Each holds a connection, which closes as it dies.

use crate::faulty;
use crate::subject::Subject;
use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;
use std::{env, thread};
use threadcheck_lin::explore;
use threadcheck_process::this_program;

const ADDRESS: &str = "ADDRESS_OF_WATCHER";
const GENERATION: &str = "GENERATION";

#[expect(clippy::zombie_processes, reason = "it is for the search to end them")]
fn start_descendant(generation: &str) {
    let arguments = ["descendants::linger", "--exact", "--ignored"];
    this_program().args(arguments).env(GENERATION, generation).spawn().unwrap();
}

#[test]
#[ignore = "the other tests run it"]
fn linger() {
    let Ok(generation) = env::var(GENERATION) else { return };
    (generation == "child").then(|| start_descendant("grandchild"));
    let _connection = TcpStream::connect(env::var(ADDRESS).unwrap());
    crate::subject::signal(&generation);
    thread::sleep(Duration::from_secs(600));
}

fn descendants_end_with(ending: fn(), kills_test: bool) {
    let Some(subject) = Subject::new(|| {
        let test = explore(move || {
            start_descendant("child");
            let _real_time = threadcheck_runtime::OwnCode::enter();
            let have_started =
                || ["child", "grandchild"].iter().all(|it| std::fs::exists(it).unwrap());
            crate::subject::wait_until("the descendants", have_started);
            ending();
        });
        let test = test.isolate(true).seed(1).schedules(1).timeout(Duration::from_secs(600));
        _ = test.shrink_time(Duration::ZERO).run();
    }) else {
        return;
    };
    let watcher = TcpListener::bind("127.0.0.1:0").unwrap();
    let running = subject.start(&format!("{ADDRESS}={}", watcher.local_addr().unwrap()));
    subject.wait_for("child");
    subject.wait_for("grandchild");
    let connections = [(); 2].map(|()| watcher.accept().unwrap().0);
    if kills_test {
        drop(running);
    } else {
        let (status, output) = running.finish();
        assert!(status.success(), "{output}");
    }
    for mut connection in connections {
        connection.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let result = connection.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(result, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{result:?}");
    }
}

#[test]
fn they_end_with_a_pass() {
    descendants_end_with(|| (), false);
}

#[test]
fn they_end_with_a_crash() {
    descendants_end_with(faulty::abort, false);
}

#[test]
fn they_end_when_the_test_is_killed() {
    descendants_end_with(faulty::loop_for_ever, true);
}
