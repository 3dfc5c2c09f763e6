#![no_main]

use tickscope_fuzz::{import, run};

libfuzzer_sys::fuzz_target!(|data: &[u8]| run(|data| import::protocol("kcp", data), data));
