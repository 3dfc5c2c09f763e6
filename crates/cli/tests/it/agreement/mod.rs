//! Every view of a recording gives the same loss, round trip, choke, update rate and missed inputs.

mod faults;
mod game;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::{Value, json};
use tempfile::TempDir;
use tickscope_model::{Direction, Event, Role, Sink};

use crate::common::capture;
use crate::tickscope;
use crate::view::served::Served;
use game::{Game, Kind};

const KINDS: [Kind; 9] = [
    Kind::Plain,
    Kind::AcksOnly,
    Kind::Gap,
    Kind::ClockStep,
    Kind::Fragments,
    Kind::TwoInputStreams,
    Kind::Choke,
    Kind::BareAcks,
    Kind::Reported,
];
const WAYS: [&str; 2] = ["down", "up"];
const EXACTLY: f64 = 1e-6;

/// One end's recording, or both, with the summary that the other views are held to.
struct Recording {
    kind: Kind,
    /// With none, both ends.
    role: Option<Role>,
    events: Vec<Event>,
    dropped: [u64; 2],
    files: Vec<PathBuf>,
    folder: TempDir,
    summary: Value,
    disagreements: Vec<String>,
}

impl Recording {
    fn new(kind: Kind, role: Option<Role>) -> Self {
        let (game, folder) = (Game::play(kind, kind as u64), tempfile::tempdir().unwrap());
        let roles = role.map_or(vec![Role::Client, Role::Server], |role| vec![role]);
        let save = |&role: &Role| {
            let path = folder.path().join(format!("{}.tickscope", role.name()));
            std::fs::write(&path, capture(&game.recording(role))).unwrap();
            path
        };
        let (files, events) = (roles.iter().map(save).collect(), game.recording(roles[0]));
        let (summary, disagreements) = Default::default();
        let mut recording = Self {
            kind,
            role,
            events,
            dropped: game.dropped,
            files,
            folder,
            summary,
            disagreements,
        };
        recording.summary = recording.run("summary", &[])["connections"][0].take();
        recording
    }

    fn file(&self) -> &Path {
        &self.files[0]
    }

    fn run(&self, command: &str, flags: &[&str]) -> Value {
        let mut arguments = vec![command.as_ref(), "--json".as_ref()];
        arguments.extend(self.files.iter().map(|file| file.as_os_str()));
        arguments.extend(flags.iter().map(std::ffi::OsStr::new));
        let run = crate::common::run(&arguments, &[]);
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{:?}: {run:?}", self.kind))
    }

    /// The summary's figure at a path such as `down/lost`.
    fn figure(&self, path: &str) -> Option<f64> {
        self.summary.pointer(&format!("/{path}")).and_then(Value::as_f64)
    }

    fn hold(&mut self, path: &str, value: Option<f64>, within: f64) {
        self.compare(path, self.figure(path), value, within);
    }

    fn compare(&mut self, what: &str, summary: Option<f64>, view: Option<f64>, within: f64) {
        let agree =
            summary.zip(view).map_or(summary == view, |(one, other)| (one - other).abs() <= within);
        if !agree {
            let (kind, role) = (self.kind, self.role);
            self.disagreements.push(format!(
                "{kind:?} at {role:?}: {what} is {view:?}, and {summary:?} in the summary"
            ));
        }
    }
}

