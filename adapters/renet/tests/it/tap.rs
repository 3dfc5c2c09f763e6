//! Loss, round trips, choke and blocking, at the packets tier.

use tickscope::model::{EventKind, HoldReason};
use tickscope::{Micros, Tier};
use tickscope_linksim::Direction::Down;

use crate::common::{ORDERED, Recording, UNORDERED, UNRELIABLE};
use crate::pair::{ID, Pair};

fn held_bytes(recording: &mut Recording) -> Vec<u32> {
    let held = recording.events().iter().filter_map(|event| match event.kind {
        EventKind::NotSent(held) if held.reason == HoldReason::Budget => Some(held.bits? / 8),
        _ => None,
    });
    held.collect()
}

#[test]
fn the_round_trip_is_the_links_and_an_outage_of_acks_is_no_loss() {
    let mut pair = Pair::new("delay=40ms", 60_000, Tier::Packets);
    for tick in 0..400 {
        // Longer than the time after which packets are given up.
        pair.set_link(if (100..300).contains(&tick) {
            "delay=40ms,up.loss=100%"
        } else {
            "delay=40ms"
        });
        pair.server.renet.send_message(ID, UNRELIABLE, vec![1; 50]);
        pair.tick();
    }
    pair.assert_conforms();
    let server = pair.server.recording.connection("alice");
    assert_eq!((server.down.lost, server.up.lost), (Some(0), Some(200)));
    assert!(server.down.late_acks > Some(0));
    let rtt = server.rtt_ms.unwrap();
    assert_eq!((rtt.min, rtt.max), (80.0, 80.0));
}

#[test]
fn messages_over_the_budget_are_choke_and_not_loss() {
    let mut pair = Pair::new("none", 1000, Tier::Packets);
    let mut arrived = 0;
    for tick in 0..=200 {
        let size = if tick % 10 == 5 { 1001 } else { 1000 };
        pair.server.renet.send_message(ID, UNRELIABLE, vec![1; size]);
        pair.tick();
        arrived += std::iter::from_fn(|| pair.client.renet.receive_message(UNRELIABLE)).count();
    }
    pair.assert_conforms();
    assert_eq!(arrived, 181);
    let down = pair.server.recording.connection("alice").down;
    assert_eq!((down.choked, down.lost), (Some(20), Some(0)));
    assert!((down.choke_percent.unwrap() - 100.0 * 20.0 / 201.0).abs() < 0.01);
    assert_eq!(held_bytes(&mut pair.server.recording), [1001; 20]);
    // The protocol does not tell the receiver.
    let down = pair.client.recording.connection("alice").down;
    assert_eq!((down.choked, down.lost), (None, Some(0)));
}

#[test]
fn a_sender_that_is_always_over_its_budget_says_so() {
    let mut pair = Pair::new("none", 1000, Tier::Packets);
    for _ in 0..260 {
        pair.server.renet.send_message(ID, UNRELIABLE, vec![1; 600]);
        pair.server.renet.send_message(ID, UNRELIABLE, vec![2; 600]);
        pair.tick();
    }
    let down = pair.server.recording.connection("alice").down;
    assert_eq!(down.choked, Some(260));
    assert!(down.choke_percent > Some(95.0));
}

#[test]
fn reliable_messages_that_wait_for_the_budget_are_choke_and_those_that_wait_for_acks_are_not() {
    for link in ["none", "delay=60ms"] {
        let mut pair = Pair::new(link, 1300, Tier::Packets);
        pair.server.renet.send_message(ID, ORDERED, vec![1; 3600]);
        pair.run(3);
        for _ in 0..50 {
            pair.server.renet.send_message(ID, UNORDERED, vec![2; 900]);
            pair.tick();
        }
        assert_eq!(held_bytes(&mut pair.server.recording), [2400, 1200], "{link}");
        assert_eq!(pair.server.recording.connection("alice").down.choked, Some(2));
    }
}

#[test]
fn one_loss_blocks_an_ordered_channel_until_the_resend() {
    for (channel, longest) in [(ORDERED, 280), (UNORDERED, 0)] {
        let mut pair = Pair::new("none", 60_000, Tier::Packets);
        for tick in 0..40 {
            pair.set_link(if tick == 10 { "down.loss=100%" } else { "none" });
            pair.server.renet.send_message(ID, channel, vec![tick]);
            pair.tick();
        }
        let blocked = pair.client.recording.events().iter().filter_map(|event| match event.kind {
            EventKind::Delivery(delivery) => Some(delivery.blocked),
            _ => None,
        });
        let blocked: Vec<_> = blocked.collect();
        assert_eq!(blocked.len(), 40);
        assert_eq!(blocked.into_iter().max(), Some(Micros::from_millis(longest)));
    }
}

#[test]
fn damaged_packets_are_counted_whole_and_nothing_panics() {
    let mut source = Pair::new("loss=20%", 60_000, Tier::Fields);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut victim = Pair::new("none", 60_000, Tier::Fields);
    // Gives the victim packets of its own for the acks to mean.
    victim.client.renet.send_message(ORDERED, vec![0; 9000]);
    victim.run(1);
    for _ in 0..600 {
        source.server.renet.send_message(ID, rng.u8(..3), vec![7; rng.usize(..1500)]);
        source.client.renet.send_message(UNRELIABLE, vec![1]);
        for mut packet in source.tick() {
            let place = rng.usize(..packet.len().min(12));
            match rng.u8(..3) {
                0 => packet.truncate(place),
                _ => packet[place] = rng.u8(..),
            }
            // renet itself disconnects at the first bad packet, and then ignores the rest.
            victim.client.renet.disconnect();
            victim.link.send(victim.now, Down, &packet);
            let datagram = victim.link.receive(victim.now, Down).unwrap();
            victim.client.tap.process_packet(&mut victim.client.renet, ID, datagram.bytes, None);
        }
    }
    let bytes = victim.link.counts(Down).delivered_bytes;
    assert_eq!(victim.client.recording.node("down").0, bytes);
}
