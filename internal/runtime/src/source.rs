//! From call stacks to source lines.
//!
//! This goes through std's `Backtrace` and its printed form. That needs no dependency, and is
//! optimised even in a debug build, where a symbolising crate takes seconds. Where it can, a hook keeps only the
//! return addresses, since user code may hold the lock that a `Backtrace` takes.

use crate::frame::{self, Frame, Owner};
use std::backtrace::Backtrace;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use threadcheck_platform::{self as platform, ReturnAddresses};

/// A call stack at which a step was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StackId(u32);

enum CapturedStack {
    Addresses(Vec<usize>),
    Backtrace(Backtrace),
}

#[derive(Default)]
struct KnownStacks {
    /// By the position of the stack.
    by_floor: BTreeMap<usize, Vec<(ReturnAddresses, StackId)>>,
    stacks: Vec<CapturedStack>,
    /// The frames at each return address that has been asked for. There are several if calls were inlined.
    frames: HashMap<usize, Vec<Arc<Frame>>>,
}

/// The distinct call stacks that a runtime has recorded.
#[derive(Default)]
pub(crate) struct Stacks {
    known: Mutex<KnownStacks>,
    capturing: AtomicBool,
}

impl Stacks {
    fn known(&self) -> MutexGuard<'_, KnownStacks> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a thread may be waiting for std's lock on backtraces, which another test holds for
    /// as long as it reads debug information.
    pub(crate) fn is_capturing(&self) -> bool {
        self.capturing.load(Ordering::Relaxed)
    }

    #[inline(never)]
    pub(crate) fn capture(&self) -> StackId {
        let floor = platform::stack_position();
        if let Some(candidates) = self.known().by_floor.get(&floor)
            // SAFETY: they were made below, at the same floor.
            && let Some(&(_, id)) = candidates.iter().find(|(it, _)| unsafe { it.are_current() })
        {
            return id;
        }
        let frames = ReturnAddresses::above(floor);
        let stack = frames.as_ref().map(|it| CapturedStack::Addresses(it.to_vec()));
        let stack = stack.unwrap_or_else(|| {
            self.capturing.store(true, Ordering::Relaxed);
            let backtrace = Backtrace::force_capture();
            self.capturing.store(false, Ordering::Relaxed);
            CapturedStack::Backtrace(backtrace)
        });
        // SAFETY: they were made just now.
        let frames = frames.filter(|it| unsafe { it.are_current() });
        let mut known = self.known();
        let id = StackId(known.stacks.len() as u32);
        known.stacks.push(stack);
        known.by_floor.entry(floor).or_default().extend(frames.map(|frames| (frames, id)));
        id
    }

    /// The frames of the code under test, innermost first, after those in std that the innermost has called.
    pub(crate) fn call_stack(&self, id: StackId) -> Vec<Arc<Frame>> {
        let KnownStacks { stacks, frames: known, .. } = &mut *self.known();
        let mut frames = Vec::new();
        match stacks.get(id.0 as usize) {
            Some(CapturedStack::Addresses(addresses)) => addresses.iter().for_each(|&address| {
                let describe = || frame::parse(&platform::describe_return_address(address));
                frames.extend_from_slice(known.entry(address).or_insert_with(describe));
            }),
            Some(CapturedStack::Backtrace(it)) => frames = frame::parse(&format!("{it:#}")),
            None => {}
        }
        let is_under_test = |frame: &Arc<Frame>| frame.owner == Owner::Program;
        let Some(innermost) = frames.iter().position(is_under_test) else { return Vec::new() };
        let hook = frames[..innermost].iter().rposition(|it| it.owner == Owner::Threadcheck);
        let callers = frames.split_off(innermost).into_iter().filter(is_under_test);
        frames.into_iter().skip(hook.map_or(0, |hook| hook + 1)).chain(callers).collect()
    }

    /// The same, from the line that says most about the step.
    pub(crate) fn frames(&self, id: StackId) -> Vec<Arc<Frame>> {
        let mut frames = self.call_stack(id);
        let passes_on = |frame: &&Arc<Frame>| frame.owner == Owner::Std || frame.is_wrapper;
        let skipped = frames.iter().take_while(passes_on).count();
        frames.split_off(skipped.min(frames.len().saturating_sub(1)))
    }
}
