//! Reads the process's resident memory, and judges a run's samples of it.

use crate::Result;

/// In seconds. The longest window that a view keeps is of 30 s.
const SHORTEST_WARM_UP: usize = 45;
pub const FEWEST_SAMPLES: usize = SHORTEST_WARM_UP + 15;
/// The growth that still counts as flat. The allocator's holes alone move it by a few percent.
pub const TOLERANCE_PERCENT: f64 = 10.0;

pub fn resident_mb() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kib: f64 = line.ok_or("no VmRSS")?.trim_end_matches("kB").trim().parse()?;
    Ok(kib * 1_024.0 / 1e6)
}

/// A flight recording that is being saved makes a peak, which a median passes over.
pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

/// Leaves out a quarter of the samples as the warm-up, and holds the last third of the rest to its first.
pub fn judge(samples: &[f64], tolerance_percent: f64) -> Result<String> {
    let warm = &samples[SHORTEST_WARM_UP.max(samples.len() / 4)..];
    let third = warm.len() / 3;
    let (early, late) = (median(&warm[..third]), median(&warm[2 * third..]));
    let peak = samples.iter().copied().fold(0.0, f64::max);
    let figures = format!(
        "{early:.1} MB after the warm-up, {late:.1} MB at the end, and {peak:.1} MB at most"
    );
    if late > early * (1.0 + tolerance_percent / 100.0) {
        return Err(format!("memory grows: {figures}").into());
    }
    Ok(format!("Memory is flat: {figures}."))
}

#[test]
fn a_warm_up_and_peaks_pass_and_a_leak_fails() {
    let peak = |second| if second % 7 == 0 { 30.0 } else { 0.0 };
    let run = |leak: f64| -> Vec<_> {
        (0..100).map(|at| f64::from(at.min(20) * 3) + peak(at) + leak * f64::from(at)).collect()
    };
    assert!(judge(&run(0.0), TOLERANCE_PERCENT).is_ok());
    assert!(judge(&run(0.3), TOLERANCE_PERCENT).is_err());
}
