//! The thread that records, which must be left to finish however the program ends.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use tickscope_model::{Event, Micros, Sink};
use tickscope_source::Store;

/// How long an interrupted program waits for its files to be completed.
const LONGEST_ENDING: Duration = Duration::from_secs(10);
/// How often a thread looks for news that nothing wakes it for. It is less than a frame of the screen.
pub(crate) const POLL: Duration = Duration::from_millis(20);

/// A thread that records until it is stopped, or its traffic ends. Dropping it stops it too.
pub struct Worker<T> {
    stopping: Arc<AtomicBool>,
    /// The thread holds the one other copy of this until it ends.
    alive: Arc<()>,
    thread: Option<JoinHandle<Result<T>>>,
}

impl<T: Send + 'static> Worker<T> {
    /// `work` should end soon after its flag is set.
    pub(crate) fn spawn(
        work: impl FnOnce(&AtomicBool) -> Result<T> + Send + 'static,
    ) -> io::Result<Self> {
        let (stopping, alive) = (Arc::new(AtomicBool::new(false)), Arc::new(()));
        let (flag, token) = (Arc::clone(&stopping), Arc::clone(&alive));
        let thread = thread::Builder::new().spawn(move || {
            let _token = token;
            work(&flag)
        })?;
        Ok(Self { stopping, alive, thread: Some(thread) })
    }

    /// Whether it has ended by itself.
    pub fn has_ended(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Gives what another thread can call to stop it and wait for its files.
    pub fn stopper(&self) -> impl FnOnce() + Send + use<T> {
        let (stopping, alive) = (Arc::clone(&self.stopping), Arc::downgrade(&self.alive));
        move || {
            stopping.store(true, Relaxed);
            let began = Instant::now();
            while alive.strong_count() > 1 && began.elapsed() < LONGEST_ENDING {
                thread::sleep(POLL);
            }
        }
    }

    /// Stops it, and gives its result.
    pub fn finish(mut self) -> Result<T> {
        self.stopping.store(true, Relaxed);
        let thread = self.thread.take().expect("only this and `drop` take the thread");
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        self.stopping.store(true, Relaxed);
        // Whoever drops it is already reporting another error.
        drop(self.thread.take().map(JoinHandle::join));
    }
}

/// Writes events to a growing store, if there is one.
pub(crate) struct Keeper {
    store: Option<Arc<Store>>,
    last_event: Micros,
}

impl Keeper {
    pub fn new(store: Option<Arc<Store>>) -> Self {
        Self { store, last_event: Micros::ZERO }
    }
}

impl Sink for Keeper {
    #[inline]
    fn event(&mut self, event: &Event) {
        if let Some(store) = &self.store {
            self.last_event = event.time;
            store.push(event);
        }
    }

    fn wants_spans(&self) -> bool {
        self.store.is_some()
    }

    fn wants_contents(&self) -> bool {
        self.store.is_some()
    }

    /// A store ends a block when a later event comes, and in a silence none does.
    fn covers(&mut self, time: Micros) {
        if time - self.last_event > Micros::SECOND {
            self.store.iter().for_each(|store| store.flush());
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.store.iter().for_each(|store| store.flush());
    }
}
