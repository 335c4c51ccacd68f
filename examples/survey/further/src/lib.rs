//! Races two calls on ordinary threads, with nothing of threadcheck's.

use std::hint::spin_loop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

const BATCHES: usize = 2_000;
const BATCH_SIZE: usize = 2_000;

/// The result of a call, or nothing if it panicked.
pub type Outcome<R> = Option<R>;

/// Makes both calls at once on one fresh structure after another, until the outcome `is_wrong`.
///
/// # Panics
///
/// If it never is.
pub fn race<S: Sync, A: Send, B: Send>(
    make: impl Fn() -> S,
    first: impl Fn(&S) -> A + Sync,
    second: impl Fn(&S) -> B + Sync,
    is_wrong: impl Fn(&S, Outcome<A>, Outcome<B>) -> bool,
) {
    for batch in 0..BATCHES {
        let (all, arrivals) =
            (Vec::from_iter((0..BATCH_SIZE).map(|_| make())), AtomicUsize::new(0));
        let (firsts, seconds) = thread::scope(|scope| {
            let other = scope.spawn(|| sweep(&all, &arrivals, 7, &second));
            (sweep(&all, &arrivals, 31, &first), other.join().unwrap())
        });
        let mut outcomes = all.iter().zip(firsts.into_iter().zip(seconds));
        if let Some(index) = outcomes.position(|(structure, (a, b))| is_wrong(structure, a, b)) {
            return println!("wrong in race {}", batch * BATCH_SIZE + index + 1);
        }
    }
    panic!("nothing went wrong in {} races", BATCHES * BATCH_SIZE);
}

/// Meets the other thread before each call. Delays of unequal periods then try many offsets.
fn sweep<S, R>(
    all: &[S],
    arrivals: &AtomicUsize,
    period: usize,
    call: impl Fn(&S) -> R,
) -> Vec<Outcome<R>> {
    let meet_and_call = |(index, structure)| {
        arrivals.fetch_add(1, SeqCst);
        for spins in (1..).take_while(|_| arrivals.load(SeqCst) < 2 * (index + 1)) {
            if spins % 10_000 == 0 {
                thread::yield_now();
            }
        }
        (0..index % period).for_each(|_| spin_loop());
        catch_unwind(AssertUnwindSafe(|| call(structure))).ok()
    };
    all.iter().enumerate().map(meet_and_call).collect()
}
