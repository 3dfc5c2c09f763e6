#![no_main]

use tickscope_fuzz::{import, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| run(import::header, data));
