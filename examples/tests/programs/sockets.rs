//! Clients and servers on loopback and on Unix sockets, blocking and not.

use crate::{Flavor, fails, passes, program};
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, UdpSocket};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;
use std::time::{Duration, Instant};
use threadcheck_lin::FailureKind::{Deadlock, Panic};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const LOOPBACK: &str = "127.0.0.1:0";

/// Two threads send a frame each down one connection.
fn frames(is_one_write: bool) {
    let listener = TcpListener::bind(LOOPBACK).unwrap();
    let connection = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let send = |frame: &[u8; 4]| {
        for part in frame.chunks(if is_one_write { 4 } else { 2 }) {
            (&connection).write_all(part).unwrap();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| send(b"1:up"));
        scope.spawn(|| send(b"2:ok"));
        let mut received = [0; 8];
        listener.accept().unwrap().0.read_exact(&mut received).unwrap();
        assert!([b"1:up2:ok", b"2:ok1:up"].contains(&&received), "the frames are mixed");
    });
}

#[test]
fn writes_to_one_tcp_connection_interleave() {
    fails(program(|| frames(false)), Panic, "the frames are mixed");
    passes(program(|| frames(true)));
}

/// The server reads to the end of the request, so the client must say where that is.
fn request_to_the_end(shuts_down: bool) {
    let listener = TcpListener::bind(LOOPBACK).unwrap();
    let address = listener.local_addr().unwrap();
    let server = thread::spawn(move || {
        let mut connection = listener.accept().unwrap().0;
        let request = std::io::read_to_string(&connection).unwrap();
        connection.write_all(request.to_uppercase().as_bytes()).unwrap();
    });
    let mut connection = TcpStream::connect(address).unwrap();
    connection.write_all(b"status").unwrap();
    if shuts_down {
        connection.shutdown(Shutdown::Write).unwrap();
    }
    assert_eq!(std::io::read_to_string(connection).unwrap(), "STATUS");
    server.join().unwrap();
}

#[test]
fn two_ends_that_both_read_are_a_deadlock() {
    fails(program(|| request_to_the_end(false)), Deadlock, "read_to_string(&connection)");
    passes(program(|| request_to_the_end(true)));
}

/// Two lookups share a socket, so each may get the other's answer.
fn lookups(share_a_socket: bool) {
    let [server, first, second] = [(); 3].map(|()| UdpSocket::bind(LOOPBACK).unwrap());
    let look_up = |socket: &UdpSocket, id: u8| {
        socket.set_read_timeout(Some(Duration::from_secs(2))).unwrap();
        socket.send_to(&[id], server.local_addr().unwrap()).unwrap();
        let mut answer = [0];
        socket.recv(&mut answer).unwrap();
        assert_eq!(answer, [id], "the answer to another question");
    };
    thread::scope(|scope| {
        scope.spawn(|| look_up(&first, 1));
        scope.spawn(|| look_up(if share_a_socket { &first } else { &second }, 2));
        for _ in 0..2 {
            let mut question = [0];
            let client = server.recv_from(&mut question).unwrap().1;
            server.send_to(&question, client).unwrap();
        }
    });
}

#[test]
fn a_datagram_goes_to_the_wrong_thread() {
    fails(program(|| lookups(true)), Panic, "the answer to another question");
    passes(program(|| lookups(false)));
}

#[test]
fn a_read_timeout_takes_virtual_time() {
    passes(program(|| {
        let (socket, start) = (UdpSocket::bind(LOOPBACK).unwrap(), Instant::now());
        socket.set_read_timeout(Some(Duration::from_secs(600))).unwrap();
        assert_eq!(socket.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
        assert_eq!(start.elapsed().as_secs(), 600);
    }));
}

/// A client polls a control socket that does not block, while the daemon starts.
fn control_socket(retries: bool) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("control");
    let listener = UnixListener::bind(&path).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| _ = listener.accept().unwrap().0.write_all(b"!"));
        let mut client = UnixStream::connect(&path).unwrap();
        client.set_nonblocking(true).unwrap();
        while let Err(error) = client.read_exact(&mut [0]) {
            assert!(retries && error.kind() == ErrorKind::WouldBlock, "no greeting: {error}");
            thread::sleep(Duration::from_millis(10));
        }
    });
}

#[test]
fn a_unix_socket_that_does_not_block_may_be_empty() {
    fails(program(|| control_socket(false)), Panic, "no greeting");
    passes(program(|| control_socket(true)));
}

/// A client sends an echo server more than the buffers hold.
async fn large_echo(reads_meanwhile: bool) {
    const SIZE: usize = 1 << 20;
    let (mut client, mut server) = tokio::net::UnixStream::pair().unwrap();
    tokio::spawn(async move {
        let mut buffer = vec![0; SIZE / 8];
        while let Ok(length @ 1..) = server.read(&mut buffer).await {
            server.write_all(&buffer[..length]).await.unwrap();
        }
    });
    let ((mut input, mut output), upload) = (client.split(), vec![7; SIZE]);
    let mut echo = vec![0; SIZE];
    let (send, receive) = (output.write_all(&upload), input.read_exact(&mut echo));
    if reads_meanwhile {
        tokio::try_join!(send, receive).unwrap();
    } else {
        send.await.unwrap();
        receive.await.unwrap();
    }
    assert!(echo == upload);
}

#[test]
fn full_buffers_in_both_directions_are_a_deadlock() {
    fails(Flavor::CurrentThread.program(|| large_echo(false)), Deadlock, "deadlock");
    for flavor in Flavor::BOTH {
        passes(flavor.program(|| large_echo(true)));
    }
}

#[test]
fn tokio_exchanges_datagrams_under_a_timeout() {
    let exchange = async || {
        let server = tokio::net::UdpSocket::bind(LOOPBACK).await.unwrap();
        let client = tokio::net::UdpSocket::bind(LOOPBACK).await.unwrap();
        client.connect(server.local_addr().unwrap()).await.unwrap();
        tokio::spawn(async move {
            // The first is ignored, as if it had been lost.
            server.recv_from(&mut [0]).await.unwrap();
            let client = server.recv_from(&mut [0]).await.unwrap().1;
            server.send_to(b"!", client).await.unwrap();
        });
        for is_answered in [false, true] {
            client.send(b"?").await.unwrap();
            let answer = tokio::time::timeout(Duration::from_secs(3), client.recv(&mut [0])).await;
            assert_eq!(answer.is_ok(), is_answered);
        }
    };
    for flavor in Flavor::BOTH {
        passes(flavor.program(exchange));
    }
}
