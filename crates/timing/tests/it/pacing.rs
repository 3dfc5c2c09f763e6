use tickscope_model::Micros;
use tickscope_timing::{Pace, Pacer};

#[derive(Default)]
struct Minute {
    sent_at: Vec<i64>,
    choked_at: Vec<i64>,
    missed_updates: f32,
}

fn minute(update_rate: u32, rate: u32, payload: u32, tick_ms: i64) -> Minute {
    let mut pacer = Pacer::new(update_rate, rate, Micros::from_millis(tick_ms));
    let mut minute = Minute::default();
    for ms in (0..60_000).step_by(tick_ms as usize) {
        let now = Micros::from_millis(ms);
        match pacer.check(now) {
            Pace::Wait => {}
            Pace::Choked => minute.choked_at.push(ms),
            Pace::Send => {
                minute.missed_updates += pacer.choke(now).missed_updates;
                pacer.sent(now, payload + 28);
                minute.sent_at.push(ms);
            }
        }
    }
    minute
}

#[test]
fn each_refused_check_is_one_choke() {
    let run = minute(20, 10_000, 972, 15);
    assert_eq!(run.sent_at[..2], [0, 105]);
    assert_eq!(run.choked_at[..3], [60, 75, 90]);
}

#[test]
fn a_packet_that_fits_its_interval_is_never_choked() {
    for tick_ms in [15, 50] {
        assert_eq!(minute(20, 10_000, 472, tick_ms).choked_at, []);
        assert_ne!(minute(20, 10_000, 473, tick_ms).choked_at, []);
    }
}

#[test]
fn twice_the_rate_chokes_half_the_slots() {
    let run = minute(20, 10_000, 972, 50);
    assert!(run.sent_at.windows(2).all(|pair| pair[1] - pair[0] == 100));
    assert_eq!((run.sent_at.len(), run.choked_at.len()), (600, 600));
    assert!((run.missed_updates - 600.0).abs() <= 2.0);
}

#[test]
fn the_remainder_is_carried() {
    for update_rate in 10..=66 {
        let sent = minute(update_rate, 80_000, 100, 15).sent_at.len();
        assert!(sent.abs_diff(update_rate as usize * 60) <= 1, "{update_rate}: {sent}");
    }
}

#[test]
fn sent_and_missed_updates_add_up_to_those_wanted() {
    for (update_rate, payload) in [(20, 972), (20, 500), (66, 300), (33, 1200)] {
        let run = minute(update_rate, 10_000, payload, 15);
        let share = (run.sent_at.len() as f32 + run.missed_updates) / (update_rate * 60) as f32;
        assert!((share - 1.0).abs() < 0.005, "{update_rate}, {payload}: {share}");
    }
}

#[test]
fn a_stalled_sender_is_not_choked_and_sends_no_burst() {
    let mut pacer = Pacer::new(20, 80_000, Micros::from_millis(15));
    pacer.sent(Micros::ZERO, 100);
    assert_eq!(pacer.check(Micros::SECOND), Pace::Send);
    assert_eq!(pacer.choke(Micros::SECOND), Default::default());
    pacer.sent(Micros::SECOND, 100);
    assert_eq!(pacer.check(Micros::from_millis(1_030)), Pace::Wait);
}
