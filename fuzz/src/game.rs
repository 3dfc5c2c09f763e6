//! The scope of a game under test.

use std::path::PathBuf;
use std::{env, fs, process};

use tickscope::{Drain, Scope, ScopeBuilder};

/// A path for this process alone.
pub fn scratch(name: &str) -> PathBuf {
    env::temp_dir().join(format!("tickscope-fuzz-{}-{name}", process::id()))
}

/// Has the arena's settings. Whatever files an input switches on last until [`end`].
pub fn builder() -> ScopeBuilder {
    let builder = Scope::builder().buffer_bytes(256 << 10).folder(scratch("logs"));
    tickscope_arena::settings::register(builder.log_to(|_, _| {}))
}

pub fn end(drain: Drain) {
    let _ = drain.finish();
    let _ = fs::remove_dir_all(scratch("logs"));
}
