//! Keeps long lists of numbers out of memory, so that the join can read each connection on its own
//! and several times over, while a recording is read only once and in its own order.

use std::fmt;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A list is written out in pages of about this size, and one page of it stays in memory.
const PAGE_BYTES: usize = 4096;

/// Where [`End`](super::End)s keep their packets. Its clones share one store.
#[doc(hidden)]
#[derive(Clone)]
pub struct Spool(Arc<Mutex<Store>>);

trait Medium: Read + Write + Seek + Send {}
impl<T: Read + Write + Seek + Send> Medium for T {}

struct Store {
    medium: Box<dyn Medium>,
    error: Option<io::Error>,
}

impl Spool {
    /// Keeps everything in `file`, which should be empty.
    pub fn new(file: impl Read + Write + Seek + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(Store { medium: Box::new(file), error: None })))
    }

    /// Fails if a page could not be written or read. What was worked out since is then incomplete.
    pub fn check(&self) -> io::Result<()> {
        self.lock().error.take().map_or(Ok(()), Err)
    }

    fn lock(&self) -> MutexGuard<'_, Store> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn access<T>(&self, action: impl FnOnce(&mut dyn Medium) -> io::Result<T>) -> Option<T> {
        let mut store = self.lock();
        action(&mut *store.medium).map_err(|error| store.error = Some(error)).ok()
    }
}

impl Default for Spool {
    fn default() -> Self {
        Self::new(Cursor::new(Vec::new()))
    }
}

impl fmt::Debug for Spool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Spool")
    }
}

/// Rows of `N` numbers. Each is stored as its difference from the row before, in a zigzag varint.
#[derive(Debug)]
pub(super) struct Rows<const N: usize> {
    pages: Vec<Range<u64>>,
    open_page: Vec<u8>,
    last: [i64; N],
    pub len: usize,
}

impl<const N: usize> Rows<N> {
    pub fn new() -> Self {
        Self { pages: Vec::new(), open_page: Vec::new(), last: [0; N], len: 0 }
    }

    pub fn push(&mut self, row: [i64; N], spool: &Spool) {
        if self.open_page.len() + 10 * N > PAGE_BYTES {
            self.write_out(spool);
        }
        for (value, last) in row.into_iter().zip(self.last) {
            let change = value.wrapping_sub(last);
            let mut rest = ((change << 1) ^ (change >> 63)) as u64;
            while rest >= 0x80 {
                self.open_page.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            self.open_page.push(rest as u8);
        }
        (self.last, self.len) = (row, self.len + 1);
    }

    /// Frees the page that is in memory.
    pub fn write_out(&mut self, spool: &Spool) {
        let page = std::mem::take(&mut self.open_page);
        self.pages.extend(spool.access(|medium| {
            let start = medium.seek(SeekFrom::End(0))?;
            medium.write_all(&page).map(|()| start..start + page.len() as u64)
        }));
    }

    pub fn read<'a>(&'a self, spool: &'a Spool) -> impl Iterator<Item = [i64; N]> + 'a {
        let written = self.pages.iter().map_while(|place| {
            let mut page = vec![0; (place.end - place.start) as usize];
            spool.access(|medium| {
                medium.seek(SeekFrom::Start(place.start))?;
                medium.read_exact(&mut page).map(|()| page)
            })
        });
        let mut bytes = written.chain(std::iter::once_with(|| self.open_page.clone())).flatten();
        let mut row = [0i64; N];
        std::iter::from_fn(move || {
            for value in &mut row {
                let mut zigzag = 0;
                for shift in (0..64).step_by(7) {
                    let byte = bytes.next()?;
                    zigzag |= u64::from(byte & 0x7f) << shift;
                    if byte < 0x80 {
                        break;
                    }
                }
                *value = value.wrapping_add((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
            Some(row)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_as_they_went_in_and_a_full_disk_is_an_error() {
        let mut random = fastrand::Rng::with_seed(1);
        let rows: Vec<_> = (0..3_000).map(|n| [n, random.i64(..) >> random.u8(..64)]).collect();
        for (spool, fits) in [(Spool::default(), true), (Spool::new(Cursor::new([0; 99])), false)] {
            let mut stored = Rows::new();
            rows.iter().for_each(|&row| stored.push(row, &spool));
            assert_eq!(stored.read(&spool).eq(rows.iter().copied()), fits);
            assert_eq!(spool.check().is_ok(), fits);
        }
    }
}
