//! Processes and servers outside the schedule, which take real time.

use super::{HOUR, fails, passes, program};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};
use threadcheck_lin::FailureKind::Panic;

const DELAY: Duration = Duration::from_millis(20);

fn slow_child() -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", "sleep 0.02; echo done"]).stdin(Stdio::null());
    command
}

/// Waits for `work` under a safety net. The test's clock must show the time that it really takes.
fn guarded<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let ((sender, receiver), start) = (mpsc::channel(), Instant::now());
    thread::spawn(move || sender.send(work()));
    let result = receiver.recv_timeout(HOUR).expect("the timeout fired early");
    assert!(start.elapsed() < HOUR);
    result
}

#[test]
fn a_child_process_is_waited_for() {
    let test = |expected: &'static [u8]| {
        program(move || {
            let output = guarded(|| slow_child().output().unwrap());
            assert_eq!(output.stdout, expected, "another output");
        })
    };
    let report = passes(test(b"done\n"), 10);
    assert!(report.to_string().contains("a child process or a peer outside"), "{report}");
    let report = fails(test(b""), Panic, "another output");
    assert!(report.contains("Replay may differ"), "{report}");
}

#[test]
fn a_timeout_around_a_child_that_hangs_does_fire() {
    let test = program(|| {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let (input, (sender, receiver)) = (child.stdin.take(), mpsc::channel());
        let waiter = thread::spawn(move || sender.send(child.wait().unwrap()).unwrap());
        assert!(receiver.recv_timeout(DELAY).is_err());
        drop(input);
        assert!(receiver.recv().unwrap().success());
        waiter.join().unwrap();
    });
    passes(test, 3);
}

#[test]
fn sleeps_beside_an_idle_child_do_not_add_up_to_a_timeout() {
    let test = program(|| {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        (0..10).for_each(|_| thread::sleep(HOUR));
        // Once `wait` has closed its input, the child ends.
        assert!(child.wait().unwrap().success());
    });
    passes(test.timeout(Duration::from_secs(4)), 1);
}

/// Starts a server that greets each client after a delay.
fn slow_server() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            thread::sleep(DELAY);
            _ = connection.write_all(b"hello");
        }
    });
    address
}

#[test]
fn a_server_that_was_started_before_the_search_is_waited_for() {
    let address = slow_server();
    let test = |expected: &'static str| {
        program(move || {
            let greeting = guarded(move || {
                let (mut connection, mut greeting) = (TcpStream::connect(address)?, String::new());
                connection.set_read_timeout(Some(HOUR / 2))?;
                connection.read_to_string(&mut greeting).map(|_| greeting)
            });
            assert_eq!(greeting.unwrap(), expected, "another greeting");
        })
    };
    passes(test("hello"), 10);
    let report = fails(test("bye"), Panic, "another greeting");
    assert!(report.contains("Replay may differ"), "{report}");
}
