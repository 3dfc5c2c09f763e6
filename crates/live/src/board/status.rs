//! How things stand at one second: which connection is the game, and which player is worst off.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tickscope_analysis::doctor::{Cause, Finding, Report};
use tickscope_analysis::summary::ConnectionReport;
use tickscope_model::{ConnectionId, Direction, Micros, Role};

use super::gate::Gate;

/// A peer is called silent after this long. Games send several times a second.
const SILENT: Micros = Micros::SECOND;
/// A connection that has had no packet either way for this long makes way for any other.
const GONE: Micros = Micros::from_secs(10);
/// A problem counts against a player for this long after it, in seconds.
const RECENT_S: f64 = 30.0;
/// Round trips are ranked in steps of this many milliseconds, so that the list keeps still.
const RTT_STEP_MS: f64 = 20.0;
/// What these carry is as often a call or a web page as a game.
const CARRIERS: [&str; 3] = ["rtp", "tcp", "tls"];

/// The figures and findings of a running game at one moment.
#[derive(Debug, Default)]
pub struct Status {
    /// The moment.
    pub time: Micros,
    /// The game's players, worst first, and then all other connections.
    pub rows: Vec<Row>,
    /// How many of the rows are the game's players.
    pub players: usize,
    /// The doctor's report on all connections, from their start.
    pub report: Arc<Report>,
}

/// One connection.
#[derive(Debug)]
pub struct Row {
    /// Its number.
    pub id: ConnectionId,
    /// Its figures from its start, as `summary` has them.
    pub figures: ConnectionReport,
    /// For how long nothing has come from the other end, if that is a second or more.
    pub silent_for: Option<Micros>,
    /// Its own problems of the last half minute.
    pub problems: Vec<Cause>,
    is_gone: bool,
}

impl Status {
    pub(super) fn new(
        time: Micros,
        connections: Vec<ConnectionReport>,
        report: Arc<Report>,
        gate: &Gate,
    ) -> Self {
        let mut problems = FxHashMap::<_, Vec<_>>::default();
        let is_recent = |span: &[f64; 2]| span[1] >= time.as_secs_f64() - RECENT_S;
        for finding in report.problems().filter(|it| it.spans.last().is_some_and(is_recent)) {
            let causes = problems.entry(finding.connection_id).or_default();
            causes.extend(Some(finding.cause).filter(|cause| !causes.contains(cause)));
        }
        let row = |figures: ConnectionReport| {
            let id = ConnectionId(figures.id?);
            let last = gate.last_packets(id).unwrap_or_default();
            let from_peer = if is_server(&figures) { Direction::Up } else { Direction::Down };
            Some(Row {
                id,
                silent_for: last[from_peer.index()].map(|at| time - at).filter(|&it| it >= SILENT),
                problems: problems.remove(&Some(id)).unwrap_or_default(),
                is_gone: last.into_iter().flatten().all(|at| time - at > GONE),
                figures,
            })
        };
        // They come busiest first, and each sort keeps the order of equals.
        let mut rows: Vec<_> = connections.into_iter().filter_map(row).collect();
        rows.sort_by_key(|row| {
            (row.is_gone, !row.speaks_a_games_protocol(), row.problems.is_empty())
        });
        let game = rows.first().map(Row::game);
        let (mut players, others): (Vec<_>, _) =
            rows.into_iter().partition(|row| Some(row.game()) == game);
        players.sort_by_key(|row| (Reverse(row.trouble()), row.id));
        Self {
            time,
            players: players.len(),
            rows: players.into_iter().chain(others).collect(),
            report,
        }
    }

    /// The findings about the game: its players' own, and everyone's.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let players: FxHashSet<_> = self.rows[..self.players].iter().map(|row| row.id).collect();
        let findings = self.report.findings.iter();
        findings.filter(move |finding| finding.connection_id.is_none_or(|id| players.contains(&id)))
    }
}

fn is_server(figures: &ConnectionReport) -> bool {
    figures.role == Some(Role::Server.name())
}

impl Row {
    fn speaks_a_games_protocol(&self) -> bool {
        self.figures.protocol.as_deref().is_some_and(|name| !CARRIERS.contains(&name))
    }

    /// What the players of one game share: they are of this machine's server, or have the same one.
    fn game(&self) -> (bool, Option<String>) {
        (self.is_gone, self.figures.peer.clone().filter(|_| !is_server(&self.figures)))
    }

    fn trouble(&self) -> (bool, usize, u32, u32) {
        let ConnectionReport { down, up, rtt_ms, .. } = &self.figures;
        let loss = [down, up].into_iter().filter_map(|way| way.loss_percent).fold(0.0, f64::max);
        let rtt = rtt_ms.map_or(0.0, |rtt| rtt.p50 / RTT_STEP_MS);
        (self.silent_for.is_some(), self.problems.len(), loss as u32, rtt as u32)
    }
}
