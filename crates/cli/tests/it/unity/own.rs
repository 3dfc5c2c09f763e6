//! tickscope's own text dumps give the figures of their captures.

use std::fs;

use tickscope::{Micros, Tier};
use tickscope_arena::sim::{Setup, Simulation};

use super::{connection, ledger, on};
use crate::common::capture;
use crate::tickscope;

/// Gives the figures of the capture, once those of the dump are the same.
fn assert_same(end: &str, dump: &str, capture: &[u8]) -> serde_json::Value {
    let (ours, theirs) = (ledger(dump), ledger(capture));
    assert!(ours.contains_key("up"));
    // A record has the bits of an input's data, and not those of each field.
    for (path, bits) in ours.iter().filter(|(path, _)| !path.ends_with("/data")) {
        assert_eq!(theirs.get(path), Some(bits), "{end}: {path}");
    }

    let (ours, theirs) = (connection(dump), connection(capture));
    let (way, inputs): (_, &[_]) = match end {
        "server" => ("up", &["arrived", "late", "missed", "margin_ticks"]),
        _ => ("down", &["sent"]),
    };
    for figure in inputs {
        assert_eq!(ours["inputs"][figure], theirs["inputs"][figure], "{end}: {figure}");
    }
    for figure in ["packets", "bytes", "lost", "reordered", "duplicated"] {
        assert_eq!(ours[way][figure], theirs[way][figure], "{end}: {figure}");
    }
    theirs
}

#[test]
fn on_a_bad_link() {
    let mut sim = Simulation::at_tier(Setup::default(), Tier::Fields).unwrap();
    sim.add_client("alice", "burst=20%,delay=40ms,jitter=35ms,duplicate=5%".parse().unwrap());
    let (mut server, mut client) = (Vec::new(), Vec::new());
    sim.run(Micros::from_secs(8), &mut server, &mut client);
    sim.finish(&mut server, &mut client).unwrap();

    let [server, client] = [("server", server), ("client", client)].map(|(end, events)| {
        let capture = capture(&events);
        assert_same(end, on(&capture, "dump").text(), &capture)
    });
    let (inputs, up) = (&server["inputs"], &server["up"]);
    for figure in [&inputs["missed"], &up["lost"], &up["duplicated"], &client["inputs"]["sent"]] {
        assert!(figure.as_u64() > Some(0), "{server}");
    }
}

#[test]
fn in_the_files_that_the_demo_leaves() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path();
    tickscope!("demo", "--headless", "--seconds", "2", "--link", "loss=5%", "--out", out).text();
    for end in ["server", "client"] {
        let names = fs::read_dir(out).unwrap().map(|it| it.unwrap().file_name().into_string());
        let name = names.flatten().find(|it| it.starts_with(end) && it.ends_with(".log")).unwrap();
        let dump = fs::read_to_string(out.join(name)).unwrap();
        assert_same(end, &dump, &fs::read(out.join(format!("{end}.tickscope"))).unwrap());
    }
}

#[test]
fn with_no_block_of_commands_and_pasted_spaces() {
    let dump = "# tickscope dump of connection #0, \"a\", at the client\n\
                [0.000000] #0 received down: 2 bytes\n\thealth = 9 (7 bits)\n";
    assert_eq!(ledger(dump.replace(' ', "\u{a0}"))["down/health"], 7);
}
