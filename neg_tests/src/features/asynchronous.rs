//! Futures: their wakers, and their cancellation.

use crate::Twin::{self, Broken, Mended};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};
use threadcheck_lin as lin;
use threadcheck_stm::{self as stm, models::Queue};

/// A queue whose `pop` is async.
#[derive(Default)]
pub struct Inbox {
    items: Mutex<VecDeque<u8>>,
    wakers: Mutex<Vec<Waker>>,
}

impl Inbox {
    fn push(&self, item: u8) {
        self.items.lock().unwrap().push_back(item);
        let wakers = std::mem::take(&mut *self.wakers.lock().unwrap());
        wakers.into_iter().for_each(Waker::wake);
    }

    fn try_pop(&self) -> Option<u8> {
        self.items.lock().unwrap().pop_front()
    }

    /// The broken twin does not look again after it has left its waker.
    fn poll_pop(&self, context: &Context<'_>, twin: Twin) -> Poll<Option<u8>> {
        let item = self.try_pop().or_else(|| {
            self.wakers.lock().unwrap().push(context.waker().clone());
            if twin == Mended { self.try_pop() } else { None }
        });
        if item.is_some() { Poll::Ready(item) } else { Poll::Pending }
    }

    async fn pop(&self, twin: Twin) -> Option<u8> {
        poll_fn(|context| self.poll_pop(context, twin)).await
    }

    /// Lets other tasks run too. The broken twin does so with the item in hand, and loses it if it
    /// is cancelled there.
    async fn pop_politely(&self, twin: Twin) -> Option<u8> {
        if twin == Mended {
            yield_now().await;
        }
        let item = self.pop(Mended).await;
        if twin == Broken {
            yield_now().await;
        }
        item
    }
}

async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Tests the wake-up, against the inbox itself.
pub fn wake_up(twin: Twin) -> lin::Test<Inbox> {
    lin::Test::new(Inbox::default)
        .op_with("push", 0..4u8, |inbox, v| inbox.push(v))
        .op_async("pop", async move |inbox| inbox.pop(twin).await)
}

/// Tests cancellation, against a queue.
pub fn cancellation(twin: Twin) -> stm::Test<Inbox, Queue<u8>> {
    stm::Test::new(Inbox::default, Queue::new)
        .op_with("push", 0..4u8, |inbox, v| inbox.push(v), Queue::push)
        .op("try_pop", |inbox| inbox.try_pop(), Queue::pop)
        .op_async("pop", async move |inbox| inbox.pop_politely(twin).await, Queue::pop)
        .blocks_while(Queue::is_empty)
        .cancellable()
}

threadcheck_case::cases! {
    async_wake_up: wake_up(Broken) => fails_instrumented(LostWakeUp, 2);
    async_wake_up_mended: wake_up(Mended) => passes;
    cancellation: cancellation(Broken) => fails(ModelMismatch | NotLinearizable | LostWakeUp, 4);
    cancellation_mended: cancellation(Mended) => passes;
}
