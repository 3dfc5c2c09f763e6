//! Reads `[CSS]` and `[CRS]` records: a head, sized lines, the inputs, more sized lines, a total.

use tickscope_model::{LabelInfo, LabelKind, Level, Role, Value};

use super::tree::{Node, OVERFULL};
use super::words::{Faults, after, first_line, number, number_after, size};

const HEADER: [&str; 4] =
    ["stableHash", "commandSize", "autoCommandTargetGhost", "numCommandsToSend"];
const FOOTER: [&str; 4] = ["payloadTicks", "payload", "changeBits", "flush"];

/// The end that wrote the record that `text` starts with.
pub(super) fn writer(text: &str) -> Option<Role> {
    match text.get(..6)? {
        "[CSS][" => Some(Role::Client),
        "[CRS][" => Some(Role::Server),
        _ => None,
    }
}

/// A record of one line, which says why no block was sent or taken; and what follows it.
pub(super) fn remark(text: &str) -> Option<(Level, &str, &str)> {
    let line = first_line(text).0;
    let (level, ends): (_, &[_]) =
        if line.contains("] No data for ") || line.contains("] Already sent input for ") {
            (Level::Debug, &["ignoring."])
        } else if line.contains(" sent input for ghostId ") {
            (Level::Warning, &["!", "Server."])
        } else {
            return None;
        };
    let end = ends.iter().filter_map(|end| Some(line.find(end)? + end.len())).min();
    let (remark, rest) = text.split_at(end.unwrap_or(line.len()));
    Some((level, remark, rest))
}

/// The inputs of one type for one entity, in one packet.
pub(super) struct Block<'a> {
    pub tree: Node<'a>,
    /// The same at both ends.
    pub stream: u32,
    /// The tick of the end that wrote the record.
    pub tick: Option<u32>,
    /// The valid ticks of its inputs, newest first.
    pub inputs: Vec<u32>,
    /// The server did not take its inputs.
    pub refused: bool,
}

struct Entry<'a> {
    tick: Option<u32>,
    text: &'a str,
    changed: Option<bool>,
    tick_bits: u32,
    data_bits: u32,
}

/// Reads the block that `record` starts with, and gives what follows its total.
pub(super) fn block<'a>(record: &'a str, faults: &mut Faults) -> Option<(Block<'a>, &'a str)> {
    let sent = writer(record)? == Role::Client;
    let verb = if sent { "] Sent for " } else { "] Received command packet " };
    let Some((title, _)) = first_line(record).0[6..].split_once(verb) else {
        faults.cut = !record.trim_end().contains('\n');
        faults.add(record, "this is no known kind of [CSS] or [CRS] record");
        return None;
    };
    let mut rules = record.match_indices("---").map(|(at, _)| record.split_at(at));
    let total = rules.find_map(|(body, rule)| Some((body, size(&rule[3..])?)));
    let Some((body, (bits, rest))) = total.filter(|(body, _)| body.len() > 6 + title.len()) else {
        match after(record, "---").map(str::trim_start).filter(|total| !total.is_empty()) {
            Some(total) => faults.add(total, "expected the record's total, such as `208 bits`"),
            None => faults.add_cut("a command record ends before its total"),
        }
        faults.cut = true;
        return None;
    };
    let bits = faults.within_limit(rest, bits)?;

    let (name, hash) = match title.rsplit_once(':') {
        Some((name, hash)) if hash == "??" || hash.parse::<u64>().is_ok() => (name, hash),
        _ => (title, title),
    };
    let body = &body[6 + title.len()..];
    let footer_at = body.rfind("| payloadTicks:").filter(|_| sent).unwrap_or(body.len());
    let (body, footer) = body.split_at(footer_at);
    let (header, entries) = entries(body, sent, faults);
    let mut tree = Node::new(LabelKind::Commands, name, bits);
    tree.instance = hash.parse().ok();
    let mut tick = describe(&mut tree, header, sent, faults);
    let refused = first_line(after(body, "\n\t| refused:").unwrap_or_default()).0;
    if sent {
        if let Some(count) = after(header, "numCommandsToSend(")
            && number(count).is_none_or(|(count, _): (usize, _)| count != entries.len())
        {
            faults.add(count, "the record does not have as many inputs as this line says");
        }
        tree.children.extend(sized_lines(header, HEADER, faults));
        add_sent_inputs(&mut tree, &entries, sized_lines(footer, FOOTER, faults));
    } else {
        tick = arrival(header, entries.first().and_then(|newest| newest.tick), faults);
        tree.children
            .extend(tick.map(|it| Node::annotation("arrivalTick", Value::Uint(it.into()))));
        tree.children.extend(entries.iter().map(Entry::unsized_node));
    }
    if !tree.fit() {
        faults.add(rest, OVERFULL);
    }

    let ghost: u32 = number_after(header, "|id:").unwrap_or(0);
    let stream = hash.bytes().fold(ghost, |sum, byte| sum.wrapping_mul(31) ^ u32::from(byte));
    let inputs = entries.iter().filter_map(|entry| entry.tick).collect();
    Some((Block { tree, stream, tick, inputs, refused: !refused.is_empty() }, rest))
}

