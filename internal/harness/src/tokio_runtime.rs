//! A tokio runtime for the structure under test.
//!
//! Calls are still polled by their own threads, which only enter the runtime's context. Its worker runs
//! the tasks and drives the timers and I/O, so these go on whatever the callers do. The worker is spawned
//! within the execution, and is scheduled like any other thread.

use crate::definition::{Definition, TaskRuntime};
use parking_lot::Mutex;
use std::sync::Arc;
use threadcheck_runtime::{OwnCode, Signal};
use tokio::runtime::{Builder, Handle, Runtime};

impl Definition {
    /// Gives each execution a tokio runtime.
    pub fn use_tokio(&mut self) {
        self.subject().start_tasks = Some(|| Arc::new(TokioRuntime::start()));
    }
}

struct TokioRuntime {
    runtime: Mutex<Option<Runtime>>,
    handle: Handle,
    /// To be notified when the worker next has nothing to do.
    settling: Arc<Mutex<Vec<Arc<Signal>>>>,
}

impl TokioRuntime {
    fn start() -> Self {
        let settling = Arc::<Mutex<Vec<Arc<Signal>>>>::default();
        let waiters = Arc::clone(&settling);
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .on_thread_park(move || {
                let signals = std::mem::take(&mut *waiters.lock());
                signals.iter().for_each(|signal| signal.notify());
            })
            .build()
            .expect("could not start a tokio runtime");
        Self { handle: runtime.handle().clone(), runtime: Mutex::new(Some(runtime)), settling }
    }
}

impl TaskRuntime for TokioRuntime {
    fn within(&self, code: &mut dyn FnMut()) {
        let _context = self.handle.enter();
        code();
    }

    fn settle(&self) {
        let signal = Arc::new(Signal::default());
        let (settling, waiter) = (Arc::clone(&self.settling), Arc::clone(&signal));
        // This task queues behind all that are ready, so the worker cannot be on its way to park already.
        self.handle.spawn(async move {
            let _outside = OwnCode::enter();
            settling.lock().push(waiter);
        });
        signal.wait();
        // Hooks do not see the signal.
        threadcheck_runtime::catch_up();
    }

    fn shut_down(&self) {
        let runtime = self.runtime.lock().take();
        drop(runtime);
    }
}
