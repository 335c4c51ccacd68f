//! An axum server and hyper clients, on loopback.

use crate::{Flavor, fails, passes};
use axum::body::Body;
use axum::extract::State;
use axum::http::{Request, StatusCode};
use axum::{Router, routing::post};
use hyper_util::rt::TokioIo;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use threadcheck_lin::FailureKind::Panic;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, oneshot};
use tokio::time::timeout;

/// Whether the voucher has been used.
type Voucher = State<Arc<Mutex<bool>>>;

async fn redeem_in_two_steps(is_used: Voucher) -> StatusCode {
    if *is_used.lock().await {
        return StatusCode::GONE;
    }
    let _receipt = Vec::from("10% off");
    *is_used.lock().await = true;
    StatusCode::OK
}

async fn redeem(is_used: Voucher) -> StatusCode {
    let was_used = std::mem::replace(&mut *is_used.lock().await, true);
    if was_used { StatusCode::GONE } else { StatusCode::OK }
}

async fn ask(server: SocketAddr, path: &str) -> StatusCode {
    let stream = TokioIo::new(TcpStream::connect(server).await.unwrap());
    let (mut client, connection) = hyper::client::conn::http1::handshake(stream).await.unwrap();
    tokio::spawn(connection);
    let request = Request::post(path).header("host", "localhost").body(Body::empty()).unwrap();
    timeout(Duration::from_secs(5), client.send_request(request)).await.unwrap().unwrap().status()
}

async fn two_customers(path: &'static str) {
    let routes = Router::new().route("/old", post(redeem_in_two_steps)).route("/new", post(redeem));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, (stop, stopped)) = (listener.local_addr().unwrap(), oneshot::channel::<()>());
    let server = axum::serve(listener, routes.with_state(Arc::default()));
    let server = server.with_graceful_shutdown(async { _ = stopped.await });
    let server = tokio::spawn(server.into_future());

    let answers = tokio::join!(ask(address, path), ask(address, path));
    assert_ne!(answers.0, answers.1, "the voucher was used twice");
    drop(stop);
    server.await.unwrap().unwrap();
}

#[test]
fn a_correct_server_passes() {
    for flavor in Flavor::BOTH {
        passes(flavor.program(|| two_customers("/new")));
    }
}

#[test]
fn a_race_in_a_handler_is_found() {
    let test = Flavor::MultiThread.program(|| two_customers("/old"));
    let test = test.shrink_time(Duration::from_secs(60));
    let report = fails(test, Panic, "the voucher was used twice");
    // The handler's steps are not drowned in those of tokio.
    let shows_handler = report.contains("http.rs:21") && report.contains("http.rs:25");
    assert!(shows_handler || !cfg!(threadcheck), "{report}");
}
