//! The search for a header, and `--header`, on simulated games whose true figures are known.

mod given;
mod headers;
mod match_sim;
mod traps;

use match_sim::Match;

/// The seeds that each case runs with. Set `TICKSCOPE_SEEDS` to try more.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("TICKSCOPE_SEEDS").map_or(1, |times| times.parse().unwrap())
}

/// A clean link, and each fault that makes holes or seems to.
fn links(base: Match) -> [(&'static str, Match); 4] {
    [
        ("clean", base),
        ("loss", Match { loss: [0.05, 0.08], ..base }),
        ("jitter", Match { jitter_us: 50_000, ..base }),
        ("outage", Match { outage: true, ..base }),
    ]
}

/// Runs every case, and then fails with all that failed.
fn each<T>(cases: impl IntoIterator<Item = T>, mut run: impl FnMut(T)) {
    let attempt = |case| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(case)));
    assert_eq!(cases.into_iter().map(attempt).filter(Result::is_err).count(), 0, "cases failed");
}
