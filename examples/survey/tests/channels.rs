//! Channels with blocking calls.

use std::sync::mpsc;
use std::time::Duration;
use threadcheck_lin::{Test, Tracked, tracked};
use threadcheck_stm::models::Channel;

const BRIEFLY: Duration = Duration::from_millis(1);

/// These crates name their methods alike, but share no trait. All can `recv`, `try_recv` and drop
/// either end; `$more` names what else to try.
macro_rules! channel {
    ($name:ident, $make:expr, $($more:ident)+) => {
        #[test]
        fn $name() {
            let test = Test::pair(|| $make)
                .first("sender")
                .cloned(1..=3)
                .op_drop()
                .second("receiver")
                .op("recv", |receiver| receiver.recv().ok())
                .blocking()
                .op("try_recv", |receiver| receiver.try_recv())
                .op_drop();
            $(let test = channel!(@$more test);)+
            test.check();
        }
    };
    (@send $test:ident) => {
        $test.first("sender").op_with("send", tracked(0..3u8), |sender, v| sender.send(v))
    };
    (@blocking $test:ident) => { $test.blocking() };
    (@try_send $test:ident) => {
        $test.first("sender").op_with("try_send", tracked(0..3u8), |sender, v| sender.try_send(v))
    };
    (@send_timeout $test:ident) => {
        $test.first("sender").op_with("send_timeout", tracked(0..3u8), |sender, v| {
            sender.send_timeout(v, BRIEFLY)
        })
    };
    (@recv_timeout $test:ident) => {
        $test.second("receiver").op("recv_timeout", |receiver| receiver.recv_timeout(BRIEFLY))
    };
    (@receivers $test:ident) => { $test.second("receiver").cloned(1..=2) };
    // Which error kanal gives to a call that waits depends on timing.
    (@send_or_not $test:ident) => {
        $test.first("sender").op_with("send", tracked(0..3u8), |sender, v| sender.send(v).is_ok())
    };
    (@recv_timeout_or_not $test:ident) => {
        $test.second("receiver").op("recv_timeout", |receiver| receiver.recv_timeout(BRIEFLY).ok())
    };
}

channel!(std_bounded, mpsc::sync_channel::<Tracked>(1), send blocking try_send recv_timeout);
channel!(std_unbounded, mpsc::channel::<Tracked>(), send recv_timeout);
channel!(crossbeam_bounded, crossbeam_channel::bounded::<Tracked>(1),
    send blocking try_send send_timeout recv_timeout receivers);
channel!(crossbeam_unbounded, crossbeam_channel::unbounded::<Tracked>(),
    send try_send send_timeout recv_timeout receivers);
channel!(flume_unbounded, flume::unbounded::<Tracked>(),
    send try_send send_timeout recv_timeout receivers);
channel!(kanal_unbounded, kanal::unbounded::<Tracked>(),
    send try_send send_timeout recv_timeout_or_not receivers);
// With a bound, the timeouts of these two are findings.
channel!(flume_bounded, flume::bounded::<Tracked>(1), send blocking try_send receivers);
channel!(kanal_bounded, kanal::bounded::<Tracked>(1), send_or_not blocking try_send receivers);

#[test]
fn crossbeam_select() {
    use crossbeam_channel::{Receiver, RecvError, Sender, bounded, select_biased};
    fn select([(_, left), (_, right)]: &[(Sender<u8>, Receiver<u8>); 2]) -> Result<u8, RecvError> {
        select_biased! { recv(left) -> v => v, recv(right) -> v => v }
    }
    Test::new(|| [bounded::<u8>(1), bounded(1)])
        .op_with("send", (0..2usize, 0..3u8), |both, (side, v)| both[side].0.send(v))
        .blocking()
        .op_with("try_recv", 0..2usize, |both, side| both[side].1.try_recv())
        .op("select", select)
        .blocking()
        // A select looks at one channel after the other, so its bias is not atomic.
        .crash_only()
        .check();
}

/// The model says that a send waits for its receive, which Lin would take on trust.
macro_rules! rendezvous {
    ($name:ident, $make:expr) => {
        #[test]
        fn $name() {
            threadcheck_stm::Test::pair(|| $make, Channel::<u8>::new)
                .first("sender")
                .cloned(1..=3)
                .op_with("send", 0..3u8, |sender, v| sender.send(v).is_ok(), |_, _| true)
                .waits_with(Channel::offer, Channel::is_settled)
                .second("receiver")
                .op("recv", |receiver| receiver.recv().ok(), |model| model.recv().ok())
                .blocks_while(Channel::blocks_recv)
                .check();
        }
    };
}

rendezvous!(std_rendezvous, mpsc::sync_channel::<u8>(0));
rendezvous!(crossbeam_rendezvous, crossbeam_channel::bounded::<u8>(0));
rendezvous!(flume_rendezvous, flume::bounded::<u8>(0));
rendezvous!(kanal_rendezvous, kanal::bounded::<u8>(0));
