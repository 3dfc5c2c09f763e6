use tickscope_model::{Micros, settings::Settings};
use tickscope_timing::{DEFAULT_TICK, Lead, Limits, Rates, settings};

fn granted(assignments: &str) -> Rates {
    let mut table = Settings::with(settings::ALL);
    for assignment in assignments.split_whitespace() {
        table.assign(assignment).unwrap();
    }
    Limits::from_settings(&table).clamp(Rates::from_settings(&table))
}

#[test]
fn lerp_is_the_longer_of_its_two_settings() {
    assert_eq!(granted("").lerp(), Micros(100_000));
    assert_eq!(granted("cl_interp=0 cl_updaterate=66").lerp(), Micros(30_303));
    assert_eq!(granted("cl_interp=0 cl_interp_ratio=1 cl_updaterate=66").lerp(), Micros(15_152));
}

#[test]
fn lerp_uses_the_clamped_values_and_has_a_cap() {
    let fast = granted("cl_interp=0 cl_interp_ratio=0.5 cl_updaterate=100");
    assert_eq!((fast.interp_ratio, fast.update_rate, fast.lerp()), (1.0, 66, Micros(15_152)));
    let slow = granted("cl_interp_ratio=9 cl_updaterate=5");
    assert_eq!((slow.interp_ratio, slow.update_rate, slow.lerp()), (5.0, 10, Micros(250_000)));
}

#[test]
fn rates_are_clamped() {
    assert_eq!(granted("rate=2000").rate, 3500);
    assert_eq!(granted("sv_maxrate=9000").rate, 9000);
    assert_eq!(granted("sv_maxrate=2000").rate, 2000);
    assert_eq!(granted("cl_cmdrate=66").command_rate, 40);
    assert_eq!(granted("cl_cmdrate=10 cl_updaterate=66").command_rate, 46);
    assert_eq!(granted("cl_cmdrate=100 cl_updaterate=66").command_rate, 66);
}

#[test]
fn clamps_can_be_lifted() {
    assert_eq!(granted("cl_cmdrate=100 sv_mincmdrate=0").command_rate, 100);
    let free = granted("cl_interp=0 cl_interp_ratio=0 sv_client_min_interp_ratio=-1");
    assert_eq!(free.lerp(), Micros::ZERO);
}

#[test]
fn the_lead_spans_two_packets() {
    for (command_rate, expected) in [(10, (14, 15)), (30, (5, 6)), (100, (2, 4)), (0, (31, 32))] {
        let lead = Lead::new(2, command_rate, DEFAULT_TICK);
        assert_eq!((lead.target_margin, lead.commands_per_packet), expected);
    }
}
