//! Amounts as people type them, the same in a flag, a budget and a link's conditions.

use crate::Micros;

/// A number with the unit that was written after it, such as `64 kbit/s` or `1,5%`.
#[derive(Clone, Debug, PartialEq)]
pub struct Amount<'a> {
    /// It is finite, and not negative.
    pub number: f64,
    /// The number as it was typed, with a decimal point and without separators of thousands.
    pub digits: String,
    /// The unit as it was typed. It may be empty.
    pub unit: &'a str,
}

impl<'a> Amount<'a> {
    /// The error is a clause about the text, such as `it cannot be negative`.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let text = text.trim();
        if text.starts_with(['-', '−']) {
            return Err("it cannot be negative");
        }
        let is_numeric =
            |sign: char| sign.is_ascii_digit() || ".,_+".contains(sign) || sign.is_whitespace();
        let unit = text.trim_start_matches(is_numeric);
        let digits = plain_digits(text[..text.len() - unit.len()].trim())?;
        let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
        Ok(Self { number: number.ok_or("it must begin with a number")?, digits, unit })
    }
}

/// Takes out what sets thousands apart, and turns a decimal comma into a point.
fn plain_digits(typed: &str) -> Result<String, &'static str> {
    let digits = typed.replace(char::is_whitespace, " ");
    let is_group = |group: &str| group.split('.').next().is_some_and(|whole| whole.len() == 3);
    let grouped_by = |separator| digits.split(separator).skip(1).all(is_group);
    let plain = match digits.matches(',').count() {
        0 if grouped_by(' ') => digits.replace(' ', ""),
        1 if !digits.contains('.') && (!grouped_by(',') || digits.starts_with("0,")) => {
            digits.replace(',', ".")
        }
        1 if !digits.contains('.') => {
            return Err("its comma may set apart thousands or decimals: use a point, or none");
        }
        _ if grouped_by(',') => digits.replace(',', ""),
        _ => digits.clone(),
    };
    Ok(plain.replace('_', ""))
}

/// The length of a unit of time, in any letter case.
pub fn time_unit(unit: &str) -> Option<Micros> {
    match unit.to_lowercase().as_str() {
        "us" | "µs" | "μs" | "usec" => Some(Micros(1)),
        "ms" | "msec" | "millis" | "milliseconds" => Some(Micros::from_millis(1)),
        "s" | "sec" | "secs" | "second" | "seconds" => Some(Micros::SECOND),
        "min" | "minute" | "minutes" => Some(Micros::from_secs(60)),
        _ => None,
    }
}

/// A time in a recording: seconds, a number with a unit of time, or `5:00` as a clock shows it.
pub fn moment(text: &str) -> Result<Micros, &'static str> {
    let whole = |text: &str| text.parse::<u32>().ok().map(f64::from);
    let sixtieths = |text: &str| text.parse::<f64>().ok().filter(|part| (0.0..60.0).contains(part));
    let seconds = || match text.trim().split(':').collect::<Vec<_>>()[..] {
        [amount] => {
            let digits = amount.trim_end_matches(char::is_alphabetic);
            let unit = &amount[digits.len()..];
            let unit = if unit.is_empty() { Micros::SECOND } else { time_unit(unit)? };
            Some(digits.trim_end().parse::<f64>().ok()? * unit.as_secs_f64())
        }
        [minutes, seconds] => Some(whole(minutes)? * 60.0 + sixtieths(seconds)?),
        [hours, minutes, seconds] => {
            Some((whole(hours)? * 60.0 + sixtieths(minutes)?) * 60.0 + sixtieths(seconds)?)
        }
        _ => None,
    };
    let time = seconds().filter(|seconds| seconds.is_finite()).map(Micros::from_secs_f64);
    time.ok_or("expected seconds, such as 12.5, or a time such as 5:00")
}

/// What a unit counts each second, if it is a rate: `kB` of `kB/s`, and `kb` of `kbps`.
pub fn per_second(unit: &str) -> Option<&str> {
    let lower = unit.to_ascii_lowercase();
    let counted = ["/second", "/sec", "/s", "ps"].iter().find_map(|end| lower.strip_suffix(end))?;
    Some(&unit[..counted.len()])
}

/// A unit of data, or of data a second, such as `KiB` or `Mbit/s`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataUnit {
    /// What its prefix multiplies by. `k` is 1,000 and `Ki` is 1,024.
    pub factor: f64,
    /// 1 for bits and 8 for bytes. People who type in one letter case write `kb/s` for either.
    pub bits: Option<f64>,
    /// It ends in `/s` or the like.
    pub is_rate: bool,
}

const PREFIXES: [(&str, f64); 10] = [
    ("", 1.0),
    ("k", 1e3),
    ("m", 1e6),
    ("g", 1e9),
    ("kilo", 1e3),
    ("mega", 1e6),
    ("giga", 1e9),
    ("ki", 1024.0),
    ("mi", 1024.0 * 1024.0),
    ("gi", 1024.0 * 1024.0 * 1024.0),
];

impl DataUnit {
    /// `None` if it is no unit of data.
    pub fn parse(unit: &str) -> Option<Self> {
        let counted = per_second(unit);
        let size = counted.unwrap_or(unit).to_ascii_lowercase();
        PREFIXES.iter().find_map(|&(prefix, factor)| {
            let bits = match size.strip_prefix(prefix)? {
                "bit" | "bits" => Some(1.0),
                "byte" | "bytes" => Some(8.0),
                "b" => match &unit[prefix.len()..] {
                    "BPS" => None,
                    "bps" => Some(1.0),
                    rest if rest.starts_with('B') => Some(8.0),
                    _ => unit.contains(char::is_uppercase).then_some(1.0),
                },
                _ => return None,
            };
            Some(Self { factor, bits, is_rate: counted.is_some() })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_seconds_or_has_a_unit_or_minutes_and_hours() {
        let read = |text| moment(text).ok().map(Micros::as_secs_f64);
        let good = ["12.5s", "-2", "1e2", "500ms", "2 min", "5:00", "0:07.5", "1:02:03"].map(read);
        assert_eq!(good, [12.5, -2.0, 100.0, 0.5, 120.0, 300.0, 7.5, 3723.0].map(Some));
        assert_eq!(["5:", "5:60", "-1:30", "1:-5", "1:2:3:4", "inf", "5m"].map(read), [None; 7]);
    }
}
