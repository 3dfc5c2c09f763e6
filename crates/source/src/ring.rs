//! One packet capture in several files, as `tcpdump -C` and dumpcap's ring buffer write it.

use std::fs::File;
use std::path::{Path, PathBuf};

use tickscope_import::{Format, Options, PcapOutline, PcapReader};
use tickscope_model::{Micros, ReadReport, Sink};

use crate::error::Result;
use crate::file::{self, Progress};
use crate::unpack::Unpacked;

/// Frames from several queues or interfaces are written a little out of order, so parts may overlap.
const LONGEST_OVERLAP: Micros = Micros::from_millis(500);
/// A capturing program opens its next file at once, so the traffic's own pauses are all that lie between.
const LONGEST_SEAM: Micros = Micros::SECOND;

struct Part<'p> {
    /// Its place among the paths as they were given.
    place: usize,
    path: &'p Path,
    outline: PcapOutline,
}

/// The files of each recording in the order of time, and the recordings in the order in which they are
/// first named.
pub(crate) fn gather(paths: &[&Path]) -> Vec<Vec<PathBuf>> {
    let is_pcap = |path: &Path| open_pcap(path).is_some();
    // An outline costs a pass over the file, which one capture alone does not need.
    let has_several = paths.len() > 1 && paths.iter().filter(|path| is_pcap(path)).count() > 1;
    let (mut parts, mut empty, mut recordings) = (Vec::new(), Vec::new(), Vec::new());
    for (place, &path) in paths.iter().enumerate() {
        let outline = has_several.then(|| Some(PcapOutline::of(&mut open_pcap(path)?))).flatten();
        match outline {
            Some(Ok(Some(outline))) => parts.push(Part { place, path, outline }),
            Some(Ok(None)) => empty.push((place, path)),
            // What is wrong with a file is reported when it is read.
            _ => recordings.push((place, vec![path.to_owned()])),
        }
    }
    // A ring that turns by time has files without a frame, which add nothing to it.
    let is_of_a_ring =
        |path| parts.iter().any(|part| without_numbers(part.path) == without_numbers(path));
    empty.retain(|&(_, path)| !is_of_a_ring(path));
    recordings.extend(empty.into_iter().map(|(place, path)| (place, vec![path.to_owned()])));
    parts.sort_by_key(|part| part.outline.first);
    let mut rings: Vec<Vec<Part>> = Vec::new();
    for part in parts {
        let signs = |ring: &Vec<Part>| ring.last().map_or(0, |last| part.signs_of_following(last));
        match rings.iter_mut().filter(|ring| signs(ring) >= 2).max_by_key(|ring| signs(ring)) {
            Some(ring) => ring.push(part),
            None => rings.push(vec![part]),
        }
    }
    recordings.extend(rings.iter().map(|ring| {
        let place = ring.iter().map(|part| part.place).min().unwrap_or_default();
        (place, ring.iter().map(|part| part.path.to_owned()).collect())
    }));
    recordings.sort();
    recordings.into_iter().map(|(_, paths)| paths).collect()
}

fn open_pcap(path: &Path) -> Option<Unpacked<'static>> {
    let file = file::can_be_reread(path).then(|| File::open(path))?.ok()?;
    Unpacked::new(file).ok().filter(|content| Format::detect(content.head()) == Some(Format::Pcap))
}

impl Part<'_> {
    /// Captures of two ends overlap in time, unless their clocks differ. Then they show one of these
    /// signs at most, and the files of a ring show two even across a missing one.
    fn signs_of_following(&self, earlier: &Self) -> usize {
        let seam = self.outline.first - earlier.outline.last;
        let shorter =
            [self, earlier].map(|part| part.outline.last - part.outline.first).into_iter().min();
        if -seam > LONGEST_OVERLAP.min(shorter.unwrap_or_default() / 10) {
            return 0;
        }
        let signs = [
            seam <= LONGEST_SEAM,
            without_numbers(self.path) == without_numbers(earlier.path),
            self.outline.shares_traffic_with(&earlier.outline),
        ];
        signs.into_iter().filter(|&sign| sign).count()
    }
}

/// `tcpdump -z gzip` packs all of a ring's files but the last.
fn without_numbers(path: &Path) -> String {
    let name = path.to_string_lossy();
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    name.replace(|letter: char| letter.is_ascii_digit(), "")
}

/// Reads the files as one capture.
pub(crate) fn read(
    paths: &[PathBuf],
    options: &Options,
    progress: Progress<'_>,
    sink: &mut dyn Sink,
) -> Result<ReadReport> {
    let lengths =
        paths.iter().map(|path| Ok(path.metadata()?.len())).collect::<Result<Vec<_>>>()?;
    let (total, mut before) = (lengths.iter().sum(), 0);
    let (mut reader, mut endings) = (PcapReader::new(options, sink), Vec::new());
    for (path, length) in paths.iter().zip(lengths) {
        let mut of_all = |position: u64, _: Option<u64>| progress(before + position, Some(total));
        let mut content = Unpacked::new(file::open(path, &mut of_all)?)?;
        let ending = reader.read(&mut content);
        // The reader saw only that the content ended.
        content.check_limits()?;
        let faults = ending?.into_iter().chain(content.fault());
        endings.extend(faults.map(|fault| format!("in {}, {fault}", path.display())));
        drop(content);
        before += length;
    }
    let mut report = reader.finish()?;
    endings.into_iter().for_each(|ending| report.truncate(ending));
    Ok(report)
}
