//! Uses every part that the build switches touch, with no `cfg`, and prints what was recorded.

use std::error::Error;

use tickscope::graph::{DrawList, NetGraph, Options, Screen, settings};
use tickscope::model::settings::Settings;
use tickscope::model::{Event, EventKind};
use tickscope::{ConnectionInfo, Level, Marks, Micros, Role, Scope, Sink, label, note};
use tickscope_netcode::wire::{Wire, Writer};

#[derive(Wire)]
struct Loot {
    secret_derived_field: u8,
}

fn main() -> Result<(), Box<dyn Error>> {
    let (scope, mut drain) = Scope::builder().log_to(|_, _| {}).manual()?;
    let (mut recorder, mut marks, now) = (scope.recorder(), Marks::new(), Micros::SECOND);
    let alice = scope.connect(now, ConnectionInfo::new(Role::Client, "alice"));
    alice.set_dump(true);

    marks.start(&alice);
    marks.value(label!("secret_marked_field"), 8, 3u8);
    let mut buffer = [0; 8];
    let mut writer = Writer::new(&mut buffer, &mut marks);
    writer.write(&mut Loot { secret_derived_field: 5 })?;
    let bytes = 1 + writer.finish()?.len();
    recorder.received(now, &alice, bytes).sequence(0u16).marks(&marks).record();
    note!(recorder, now, &alice, "secret_message of {bytes} bytes");
    recorder.log(now, Some(&alice), Level::Warning, "a warning", &[]);

    let mut events = Vec::new();
    drain.run_with(&mut events);
    println!("{}", seen(&events)?.join(" "));
    Ok(())
}

fn seen(events: &[Event]) -> Result<Vec<&'static str>, Box<dyn Error>> {
    let (mut seen, mut graph) = (Vec::new(), NetGraph::default());
    for event in events {
        graph.event(event);
        match &event.kind {
            EventKind::Packet(packet) if packet.spans.is_empty() => seen.push("packet"),
            EventKind::Packet(_) => seen.extend(["packet", "fields"]),
            EventKind::Note(note) if note.level.is_none() => seen.push("message"),
            EventKind::Note(note) if note.text.ends_with("a warning") => seen.push("log"),
            _ => {}
        }
    }
    let mut table = Settings::with(settings::ALL);
    table.set("net_graph", "4")?;
    let mut list = DrawList::default();
    graph.draw(None, &Options::from_settings(&table), Screen::new(640, 480), &mut list);
    if !list.is_empty() {
        seen.push("graph");
    }
    Ok(seen)
}
