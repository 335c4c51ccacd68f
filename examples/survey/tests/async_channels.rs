//! Channels with async calls.

use threadcheck_lin::{Test, Tracked, tracked};
use tokio::sync::{broadcast, mpsc, oneshot, watch};

/// Turns to a receiver that can `recv`, `close` and be dropped. These share no trait.
macro_rules! with_receiver {
    ($test:expr) => {
        $test
            .second("receiver")
            .op_async("recv", async |receiver| receiver.recv().await)
            .cancellable()
            .op("close", |receiver| receiver.close())
            .op_drop()
    };
}

fn async_channel(capacity: usize) {
    let senders = Test::pair(move || async_channel::bounded::<Tracked>(capacity))
        .first("sender")
        .cloned(1..=2)
        .op_async_with("send", tracked(0..3u8), async |sender, v| sender.send(v).await)
        .cancellable()
        .op_drop();
    with_receiver!(senders).cloned(1..=2).op("try_recv", |receiver| receiver.try_recv()).check();
}

#[test]
fn async_channel_single() {
    async_channel(1);
}

#[test]
fn async_channel_bounded() {
    async_channel(2);
}

#[test]
fn flume_async() {
    // A bound is a finding, and so is a second receiver.
    Test::pair(flume::unbounded::<Tracked>)
        .first("sender")
        .cloned(1..=2)
        .op_async_with("send", tracked(0..3u8), async |sender, v| sender.send_async(v).await)
        .op_drop()
        .second("receiver")
        .op_async("recv", async |receiver| receiver.recv_async().await)
        .cancellable()
        .op("try_recv", |receiver| receiver.try_recv())
        .op_drop()
        .check();
}

#[test]
fn futures_unbounded() {
    let senders = Test::pair(futures_channel::mpsc::unbounded::<Tracked>)
        .first("sender")
        .cloned(1..=3)
        .op_with("send", tracked(0..3u8), |sender, v| sender.unbounded_send(v).is_ok())
        .op_drop();
    with_receiver!(senders).check();
}

#[test]
fn futures_oneshot() {
    Test::pair(futures_channel::oneshot::channel::<Tracked>)
        .first("sender")
        .op_async("cancellation", async |sender| sender.cancellation().await)
        .cancellable()
        .consuming()
        .op_with("send", tracked(0..3u8), |sender, v| sender.send(v))
        .op_drop()
        .second("receiver")
        .consuming()
        .op_async("recv", async |receiver| receiver.await)
        .op("try_recv", |receiver| receiver.try_recv())
        .spurious("Err(Canceled)") // After `close`, while a send holds the slot.
        .op("close", |receiver| receiver.close())
        .op_drop()
        .check();
}

#[test]
fn tokio_bounded() {
    let senders = Test::pair(|| mpsc::channel::<Tracked>(2))
        .first("sender")
        .cloned(1..=3)
        .op_async_with("send", tracked(0..3u8), async |sender, v| sender.send(v).await)
        .cancellable()
        .op_drop();
    with_receiver!(senders)
        .op("try_recv", |receiver| receiver.try_recv())
        .spurious("Err(Empty)") // After `close`, a send that has its permit still arrives.
        .check();
}

#[test]
fn tokio_unbounded() {
    let senders = Test::pair(mpsc::unbounded_channel::<Tracked>)
        .first("sender")
        .cloned(1..=3)
        .op_with("send", tracked(0..3u8), |sender, v| sender.send(v))
        .op_drop();
    with_receiver!(senders)
        .op("try_recv", |receiver| receiver.try_recv())
        .spurious("Err(Empty)") // After `close`, a send that was admitted still arrives.
        .check();
}

#[test]
fn tokio_unbounded_len() {
    Test::pair(mpsc::unbounded_channel::<u8>)
        .first("sender")
        .cloned(1..=3)
        .op_with("send", 0..3u8, |sender, v| sender.send(v))
        .op_drop()
        .second("receiver")
        .op("try_recv", |receiver| receiver.try_recv())
        // It counts a send that has yet to take its place in the queue.
        .op("len", |receiver| receiver.len())
        .unchecked()
        .op("is_empty", |receiver| receiver.is_empty())
        .spurious("false")
        .check();
}

#[test]
fn tokio_oneshot() {
    Test::pair(oneshot::channel::<Tracked>)
        .first("sender")
        .op_async("closed", async |sender| sender.closed().await)
        .cancellable()
        .consuming()
        .op_with("send", tracked(0..3u8), |sender, v| sender.send(v))
        .op_drop()
        .second("receiver")
        .consuming()
        .op_async("recv", async |receiver| receiver.await)
        .op("close", |receiver| receiver.close())
        .op_drop()
        .check();
}

#[test]
fn tokio_broadcast() {
    Test::new(|| broadcast::Sender::<u8>::new(2))
        .role("sender", 1..=2)
        .op_with("send", 0..3u8, |sender, v| sender.send(v).ok())
        .role("receiver", 1..=2)
        .handles(|sender| sender.subscribe())
        .op_async("recv", async |(_, receiver)| receiver.recv().await)
        .cancellable()
        .op("try_recv", |(_, receiver)| receiver.try_recv())
        .op("len", |(_, receiver)| receiver.len())
        .op_drop()
        .check();
}

#[test]
fn tokio_watch() {
    Test::pair(|| watch::channel(0u8))
        .first("sender")
        .cloned(1..=2)
        .op_with("send_replace", 0..3u8, |sender, v| sender.send_replace(v))
        .op_drop()
        .second("receiver")
        .cloned(1..=2)
        .op_async("changed", async |receiver| receiver.changed().await.is_ok())
        .cancellable()
        .op("borrow_and_update", |receiver| *receiver.borrow_and_update())
        .op("has_changed", |receiver| receiver.has_changed().ok())
        .check();
}
