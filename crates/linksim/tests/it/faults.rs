use tickscope_linksim::Direction::{Down, Up};
use tickscope_linksim::{Conditions, DropCause, Fate, Faults, Link, Micros, Queue, Schedule};

const fn ms(millis: i64) -> Micros {
    Micros::from_millis(millis)
}

fn link(text: &str) -> Link {
    Link::new(text.parse().unwrap(), 7)
}

/// Sends `count` numbered packets of 72 bytes down, 10 ms apart. Returns each number that came out,
/// with its delay.
fn run(link: &mut Link, count: u32) -> Vec<(u32, Micros)> {
    for number in 0..count {
        let mut packet = [0; 72];
        packet[..4].copy_from_slice(&number.to_le_bytes());
        link.send(ms(10) * number.into(), Down, &packet);
    }
    std::iter::from_fn(|| {
        let packet = link.receive(Micros::MAX, Down)?;
        let number = u32::from_le_bytes(*packet.bytes.first_chunk().unwrap());
        Some((number, packet.arrived - packet.sent))
    })
    .collect()
}

fn numbers(arrivals: &[(u32, Micros)]) -> Vec<u32> {
    arrivals.iter().map(|arrival| arrival.0).collect()
}

fn mean_hole(arrivals: &[(u32, Micros)]) -> f64 {
    let holes = arrivals.windows(2).map(|pair| pair[1].0 - pair[0].0 - 1).filter(|&hole| hole > 0);
    f64::from(holes.clone().sum::<u32>()) / holes.count() as f64
}

#[test]
fn a_perfect_link_passes_everything_at_once_and_in_order() {
    let expected: Vec<_> = (0..100).map(|number| (number, Micros::ZERO)).collect();
    assert_eq!(run(&mut link(""), 100), expected);
    assert_eq!(run(&mut link("up.loss=100%,up.delay=1s"), 100), expected);
}

#[test]
fn jitter_spreads_evenly_around_the_delay() {
    let arrivals = run(&mut link("delay=50ms,jitter=20ms"), 20_000);
    let mut delays: Vec<_> = arrivals.iter().map(|arrival| arrival.1).collect();
    delays.sort();
    for (index, expected) in [(0, 30), (5_000, 40), (10_000, 50), (19_999, 70)] {
        assert!((delays[index] - ms(expected)).abs() < Micros(500), "{}", delays[index]);
    }
    assert!(run(&mut link("jitter=20ms"), 100).iter().all(|arrival| arrival.1 >= Micros::ZERO));
}

#[test]
fn random_and_burst_loss_have_their_shares_and_run_lengths() {
    for (text, share, hole) in [
        ("loss=10%", 0.1, 1.0 / 0.9),
        ("burst=10%,burst-length=8", 0.1, 8.0),
        ("burst=90%,burst-length=2", 0.9, 9.0),
    ] {
        let arrivals = run(&mut link(text), 200_000);
        let lost = 1.0 - arrivals.len() as f64 / 200_000.0;
        assert!((lost - share).abs() < 0.008, "{text}: {lost}");
        assert!((mean_hole(&arrivals) / hole - 1.0).abs() < 0.06, "{text}");
    }
    assert_eq!(run(&mut link("burst=100%"), 100), []);
}

#[test]
fn an_outage_loses_what_is_sent_in_it() {
    assert_eq!(numbers(&run(&mut link("outage=20ms/50ms"), 11)), [0, 1, 2, 5, 6, 7, 10]);
    assert_eq!(numbers(&run(&mut link("outage=30ms@10ms"), 8)), [0, 4, 5, 6, 7]);
}

#[test]
fn a_stall_releases_a_clump_in_order() {
    let delays = [5, 5, 30, 20, 10, 5].map(ms);
    assert_eq!(run(&mut link("delay=5ms,stall=30ms@20ms"), 6), Vec::from_iter((0..).zip(delays)));
}

