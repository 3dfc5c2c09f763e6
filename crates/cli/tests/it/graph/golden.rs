//! Golden pictures of seeded games.
//!
//! Each scene is simulated afresh, and must show what it is there for. The picture is of a stored
//! capture of the same scene, because the game's sines differ between platforms, and must be the same
//! to the pixel. To make both anew, and then look at them:
//!
//! ```sh
//! UPDATE_GOLDEN=1 cargo test -p tickscope-cli --test it graph::golden
//! ```

use std::path::Path;

use tickscope_arena::sim::{Discard, Setup, Simulation};
use tickscope_graph::Part::{self, *};
use tickscope_graph::{Color, DrawList, NetGraph, Options, Screen};
use tickscope_model::{Event, EventKind, Micros, Sink, Tier};

use super::Picture;
use crate::common::{capture, events};

const PLAIN: Color = [229, 229, 178, 255];

#[derive(Clone, Copy)]
struct Scene {
    link: &'static str,
    /// Assignments, separated by spaces.
    settings: &'static str,
    /// What each of the server's updates takes.
    server_work: Micros,
    sizes: &'static [&'static str],
    display: &'static [&'static str],
}

const CLEAN: Scene = Scene {
    link: "delay=40ms",
    settings: "",
    server_work: Micros(400),
    sizes: &["640x480"],
    display: &[],
};

impl Scene {
    /// The client's events that the graph reads, for as long as it takes to fill it.
    fn simulate(self) -> Vec<Event> {
        let mut setup = Setup::default();
        setup.server.work = self.server_work;
        let mut sim = Simulation::at_tier(setup, Tier::Packets).unwrap();
        for assignment in self.settings.split_whitespace() {
            sim.set(assignment).unwrap();
        }
        sim.add_client("alice", self.link.parse().unwrap());
        let mut events = Vec::new();
        sim.run(Micros::from_secs(16), &mut Discard, &mut events);
        events.retain_mut(|event| match &mut event.kind {
            EventKind::Packet(packet) => {
                (packet.content_hash, packet.sender_time, packet.socket_wait) = (None, None, None);
                true
            }
            EventKind::Frame(frame) => {
                frame.buffer_depth = None;
                event.time > Micros::from_secs(8)
            }
            EventKind::Input(_) | EventKind::Delivery(_) | EventKind::Correction(_) => false,
            _ => true,
        });
        events
    }

    #[track_caller]
    fn check(self, name: &str, shows: impl Fn(&Shown) -> bool) {
        let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
        let (stored, fresh) = (golden.join(format!("{name}.tickscope")), self.simulate());
        let is_updating = std::env::var_os("UPDATE_GOLDEN").is_some();
        if is_updating {
            std::fs::write(&stored, capture(&fresh)).unwrap();
        }
        for size in self.sizes {
            let file = format!("{name}-{size}.png");
            let expected = golden.join(&file);
            let drawn = if is_updating {
                expected.clone()
            } else {
                Path::new(env!("CARGO_TARGET_TMPDIR")).join(&file)
            };
            let mut arguments =
                vec!["graph".as_ref(), stored.as_os_str(), "-o".as_ref(), drawn.as_os_str()];
            arguments.extend(
                ["--size", size]
                    .into_iter()
                    .chain(self.display.iter().copied())
                    .map(std::ffi::OsStr::new),
            );
            crate::common::run(&arguments, &[]).text();
            assert!(
                Picture::read(&drawn) == Picture::read(&expected),
                "{} is not {}",
                drawn.display(),
                expected.display()
            );
        }
        assert!(shows(&Shown::of(&fresh)), "the simulation does not show it");
        assert!(shows(&Shown::of(&events(&stored).0)), "the stored capture does not show it");
    }
}

struct Shown(DrawList);

impl Shown {
    fn of(events: &[Event]) -> Self {
        let (mut graph, mut list) = (NetGraph::default(), DrawList::default());
        events.iter().for_each(|event| graph.event(event));
        graph.draw(None, &Options::default().with_level(4), Screen::new(640, 480), &mut list);
        Self(list)
    }

