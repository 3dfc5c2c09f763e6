//! The names of ghost types. For the child of a ghost group, a server prints only the type's number.

use std::collections::HashMap;

use tickscope_model::{limits, text};

use super::words::{after, first_line, number, number_after};

/// The types by their numbers, as far as the dump has told.
#[derive(Default)]
pub(super) struct GhostTypes {
    names: HashMap<u16, String>,
    /// What the types are called that the dump has numbered and not named.
    stand_ins: HashMap<u16, String>,
}

impl GhostTypes {
    /// Learns the types that a record names or numbers.
    pub fn learn(&mut self, record: &str) {
        let signs = ["[SerializeChunk:", "GhostType:", " Type:"];
        for text in signs.into_iter().flat_map(|sign| record.split(sign).skip(1)) {
            match (type_name(text), type_number(text)) {
                ((name, Some(index)), _) => self.add(index, name),
                (_, Some(index)) => {
                    self.stand_ins.entry(index).or_insert_with(|| format!("(ghost type {index})"));
                }
                _ => {}
            }
        }
        self.learn_prefabs(record);
    }

    /// From release 1.5 a server lists the prefabs that the client lacks, in the order of their numbers.
    fn learn_prefabs(&mut self, record: &str) -> Option<()> {
        let (head, lines) = first_line(after(record, "| NewPrefabs:")?);
        let (count, first): (usize, u16) = (number(head)?.0, number_after(head, "LoadedPrefabs:")?);
        let names = lines.lines().skip(1).map_while(|line| {
            let line = line.trim_start().strip_prefix("NewPrefab:")?;
            after(line, " Hash:")?.split_once(" '")?.1.strip_suffix('\'')
        });
        let mut names: Vec<_> = names.collect();
        // A full message drops the pieces that do not fit, so its last line may mix two prefabs.
        if names.len() < count {
            names.pop();
        }
        (first..=u16::MAX).zip(names).for_each(|(index, name)| self.add(index, name));
        Some(())
    }

    fn add(&mut self, index: u16, name: &str) {
        self.names
            .entry(index)
            .or_insert_with(|| text::truncate(name, limits::LABEL_BYTES).to_owned());
    }

    pub fn name(&self, index: u16) -> Option<&str> {
        self.names.get(&index).or(self.stand_ins.get(&index)).map(String::as_str)
    }
}

/// The number that `text` starts with, if that is all that it says of a type.
pub(super) fn type_number(text: &str) -> Option<u16> {
    let (index, rest) = number(text)?;
    (!rest.starts_with(']') && !first_line(rest).0.contains("RelevantGhostCount:")).then_some(index)
}

/// Reads `12] Ship(0), Count:3`, `Ship(0) RelevantGhostCount:3` or `Ship(0/5) RelevantGhostCount:3`.
pub(super) fn type_name(text: &str) -> (&str, Option<u16>) {
    let line = first_line(text).0;
    let chunk = number::<u64>(line).and_then(|(_, rest)| rest.strip_prefix("] "));
    let line = chunk.unwrap_or(line);
    let end = [", Count:", " RelevantGhostCount:"].iter().find_map(|end| line.find(end));
    let title = line[..end.unwrap_or(line.len())].trim();
    let numbered = title.strip_suffix(')').and_then(|title| title.rsplit_once('('));
    // A client's count of types grows as it loads them, and is no part of a name.
    let index = |numbers: &str| numbers.split('/').next()?.parse().ok();
    match numbered.map(|(name, numbers)| (name, index(numbers))) {
        // A prefab may be called `Ship (1)`, but the number that Unity adds has no space before it.
        Some((name, index @ Some(_))) if !name.ends_with(' ') => (name, index),
        _ => (title, None),
    }
}
