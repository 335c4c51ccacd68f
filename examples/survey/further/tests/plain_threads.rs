//! The bugs that generated tests found, each without threadcheck. A test passes if it shows its bug.
//!
//! Those that race need two free cores, some luck, and the overflow checks of a debug build.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;
use threadcheck_further_survey::race;

struct OnWake<F>(F);

impl<F: Fn() + Send + Sync + 'static> Wake for OnWake<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

fn waker(action: impl Fn() + Send + Sync + 'static) -> Waker {
    Arc::new(OnWake(action)).into()
}

#[test]
fn async_broadcast_makes_room_and_wakes_no_sender() {
    let (sender, mut receiver) = async_broadcast::broadcast(1);
    sender.try_broadcast(0).unwrap();
    static WAS_WOKEN: AtomicBool = AtomicBool::new(false);
    let waker = waker(|| WAS_WOKEN.store(true, SeqCst));
    let mut sending = pin!(sender.broadcast_direct(1));
    assert!(sending.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());

    receiver.set_capacity(2);
    assert!(!sender.is_full() && !WAS_WOKEN.load(SeqCst));
}

#[test]
fn atomic_queue_len_overflows() {
    race(
        || atomic_queue::bounded(2),
        |queue| (0..8).map(|_| queue.len()).max(),
        |queue| (queue.push(0), queue.pop()),
        |_, len, _| len.is_none(),
    );
}

#[test]
fn chashmap_counts_a_removal_before_its_upsert() {
    race(
        || chashmap::CHashMap::with_capacity(2),
        |map| map.upsert(0, || 0, |_| {}),
        |map| map.remove(&0),
        |_, upsert, _| upsert.is_none(),
    );
}

#[test]
fn conquer_once_reaches_the_unreachable() {
    let initialise = |cell: &conquer_once::OnceCell<u8>| cell.try_get_or_init(|| 0).is_ok();
    race(conquer_once::OnceCell::uninit, initialise, initialise, |_, a, b| a.and(b).is_none());
}

#[test]
fn flume_delivers_out_of_order() {
    let (sender, receiver) = flume::unbounded();
    let mut waiting = pin!(receiver.recv_async());
    assert!(waiting.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    let clone = receiver.clone();
    let blocked = thread::spawn(move || [clone.recv(), clone.recv()]);
    thread::sleep(Duration::from_millis(500));

    (0..2).for_each(|value| sender.send(value).unwrap());
    assert_eq!(blocked.join().unwrap(), [Ok(1), Ok(0)]);
}

#[test]
fn flume_dropping_the_receiver_panics() {
    let (sender, receiver) = flume::bounded(2);
    (0..2).for_each(|value| sender.send(value).unwrap());
    // The drop wakes the first waiting sender, which gives the second the time that a preemption would.
    let second = Arc::new(Mutex::new(None::<thread::JoinHandle<_>>));
    let waker = waker({
        let second = Arc::clone(&second);
        move || {
            if let Some(second) = second.lock().unwrap().take() {
                second.thread().unpark();
                assert_eq!(second.join().ok(), Some(Err(flume::SendTimeoutError::Disconnected(3))));
            }
        }
    });
    let mut first = Box::pin(sender.send_async(2));
    assert_eq!(first.as_mut().poll(&mut Context::from_waker(&waker)), Poll::Pending);
    let clone = sender.clone();
    *second.lock().unwrap() =
        Some(thread::spawn(move || clone.send_timeout(3, Duration::from_secs(60))));
    thread::sleep(Duration::from_millis(500));

    assert_eq!(receiver.drain().count(), 2);
    let panic = catch_unwind(AssertUnwindSafe(|| drop(receiver))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"called `Option::unwrap()` on a `None` value"));
    // The channel's lock is now poisoned.
    std::mem::forget(first);
    std::mem::forget(sender);
}

#[test]
fn leapfrog_insert_returns_its_own_value_and_loses_it() {
    race(
        leapfrog::LeapMap::<u8, u8>::new,
        |map| map.insert(0, 1),
        |map| map.insert(0, 2),
        |_, first, second| first == Some(Some(1)) || second == Some(Some(2)),
    );
}

#[test]
fn leapfrog_update_returns_its_marker_for_no_value() {
    let make = || {
        let map = leapfrog::LeapMap::<u8, u8>::new();
        map.insert(0, 0);
        map
    };
    let marker = <u8 as leapfrog::Value>::null();
    race(
        make,
        |map| map.update(&0, 1),
        |map| map.remove(&0),
        |_, old, _| old == Some(Some(marker)),
    );
}

#[test]
fn lockfree_reports_no_sender_before_the_last_value() {
    use lockfree::channel::{RecvErr, mpmc};
    let make = || {
        let (sender, receiver) = mpmc::create();
        (Mutex::new(Some(sender)), receiver)
    };
    race(
        make,
        |(sender, _)| sender.lock().unwrap().take().map(|sender| sender.send(0).is_ok()),
        |(_, receiver)| (0..).map(|_| receiver.recv()).find(|it| *it != Err(RecvErr::NoMessage)),
        |(_, receiver), _, last| {
            last == Some(Some(Err(RecvErr::NoSender))) && receiver.recv() == Ok(0)
        },
    );
}

#[test]
fn moka_hands_an_error_to_a_call_that_cannot_fail() {
    let cache = moka::sync::Cache::<u8, u8>::new(16);
    thread::scope(|scope| {
        let mut other = None;
        let result = cache.try_get_with(0, || {
            other = Some(scope.spawn(|| cache.get_with(0, || 1)));
            thread::sleep(Duration::from_millis(500));
            Err(())
        });
        assert!(result.is_err() && other.unwrap().join().is_err());
    });
}

#[test]
fn scc_read_spins_on_an_emptied_tree() {
    #[derive(Debug)]
    struct Value;

    let (done, is_done) = std::sync::mpsc::channel();
    thread::spawn(move || {
        let tree = scc::TreeIndex::new();
        // Numbers, strings and other types that the crate knows are read in another way.
        tree.insert_sync(0u8, Value).unwrap();
        assert!(tree.remove_sync(&0));
        done.send(tree.read_sync(&0, |_, _| ())).unwrap();
    });
    assert_eq!(
        is_done.recv_timeout(Duration::from_secs(2)),
        Err(std::sync::mpsc::RecvTimeoutError::Timeout)
    );
}

/// This is undefined behaviour. In a debug build, an assertion of the crate's notices it first.
#[test]
#[cfg(debug_assertions)]
fn thingbuf_wakes_a_waiter_whose_frame_is_gone() {
    #[inline(never)]
    fn overwrite_stack() {
        std::hint::black_box(&[u8::MAX; 8_192]);
    }

    let (sender, receiver) = thingbuf::mpsc::blocking::channel(1);
    sender.send(0u8).unwrap();
    assert!(sender.send_timeout(1, Duration::from_millis(1)).is_err());
    overwrite_stack();
    let receiver = std::mem::ManuallyDrop::new(receiver);
    assert!(catch_unwind(AssertUnwindSafe(|| receiver.recv())).is_err());
    std::mem::forget(sender);
}
