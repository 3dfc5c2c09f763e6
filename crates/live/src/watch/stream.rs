//! Reads a pipe on a thread of its own, so that its writer need not wait while the doctor is at
//! work, and so that its reader can tell the time while nothing comes.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::worker::POLL;

/// The bytes that may wait: over two seconds of 100,000 packets a second for a capturer, which drops
/// what it cannot write. A pipe may as well be a file, which would fill any room at once.
pub const FOR_CAPTURER: usize = 64 << 20;
pub const FOR_PIPE: usize = 8 << 20;
/// What a pipe holds on Linux.
const CHUNK_BYTES: usize = 64 << 10;

/// Its reads fail with `TimedOut` while nothing comes.
pub struct Stream {
    chunks: Receiver<io::Result<Vec<u8>>>,
    waiting_bytes: Arc<AtomicUsize>,
    chunk: Cursor<Vec<u8>>,
}

impl Stream {
    pub fn of(mut pipe: impl Read + Send + 'static, most_waiting: usize) -> io::Result<Self> {
        let ((sender, chunks), waiting_bytes) = (mpsc::channel(), Arc::new(AtomicUsize::new(0)));
        let waiting = Arc::clone(&waiting_bytes);
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; CHUNK_BYTES];
            while Arc::strong_count(&waiting) > 1 {
                if waiting.load(Relaxed) > most_waiting {
                    thread::sleep(Duration::from_millis(1));
                    continue;
                }
                match pipe.read(&mut buffer) {
                    Ok(0) => break,
                    Ok(count) => {
                        waiting.fetch_add(count, Relaxed);
                        drop(sender.send(Ok(buffer[..count].to_vec())));
                    }
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) => return drop(sender.send(Err(error))),
                }
            }
        })?;
        Ok(Self { chunks, waiting_bytes, chunk: Cursor::default() })
    }

    /// Waits up to `limit` until there is something to read, and says whether the pipe has ended instead.
    pub fn has_ended(&mut self, limit: Duration) -> io::Result<bool> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.chunk = Cursor::new(match self.chunks.recv_timeout(limit) {
                Ok(chunk) => chunk?,
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(true),
            });
            self.waiting_bytes.fetch_sub(self.chunk.get_ref().len(), Relaxed);
        }
        Ok(false)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended(POLL)? { Ok(0) } else { self.chunk.read(buffer) }
    }
}
