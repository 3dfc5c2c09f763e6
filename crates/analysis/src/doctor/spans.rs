//! Stretches of time.

use super::stats::Point;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Span {
    pub from: f64,
    pub to: f64,
}

impl Span {
    pub fn new(from: f64, to: f64) -> Self {
        Self { from, to: to.max(from) }
    }

    pub fn at(time: f64) -> Self {
        Self::new(time, time)
    }

    /// From the first of some points to the last.
    pub fn of(points: &[Point]) -> Self {
        points.first().zip(points.last()).map(|(a, b)| Self::new(a.0, b.0)).unwrap_or_default()
    }

    pub fn length(self) -> f64 {
        self.to - self.from
    }

    pub fn widened(self, before: f64, after: f64) -> Self {
        Self::new(self.from - before, self.to + after)
    }
}

/// Spans in order, none of which touch.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Spans(Vec<Span>);

impl Spans {
    /// Makes one span of those that are at most `gap` apart.
    pub fn joined(spans: impl IntoIterator<Item = Span>, gap: f64) -> Self {
        let mut spans: Vec<_> = spans.into_iter().collect();
        spans.sort_by(|a, b| a.from.total_cmp(&b.from));
        spans.dedup_by(|next, kept| {
            let joins = next.from - kept.to <= gap;
            kept.to = if joins { kept.to.max(next.to) } else { kept.to };
            joins
        });
        Self(spans)
    }

    pub fn iter(&self) -> impl Iterator<Item = Span> + Clone {
        self.0.iter().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn length(&self) -> f64 {
        self.iter().map(Span::length).sum()
    }

    pub fn widened(&self, before: f64, after: f64) -> Self {
        self.iter().map(|span| span.widened(before, after)).collect()
    }

    pub fn contains(&self, time: f64) -> bool {
        self.touches(Span::at(time))
    }

    pub fn touches(&self, span: Span) -> bool {
        self.touching(span).next().is_some()
    }

    /// How long they cover `span`.
    pub fn overlap(&self, span: Span) -> f64 {
        self.touching(span).map(|each| each.to.min(span.to) - each.from.max(span.from)).sum()
    }

    fn touching(&self, span: Span) -> impl Iterator<Item = &Span> {
        let rest = &self.0[self.0.partition_point(|each| each.to < span.from)..];
        rest.iter().take_while(move |each| each.from <= span.to)
    }
}

impl FromIterator<Span> for Spans {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        Self::joined(spans, 0.0)
    }
}

/// The runs of `points` of which `holds` is true, and that last at least `length`.
pub(super) fn runs(points: &[Point], length: f64, holds: impl Fn(f64) -> bool) -> Vec<&[Point]> {
    let runs = points.chunk_by(|a, b| holds(a.1) == holds(b.1));
    runs.filter(|run| holds(run[0].1) && Span::of(run).length() >= length).collect()
}
