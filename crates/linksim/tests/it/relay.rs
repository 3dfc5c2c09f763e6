use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use tickscope_linksim::Direction::{Down, Up};
use tickscope_linksim::{DropCause, Fate, Micros, Relay};

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    socket
}

fn relay(server: &UdpSocket, text: &str) -> Relay {
    Relay::bind(server.local_addr().unwrap(), text.parse().unwrap(), 1).unwrap()
}

fn receive(socket: &UdpSocket) -> (Vec<u8>, SocketAddr) {
    let mut buffer = [0; 64];
    let (length, from) = socket.recv_from(&mut buffer).unwrap();
    (buffer[..length].to_vec(), from)
}

/// Pumps at one moment until `sent` packets have gone up: not every loopback delivers at once.
fn pump_until(relay: &mut Relay, now: Micros, sent: u64) {
    let started = Instant::now();
    while relay.counts(Up).sent < sent {
        assert!(started.elapsed().as_secs() < 20);
        relay.pump(now).unwrap();
    }
}

#[test]
fn each_client_gets_its_own_answer_after_both_delays() {
    let server = socket();
    let mut relay = relay(&server, "delay=15ms").spawn().unwrap();
    let clients = Vec::from_iter((0..40).map(|_| socket()));
    let started = Instant::now();
    for (client, number) in clients.iter().zip(0..) {
        client.send_to(&[number], relay.address()).unwrap();
    }
    for _ in &clients {
        let (bytes, from) = receive(&server);
        server.send_to(&[bytes[0], 9], from).unwrap();
    }
    for (client, number) in clients.iter().zip(0..) {
        assert_eq!(receive(client), (vec![number, 9], relay.address()));
        assert!(started.elapsed() >= Duration::from_micros(29_990));
    }
    relay.stop().unwrap();
    assert_eq!((relay.counts(Up).sent_bytes, relay.counts(Down).delivered_bytes), (40, 80));
}

#[test]
fn it_is_reshaped_while_it_runs_and_logs_up_to_the_stop() {
    let (server, client) = (socket(), socket());
    let mut relay = relay(&server, "");
    relay.keep_log();
    let mut relay = relay.spawn().unwrap();
    client.send_to(b"before", relay.address()).unwrap();
    assert_eq!(receive(&server).0, b"before");
    relay.set_conditions("mtu=3".parse().unwrap());
    client.send_to(b"after", relay.address()).unwrap();
    client.send_to(b"end", relay.address()).unwrap();
    assert_eq!(receive(&server).0, b"end");
    relay.stop().unwrap();
    let (from, entry) = relay.take_log()[1];
    assert_eq!((from, entry.fate), (client.local_addr().unwrap(), Fate::Dropped(DropCause::Mtu)));
}

#[test]
fn by_hand_it_keeps_the_callers_time_and_the_counts_of_idle_clients() {
    let (server, first, second) = (socket(), socket(), socket());
    let mut relay = relay(&server, "delay=1min");
    first.send_to(b"a", relay.address()).unwrap();
    pump_until(&mut relay, Micros::ZERO, 1);
    assert_eq!(relay.next_arrival(), Some(Micros::from_secs(60)));
    second.send_to(b"b", relay.address()).unwrap();
    pump_until(&mut relay, Micros::from_secs(400), 2);
    second.send_to(b"c", relay.address()).unwrap();
    pump_until(&mut relay, Micros::from_secs(400), 3);
    relay.pump(Micros::from_secs(460)).unwrap();
    let [a, b, c] = [(); 3].map(|()| receive(&server));
    assert_eq!([a.0, b.0, c.0].concat(), b"abc");
    assert_eq!((b.1, relay.counts(Up).delivered), (c.1, 3));
}
