//! `view --connect` and `graph --connect`.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::thread;

use serde_json::json;
use tickscope::Scope;
use tickscope_model::Role;
use tickscope_model::settings::Setting;

use super::served::{Served, eventually};
use super::{opening, play};
use crate::common::{capture, events, run};
use crate::tickscope;

/// A game that gives each viewer in turn some updates of the run with some origin, and hangs up.
pub fn scripted_game(streams: Vec<(i64, Range<u32>)>) -> String {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for (origin, numbers) in streams {
            let (mut socket, _) = listener.accept().unwrap();
            BufReader::new(&socket).read_line(&mut String::new()).unwrap();
            let events: Vec<_> =
                opening(origin, Role::Client).into_iter().chain(play(numbers)).collect();
            socket.write_all(&[b"ok 0\n", &capture(&events)[..]].concat()).unwrap();
        }
        // The port stays taken, so that the viewer finds no other test's game on it.
        std::mem::forget(listener);
    });
    address
}

#[test]
fn a_broken_link_goes_on_after_a_gap_and_a_restarted_game_gets_a_new_recording() {
    let address = scripted_game(vec![(1, 5000..5100), (1, 5300..5400), (2, 0..50)]);
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let served = Served::start(&[&"--connect", &address, &"--save", &path("seen.tickscope")]);
    eventually(|| (served.recordings()[1]["extent"][1] == 0.98).then_some(()));
    assert_eq!(served.recordings()[0]["extent"], json!([100.0, 107.98]));

    let picture = served.ask("0/timeline", json!({"connection": 0, "columns": 100}));
    assert_eq!(picture["gaps"], json!([[101.98, 106.0]]));
    let (_, download) = served.request("GET /api/recordings/0/capture", "", &[]);
    assert_eq!(download, std::fs::read(path("seen.tickscope")).unwrap());
    let summary = run(&["summary", "-", "--json"].map(AsRef::as_ref), &download).json();
    let alice = &summary["connections"][0]["down"];
    assert_eq!((&alice["packets"], &alice["lost"]), (&json!(200), &json!(0)));
    assert_eq!(summary["truncated"], false);
    assert_eq!(served.ask("0/ledger", json!({}))["report"]["dearest_fields"][1]["bits"], 380 * 12);
    assert!(events(&path("seen-2.tickscope")).1);
}

#[test]
fn the_page_changes_a_game_that_needs_a_token() {
    const LINK: Setting = Setting::text("link", "", "The simulated link");
    let builder =
        Scope::builder().log_to(|_, _| {}).environment(false).settings(&[LINK]).token("sesame");
    let scope = builder.listen((Ipv4Addr::LOCALHOST, 0)).build().unwrap();
    let address = scope.live_address().unwrap().to_string();
    assert!(tickscope!("view", "--connect", address).error().ends_with("this game needs a token"));

    let served = Served::start(&[&"--connect", &address, &"--token=sesame"]);
    served.ask("0/console", json!("log_level debug"));
    served.ask("0/link", json!("down.loss=5%,up.loss=5%,up.delay=40ms"));
    let (status, why) = served.request("POST /api/recordings/0/link", "", b"\"loss=lots\"");
    assert!(status == 422 && String::from_utf8(why).unwrap().contains("lots"));
    assert!(scope.console("log_level").unwrap().starts_with("log_level = debug"));
    let link = served.ask("0/controls", json!(null))["link"].take();
    assert_eq!(
        [&link[0]["values"], &link[2]["values"]],
        [&json!(["", "40ms"]), &json!(["5%", "5%"])]
    );
}

#[test]
fn the_terminal_graph_shows_a_game_to_its_end_and_saves_what_it_saw() {
    let (address, folder) = (scripted_game(vec![(1, 0..300)]), tempfile::tempdir().unwrap());
    let path = folder.path().join("seen.tickscope");
    let run = tickscope!("graph", "--connect", address, "--connection=alice", "--save", path);
    let last = run.text().rsplit("alice").next().unwrap();
    assert!(last.contains("6.0 s   the game has ended") && last.contains("50.0/s"), "{last}");
    assert_eq!(tickscope!("bits", path, "--json").json()["count"], 570);
}
