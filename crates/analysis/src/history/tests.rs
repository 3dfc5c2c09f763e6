use tickscope_model::{
    AckTiming, ConnectionId, ConnectionInfo, Fragment, Outcome, Packet, Role, Sequence,
};

use super::*;
use crate::link::LinkTracker;

struct Client {
    link: LinkTracker,
    history: History,
}

impl Client {
    fn new() -> Self {
        let link = LinkTracker::new(&ConnectionInfo::new(Role::Client, "player"));
        Self { link, history: History::default() }
    }

    fn add(&mut self, millis: i64, kind: EventKind) {
        let event = Event::new(Micros::from_millis(millis), ConnectionId(0), kind);
        let facts = self.link.read(&event);
        self.history.add(&event, &facts, self.link.losses());
    }

    fn packet(&mut self, millis: i64, direction: Direction, number: u16, part: Option<u16>) {
        let packet = Packet::new(direction, 100)
            .with_sequence(Sequence::from(number))
            .with_fragment(part.map(|index| Fragment { index, count: Some(2) }));
        self.add(millis, EventKind::Packet(packet));
    }

    fn lost(&self, direction: Direction) -> i64 {
        self.history.packets(direction).losses().map(|loss| loss.count).sum()
    }
}

#[test]
fn its_losses_are_the_trackers_at_every_step() {
    let (mut client, mut random) = (Client::new(), fastrand::Rng::with_seed(1));
    for step in 0..3_000_u16 {
        // Numbers come out of order, twice, in part or never, and a long run of them is missing.
        let number = step / 2 + random.u16(..6) + if step > 2_000 { 150 } else { 0 };
        let part = (number % 7 == 0).then(|| random.u16(..2));
        client.packet(10 * i64::from(step), Direction::Down, number, part);
        let total = client.link.totals(Direction::Down).unwrap().lost.unwrap().count;
        assert_eq!(client.lost(Direction::Down), total as i64, "step {step}");
    }
    assert!(client.lost(Direction::Down) > 200);
}

#[test]
fn fragments_and_copies_make_one_record() {
    let mut client = Client::new();
    for (millis, number, part) in [(0, 1, None), (10, 2, Some(0)), (20, 3, None), (21, 3, None)] {
        client.packet(millis, Direction::Down, number, part);
    }
    assert!(client.history.packets(Direction::Down).all()[1].is_lost());
    client.packet(30, Direction::Down, 2, Some(1));
    let [_, whole, copied] = client.history.packets(Direction::Down).all() else { panic!() };
    assert_eq!((whole.bytes, whole.datagrams, whole.fate), (200, 2, None));
    assert_eq!((whole.time.0, whole.last_time.0, copied.copies), (10_000, 30_000, 1));
}

#[test]
fn an_ack_names_its_carrier_after_older_records_are_forgotten() {
    let mut client = Client::new();
    for number in 0..10 {
        client.packet(100 * i64::from(number), Direction::Up, number, None);
        client.packet(100 * i64::from(number) + 40, Direction::Down, number, None);
        let outcome = Outcome::Acked(Some(AckTiming::default()));
        let fate = tickscope_model::Fate { sequence: number.into(), outcome };
        client.add(100 * i64::from(number) + 40, EventKind::Fate(fate));
    }
    client.history.retain(&(Micros::from_millis(700)..=Micros::MAX));
    assert_eq!(client.history.len(), 9);
    let Some(Fate::Acked { carrier, .. }) = client.history.packets(Direction::Up).all()[0].fate
    else {
        panic!()
    };
    assert_eq!(client.history.packets(Direction::Down).at_place(carrier.unwrap()), Some(0));
}
