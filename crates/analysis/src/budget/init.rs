//! Writes a first budget from a recording.

use tickscope_model::numbers::significant;
use tickscope_model::{Direction, LabelKind};

use super::glob;
use super::parse::BudgetError;
use super::verdict::{self, Facts};
use crate::diff::{Measure, Unit};

const HEADROOM: f64 = 1.2;
/// Small shares swing widely from run to run, so a share also gets this many points more.
const SPARE_POINTS: f64 = 1.0;
const FIGURES: [&str; 5] = ["rate", "packet_size", "loss", "choke", "missed_inputs"];
/// Rows of the ledger under this share of all bits are too unsteady to hold to a rate.
const LEAST_PERCENT: f64 = 2.0;
const MOST_ROWS: usize = 20;

pub fn budget(facts: &Facts) -> Result<String, BudgetError> {
    let summary = &facts.run.summary;
    let has_rate = |it: Measure| it.unit() == Unit::BitsPerS && it.worst(summary).is_some();
    if !Measure::all().any(has_rate) {
        return Err(BudgetError("it is too short for a budget: record some seconds".to_owned()));
    }

    let mut text = "# Each limit is a recorded figure and a fifth more; a share gets one point on top.\n\
                    # Link figures hold for every connection; the ledger's rates for the mean one.\n"
        .to_owned();
    for direction in [None, Some(Direction::Down), Some(Direction::Up)] {
        let measures =
            Measure::all().filter(|it| it.direction() == direction && FIGURES.contains(&it.name()));
        let measures = measures.filter(|measure| measure.doubt(summary).is_none());
        let line =
            |it: Measure| Some((it.name().to_owned(), amount(it.worst(summary)?.0, it.unit())));
        section(&mut text, direction.map(Direction::name), measures.filter_map(line));
    }
    let problems = verdict::findings(None, &facts.doctor);
    let problems = problems.map(|(count, _)| ("problems".to_owned(), count.to_string()));
    section(&mut text, Some("findings"), problems.into_iter());

    let mut rows = Vec::new();
    for direction in &facts.run.ledger.root.children {
        glob::every(direction, &format!("{}/", direction.name), &mut rows);
    }
    let is_the_games = |kind| kind != Some(LabelKind::Overhead.name());
    rows.retain(|it| it.node.percent >= Some(LEAST_PERCENT) && is_the_games(it.node.kind));
    rows.sort_by_key(|it| -it.node.bits);
    rows.truncate(MOST_ROWS);
    rows.sort_by(|one, other| one.path.cmp(&other.path));
    let lines = rows.iter().filter_map(|it| {
        let (rate, _) = verdict::ledger(&it.path, Unit::BitsPerS, &facts.run).ok()?;
        Some((quoted(&it.path), amount(rate, Unit::BitsPerS)))
    });
    section(&mut text, Some("ledger"), lines);
    Ok(text)
}

fn section(text: &mut String, name: Option<&str>, lines: impl Iterator<Item = (String, String)>) {
    for (index, (key, amount)) in lines.enumerate() {
        if index == 0 {
            text.push('\n');
            text.extend(name.map(|name| format!("[{name}]\n")));
        }
        text.push_str(&format!("{key} = {amount}\n"));
    }
}

fn amount(recorded: f64, unit: Unit) -> String {
    let most = recorded * HEADROOM;
    let (number, unit) = match unit {
        Unit::Percent => ((most + SPARE_POINTS).min(100.0), "%"),
        Unit::Bits => ((most / 8.0).ceil(), "B"),
        _ if most >= 8e3 => (most / 8e3, "kB/s"),
        _ => (most / 8.0, "B/s"),
    };
    format!("\"{} {unit}\"", significant(number, 3, f64::ceil))
}

/// A TOML string that is safe to print.
fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.to_string(),
        _ if character.is_alphanumeric() => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
