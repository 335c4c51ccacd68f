//! `service SEED EXECUTIONS` explores a tokio program, and prints one line of `name=value` fields.

use cpu_time::ProcessTime;
use std::time::Duration;
use threadcheck_lin::{Timeouts, explore};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// A server on loopback that sleeps before it answers, and its client.
async fn echo() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let server = tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await?;
        let request = stream.read_u32().await?;
        tokio::time::sleep(Duration::from_millis(100)).await;
        stream.write_u32(request).await
    });
    let client = tokio::spawn(async move {
        let mut stream = TcpStream::connect(address).await?;
        stream.write_u32(7).await?;
        stream.read_u32().await
    });
    assert_eq!(client.await??, 7);
    server.await?
}

fn measure(seed: u64, executions: u64) {
    let test = explore(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(2).enable_all().build().unwrap().block_on(echo()).unwrap();
    });
    let cpu = ProcessTime::now();
    let verdict = test.timeouts(Timeouts::WhenIdle).seed(seed).schedules(executions).run();
    let report = verdict.unwrap_or_else(|failure| panic!("{failure}"));
    let (wall, cpu) = (report.elapsed().as_secs_f64(), cpu.elapsed().as_secs_f64());
    let (executions, distinct) = (report.executions(), report.distinct_schedules());
    println!("executions={executions} distinct={distinct} wall={wall} cpu={cpu}");
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |text: &str| text.parse().expect("a whole number");
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["path"] => println!("{}", std::env::current_exe().expect("it has one").display()),
        [seed, executions] => measure(number(seed), number(executions)),
        _ => panic!("usage: service SEED EXECUTIONS"),
    }
}
