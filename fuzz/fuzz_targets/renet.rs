#![no_main]

use tickscope_fuzz::{renet, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| run(renet::packets, data));
