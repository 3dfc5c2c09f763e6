//! The matcher's accounts, on ENet datagrams whose every fate is known. Real ENet is in the program's tests.

use std::collections::BTreeSet;

use tickscope_model::Direction::Down;
use tickscope_model::{EventKind, Figure, Outcome, Purpose};

use super::builder::*;
use super::{at_the_client, counts};
use crate::common::Imported;

const STEPS: u32 = 1_000;

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|&word| (word as u16).to_be_bytes()).collect()
}

fn unreliable(channel: u32, number: u32) -> Vec<u8> {
    let data = noise(number);
    [words(&[0x0700 | channel, 0, number, data.len() as u32]), data].concat()
}

fn update(number: u32) -> Vec<u8> {
    [words(&[0]), unreliable(0, number)].concat()
}

fn reliable(number: u32, step: u32) -> Vec<u8> {
    words(&[0x8000, step * 20, 0x8601, number, 2, 0xabcd])
}

fn ack(number: u32, step: u32) -> Vec<u8> {
    words(&[0, 0x0101, number, number, step * 20])
}

/// The client's updates, with a reliable message at every tenth step.
fn client(step: u32) -> Vec<Vec<u8>> {
    let message = step.is_multiple_of(10).then(|| reliable(step / 10 + 1, step));
    [update(step + 1)].into_iter().chain(message).collect()
}

/// The ack that is due at this step, if each takes `delay` steps.
fn answer(step: u32, delay: u32) -> Option<Vec<u8>> {
    let asked = step.checked_sub(delay).filter(|asked| asked.is_multiple_of(10))?;
    Some(ack(asked / 10 + 1, asked))
}

fn import(down: impl FnMut(u32) -> Vec<Vec<u8>>) -> Imported {
    at_the_client(&capture(play(STEPS, down, client)))
}

/// How many of the client's packets were found to have arrived, and to be lost.
fn fates(imported: &Imported) -> (usize, usize) {
    let fates = imported.events.iter().filter_map(|event| match event.kind {
        EventKind::Fate(fate) => Some(fate.outcome == Outcome::Lost),
        _ => None,
    });
    (fates.clone().filter(|lost| !lost).count(), fates.filter(|&lost| lost).count())
}

fn choked(imported: &Imported) -> u32 {
    imported.packets().filter_map(|packet| packet.choke).map(|choke| choke.times).sum()
}

#[test]
fn a_datagram_with_two_channels_and_several_messages_is_one_loss() {
    let imported = import(|step| {
        let commands =
            [unreliable(0, 2 * step + 1), unreliable(0, 2 * step + 2), unreliable(3, step + 1)];
        let datagram = [words(&[0]), commands.concat()].concat();
        vec![datagram; usize::from(step % 50 != 25)]
    });
    assert_eq!(counts(&imported, Down).missing, 20);
}

#[test]
fn reordering_and_copies_are_no_loss() {
    let imported = import(|step| match step % 10 {
        3 => vec![],
        5 => vec![update(step + 1), update(step - 1)],
        8 => vec![update(step + 1); 2],
        _ => vec![update(step + 1)],
    });
    let counts = counts(&imported, Down);
    assert_eq!((counts.missing, counts.late, counts.duplicates), (0, 100, 100));
}

#[test]
fn an_unanswered_message_is_lost_only_while_the_way_back_loses_nothing() {
    let unanswered = |step: u32| step % 200 == 103;
    let down = |loses_updates: bool| {
        move |step: u32| {
            let update = (!loses_updates || step % 20 != 7).then(|| update(step + 1));
            update.into_iter().chain(answer(step, 3).filter(|_| !unanswered(step))).collect()
        }
    };
    // Those of the last three seconds are still awaited, and the first left before any round trip was known.
    let clean = import(down(false));
    assert_eq!(fates(&clean), (80, 4));
    assert_eq!(clean.samples(Figure::Rtt), [53.0; 95]);
    assert_eq!(fates(&import(down(true))), (0, 0));
}

#[test]
fn a_resend_is_told_from_a_copy_and_is_no_update() {
    let imported = import(|step| {
        let extra = match step % 100 {
            10 => vec![reliable(step / 100 + 1, step); 2],
            15 => vec![reliable(step / 100 + 1, step)],
            _ => vec![],
        };
        [vec![update(step + 1)], extra].concat()
    });
    let down = || imported.packets().filter(|packet| packet.direction == Down);
    let count = |purpose| down().filter(|packet| packet.purpose == Some(purpose)).count();
    assert_eq!([Purpose::Update, Purpose::Message, Purpose::Resend].map(count), [1_000, 20, 10]);
    assert_eq!(down().filter(|packet| packet.resent).count(), 10);
}

#[test]
fn the_throttles_holes_are_choke_and_as_many_random_ones_are_loss() {
    let period = 400..550;
    let throttled: BTreeSet<_> = period.clone().filter(|step| (step * 7 + 11) % 32 > 23).collect();
    let random = fastrand::Rng::with_seed(3).choose_multiple(period, throttled.len());
    for (holes, is_throttle) in [(throttled.clone(), true), (BTreeSet::from_iter(random), false)] {
        // The round trip rises by 100 ms just before, and stays there.
        let imported = import(|step| {
            let update = (!holes.contains(&step)).then(|| update(step + 1));
            update.into_iter().chain(answer(step, if step < 385 { 3 } else { 8 })).collect()
        });
        let found = (choked(&imported) as usize, counts(&imported, Down).missing as usize);
        assert_eq!(found, if is_throttle { (holes.len(), 0) } else { (0, holes.len()) });
    }
}

#[test]
fn what_a_snap_length_hides_is_not_lost() {
    let down = |step: u32| {
        let first = [words(&[0, 0x0700, 0, 3 * step + 1, 300]), vec![0; 300]].concat();
        vec![[first, unreliable(0, 3 * step + 2), unreliable(0, 3 * step + 3)].concat()]
    };
    let layout = Layout { snap: Some(128), ..Layout::default() };
    let imported = at_the_client(&layout.pcap(RAW_IP, &play(200, down, client)));
    assert_eq!(counts(&imported, Down).missing, 0);
    // Any amount of numbers may be hidden, so the loss is unknown.
    assert_eq!(counts(&imported, Down).unnumbered, 200);
}

#[test]
fn a_malformed_datagram_is_counted_and_ends_nothing() {
    let imported = import(|step| vec![if step == 500 { noise(1) } else { update(step + 1) }]);
    assert_eq!(imported.packets().filter(|packet| packet.direction == Down).count(), 1_000);
    assert_eq!(counts(&imported, Down).missing, 0);
    assert!(imported.report.warnings[0].starts_with("1 datagram"), "{:?}", imported.report);
}
