//! The values that keys take, and the exact form in which they print. A bare number is refused
//! wherever people mean different things by it.

use tickscope_model::Micros;
use tickscope_model::units::{Amount, DataUnit, time_unit};

use crate::{Queue, Schedule};

pub(super) type Problem = &'static str;

const LONGEST_TIME: Micros = Micros::from_secs(24 * 60 * 60);
/// The good time between outages or stalls for which only a length is given.
const DEFAULT_CALM: Micros = Micros::from_secs(3);

pub(super) fn time(text: &str) -> Result<Micros, Problem> {
    let Amount { number, unit, .. } = Amount::parse(text)?;
    let unit = time_unit(unit).or((unit.is_empty() && number == 0.0).then_some(Micros::ZERO));
    let unit = unit.ok_or("a time needs one of the units us, ms, s and min")?;
    let time = Micros((number * unit.0 as f64).round() as i64);
    if time <= LONGEST_TIME { Ok(time) } else { Err("a time can be at most a day") }
}

pub(super) fn print_time(time: Micros) -> String {
    time.to_string().replace(' ', "")
}

pub(super) fn share(text: &str) -> Result<f64, Problem> {
    let Amount { number, digits, unit } = Amount::parse(text)?;
    match (number, unit) {
        (0.0, "") => Ok(0.0),
        // Moving the point in the text makes `1.1%` the very float that `0.011` is.
        (..=100.0, "%") => format!("{digits}e-2").parse().or(Err("it must be a number")),
        (_, "%") => Err("a share can be at most 100%"),
        _ => Err("a share needs a % sign"),
    }
}

pub(super) fn print_share(share: f64) -> String {
    format!("{}%", (share * 1e12).round() / 1e10)
}

pub(super) fn packets(text: &str) -> Result<f64, Problem> {
    match Amount::parse(text)? {
        Amount { number: number @ 1.0..=1e6, unit: "" | "packets", .. } => Ok(number),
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

pub(super) fn bandwidth(text: &str) -> Result<Option<u64>, Problem> {
    let Amount { number, unit, .. } = Amount::parse(text)?;
    // A link's speed is quoted in bits, so `MBPS` is taken for `Mbps`.
    let Some(DataUnit { factor, bits: Some(bits), .. }) =
        DataUnit::parse(&unit.replace("BPS", "bps"))
    else {
        return Err("a bandwidth needs a unit that tells bits from bytes: kbit, Mbit, B/s, kB/s");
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

/// Nobody gives a queue or an MTU in bits, so `kb` means bytes here.
fn bytes(number: f64, unit: &str) -> Option<u32> {
    let unit = DataUnit::parse(&unit.to_uppercase())?;
    let bytes = (number * unit.factor).round();
    (unit.bits == Some(8.0) && !unit.is_rate && bytes <= f64::from(u32::MAX))
        .then_some(bytes as u32)
}

pub(super) fn queue(text: &str) -> Result<Queue, Problem> {
    let Amount { number, unit, .. } = Amount::parse(text)?;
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
    let Amount { number, unit, .. } = Amount::parse(text)?;
    let size = bytes(number, if unit.is_empty() { "B" } else { unit });
    let whole = !unit.is_empty() || number.fract() == 0.0;
    let size = size.filter(|size| whole && (1..=65_535).contains(size));
    size.map(Some).ok_or("an MTU must be `off`, or from 1 to 65535 whole bytes")
}