    /// The columns in which `part` is drawn.
    fn columns(&self, part: Part) -> usize {
        let has = |x: &i32| {
            self.0.rects.iter().any(|it| it.part == part && (it.x..it.x + it.width).contains(x))
        };
        (0..640).filter(has).count()
    }

    fn text_color(&self, part: Part) -> Option<Color> {
        self.0.texts.iter().find(|text| text.part == part).map(|text| text.color)
    }

    /// The columns with an empty pixel between the payload and the dot.
    fn gaps(&self) -> usize {
        let rects = |part| self.0.rects.iter().filter(move |rect| rect.part == part);
        rects(Total)
            .filter(|dot| rects(Payload).all(|it| it.x != dot.x || it.y > dot.y + 1))
            .count()
    }
}

#[test]
fn a_clean_link_with_the_gap_under_the_dot() {
    CLEAN.check("clean", |shown| {
        [Dropped, Choked, Extrapolation].map(|part| shown.columns(part)) == [0; 3]
            && [Lerp, Server].map(|part| shown.text_color(part)) == [Some(PLAIN); 2]
            && shown.columns(Latency) == 258
            && shown.gaps() > 200
    });
}

#[test]
fn red_bars_under_loss() {
    Scene { link: "delay=40ms,loss=10%", ..CLEAN }.check("loss", |shown| {
        (12..45).contains(&shown.columns(Dropped)) && shown.columns(Choked) == 0
    });
}

#[test]
fn yellow_marks_under_choke() {
    Scene { settings: "rate=3500 bots=24 cl_updaterate=33", ..CLEAN }
        .check("choke", |shown| shown.columns(Choked) > 50 && shown.columns(Dropped) == 0);
}

#[test]
fn orange_extrapolation_in_an_outage() {
    Scene { link: "delay=40ms,down.outage=500ms@14s", ..CLEAN }.check("outage", |shown| {
        (15..45).contains(&shown.columns(Extrapolation))
            && (9..=11).contains(&shown.columns(Dropped))
    });
}

#[test]
fn a_size_label() {
    Scene { settings: "fault_voice_bytes=500 fault_voice_share=0.02", ..CLEAN }
        .check("label", |shown| shown.text_color(SizeLabel).is_some());
}

#[test]
fn the_server_row_in_yellow() {
    Scene { server_work: Micros::from_millis(65), ..CLEAN }
        .check("server-yellow", |shown| shown.text_color(Server) == Some([255, 255, 0, 255]));
}

#[test]
fn the_server_row_in_red_and_lerp_in_yellow() {
    Scene { server_work: Micros::from_millis(125), ..CLEAN }.check("server-red", |shown| {
        [Server, Lerp].map(|part| shown.text_color(part))
            == [Some([255, 31, 31, 255]), Some([255, 255, 31, 255])]
    });
}

#[test]
fn lerp_in_orange() {
    Scene { settings: "cl_interp=0 cl_interp_ratio=1", ..CLEAN }
        .check("lerp-orange", |shown| shown.text_color(Lerp) == Some([255, 125, 31, 255]));
}

#[test]
fn the_command_pixel_at_a_low_command_rate() {
    // Ten packets in sixty frames.
    Scene { settings: "cl_cmdrate=10", ..CLEAN }.check("cmdrate", |shown| {
        (41..=45).contains(&shown.columns(CommandSent)) && shown.columns(CommandHeld) > 210
    });
}

#[test]
fn all_at_once_on_large_screens() {
    let scene = Scene {
        link: "delay=30ms,jitter=8ms,loss=4%,outage=300ms@13s",
        settings: "cl_updaterate=33 rate=12000 fault_voice_bytes=400 fault_voice_share=0.02",
        sizes: &["1920x1080", "3840x2160"],
        display: &["--set", "net_graphshowmargin=1"],
        ..CLEAN
    };
    scene.check("all", |shown| {
        [Dropped, Choked, Extrapolation].iter().all(|&part| shown.columns(part) > 0)
    });
}
