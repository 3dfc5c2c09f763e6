//! Interleaved rounds, and the table of their ratios.

use std::fmt;

use anyhow::Result;
use cpu_time::ThreadTime;

/// One contender: each call does the work once, and gives what it cost.
pub type Contender<'a, T = f64> = &'a mut dyn FnMut() -> Result<T>;

/// Each contender's cost in each round. The order is shuffled, so that none always runs on a cache
/// that another has warmed.
pub fn rounds<T: Copy + Default, const N: usize>(
    count: usize,
    contenders: [Contender<'_, T>; N],
) -> Result<Vec<[T; N]>> {
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    let mut all = Vec::new();
    for _ in 0..count {
        fastrand::shuffle(&mut order);
        let mut costs = [T::default(); N];
        for index in order {
            costs[index] = contenders[index]()?;
        }
        all.push(costs);
    }
    Ok(all)
}

/// The seconds of this thread's CPU time that `work` takes.
pub fn thread_seconds(work: impl FnOnce()) -> f64 {
    let start = ThreadTime::now();
    work();
    start.elapsed().as_secs_f64()
}

/// A figure over several rounds: its median and its quartiles.
#[derive(Clone, Copy)]
pub struct Spread {
    pub median: f64,
    quartiles: (f64, f64),
}

impl Spread {
    pub fn of<R: Copy>(rounds: &[R], figure: impl Fn(R) -> f64) -> Self {
        let mut figures: Vec<_> = rounds.iter().copied().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        let quarter = |quarters| figures[figures.len() * quarters / 4];
        Self { median: quarter(2), quartiles: (quarter(1), quarter(3)) }
    }

    pub fn exactly(figure: f64) -> Self {
        Self { median: figure, quartiles: (figure, figure) }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (median, (low, high)) = (self.median, self.quartiles);
        let places = [10.0, 0.1, 0.0].iter().take_while(|&&step| median.abs() < step).count() + 1;
        let places = if median == 0.0 { 0 } else { places };
        write!(f, "{median:.places$}")?;
        if low == high { Ok(()) } else { write!(f, " ({low:.places$} to {high:.places$})") }
    }
}

#[derive(Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
    /// A figure that is only stated.
    None,
}

pub fn print_heading() {
    println!("\n| Work | Median (quartiles) | Goal | Holds |\n|---|---|---|---|");
}

/// Prints a row, and says whether it holds.
pub fn row(work: &str, figure: Spread, goal: Goal) -> bool {
    let (goal, holds) = match goal {
        Goal::AtMost(limit) => (format!("≤ {limit}"), Some(figure.median <= limit)),
        Goal::AtLeast(limit) => (format!("≥ {limit}"), Some(figure.median >= limit)),
        Goal::None => (String::new(), None),
    };
    let verdict = holds.map_or("", |holds| if holds { "yes" } else { "**no**" });
    println!("| {work} | {figure} | {goal} | {verdict} |");
    holds != Some(false)
}
