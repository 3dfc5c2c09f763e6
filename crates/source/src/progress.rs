use std::io::{self, Read};

/// Hears how many bytes have been read, and of how many if that is known.
pub type Progress<'a> = &'a mut dyn FnMut(u64, Option<u64>);

/// A file that reports how far it has been read.
pub struct Metered<'a> {
    file: Box<dyn Read>,
    position: u64,
    length: Option<u64>,
    progress: Progress<'a>,
}

impl<'a> Metered<'a> {
    pub fn new(file: impl Read + 'static, length: Option<u64>, progress: Progress<'a>) -> Self {
        Self { file: Box::new(file), position: 0, length, progress }
    }
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.position += count as u64;
        (self.progress)(self.position, self.length);
        Ok(count)
    }
}
