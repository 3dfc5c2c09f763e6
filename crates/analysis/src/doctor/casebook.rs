//! Gathers the findings of all connections, and of all stretches of a long recording.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tickscope_model::{ConnectionId, Direction, Role};

use super::case::Case;
use super::notebook::Notebook;
use super::spans::{Span, Spans};
use super::{Cause, Examined, Finding, NotChecked, Report, Severity, Who, vitals, words};

const MAX_CONNECTIONS: usize = 10_000;
const MAX_SPANS: usize = 1_000;
/// What this share of a server's players have at one time is everyone's.
const EVERYONE: f64 = 0.75;

#[derive(Clone, Debug, Default)]
pub(super) struct Casebook {
    files: BTreeMap<ConnectionId, File>,
    not_checked: Vec<NotChecked>,
    /// What the bystanders' recording cannot show, so that they are no witnesses of it.
    unwitnessed: Vec<NotChecked>,
    pub too_short: u64,
}

/// All that is known of one connection.
#[derive(Clone, Debug)]
struct File {
    name: String,
    /// The server's recording has it, beside any other players.
    on_server: bool,
    /// It is only there for the others to be compared with.
    is_bystander: bool,
    play: Span,
    packets: usize,
    vitals: String,
    findings: Vec<Found>,
}

/// A finding, with the stretch that its evidence describes if it has spans in others too.
#[derive(Clone, Debug)]
struct Found {
    finding: Finding,
    worst: (Span, f64),
    recurs: bool,
}

impl Casebook {
    pub fn knows(&self, id: ConnectionId) -> bool {
        self.files.contains_key(&id)
    }

    pub fn add(&mut self, id: ConnectionId, case: &Case, notebook: Notebook) {
        add_new(&mut self.not_checked, &notebook.not_checked);
        self.file(id, case, notebook, false);
    }

    pub fn add_bystander(&mut self, id: ConnectionId, case: &Case, notebook: Notebook) {
        add_new(&mut self.unwitnessed, &notebook.not_checked);
        self.file(id, case, notebook, true);
    }

    fn file(&mut self, id: ConnectionId, case: &Case, notebook: Notebook, is_bystander: bool) {
        if self.files.len() >= MAX_CONNECTIONS && !self.knows(id) {
            self.make_room();
        }
        let file = self.files.entry(id).or_insert_with(|| File {
            name: case.info.name.clone(),
            on_server: case.ends().any(|end| end.role == Role::Server),
            is_bystander,
            play: case.play,
            packets: 0,
            vitals: String::new(),
            findings: Vec::new(),
        });
        file.play = Span::new(file.play.from.min(case.play.from), file.play.to.max(case.play.to));
        let packets = case.flows.iter().map(|flow| flow.updates.len()).sum::<usize>();
        if packets >= file.packets {
            (file.packets, file.vitals) = (packets, vitals::describe(case));
        }
        notebook.into_findings().for_each(|finding| file.add(finding, case.play));
    }

    /// Forgets the quarter of the connections that have least to tell.
    fn make_room(&mut self) {
        let files = self.files.iter().map(|(&id, file)| (file.findings.len(), file.packets, id));
        let mut files: Vec<_> = files.collect();
        files.sort_unstable();
        for (.., id) in &files[..MAX_CONNECTIONS / 4] {
            self.files.remove(id);
        }
    }

    pub fn report(self) -> Report {
        let mut findings = Vec::new();
        for (&id, file) in &self.files {
            findings.extend(file.findings.iter().map(|found| found.finish(id, file)));
        }
        let players: Vec<_> = self.files.values().filter(|file| file.on_server).collect();
        let mut findings = self.tell_one_from_everyone(findings, &players);
        findings.retain(|it| it.connection_id.is_none_or(|id| !self.files[&id].is_bystander));
        findings.sort_by(|a, b| {
            a.severity.cmp(&b.severity).then(b.duration().total_cmp(&a.duration()))
        });

        let mut files: Vec<_> = self.files.iter().filter(|it| !it.1.is_bystander).collect();
        files.sort_by_key(|(_, file)| Reverse(file.packets));
        let connections = files.into_iter().map(|(&id, file)| {
            let suffers = |finding: &Finding| match finding.connection_id {
                Some(of) => of == id,
                None => file.on_server && spans_of(finding).touches(file.play),
            };
            let healthy =
                !findings.iter().any(|it| it.severity == Severity::Problem && suffers(it));
            Examined { id, name: file.name.clone(), healthy, vitals: file.vitals.clone() }
        });
        let connections: Vec<_> = connections.collect();
        let not_checked = tidy(self.not_checked, &findings, connections.is_empty());
        Report { findings, not_checked, connections, too_short: self.too_short }
    }

