//! Senders of every kind under every fault of the path and the ends, in a protocol that has one number
//! for each packet and is otherwise unknown. The doctor may miss or hedge, but must not be wrong.
//!
//! The seeds start at `FIRST_SEED`, or else at 1000. Calibrate on those from 0.

use fastrand::Rng;
use tickscope_analysis::doctor::{Cause, Chart, Doctor, Report, diagnose_both};
use tickscope_analysis::join::{End, join};
use tickscope_linksim::{Fate, Link};
use tickscope_model::settings::names;
use tickscope_model::{
    Carrier, Choke, ConnectionInfo, Direction, EventKind, Figure, Micros, Packet, Purpose, Role,
    Sample,
};

use crate::common::Script;

const SECONDS: f64 = 20.0;
const SEEDS: u64 = 6;
const WINDOWS_TIMER: f64 = 0.015_625;
/// Each starts here, and lasts for a time that the seed chooses.
const EPISODES: [f64; 2] = [5.3, 13.7];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sender {
    Plain,
    SeparateAcks,
    OnChange,
    SkipsTicks,
    RandomTimes,
    SeveralDatagrams,
    CatchesUp,
    WindowsTimer,
    Throttle,
    Tcp,
}

const SENDERS: [Sender; 10] = {
    use Sender::*;
    [
        Plain,
        SeparateAcks,
        OnChange,
        SkipsTicks,
        RandomTimes,
        SeveralDatagrams,
        CatchesUp,
        WindowsTimer,
        Throttle,
        Tcp,
    ]
};
const FAULTS: [Option<Cause>; 8] = {
    use Cause::*;
    [
        None,
        Some(Loss),
        Some(Outage),
        Some(NetworkStall),
        Some(Jitter),
        Some(Bufferbloat),
        Some(ServerHitch),
        Some(ClientHitch),
    ]
};

struct Game {
    sender: Sender,
    fault: Option<Cause>,
    random: Rng,
    tick: f64,
    delay: f64,
    episode: f64,
    /// While the path is healthy, and while it is not.
    links: [Link; 2],
    numbers: [u32; 2],
    last_arrival: f64,
    /// The client's capture and the server's.
    ends: [Script; 2],
}

impl Game {
    fn new(sender: Sender, fault: Option<Cause>, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let tick = [0.05, 1.0 / 30.0, 0.02][random.usize(..3)];
        let (delay, episode) = (0.01 + 0.02 * random.f64(), 0.3 + 0.5 * random.f64());
        let datagrams = if sender == Sender::SeveralDatagrams { 3.0 } else { 1.0 };
        let faulty = match fault {
            Some(Cause::Loss) => ",down.loss=6%".to_owned(),
            Some(Cause::Bufferbloat) => {
                format!(
                    ",down.bandwidth={:.0}B/s,down.queue=600ms",
                    0.55 * datagrams * 230.0 / tick
                )
            }
            _ => String::new(),
        };
        let link = |more: &str| {
            Link::new(format!("delay={:.0}ms{more}", delay * 1e3).parse().unwrap(), seed)
        };
        let ends = [Role::Client, Role::Server].map(|role| {
            let carrier = if sender == Sender::Tcp { Carrier::TcpIpv4 } else { Carrier::UdpIpv4 };
            let mut script = Script::of(
                ConnectionInfo::new(role, "player").with_passive(true).with_carrier(carrier),
            );
            if sender == Sender::Throttle {
                script.add(
                    Micros::ZERO,
                    EventKind::Setting { name: names::PROTOCOL.into(), value: "enet".into() },
                );
            }
            script
        });
        let links = [link(""), link(&faulty)];
        Self {
            sender,
            fault,
            random,
            tick,
            delay,
            episode,
            links,
            numbers: [0; 2],
            last_arrival: 0.0,
            ends,
        }
    }

    /// The end of the episode of `cause` that holds `time`, or else `time`.
    fn after(&self, cause: Cause, time: f64) -> f64 {
        let episodes = EPISODES.map(|start| start..start + self.episode).into_iter();
        let mut acting = episodes.filter(|_| self.fault == Some(cause));
        acting.find(|episode| episode.contains(&time)).map_or(time, |episode| episode.end)
    }

    /// Gives when the packet arrives.
    fn send(&mut self, at: f64, packet: Packet) -> Option<f64> {
        let (way, is_faulty) = (packet.direction.index(), (3.0..SECONDS - 4.0).contains(&at));
        self.numbers[way] += 1;
        let packet = packet
            .with_sequence(Some(self.numbers[way].into()))
            .with_content_hash(self.random.u64(..));
        self.ends[1 - way].packet(Micros::from_secs_f64(at), packet.clone());
        let payload = vec![0; packet.bytes as usize];
        let fate = self.links[usize::from(is_faulty)].send(
            Micros::from_secs_f64(at),
            packet.direction,
            &payload,
        );
        let Fate::Arrives { at: arrival, .. } = fate else { return None };
        let mut arrival = arrival.as_secs_f64() + 0.001 * self.random.f64();
        if packet.direction == Direction::Down {
            if self.after(Cause::Outage, at) > at {
                return None;
            }
            if is_faulty && self.fault == Some(Cause::Jitter) {
                arrival += 0.09 * self.random.f64();
            }
            arrival = self.after(Cause::NetworkStall, arrival).max(self.last_arrival + 2e-5);
            self.last_arrival = arrival;
        }
        self.ends[way].packet(Micros::from_secs_f64(arrival), packet);
        Some(arrival)
    }

