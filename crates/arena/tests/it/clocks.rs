//! The client's clock after a hitch and under drift, with its correction on and off.

use std::ops::Range;

use tickscope::model::EventKind;
use tickscope::{Figure, Micros};
use tickscope_arena::linksim::Schedule;
use tickscope_arena::sim::Host;

use crate::common::{Played, assert_near, play, setup, summary};

/// 60 ticks a second, and a target margin of 2.
const SIXTY_HERTZ: &str = "bots=0 sv_tick_ms=16.667 cl_updaterate=60 cl_cmdrate=66 fps_max=125";

fn game(corrects: bool, host: Host, seconds: i64) -> Played {
    play(
        setup(&format!("{SIXTY_HERTZ} cl_clock_correction={corrects}")),
        host,
        "delay=20ms",
        seconds,
    )
}

/// The mean margin that the server reported in these seconds.
fn margin(played: &Played, seconds: Range<f64>) -> f64 {
    let events = played.client.iter().filter(|event| seconds.contains(&event.time.as_secs_f64()));
    let margins = events.filter_map(|event| match &event.kind {
        EventKind::Sample(sample) if sample.figure == Figure::InputMargin => Some(sample.value),
        _ => None,
    });
    let margins: Vec<_> = margins.collect();
    margins.iter().sum::<f64>() / margins.len() as f64
}

#[test]
fn inputs_stay_late_after_a_hitch_only_without_correction() {
    let hitch = Schedule::once(Micros::from_secs(3), Micros::from_millis(500));
    let mut host = Host::default();
    host.hitch = Some(hitch);
    let corrected = game(true, host, 8);
    assert_near(margin(&corrected, 1.0..3.0), 2.0, 0.5);
    assert_near(margin(&corrected, 3.7..4.2), 2.0, 0.5);
    assert_near(summary(&corrected.server).inputs.missed.unwrap() as f64, 29.0, 3.0);

    let stuck = game(false, host, 8);
    assert_near(margin(&stuck, 4.0..8.0) - margin(&stuck, 1.0..3.0), -30.0, 1.5);
    let server = summary(&stuck.server);
    assert_eq!((server.up.lost, server.down.lost), (Some(0), Some(0)));
}

#[test]
fn a_slow_clock_eats_the_margin_only_without_correction() {
    let mut host = Host::default();
    host.drift_ppm = -1_000.0;
    let corrected = game(true, host, 62);
    assert_near(margin(&corrected, 58.0..62.0), 2.0, 0.5);
    assert_eq!(summary(&corrected.server).inputs.missed, Some(0));

    let adrift = game(false, host, 62);
    let slope = (margin(&adrift, 51.0..61.0) - margin(&adrift, 1.0..11.0)) / 50.0;
    assert_near(slope, -0.06, 0.005);
    assert_near(summary(&adrift.client).rtt_ms.unwrap().max, 40.0, 1.0);
}

#[test]
fn the_margin_comes_back_after_the_server_has_lost_time() {
    let mut setup = setup(SIXTY_HERTZ);
    setup.server.pause = Some(Schedule::once(Micros::from_secs(2), Micros::from_secs(3)));
    let played = play(setup, Host::default(), "delay=20ms", 10);
    assert_near(margin(&played, 7.0..10.0), 2.0, 0.5);
}
