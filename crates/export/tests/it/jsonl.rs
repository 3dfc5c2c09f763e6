use tickscope_analysis::summary::Summary;
use tickscope_export::JsonLines;
use tickscope_import::{Format, ImportError, Options};
use tickscope_model::{Event, ReadReport};

use crate::{fed, random};

fn read(bytes: &[u8]) -> Result<(Vec<Event>, ReadReport), ImportError> {
    assert_eq!(
        Format::detect(&bytes[..bytes.len().min(Format::HEAD_BYTES)]),
        Some(Format::JsonLines)
    );
    let mut events = Vec::new();
    let report =
        tickscope_import::read(Format::JsonLines, &mut &*bytes, &Options::default(), &mut events)?;
    Ok((events, report))
}

#[test]
fn every_event_reads_back() {
    for seed in 0..20 {
        let (events, truncated) = (random::recording(seed, 400), seed % 2 == 1);
        let bytes = fed(JsonLines::new(Vec::new()), &events).finish(truncated).unwrap();
        let (back, report) = read(&bytes).unwrap();
        assert_eq!((back.len(), report.truncated), (events.len(), truncated));
        assert_eq!(report.warnings.len(), usize::from(truncated), "{report:?}");
        for (back, event) in back.iter().zip(&events) {
            // As text, in which NaN equals itself.
            assert_eq!(format!("{back:?}"), format!("{event:?}"), "seed {seed}");
        }
    }
}

#[test]
fn a_file_that_is_cut_anywhere_gives_its_whole_lines() {
    let bytes = fed(JsonLines::new(Vec::new()), &random::recording(3, 30)).finish(false).unwrap();
    let first_line = bytes.iter().position(|&byte| byte == b'\n').unwrap();
    for cut in (first_line..bytes.len()).step_by(3) {
        let (events, report) = read(&bytes[..cut]).unwrap();
        let lines = bytes[..=cut].iter().filter(|&&byte| byte == b'\n').count();
        let is_between_lines = bytes[cut - 1..=cut].contains(&b'\n');
        assert_eq!((events.len(), report.truncated), (lines, !is_between_lines), "cut at {cut}");
    }
}

#[test]
fn the_manuals_example_reads() {
    let manual = include_str!("../../../../docs/exports.md");
    let example = manual.split("```jsonl").nth(1).unwrap().split("```").next().unwrap();
    let (events, report) = read(example.as_bytes()).unwrap();
    assert_eq!(report, ReadReport::default());
    let link = &fed(Summary::new(), &events).report().connections[0];
    assert_eq!((link.down.bytes, link.rtt_ms.unwrap().max), (Some(4), 48.0));
}
