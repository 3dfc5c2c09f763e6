//! A panic in a dependency's parser becomes an error, here or in an importer, so the user should not
//! see that panic as well.

use std::any::Any;
use std::cell::RefCell;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Result, anyhow};

thread_local! {
    /// Inside [`hold_back`], the last panic's message.
    static HELD_BACK: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work`, and prints the message of a panic in it only if that panic is not caught there.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    hold_back(work).unwrap_or_else(|(message, payload)| {
        let _ = writeln!(io::stderr(), "{message}");
        panic::resume_unwind(payload)
    })
}

/// Runs a dependency's parser, and turns its panic into an error.
pub fn guarded<T>(parse: impl FnOnce() -> T) -> Result<T> {
    hold_back(parse).map_err(|(message, _)| anyhow!("its parser gave up ({message})"))
}

/// A panic gives its message and its payload.
fn hold_back<T>(work: impl FnOnce() -> T) -> Result<T, (String, Box<dyn Any + Send>)> {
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
    let outer = HELD_BACK.replace(Some(String::new()));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let message = HELD_BACK.replace(outer).unwrap_or_default();
    result.map_err(|payload| (message, payload))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_parsers_panic_is_an_error_also_inside_an_importer() {
        let error = super::quietly(|| super::guarded(|| panic!("out of range"))).unwrap_err();
        let text = error.to_string();
        assert!(text.starts_with("its parser gave up") && text.contains("out of range"), "{text}");
    }
}
