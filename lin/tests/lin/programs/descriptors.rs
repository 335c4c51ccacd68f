//! Pipes, event descriptors, file locks and ports.

use super::{fails, has_no_other_warning, passes, program};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write, pipe};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread;
use threadcheck_lin::FailureKind::{Deadlock, Panic};

fn connection() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (listener.accept().unwrap().0, client)
}

/// One `write` that blocks must send everything, as the kernel's does.
fn carries(
    size: usize,
    ends: impl Fn() -> (Box<dyn Read>, Box<dyn Write + Send>) + Send + Sync + 'static,
) {
    let data = Vec::from_iter(0..251).repeat(size / 251);
    let test = program(move || {
        let ((mut reader, mut writer), mut received, data) = (ends(), vec![0; data.len()], &data);
        thread::scope(|scope| {
            scope.spawn(move || assert_eq!(writer.write(data).unwrap(), data.len()));
            reader.read_exact(&mut received).unwrap();
            assert_eq!(reader.read(&mut [0]).unwrap(), 0);
        });
        assert!(received == *data);
    });
    let report = passes(test, 10);
    assert!(has_no_other_warning(&report), "{report}");
}

#[test]
fn a_write_that_fills_the_buffer_waits_for_the_reader() {
    fn boxed(
        (reader, writer): (impl Read + 'static, impl Write + Send + 'static),
    ) -> (Box<dyn Read>, Box<dyn Write + Send>) {
        (Box::new(reader), Box::new(writer))
    }
    carries(1 << 18, || boxed(pipe().unwrap()));
    carries(1 << 20, || boxed(UnixStream::pair().unwrap()));
    carries(1 << 23, || boxed(connection()));
}

#[test]
fn joining_a_writer_before_reading_is_a_deadlock_if_the_pipe_fills() {
    let test = |size| {
        program(move || {
            let (mut reader, mut writer) = pipe().unwrap();
            thread::spawn(move || writer.write_all(&vec![0; size])).join().unwrap().unwrap();
            reader.read_exact(&mut vec![0; size]).unwrap();
        })
    };
    fails(test(1 << 21), Deadlock, "writer.write_all");
    passes(test(1 << 12), 20);
}

/// To `poll`, a pipe is full once its last page is begun.
#[test]
fn small_writes_fill_a_pipe_no_sooner_than_they_really_do() {
    let fill = move || {
        let (reader, mut writer) = pipe().unwrap();
        // SAFETY: touches no memory.
        let capacity = unsafe { libc::fcntl(reader.as_raw_fd(), libc::F_GETPIPE_SZ) };
        (0..capacity / 512).for_each(|_| writer.write_all(&[0; 512]).unwrap());
    };
    passes(program(fill), 1);
}

#[test]
fn an_event_descriptor_merges_signals() {
    let test = |flags| {
        program(move || {
            // SAFETY: the descriptor is new.
            let event = unsafe { File::from_raw_fd(libc::eventfd(0, libc::EFD_CLOEXEC | flags)) };
            thread::scope(|scope| {
                scope.spawn(|| {
                    (0..2).for_each(|_| (&event).write_all(&1u64.to_ne_bytes()).unwrap())
                });
                let mut count = [0; 8];
                for _ in 0..2 {
                    (&event).read_exact(&mut count).unwrap();
                    assert_eq!(u64::from_ne_bytes(count), 1, "two signals came as one");
                }
            });
        })
    };
    fails(test(0), Panic, "two signals came as one");
    passes(test(libc::EFD_SEMAPHORE), 100);
}

#[test]
fn a_lock_on_a_file_blocks() {
    let test = |mode| {
        program(move || {
            let log = tempfile::NamedTempFile::new().unwrap();
            let append = || {
                let mut file = log.reopen().unwrap();
                // SAFETY: touches no memory.
                assert_eq!(unsafe { libc::flock(file.as_raw_fd(), mode) }, 0);
                file.read_to_end(&mut Vec::new()).unwrap();
                file.write_all(b"x").unwrap();
            };
            thread::scope(|scope| _ = (scope.spawn(append), append()));
            assert_eq!(std::fs::read(log.path()).unwrap(), b"xx", "an entry was overwritten");
        })
    };
    fails(test(libc::LOCK_SH), Panic, "an entry was overwritten");
    passes(test(libc::LOCK_EX), 100);
}

#[test]
fn a_search_may_make_more_connections_than_there_are_ports() {
    let test = program(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        for _ in 0..10 {
            drop(TcpStream::connect(listener.local_addr().unwrap()).unwrap());
            assert_eq!(listener.accept().unwrap().0.read(&mut [0]).unwrap(), 0);
        }
    });
    passes(test, 4_000);
}

/// A connection that lingers keeps its port for a minute, so a long search would use them all up.
#[test]
fn connections_do_not_linger_after_their_execution() {
    const TIME_WAIT: &str = "06";
    // A child that another test starts would hold the sockets open for a moment.
    if crate::output_when_alone().is_some() {
        return;
    }
    let used = Arc::new(Mutex::new(BTreeSet::new()));
    for client_closes_first in [false, true] {
        let used = Arc::clone(&used);
        let test = program(move || {
            let (server, client) = connection();
            let ports = [&server, &client].map(|it| it.local_addr().unwrap().port());
            used.lock().unwrap().extend([ports, [ports[1], ports[0]]]);
            let (first, mut last) =
                if client_closes_first { (client, server) } else { (server, client) };
            let closer = thread::spawn(move || drop(first));
            assert_eq!(last.read(&mut [0]).unwrap(), 0);
            closer.join().unwrap();
        });
        passes(test, 200);
    }
    let (used, table) = (used.lock().unwrap(), std::fs::read_to_string("/proc/net/tcp").unwrap());
    let lingering = table.lines().skip(1).filter(|line| {
        let fields = Vec::from_iter(line.split_whitespace());
        let port = |address: &str| u16::from_str_radix(&address[9..], 16).unwrap();
        fields[3] == TIME_WAIT && used.contains(&[port(fields[1]), port(fields[2])])
    });
    assert_eq!(Vec::from_iter(lingering), [""; 0]);
}
