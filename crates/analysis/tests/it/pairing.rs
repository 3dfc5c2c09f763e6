//! Pairs of recordings whose packets are hard to tell apart, and a server with several clients.

use std::ops::Range;

use tickscope_analysis::join::{
    End, JoinedSink, Journey, PacketFate, Pair, Pairing, Pairings, join,
};
use tickscope_model::*;

use crate::common::{Script, ms};

const INTERVAL: i64 = 20;

/// A game that sends every 20 ms each way. The server's clock is a minute ahead.
struct Game {
    ticks: Range<i64>,
    /// Stands for the payload of a tick.
    payload: fn(i64) -> i64,
    /// The milliseconds that a tick's packet takes, or none if it is lost.
    delay: fn(Direction, i64) -> Option<i64>,
}

const AHEAD: Micros = Micros::from_secs(60);
const GAME: Game = Game {
    ticks: 0..1_500,
    payload: |tick| tick,
    delay: |_, tick| (tick % 37 != 20).then_some(30),
};

impl Game {
    fn play(&self, seed: u64) -> [Script; 2] {
        let mut ends = [Script::new(Role::Client), Script::new(Role::Server)];
        for (tick, way) in
            self.ticks.clone().flat_map(|tick| Direction::BOTH.map(|way| (tick, way)))
        {
            let payload = (self.payload)(tick) as u64 * 2 + way.index() as u64;
            let mut random = fastrand::Rng::with_seed(payload + (seed << 32));
            let packet = Packet::new(way, random.u32(20..200))
                .with_content_hash(random.u64(..))
                .with_head_hash(random.u32(..));
            let (sent, sender) = (ms(tick * INTERVAL), usize::from(way == Direction::Down));
            ends[sender].packet(sent + AHEAD * sender as i64, packet.clone());
            if let Some(delay) = (self.delay)(way, tick) {
                ends[1 - sender].packet(sent + ms(delay) + AHEAD * (1 - sender as i64), packet);
            }
        }
        ends
    }

    /// Every packet has its true fate and delay.
    #[track_caller]
    fn check(&self, [client, server]: &[Script; 2]) {
        let pair = pair(client, server);
        for direction in Direction::BOTH {
            for (tick, journey) in self.ticks.clone().zip(pair.journeys(direction)) {
                let truth = (self.delay)(direction, tick).map(ms);
                assert_eq!(journey.delay(), truth, "{direction} {tick}");
                assert!(truth.is_some() || journey.fate == PacketFate::Lost, "{direction} {tick}");
            }
        }
    }
}

fn pair(first: &Script, second: &Script) -> Pair {
    join(&first.play(End::new()), &second.play(End::new())).unwrap().pairs.remove(0)
}

fn packets(script: &mut Script) -> impl Iterator<Item = &mut Packet> {
    script.events.iter_mut().filter_map(|event| match &mut event.kind {
        EventKind::Packet(packet) => Some(packet),
        _ => None,
    })
}

fn lost(pair: &Pair, direction: Direction) -> usize {
    pair.journeys(direction).iter().filter(|journey| journey.fate == PacketFate::Lost).count()
}

#[test]
fn packets_of_the_same_bytes_are_told_apart() {
    let far = |_, tick| (tick % 37 != 20).then_some(220);
    // The path holds three seconds' worth, and lets them go together.
    let stalled =
        |_, tick| Some(if (600..750).contains(&tick) { 30 + (750 - tick) * INTERVAL } else { 30 });
    let runs = |tick| if tick % 10 == 0 { tick } else { 10_000 + tick / 30 };
    let only_runs = |tick| tick / 15;
    for game in [
        Game { payload: runs, delay: far, ..GAME },
        Game { payload: runs, delay: stalled, ..GAME },
        Game { payload: only_runs, delay: |_, _| Some(220), ..GAME },
    ] {
        game.check(&game.play(1));
    }
    let [client, server] = Game { payload: only_runs, delay: far, ..GAME }.play(1);
    assert_eq!(Direction::BOTH.map(|way| lost(&pair(&client, &server), way)), [40; 2]);
}

#[test]
fn a_direction_whose_packets_are_all_alike_gives_no_delay_and_no_false_loss() {
    let mut ends = Game { delay: |_, _| Some(110), ..GAME }.play(1);
    for packet in ends.iter_mut().flat_map(packets).filter(|sent| sent.direction == Direction::Up) {
        *packet = Packet::new(Direction::Up, 40).with_content_hash(7).with_head_hash(7);
    }
    let pair = pair(&ends[0], &ends[1]);
    assert!(!pair.is_timed());
    assert_eq!(Direction::BOTH.map(|way| lost(&pair, way)), [0; 2]);
}

#[test]
fn a_short_recording_of_numbers_that_wrap_finds_its_own_lap() {
    let mut ends = [Script::new(Role::Client), Script::new(Role::Server)];
    let (mut random, recorded) = (fastrand::Rng::with_seed(3), ms(60_000)..ms(90_000));
    // At 20 packets a second, one lap is within the reach of the next.
    for (tick, way) in (0..2_400).flat_map(|tick| Direction::BOTH.map(|way| (tick, way))) {
        let packet = Packet::new(way, random.u32(80..200)).with_sequence(Some((tick as u8).into()));
        let sender = usize::from(way == Direction::Down);
        ends[sender].packet(ms(50) * tick, packet.clone());
        if tick % 20 != 10 {
            ends[1 - sender].packet(ms(50) * tick + ms(25), packet);
        }
    }
    ends[0].events.retain(|event| event.kind.is_definition() || recorded.contains(&event.time));
    let pair = pair(&ends[0], &ends[1]);
    assert_eq!(Direction::BOTH.map(|way| lost(&pair, way)), [30; 2]);
}

