//! Real demos against figures that other programs computed.

use serde_json::Value as Json;
use tickscope_model::{Category, EventKind, Figure};

use crate::common::{Imported, refusal, shared, shared_json};

fn number(json: &Json) -> u64 {
    json.as_u64().unwrap_or_else(|| panic!("{json} is no count"))
}

fn bits_and_count(json: &Json) -> (u64, u64) {
    (number(&json["bits"]), number(&json["count"]))
}

fn check(name: &str) {
    let file = shared(&format!("demos/{name}.dem"));
    let truth = shared_json(&format!("demos/{name}.truth.json"));
    let demo = Imported::new(&file);
    assert_eq!(demo.report, Default::default());
    demo.assert_time_runs_forwards();
    demo.assert_same_when_frugal(&file);
    check_ledger(&demo, &truth);
    check_link(&demo, &truth);
}

fn check_ledger(demo: &Imported, truth: &Json) {
    let both = |key: &str| number(&truth["signon"][key]) + number(&truth["ordinary"][key]);
    assert_eq!(demo.packets().count() as u64, both("packets"));
    assert_eq!(demo.packets().map(|p| u64::from(p.bytes)).sum::<u64>(), both("payload_bytes"));
    for packet in demo.packets() {
        let top = packet.spans.iter().filter(|span| span.depth == 0);
        assert_eq!(top.map(|span| span.bits).sum::<u32>(), packet.bytes * 8);
    }

    let ledger = demo.ledger();
    let mut messages = std::collections::BTreeMap::<&str, (u64, u64)>::new();
    for phase in ["signon", "ordinary"] {
        for (name, figures) in truth[phase]["messages"].as_object().unwrap() {
            let (sum, (bits, count)) = (messages.entry(name).or_default(), bits_and_count(figures));
            *sum = (sum.0 + bits, sum.1 + count);
        }
    }
    assert_eq!(ledger["(padding)/Empty"], messages.remove("Empty").unwrap());
    assert_eq!(ledger["(padding)/(spare bits)"].0, both("padding_bits"));
    for (name, figures) in &messages {
        assert_eq!(ledger[*name], *figures, "{name}");
    }

    let entities = &truth["entities"];
    for (class, figures) in entities["all_classes"].as_object().unwrap() {
        assert_eq!(ledger[&format!("PacketEntities/{class}")], bits_and_count(figures), "{class}");
    }
    for (parent, list) in [
        ("PacketEntities", &entities["top_props"]),
        ("GameEvent", &truth["top_game_events"]),
        ("UserMessage", &truth["top_user_messages"]),
    ] {
        for entry in list.as_array().unwrap() {
            let path =
                format!("{parent}/{}", entry["name"].as_str().unwrap().replacen('.', "/", 1));
            assert_eq!(ledger[&path], bits_and_count(entry), "{path}");
        }
    }
    let parts = &entities["parts"];
    let properties = ledger
        .iter()
        .filter(|(path, _)| path.starts_with("PacketEntities/") && path.matches('/').count() == 3)
        .fold((0, 0), |sum, (_, node)| (sum.0 + node.0, sum.1 + node.1));
    let (index, value) =
        (bits_and_count(&parts["prop_index"]), bits_and_count(&parts["prop_value"]));
    assert_eq!(properties, (index.0 + value.0, value.1));
    assert_eq!(ledger["PacketEntities/(header)"], bits_and_count(&parts["message_header"]));
    assert_eq!(ledger["PacketEntities/(deletes)"], bits_and_count(&parts["explicit_deletes"]));

    let category_bits = |wanted: &[Category]| -> u64 {
        let all = demo.packets().flat_map(|packet| &packet.categories);
        all.filter(|(category, _)| wanted.contains(category)).map(|&(_, b)| u64::from(b)).sum()
    };
    let players = category_bits(&[Category::LOCAL_PLAYER, Category::OTHER_PLAYERS]);
    assert_eq!(players + category_bits(&[Category::ENTITIES]), messages["PacketEntities"].0);
    let player_class = ["CTFPlayer", "CHL2MP_Player", "CPortal_Player"]
        .iter()
        .find_map(|class| entities["all_classes"].get(class));
    assert_eq!(players, number(&player_class.unwrap()["bits"]));
}

fn check_link(demo: &Imported, truth: &Json) {
    for (figure, key) in
        [(Figure::ServerFrameTime, "frame_time"), (Figure::ServerFrameDeviation, "std_dev")]
    {
        let (samples, truth) = (demo.samples(figure), &truth["net_tick_raw_10us"][key]);
        assert_eq!(samples.len() as u64, number(&truth["n"]));
        assert_eq!((samples.iter().sum::<f64>() * 100.0).round() as u64, number(&truth["sum"]));
    }
    let inputs = demo.events.iter().filter(|event| matches!(event.kind, EventKind::Input(_)));
    assert_eq!(inputs.count() as u64, number(&truth["usercmds"]["count"]));
    let settings = demo.settings();
    assert!(settings.contains(&("tick_interval", "0.015")));
    for (name, value) in truth["network_convars"].as_object().unwrap() {
        assert!(settings.contains(&(name, value.as_str().unwrap())), "{name}");
    }

    let steps = truth["sequence"]["server_tick_step_histogram"].as_object().unwrap();
    let ticks: u64 = steps.iter().map(|(step, n)| step.parse::<u64>().unwrap() * number(n)).sum();
    assert_eq!(demo.events.last().unwrap().time.0 as u64, ticks * 15_000);

    let sequences: Vec<_> = demo.packets().filter_map(|p| Some(p.sequence?.value())).collect();
    let pings = demo.samples(Figure::Rtt);
    if truth["server_info"]["stv"] == true {
        assert_eq!((sequences.len(), pings.len()), (0, 0));
    } else {
        let (first, last) = (&truth["sequence"]["first_in"], &truth["sequence"]["last_in"]);
        assert_eq!(sequences, (number(first)..=number(last)).collect::<Vec<_>>());
        let own = &truth["nonzero_ping_by_slot"]["m_iPing.001"];
        assert_eq!(pings.iter().sum::<f64>(), own["sum"].as_f64().unwrap_or(0.0));
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn team_fortress_2() {
    check("small");
    check("short-2024");
}

#[test]
#[ignore = "needs ../shared/data"]
fn portal() {
    check("portal_steampipe");
}

#[test]
#[ignore = "needs ../shared/data"]
fn half_life_2_deathmatch_from_source_tv() {
    check("hl2dm_ffa");
}

#[test]
#[ignore = "needs ../shared/data"]
fn settings_inside_aliases_are_not_in_effect() {
    let demo = Imported::new(&shared("demos/short-2024.dem"));
    let expected = [("cl_interp_ratio", "1"), ("cl_interp", "0.015"), ("cl_interp", "0")];
    assert_eq!(demo.settings()[1..], expected);
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_refusal_says_what_the_file_is_or_where_it_is_damaged() {
    for (name, cause) in [
        ("cs2_14132", "Source 2 demo"),
        ("portal2_latest", "demo protocol 4 (game `portal2`)"),
        ("damaged", "damaged at byte 120447"),
    ] {
        let line = refusal(&shared(&format!("demos/refuse/{name}.dem")));
        assert!(line.contains(cause), "{line}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn damage_to_a_real_demo_never_panics_or_unbalances_the_ledger() {
    let whole = shared("demos/portal_steampipe.dem");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let mut file = whole.clone();
        for _ in 0..random.usize(1..30) {
            file[random.usize(1072..whole.len())] ^= 1 << random.u8(0..8);
        }
        crate::demo_synthetic::assert_survives(&file);
    }
}
