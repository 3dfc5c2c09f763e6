//! The first line of a packet's record, and the records of other events.

use tickscope_model::{
    Direction, EventKind, InputStage, Labels, NotSent, Note, Outcome, Packet, Role,
};

use super::filter::Subject;
use super::text::{Safe, Seconds, put};
use crate::link::Arrival;

/// Writes what follows the stamp on a packet's first line, without ending it.
pub(super) fn packet(out: &mut String, packet: &Packet, role: Role, arrival: Option<Arrival>) {
    let verb = if packet.direction == role.sends() { "sent" } else { "received" };
    put!(out, " {verb} {}: {} bytes", packet.direction, packet.bytes);
    packet.uncompressed_bytes.inspect(|bytes| put!(out, " ({bytes} unpacked)"));
    packet.sequence.inspect(|sequence| put!(out, ", seq {}", sequence.value()));
    if let Some(fragment) = packet.fragment {
        put!(out, ", fragment {}", u32::from(fragment.index) + 1);
        fragment.count.inspect(|count| put!(out, " of {count}"));
    }
    packet.ack.inspect(|ack| put!(out, ", ack {ack}"));
    packet.tick.inspect(|tick| put!(out, ", tick {tick}"));
    if let Some(choke) = packet.choke.filter(|choke| choke.times > 0) {
        put!(out, ", choked {}", choke.times);
    }
    if packet.setup {
        put!(out, ", setup");
    }
    match arrival {
        Some(Arrival::New { missing: missing @ 1.., .. }) => put!(out, ", after {missing} missing"),
        Some(Arrival::Late { .. }) => put!(out, ", out of order"),
        Some(Arrival::Duplicate { .. }) => put!(out, ", duplicate"),
        _ => {}
    }
}

pub(super) fn payload(out: &mut String, bytes: &[u8]) {
    for (row, index) in bytes.chunks(32).zip(0..) {
        put!(out, "\t{:04x}:", index * 32);
        row.iter().for_each(|byte| put!(out, " {byte:02x}"));
        out.push('\n');
    }
}

/// Writes what follows the stamp of an event that is no packet, and gives what it is about. Events
/// that a dump leaves out give nothing.
pub(super) fn other<'a>(
    out: &mut String,
    kind: &EventKind,
    role: Role,
    labels: &'a Labels,
) -> Option<Subject<'a>> {
    let mut subject = Subject::default();
    match kind {
        EventKind::Note(note) => self::note(out, note),
        EventKind::Close { reason } => put!(out, " closed: {}", Safe(reason)),
        EventKind::Setting { name, value } => put!(out, " set {} = {}", Safe(name), Safe(value)),
        EventKind::Gap(gap) => {
            put!(out, " gap: ");
            gap.records.inspect(|records| put!(out, "{records} "));
            put!(out, "records are missing since {}", Seconds(gap.since));
        }
        EventKind::Fate(fate) => {
            let verb = if fate.outcome == Outcome::Lost { "lost" } else { "acked" };
            put!(out, " {verb} {}: seq {}", role.sends(), fate.sequence.value());
            subject.direction = Some(role.sends());
        }
        EventKind::NotSent(held) => subject = self::held(out, held, role.sends(), labels),
        EventKind::Input(input) if input.stage == InputStage::Missed => {
            put!(out, " missed input: tick {}", input.tick);
            (subject.direction, subject.tick) = (Some(Direction::Up), Some(input.tick));
        }
        EventKind::Correction(correction) => {
            put!(
                out,
                " corrected: tick {}, {} ticks again",
                correction.tick,
                correction.resimulated
            );
            for &(field, error) in &correction.errors {
                put!(out, " | {}: off by {error}", Safe(labels.name(field)));
            }
            subject.tick = Some(correction.tick);
        }
        _ => return None,
    }
    out.push('\n');
    Some(subject)
}

/// Each line of the text is indented, so that none can pass for the start of a record.
fn note(out: &mut String, note: &Note) {
    put!(out, " {}:", note.level.map_or("note", |level| level.name()));
    let one_line = note.text.lines().nth(1).is_none();
    for line in note.text.lines() {
        put!(out, "{}{}", if one_line { " " } else { "\n\t> " }, Safe(line));
    }
}

fn held<'a>(out: &mut String, held: &NotSent, way: Direction, labels: &'a Labels) -> Subject<'a> {
    let label = held.label.map(|label| labels.name(label));
    let unnamed = if held.instance.is_some() { "entity" } else { "packet" };
    put!(out, " held {way}: {}", Safe(label.unwrap_or(unnamed)));
    held.instance.inspect(|instance| put!(out, " #{instance}"));
    held.bits.inspect(|bits| put!(out, " ({bits} bits)"));
    put!(out, ", {}", held.reason.name());
    Subject { direction: Some(way), tick: None, entity: held.instance, label }
}
