//! Small statistics on slices. Throughout the doctor, a time is an `f64` of seconds.

pub(super) use crate::stats::{mean, quantile};

/// A value at a time.
pub(super) type Point = (f64, f64);

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

pub(super) fn least(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    values.into_iter().reduce(f64::min)
}

pub(super) fn greatest(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    values.into_iter().reduce(f64::max)
}

/// The share of `items` of which `holds` is true; zero of none.
pub(super) fn share<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> bool) -> f64 {
    mean(items.into_iter().map(|item| f64::from(u8::from(holds(item))))).unwrap_or(0.0)
}

pub(super) fn values(points: &[Point]) -> impl Iterator<Item = f64> + Clone {
    points.iter().map(|&(_, value)| value)
}

/// The 95% lower bound of a rate of `hits` in `trials` (Wilson's).
pub(super) fn lower_bound(hits: f64, trials: f64) -> f64 {
    const Z: f64 = 1.96;
    let trials = trials.max(hits).max(1.0);
    let reach = Z * (hits * (1.0 - hits / trials) + Z * Z / 4.0).sqrt();
    (hits + Z * Z / 2.0 - reach) / (trials + Z * Z)
}

/// The slope of the least-squares line through some points, and their correlation.
pub(super) fn fit(points: impl Iterator<Item = Point> + Clone) -> Option<(f64, f64)> {
    let (x, y) = (mean(points.clone().map(|p| p.0))?, mean(points.clone().map(|p| p.1))?);
    let (xx, xy, yy) = points.fold((0.0, 0.0, 0.0), |(xx, xy, yy), point| {
        let (dx, dy) = (point.0 - x, point.1 - y);
        (xx + dx * dx, xy + dx * dy, yy + dy * dy)
    });
    Some((crate::ratio(xy, xx)?, crate::ratio(xy, (xx * yy).sqrt())?))
}

/// One point for each `width` of time that has any: its first time, and a quantile of its values.
pub(super) fn buckets(points: &[Point], width: f64, share: f64) -> Vec<Point> {
    let groups = points.chunk_by(|a, b| (a.0 / width).floor() == (b.0 / width).floor());
    groups.filter_map(|group| Some((group[0].0, quantile(values(group), share)?))).collect()
}

/// The part of `items`, which are in the order of `time`, from one moment to another.
pub(super) fn between<T>(items: &[T], time: impl Fn(&T) -> f64, from: f64, to: f64) -> &[T] {
    let rest = &items[items.partition_point(|item| time(item) < from)..];
    &rest[..rest.partition_point(|item| time(item) <= to)]
}

/// `items` in pieces of `length` to twice that, or all of them if there are fewer.
pub(super) fn pieces<T>(items: &[T], length: usize) -> impl Iterator<Item = &[T]> {
    items.chunks(items.len().div_ceil((items.len() / length.max(1)).max(1)).max(1))
}
