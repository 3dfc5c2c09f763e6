//! How each cause is brought about, at three strengths.

use tickscope::Micros;
use tickscope::analysis::doctor::Cause::{self, *};
use tickscope_arena::linksim::Schedule;
use tickscope_arena::netcode::timing::Lead;

use crate::game::Game;

pub const STRENGTHS: usize = 3;

pub struct Fault {
    pub name: &'static str,
    /// What the doctor should report. Some causes do harm only beside another.
    pub causes: &'static [Cause],
    /// Whether the client's recording can show it, and whether the server's can.
    pub shows_at: [bool; 2],
    /// It is injected in pairs too, with the faults that do not turn the same knob.
    knob: Option<&'static str>,
    pub inject: fn(&mut Game, usize),
}

impl Fault {
    const fn new(
        name: &'static str,
        causes: &'static [Cause],
        inject: fn(&mut Game, usize),
    ) -> Self {
        Self { name, causes, shows_at: [true; 2], knob: None, inject }
    }

    const fn paired(self, knob: &'static str) -> Self {
        Self { knob: Some(knob), ..self }
    }

    const fn only_at_client(self) -> Self {
        Self { shows_at: [true, false], ..self }
    }

    const fn only_at_server(self) -> Self {
        Self { shows_at: [false, true], ..self }
    }

    pub fn combines_with(&self, other: &Self) -> bool {
        self.knob.zip(other.knob).is_some_and(|(a, b)| a != b)
    }
}

/// Every 7 s from `start`. Each fault has its own start, so that none hides in another.
fn episodes(start_ms: i64, length_ms: i64) -> Option<Schedule> {
    let (start, length) = (Micros::from_millis(start_ms), Micros::from_millis(length_ms));
    Some(Schedule { start, length, period: Some(Micros::from_secs(7)) })
}

pub const FAULTS: &[Fault] = &[
    Fault::new("long route", &[Distance], |game, n| game.delay_ms += [65, 90, 150][n])
        .paired("delay"),
    Fault::new("changed route", &[Distance], |game, n| game.longer_route_ms = [35, 60, 100][n]),
    Fault::new("jitter", &[Jitter], |game, n| {
        game.jitter_ms = [30, 40, 70][n];
        game.delay_ms += game.jitter_ms;
    })
    .paired("jitter"),
    Fault::new("loss", &[Loss], |game, n| game.link.push(format!("loss={}%", [3, 6, 20][n])))
        .paired("loss"),
    Fault::new("outage", &[Outage], |game, n| {
        game.link.push(format!("outage={}ms/7s@2s", [250, 450, 1_200][n]));
    })
    .paired("outage"),
    Fault::new("bottleneck", &[Bufferbloat], |game, n| game.bottleneck = Some([0.7, 0.55, 0.4][n]))
        .paired("bandwidth"),
    Fault::new("stall", &[NetworkStall], |game, n| {
        game.link.push(format!("stall={}ms/7s@3700ms", [200, 350, 700][n]));
    })
    .paired("stall"),
    Fault::new("small MTU", &[Mtu], |game, n| {
        game.set(&format!("fault_voice_bytes=850 fault_voice_share={}", [0.04, 0.1, 0.3][n]));
        game.link.push("mtu=800".to_owned());
    })
    .only_at_server(),
    Fault::new("loss, huge snapshots", &[Fragmentation, Loss], |game, n| {
        game.set(&format!("fault_voice_bytes={} rate=1000000", [1_500, 2_600, 3_800][n]));
        game.link.push("down.loss=3%".to_owned());
    }),
    Fault::new("client hitch", &[ClientHitch], |game, n| {
        game.client.hitch = episodes(5_400, [200, 350, 800][n]);
    })
    .paired("client"),
    Fault::new("wrong prediction", &[Misprediction], |game, n| {
        game.set(&format!("fault_speed_error={}", [0.05, 0.15, 0.4][n]));
    })
    .paired("prediction")
    .only_at_client(),
    Fault::new("socket not drained", &[SocketBacklog], |game, n| {
        (game.tick_ms, game.update_rate, game.command_rate) = (15.0, 66, 66);
        game.fps = [60, 55, 45][n];
        (game.client.reads_per_frame, game.client.socket_capacity) = (Some(1), 48);
    })
    .only_at_client(),
    Fault::new("server hitch", &[ServerHitch], |game, n| {
        game.server.hitch = episodes(7_200, [200, 400, 900][n]);
    })
    .paired("server"),
    Fault::new("server overload", &[ServerHitch], |game, n| {
        game.server.work = Micros::from_millis_f64(game.tick_ms * [1.3, 1.8, 2.5][n]);
    }),
    Fault::new("coarse timer", &[ServerTimer], |game, n| {
        (game.tick_ms, game.server.timer) = ([10.0, 7.812, 5.0][n], Some(Micros(15_625)));
    }),
    Fault::new("CPU quota", &[ServerTimer], |game, n| {
        let pause = Micros::from_millis([45, 55, 70][n]);
        game.server.pause = Some(Schedule::every(Micros::from_millis(100), pause));
    }),
    Fault::new("slow polling", &[PollingDelay], |game, n| {
        (game.update_rate, game.command_rate, game.fps) = (10, 10, [20, 15, 12][n]);
        (game.tick_ms, game.client.socket_timestamps) = (15.0, true);
    }),
    Fault::new("rate cap", &[Choke], |game, n| game.rate_cap = Some([0.65, 0.5, 0.35][n]))
        .paired("bandwidth"),
    Fault::new("loss, reliable state", &[HeadOfLine, Loss], |game, n| {
        game.set("fault_reliable_state=on");
        game.link.push(format!("loss={}%", [4, 8, 15][n]));
    }),
    Fault::new("short lerp", &[ShortInterp], |game, n| {
        let ratio = [0.7, 0.5, 0.2][n];
        game.set(&format!("sv_client_min_interp_ratio=-1 cl_interp=0 cl_interp_ratio={ratio}"));
    })
    .paired("lerp")
    .only_at_client(),
    Fault::new("short lead", &[LateInput], |game, n| {
        let lead = Lead::new(2, game.command_rate, Micros::from_millis_f64(game.tick_ms));
        game.set(&format!("cl_cmdoffset=-{}", lead.target_margin + [1, 2, 4][n]));
    })
    .paired("lead"),
    Fault::new("clock drift", &[ClockDrift], |game, n| {
        game.set("cl_clock_correction=off");
        game.client.drift_ppm = [-5_000.0, 6_000.0, -10_000.0][n];
    }),
    Fault::new("hitch, no resync", &[ClientHitch, ClockDrift], |game, n| {
        game.set("cl_clock_correction=off");
        let length = Micros::from_millis([400, 600, 900][n]);
        game.client.hitch = Some(Schedule::once(Micros::from_secs(9), length));
    }),
    Fault::new("long lead", &[DeepBuffer], |game, n| {
        let ticks = ([130.0, 170.0, 220.0][n] / game.tick_ms).ceil();
        game.later_settings.push(format!("cl_cmdoffset={ticks}"));
    })
    .paired("lead"),
    Fault::new("duplication", &[Duplication], |game, n| {
        game.link.push(format!("duplicate={}%", [35, 60, 90][n]));
    }),
];
