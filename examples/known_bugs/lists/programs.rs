//! Bugs in runtimes and pools, which show in an ordinary small program.

use std::convert::Infallible;
use std::time::Duration;
use threadcheck_lin::{Exploration, Timeouts, explore};
use tokio1::runtime::{Builder, Runtime};
use tokio1::time::{sleep, timeout};

fn two_workers() -> Runtime {
    Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap()
}

/// A worker falls asleep just as it is sent a job of its own (rayon-rs/rayon 992).
pub fn rayon_broadcast() -> Exploration {
    explore(|| {
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let roll_call = || pool.broadcast(|worker| worker.index());
        assert_eq!(roll_call(), roll_call());
    })
}

/// The driver goes to sleep without seeing a timer that has just been set (tokio-rs/tokio 6683).
pub fn tokio_timer() -> Exploration {
    const PAUSE: Duration = Duration::from_millis(20);
    explore(|| {
        let runtime = two_workers();
        let (done, is_done) = tokio1::sync::oneshot::channel();
        let waiter = runtime.spawn(async {
            _ = timeout(PAUSE, is_done).await;
            sleep(PAUSE).await;
        });
        runtime.spawn(async { done.send(()) });
        runtime.block_on(waiter).unwrap();
    })
}

struct Database;

#[async_trait::async_trait]
impl bb8::ManageConnection for Database {
    type Connection = u8;
    type Error = Infallible;

    async fn connect(&self) -> Result<u8, Infallible> {
        Ok(0)
    }

    async fn is_valid(&self, _: &mut u8) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut u8) -> bool {
        false
    }
}

/// A task waits for a connection that has just come back, until its time is up (djc/bb8 122).
pub fn bb8() -> Exploration {
    let share_one_connection = async || {
        let pool = bb8::Pool::builder().max_size(1).build(Database).await.unwrap();
        let client = |pool: bb8::Pool<_>| tokio1::spawn(async move { pool.get().await.is_ok() });
        let (first, second) = (client(pool.clone()), client(pool));
        assert!(first.await.unwrap() && second.await.unwrap());
    };
    explore(move || two_workers().block_on(share_one_connection())).timeouts(Timeouts::WhenIdle)
}
