//! A full server on a very bad link. `SOAK_SECONDS` makes it longer.

use std::collections::VecDeque;
use std::fmt::Debug;

use tickscope::{Micros, Tier};
use tickscope_arena::netcode::timing::DEFAULT_TICK;
use tickscope_arena::netcode::{Client, EntityId, State, Status, World};
use tickscope_arena::sim::{Discard, Setup, Simulation};
use tickscope_arena::{ArenaMessage, Pickup, Player, Rocket};

const CLIENTS: usize = 64;
const LINK: &str = "loss=20%,delay=60ms,jitter=40ms,duplicate=5%";
/// No state at a client may be older than this many ticks.
const REMEMBERED: usize = 512;

/// The server's entities of one type after each tick, newest first.
#[derive(Default)]
struct Truth<S>(VecDeque<Vec<(EntityId, S)>>);

impl<S: State + PartialEq + Debug> Truth<S> {
    fn record(&mut self, world: &World) {
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front(world.iter().collect());
    }

    /// Holds each of a client's states against the server's on the same tick, and counts them.
    fn check(&self, client: &Client<ArenaMessage>, now: u32) -> usize {
        let checked = client.latest::<S>().inspect(|remote| {
            let then = &self.0[now.wrapping_sub(remote.tick) as usize];
            let found = then.binary_search_by_key(&remote.id, |&(id, _)| id).ok();
            assert_eq!(found.map(|at| &then[at].1), Some(&remote.state), "{remote:?}");
        });
        checked.count()
    }
}

#[test]
fn no_client_ever_has_a_state_that_the_server_did_not_send() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(6, |text| text.parse().unwrap());
    let ticks = (Micros::from_secs(seconds).0 / DEFAULT_TICK.0) as u32;
    let mut setup = Setup::default();
    setup.first_tick = (ticks / 2).wrapping_neg();
    let mut sim = Simulation::at_tier(setup, Tier::Stats).unwrap();
    for number in 0..CLIENTS {
        sim.add_client(&format!("player {number}"), LINK.parse().unwrap());
    }

    let mut truth = <(Truth<Player>, Truth<Rocket>, Truth<Pickup>)>::default();
    let (mut newest, mut snapshots, mut states) = ([None; CLIENTS], 0, 0);
    for _ in 0..ticks {
        sim.run(DEFAULT_TICK, &mut Discard, &mut Discard);
        let (now, world) = (sim.server.game.net().tick(), sim.server.game.net().world());
        truth.0.record(world);
        truth.1.record(world);
        truth.2.record(world);
        for (client, newest) in sim.clients().iter().zip(&mut newest) {
            let client = client.game.net();
            if std::mem::replace(newest, client.snapshot_tick()) != *newest {
                snapshots += 1;
                states += truth.0.check(client, now)
                    + truth.1.check(client, now)
                    + truth.2.check(client, now);
            }
        }
    }

    println!("{seconds} s: {states} states were right, after {snapshots} snapshots");
    let now = sim.server.game.net().tick();
    assert!(now < ticks, "the ticks have not wrapped");
    assert!(snapshots > 10 * CLIENTS * seconds as usize && states > 40 * snapshots);
    for client in sim.clients().iter().map(|client| client.game.net()) {
        assert_eq!(client.status(), Status::Connected);
        assert!(now.wrapping_sub(client.snapshot_tick().unwrap()) < 60);
    }
}
