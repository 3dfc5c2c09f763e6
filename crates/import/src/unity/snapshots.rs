//! Reads the records of snapshots that were sent or decoded.

use tickscope_model::{Category, Direction, LabelKind, Micros, Packet, Role, Sequence};

use super::clock::stamp;
use super::ghost_types::GhostTypes;
use super::ghosts::Ghosts;
use super::tree::{Node, OVERFULL};
use super::words::{Faults, after, first_line, number, number_after};

/// The end that wrote the record that `text` starts with, and its time of day. Each release has its
/// own words before the time, so the time is the marker.
pub(super) fn writer(text: &str) -> Option<(Role, Micros)> {
    let (time, rest) = stamp(text)?;
    let starts = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
    if starts(&[" Connection", "] Connection", " Protocol:"]) {
        return Some((Role::Server, time));
    }
    // From release 1.6.2 both ends put their tick after the time, and a server then closes a bracket.
    let Some(tick) = rest.strip_prefix("[ST:") else {
        return starts(&["[PredictedTick:"]).then_some((Role::Client, time));
    };
    match tick.trim_start_matches(|sign: char| sign.is_ascii_alphanumeric()).get(..2)? {
        "]]" => Some((Role::Server, time)),
        "][" => Some((Role::Client, time)),
        _ => None,
    }
}

/// `text` without the words that come before the next snapshot's time.
pub(super) fn without_lead(text: &str) -> &str {
    let frame = text
        .rsplit_once("[Fr")
        .filter(|(_, frame)| number::<u64>(frame).is_some_and(|it| it.1 == "]"));
    let text = frame.map_or(text, |(text, _)| text).trim_end_matches('[');
    text.strip_suffix("[GSS:SJ]").unwrap_or(text).trim_end_matches(['█', ' '])
}

pub(super) struct Snapshot<'a> {
    pub packet: Packet,
    pub tree: Node<'a>,
    /// The tick of the end that wrote the record.
    pub local_tick: Option<u32>,
}

impl<'a> Snapshot<'a> {
    fn new(bits: u32, tick: Option<u32>, id: Option<u8>, parts: Vec<Node<'a>>) -> Self {
        let packet = Packet::new(Direction::Down, bits.div_ceil(8));
        let packet = packet.with_tick(tick).with_sequence(id.map(Sequence::from));
        let tree = Node { children: parts, ..Node::new(LabelKind::Message, "Snapshot", bits) };
        Self { packet, tree, local_tick: tick }
    }

    fn with_categories(mut self) -> Self {
        let bits = self.tree.claimed();
        self.packet.categories.extend((bits > 0).then_some((Category::ENTITIES, bits)));
        self
    }
}

/// A server's record, and what follows it. A snapshot that the server gave up on has no footer.
pub(super) fn sent<'a>(
    record: &'a str,
    types: &'a GhostTypes,
    faults: &mut Faults,
) -> Option<(Snapshot<'a>, &'a str)> {
    let is_early = first_line(record).0.contains("] Protocol:");
    let footer_at = if is_early {
        record.find("Despawn: ")
    } else {
        record.find("B on ServerTick:").and_then(|at| record[..at].rfind(">>"))
    };
    let Some((body, footer)) = footer_at.map(|at| record.split_at(at)) else {
        let given_up = ["Failed to finish writing", ">> Failed", ">> Aborted", "FATAL:"];
        if !given_up.iter().any(|words| record.contains(words)) {
            faults.add_cut("a snapshot record ends before its size");
        }
        return None;
    };
    let (footer, rest) = first_line(footer);
    let size = match is_early {
        true => after(footer, "Update:").and_then(|updates| after(updates, " ")),
        false => after(footer, ">>"),
    };
    let size = size.and_then(number::<u64>).filter(|(_, unit)| unit.starts_with('B'));
    let Some((bytes, _)) = size else {
        faults.cut = rest.is_empty();
        faults.add(footer, "expected the snapshot's size, such as `310B`");
        return None;
    };
    let bits = faults.within_limit(footer, bytes.saturating_mul(8))?;

    let mut ghosts = Ghosts::read(body, types, faults);
    // These releases do not say when they take back the ghost that did not fit.
    if is_early && number_after(footer, "Update:") == ghosts.count().checked_sub(1) {
        ghosts.keep(ghosts.count().saturating_sub(1));
    }
    let attempt = body.rsplit("[SendEntities]").next().unwrap_or(body);
    let despawns = after(attempt, "[Despawn] Sending:").and_then(|it| number_after(it, "B ("));
    let despawns = despawns.map(|bits| Node::new(LabelKind::Group, "despawns", bits));

    let facts = if is_early { first_line(body).0 } else { footer };
    let tick = after(facts, "Tick:").and_then(|tick| faults.tick(tick));
    let parts = despawns.into_iter().chain(ghosts.all).collect();
    let mut snapshot = Snapshot::new(bits, tick, number_after(facts, "SSId:"), parts);
    if !snapshot.tree.fit() {
        faults.add(footer, OVERFULL);
    }
    Some((snapshot.with_categories(), rest))
}

/// A client's record. It states no size, so that of its ghosts stands in.
pub(super) fn received<'a>(
    record: &'a str,
    types: &'a GhostTypes,
    faults: &mut Faults,
) -> Option<Snapshot<'a>> {
    let head = first_line(record).0;
    let Some(tick) = after(head, "SnapshotTick:").or_else(|| after(head, "ServerTick:")) else {
        faults.cut = head.len() == record.len();
        faults.add(head, "expected the snapshot's tick");
        return None;
    };
    let tick = faults.tick(tick);
    let ghosts = Ghosts::read(record, types, faults);
    let updates = number_after(record, " Updates:").or_else(|| number_after(record, " Update:"));
    faults.cut = updates.is_some_and(|updates: usize| ghosts.count() < updates);
    let bits = ghosts.all.iter().map(|ghost| u64::from(ghost.bits)).sum();
    let bits = faults.within_limit(head, bits)?;
    let mut snapshot = Snapshot::new(bits, tick, number_after(head, "SSId:"), ghosts.all);
    snapshot.local_tick =
        number_after(head, "[ST:").or_else(|| number_after(head, "[PredictedTick:"));
    Some(snapshot.with_categories())
}
