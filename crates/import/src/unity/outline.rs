//! Reads the indented lines in which tickscope's own dumps print a packet's spans.

use tickscope_model::{LabelKind, Value, limits};

use super::commands;
use super::tree::{Node, OVERFULL};
use super::words::{Faults, number, size};

/// A block's own spans go two levels below its line.
const MAX_DEPTH: usize = limits::SPAN_DEPTH - 2;

/// The text of a packet's spans and of its blocks of commands, which come in records of their own.
pub(super) struct Outline {
    bits: u32,
    lines: String,
    blocks: Vec<String>,
}

impl Outline {
    pub fn read(lines: &str, bits: u32, faults: &mut Faults) -> Self {
        if !parse(lines, bits, faults).fit() {
            faults.add(lines, OVERFULL);
        }
        Self { bits, lines: lines.to_owned(), blocks: Vec::new() }
    }

    pub fn add_block(&mut self, record: &str) {
        // More blocks than lines have no place.
        if self.blocks.len() < self.lines.len() / 8 {
            self.blocks.push(record.to_owned());
        }
    }

    /// The spans, with each block in the place of its line.
    pub fn tree(&self) -> Vec<Node<'_>> {
        let mut root = parse(&self.lines, self.bits, &mut Faults::new(&self.lines));
        let blocks = self.blocks.iter().filter_map(|it| commands::block(it, &mut Faults::new(it)));
        place(&mut root, &mut blocks.map(|(block, _)| block.tree).peekable());
        root.fit();
        root.children
    }
}

fn place<'a>(
    node: &mut Node<'a>,
    blocks: &mut std::iter::Peekable<impl Iterator<Item = Node<'a>>>,
) {
    for child in &mut node.children {
        match blocks.next_if(|block| (block.name, block.bits) == (child.name, child.bits)) {
            Some(block) if child.children.is_empty() => *child = block,
            Some(_) => {}
            None => place(child, blocks),
        }
    }
}

fn parse<'a>(lines: &'a str, bits: u32, faults: &mut Faults) -> Node<'a> {
    // The open spans, each with the width of its indent.
    let mut open = vec![(0, Node::new(LabelKind::Group, "", bits))];
    let close = |open: &mut Vec<(usize, Node<'a>)>, indent: usize| {
        while let Some((_, node)) = open.pop_if(|(own, _)| *own >= indent) {
            open.last_mut().into_iter().zip([node]).for_each(|(up, node)| up.1.children.push(node));
        }
    };
    for line in lines.lines() {
        let text = line.trim_start();
        let is_payload =
            text.split_once(": ").is_some_and(|it| u32::from_str_radix(it.0, 16).is_ok());
        let indent = line.len() - text.len();
        if commands::writer(text).is_some() {
            faults.add(text, "this block of commands has lost the line with its time");
            break;
        } else if indent == 0 || text.is_empty() {
            continue;
        }
        let Some(node) = span(text.trim_end(), faults) else {
            if !is_payload {
                faults.cut = lines.ends_with(line);
                faults.add(text, "expected a span, such as `health (7 bits)`");
            }
            continue;
        };
        close(&mut open, indent);
        if open.len() <= MAX_DEPTH {
            open.push((indent, node));
        } else {
            faults.add(text, "spans past the limit of 64 levels count towards the one above");
        }
    }
    close(&mut open, 1);
    open.swap_remove(0).1
}

/// Reads `name #instance = value (12 bits, remark) | annotations`.
fn span<'a>(text: &'a str, faults: &mut Faults) -> Option<Node<'a>> {
    let (title, bits) = text.match_indices(" (").find_map(|(at, _)| {
        let (bits, rest) = size(text[at + 2..].trim_start_matches('~'))?;
        let rest = rest.split_once(')')?.1;
        (rest.is_empty() || rest.starts_with(" | ")).then_some((&text[..at], bits))
    })?;
    let (title, value) =
        title.split_once(" = ").map_or((title, None), |(it, value)| (it, Some(value)));
    let numbered = title.rsplit_once(" #").and_then(|(name, id)| Some((name, id.parse().ok()?)));
    let (name, instance) = numbered.map_or((title, None), |(name, id)| (name, Some(id)));
    let kind = if value.is_some() { LabelKind::Field } else { LabelKind::Group };
    let node = Node::new(kind, name, faults.within_limit(text, bits)?);
    Some(Node { instance, value: value.map(self::value), ..node })
}

fn value(text: &str) -> Value {
    let whole = number(text).filter(|(_, rest)| rest.is_empty()).map(|(it, _)| Value::Int(it));
    let quoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
    whole
        .or_else(|| text.parse().ok().map(Value::Uint))
        .or_else(|| text.parse().ok().map(Value::F64))
        .or_else(|| text.parse().ok().map(Value::Bool))
        .unwrap_or_else(|| Value::Text(quoted.unwrap_or(text).into()))
}
