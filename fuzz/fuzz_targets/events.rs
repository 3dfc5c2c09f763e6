#![no_main]

use tickscope_fuzz::{events, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| run(events::recording, data));
