//! Opens one file, and reports how far it has been read.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use crate::error::{Error, Result};

/// Hears how many bytes have been read, and of how many if that is known.
pub type Progress<'a> = &'a mut dyn FnMut(u64, Option<u64>);

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// A pipe can be read only once, and must not even be opened to be looked at, since its writer would
/// take that for its reader.
pub fn can_be_reread(path: &Path) -> bool {
    !is_standard_input(path) && path.is_file()
}

/// The bytes at `path`, as they are stored.
pub fn open<'a>(path: &Path, progress: Progress<'a>) -> Result<impl Read + use<'a>> {
    let refuse = |why: &str| Err(Error::NotARecording(why.to_owned()));
    let (file, length): (Box<dyn Read>, _) = if is_standard_input(path) {
        if io::stdin().is_terminal() {
            return refuse("it is a terminal: pipe a recording in, or name a file");
        }
        (Box::new(io::stdin()), None)
    } else {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Error::NotFound),
            other => other?,
        };
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return refuse("this is a folder: name a file in it");
        }
        (Box::new(file), metadata.is_file().then_some(metadata.len()))
    };
    Ok(metered(file, move |position| progress(position, length)))
}

/// `file`, which tells `report` after each read how many bytes it has given in all.
pub fn metered(file: impl Read, report: impl FnMut(u64)) -> impl Read {
    Metered { file, position: 0, report }
}

struct Metered<R, F> {
    file: R,
    position: u64,
    report: F,
}

impl<R: Read, F: FnMut(u64)> Read for Metered<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.position += count as u64;
        (self.report)(self.position);
        Ok(count)
    }
}