    /// On a server, what most players have at once is the server's, and what one has alone is not.
    fn tell_one_from_everyone(
        &self,
        mut findings: Vec<Finding>,
        players: &[&File],
    ) -> Vec<Finding> {
        let on_server = |it: &Finding| it.connection_id.is_some_and(|id| self.files[&id].on_server);
        findings.sort_by_key(|it| {
            (on_server(it), it.cause, it.direction.map(Direction::index), it.severity)
        });
        let kind = |it: &Finding| (on_server(it), it.cause, it.direction);
        let mut told = Vec::new();
        for group in findings.chunk_by(|a, b| kind(a) == kind(b)) {
            let all: Spans = group.iter().flat_map(spans).collect();
            let is_witnessed = !self.unwitnessed.iter().any(|it| concerns(it, &group[0]));
            let witnesses = players.iter().filter(|file| is_witnessed || !file.is_bystander);
            let present = witnesses.filter(|file| all.touches(file.play)).count();
            if !on_server(&group[0]) || present < 2 {
                told.extend_from_slice(group);
            } else if is_shared(group, &all, present) {
                told.push(everyones(group, &all, present));
            } else {
                told.extend(
                    group
                        .iter()
                        .map(|finding| ones_own(finding, present - group.len().min(present))),
                );
            }
        }
        told
    }
}

fn add_new(list: &mut Vec<NotChecked>, more: &[NotChecked]) {
    for new in more {
        if !list.iter().any(|it| (it.cause, it.direction) == (new.cause, new.direction)) {
            list.push(*new);
        }
    }
}

fn concerns(unchecked: &NotChecked, finding: &Finding) -> bool {
    unchecked.cause == finding.cause
        && finding.direction.zip(unchecked.direction).is_none_or(|(a, b)| a == b)
}

fn is_shared(group: &[Finding], all: &Spans, present: usize) -> bool {
    let at_once =
        group.iter().map(Finding::duration).sum::<f64>() >= 0.4 * all.length() * group.len() as f64;
    let most = group.len() as f64 >= EVERYONE * present as f64;
    group.len() >= 2 && (is_the_servers(&group[0]) || (most && at_once))
}

fn is_the_servers(finding: &Finding) -> bool {
    matches!(finding.cause, Cause::ServerHitch | Cause::ServerTimer | Cause::RecorderOverflow)
}

fn everyones(group: &[Finding], all: &Spans, present: usize) -> Finding {
    let mut finding = Finding { connection: None, connection_id: None, ..group[0].clone() };
    let whose = group[0].connection.as_deref().unwrap_or_default();
    finding.spans = all.iter().take(MAX_SPANS).map(|span| [span.from, span.to]).collect();
    finding.evidence =
        format!("{} of {present} players at once. For {whose}: {}", group.len(), finding.evidence);
    if finding.who == Who::Player {
        finding.who = Who::Operator;
        if !matches!(finding.cause, Cause::Choke | Cause::ShortInterp) {
            finding.fix =
                "Look at what these players share: the server's own link, its host and its \
                           region."
                    .to_owned();
        }
    }
    finding
}

fn ones_own(finding: &Finding, spared: usize) -> Finding {
    let mut finding = finding.clone();
    let others = words::count(spared, "other player");
    if finding.cause == Cause::ServerHitch && spared > 0 {
        finding.severity = Severity::Note;
        finding.ruled_out = format!("Not the whole server: it went on sending to {others}.");
    } else if spared > 0 {
        finding.ruled_out += &format!(" Not the server or its link: {others} did not have it.");
    }
    finding
}

impl File {
    fn add(&mut self, mut finding: Finding, stretch: Span) {
        let worst = (stretch, finding.duration());
        let is_same = |it: &&mut Found| {
            (it.finding.cause, it.finding.direction) == (finding.cause, finding.direction)
        };
        let Some(found) = self.findings.iter_mut().find(is_same) else {
            return self.findings.push(Found { finding, worst, recurs: false });
        };
        if finding.severity != found.finding.severity {
            if finding.severity == Severity::Problem {
                *found = Found { finding, worst, recurs: false };
            }
            return;
        }
        let all: Spans = spans(&found.finding).chain(spans(&finding)).collect();
        found.recurs |= all.length() > worst.1.max(found.worst.1) + 0.01;
        if worst.1 > found.worst.1 {
            found.worst = worst;
            std::mem::swap(&mut found.finding, &mut finding);
        }
        found.finding.spans = all.iter().take(MAX_SPANS).map(|span| [span.from, span.to]).collect();
    }
}

impl Found {
    fn finish(&self, id: ConnectionId, file: &File) -> Finding {
        let mut finding = self.finding.clone();
        (finding.connection, finding.connection_id) = (Some(file.name.clone()), Some(id));
        if self.recurs {
            let Span { from, to } = self.worst.0;
            finding.evidence =
                format!("At worst, from {from:.0} s to {to:.0} s: {}", finding.evidence);
        }
        finding
    }
}

fn spans(finding: &Finding) -> impl Iterator<Item = Span> {
    finding.spans.iter().map(|&[from, to]| Span::new(from, to))
}

fn spans_of(finding: &Finding) -> Spans {
    spans(finding).collect()
}

/// Leaves out what was found after all, and makes one line of a cause's two directions.
fn tidy(
    mut list: Vec<NotChecked>,
    findings: &[Finding],
    nothing_examined: bool,
) -> Vec<NotChecked> {
    if nothing_examined {
        let needs = "a longer recording: ten seconds of play, or better a minute";
        return Cause::ALL
            .iter()
            .map(|&cause| NotChecked { cause, direction: None, needs })
            .collect();
    }
    list.retain(|it| !findings.iter().any(|found| concerns(it, found)));
    list.sort_by_key(|it| (it.cause, it.direction.map(Direction::index)));
    list.dedup_by(|next, kept| {
        kept.direction = kept.direction.filter(|_| next.cause != kept.cause);
        next.cause == kept.cause
    });
    list
}
