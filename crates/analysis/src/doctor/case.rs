//! One stretch of one connection, laid out for the rules.

use tickscope_model::{ConnectionInfo, Direction, Figure, Labels, Role};

use super::flow::{Basis, Delays, Flow, SilenceKind};
use super::spans::{Span, Spans};
use super::stats::{Point, between, median, quantile};
use super::trace::{Correction, Frame, Settings, Stream, Tick, Trace, Trip};
use crate::link::RttKind;
use crate::meaning;

/// Less play than this decides nothing.
const SHORTEST_PLAY: f64 = 3.0;
const FEWEST_RECORDS: usize = 40;
/// A client that sends nothing for this long, by its packets alone, is loading or idle.
const IDLE: f64 = 1.5;

/// What one end recorded.
#[derive(Clone, Copy)]
pub(super) struct End<'a> {
    pub role: Role,
    pub trace: &'a Trace,
    /// The events of no connection.
    pub shared: &'a Trace,
    /// A packet capture gave the events.
    pub on_the_wire: bool,
}

pub(super) struct Case<'a> {
    pub info: &'a ConnectionInfo,
    /// The recording end, and the server if a client's recording was joined with its own.
    pub own: End<'a>,
    pub peer: Option<End<'a>>,
    /// The trace of whichever end knows most of the inputs' arrival.
    pub commands: &'a Trace,
    pub labels: &'a Labels,
    pub settings: Settings,
    pub flows: [Flow; 2],
    pub play: Span,
    pub loading: Spans,
    /// Where the recording lacks records.
    pub gaps: Spans,
    /// Both of those: no finding rests on these times.
    pub blind: Spans,
    /// The round trips of the best kind that there is, in the order of time.
    pub trips: Vec<Trip>,
    pub frames: Vec<Frame>,
    pub ticks: &'a [Tick],
    pub corrections: &'a [Correction],
    /// The server's tick interval.
    pub tick: Option<f64>,
}

impl<'a> Case<'a> {
    /// None if there is too little play.
    pub fn new(
        info: &'a ConnectionInfo,
        own: End<'a>,
        peer: Option<End<'a>>,
        labels: &'a Labels,
    ) -> Option<Self> {
        let End { trace, shared, .. } = own;
        let play = play(trace)?;
        let loading = loading(trace, play);
        let (unseen, captured_far_away) = uncaptured(own, peer);
        let ends = || [own].into_iter().chain(peer);
        let gaps = ends().flat_map(|end| end.trace.gaps.iter().chain(&end.shared.gaps));
        let gaps: Spans = gaps.chain(&unseen).copied().collect();
        let mut blind: Spans = loading.iter().chain(gaps.widened(0.05, 0.05).iter()).collect();
        let header = f64::from(meaning::header_bytes(info));
        let flows = |blind: &Spans| {
            Direction::BOTH.map(|direction| match direction == info.role.receives() {
                true => Flow::new(direction, &trace.received, true, header, blind),
                false => Flow::new(direction, &trace.sent, captured_far_away, header, blind),
            })
        };
        let mut both = flows(&blind);
        let idle = idle(&both, trace.frames.is_empty() && shared.frames.is_empty());
        if !idle.is_empty() {
            blind = blind.iter().chain(idle).collect();
            both = flows(&blind);
        }

        // What starves in a silence that never ends says nothing about buffers.
        let unheard = both.iter().filter_map(|flow| flow.final_silence(play.to));
        let blind: Spans = blind.iter().chain(unheard).collect();

        let best = trace.trips.iter().map(|trip| trip.kind).min();
        let mut trips: Vec<_> =
            trace.trips.iter().filter(|it| Some(it.kind) == best).copied().collect();
        trips.sort_by(|a, b| a.at.total_cmp(&b.at));
        let in_play = |at: f64| (play.from..=play.to).contains(&at);
        let is_seen = |frame: &&Frame| {
            let span = Span::new(frame.end - frame.duration, frame.end);
            in_play(span.from) && !blind.touches(span)
        };
        let server = peer.unwrap_or(own);
        let ticks = own_or_shared(&server.trace.ticks, &server.shared.ticks);
        let ticks = between(ticks, |tick| tick.at, play.from, play.to);
        let settings = ends().flat_map(|end| [end.trace.settings, end.shared.settings]);
        let settings = settings.fold(Settings::default(), Settings::or);
        let mut case = Self {
            info,
            own,
            peer,
            commands: if server.trace.margins.is_empty() { trace } else { server.trace },
            labels,
            settings,
            flows: both,
            play,
            trips,
            frames: own_or_shared(&trace.frames, &shared.frames)
                .iter()
                .filter(is_seen)
                .copied()
                .collect(),
            ticks,
            corrections: own_or_shared(&trace.corrections, &shared.corrections),
            tick: settings.tick.or_else(|| measured_tick(ticks)),
            loading,
            gaps,
            blind,
        };
        case.flows[info.role.sends().index()].delays = case.delays_of_sent();
        case.shows_anything().then_some(case)
    }

