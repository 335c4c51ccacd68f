//! tokio's timers, which go by the test's clock.

use crate::{Flavor, is_found, passes};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use threadcheck_lin::FailureKind::Panic;
use tokio::task::{spawn_blocking, yield_now};
use tokio::time::{Instant, sleep, sleep_until, timeout};

const MINUTE: Duration = Duration::from_secs(60);

/// A session is renewed just as the reaper finds it idle.
async fn renewal_at_the_deadline(reaper_looks_again: bool) {
    let deadline = Instant::now() + 30 * MINUTE;
    let session = Arc::new(Mutex::new(Some(deadline)));
    let (reaped, renewed) = (Arc::clone(&session), Arc::clone(&session));
    let reaper = tokio::spawn(async move {
        sleep_until(deadline).await;
        let is_idle = |expiry: &mut Instant| *expiry <= Instant::now();
        if reaped.lock().unwrap().as_mut().is_some_and(is_idle) {
            // The audit log is written here.
            yield_now().await;
            reaped.lock().unwrap().take_if(|expiry| !reaper_looks_again || is_idle(expiry));
        }
    });
    let request = tokio::spawn(async move {
        sleep_until(deadline).await;
        renewed.lock().unwrap().as_mut().map(|expiry| *expiry += 30 * MINUTE).is_some()
    });
    let was_renewed = request.await.unwrap();
    reaper.await.unwrap();
    assert_eq!(session.lock().unwrap().is_some(), was_renewed, "a renewed session was reaped");
}

#[test]
fn a_timer_races_with_a_renewal() {
    for flavor in Flavor::VARIED {
        let test = flavor.program(|| renewal_at_the_deadline(false));
        is_found(test, Panic, "a renewed session was reaped");
    }
    for flavor in Flavor::BOTH {
        passes(flavor.program(|| renewal_at_the_deadline(true)));
    }
}

#[test]
fn sleeps_take_their_length_by_every_clock() {
    let wait_for_the_night = async || {
        let (start, wall) = (Instant::now(), std::time::SystemTime::now());
        let naps = [3, 1, 2].map(|hours| tokio::spawn(sleep(hours * 60 * MINUTE)));
        assert!(timeout(MINUTE, std::future::pending::<()>()).await.is_err());
        assert_eq!(start.elapsed().as_secs(), 60);
        for nap in naps {
            nap.await.unwrap();
        }
        assert_eq!([start.elapsed(), wall.elapsed().unwrap()].map(|it| it.as_secs()), [10_800; 2]);
    };
    for flavor in Flavor::BOTH {
        passes(flavor.program(wait_for_the_night));
    }
}

#[test]
fn a_safety_net_does_not_fire_while_there_is_work() {
    let guarded = async || {
        let checksum =
            spawn_blocking(|| (0..50).map(|it: u32| it.to_string().len()).sum::<usize>());
        let relay = tokio::spawn(async { checksum.await.unwrap() });
        assert_eq!(timeout(Duration::from_secs(1), relay).await.unwrap().unwrap(), 90);
    };
    for flavor in Flavor::BOTH {
        passes(flavor.program(guarded));
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_child_process_is_awaited_in_real_time() {
    let run = async || {
        let child = tokio::process::Command::new("sh").args(["-c", "sleep 0.01; echo up"]).output();
        assert_eq!(timeout(MINUTE, child).await.unwrap().unwrap().stdout, b"up\n");
    };
    for flavor in Flavor::BOTH {
        let report = flavor.program(run).schedules(10).run().unwrap();
        assert!(report.to_string().contains("a child process"), "{report}");
    }
}