/// Adds what the record's first line says, and gives its target tick.
fn describe(tree: &mut Node, header: &str, sent: bool, faults: &mut Faults) -> Option<u32> {
    let target =
        faults.tick_after(header, if sent { "inputTargetTick:" } else { "targeting tick" });
    let entity = after(header, "Entity(").unwrap_or_default();
    let spawn = number_after(header, ",st:").map(Value::Uint);
    let facts = [
        ("inputTargetTick", target.map(|tick| Value::Uint(tick.into()))),
        ("entityIndex", number(entity).map(|(index, _)| Value::Int(index))),
        ("entityVersion", number_after(entity, ":").map(Value::Int)),
        ("entityType", number_after(header, "[type:").map(Value::Int)),
        ("entityId", number_after(header, "|id:").map(Value::Int)),
        (
            "spawnTick",
            spawn.or(header.contains(",st:Invalid").then(|| Value::Text("Invalid".into()))),
        ),
        ("isAutoTarget", after(header, "isAutoTarget:").map(|it| Value::Bool(it.starts_with('T')))),
    ];
    let known = facts.into_iter().filter_map(|(name, value)| Some(Node::annotation(name, value?)));
    tree.children.extend(known);
    target
}

/// The server's tick on arrival, which the margin gives too.
fn arrival(header: &str, newest: Option<u32>, faults: &mut Faults) -> Option<u32> {
    let margin = after(header, "margin:").filter(|text| !text.starts_with("??")).and_then(|text| {
        let margin = number::<i32>(text).map(|(margin, _)| margin);
        if margin.is_none() {
            faults.add(text, "expected a margin in ticks");
        }
        margin
    });
    let stated = faults.tick_after(header, "arrivalTick:");
    stated.or_else(|| newest?.checked_add_signed(margin?.checked_neg()?))
}

/// The lines `| name: SIZE`. Only those named `expected` must be so: others may be custom text.
fn sized_lines<'a>(text: &'a str, expected: [&str; 4], faults: &mut Faults) -> Vec<Node<'a>> {
    let lines = text.split("| ").skip(1).filter_map(|line| {
        let (name, value) = first_line(line).0.split_once(':')?;
        let name = expected
            .iter()
            .find(|it| name.split('(').next() == Some(it))
            .map_or(name, |it| &name[..it.len()]);
        let is_sized = expected.contains(&name) || size(value).is_some();
        Some(Node::overhead(name, is_sized.then(|| faults.size(value))??))
    });
    lines.collect()
}

/// Finds `[b]=[`, `[1]=[` and so on. Gives the text before the first, and the inputs.
fn entries<'a>(body: &'a str, sent: bool, faults: &mut Faults) -> (&'a str, Vec<Entry<'a>>) {
    // Where each begins, and where its tick does.
    let mut starts = Vec::new();
    let mut expected = 0;
    for (at, _) in body.match_indices("]=[") {
        let name = body[..at].trim_end_matches(|it: char| it.is_ascii_digit() || it == 'b');
        let index = match &body[name.len()..at] {
            "b" => Some(0),
            digits => digits.parse::<u16>().ok().map(u32::from),
        };
        // An input's own text may hold an array, but hardly one with a tick and a bar.
        let rest = &body[at + 3..];
        let has_tick = number::<u64>(rest).is_some_and(|(_, rest)| rest.starts_with('|'));
        let is_alone = name.trim_end_matches(['[', ' ', '\t']).ends_with('\n');
        let is_entry =
            name.ends_with('[') && (has_tick || is_alone || rest.starts_with("Invalid|"));
        let Some(index) = index.filter(|&index| is_entry && index >= expected) else { continue };
        if index > expected {
            faults.add(rest, "an input is missing before this one");
        }
        starts.push((name.len() - 1, at + 3, index));
        expected = index + 1;
    }
    if starts.is_empty() {
        faults.add(&body[body.trim_end().len()..], "the record has no input");
    }
    let ends = starts.iter().skip(1).map(|next| next.0).chain([body.len()]);
    let entries = starts.iter().zip(ends).map(|(&(_, start, index), end)| {
        Entry::read(&body[start.min(end)..end], index == 0, sent, faults)
    });
    (&body[..starts.first().map_or(body.len(), |first| first.0)], entries.collect())
}

