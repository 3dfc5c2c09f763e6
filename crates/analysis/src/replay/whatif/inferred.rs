//! The settings that a recording does not hold, from the spacing of its packets.

use tickscope_model::settings::names;
use tickscope_timing::Rates;

use super::rules::{FPS, Known, NO_CAP};
use crate::replay::connection::{Connection, FEWEST_UPDATES};
use crate::replay::link::Departure;
use crate::replay::{ReplayError, rhythm};
use crate::stats::{mean, quantile};

/// Unrecorded ticks and frames are taken to be near this many a second.
const LOOP_RATE: f64 = 60.0;
/// Over this many packets, the uneven intervals that ticks and frames cause even out.
const STRIDE: usize = 6;
const LEAST_CORRELATION: f64 = 0.35;
/// Slower streams are keep-alives, and faster ones downloads.
const PLAUSIBLE_RATES: std::ops::RangeInclusive<f64> = 1.0..=1_000.0;

pub(super) fn settings(
    connection: &Connection,
    [down, up]: &[Vec<Departure<'_>>; 2],
    was: &Known,
    assumptions: &mut Vec<String>,
) -> Result<Known, ReplayError> {
    let given = |name: &str| was.get(name).copied().or(connection.history.settings.get(name));
    let (mut known, mut guesses) = (Known::new(), Vec::new());
    let mut settle = |name: &'static str, guess: f64| {
        given(name).unwrap_or_else(|| {
            known.insert(name, guess);
            guesses.push(match guess {
                NO_CAP => format!("no cap on {name}"),
                _ => format!("{name} {}", (guess * 1e4).round() / 1e4),
            });
            guess
        })
    };

    let cap = rate_cap(down);
    settle(names::RATE, cap.unwrap_or(NO_CAP));
    let update_rate = given(names::UPDATE_RATE).or_else(|| wanted_rate(down, cap.is_some()));
    let update_rate = settle(names::UPDATE_RATE, update_rate.ok_or(ReplayError::NoUpdates)?);
    let usual = Rates::default();
    let command_rate = wanted_rate(up, false).unwrap_or(usual.command_rate.into());
    let command_rate = settle(names::COMMAND_RATE, command_rate);
    // Packets that leave evenly do so on every so many ticks, or frames.
    let multiple = |rate: f64| rate.max(1.0) * (LOOP_RATE / rate.max(1.0)).round().max(1.0);
    settle(names::TICK_INTERVAL, multiple(update_rate).recip());
    if given(names::LERP).is_none() {
        settle(names::INTERP, usual.interp.as_secs_f64());
        settle(names::INTERP_RATIO, usual.interp_ratio.into());
    }
    if connection.history.frames.len() < FEWEST_UPDATES {
        settle(FPS.name, multiple(command_rate));
    }
    if !guesses.is_empty() {
        assumptions.push(format!("Not recorded, and taken to be: {}.", guesses.join(", ")));
    }
    Ok(known)
}

/// The packets a second that a sender meant to send.
fn wanted_rate(departures: &[Departure<'_>], is_capped: bool) -> Option<f64> {
    let beats: Vec<_> = departures.iter().map(|it| (it.number, it.time)).collect();
    let (first, last) = (*beats.first()?, *beats.last()?);
    let missed = departures.iter().filter_map(|it| it.update.choke);
    let missed = mean(missed.map(|choke| choke.missed_updates.into())).unwrap_or(0.0);
    let micros = match (missed > 0.0, is_capped) {
        (true, _) => rhythm::pace(first, last) / (1.0 + missed),
        (false, true) => rhythm::shortest_interval(&beats)?.0 as f64,
        (false, false) => {
            quantile(beats.windows(STRIDE + 1).map(|run| rhythm::pace(run[0], run[STRIDE])), 0.5)?
        }
    };
    Some((1e6 / micros).round()).filter(|rate| PLAUSIBLE_RATES.contains(rate))
}

/// The bytes a second of a sender whose intervals follow the size of the packet before. Behind a
/// bottleneck they follow the packet's own size instead.
fn rate_cap(departures: &[Departure<'_>]) -> Option<f64> {
    let steps = departures.windows(2).filter(|pair| pair[1].number.abs_diff(pair[0].number) == 1);
    let gaps: Vec<f64> = steps.clone().map(|it| (it[1].time - it[0].time).as_secs_f64()).collect();
    let [before, own] = [0, 1].map(|side: usize| -> Vec<f64> {
        steps.clone().map(|pair| f64::from(pair[side].wire_bytes)).collect()
    });
    let follows = correlation(&before, &gaps)?;
    let is_sure = follows >= LEAST_CORRELATION.max(4.0 / (gaps.len() as f64).sqrt());
    let usual = quantile(before.iter().copied(), 0.5)?;
    let large = before.iter().zip(&gaps).filter(|&(&bytes, _)| bytes >= usual);
    let rate = quantile(large.map(|(bytes, gap)| bytes / gap), 0.95)?;
    (is_sure && follows > correlation(&own, &gaps)?).then_some((rate / 100.0).ceil() * 100.0)
}

/// Pearson's, with the greatest values clipped so that a hitch or one huge packet does not decide.
fn correlation(xs: &[f64], ys: &[f64]) -> Option<f64> {
    let centred = |values: &[f64]| -> Option<Vec<f64>> {
        let most = quantile(values.iter().copied(), 0.97)?;
        let middle = mean(values.iter().map(|value| value.min(most)))?;
        Some(values.iter().map(|value| value.min(most) - middle).collect())
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (xs, ys) = (centred(xs)?, centred(ys)?);
    crate::ratio(dot(&xs, &ys), (dot(&xs, &xs) * dot(&ys, &ys)).sqrt())
}
