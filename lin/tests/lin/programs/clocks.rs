//! A test has one clock, however it reads or waits.

use super::{HOUR, in_an_hour, passes, program, read_clock, timespec};
use libc::{CLOCK_BOOTTIME, CLOCK_MONOTONIC, CLOCK_REALTIME, c_int};
use std::fs::File;
use std::io::Read;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::null_mut;
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};
use threadcheck_lin::{Engine, Test};

const MILLISECONDS: c_int = HOUR.as_millis() as c_int;

unsafe extern "C" {
    fn pthread_cond_clockwait(
        condition: *mut libc::pthread_cond_t,
        mutex: *mut libc::pthread_mutex_t,
        clock: libc::clockid_t,
        deadline: *const libc::timespec,
    ) -> c_int;
}

/// The three readings of the wall clock, the coarsest first, and then the other clocks.
fn readings() -> [Duration; 5] {
    // SAFETY: zero is a valid `timeval`, which is all that the calls write.
    let (seconds, day) = unsafe {
        let (seconds, mut day) = (libc::time(null_mut()), zeroed());
        libc::gettimeofday(&mut day, null_mut());
        (seconds, day)
    };
    [
        Duration::from_secs(seconds as u64),
        Duration::new(day.tv_sec as u64, day.tv_usec as u32 * 1000),
        read_clock(CLOCK_REALTIME),
        read_clock(CLOCK_MONOTONIC),
        read_clock(CLOCK_BOOTTIME),
    ]
}

/// Two threads wait side by side.
#[track_caller]
fn takes_an_hour(wait: fn()) {
    let timed = move || {
        let before = readings();
        wait();
        let after = readings();
        assert!(after[..3].is_sorted() && after[2] - after[0] < Duration::from_secs(2));
        for (after, before) in after.into_iter().zip(before) {
            assert!((HOUR..HOUR + Duration::from_secs(2)).contains(&(after - before)));
        }
    };
    passes(program(move || thread::scope(|scope| _ = (scope.spawn(timed), timed()))), 10);
}

fn owned(descriptor: c_int) -> File {
    assert!(descriptor >= 0);
    // SAFETY: the descriptor is new.
    unsafe { File::from_raw_fd(descriptor) }
}

fn timer(clock: libc::clockid_t, flags: c_int, first: libc::timespec, period: Duration) -> File {
    let setting = libc::itimerspec { it_value: first, it_interval: timespec(period) };
    // SAFETY: the calls read one setting.
    unsafe {
        let timer = owned(libc::timerfd_create(clock, libc::TFD_CLOEXEC));
        assert_eq!(libc::timerfd_settime(timer.as_raw_fd(), flags, &setting, null_mut()), 0);
        timer
    }
}

fn expiries(mut timer: &File) -> u64 {
    let mut count = [0; 8];
    timer.read_exact(&mut count).unwrap();
    u64::from_ne_bytes(count)
}

/// Gives how many are ready.
fn epoll(watched: Option<&File>, milliseconds: c_int) -> c_int {
    let mut event = libc::epoll_event { events: libc::EPOLLIN as u32, u64: 0 };
    // SAFETY: the calls read or write one event.
    unsafe {
        let epoll = owned(libc::epoll_create1(libc::EPOLL_CLOEXEC));
        if let Some(file) = watched {
            libc::epoll_ctl(epoll.as_raw_fd(), libc::EPOLL_CTL_ADD, file.as_raw_fd(), &mut event);
        }
        libc::epoll_wait(epoll.as_raw_fd(), &mut event, 1, milliseconds)
    }
}

#[test]
fn sleeps_move_every_clock() {
    takes_an_hour(|| thread::sleep(HOUR));
    // SAFETY: any length will do.
    takes_an_hour(|| assert_eq!(unsafe { libc::sleep(3600) }, 0));
    takes_an_hour(|| {
        let (clock, deadline) = (CLOCK_REALTIME, in_an_hour(CLOCK_REALTIME));
        // SAFETY: the call reads one `timespec`.
        unsafe { libc::clock_nanosleep(clock, libc::TIMER_ABSTIME, &deadline, null_mut()) };
    });
}

#[test]
fn waits_for_descriptors_move_every_clock() {
    // SAFETY: there is no descriptor.
    takes_an_hour(|| assert_eq!(unsafe { libc::poll(null_mut(), 0, MILLISECONDS) }, 0));
    takes_an_hour(|| assert_eq!(epoll(None, MILLISECONDS), 0));
    takes_an_hour(|| {
        let mut time = libc::timeval { tv_sec: 3600, tv_usec: 0 };
        // SAFETY: there is no descriptor.
        assert_eq!(unsafe { libc::select(0, null_mut(), null_mut(), null_mut(), &mut time) }, 0);
        assert_eq!((time.tv_sec, time.tv_usec), (0, 0), "Linux gives the time that is left");
    });
}

