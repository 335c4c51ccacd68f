//! Timer descriptors, which go by virtual time.
//!
//! The kernel's timer is left unarmed. When the virtual deadline has passed, it is armed for a moment
//! long ago, so that the descriptor is readable as usual.

use crate::kernel::{raw_syscall, to_timespec};
use libc::{c_int, itimerspec};
use std::time::Duration;

struct Timer {
    number: c_int,
    /// The first expiry that has not been read.
    deadline: Duration,
    /// Zero if it expires once.
    interval: Duration,
    is_readable: bool,
}

#[derive(Default)]
pub(in crate::linux) struct Timers(Vec<Timer>);

fn arm(number: c_int, flags: c_int, time: Duration, interval: Duration) -> isize {
    let setting = itimerspec { it_value: to_timespec(time), it_interval: to_timespec(interval) };
    let arguments = [number as usize, flags as usize, &raw const setting as usize, 0, 0, 0];
    // SAFETY: the kernel reads one `itimerspec`.
    unsafe { raw_syscall(libc::SYS_timerfd_settime, arguments) }
}

impl Timer {
    /// How often it has expired since it was last read.
    fn expiries(&self, now: Duration) -> u64 {
        let late = now.checked_sub(self.deadline);
        late.map_or(0, |late| {
            1 + late.as_nanos().checked_div(self.interval.as_nanos()).unwrap_or(0) as u64
        })
    }

    fn next_deadline(&self, now: Duration) -> Duration {
        self.deadline + Duration::from_nanos(self.expiries(now) * self.interval.as_nanos() as u64)
    }
}

impl Timers {
    /// Gives the kernel's result. With no deadline, the timer is only disarmed.
    pub(in crate::linux) fn set(
        &mut self,
        number: c_int,
        deadline: Option<Duration>,
        interval: Duration,
    ) -> isize {
        let result = arm(number, 0, Duration::ZERO, Duration::ZERO);
        self.remove(number);
        let timer = |deadline| Timer { number, deadline, interval, is_readable: false };
        self.0.extend(deadline.filter(|_| result == 0).map(timer));
        result
    }

    pub(super) fn remove(&mut self, number: c_int) {
        self.0.retain(|timer| timer.number != number);
    }

    /// What `timerfd_gettime` gives, if the timer is armed.
    pub(in crate::linux) fn setting(&self, number: c_int, now: Duration) -> Option<itimerspec> {
        let timer = self.0.iter().find(|timer| timer.number == number)?;
        let left = timer.next_deadline(now).saturating_sub(now);
        Some(itimerspec { it_value: to_timespec(left), it_interval: to_timespec(timer.interval) })
    }

    /// Makes those readable that are due, and says when the next one is.
    pub(in crate::linux) fn expire(&mut self, now: Duration) -> Option<Duration> {
        const MOST_MILLISECONDS: c_int = 1000;
        for timer in self.0.iter_mut().filter(|it| !it.is_readable && it.deadline <= now) {
            timer.is_readable = true;
            if arm(timer.number, libc::TFD_TIMER_ABSTIME, Duration::from_nanos(1), Duration::ZERO)
                == 0
            {
                let mut request =
                    libc::pollfd { fd: timer.number, events: libc::POLLIN, revents: 0 };
                // It takes an interrupt to fire even a timer that is overdue.
                // SAFETY: the array has one entry.
                unsafe { libc::poll(&mut request, 1, MOST_MILLISECONDS) };
            }
        }
        self.0.iter().filter(|timer| !timer.is_readable).map(|timer| timer.deadline).min()
    }

    /// A descriptor has been read. If it is a timer's, gives the count that the reader should get.
    pub(in crate::linux) fn take_expiries(&mut self, number: c_int, now: Duration) -> Option<u64> {
        let timer = self.0.iter_mut().find(|timer| timer.number == number)?;
        let expiries = timer.expiries(now);
        (timer.deadline, timer.is_readable) = (timer.next_deadline(now), false);
        if timer.interval.is_zero() {
            self.remove(number);
        }
        Some(expiries)
    }

    pub(super) fn release(&mut self, now: Duration) {
        for timer in self.0.drain(..).filter(|it| !it.is_readable || !it.interval.is_zero()) {
            let left = timer.deadline.saturating_sub(now).max(Duration::from_nanos(1));
            arm(timer.number, 0, left, timer.interval);
        }
    }
}
