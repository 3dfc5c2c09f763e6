//! Type-checks the manual's Rust, under `cargo clippy --all-features`. Here is the game that the
//! pages take for granted.

#![cfg(feature = "pages")]
// A page shows a part of a program, and nothing here is run.
#![allow(unused, non_snake_case, redundant_semicolons, clippy::all)]

use std::fs::File;
use std::net::SocketAddr;

use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};
use renet::DefaultChannel::Unreliable;
use serde::{Deserialize, Serialize};
use tickscope::Direction::Down;
use tickscope::model::Discard;
use tickscope::*;
use tickscope_arena::sim::{Setup, Simulation};
use tickscope_linksim::{Conditions, Link};
use tickscope_netcode::{Message, Protocol, State, Wire};
use tickscope_serde::{Codec, Postcard};

#[path = "../../../crates/tickscope/examples/foreign_writer/bitstream.rs"]
mod bitstream;

type Outcome = Result<(), Box<dyn std::error::Error>>;

struct Given {
    scope: Scope,
    recorder: Recorder,
    marks: Marks,
    alice: Connection,
    peer: Connection,
    now: Micros,
    seed: u64,
    sequence: u16,
    packet: Vec<u8>,
    file: File,
    player: Player,
    snapshot: Vec<Player>,
    out: bitstream::BitWriter,
    server: Game,
    client: Game,
    server_address: SocketAddr,
    server_sink: Discard,
    client_sink: Discard,
    transport: tickscope_renet::netcode::NetcodeServerTransport,
    tap: tickscope_renet::Tap,
    renet: renet::RenetServer,
    id: renet::ClientId,
}

#[derive(Serialize, Deserialize)]
struct Player {
    id: u64,
    health: u32,
}

#[derive(Serialize, Deserialize)]
struct Input;

struct Game;

impl Game {
    fn handle(&self, _: &[u8]) {}

    fn connect(&self, _: SocketAddr) {}
}

fn find_spawn() -> [f32; 2] {
    any()
}

fn any<T>() -> T {
    unreachable!("the pages are checked, not run")
}

include!(concat!(env!("OUT_DIR"), "/pages.rs"));
