//! Figures as the evidence prints them.

use tickscope_model::Direction;

pub(super) fn time(seconds: f64) -> String {
    if seconds.abs() < 0.9995 {
        format!("{:.0} ms", seconds * 1e3)
    } else {
        format!("{seconds:.1} s")
    }
}

/// `300 ms`, or `280 ms to 320 ms`.
pub(super) fn range(seconds: impl Iterator<Item = f64> + Clone) -> String {
    let [least, greatest] = [f64::min, f64::max].map(|pick| seconds.clone().reduce(pick));
    let (least, greatest) = (least.unwrap_or_default(), greatest.unwrap_or_default());
    if greatest - least < 0.1 * greatest {
        time((least + greatest) / 2.0)
    } else {
        format!("{} to {}", time(least), time(greatest))
    }
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.0995), share * 100.0)
}

pub(super) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `once, for 300 ms`, or `3 times, for 300 ms each`.
pub(super) fn spells(seconds: impl ExactSizeIterator<Item = f64> + Clone) -> String {
    match seconds.len() {
        1 => format!("once, for {}", range(seconds)),
        count => format!("{count} times, for {} each", range(seconds)),
    }
}

pub(super) fn sender(direction: Direction) -> &'static str {
    match direction {
        Direction::Down => "server",
        Direction::Up => "client",
    }
}