    fn play(mut self) -> [Script; 2] {
        let mut at = 0.0;
        while at < SECONDS {
            let bytes = self.random.u32(30..50);
            self.send(at, Packet::new(Direction::Up, bytes));
            let next = at + 1.0 / 60.0 + 0.002 * (self.random.f64() - 0.5);
            at = self.after(Cause::ClientHitch, next);
        }
        let (mut due, mut idle_until, mut throttled_until, mut dropped) = (0.0, 0.0, 0.0, 0);
        let mut resends: Vec<(f64, f64)> = Vec::new();
        while due < SECONDS {
            let woken = if self.sender == Sender::WindowsTimer {
                (due / WINDOWS_TIMER).ceil() * WINDOWS_TIMER
            } else {
                due
            };
            let late = 0.002 * self.random.f64();
            let at = self.after(Cause::ServerHitch, woken + late);
            due += match self.sender {
                Sender::RandomTimes => -self.tick * (1.0 - self.random.f64()).ln(),
                _ => self.tick,
            };
            while due <= at && self.sender != Sender::CatchesUp {
                due += self.tick;
            }
            if self.sender == Sender::OnChange
                && at >= idle_until
                && self.random.f64() < self.tick / 1.2
            {
                idle_until = at + 0.15 + 0.7 * self.random.f64();
            }
            let skips = self.sender == Sender::SkipsTicks && self.random.f64() < 0.2;
            if skips || at < idle_until || at < throttled_until && self.random.u8(..3) == 0 {
                dropped += 1;
                continue;
            }
            // TCP sends a lost segment again once the next ones have been acked.
            for (_, lost_at) in
                resends.extract_if(.., |&mut (resend_at, _)| resend_at <= at).collect::<Vec<_>>()
            {
                if let Some(arrival) =
                    self.send(at, Packet::new(Direction::Down, 200).with_purpose(Purpose::Resend))
                {
                    let sample =
                        Sample { figure: Figure::BlockedDown, value: (at - lost_at) * 1e3 };
                    self.ends[0].add(Micros::from_secs_f64(arrival), EventKind::Sample(sample));
                }
            }
            for part in 0..if self.sender == Sender::SeveralDatagrams { 3 } else { 1 } {
                let choke = Choke::times(std::mem::take(&mut dropped));
                let packet = Packet::new(Direction::Down, self.random.u32(140..260));
                let packet = packet.with_choke((self.sender == Sender::Throttle).then_some(choke));
                match self.send(at + 5e-5 * f64::from(part), packet) {
                    Some(arrival)
                        if self.sender == Sender::Throttle && arrival - at > self.delay + 0.06 =>
                    {
                        throttled_until = arrival + 1.5;
                    }
                    None if self.sender == Sender::Tcp => {
                        resends.push((at + 2.0 * (self.delay + self.tick), at))
                    }
                    _ => {}
                }
            }
            let ack_at = at + 0.003 + (self.tick - 0.006) * self.random.f64();
            if self.sender == Sender::SeparateAcks
                && self.random.bool()
                && self.after(Cause::ServerHitch, ack_at) == ack_at
            {
                self.send(ack_at, Packet::new(Direction::Down, 12));
            }
        }
        self.ends
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Grades {
    right: u32,
    /// The cause is one of a problem's candidates.
    open: u32,
    missed: u32,
    wrong: u32,
    alarms: u32,
}

impl Grades {
    /// Gives whether a problem is false.
    fn add(&mut self, sender: Sender, fault: Option<Cause>, report: &Report) -> bool {
        // On TCP a loss holds up the stream, which is as true as the loss.
        let follows =
            |cause| sender == Sender::Tcp && fault.is_some() && cause == Cause::HeadOfLine;
        let problems: Vec<_> = report.problems().filter(|found| !follows(found.cause)).collect();
        let names = |found: &&tickscope_analysis::doctor::Finding| {
            fault.is_some_and(|fault| found.cause == fault || found.alternatives.contains(&fault))
        };
        let is_false = !problems.iter().all(names);
        match fault {
            None => self.alarms += u32::from(is_false),
            _ if is_false => self.wrong += 1,
            _ if problems.iter().any(|found| found.alternatives.is_empty()) => self.right += 1,
            _ if problems.is_empty() => self.missed += 1,
            _ => self.open += 1,
        }
        is_false
    }

    fn share(&self, count: u32) -> f64 {
        f64::from(count) / f64::from(self.right + self.open + self.missed + self.wrong)
    }
}

#[test]
fn no_kind_of_sender_misleads_it() {
    let first_seed = std::env::var("FIRST_SEED").map_or(1_000, |seed| seed.parse().unwrap());
    let mut totals = [Grades::default(); 2];
    for sender in SENDERS {
        let mut row = [Grades::default(); 2];
        for (fault, seed) in
            FAULTS.iter().flat_map(|&fault| (0..SEEDS).map(move |_| fault)).zip(first_seed..)
        {
            let ends = Game::new(sender, fault, seed).play();
            let [client, server] = ends.each_ref().map(|end| end.play((End::new(), Chart::new())));
            let both = diagnose_both(&join(&client.0, &server.0).unwrap(), [&client.1, &server.1]);
            for (view, report) in [ends[0].play(Doctor::new()).report(), both].iter().enumerate() {
                totals[view].add(sender, fault, report);
                if row[view].add(sender, fault, report) {
                    let said: Vec<_> =
                        report.problems().map(|found| (found.name(), &found.evidence)).collect();
                    println!("  {fault:?}, seed {seed}, {} ends: {said:?}", view + 1);
                }
            }
        }
        println!("{sender:?}: {row:?}");
    }
    let [client, both] = totals;
    println!("client {client:?}\nboth {both:?}");
    assert!(
        client.alarms == 0
            && client.share(client.wrong) <= 0.05
            && client.share(client.right + client.open) >= 0.7
    );
    assert!(both.alarms == 0 && both.share(both.wrong) <= 0.05 && both.share(both.right) >= 0.85);
}
