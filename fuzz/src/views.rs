//! Odd values that a reader lets through must not break what is computed from them.

use std::collections::HashSet;
use std::io;

use tickscope::graph::{DrawList, NetGraph, Options, Screen};
use tickscope_analysis::advice::Advisor;
use tickscope_analysis::diff::{self, Run};
use tickscope_analysis::doctor;
use tickscope_analysis::dump::{Dump, Filter};
use tickscope_analysis::join::{End, join};
use tickscope_analysis::ledger::Ledger;
use tickscope_analysis::replay::{Question, Recording};
use tickscope_analysis::summary::Summary;
use tickscope_export::{Csv, JsonLines, Perfetto, Table, Tables};
use tickscope_import::Format;
use tickscope_model::{Event, EventKind, Sink};

pub fn show(events: &[Event]) {
    if events.is_empty() {
        return;
    }
    let summary = fed(Summary::new(), events).report();
    let run = Run::new(summary, fed(Ledger::new(), events).report());
    diff::compare(&run, &run);
    fed(Advisor::new(), events).finish();
    fed(Dump::new(io::sink(), Filter::default()), events).finish().expect("nothing is written");
    doctor::diagnose(events);
    draw(events);
    replay(events);
}

/// Every export takes what a capture can hold, and JSON Lines are read back.
pub fn export(events: &[Event]) {
    fed(Perfetto::new(io::sink()), events).finish().expect("nothing is written");
    let writers = Table::ALL.iter().map(|&table| Csv::new(table, io::sink())).collect();
    fed(Tables::new("id", "file", writers), events).finish(false).expect("nothing is written");

    // JSON Lines hold a stream to its rule that each connection is opened first, and once.
    let mut opened = HashSet::new();
    let mut events = events.to_vec();
    events.retain(|event| match (event.connection, &event.kind) {
        (Some(id), EventKind::Open(_)) => opened.insert(id),
        (id, _) => id.is_none_or(|id| opened.contains(&id)),
    });
    let lines = fed(JsonLines::new(Vec::new()), &events).finish(false).expect("memory is writable");
    let options = tickscope_import::Options::default();
    tickscope_import::read(Format::JsonLines, &mut &lines[..], &options, &mut Vec::new())
        .expect("what was written is readable");
}

fn fed<S: Sink>(mut sink: S, events: &[Event]) -> S {
    events.iter().for_each(|event| sink.event(event));
    sink
}

fn draw(events: &[Event]) {
    let graph = fed(NetGraph::default(), events);
    let (options, screen) = (Options::default().with_level(4), Screen::new(640, 480));
    graph.draw(graph.busiest(), &options, screen, &mut DrawList::default());
}

fn replay(events: &[Event]) {
    let recording = fed(Recording::new(), events);
    let Some(&(connection, _)) = recording.connections().first() else { return };
    let _ = recording.link(connection);
    let _ = recording.predict(connection, &Question::new().set("rate", 10_000));

    let mut other_end = events.to_vec();
    for event in &mut other_end {
        if let EventKind::Open(info) = &mut event.kind {
            info.role = info.role.peer();
        }
    }
    let _ = join(&fed(End::new(), events), &fed(End::new(), &other_end));
}