    /// A trickle of packets without numbers is neither healthy nor ill.
    fn shows_anything(&self) -> bool {
        let by_packets = self.flows.iter().any(|flow| flow.cadence.is_some() || flow.shows_loss());
        let by_the_game =
            self.frames.len() + self.commands.margins.len() + self.own.trace.samples.len();
        by_packets || by_the_game + self.trips.len() >= FEWEST_RECORDS / 4
    }

    pub fn flow(&self, direction: Direction) -> &Flow {
        &self.flows[direction.index()]
    }

    pub fn rtt_kind(&self) -> Option<RttKind> {
        self.trips.first().map(|trip| trip.kind)
    }

    /// The usual round trip.
    pub fn rtt(&self) -> Option<f64> {
        median(self.trips.iter().map(|trip| trip.network))
    }

    pub fn ends(&self) -> impl Iterator<Item = End<'a>> {
        [self.own].into_iter().chain(self.peer)
    }

    /// Whether an end was recorded, with times from a game's loop, which polls, and not from its socket.
    pub fn polls(&self, role: Role) -> bool {
        self.ends()
            .any(|end| end.role == role && !end.on_the_wire && end.trace.socket_waits.is_empty())
    }

    /// What was reported to the recording end.
    pub fn samples(&self, figure: Figure) -> Vec<Point> {
        self.samples_at(self.own, figure)
    }

    pub fn samples_at(&self, end: End, figure: Figure) -> Vec<Point> {
        let all = end.trace.samples.iter().chain(&end.shared.samples);
        let wanted =
            all.filter(|it| it.1 == figure && it.0 >= self.play.from && it.0 <= self.play.to);
        wanted.filter(|it| !self.blind.contains(it.0)).map(|&(at, _, value)| (at, value)).collect()
    }

    /// The margins of inputs in ticks, as the server saw them or as it told the client.
    pub fn margins(&self) -> Vec<Point> {
        let seen = self.commands.margins.iter().filter(|it| !self.blind.contains(it.0));
        let seen: Vec<_> = seen.map(|&(at, margin, _)| (at, margin.into())).collect();
        if seen.is_empty() { self.samples(Figure::InputMargin) } else { seen }
    }

    /// The time that an end may take to come round to its socket.
    pub fn poll_interval(&self, role: Role) -> f64 {
        let by_loop = match role {
            Role::Client => quantile(self.frames.iter().map(|frame| frame.duration), 0.95),
            Role::Server => quantile(self.ticks.windows(2).map(|it| it[1].at - it[0].at), 0.95),
        };
        let by_sends = self.flow(role.sends()).cadence.map(|cadence| cadence.beat);
        by_loop.or(by_sends).or(self.tick).unwrap_or(0.0)
    }

    /// How much of a rise in the round trip may be waiting for the ends' loops. Unless the hold time is
    /// known, a turn of each is in it, and the peer is taken to be as slow as this end.
    pub fn rtt_in_loops(&self, span: Span) -> f64 {
        if self.rtt_kind() == Some(RttKind::Network) { 0.0 } else { 3.0 * self.slow_turn(span) }
    }

    /// How long the slower frames or ticks within `span` took.
    pub fn slow_turn(&self, span: Span) -> f64 {
        let frames = between(&self.frames, |frame| frame.end, span.from, span.to);
        let ticks = between(self.ticks, |tick| tick.at, span.from, span.to).windows(2);
        let turns = frames.iter().map(|it| it.duration).chain(ticks.map(|it| it[1].at - it[0].at));
        quantile(turns, 0.95).unwrap_or(0.0)
    }

    /// When an end stood still or sent nothing, however briefly.
    pub fn pauses(&self, role: Role) -> Spans {
        let silences = self.flow(role.sends()).silences.iter();
        let unsent =
            silences.filter(|it| !matches!(it.kind, SilenceKind::Held(_))).map(|it| it.span);
        let stopped: Vec<_> = match role {
            Role::Client => {
                self.frames.iter().map(|it| Span::new(it.end - it.duration, it.end)).collect()
            }
            Role::Server => self.ticks.windows(2).map(|it| Span::new(it[0].at, it[1].at)).collect(),
        };
        unsent.chain(stopped.into_iter().filter(|span| span.length() > 0.05)).collect()
    }

    /// The delays of the recording end's own packets: their round trips, less the way back.
    fn delays_of_sent(&self) -> Delays {
        let (sent, received) =
            (self.flow(self.info.role.sends()), self.flow(self.info.role.receives()));
        if sent.view.sees_arrivals() || self.trips.len() < 10 {
            return sent.delays.clone();
        }
        if received.delays.basis != Basis::Stamps || self.rtt_kind() != Some(RttKind::Network) {
            let trips: Vec<_> = self.trips.iter().map(|trip| (trip.at, trip.network)).collect();
            return Delays::measured(&trips, Basis::RoundTrips, &self.blind);
        }
        let one_way = self.trips.iter().filter_map(|trip| {
            // The packet that brought the ack is the one whose arrival ended the trip.
            let acked =
                between(&received.crossings, |it| it.at, trip.arrived - 1e-6, trip.arrived + 1e-6);
            let [carrier] = acked else { return None };
            Some((trip.at, trip.network - carrier.transit?))
        });
        Delays::measured(&one_way.collect::<Vec<_>>(), Basis::Stamps, &self.blind)
    }
}