#[test]
fn a_queue_of_seconds_is_followed_and_is_no_drift() {
    let delay = |_, tick: i64| (tick < 100 || tick % 3 != 1).then_some((30 + tick * 40).min(8_000));
    let game = Game { delay, ticks: 0..1_000, ..GAME };
    game.check(&game.play(1));
}

#[test]
fn packets_that_a_capture_cut_short_are_known_by_what_is_left() {
    for (cut_ends, has_heads) in [(1, true), (2, true), (1, false)] {
        let mut ends = GAME.play(1);
        for packet in ends[..cut_ends].iter_mut().flat_map(packets) {
            packet.content_hash.take_if(|_| packet.bytes > 60);
        }
        // A game's own recorder hashes only whole payloads.
        packets(&mut ends[1])
            .for_each(|packet| packet.head_hash = packet.head_hash.filter(|_| has_heads));
        GAME.check(&ends);
    }
    // A snap length that does not even leave the first bytes.
    let mut ends = GAME.play(1);
    for packet in ends.iter_mut().flat_map(packets).filter(|packet| packet.bytes > 24) {
        (packet.content_hash, packet.head_hash) = (None, None);
    }
    GAME.check(&ends);
}

#[test]
fn two_peers_of_one_role_are_joined_with_the_first_as_the_client() {
    for role in [Role::Client, Role::Server] {
        let mut ends = GAME.play(1);
        let recast = &mut ends[usize::from(role == Role::Client)];
        recast.events[0].kind = EventKind::Open(ConnectionInfo::new(role, "peer"));
        packets(recast).for_each(|packet| packet.direction = packet.direction.reverse());
        GAME.check(&ends);
    }
}

#[test]
fn a_link_that_stays_dead_is_loss() {
    let delay = |way, tick| (way == Direction::Down || tick < 900).then_some(30);
    let [client, server] = Game { delay, ..GAME }.play(1);
    // The last two would have come after the server's recording ends.
    assert_eq!(Direction::BOTH.map(|way| lost(&pair(&client, &server), way)), [0, 598]);
}

#[test]
fn a_connection_that_goes_on_under_another_name_is_no_loss() {
    let [client, mut server] = Game { delay: |_, _| Some(30), ..GAME }.play(1);
    let (moved, renamed) = (AHEAD + ms(20_000), ConnectionId(1));
    server.events.push(Event::new(Micros::ZERO, renamed, server.events[0].kind.clone()));
    let later = server.events.iter_mut().filter(|event| event.time > moved);
    later.for_each(|event| event.connection = Some(renamed));
    assert_eq!(lost(&pair(&client, &server), Direction::Up), 0);
}

#[test]
fn a_few_stamps_that_are_too_early_are_no_jump_of_a_clock() {
    let delay = |_, tick| Some(if tick % 100 == 50 { -40 } else { 2 });
    let [client, server] = Game { delay, ..GAME }.play(1);
    let pair = pair(&client, &server);
    assert!(pair.is_timed() && lost(&pair, Direction::Up) == 0);
}

#[derive(Default)]
struct Stream {
    pairings: Vec<Pairing>,
    times: Vec<Micros>,
    lost: [usize; 4],
}

impl JoinedSink for Stream {
    fn pairing(&mut self, pairing: &Pairing) {
        self.pairings.push(*pairing);
    }

    fn event(&mut self, _: Role, event: &Event, journey: Option<&Journey>) {
        self.times.extend(matches!(event.kind, EventKind::Packet(_)).then_some(event.time));
        let is_lost = journey.is_some_and(|journey| journey.fate == PacketFate::Lost);
        self.lost[event.connection.unwrap().0 as usize] += usize::from(is_lost);
    }
}

#[test]
fn the_last_seconds_of_several_players_are_one_stream_with_a_long_server_file() {
    let (mut server, mut files) = (Script::new(Role::Server), Vec::new());
    for player in 0..4 {
        let [mut client, own] = Game { ticks: 0..9_000, ..GAME }.play(player.into());
        let id = Some(ConnectionId(player));
        server.events.extend(own.events.into_iter().map(|event| Event { connection: id, ..event }));
        client
            .events
            .retain(|event| event.kind.is_definition() || event.time >= ms(8_000 * INTERVAL));
        files.extend((player != 2).then_some(client));
    }
    files.insert(1, server);
    let ends: Vec<_> = files.iter().map(|file| file.play(End::new())).collect();
    let (pairings, mut stream) =
        (Pairings::find(&Vec::from_iter(&ends)).unwrap(), Stream::default());
    let read = |file: usize, sink: &mut dyn Sink| {
        files[file].play(sink);
        Ok::<_, ()>(())
    };
    pairings.stream(read, &mut stream).unwrap();

    let seats: Vec<_> =
        stream.pairings.iter().map(|pair| (pair.client_file, pair.server.0)).collect();
    assert_eq!(seats, [(0, 0), (2, 1), (3, 3)]);
    assert!(stream.times.is_sorted() && stream.times[0] >= AHEAD + ms(8_000 * INTERVAL));
    let each_way = (8_000..9_000).filter(|tick| tick % 37 == 20).count();
    assert_eq!(stream.lost, [2 * each_way, 2 * each_way, 0, 2 * each_way]);
}