#[test]
fn the_counts_and_the_log_agree_with_what_came_out() {
    let mut link = link("duplicate=5%,reorder=10%,loss=3%");
    link.keep_log();
    let arrivals = run(&mut link, 20_000);
    let (mut seen, mut newest, mut late) = (std::collections::HashSet::new(), 0, 0);
    for number in numbers(&arrivals) {
        late += u64::from(seen.insert(number) && number < newest);
        newest = newest.max(number);
    }
    let counts = link.counts(Down);
    assert_eq!((counts.sent_bytes, counts.delivered), (72 * 20_000, arrivals.len() as u64));
    assert_eq!(counts.dropped, 20_000 - seen.len() as u64);
    assert_eq!((counts.duplicated, counts.reordered), ((arrivals.len() - seen.len()) as u64, late));
    assert!((870..1_070).contains(&counts.duplicated) && (1_800..2_080).contains(&late));

    let log = link.take_log();
    assert_eq!(log.len(), 20_000);
    for entry in log {
        let arrived = seen.contains(&(entry.number as u32));
        assert_eq!(arrived, entry.fate != Fate::Dropped(DropCause::Loss));
    }
}

#[test]
fn a_cap_fills_its_queue_and_then_passes_its_rate() {
    // 100 B on the wire every 10 ms is twice the cap.
    for queue in ["200ms", "1kB"] {
        let arrivals = run(&mut link(&format!("bandwidth=5kB/s,queue={queue}")), 1_000);
        assert_eq!(arrivals[..3], [(0, ms(20)), (1, ms(30)), (2, ms(40))]);
        assert_eq!(arrivals.iter().map(|arrival| arrival.1).max(), Some(ms(220)));
        assert_eq!(arrivals.len(), 510);
    }
}

#[test]
fn the_mtu_is_the_largest_payload_that_passes() {
    let mut link = link("mtu=1200");
    assert!(matches!(link.send(ms(0), Up, &[0; 1200]), Fate::Arrives { .. }));
    assert_eq!(link.send(ms(0), Up, &[0; 1201]), Fate::Dropped(DropCause::Mtu));
}

#[test]
fn a_seed_loses_the_same_packets_whatever_else_happens() {
    let lost = |link: &mut Link| {
        let arrived = numbers(&run(link, 40));
        Vec::from_iter((0..40).filter(|number| !arrived.contains(number)))
    };
    // Worked out apart from this crate, from the definition of SplitMix64.
    let expected = [2, 6, 10, 12, 15, 21, 38];
    assert_eq!(lost(&mut link("loss=20%")), expected);
    let mut busy = link("loss=20%,jitter=30ms,duplicate=50%");
    busy.send(ms(0), Up, b"the other way");
    assert_eq!(lost(&mut busy), expected);
    assert_ne!(lost(&mut Link::new("loss=20%".parse().unwrap(), 8)), expected);
}

#[test]
fn a_new_schedule_counts_from_the_change_and_an_old_one_runs_on() {
    let mut link = link("");
    link.set_conditions(ms(1_000), "outage=100ms@0s".parse().unwrap());
    link.set_conditions(ms(1_050), "outage=100ms@0s,delay=1ms".parse().unwrap());
    assert_eq!(link.send(ms(1_099), Up, b""), Fate::Dropped(DropCause::Outage));
    assert_eq!(link.send(ms(1_100), Up, b""), Fate::Arrives { at: ms(1_101), duplicate_at: None });
}

#[test]
fn memory_is_bounded_when_nobody_receives() {
    let (mut link, packet) = (link(""), vec![0; 1 << 20]);
    let fates = Vec::from_iter((0..65).map(|_| link.send(ms(0), Up, &packet)));
    assert!(matches!(fates[63..], [Fate::Arrives { .. }, Fate::Dropped(DropCause::Overflow)]));
}

#[test]
fn absurd_faults_never_deliver_before_sending() {
    let times = [Micros::MIN, Micros(-1), Micros::ZERO, Micros::MAX];
    for (time, share) in times.into_iter().zip([f64::NAN, -1.0, 0.0, f64::NEG_INFINITY]) {
        for bandwidth in [None, Some(0), Some(1), Some(u64::MAX)] {
            let mut faults = Faults::default();
            (faults.delay, faults.jitter, faults.queue) = (time, time, Queue::Time(time));
            (faults.loss, faults.burst, faults.burst_length) = (share, share, share);
            faults.stall = Some(Schedule { start: -time, length: time, period: Some(time) });
            faults.bandwidth = bandwidth;
            let mut link = Link::new(Conditions::both(faults), 1);
            for now in times {
                if let Fate::Arrives { at, .. } = link.send(now, Up, b"x") {
                    assert!(at >= now, "{faults:?}");
                }
            }
        }
    }
}
