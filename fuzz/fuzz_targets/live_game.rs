#![no_main]

use tickscope_fuzz::{live, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| run(live::game, data));
