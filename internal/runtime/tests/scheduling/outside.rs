//! What hooks cannot see must neither hang nor pass for a deadlock.

use crate::rig::*;
use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use threadcheck_runtime::*;

#[test]
fn a_spin_lock_may_have_a_point_inside() {
    let mut rig = Rig::new(3);
    for seed in 0..300 {
        rig.finish(seeded(seed), AtomicBool::new(false), |locked, _| {
            while locked.swap(true, SeqCst) {
                std::hint::spin_loop();
            }
            drop(std::hint::black_box(Box::new(1)));
            yield_point();
            locked.store(false, SeqCst);
        });
    }
}

fn serve(delay: Duration) -> mpsc::Sender<mpsc::Sender<u8>> {
    let (requests, inbox) = mpsc::channel::<mpsc::Sender<u8>>();
    std::thread::spawn(move || {
        for reply in inbox {
            std::thread::sleep(delay);
            reply.send(7).unwrap();
        }
    });
    requests
}

#[test]
fn a_call_may_wait_for_a_server() {
    for (delay, executions) in [(Duration::ZERO, 100), (Duration::from_millis(30), 3)] {
        for policy in [MIX, Policy::Parallel] {
            let (server, mut rig) = (serve(delay), Rig::under(policy, 2));
            for seed in 0..executions {
                rig.finish(Plan { policy, ..seeded(seed) }, server.clone(), |server, thread| {
                    let (reply, answer) = mpsc::channel();
                    server.send(reply).unwrap();
                    let limit = Duration::from_secs(60);
                    let answer = if thread == 0 {
                        answer.recv().ok()
                    } else {
                        answer.recv_timeout(limit).ok()
                    };
                    assert_eq!(answer, Some(7));
                });
            }
        }
    }
}

#[test]
fn searches_may_share_a_static_lock() {
    static SHARED: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    let search = || {
        let mut rig = Rig::new(2);
        for seed in 0..100 {
            rig.finish(seeded(seed), (), |(), _| *SHARED.lock().unwrap() = vec![1; 9]);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(search)));
}

/// Reads a byte as a shared library would, with no hook hearing of it.
fn read_unseen(mut reader: &std::io::PipeReader) {
    let _unseen = OwnCode::enter();
    reader.read_exact(&mut [0]).unwrap();
}

#[test]
fn a_blocking_read_lets_the_writer_run() {
    let mut rig = Rig::new(2);
    let mut stalls = 0;
    for seed in 0..20 {
        rig.finish(
            seeded(seed),
            std::io::pipe().unwrap(),
            |(reader, writer), thread| match thread {
                0 => read_unseen(reader),
                _ => (&*writer).write_all(&[1]).unwrap(),
            },
        );
        stalls += usize::from(!rig.outcome().exact);
    }
    assert!(stalls > 0);
}

#[test]
fn a_hang_times_out_and_the_runtime_goes_on() {
    for policy in [MIX, Policy::Parallel] {
        let mut rig = Rig::under(policy, 1);
        let plan = Plan { policy, timeout: Duration::from_millis(100), ..seeded(0) };
        let (ending, pipe) = rig.execute(plan, std::io::pipe().unwrap(), |(reader, _), _| {
            read_unseen(reader);
        });
        assert_eq!(ending, Ending::Timeout);
        rig.finish(Plan { policy, ..seeded(1) }, Log::default(), three_marks);
        (&pipe.1).write_all(&[1]).unwrap();
        while rig.runtime.leaked_threads() > 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

#[test]
fn a_thread_that_ends_its_job_after_the_timeout_is_kept_or_let_go() {
    let mut runtime = Runtime::new(Carrier::Baton);
    let plan = Plan { policy: Policy::Parallel, timeout: Duration::from_millis(20), ..seeded(0) };
    let (reader, mut writer) = std::io::pipe().unwrap();
    let (sender, thread_ended) = mpsc::channel::<()>();
    thread_local!(static KEPT: std::cell::Cell<Option<mpsc::Sender<()>>> = const { std::cell::Cell::new(None) });
    let hang = job(&std::sync::Arc::new((reader, sender)), Wait::Briefly, |(reader, sender), _| {
        KEPT.set(Some(sender.clone()));
        (&*reader).read_exact(&mut [0]).unwrap();
    });
    runtime.begin(&plan);
    assert_eq!(runtime.run(&hang, &ThreadSet::range(0..1)), Ending::Timeout);
    writer.write_all(&[1]).unwrap();
    // The thread mostly gets to the end of its job in this time. Either way, it must end.
    std::thread::sleep(Duration::from_millis(100));
    drop((runtime, hang));
    let ending = thread_ended.recv_timeout(Duration::from_secs(60));
    assert_eq!(ending, Err(mpsc::RecvTimeoutError::Disconnected));
}

#[cfg(unix)]
#[test]
fn a_call_may_run_a_program() {
    let mut rig = Rig::new(2);
    for seed in 0..3 {
        rig.finish(seeded(seed), (), |(), _| {
            assert_eq!(std::process::Command::new("echo").output().unwrap().stdout, b"\n");
        });
    }
}
