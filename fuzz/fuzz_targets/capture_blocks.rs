#![no_main]

use tickscope_fuzz::{capture, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| run(capture::blocks, data));
