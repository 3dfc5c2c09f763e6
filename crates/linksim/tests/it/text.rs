use tickscope_linksim::{Conditions, Faults, Micros};

fn parse(text: &str) -> Conditions {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn only_the_faults_named_apply() {
    let mut down = Faults::default();
    (down.loss, down.delay) = (0.011, Micros(40_000));
    let mut up = down;
    up.jitter = Micros(10_000);
    assert_eq!(parse("loss=1.1%,delay=40ms,up.jitter=10ms"), Conditions { down, up });
}

#[test]
fn what_people_type_prints_in_one_form_that_parses_back() {
    for (typed, printed) in [
        ("", "none"),
        ("loss=0,delay=0,outage=0,mtu=off", "none"),
        (" Loss = 7 % ; DELAY=0.04 s, ", "delay=40ms,loss=7%"),
        (
            "latency=250us dup=.5% up.burst_length = 3",
            "delay=0.25ms,up.burst-length=3,duplicate=0.5%",
        ),
        ("loss=5%,up.loss=1%", "down.loss=5%,up.loss=1%"),
        ("bandwidth=1.5Mbps", "bandwidth=1500kbit"),
        ("bw=3500 B/s,queue=16KiB", "bandwidth=28kbit,queue=16384B"),
        ("rate=64kBps,queue=1min", "bandwidth=512kbit,queue=60s"),
        ("mtu=1.2kB", "mtu=1200"),
        ("outage=400ms", "outage=400ms/3.4s"),
        ("stall=300 ms every 5 s at 2s", "stall=300ms/5s@2s"),
        ("down.outage=2s@0", "down.outage=2s@0ms"),
    ] {
        assert_eq!(parse(typed).to_string(), printed);
        assert_eq!(parse(printed), parse(typed));
    }
}

#[test]
fn each_key_is_documented_and_its_example_works() {
    let manual = include_str!("../../../../docs/link-simulator.md");
    for key in Conditions::keys() {
        let text = format!("{}={}", key.name, key.example);
        assert_eq!(parse(&text).to_string(), text);
        assert!(Conditions::help().contains(&text) && manual.contains(&text), "{text}");
    }
}

#[test]
fn text_applies_on_top_and_an_error_changes_nothing() {
    let mut conditions = parse("delay=40ms,loss=5%");
    conditions.apply("loss=off,up.mtu=500").unwrap();
    conditions.apply("delay=1s,loss=lots").unwrap_err();
    assert_eq!(conditions.to_string(), "delay=40ms,up.mtu=500");
    conditions.apply("up.none").unwrap();
    assert_eq!(conditions.to_string(), "down.delay=40ms");
}

#[test]
fn an_error_says_what_to_type() {
    for (typed, expected) in [
        ("jiter=5ms", "`jiter=5ms`: no such key; did you mean `jitter`?"),
        ("zzz=1", "the keys are delay, jitter"),
        ("rtt=80ms", "half the round trip"),
        ("loss=0.5", "`loss=0.5`: a share needs a % sign, as in loss=5%"),
        ("loss=101%", "at most 100%"),
        ("loss=0,5%", "decimals with a point"),
        ("loss", "needs a value"),
        ("loss=NaN%", "begin with a number"),
        ("delay=40", "needs one of the units"),
        ("delay=-4ms", "negative"),
        ("delay=99999999999999999999999s", "at most a day"),
        ("left.delay=4ms", "`up.` or `down.`"),
        ("bandwidth=64kb/s", "bits from bytes"),
        ("bandwidth=0kbit", "from 1bit"),
        ("outage=5s/1s", "shorter than its period"),
        ("mtu=1.200", "whole bytes"),
        ("mtu=1é", "whole bytes"),
        ("\x1b[2J=1", r"`\u{1b}[2J=1`"),
    ] {
        let error = typed.parse::<Conditions>().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_profile_replaces_the_faults_of_its_directions_and_later_items_change_it() {
    let link = |text: &str| text.parse::<Conditions>().map(|link| link.to_string());
    assert_eq!(link("mtu=500,satellite,loss=1%").unwrap(), "delay=100ms,jitter=10ms,loss=1%");
    assert_eq!(link("up.geostationary").unwrap(), "up.delay=239ms");
    assert!(link("satelite").unwrap_err().to_string().contains("did you mean `satellite`"));
    let help = Conditions::help();
    let profiles = Vec::from_iter(help.split_once("them all:\n").unwrap().1.lines());
    assert_eq!(profiles.len(), 9);
    for (name, faults) in profiles.iter().filter_map(|line| line.split_once(' ')) {
        assert_eq!(link(name).unwrap(), faults.trim());
    }
}
