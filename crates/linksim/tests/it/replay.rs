//! A recorded link under other traffic.

use tickscope_linksim::{Direction, Fate, Link, LinkTrace, Micros, Passage};

const fn ms(millis: i64) -> Micros {
    Micros::from_millis(millis)
}

/// A packet down every `interval` ms for a minute.
fn send(link: &mut Link, interval: usize) -> Vec<Passage> {
    let passage = |now| match link.send(ms(now), Direction::Down, b"x") {
        Fate::Arrives { at, duplicate_at } => {
            Passage { sent: ms(now), delay: Some(at - ms(now)), duplicated: duplicate_at.is_some() }
        }
        Fate::Dropped(_) => Passage::new(ms(now), None),
    };
    (0..60_000).step_by(interval).map(passage).collect()
}

/// What packets 50 ms apart met on a link, and what packets `interval` ms apart meet on its replay.
fn replayed(faults: &str, interval: usize) -> [Vec<Passage>; 2] {
    let recorded = send(&mut Link::new(faults.parse().unwrap(), 3), 50);
    let mut link = Link::new(Default::default(), 4);
    link.replay(Micros::ZERO, Some(&LinkTrace::new(recorded.clone(), [])));
    [recorded, send(&mut link, interval)]
}

fn share<T>(all: impl ExactSizeIterator<Item = T>, wanted: impl FnMut(&T) -> bool) -> f64 {
    let count = all.len() as f64;
    all.filter(wanted).count() as f64 / count
}

#[test]
fn the_same_traffic_meets_the_same_fates() {
    let [recorded, replayed] =
        replayed("delay=50ms,jitter=40ms,loss=5%,duplicate=3%,stall=300ms,outage=400ms/7s", 50);
    assert_eq!(recorded, replayed);
}

#[test]
fn random_loss_stays_random_for_a_faster_sender() {
    let [recorded, replayed] = replayed("delay=20ms,loss=10%", 10);
    let loss = |passages: &[Passage]| share(passages.iter(), |it| it.delay.is_none());
    assert!((loss(&replayed) - loss(&recorded)).abs() < 0.01);
    let twice = share(replayed.windows(2), |pair| pair.iter().all(|it| it.delay.is_none()));
    assert!(twice < 2.0 * loss(&recorded).powi(2), "{twice}");
}

#[test]
fn an_outage_and_a_stall_keep_their_time_for_a_faster_sender() {
    let [_, replayed] = replayed("delay=20ms,outage=400ms@10s,stall=300ms@20s", 10);
    let lost = replayed.iter().filter(|it| it.delay.is_none()).map(|it| it.sent);
    assert!(lost.eq((9_980..10_380).step_by(10).map(ms)));
    let arrivals: Vec<_> = replayed.iter().filter_map(Passage::arrival).collect();
    assert!(arrivals.is_sorted());
    assert!(arrivals.iter().all(|&at| !(ms(20_030)..ms(20_290)).contains(&at)));
}

#[test]
fn a_replay_starts_again_takes_further_faults_and_ends() {
    let down = [Passage::new(ms(500), Some(ms(10))), Passage::new(ms(600), None)];
    let mut link = Link::new("delay=5ms".parse().unwrap(), 1);
    link.replay(Micros::ZERO, Some(&LinkTrace::new(down, [])));
    let delays: Vec<_> = send(&mut link, 100).iter().map(|it| it.delay).collect();
    assert_eq!(delays, [Some(ms(15)), None].repeat(300));
    link.replay(Micros::ZERO, None);
    assert!(send(&mut link, 100).iter().all(|it| it.delay == Some(ms(5))));
}
