//! Fields are counted each time that they cross the wire, at both ends.

use serde::{Deserialize, Serialize};
use tickscope::Tier;
use tickscope::model::EventKind;
use tickscope_renet::format::Postcard;

use crate::common::{ORDERED, Recording, UNORDERED, UNRELIABLE};
use crate::pair::{ID, Pair};

#[derive(Serialize, Deserialize)]
struct Chat {
    text: String,
}

#[derive(Serialize, Deserialize)]
struct Emote {
    name: String,
}

#[derive(Serialize, Deserialize)]
struct Level {
    tiles: Vec<u8>,
    checksum: f32,
}

fn level() -> Level {
    Level { tiles: (0..3000).map(|n| (n % 251) as u8).collect(), checksum: 1.5 }
}

impl Pair {
    fn send(&mut self, channel: u8, value: &impl Serialize) {
        let message = self.server.tap.encode(Postcard, channel, value).unwrap();
        self.server.renet.send_message(ID, channel, message);
    }

    fn receive<T: Serialize + for<'de> Deserialize<'de>>(&mut self, channel: u8) -> usize {
        let messages = std::iter::from_fn(|| self.client.renet.receive_message(channel));
        messages
            .map(|bytes| self.client.tap.decode::<_, T>(Postcard, channel, &bytes).unwrap())
            .count()
    }
}

fn resent_parts(recording: &mut Recording) -> usize {
    let parts = recording.events().iter().filter_map(|event| match &event.kind {
        EventKind::Packet(packet) => Some(&packet.parts),
        _ => None,
    });
    parts.flatten().filter(|part| part.resent).count()
}

#[test]
fn a_resent_message_counts_each_time() {
    // With no acks for a second, renet sends it at 0, 300, 600 and 900 ms. The first is lost.
    let mut pair = Pair::new("loss=100%", 60_000, Tier::Fields);
    pair.send(ORDERED, &Chat { text: "hello".into() });
    pair.run(1);
    pair.set_link("up.loss=100%");
    let mut received = 0;
    for _ in 0..49 {
        pair.tick();
        received += pair.receive::<Chat>(ORDERED);
    }
    pair.assert_conforms();
    assert_eq!(received, 1);
    assert_eq!(pair.server.recording.node("down/ordered/Chat/text"), (4 * 6, 4));
    assert_eq!(pair.client.recording.node("down/ordered/Chat/text"), (3 * 6, 3));
    assert_eq!(resent_parts(&mut pair.server.recording), 3);
    assert_eq!(resent_parts(&mut pair.client.recording), 2);
}

#[test]
fn a_sliced_message_keeps_its_fields_on_every_kind_of_channel() {
    for (channel, name) in
        [(UNRELIABLE, "unreliable"), (UNORDERED, "unordered"), (ORDERED, "ordered")]
    {
        let mut pair = Pair::new("delay=40ms,jitter=30ms", 60_000, Tier::Fields);
        pair.send(channel, &level());
        pair.send(channel, &level());
        pair.run(10);
        assert_eq!(pair.receive::<Level>(channel), 2);
        pair.assert_conforms();
        for end in [&mut pair.server.recording, &mut pair.client.recording] {
            assert_eq!(end.node(&format!("down/{name}/Level")), (2 * 3006, 2));
            assert_eq!(end.node(&format!("down/{name}/Level/tiles/items")).0, 2 * 3000);
            assert_eq!(end.node(&format!("down/{name}/Level/checksum")), (2 * 4, 2));
        }
    }
}

#[test]
fn only_the_slice_that_is_resent_counts_again() {
    let mut pair = Pair::new("none", 1200, Tier::Fields);
    pair.send(ORDERED, &level());
    for tick in 0..30 {
        pair.set_link(if tick == 2 { "down.loss=100%" } else { "none" });
        pair.tick();
    }
    assert_eq!(pair.receive::<Level>(ORDERED), 1);
    assert_eq!(pair.server.recording.node("down/ordered/Level").0, 3006 + 606);
    assert_eq!(pair.server.recording.node("down/ordered/Level/checksum"), (8, 2));
    assert_eq!(pair.client.recording.node("down/ordered/Level").0, 3006);
}

#[test]
fn equal_bytes_on_two_channels_keep_their_own_types_and_a_dropped_message_costs_nothing() {
    let mut pair = Pair::new("none", 100, Tier::Fields);
    pair.send(UNRELIABLE, &Emote { name: "wave".into() });
    pair.send(UNRELIABLE, &level());
    pair.send(ORDERED, &Chat { text: "wave".into() });
    pair.server.renet.send_message(ID, ORDERED, vec![0; 9]);
    pair.run(3);
    let server = &mut pair.server.recording;
    assert_eq!(server.node("down/unreliable/Emote"), (5, 1));
    assert_eq!(server.node("down/ordered/Chat"), (5, 1));
    assert_eq!(server.node("down/unreliable/Level"), (0, 0));
    assert_eq!(server.node("down/ordered/(unattributed)").0, 9);
}

#[test]
fn a_message_that_never_changes_is_named_for_as_long_as_it_is_sent() {
    let mut pair = Pair::new("none", 60_000, Tier::Fields);
    for _ in 0..1500 {
        pair.send(UNRELIABLE, &Emote { name: "idle".into() });
        pair.tick();
        assert_eq!(pair.receive::<Emote>(UNRELIABLE), 1);
    }
    for end in [&mut pair.server.recording, &mut pair.client.recording] {
        assert_eq!(end.node("down/unreliable/Emote/name"), (1500 * 5, 1500));
    }
}
