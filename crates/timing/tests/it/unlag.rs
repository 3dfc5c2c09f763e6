use tickscope_model::Micros;
use tickscope_timing::{DEFAULT_TICK, Unlag};

#[test]
fn a_claim_is_believed_only_near_the_latency() {
    let lerp = Micros::from_millis(100);
    for shift in [0, 0u32.wrapping_sub(995)] {
        for (latency_ms, claimed, expected) in
            [(60, 996, 989), (60, 990, 983), (60, 970, 989), (1_200, 920, 933)]
        {
            let [now, claimed, expected] = [1000, claimed, expected].map(|t| shift.wrapping_add(t));
            let latency = Micros::from_millis(latency_ms);
            let target = Unlag::default().target_tick(now, claimed, latency, lerp, DEFAULT_TICK);
            assert_eq!(target, expected);
        }
    }
}

#[test]
fn nothing_is_rewound_when_it_is_off() {
    let mut off = Unlag::default();
    off.enabled = false;
    assert_eq!(off.target_tick(1000, 996, Micros(60_000), Micros(100_000), DEFAULT_TICK), 1000);
}