impl<'a> Entry<'a> {
    /// Reads from the tick on.
    fn read(line: &'a str, is_newest: bool, sent: bool, faults: &mut Faults) -> Self {
        let tick = faults.tick(line);
        let text_end = match (is_newest, sent) {
            (true, true) => line.rfind("] (tick:"),
            (true, false) => first_line(line).0.rfind(']').or_else(|| line.rfind(']')),
            (false, _) => line.rfind("] (cb:"),
        };
        if text_end.is_none() {
            faults.add(line, "an input's line is not whole");
        }
        let (text, sizes) = line.split_at(text_end.unwrap_or(line.len()));
        let text = text.split_once('|').map_or("", |(_, text)| text);
        let changed = number_after::<u8>(sizes, "(cb:").map(|bit| bit != 0);
        let mut entry = Self { tick, text, changed, tick_bits: 0, data_bits: 0 };
        if sent {
            // The Δ of `tΔ` is whatever a release or an editor has made of it.
            let tick_size = after(sizes, "(t").and_then(|rest| after(rest, ":"));
            entry.tick_bits = faults.size(tick_size.unwrap_or(sizes)).unwrap_or(0);
            let data = after(sizes, "(data:").or((changed != Some(false)).then_some(sizes));
            entry.data_bits = data.and_then(|data| faults.size(data)).unwrap_or(0);
        }
        entry
    }

    fn node(&self, kind: LabelKind, name: &'a str, change_bits: u32) -> Node<'a> {
        let mut node = Node { instance: self.tick.map(u64::from), ..Node::new(kind, name, 0) };
        node.children.extend(self.changed.map(|changed| Node {
            value: Some(Value::Bool(changed)),
            ..Node::overhead("changeBit", change_bits)
        }));
        node.children.push(Node::annotation("text", Value::Text(self.text.into())));
        node
    }

    /// As an annotation, so that the ledger does not show an unknown size as 0.
    fn unsized_node(&self) -> Node<'a> {
        self.node(LabelKind::Annotation, "input", 0)
    }

    fn sized_node(&self) -> Node<'a> {
        let name = if self.changed.is_none() { "baseline" } else { "redundant" };
        let mut node = self.node(LabelKind::Group, name, 1);
        node.children.insert(0, Node::overhead("tick", self.tick_bits));
        if self.data_bits > 0 {
            node.children.push(Node::new(LabelKind::Field, "data", self.data_bits));
        }
        Node { bits: node.claimed(), ..node }
    }
}

/// The footer sums up the inputs' lines. Where the two disagree, as in Unity's manual, it is the
/// footer that goes with the total.
fn add_sent_inputs<'a>(tree: &mut Node<'a>, entries: &[Entry<'a>], mut footer: Vec<Node<'a>>) {
    footer.retain(|line| FOOTER.contains(&line.name));
    let sum = |bits: fn(&Entry) -> u32| entries.iter().map(bits).map(u64::from).sum::<u64>();
    let agrees = footer.iter().all(|line| match line.name {
        "payloadTicks" => sum(|entry| entry.tick_bits) == u64::from(line.bits),
        "payload" => sum(|entry| entry.data_bits) == u64::from(line.bits),
        "changeBits" => sum(|entry| entry.changed.is_some().into()) == u64::from(line.bits),
        _ => true,
    });
    if agrees {
        footer.retain(|line| line.name == "flush");
    }
    tree.children.extend(entries.iter().map(if agrees {
        Entry::sized_node
    } else {
        Entry::unsized_node
    }));
    tree.children.extend(footer.into_iter().filter(|line| line.bits > 0).map(
        |line| match line.name {
            "flush" => Node { name: LabelInfo::PADDING, ..line },
            "payload" => Node { kind: LabelKind::Field, ..line },
            _ => line,
        },
    ));
}
