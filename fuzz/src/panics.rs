//! libFuzzer's hook aborts at any panic, also at one that an importer would turn into an error. Here
//! only a panic that leaves the target counts.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Once;
use std::{env, fs, panic};

/// Names a folder. The first input to panic at each place is kept there, and the fuzzer goes on.
const COLLECT: &str = "TICKSCOPE_FUZZ_PANICS";

thread_local! {
    /// The last panic's place and message.
    static LAST: RefCell<(String, String)> = RefCell::default();
}

/// Runs `target` on one input.
pub fn run(target: fn(&[u8]), data: &[u8]) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(|at| format!("{}-{}", at.file(), at.line()));
            LAST.set((place.unwrap_or_default(), panic.to_string()));
        }));
    });
    let Err(payload) = panic::catch_unwind(|| target(data)) else { return };
    let (place, message) = LAST.take();
    let Some(folder) = env::var_os(COLLECT) else {
        eprintln!("{message}");
        panic::resume_unwind(payload);
    };
    let mut names: Vec<_> = place.rsplit(['/', '\\']).take(4).collect();
    names.reverse();
    let path = Path::new(&folder).join(format!("panic-{}", names.join("-")));
    if !path.exists() {
        eprintln!("{message}");
        fs::write(path, data).expect("the folder for panics should be writable");
    }
}
