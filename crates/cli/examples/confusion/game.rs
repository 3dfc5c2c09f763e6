//! One simulated game, from its settings to the doctor's reports.

use std::error::Error;
use std::fmt;

use tickscope::analysis::doctor::{self, Chart, Doctor, Report};
use tickscope::analysis::join::{End, join};
use tickscope::{Micros, Tier};
use tickscope_arena::linksim::{Conditions, Direction};
use tickscope_arena::sim::{Host, Setup, Simulation};

/// Some faults begin only after this, and a bottleneck lasts for the next while.
const PHASES: [Micros; 3] = [Micros::from_secs(5), Micros::from_secs(7), Micros::from_secs(12)];

#[derive(Clone)]
pub struct Game {
    seed: u64,
    pub tick_ms: f64,
    pub update_rate: u32,
    pub command_rate: u32,
    pub fps: u32,
    pub delay_ms: u32,
    pub jitter_ms: u32,
    pub server: Host,
    pub client: Host,
    /// Items of the link's description, and settings as `NAME=VALUE`.
    pub link: Vec<String>,
    pub settings: Vec<String>,
    /// What changes once play is under way.
    pub longer_route_ms: u32,
    pub later_settings: Vec<String>,
    /// A bottleneck and a rate cap, as shares of what the game has been sending down.
    pub bottleneck: Option<f64>,
    pub rate_cap: Option<f64>,
}

/// The reports on the client's recording, on the server's, and on both.
pub type Reports = [Report; 3];

impl Game {
    /// A healthy game, on a link that is not quite perfect.
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut any = |values: [u32; 4]| values[random.usize(..4)];
        let (tick_us, update_rate) =
            [(15_000, 20), (15_000, 66), (7_812, 64), (33_333, 30)][any([0, 1, 2, 3]) as usize];
        Self {
            seed,
            tick_ms: f64::from(tick_us) / 1e3,
            update_rate,
            command_rate: update_rate.max(30),
            fps: any([60, 60, 90, 144]),
            delay_ms: any([5, 15, 25, 40]),
            jitter_ms: any([0, 1, 2, 4]),
            server: Host::default(),
            client: {
                let mut host = Host::default();
                host.drift_ppm = f64::from(any([0, 50, 100, 150])) - 75.0;
                host.socket_timestamps = any([0, 1, 1, 1]) == 1;
                host
            },
            link: vec![format!("loss={}%", f64::from(any([0, 0, 5, 10])) / 100.0)],
            settings: vec![format!("bots={}", any([4, 6, 8, 12])), "sv_minrate=0".to_owned()],
            longer_route_ms: 0,
            later_settings: Vec::new(),
            bottleneck: None,
            rate_cap: None,
        }
    }

    pub fn set(&mut self, assignments: &str) {
        self.settings.extend(assignments.split(' ').map(str::to_owned));
    }

    pub fn play(&self) -> Result<Reports, Box<dyn Error>> {
        let mut setup = Setup::default();
        (setup.seed, setup.server) = (self.seed, self.server);
        let rates = [
            format!("sv_tick_ms={}", self.tick_ms),
            format!("cl_updaterate={}", self.update_rate),
            format!("cl_cmdrate={}", self.command_rate),
            format!("fps_max={}", self.fps),
        ];
        for assignment in rates.iter().chain(&self.settings) {
            setup.settings.assign(assignment)?;
        }
        let link = |longer: u32, more: &str| {
            let (delay, faults) = (self.delay_ms + longer, self.link.join(","));
            format!("delay={delay}ms,jitter={}ms,{faults}{more}", self.jitter_ms)
                .parse::<Conditions>()
        };
        let mut sim = Simulation::at_tier(setup, Tier::Packets)?;
        sim.add_client_on(self.client, "player", link(0, "")?);
        let sinks = || (Doctor::new(), (End::new(), Chart::new()));
        let (mut client, mut server) = (sinks(), sinks());

        sim.run(PHASES[0], &mut server, &mut client);
        let sent = sim.clients()[0].link.counts(Direction::Down);
        let need = (sent.sent_bytes + 28 * sent.sent) as f64 / PHASES[0].as_secs_f64();
        let cap = self.rate_cap.map(|share| format!("rate={:.0}", share * need));
        for assignment in self.later_settings.iter().chain(&cap) {
            sim.set(assignment)?;
        }
        let narrow = self.bottleneck.map(|share| format!(",down.bandwidth={:.0}B/s", share * need));
        sim.set_link(link(self.longer_route_ms, &narrow.unwrap_or_default())?);
        sim.run(PHASES[1], &mut server, &mut client);
        sim.set_link(link(self.longer_route_ms, "")?);
        sim.run(PHASES[2], &mut server, &mut client);

        let joined = join(&client.1.0, &server.1.0)?;
        let both = doctor::diagnose_both(&joined, [&client.1.1, &server.1.1]);
        Ok([client.0.report(), server.0.report(), both])
    }
}

impl fmt::Display for Game {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, tick_ms, update_rate, fps, delay_ms, .. } = self;
        let polled = if self.client.socket_timestamps { "" } else { ", polled" };
        write!(
            f,
            "seed {seed} ({tick_ms} ms, {update_rate}/s, {fps} fps, delay {delay_ms}{polled})"
        )
    }
}
