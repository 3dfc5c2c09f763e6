//! The doctor's report, for people.

use std::io::{self, Write};

use tickscope_analysis::doctor::{Examined, Finding, NotChecked, Report, Severity};
use tickscope_model::text::printable;

const WIDTH: usize = 100;
const LISTED_SPANS: usize = 5;
const LISTED_CONNECTIONS: usize = 10;

/// Writes the verdict on each connection, and then what could not be checked.
pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    if report.connections.is_empty() {
        return writeln!(
            out,
            "Nothing to examine: no connection has three seconds of steady play."
        );
    }
    let everyones: Vec<_> =
        report.findings.iter().filter(|it| it.connection_id.is_none()).collect();
    if !everyones.is_empty() {
        writeln!(out, "Everyone: {}", verdict(&everyones))?;
        findings(out, &everyones)?;
    }
    let own = |connection: &Examined| -> Vec<_> {
        report.findings.iter().filter(|it| it.connection_id == Some(connection.id)).collect()
    };
    let mut connections: Vec<_> = report.connections.iter().map(|it| (it, own(it))).collect();
    connections.sort_by_key(|(_, own)| own.first().map_or(2, |worst| worst.severity as u8));
    let with_findings = connections.iter().filter(|(_, own)| !own.is_empty()).count();
    let (listed, rest) =
        connections.split_at(LISTED_CONNECTIONS.max(with_findings).min(connections.len()));
    for (connection, own) in listed {
        let verdict = match own.iter().any(|finding| finding.severity == Severity::Problem) {
            true => verdict(own),
            false if connection.healthy => "healthy".to_owned(),
            false => "no problem of its own".to_owned(),
        };
        let vitals = if connection.vitals.is_empty() {
            String::new()
        } else {
            format!(" ({})", connection.vitals)
        };
        writeln!(out, "{}: {verdict}{vitals}", printable(&connection.name))?;
        findings(out, own)?;
    }
    if !rest.is_empty() {
        writeln!(out, "{} more have no problem of their own.", rest.len())?;
    }
    if report.too_short > 0 {
        writeln!(out, "{} more had too little play to examine.", report.too_short)?;
    }
    not_checked(out, report)
}

/// The causes of the worst findings.
fn verdict(findings: &[&Finding]) -> String {
    let mut causes = Vec::new();
    for finding in findings.iter().filter(|finding| finding.severity == findings[0].severity) {
        if !causes.contains(&finding.cause.name()) {
            causes.push(finding.cause.name());
        }
    }
    causes.join(", ")
}

/// A cause that acts both ways is told once.
fn findings(out: &mut dyn Write, findings: &[&Finding]) -> io::Result<()> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    for &finding in findings {
        let is_alike = |group: &&mut Vec<&Finding>| {
            (group[0].cause, group[0].severity) == (finding.cause, finding.severity)
        };
        match groups.iter_mut().find(is_alike) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    for group in &mut groups {
        group.sort_by_key(|finding| finding.direction.map(|direction| direction.index()));
        writeln!(out)?;
        for finding in group.iter() {
            let severity = if finding.severity == Severity::Problem { "PROBLEM" } else { "note" };
            let direction = finding.direction.map(|way| format!(" {way}")).unwrap_or_default();
            writeln!(out, "  {severity}  {}{direction}, {}", finding.cause, when(&finding.spans))?;
            field(out, "evidence", &finding.evidence)?;
            let effects: Vec<_> = finding.effects.iter().map(|it| it.evidence.as_str()).collect();
            if !effects.is_empty() {
                field(out, "effects", &effects.join(", "))?;
            }
        }
        field(out, "ruled out", &group[0].ruled_out)?;
        let mut fixes = Vec::new();
        for sentence in group.iter().flat_map(|it| it.fix.split_inclusive(". ")).map(str::trim) {
            if !fixes.contains(&sentence) {
                fixes.push(sentence);
            }
        }
        field(out, "fix", &format!("[{}] {}", group[0].who.name(), fixes.join(" ")))?;
    }
    if groups.is_empty() { Ok(()) } else { writeln!(out) }
}

fn when(spans: &[[f64; 2]]) -> String {
    let listed = spans.iter().take(LISTED_SPANS).map(|[from, to]| {
        let digits = if to - from < 1.0 { 2 } else { 1 };
        format!("{from:.digits$}-{to:.digits$}")
    });
    let more = spans.len().saturating_sub(LISTED_SPANS);
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    format!("at {} s{more}", listed.collect::<Vec<_>>().join(", "))
}

fn field(out: &mut dyn Write, name: &str, text: &str) -> io::Result<()> {
    wrapped(out, &format!("    {name:<10} "), 15, text)
}

/// A healthy report stays short: it says only how to learn more.
fn not_checked(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    if report.not_checked.is_empty() {
        return Ok(());
    }
    if report.findings.is_empty() {
        let count = report.not_checked.len();
        return writeln!(
            out,
            "Not checked: {count} causes, in whole or in part. --json lists what each needs."
        );
    }
    let mut list = report.not_checked.clone();
    list.sort_by_key(|unchecked| unchecked.needs);
    let name = |it: &NotChecked| {
        it.direction.map_or(it.cause.to_string(), |way| format!("{} {way}", it.cause))
    };
    for group in list.chunk_by(|a, b| a.needs == b.needs) {
        let causes: Vec<_> = group.iter().map(name).collect();
        wrapped(
            out,
            "Not checked: ",
            2,
            &format!("{}. That needs {}.", causes.join(", "), group[0].needs),
        )?;
    }
    Ok(())
}

fn wrapped(out: &mut dyn Write, start: &str, indent: usize, text: &str) -> io::Result<()> {
    let (mut line, mut is_fresh) = (start.to_owned(), true);
    for word in printable(text).split(' ') {
        if !is_fresh && line.chars().count() + 1 + word.chars().count() > WIDTH {
            writeln!(out, "{line}")?;
            (line, is_fresh) = (" ".repeat(indent), true);
        }
        line += if is_fresh { "" } else { " " };
        line += word;
        is_fresh = false;
    }
    writeln!(out, "{line}")
}
