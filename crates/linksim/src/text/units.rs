//! Reads and prints values. A bare number is refused wherever people mean different things by it.

use tickscope_model::Micros;

use crate::{Queue, Schedule};

pub(super) type Problem = &'static str;

const LONGEST_TIME: Micros = Micros::from_secs(24 * 60 * 60);
/// The good time between outages or stalls for which only a length is given.
const DEFAULT_CALM: Micros = Micros::from_secs(3);

/// The digits as typed, their value, and the unit after them.
fn split(text: &str) -> Result<(&str, f64, &str), Problem> {
    let text = text.trim();
    if text.starts_with('-') {
        return Err("it cannot be negative");
    }
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (digits, unit) = text.split_at(end);
    let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
    Ok((digits, number.ok_or("it must begin with a number")?, unit.trim()))
}

pub(super) fn time(text: &str) -> Result<Micros, Problem> {
    let (_, number, unit) = split(text)?;
    let micros = match unit.to_lowercase().as_str() {
        "" if number == 0.0 => 0.0,
        "us" | "µs" | "μs" | "usec" => 1.0,
        "ms" | "msec" | "millis" | "milliseconds" => 1e3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e6,
        "min" | "minute" | "minutes" => 60e6,
        _ => return Err("a time needs one of the units us, ms, s and min"),
    };
    let time = Micros((number * micros).round() as i64);
    if time <= LONGEST_TIME { Ok(time) } else { Err("a time can be at most a day") }
}

pub(super) fn print_time(time: Micros) -> String {
    if time < Micros::SECOND {
        format!("{}ms", time.as_millis_f64())
    } else {
        format!("{}s", time.as_secs_f64())
    }
}

pub(super) fn share(text: &str) -> Result<f64, Problem> {
    match split(text)? {
        (_, 0.0, "") => Ok(0.0),
        // Moving the point in the text makes `1.1%` the very float that `0.011` is.
        (digits, ..=100.0, "%") => format!("{digits}e-2").parse().or(Err("it must be a number")),
        (_, _, "%") => Err("a share can be at most 100%"),
        _ => Err("a share needs a % sign"),
    }
}

pub(super) fn print_share(share: f64) -> String {
    format!("{}%", (share * 1e12).round() / 1e10)
}

pub(super) fn packets(text: &str) -> Result<f64, Problem> {
    match split(text)? {
        (_, number @ 1.0..=1e6, "" | "packets") => Ok(number),
        _ => Err("it must be from 1 to 1000000 packets"),
    }
}

/// `LENGTH`, `LENGTH/PERIOD`, `LENGTH@START` or `LENGTH/PERIOD@START`.
pub(super) fn schedule(text: &str) -> Result<Option<Schedule>, Problem> {
    fn cut(text: &str, sign: char) -> Result<(&str, Option<Micros>), Problem> {
        text.split_once(sign).map_or(Ok((text, None)), |(rest, end)| Ok((rest, Some(time(end)?))))
    }
    let text = text.to_lowercase().replace("every", "/").replace("at", "@");
    let (text, start) = cut(&text, '@')?;
    let (text, period) = cut(text, '/')?;
    let length = time(text)?;
    Ok(Some(match (period, start) {
        _ if length == Micros::ZERO => return Ok(None),
        (Some(period), _) if period <= length => return Err("it must be shorter than its period"),
        (period, Some(start)) => Schedule { start, length, period },
        (Some(period), None) => Schedule::every(period, length),
        (None, None) => Schedule::every((length + DEFAULT_CALM).min(LONGEST_TIME), length),
    }))
}

pub(super) fn print_schedule(schedule: Schedule) -> String {
    let mut text = print_time(schedule.length);
    if let Some(period) = schedule.period {
        text += &format!("/{}", print_time(period));
    }
    if schedule.period != Some(schedule.start + schedule.length) {
        text += &format!("@{}", print_time(schedule.start));
    }
    text
}

/// The factor of a unit's prefix, and the rest of the unit.
fn prefix(unit: &str) -> (f64, &str) {
    const PREFIXES: [(&str, f64); 5] =
        [("ki", 1024.0), ("mi", 1_048_576.0), ("k", 1e3), ("m", 1e6), ("g", 1e9)];
    let found = PREFIXES.iter().find_map(|&(name, factor)| {
        let (start, rest) = unit.split_at_checked(name.len())?;
        start.eq_ignore_ascii_case(name).then_some((factor, rest))
    });
    found.unwrap_or((1.0, unit))
}

pub(super) fn bandwidth(text: &str) -> Result<Option<u64>, Problem> {
    let (_, number, unit) = split(text)?;
    let (factor, unit) = prefix(unit);
    let bits = match (unit, unit.to_lowercase().trim_end_matches("/s")) {
        ("B/s" | "Bps" | "B", _) | (_, "byte" | "bytes") => 8.0,
        (_, "bit" | "bits" | "bps") => 1.0,
        _ => {
            return Err(
                "a bandwidth needs a unit that tells bits from bytes: kbit, Mbit, B/s, kB/s",
            );
        }
    };
    match (number * factor * bits).round() {
        rate @ 1.0..=1e12 => Ok(Some(rate as u64)),
        _ => Err("a bandwidth must be `off`, or from 1bit to 1000Gbit"),
    }
}

pub(super) fn print_bandwidth(bits: u64) -> String {
    match bits {
        _ if bits.is_multiple_of(1_000_000) => format!("{}Mbit", bits / 1_000_000),
        _ if bits.is_multiple_of(1_000) => format!("{}kbit", bits / 1_000),
        _ => format!("{bits}bit"),
    }
}

fn bytes(number: f64, unit: &str) -> Option<u32> {
    let (factor, unit) = prefix(unit);
    let bytes = (number * factor).round();
    let in_bytes = matches!(unit.to_lowercase().as_str(), "b" | "byte" | "bytes");
    (in_bytes && bytes <= f64::from(u32::MAX)).then_some(bytes as u32)
}

pub(super) fn queue(text: &str) -> Result<Queue, Problem> {
    let (_, number, unit) = split(text)?;
    let queue = bytes(number, unit).map(Queue::Bytes).or_else(|| time(text).ok().map(Queue::Time));
    queue.ok_or("a queue is a time (ms, s) of up to a day, or a size (B, kB) of up to 4GB")
}

pub(super) fn print_queue(queue: Queue) -> String {
    match queue {
        Queue::Time(time) => print_time(time),
        Queue::Bytes(bytes) => format!("{bytes}B"),
    }
}

pub(super) fn mtu(text: &str) -> Result<Option<u32>, Problem> {
    let (_, number, unit) = split(text)?;
    let size = bytes(number, if unit.is_empty() { "B" } else { unit });
    let whole = !unit.is_empty() || number.fract() == 0.0;
    let size = size.filter(|size| whole && (1..=65_535).contains(size));
    size.map(Some).ok_or("an MTU must be `off`, or from 1 to 65535 whole bytes")
}