fn own_or_shared<'a, T>(own: &'a [T], shared: &'a [T]) -> &'a [T] {
    if own.is_empty() { shared } else { own }
}

fn play(trace: &Trace) -> Option<Span> {
    let updates = trace.received.updates.iter().chain(&trace.sent.updates);
    let times = (updates.filter(|update| !update.setup).map(|update| update.at))
        .chain(trace.margins.iter().map(|margin| margin.0))
        .chain(trace.frames.iter().map(|frame| frame.end))
        .chain(trace.samples.iter().map(|sample| sample.0))
        .chain(trace.trips.iter().filter(|it| it.kind != RttKind::Reported).map(|trip| trip.at));
    let (count, from, to) = times.fold((0, f64::MAX, f64::MIN), |(count, from, to), at| {
        (count + 1, from.min(at), to.max(at))
    });
    (count >= FEWEST_RECORDS && to - from >= SHORTEST_PLAY).then(|| Span::new(from, to))
}

/// All before play, and each stretch in which both ends sent only setup. A full state in the midst
/// of play is not loading.
fn loading(trace: &Trace, play: Span) -> Spans {
    let setup = |updates: &[super::trace::Update]| -> Spans {
        let runs = updates.chunk_by(|a, b| a.setup == b.setup).filter(|run| run[0].setup);
        runs.map(|run| Span::new(run[0].at, run[run.len() - 1].at)).collect()
    };
    let (received, sent) = (setup(&trace.received.updates), setup(&trace.sent.updates));
    let mutual = (received.iter().filter(|&span| sent.touches(span)))
        .chain(sent.iter().filter(|&span| received.touches(span)));
    mutual.chain([Span::new(f64::MIN, play.from - 1e-6)]).collect()
}

/// Where a packet capture lacks packets that its own host sent, which the network cannot have lost.
/// If it lacks hardly any others, it was made beyond the path, and that is the second answer.
fn uncaptured(own: End, peer: Option<End>) -> (Vec<Span>, bool) {
    let holes = |stream: &Stream, on_the_wire: bool| {
        let updates = if on_the_wire { &stream.updates[..] } else { &[] };
        let mut numbers: Vec<_> = updates.iter().map(|it| (it.number, it.at)).collect();
        numbers.sort_by_key(|&(number, _)| number);
        let holes = numbers.windows(2).filter(|pair| pair[1].0 - pair[0].0 > 1);
        holes.map(|pair| Span::new(pair[0].1, pair[1].1)).collect::<Vec<_>>()
    };
    let sent = holes(&own.trace.sent, own.on_the_wire);
    if let Some(peer) = peer {
        return ([sent, holes(&own.trace.received, peer.on_the_wire)].concat(), false);
    }
    let is_far = sent.len() >= 5 && sent.len() > 4 * holes(&own.trace.received, true).len();
    if is_far { (Vec::new(), true) } else { (sent, false) }
}

/// Loading that no handshake announced, as at a change of map: the client falls silent for seconds.
/// The server loads just before it, and it takes a while to get going again.
fn idle([down, up]: &[Flow; 2], lacks_frames: bool) -> Vec<Span> {
    let is_long = |span: &Span| lacks_frames && span.length() > IDLE;
    let paused = up.silences.iter().filter(|it| it.kind == SilenceKind::Paused).map(|it| it.span);
    let idle: Spans = paused.filter(is_long).map(|span| span.widened(1.0, 2.0)).collect();
    let leads_in = down.silences.iter().map(|it| it.span).filter(|&span| idle.touches(span));
    idle.iter().chain(leads_in).collect()
}

fn measured_tick(ticks: &[Tick]) -> Option<f64> {
    let paces = ticks.windows(17).map(|run| {
        (run[16].at - run[0].at) / run[1..].iter().map(|tick| f64::from(tick.batched)).sum::<f64>()
    });
    median(paces).filter(|&pace| pace > 0.0)
}
