//! The names of a scope's files: `STEM-YYYYMMDD-HHMMSS-NNNN[.DETAIL]ENDING`, with the time in UTC.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// After the stem, with a `0` for each digit.
const STAMP: &str = "-00000000-000000-0000";
const NUMBERS: u32 = 10_000;

/// `text` as a part of a file's name on any system, with no path and no dot in it.
pub(super) fn safe(text: &str) -> String {
    let keep = |c: char| if c.is_alphanumeric() || c == '-' { c } else { '_' };
    let safe: String = text.chars().map(keep).collect();
    tickscope_model::text::truncate(&safe, 64).to_owned()
}

/// Makes an empty file under a name that no other has. `number` is the last one that was tried.
pub(super) fn reserve(
    folder: &Path,
    stem: &str,
    number: &mut u32,
    time: SystemTime,
    detail: &str,
    ending: &str,
) -> io::Result<PathBuf> {
    for _ in 0..NUMBERS {
        *number = (*number + 1) % NUMBERS;
        let path = folder.join(make(stem, time, *number, detail, ending));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|_| path),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

fn make(stem: &str, time: SystemTime, number: u32, detail: &str, ending: &str) -> String {
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs());
    let (year, month, day) = date(seconds / 86_400);
    let (hour, minute, second) = (seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    let detail = if detail.is_empty() { String::new() } else { format!(".{}", safe(detail)) };
    format!(
        "{stem}-{year:04}{month:02}{day:02}-{hour:02}{minute:02}{second:02}-{number:04}{detail}{ending}"
    )
}

/// Whether [`make`] could have given `name`, with a detail if and only if `has_detail`.
pub(super) fn fits(name: &str, stem: &str, has_detail: bool, ending: &str) -> bool {
    let middle = name.strip_prefix(stem).and_then(|rest| rest.strip_suffix(ending));
    let Some((stamp, detail)) = middle.and_then(|rest| rest.split_at_checked(STAMP.len())) else {
        return false;
    };
    let shape = stamp.chars().map(|c| if c.is_ascii_digit() { '0' } else { c });
    shape.eq(STAMP.chars())
        && match detail.strip_prefix('.') {
            Some(detail) => has_detail && safe(detail) == detail,
            None => !has_detail && detail.is_empty(),
        }
}

/// The Gregorian date that many days after 1 January 1970.
fn date(mut days: u64) -> (u64, u64, u64) {
    let (mut year, mut month) = (1970u64, 1);
    loop {
        let leap =
            year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let length = match month {
            2 => 28 + u64::from(leap),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if days < length || year == 9999 {
            return (year, month, days.min(length - 1) + 1);
        }
        days -= length;
        (year, month) = if month == 12 { (year + 1, 1) } else { (year, month + 1) };
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_name_holds_the_time_and_no_path() {
        let leap_day = SystemTime::UNIX_EPOCH + Duration::from_secs(1_709_251_199);
        let name = make("server", leap_day, 7, "3-../x\\y:\n", ".log");
        assert_eq!(name, "server-20240229-235959-0007.3-___x_y__.log");
        assert!(fits(&name, "server", true, ".log"));
    }

    #[test]
    fn a_file_that_somebody_renamed_does_not_fit() {
        for name in [
            "server.tickscope",
            "server-20240229-235959-0007 (copy).tickscope",
            "server-20240229-235959-0007.keep.tickscope",
            "server-2-20240229-235959-0007.tickscope",
            "server-2024022é-235959-007.tickscope",
        ] {
            assert!(!fits(name, "server", false, ".tickscope"), "{name}");
        }
    }
}
