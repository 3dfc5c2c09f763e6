#![no_main]

use tickscope_fuzz::{budget, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| run(budget::file, data));
