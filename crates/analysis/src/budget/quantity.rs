//! Amounts as people write them: `64 kbit/s`, `8kB/s`, `2 %`.

use tickscope_model::numbers::significant;
use tickscope_model::units::{Amount, DataUnit, per_second, time_unit};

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

impl Quantity {
    /// With no unit it is a count.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.is_empty() {
            return Err("the amount is empty".to_owned());
        }
        let Amount { number, unit: written, .. } =
            Amount::parse(text).map_err(|why| format!("`{text}`: {why}"))?;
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

/// What `written` measures, and how many of that [`Unit`] it is.
fn unit(written: &str) -> Result<(Unit, f64), String> {
    let lower = written.to_ascii_lowercase();
    match (lower.as_str(), per_second(&lower)) {
        ("", _) => return Ok((Unit::Count, 1.0)),
        ("%" | "percent", _) => return Ok((Unit::Percent, 1.0)),
        ("hz", _) | (_, Some("" | "p" | "packet" | "packets")) => {
            return Ok((Unit::PacketsPerS, 1.0));
        }
        _ => {}
    }
    if let Some(time) = time_unit(written) {
        return Ok((Unit::Ms, time.as_millis_f64()));
    }
    let DataUnit { factor, bits, is_rate } = DataUnit::parse(written).ok_or_else(|| {
        format!("`{written}` is no unit: use such as kbit/s, kB/s, B, bit, %, ms or packets/s")
    })?;
    let bits = bits.ok_or_else(|| {
        let prefix = per_second(&lower).unwrap_or(&lower).trim_end_matches('b');
        let after = if is_rate { "/s" } else { "" };
        format!("`{written}` may be bits or bytes: write {prefix}bit{after} or {prefix}B{after}")
    })?;
    Ok((if is_rate { Unit::BitsPerS } else { Unit::Bits }, factor * bits))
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
            ("-1 %", "negative"),
            ("101 %", "over 100"),
            ("kB/s", "number"),
            ("8 k", "no unit"),
            ("8 é", "no unit"),
        ] {
            assert!(Quantity::parse(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
