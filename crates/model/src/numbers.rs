//! Figures as people read them, the same in every table, finding and report.

use std::fmt::Display;

/// `value` as `show` gives it, or `-` if it is unknown.
pub fn known<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), show)
}

/// A change as `show` gives it, with its sign. One that shows as zero has no sign.
pub fn signed(change: f64, show: impl Fn(f64) -> String) -> String {
    let size = show(change.abs());
    if !size.contains(|digit| ('1'..='9').contains(&digit)) {
        return show(0.0);
    }
    format!("{}{size}", if change < 0.0 { '-' } else { '+' })
}

/// A whole number with its thousands set apart: `1,918,509`.
pub fn count(number: impl Display) -> String {
    let mut text = number.to_string();
    let first_digit = usize::from(text.starts_with('-'));
    for place in (first_digit + 1..text.len()).rev().skip(2).step_by(3) {
        text.insert(place, ',');
    }
    text
}

/// A count with a noun whose plural ends in `s`: `1 packet`, `1,200 packets`.
pub fn plural(number: impl Display, noun: &str) -> String {
    let number = count(number);
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// A figure with the decimals that its size deserves: `1,234`, `41.3`, `0.25`.
pub fn number(value: f64) -> String {
    match value.abs() {
        99.95.. => count(value.round()),
        0.995.. => format!("{value:.1}"),
        0.0 => "0".to_owned(),
        _ => format!("{value:.2}"),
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

/// A percentage, from 0 to 100. Only none at all shows as `0%`.
pub fn percent(percent: f64) -> String {
    match percent {
        0.0 => "0%".to_owned(),
        0.0..0.05 => "<0.1%".to_owned(),
        _ => format!("{percent:.1}%"),
    }
}

/// A share from 0 to 1 for a sentence, in which decimals matter only below 10%: `4.6%`, `25%`.
pub fn share(share: f64) -> String {
    if share < 0.0995 { percent(share * 100.0) } else { format!("{:.0}%", share * 100.0) }
}

/// Milliseconds, with their unit: `41.3 ms`.
pub fn millis(millis: f64) -> String {
    format!("{} ms", number(millis))
}

/// Seconds to a tenth, such as a moment of a recording: `12.5 s`.
pub fn seconds(seconds: f64) -> String {
    format!("{seconds:.1} s")
}

/// Seconds to a thousandth, such as the offset of a clock: `12.503 s`.
pub fn exact_seconds(seconds: f64) -> String {
    format!("{seconds:.3} s")
}

/// A length of time, given in seconds, for a sentence: `300 ms`, `1.5 s`.
pub fn duration(length_s: f64) -> String {
    if length_s.abs() < 0.9995 { format!("{:.0} ms", length_s * 1e3) } else { seconds(length_s) }
}

/// A stretch of a recording in seconds, without the unit: `3.0-9.5`, and `3.02-3.30` if it is short.
pub fn interval(from_s: f64, to_s: f64) -> String {
    let digits = if to_s - from_s < 1.0 { 2 } else { 1 };
    format!("{from_s:.digits$}-{to_s:.digits$}")
}

/// Bytes a second, in the unit that suits them. A kB is 1,000 B.
pub fn byte_rate(bytes_per_second: f64) -> String {
    match bytes_per_second.abs() {
        1e6.. => format!("{} MB/s", number(bytes_per_second / 1e6)),
        1e3.. => format!("{} kB/s", number(bytes_per_second / 1e3)),
        _ => format!("{} B/s", number(bytes_per_second)),
    }
}

/// Bits a second, shown in bytes as the summary's rates and the setting `rate` are.
pub fn bit_rate(bits_per_second: f64) -> String {
    byte_rate(bits_per_second / 8.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart() {
        let shown = [0, 999, 1_000, -120, -1_200, 1_918_509].map(count);
        assert_eq!(shown, ["0", "999", "1,000", "-120", "-1,200", "1,918,509"]);
        assert_eq!([1, 1_200].map(|bits| plural(bits, "bit")), ["1 bit", "1,200 bits"]);
    }

    #[test]
    fn a_change_that_rounds_to_nothing_has_no_sign() {
        let shown = [-0.001, -1.6, 30.0].map(|change| signed(change, millis));
        assert_eq!(shown, ["0 ms", "-1.6 ms", "+30.0 ms"]);
    }

    #[test]
    fn a_small_share_never_shows_as_none() {
        assert_eq!([0.0, 0.0001, 0.046, 0.25].map(share), ["0%", "<0.1%", "4.6%", "25%"]);
    }
}
