//! Hands log lines to the host's callback.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tickscope::Level;

use crate::choices::TickscopeLevel;
use crate::status::{Failure, Outcome, c_string};

/// Takes one log line, which lasts until it returns. It must not throw or longjmp.
pub type TickscopeLogCallback =
    Option<unsafe extern "C" fn(user: *mut c_void, level: TickscopeLevel, line: *const c_char)>;

pub(crate) struct Logger {
    pub callback: unsafe extern "C" fn(*mut c_void, TickscopeLevel, *const c_char),
    pub user: *mut c_void,
    pub gate: Arc<Gate>,
}

/// Shut when the scope is freed, since a writer that had stalled may still wake after that.
#[derive(Default)]
pub(crate) struct Gate {
    is_shut: AtomicBool,
    /// Held for the length of a call.
    calling: Mutex<()>,
}

impl Gate {
    /// Returns once no call is under way, unless it is this thread's own.
    pub fn shut(&self) {
        self.is_shut.store(true, Ordering::Relaxed);
        if !IN_CALLBACK.get() {
            drop(self.calling.lock());
        }
    }
}

// SAFETY: `user` is only handed back to the callback, which the header says runs on another thread.
unsafe impl Send for Logger {}

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

impl Logger {
    pub fn log(&self, level: Level, line: &str) {
        let _calling = self.gate.calling.lock();
        if !self.gate.is_shut.load(Ordering::Relaxed) {
            let line = c_string(line);
            IN_CALLBACK.set(true);
            // SAFETY: the host keeps both valid until the scope is freed, which shuts the gate.
            unsafe { (self.callback)(self.user, level.into(), line.as_ptr()) };
            IN_CALLBACK.set(false);
        }
    }
}

/// Refuses a call that waits for the drain, which is itself waiting for the callback.
pub(crate) fn outside_callback() -> Outcome {
    if IN_CALLBACK.get() {
        return Err(Failure::invalid(c"this call cannot be made from the log callback"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU32;
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn shutting_the_gate_waits_for_a_call_and_stops_the_next() {
        static STEPS: AtomicU32 = AtomicU32::new(0);
        extern "C" fn slow(_: *mut c_void, _: TickscopeLevel, _: *const c_char) {
            STEPS.fetch_add(1, Ordering::SeqCst);
            thread::sleep(Duration::from_millis(100));
            STEPS.fetch_add(1, Ordering::SeqCst);
        }
        let gate = Arc::<Gate>::default();
        let logger = Logger { callback: slow, user: std::ptr::null_mut(), gate: Arc::clone(&gate) };
        let writer = thread::spawn(move || {
            logger.log(Level::Notify, "first");
            logger
        });
        while STEPS.load(Ordering::SeqCst) == 0 {
            thread::yield_now();
        }
        gate.shut();
        assert_eq!(STEPS.load(Ordering::SeqCst), 2);
        writer.join().unwrap().log(Level::Notify, "second");
        assert_eq!(STEPS.load(Ordering::SeqCst), 2);
    }
}