/// Gives `view` a recording of every kind from each of `ends`, and lists all that it disagrees on.
fn on_every_kind(ends: &[Option<Role>], view: impl Fn(&mut Recording)) {
    let mut disagreements = Vec::new();
    for (kind, &role) in
        KINDS.into_iter().flat_map(|kind| ends.iter().map(move |role| (kind, role)))
    {
        // Packets with no numbers and no payloads cannot be paired.
        if role.is_some() || kind != Kind::Reported {
            let mut recording = Recording::new(kind, role);
            view(&mut recording);
            disagreements.append(&mut recording.disagreements);
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

const EACH_END: &[Option<Role>] = &[Some(Role::Client), Some(Role::Server)];
const EACH_END_AND_BOTH: &[Option<Role>] = &[Some(Role::Client), Some(Role::Server), None];

#[test]
fn the_summary_gives_the_truth_at_either_end_and_at_both() {
    on_every_kind(EACH_END_AND_BOTH, |recording| {
        let kind = recording.kind;
        recording.hold("rtt_ms/p50", Some(50.0), 0.5);
        let rtt_kind = if kind == Kind::Reported { "reported" } else { "network" };
        assert_eq!(recording.summary["rtt_kind"], rtt_kind, "{kind:?}");
        recording.hold(
            "down/choke_percent",
            Some(if kind == Kind::Choke { 20.0 } else { 0.0 }),
            0.5,
        );
        // What a gap hides is in no count.
        let hidden = if kind == Kind::Gap { 10.0 } else { 0.0 };
        recording.hold("inputs/missed", Some(recording.dropped[1] as f64), hidden);
        if kind == Kind::Reported {
            recording.hold("down/loss_percent", Some(5.0), EXACTLY);
            return recording.hold("up/loss_percent", Some(10.0), EXACTLY);
        }
        for direction in Direction::BOTH {
            let dropped = recording.dropped[direction.index()];
            recording.hold(&format!("{direction}/lost"), Some(dropped as f64), hidden);
            if recording.role.is_some_and(|role| role.sends() == direction) {
                let rate =
                    if kind == Kind::Choke && direction == Direction::Down { 40.0 } else { 50.0 };
                let step = if kind == Kind::ClockStep { 1.0 } else { 0.1 };
                recording.hold(&format!("{direction}/updates_per_s"), Some(rate), step);
            } else {
                recording.hold(&format!("{direction}/jitter_ms"), Some(0.0), 0.01);
            }
        }
    });
}

#[test]
fn budgets_and_diffs_read_the_summarys_figures() {
    let keys = [
        ("down.loss", "5%", "down/loss_percent"),
        ("up.loss", "5%", "up/loss_percent"),
        ("down.choke", "5%", "down/choke_percent"),
        ("rtt_p50", "40 ms", "rtt_ms/p50"),
        ("missed_inputs", "1%", "inputs/missed_percent"),
    ];
    on_every_kind(EACH_END, |recording| {
        let budget = recording.folder.path().join("budget.toml");
        std::fs::write(
            &budget,
            keys.map(|(key, most, _)| format!("{key} = \"{most}\"\n")).concat(),
        )
        .unwrap();
        let check = recording.run("check", &["--budget", budget.to_str().unwrap()]);
        let diff = tickscope!("diff", recording.file(), recording.file(), "--json").json();
        for (key, _, path) in keys {
            let row = |rows: &Value, name: &str| {
                rows.as_array().unwrap().iter().find(|row| row[name] == key).cloned()
            };
            recording.hold(path, row(&check["limits"], "key").unwrap()["value"].as_f64(), EXACTLY);
            recording.hold(path, row(&diff["link"], "figure").unwrap()["a"].as_f64(), EXACTLY);
        }
    });
}

#[test]
fn the_graph_is_the_summary_of_its_last_second() {
    on_every_kind(EACH_END, |recording| {
        let graph = recording.run("graph", &["--at", "20.001"]);
        let second = recording.run("summary", &["--from", "19.001", "--to", "20.001"]);
        recording.summary = second["connections"][0].clone();
        recording.hold("rtt_ms/mean", graph["rtt_mean_ms"].as_f64(), EXACTLY);
        recording.hold("down/choke_percent", graph["down"]["choke_percent"].as_f64(), EXACTLY);
        for way in WAYS {
            recording.hold(
                &format!("{way}/updates"),
                graph[way]["updates_per_s"].as_f64(),
                EXACTLY,
            );
        }
        // The summary of what was sent has later acks too, which the graph cannot have.
        let received = recording.role.unwrap().receives().name();
        let loss = graph[received]["loss_percent"].as_f64();
        recording.hold(&format!("{received}/loss_percent"), loss, EXACTLY);
    });
}

#[test]
fn the_pages_marks_add_up_to_the_summary() {
    on_every_kind(EACH_END, |recording| {
        let question = json!({"connection": 0, "columns": 300});
        let series =
            Served::start(&[&recording.file()]).ask("0/timeline", question)["series"].take();
        let total = |name: &str| series[name]["total"].as_f64();
        for way in WAYS {
            recording.hold(&format!("{way}/lost"), total(&format!("{way}.Lost")), EXACTLY);
            recording.hold(&format!("{way}/choked"), total(&format!("{way}.Choked")), EXACTLY);
        }
        recording.hold("inputs/missed", total("Missed"), EXACTLY);
        let rtt =
            if recording.summary["rtt_kind"] == "network" { "RttNetwork" } else { "RttReported" };
        assert!(series[rtt].is_object(), "{:?}", recording.kind);
    });
}

#[test]
fn the_exported_table_has_the_summarys_figures() {
    on_every_kind(EACH_END, |recording| {
        let out = recording.folder.path().join("connections.csv");
        tickscope!("convert", recording.file(), "--table", "connections", "-o", out).text();
        let table = std::fs::read_to_string(out).unwrap();
        let [names, cells] = [0, 1].map(|row| {
            table.lines().nth(row).unwrap().split(',').map(|cell| cell.trim_matches('"'))
        });
        let row: BTreeMap<_, _> = names.zip(cells).collect();
        assert_eq!(recording.summary["rtt_kind"], row["rtt_kind"]);
        recording.hold("rtt_ms/p50", row["rtt_p50_ms"].parse().ok(), EXACTLY);
        recording.hold("inputs/missed", row["inputs_missed"].parse().ok(), EXACTLY);
        for name in ["lost", "loss_percent", "choke_percent", "updates_per_s"] {
            for way in WAYS {
                recording.hold(
                    &format!("{way}/{name}"),
                    row[&*format!("{way}_{name}")].parse().ok(),
                    EXACTLY,
                );
            }
        }
    });
}

#[test]
fn the_metrics_count_what_the_summary_does() {
    on_every_kind(EACH_END, |recording| {
        let recorder = PrometheusBuilder::new().build_recorder();
        metrics::with_local_recorder(&recorder, || {
            let mut metrics = tickscope_metrics::Metrics::new();
            recording.events.iter().for_each(|event| metrics.event(event));
        });
        let text = recorder.handle().render();
        let series = |name: &str, way: &str| {
            let mut lines =
                text.lines().filter(|line| line.starts_with(&format!("tickscope_{name}{{")));
            lines
                .find(|line| line.contains(&format!("{way}\"")))?
                .rsplit(' ')
                .next()?
                .parse::<f64>()
                .ok()
        };
        let percent = |part: Option<f64>, whole: Option<f64>| Some(part? * 100.0 / whole?);
        for way in WAYS {
            recording.hold(&format!("{way}/lost"), series("packets_lost_total", way), EXACTLY);
            let choke =
                percent(series("updates_choked_total", way), series("updates_wanted_total", way));
            recording.hold(&format!("{way}/choke_percent"), choke, EXACTLY);
        }
        let missed = percent(series("inputs_missed_total", ""), series("inputs_total", ""));
        recording.hold("inputs/missed_percent", missed, EXACTLY);
        let rtt = series("rtt_seconds_sum", "").zip(series("rtt_seconds_count", ""));
        recording.hold("rtt_ms/p50", rtt.map(|(sum, count)| sum * 1e3 / count), 0.5);
    });
}

#[test]
fn a_what_if_starts_from_the_summarys_figures() {
    on_every_kind(EACH_END, |recording| {
        let recorded = recording.run("whatif", &[])["recorded"].take();
        recording.hold("inputs/missed_percent", recorded["inputs"]["missed_percent"].as_f64(), 0.1);
        recording.hold("down/choke_percent", recorded["down"]["choke_percent"].as_f64(), 0.1);
        // It gives the rate at which the server sent, which a client's summary has less the loss.
        // An update that lacks a fragment is lost, and still shows its beat.
        let hides_beats = recording.role == Some(Role::Client) && recording.kind != Kind::Fragments;
        let lost = recording.figure("down/lost").filter(|_| hides_beats);
        let arrived = 1.0 - lost.unwrap_or(0.0) / f64::from(game::TICKS);
        let rate = recorded["down"]["updates_per_s"].as_f64().map(|rate| rate * arrived);
        recording.hold("down/updates_per_s", rate, 1.0);
    });
}

#[test]
fn the_doctors_first_line_has_the_summarys_figures() {
    on_every_kind(EACH_END_AND_BOTH, |recording| {
        let doctor = recording.run("doctor", &[]);
        let vitals = doctor["connections"][0]["vitals"].as_str().unwrap();
        let number = |phrase: &str| {
            let part = vitals.split(", ").find(|part| part.contains(phrase))?;
            part.split([' ', '%']).find_map(|word| word.parse::<f64>().ok())
        };
        // It rounds to two digits.
        for way in WAYS {
            recording.hold(&format!("{way}/loss_percent"), number(&format!("lost {way}")), 0.5);
        }
        recording.hold("rtt_ms/p50", number("round trip"), 0.5);
        recording.hold("down/updates_per_s", number("updates a second"), 0.5);
        assert_eq!(vitals.contains("at most"), recording.summary["rtt_kind"] == "upper_bound");
    });
}
