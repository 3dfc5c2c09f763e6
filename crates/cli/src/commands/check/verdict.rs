//! Checks one limit.

use tickscope_analysis::diff::{Measure, Run, Unit};
use tickscope_analysis::doctor::{self, Cause};
use tickscope_model::text::nearest;

use super::Facts;
use super::budget::{Limit, Subject};
use super::glob::{self, Glob, Match};
use super::quantity::Quantity;

/// A figure that equals its limit must not break it by the rounding of a float.
const ROUNDING: f64 = 1e-12;

#[derive(serde::Serialize)]
pub struct Verdict<'a> {
    pub key: &'a str,
    pub line: usize,
    pub status: Status,
    pub unit: Unit,
    pub limit: f64,
    pub value: Option<f64>,
    pub over_by: Option<f64>,
    pub over_percent: Option<f64>,
    /// Where the value is from, or why there is none.
    pub detail: Option<String>,
    #[serde(skip)]
    pub quantity: &'a Quantity,
}

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Unchecked,
    Broken,
    Holds,
}

/// A value and where it is from, or why there is none.
type Reading = Result<(f64, String), String>;

impl<'a> Verdict<'a> {
    pub fn new(limit: &'a Limit, facts: &Facts) -> Self {
        let Quantity { value: most, unit, .. } = limit.most;
        let reading = match limit.subject {
            Subject::Figure(measure) => figure(measure, &facts.run),
            Subject::Findings(cause) => findings(cause, &facts.doctor),
            Subject::Ledger => ledger(&limit.key, unit, &facts.run),
        };
        let value = reading.as_ref().ok().map(|&(value, _)| value);
        let over_by = value.map(|value| value - most).filter(|&over| over > most * ROUNDING);
        Self {
            key: &limit.key,
            line: limit.line,
            status: match (value, over_by) {
                (None, _) => Status::Unchecked,
                (_, Some(_)) => Status::Broken,
                _ => Status::Holds,
            },
            unit,
            limit: most,
            value,
            over_by,
            over_percent: over_by.filter(|_| most > 0.0).map(|over| over * 100.0 / most),
            detail: Some(reading.map_or_else(|why| why, |(_, detail)| detail))
                .filter(|detail| !detail.is_empty()),
            quantity: &limit.most,
        }
    }
}

fn figure(measure: Measure, run: &Run) -> Reading {
    let (value, worst) = measure.worst(&run.summary).ok_or("the recording lacks this figure")?;
    Ok((value, format!("connection {}", worst.name)))
}

pub fn findings(cause: Option<Cause>, report: &doctor::Report) -> Reading {
    if report.connections.is_empty() {
        return Err("the recording has too little play for the doctor".to_owned());
    }
    let found = report.problems().filter(|it| cause.is_none_or(|cause| cause == it.cause));
    let mut names: Vec<_> = found.map(|finding| finding.cause.name()).collect();
    let problems = names.len() as f64;
    // With a direction, the other direction was checked.
    let mut blind = report.not_checked.iter().filter(|it| it.direction.is_none());
    if let Some(blind) = blind.find(|it| Some(it.cause) == cause && names.is_empty()) {
        return Err(format!("the recording cannot show this: it needs {}", blind.needs));
    }
    names.sort_unstable();
    names.dedup();
    Ok((problems, names.join(", ")))
}

pub fn ledger(pattern: &str, unit: Unit, run: &Run) -> Reading {
    let root = &run.ledger.root;
    let found = Glob::new(pattern).find(root);
    let size = |it: &Match<'_>| match unit {
        Unit::Bits => it.node.mean_bits.unwrap_or(0.0),
        _ => it.node.bits as f64,
    };
    let most = found.iter().max_by(|one, other| size(one).total_cmp(&size(other)));
    let most = most.ok_or_else(|| no_match(pattern, run))?;
    let bits: f64 = found.iter().map(size).sum();
    let value = match unit {
        Unit::Bits => most.node.mean_bits,
        Unit::Percent => Some(bits * 100.0 / root.bits as f64),
        _ => Some(bits / run.connection_seconds()),
    };
    let value = value.filter(|value| value.is_finite());
    let detail = match found.len() {
        1 if most.path == pattern => String::new(),
        1 => most.path.clone(),
        paths => format!("{paths} paths, the largest {}", most.path),
    };
    Ok((value.ok_or("the recording is too short to have this figure")?, detail))
}

fn no_match(pattern: &str, run: &Run) -> String {
    let mut all = Vec::new();
    glob::every(&run.ledger.root, "", &mut all);
    let last = pattern.rsplit('/').next().unwrap_or(pattern);
    let same_name = all.iter().filter(|it| it.node.name.eq_ignore_ascii_case(last));
    let same_name: Vec<_> = same_name.map(|it| it.path.as_str()).collect();
    let near = nearest(pattern, same_name.iter().copied()).or(same_name.first().copied());
    let hint = match near.or_else(|| nearest(pattern, all.iter().map(|it| it.path.as_str()))) {
        _ if run.ledger.dearest_fields.is_empty() => ", which has no fields".to_owned(),
        Some(near) => format!("; did you mean `{near}`?"),
        None => String::new(),
    };
    format!("it matches nothing in the ledger{hint}")
}
