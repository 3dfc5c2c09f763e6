//! Some dependencies' parsers panic on bad input. Our readers turn that into an error.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    /// Whether this thread is inside [`caught`].
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a dependency's parser, and turns its panic into the cause of an error.
#[inline]
pub fn caught<T>(parse: impl FnOnce() -> T) -> Result<T, String> {
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(parse));
    IS_CATCHING.set(was_catching);
    result.map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        format!("its parser gave up ({message})")
    })
}

/// Keeps the panics that [`caught`] turns into errors from being printed as well. It changes the
/// process's panic hook, so only a program's `main` should call it.
pub fn hide_caught() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_CATCHING.get() {
            print(panic);
        }
    }));
}
