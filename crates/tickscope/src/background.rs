use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::Drain;
use crate::scope::lock;

/// The thread polls, since waking it would cost the game's thread a system call.
const IDLE_PAUSE: Duration = Duration::from_millis(8);
const BUSY_PAUSE: Duration = Duration::from_micros(500);
/// How full a buffer may get between two runs before the pause is shortened.
const BUSY_FILL: f32 = 1.0 / 16.0;

/// The thread that runs a scope's drain.
pub(crate) struct Background {
    stop: Arc<AtomicBool>,
    thread: Mutex<Option<JoinHandle<io::Result<()>>>>,
}

impl Background {
    pub fn start(mut drain: Drain) -> io::Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = thread::Builder::new().name("tickscope".to_owned()).spawn(move || {
            while !stopped.load(Ordering::Acquire) {
                drain.run();
                thread::park_timeout(if drain.last_fill() > BUSY_FILL {
                    BUSY_PAUSE
                } else {
                    IDLE_PAUSE
                });
            }
            drain.finish()
        })?;
        Ok(Self { stop, thread: Mutex::new(Some(thread)) })
    }

    pub fn finish(&self) -> io::Result<()> {
        // The lock is held while waiting, so that a second caller waits too.
        let mut slot = lock(&self.thread);
        let Some(thread) = slot.take() else { return Ok(()) };
        self.stop.store(true, Ordering::Release);
        if thread.thread().id() == thread::current().id() {
            return Ok(());
        }
        thread.thread().unpark();
        thread
            .join()
            .unwrap_or_else(|_| Err(io::Error::other("a sink panicked, which ended the recording")))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        // Whoever wants the error calls `Scope::finish`.
        let _ = self.finish();
    }
}
