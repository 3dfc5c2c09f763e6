use std::path::{Path, PathBuf};

use tickscope_arena::sim::{Discard, Setup, Simulation};
use tickscope_model::{Micros, Tier};

use crate::common::{capture, shared};
use crate::tickscope;

/// A capture of an arena server whose radar sends each sector in `radar_bits`.
pub fn arena(folder: &Path, radar_bits: u64, seconds: i64) -> PathBuf {
    let (mut sim, mut events) =
        (Simulation::at_tier(Setup::default(), Tier::Fields).unwrap(), Vec::new());
    sim.set(&format!("sv_radar_bits={radar_bits}")).unwrap();
    sim.add_client("alice", "delay=20ms,loss=2%".parse().unwrap());
    sim.run(Micros::from_secs(seconds), &mut events, &mut Discard);
    let path = folder.join(format!("{radar_bits}-{seconds}.tickscope"));
    std::fs::write(&path, capture(&events)).unwrap();
    path
}

#[test]
fn narrowing_a_field_saves_what_was_said() {
    let folder = tempfile::tempdir().unwrap();
    let wide = arena(folder.path(), 20, 10);
    let advice = tickscope!("bits", wide, "--advise", "--json").json();
    let savings = advice["savings"].as_array().unwrap();
    assert!(savings.is_sorted_by_key(|it| -it["bits"].as_i64().unwrap()));
    let is_sector = |it: &&serde_json::Value| it["path"].to_string().ends_with("\"sector\"]");
    let saving = savings.iter().filter(is_sector).find(|it| it["remedy"] == "narrow").unwrap();

    let narrow = arena(folder.path(), saving["to_bits"].as_u64().unwrap(), 10);
    let bits = |file| tickscope!("bits", file, "--json").json()["bits"].as_f64().unwrap();
    let (said, saved) = (saving["bits"].as_f64().unwrap(), bits(&wide) - bits(&narrow));
    assert!((saved / said - 1.0).abs() < 0.1, "said {said}, saved {saved}");

    let run = tickscope!("bits", wide, "--advise");
    assert!(run.text().contains("narrow from 20 to 6 bits"), "{}", run.text());
    assert!(run.text().contains("~ marks an estimate from this recording"));
}

#[test]
#[ignore = "needs ../shared/data"]
fn no_saving_in_a_demo_is_more_than_its_field_costs() {
    let demo = shared("demos/hl2dm_ffa.dem");
    let ledger = tickscope!("bits", demo, "--json").json();
    let advice = tickscope!("bits", demo, "--advise", "--json").json();
    assert_eq!(advice["bits"], ledger["bits"]);
    assert!(advice["savings"].as_array().unwrap().len() > 10);
    for saving in advice["savings"].as_array().unwrap() {
        let node = saving["path"].as_array().unwrap().iter().fold(&ledger, |node, name| {
            node["children"].as_array().unwrap().iter().find(|it| it["name"] == *name).unwrap()
        });
        assert!(saving["bits"].as_i64() < node["bits"].as_i64(), "{saving}");
    }
}
