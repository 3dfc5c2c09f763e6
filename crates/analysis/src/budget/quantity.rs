//! Amounts as people write them: `64 kbit/s`, `8kB/s`, `2 %`.

use crate::diff::Unit;

/// An amount, and how it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    /// In `unit`.
    pub value: f64,
    pub unit: Unit,
    /// The unit as it was written, and how many of `unit` that is.
    written: (String, f64),
}

const PREFIXES: [(&str, f64); 10] = [
    ("kilo", 1e3),
    ("mega", 1e6),
    ("ki", 1024.0),
    ("mi", 1024.0 * 1024.0),
    ("gi", 1024.0 * 1024.0 * 1024.0),
    ("giga", 1e9),
    ("k", 1e3),
    ("m", 1e6),
    ("g", 1e9),
    ("", 1.0),
];

impl Quantity {
    /// With no unit it is a count.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let is_numeric =
            |it: char| it.is_ascii_digit() || ".,_+".contains(it) || it.is_whitespace();
        let (digits, written) =
            text.split_at(text.find(|it| !is_numeric(it)).unwrap_or(text.len()));
        if text.is_empty() {
            return Err("the amount is empty".to_owned());
        }
        if text.starts_with(['-', '−']) {
            return Err(format!("`{text}` is below zero"));
        }
        let number = number(digits.trim()).map_err(|why| format!("`{text}` {why}"))?;
        let (unit, size) = unit(&written.split_whitespace().collect::<String>())?;
        if unit == Unit::Percent && number > 100.0 {
            return Err(format!("`{text}` is over 100 %"));
        }
        if !(number * size).is_finite() {
            return Err(format!("`{text}` is too large"));
        }
        Ok(Self { value: number * size, unit, written: (written.to_owned(), size) })
    }

    /// Another amount of the same kind, in the unit that this was written in.
    pub fn show(&self, value: f64) -> String {
        let (unit, size) = &self.written;
        format!("{} {unit}", significant(value / size, 4, f64::round)).trim_end().to_owned()
    }
}

/// `value` to so many digits, but never coarser than whole numbers.
pub fn significant(value: f64, digits: i32, round: fn(f64) -> f64) -> f64 {
    if value == 0.0 {
        return 0.0;
    }
    let scale = 10f64.powi((digits - 1 - value.abs().log10().floor() as i32).clamp(0, 12));
    round(value * scale) / scale
}

fn number(digits: &str) -> Result<f64, &'static str> {
    let is_group = |group: &str| group.split('.').next().is_some_and(|it| it.len() == 3);
    let digits: String =
        digits.chars().map(|it| if it.is_whitespace() { ' ' } else { it }).collect();
    let grouped_by = |separator| digits.split(separator).skip(1).all(is_group);
    let plain = match digits.matches(',').count() {
        0 if grouped_by(' ') => digits.replace(' ', ""),
        1 if !digits.contains('.') && (!grouped_by(',') || digits.starts_with("0,")) => {
            digits.replace(',', ".")
        }
        1 if !digits.contains('.') => {
            return Err(
                "has a comma that may set apart thousands or decimals: use a point, or none",
            );
        }
        _ if grouped_by(',') => digits.replace(',', ""),
        _ => digits.clone(),
    };
    plain.replace('_', "").parse().map_err(|_| "does not start with a number")
}

fn unit(written: &str) -> Result<(Unit, f64), String> {
    let lower = written.to_ascii_lowercase();
    let per_second = ["/second", "/sec", "/s", "ps"].iter().find_map(|it| lower.strip_suffix(it));
    match (lower.as_str(), per_second) {
        ("", _) => return Ok((Unit::Count, 1.0)),
        ("%" | "percent", _) => return Ok((Unit::Percent, 1.0)),
        ("ms" | "msec", _) => return Ok((Unit::Ms, 1.0)),
        ("s" | "sec", _) => return Ok((Unit::Ms, 1e3)),
        ("us" | "µs" | "μs", _) => return Ok((Unit::Ms, 1e-3)),
        ("hz", _) | (_, Some("" | "p" | "packet" | "packets")) => {
            return Ok((Unit::PacketsPerS, 1.0));
        }
        _ => {}
    }
    let size = per_second.unwrap_or(&lower);
    let is_size = |name: &str| matches!(name, "b" | "bit" | "bits" | "byte" | "bytes");
    let found = PREFIXES.iter().find_map(|&(prefix, factor)| {
        Some((size.strip_prefix(prefix).filter(|name| is_size(name))?, factor))
    });
    let (name, factor) = found.ok_or_else(|| {
        format!("`{written}` is no unit: use such as kbit/s, kB/s, B, bit, %, ms or packets/s")
    })?;
    let is_bytes = match name {
        "b" => is_bytes(written, size.len() - 1).ok_or_else(|| {
            let (before, after) = (&size[..size.len() - 1], per_second.map_or("", |_| "/s"));
            format!(
                "`{written}` may be bits or bytes: write {before}bit{after} or {before}B{after}"
            )
        })?,
        _ => name.starts_with("byte"),
    };
    let unit = if per_second.is_some() { Unit::BitsPerS } else { Unit::Bits };
    Ok((unit, if is_bytes { factor * 8.0 } else { factor }))
}

/// What the lone `b` at `place` stands for. People who type in one case write `kb/s` for either.
fn is_bytes(written: &str, place: usize) -> Option<bool> {
    match &written[place..] {
        "BPS" => None,
        "bps" => Some(false),
        rest if rest.starts_with('B') => Some(true),
        _ => written.contains(char::is_uppercase).then_some(false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_as_people_mean_them() {
        let rates =
            ["64 kbit/s", "8kB/s", "64KBIT/S", "64 kbps", "64 Kb/s", "8 KBps", "8 KB / sec"];
        let others = ["0,064 Mbit/s", "64\u{a0}000 bit/s", "8_000 bytes/s", "7.8125 KiB/s"];
        let rates = rates.into_iter().chain(others).map(|text| (text, 64e3, Unit::BitsPerS));
        for (text, value, unit) in rates.chain([
            ("2 %", 2.0, Unit::Percent),
            ("1,5%", 1.5, Unit::Percent),
            ("1200 B", 9600.0, Unit::Bits),
            ("1,000,000 bits", 1e6, Unit::Bits),
            ("0.25 S", 250.0, Unit::Ms),
            ("66 pps", 66.0, Unit::PacketsPerS),
            ("66/s", 66.0, Unit::PacketsPerS),
            ("3", 3.0, Unit::Count),
        ]) {
            let read = Quantity::parse(text).unwrap();
            assert_eq!((read.value, read.unit), (value, unit), "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for (text, cause) in [
            ("8 kb/s", "write kbit/s or kB/s"),
            ("8 KBPS", "bits or bytes"),
            ("1200 b", "write bit or B"),
            ("1,200 B", "thousands or decimals"),
            ("1 2 B", "number"),
            ("-1 %", "below zero"),
            ("101 %", "over 100"),
            ("kB/s", "number"),
            ("8 k", "no unit"),
            ("8 é", "no unit"),
        ] {
            assert!(Quantity::parse(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
