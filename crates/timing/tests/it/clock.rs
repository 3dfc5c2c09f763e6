use tickscope_model::Micros;
use tickscope_timing::SteeredClock;

const TICK: Micros = Micros(16_667);

/// The margin at the end of `frames`, each of which is a local time and the server's tick then.
fn final_margin(steer: bool, frames: impl Iterator<Item = (Micros, f64)>) -> f64 {
    let mut clock = SteeredClock::for_commands(TICK);
    let margins = frames.map(|(now, server)| {
        clock.observe(now, server);
        let reading = if steer { clock.advance(now, 2.0) } else { clock.coast(now, 2.0) };
        reading.unwrap() - server
    });
    margins.last().unwrap()
}

#[test]
fn a_freeze_is_made_up_only_by_steering() {
    let frames = || (0..60).chain(90..92).map(|tick| (TICK * tick, tick as f64));
    assert!((final_margin(true, frames()) - 2.0).abs() < 1e-6);
    assert!((final_margin(false, frames()) + 28.0).abs() < 1e-6);
}

#[test]
fn drift_is_made_up_only_by_steering() {
    let frames = || (0..=3600).map(|tick| (TICK * tick * 999 / 1000, tick as f64));
    assert!((final_margin(true, frames()) - 2.0).abs() < 0.05);
    assert!((final_margin(false, frames()) + 1.6).abs() < 0.01);
}

#[test]
fn a_lasting_step_is_jumped_and_a_passing_one_ignored() {
    let step = |ticks: std::ops::Range<i64>, end| {
        let lost = move |tick| if ticks.contains(&tick) { 30 } else { 0 };
        final_margin(true, (0..end).map(|tick| (TICK * tick, (tick - lost(tick)) as f64)))
    };
    assert!((step(60..70, 70) - 2.0).abs() < 1e-6);
    assert!((step(60..63, 64) - 2.0).abs() < 1e-6);
}

#[test]
fn a_small_error_changes_the_speed_by_a_tenth_at_most() {
    let mut clock = SteeredClock::for_commands(TICK);
    assert_eq!(clock.advance(Micros::ZERO, 0.0), None);
    clock.observe(Micros::ZERO, 0.0);
    assert_eq!(clock.advance(Micros::ZERO, 0.0), Some(0.0));
    assert_eq!(clock.advance(TICK, 8.0), Some(1.1));
    assert_eq!(clock.advance(TICK * 2, -8.0), Some(2.0));
}
