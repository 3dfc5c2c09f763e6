#![no_main]

use tickscope_fuzz::{run, settings};

libfuzzer_sys::fuzz_target!(|data: &[u8]| run(settings::file, data));
