//! The lines beneath the live graph.

use tickscope_analysis::doctor::{Finding, Severity, Verdict};
use tickscope_live::{Row, Status};
use tickscope_model::ConnectionId;
use tickscope_model::numbers::{interval, known, millis, percent, plural, seconds};

use crate::table::Table;

const LISTED_CONNECTIONS: usize = 6;
/// The lines for findings. They are always there, so that the graph keeps still.
const FINDING_LINES: usize = 4;

/// The connections if there are several, and the doctor's word on the one that is `shown`.
pub fn lines(status: &Status, shown: Option<ConnectionId>) -> Vec<String> {
    let Some(place) = status.rows.iter().position(|row| Some(row.id) == shown) else {
        return Vec::new();
    };
    let row = &status.rows[place];
    let mut lines = vec![verdict(status, row)];
    let findings = status.report.findings.iter();
    let mut findings: Vec<_> =
        findings.filter(|it| it.connection_id.is_none_or(|id| id == row.id)).collect();
    let end = |finding: &Finding| finding.spans.last().map_or(0, |span| span[1] as i64);
    findings.sort_by_key(|finding| (finding.severity, -end(finding)));
    lines.extend(findings.iter().map(|finding| headline(finding)));
    lines.extend(
        findings.first().map(|worst| format!("fix      [{}] {}", worst.who.name(), worst.fix)),
    );
    lines.resize(1 + FINDING_LINES, String::new());
    if status.rows.len() > 1 {
        lines.extend(list(status, place));
    }
    lines
}

/// A finding on one line, with its latest time.
pub fn headline(finding: &Finding) -> String {
    let severity = if finding.severity == Severity::Problem { "PROBLEM" } else { "note   " };
    let direction = finding.direction.filter(|_| finding.alternatives.is_empty());
    let direction = direction.map(|way| format!(" {way}")).unwrap_or_default();
    let when = finding.spans.last().map(|&[from, to]| format!(" at {} s", interval(from, to)));
    format!(
        "{severity}  {}{direction}{}: {}",
        finding.name(),
        when.unwrap_or_default(),
        finding.evidence
    )
}

fn verdict(status: &Status, row: &Row) -> String {
    let protocol = row.figures.protocol.as_ref().map(|name| format!("{name}: "));
    let examined = status.report.connections.iter().find(|examined| examined.id == row.id);
    let words = examined.map_or("the doctor needs three seconds of steady play".to_owned(), |it| {
        match (it.verdict, it.needs) {
            (Verdict::Healthy, _) => format!("healthy so far ({})", it.vitals),
            (_, Some(needs)) => {
                format!("no problem shows ({}), but to be sure needs {needs}", it.vitals)
            }
            _ => it.vitals.clone(),
        }
    });
    let state = state(row).map(|state| state + "   ");
    [state, protocol, Some(words)].into_iter().flatten().collect()
}

fn state(row: &Row) -> Option<String> {
    let silent = row.silent_for.map(|time| format!("SILENT for {}", seconds(time.as_secs_f64())));
    silent.or(row.figures.close_reason.as_ref().map(|reason| format!("ended: {reason}")))
}

/// The page of the list that has the row at `place`.
fn list(status: &Status, place: usize) -> Vec<String> {
    let heading = match status.players {
        1 => plural(status.rows.len(), "connection"),
        players => format!("{}, worst first", plural(players, "player")),
    };
    let mut table = Table::new("<<<>>><");
    table.row(["", &heading, "protocol", "round trip", "lost down", "lost up", ""]);
    let page = status.rows.iter().enumerate().skip(place - place % LISTED_CONNECTIONS);
    for (index, row) in page.take(LISTED_CONNECTIONS) {
        let figures = &row.figures;
        let problems = row.problems.iter().map(|cause| cause.name().to_owned());
        table.row([
            if index == place { ">" } else { "" }.to_owned(),
            figures.name.clone(),
            known(figures.protocol.clone(), String::from),
            known(figures.rtt_ms, |rtt| millis(rtt.p50)),
            known(figures.down.loss_percent, percent),
            known(figures.up.loss_percent, percent),
            state(row).into_iter().chain(problems).collect::<Vec<_>>().join(", "),
        ]);
    }
    let mut text = Vec::new();
    table.write(&mut text, 0).expect("memory takes all that is written");
    String::from_utf8_lossy(&text).lines().map(str::to_owned).collect()
}
