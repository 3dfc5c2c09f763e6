//! Hands log lines to the host's callback.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tickscope::Level;

use crate::choices::TickscopeLevel;
use crate::status::{Failure, Outcome, c_string};

/// Takes one log line, which lasts until it returns. It must not throw or longjmp.
pub type TickscopeLogCallback =
    Option<unsafe extern "C" fn(user: *mut c_void, level: TickscopeLevel, line: *const c_char)>;

pub(crate) struct Logger {
    pub callback: unsafe extern "C" fn(*mut c_void, TickscopeLevel, *const c_char),
    pub user: *mut c_void,
    /// Set when the scope is freed, since a writer that had stalled may still wake after that.
    pub silenced: Arc<AtomicBool>,
}

// SAFETY: `user` is only handed back to the callback, which the header says runs on another thread.
unsafe impl Send for Logger {}

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

impl Logger {
    pub fn log(&self, level: Level, line: &str) {
        if !self.silenced.load(Ordering::Acquire) {
            let line = c_string(line);
            IN_CALLBACK.set(true);
            // SAFETY: the host keeps both valid until the scope is freed, which silences this.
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
