//! Whatever a peer sends, an end neither panics nor allocates much, and what it refuses changes nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::Index;
use tickscope::model::Direction::{self, Down, Up};
use tickscope_netcode::ReceiveError;

use crate::game::{ADDRESS, Game, Rock, Ship, Stamp, TestClient, TestServer, letter};

/// A new connection is the most that a datagram can cost.
const MOST_ALLOCATED: usize = 128 << 10;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: every call is passed on to the system's allocator as it came.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Plays with every kind of traffic: inputs, spawns, deltas, messages, fragments and compression.
fn play(game: &mut Game, millis: i64) {
    let serve = |server: &mut TestServer, tick: u32| {
        let Some(player) = server.clients().next().map(|peer| peer.id()) else { return };
        let cargo = server.input(player, None).map_or(0, |Stamp(made)| made as i32);
        let ships: Vec<_> = server.world().iter::<Ship>().collect();
        for &(id, ship) in &ships {
            server.world_mut().set(id, &Ship { x: ship.x + (tick % 3) as f32, cargo });
        }
        match tick % 8 {
            0 => _ = server.world_mut().spawn(&Ship::default(), Some(player)),
            1 => _ = server.world_mut().spawn(&Rock { mass: 2.5, cracked: true }, None),
            2 if ships.len() > 1 => _ = server.world_mut().despawn(ships[0].0),
            3 => _ = server.send(player, letter(tick, tick as usize % 3 * 400)),
            _ => {}
        }
    };
    let sample = |client: &mut TestClient, tick: u32| {
        let drawn: f32 = client.view::<Ship>().map(|ship| ship.state.x).sum();
        client.set_input(None, &Stamp(tick ^ drawn as u32));
        if tick.is_multiple_of(8) {
            let _ = client.send(letter(tick, tick as usize % 3 * 400));
        }
    };
    game.play(millis, serve, sample);
}

fn begin(millis: i64, compress: bool) -> Game {
    let mut game =
        Game::new("delay=20ms", &format!("net_maxpacket=548 net_compresspackets={compress}"));
    play(&mut game, millis);
    game
}

fn deliver(game: &mut Game, direction: Direction, bytes: &[u8]) -> Result<(), ReceiveError> {
    let before = ALLOCATED.get();
    let taken = match direction {
        Up => game.server.receive(game.now, &ADDRESS, bytes, None),
        Down => game.client.receive(game.now, bytes, None),
    };
    assert!(ALLOCATED.get() - before <= MOST_ALLOCATED);
    taken
}

#[derive(Clone, Debug)]
enum Damage {
    Flip(Vec<(Index, u8)>),
    Cut(Index),
    Overwrite(Index, Vec<u8>),
}

impl Damage {
    fn any() -> impl Strategy<Value = Self> {
        let byte = prop_oneof![any::<u8>(), Just(0), Just(0xff)];
        prop_oneof![
            3 => prop::collection::vec((any::<Index>(), 0..8u8), 1..4).prop_map(Self::Flip),
            1 => any::<Index>().prop_map(Self::Cut),
            2 => (any::<Index>(), prop::collection::vec(byte, 1..60)).prop_map(|(at, bytes)| Self::Overwrite(at, bytes)),
        ]
    }

    fn done_to(&self, datagram: &[u8]) -> Vec<u8> {
        let mut bytes = datagram.to_vec();
        match self {
            Self::Flip(bits) => {
                bits.iter().for_each(|(at, bit)| *at.get_mut(&mut bytes) ^= 1 << bit)
            }
            Self::Cut(at) => bytes.truncate(at.index(bytes.len())),
            Self::Overwrite(at, new) => {
                let start = at.index(bytes.len());
                bytes.splice(start..bytes.len().min(start + new.len()), new.iter().copied());
            }
        }
        bytes
    }
}

fn arrived(game: &Game, direction: Direction) -> &[Vec<u8>] {
    if direction == Up { &game.at_server.datagrams } else { &game.at_client.datagrams }
}

proptest! {
    #[test]
    fn a_refused_datagram_leaves_the_game_as_its_undisturbed_twin(
        moment in prop_oneof![1 => 1..100i64, 3 => 100..600i64],
        direction in prop_oneof![Just(Up), Just(Down)],
        compress: bool,
        ahead in 0..3usize,
        damages in prop::collection::vec(Damage::any(), 12),
    ) {
        let mut twin = begin(moment, compress);
        let so_far = arrived(&twin, direction).len();
        play(&mut twin, 400);
        let next = &arrived(&twin, direction)[so_far + ahead];

        // Damage that still parses is taken, and then the twins may differ: so that game is begun again.
        let (mut game, mut refused) = (begin(moment, compress), Vec::<Vec<u8>>::new());
        for bytes in damages.iter().map(|damage| damage.done_to(next)) {
            if deliver(&mut game, direction, &bytes).is_err() {
                refused.push(bytes);
                continue;
            }
            play(&mut game, 200);
            game = begin(moment, compress);
        }
        for bytes in &refused {
            prop_assert!(deliver(&mut game, direction, bytes).is_err());
        }
        play(&mut game, 400);
        prop_assert!([Up, Down].iter().all(|&way| arrived(&game, way) == arrived(&twin, way)));
        prop_assert!(game.client.latest::<Ship>().eq(twin.client.latest::<Ship>()));
        prop_assert!(game.at_client.letters == twin.at_client.letters);
        prop_assert!(game.at_server.letters == twin.at_server.letters);
    }

    #[test]
    fn a_stream_of_damaged_datagrams_never_panics(
        damages in prop::collection::vec((Damage::any(), any::<bool>(), any::<Index>()), 1..100),
    ) {
        let mut game = begin(300, true);
        for (damage, up, which) in damages {
            let direction = if up { Up } else { Down };
            let mut bytes = damage.done_to(which.get::<Vec<u8>>(arrived(&game, direction)));
            // With a fresh sequence number it is acted on, and not passed over as a repeat.
            if let Some(sequence) = bytes.get_mut(2) {
                *sequence = arrived(&game, direction).len() as u8;
            }
            let _ = deliver(&mut game, direction, &bytes);
            play(&mut game, 10);
        }
    }
}

#[test]
fn noise_of_any_size_is_refused() {
    let mut game = begin(300, false);
    for direction in [Up, Down] {
        let framing = arrived(&game, direction).last().unwrap()[..2].to_vec();
        for length in [0, 1, 100, 4_096, 65_535] {
            assert!(deliver(&mut game, direction, &vec![0xff; length]).is_err());
            assert!(
                deliver(&mut game, direction, &[framing.clone(), vec![0xff; length]].concat())
                    .is_err()
            );
        }
    }
}

#[test]
fn a_refused_fragment_leaves_room_for_the_right_one() {
    let [mut game, mut twin] = [(); 2].map(|()| Game::new("none", "").joined());
    let so_far = twin.at_client.datagrams.len();
    twin.server.send_unreliable(twin.player(), letter(1, 2_000)).unwrap();
    twin.run(70);
    let mut large = twin.at_client.datagrams[so_far..].iter().filter(|bytes| bytes.len() > 500);
    let (first, last) = (large.next().unwrap(), large.next().unwrap());

    // The game has to have sent what the twin's snapshot acks.
    game.set_link("down.loss=100%");
    game.run(70);
    assert_eq!(deliver(&mut game, Down, first), Ok(()));
    assert!(deliver(&mut game, Down, &[&last[..], &[1; 9]].concat()).is_err());
    assert_eq!(deliver(&mut game, Down, last), Ok(()));
    assert_eq!(game.client.poll(), Some(letter(1, 2_000)));
}
