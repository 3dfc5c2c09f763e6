//! An importer turns a panic in a dependency's parser into an error, so the user should not see
//! that panic as well.

use std::cell::RefCell;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    /// Inside [`quietly`], the last panic's message.
    static HELD_BACK: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work`, and prints the message of a panic in it only if that panic is not caught there.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            HELD_BACK.with_borrow_mut(|held_back| match held_back {
                Some(message) => *message = panic.to_string(),
                None => print(panic),
            });
        }));
    });
    HELD_BACK.set(Some(String::new()));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let message = HELD_BACK.take().unwrap_or_default();
    result.unwrap_or_else(|payload| {
        let _ = writeln!(io::stderr(), "{message}");
        panic::resume_unwind(payload)
    })
}