#[test]
fn timer_descriptors_move_every_clock() {
    const NEVER: Duration = Duration::ZERO;
    takes_an_hour(|| assert_eq!(expiries(&timer(CLOCK_MONOTONIC, 0, timespec(HOUR), NEVER)), 1));
    takes_an_hour(|| {
        let deadline = in_an_hour(CLOCK_REALTIME);
        let timer = timer(CLOCK_REALTIME, libc::TFD_TIMER_ABSTIME, deadline, NEVER);
        assert_eq!(epoll(Some(&timer), -1), 1);
    });
    takes_an_hour(|| {
        let timer = timer(CLOCK_MONOTONIC, 0, timespec(HOUR / 4), HOUR / 4);
        thread::sleep(HOUR * 7 / 8);
        assert_eq!([expiries(&timer), expiries(&timer)], [3, 1]);
    });
}

#[test]
fn deadlines_of_the_c_library_move_every_clock() {
    // SAFETY: the semaphore is set up before it is used, and does not move.
    takes_an_hour(|| unsafe {
        let mut semaphore = zeroed();
        libc::sem_init(&mut semaphore, 0, 0);
        assert_eq!(libc::sem_timedwait(&mut semaphore, &in_an_hour(CLOCK_REALTIME)), -1);
        assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::ETIMEDOUT));
    });
    fn on_condition<const CLOCK: libc::clockid_t>() {
        let (mut condition, mut mutex) =
            (libc::PTHREAD_COND_INITIALIZER, libc::PTHREAD_MUTEX_INITIALIZER);
        // SAFETY: neither moves, and the mutex is held for the wait.
        unsafe {
            libc::pthread_mutex_lock(&mut mutex);
            let deadline = in_an_hour(CLOCK);
            let result = pthread_cond_clockwait(&mut condition, &mut mutex, CLOCK, &deadline);
            assert_eq!(result, libc::ETIMEDOUT);
            assert_eq!(libc::pthread_mutex_trylock(&mut mutex), libc::EBUSY);
        }
    }
    takes_an_hour(on_condition::<CLOCK_MONOTONIC>);
    takes_an_hour(on_condition::<CLOCK_REALTIME>);
}

/// Fails if a clock is behind its last reading.
fn look(last: &Mutex<[Duration; 5]>) {
    let mut last = last.lock().unwrap();
    // The kernel's own `time` may lag by a tick.
    let now = readings();
    assert!(now.iter().zip(*last).skip(1).all(|(now, last)| *now >= last), "{now:?} < {last:?}");
    *last = now;
}

#[test]
fn time_never_goes_back_across_executions_engines_and_searches() {
    use Engine::*;
    let last = Arc::new(Mutex::new(readings()));
    for engine in [Scheduled, Stress, Exhaustive, Stress, Scheduled] {
        let (for_closure, for_calls) = (Arc::clone(&last), Arc::clone(&last));
        let nap = if engine == Stress { Duration::from_micros(50) } else { HOUR };
        let test = program(move || {
            look(&for_closure);
            thread::scope(|scope| {
                scope.spawn(|| (thread::sleep(nap), look(&for_closure)));
                // A deadline must mean the same as a reading, or this wait takes hours.
                drop(Condvar::new().wait_timeout(Mutex::new(()).lock().unwrap(), nap));
            });
            look(&for_closure);
        });
        test.engine(engine).schedules(10).check();
        let test = Test::new(|| ()).op("look", move |()| look(&for_calls));
        test.seed(1).engine(engine).scenarios(3).schedules(5).check();
    }
}

#[test]
fn no_test_moves_the_clock_of_another() {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let (start, wall) = (Instant::now(), SystemTime::now());
    let is_this_year = move || assert!(start.elapsed().max(wall.elapsed().unwrap()) < YEAR);
    let ((has_slept, slept), (may_end, ends)) = (mpsc::channel(), mpsc::channel::<()>());
    let other_test = thread::spawn(move || {
        passes(program(|| thread::sleep(YEAR)), 10);
        has_slept.send(()).unwrap();
        _ = ends.recv();
    });
    passes(program(is_this_year), 10);
    slept.recv().unwrap();
    passes(program(is_this_year), 10);
    is_this_year();
    drop(may_end);
    other_test.join().unwrap();
}
