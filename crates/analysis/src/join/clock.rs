//! Relates the server's clock to the client's.
//!
//! Plot the client's time less the server's, for each packet, against the server's time. Packets down
//! lie above the clocks' true difference by their delay, and packets up below it. The line that keeps
//! furthest from both is the estimate; queues and jitter only move points away from it.

use tickscope_model::{Direction, Micros};

/// Below this length of common traffic, noise would pass for drift.
const LEAST_FOR_DRIFT: f64 = 2e6;
/// A drift must rest on quick packets that lie this share of the traffic apart. Where a queue leaves
/// only one moment quick, any slope fits that moment.
const LEAST_LEVERAGE: f64 = 0.1;
/// Far more than any crystal's, to allow for a game's own clock that runs slow under load.
pub(super) const GREATEST_DRIFT: f64 = 0.05;
/// Two ends' stamps of one packet on a loopback may be out of order by this much.
pub(super) const STAMP_NOISE: Micros = Micros::from_millis(5);

/// The quickest packets of one direction: the convex hull of its points, on the side of the line.
pub(super) struct Envelope {
    direction: Direction,
    /// The server's time and the transit of each packet, in microseconds.
    points: Vec<(f64, f64)>,
    count: usize,
}

impl Envelope {
    /// It drops the points inside the hull after this many packets.
    const BATCH: usize = 1_024;

    pub fn new(direction: Direction) -> Self {
        Self { direction, points: Vec::new(), count: 0 }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Takes when a packet left and arrived, each on its own end's clock.
    pub fn add(&mut self, left: Micros, arrived: Micros) {
        let at_server = if self.direction == Direction::Down { left } else { arrived };
        self.points.push((at_server.0 as f64, (arrived - left).0 as f64));
        self.count += 1;
        if self.count.is_multiple_of(Self::BATCH) {
            self.points = lower_hull(std::mem::take(&mut self.points));
        }
    }
}

/// A straight line from the server's times to the client's.
///
/// No pair of recordings can tell an offset from a path that is faster one way. This one assumes that
/// the quickest packet takes as long up as down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clock {
    /// A time of the server's, and the client's time at that moment.
    reference: (Micros, Micros),
    /// How much more than a second the client counts in one of the server's.
    slope: Option<f64>,
    least_rtt: Option<Micros>,
}

impl Clock {
    pub(super) fn fit(down: Envelope, up: Envelope) -> Option<Self> {
        let [mut above, mut below] = [down.points, up.points].map(lower_hull);
        let start = above.iter().chain(&below).map(|point| point.0).reduce(f64::min)?;
        above.iter_mut().chain(&mut below).for_each(|point| point.0 -= start);
        let server = Micros(start as i64);
        let length = |hull: &[(f64, f64)]| Some(hull.last()?.0 - hull.first()?.0);
        let floor = |hull: &[(f64, f64)], slope: f64| {
            hull.iter().map(|(x, y)| y - slope * x).reduce(f64::min)
        };
        let room = |slope: f64| Some(floor(&above, slope)? + floor(&below, -slope)?);

        // The room is concave in the slope, so it is greatest along an edge of one of the hulls.
        let edge = |pair: &[(f64, f64)]| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0);
        let edges = above.windows(2).map(edge).chain(below.windows(2).map(|pair| -edge(pair)));
        let long_enough = [&above, &below].iter().all(|hull| length(hull) >= Some(LEAST_FOR_DRIFT));
        let slope = long_enough.then(|| {
            let slopes =
                edges.filter(|slope| slope.abs() <= GREATEST_DRIFT).take(2_000).chain([0.0]);
            let rooms = slopes.filter_map(|slope| Some((room(slope)?, slope)));
            let (most, slope) = rooms.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
            let gain = most - room(0.0).unwrap_or(most);
            let is_borne_out = gain >= slope.abs() * length(&above).unwrap_or(0.0) * LEAST_LEVERAGE;
            if is_borne_out { slope } else { 0.0 }
        });
        // The best line through a jump of a clock is steep, and says nothing of drift.
        let slope = slope.filter(|&slope| room(slope) >= Some(-STAMP_NOISE.0 as f64));
        let tilt = slope.unwrap_or(0.0);
        let (top, bottom) = (floor(&above, tilt), floor(&below, -tilt).map(|floor| -floor));
        let middle = (top.or(bottom)? + bottom.or(top)?) / 2.0;
        let least_rtt = room(tilt).map(|room| Micros(room.round() as i64));
        Some(Self { reference: (server, server + Micros(middle.round() as i64)), slope, least_rtt })
    }

    /// The client's time at a time of the server's.
    pub fn to_client(&self, server_time: Micros) -> Micros {
        let (server, client) = self.reference;
        client + scaled(server_time - server, 1.0 + self.slope.unwrap_or(0.0))
    }

    /// The server's time at a time of the client's.
    pub fn to_server(&self, client_time: Micros) -> Micros {
        let (server, client) = self.reference;
        server + scaled(client_time - client, (1.0 + self.slope.unwrap_or(0.0)).recip())
    }

    /// The server's time less the client's, at the first packet that both have.
    pub fn offset(&self) -> Micros {
        self.reference.0 - self.reference.1
    }

    /// How much faster the server's clock runs, in parts per million. It takes two seconds of traffic
    /// in both directions to tell.
    pub fn drift_ppm(&self) -> Option<f64> {
        self.slope.map(|slope| ((1.0 + slope).recip() - 1.0) * 1e6)
    }

    /// The quickest trip down and the quickest up, together. It is negative if a clock has jumped.
    /// Without it, only one direction was seen, and its delays count from its quickest packet.
    pub(crate) fn least_rtt(&self) -> Option<Micros> {
        self.least_rtt
    }

    /// Whether delays mean anything: both directions were seen, and neither clock jumped.
    pub(super) fn is_timed(&self) -> bool {
        self.least_rtt.is_some_and(|rtt| rtt >= -STAMP_NOISE)
    }

    /// How long a packet took that left and arrived at these times, each on its own end's clock.
    pub(super) fn delay(&self, direction: Direction, left: Micros, arrived: Micros) -> Micros {
        match direction {
            Direction::Down => arrived - self.to_client(left),
            Direction::Up => self.to_client(arrived) - left,
        }
    }
}

fn scaled(time: Micros, factor: f64) -> Micros {
    Micros((time.0 as f64 * factor).round() as i64)
}

fn lower_hull(mut points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    points.dedup_by_key(|point| point.0);
    let mut hull = Vec::<(f64, f64)>::new();
    for point in points {
        while let [.., a, b] = hull[..]
            && (b.0 - a.0) * (point.1 - a.1) <= (b.1 - a.1) * (point.0 - a.0)
        {
            hull.pop();
        }
        hull.push(point);
    }
    hull
}
