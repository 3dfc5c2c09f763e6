#![no_main]

use tickscope_fuzz::{kit, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| run(kit::packets, data));
