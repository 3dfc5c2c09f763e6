use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tickscope::model::{Event, EventKind, Labels, Packet, ReadReport};
use tickscope::{Connection, ConnectionInfo, Level, Micros, Role, Scope, ScopeBuilder, Sink};

pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn ms(millis: i64) -> Micros {
    Micros::from_millis(millis)
}

pub fn connect(scope: &Scope, name: &str) -> Connection {
    scope.connect(Micros::ZERO, ConnectionInfo::new(Role::Server, name))
}

/// The lines that a scope has logged.
#[derive(Clone, Default)]
pub struct Logged(Arc<Mutex<Vec<(Level, String)>>>);

impl Logged {
    pub fn builder(&self) -> ScopeBuilder {
        let lines = Arc::clone(&self.0);
        let log = move |level, line: &str| lines.lock().unwrap().push((level, line.to_owned()));
        Scope::builder().environment(false).name("game").log_to(log)
    }

    pub fn at(&self, wanted: Level) -> Vec<String> {
        let lines = self.0.lock().unwrap();
        lines.iter().filter(|(level, _)| *level == wanted).map(|(_, line)| line.clone()).collect()
    }
}

pub fn packets(events: &[Event]) -> impl Iterator<Item = &Packet> {
    events.iter().filter_map(|event| match &event.kind {
        EventKind::Packet(packet) => Some(packet),
        _ => None,
    })
}

pub fn sequences(events: &[Event]) -> Vec<u64> {
    packets(events).map(|packet| packet.sequence.unwrap().value()).collect()
}

pub fn dropped(events: &[Event]) -> u64 {
    let dropped = |event: &Event| match event.kind {
        EventKind::Gap(gap) => gap.records.unwrap(),
        _ => 0,
    };
    events.iter().map(dropped).sum()
}

/// Each packet's spans, as `name:bits` with a dot for each level.
pub fn trees(events: &[Event]) -> Vec<String> {
    let mut labels = Labels::default();
    events.iter().for_each(|event| labels.event(event));
    let tree = |packet: &Packet| {
        let spans = packet.spans.iter().map(|span| {
            format!("{}{}:{}", ".".repeat(span.depth.into()), labels.name(span.label), span.bits)
        });
        spans.collect::<Vec<_>>().join(" ")
    };
    packets(events).map(tree).collect()
}

pub fn read(path: &Path) -> (Vec<Event>, ReadReport) {
    let mut events = Vec::new();
    let report = tickscope::capture::read(&mut std::fs::File::open(path).unwrap(), &mut events);
    (events, report.unwrap())
}

/// The files in a folder whose names end so, by name.
pub fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.to_str().unwrap().ends_with(ending));
    paths.sort();
    paths
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Runs the present test again in a process of its own, in `folder`, where [`is_child`] holds.
pub fn child(folder: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env("IS_CHILD_TEST", "1").env("RUST_BACKTRACE", "0").current_dir(folder);
    command
}

pub fn is_child() -> bool {
    std::env::var_os("IS_CHILD_TEST").is_some()
}
