//! A game whose clock jumps, with everything switched on.

use std::fs;

use tickscope::*;

use crate::common::*;

const HOUR: Micros = Micros::from_secs(3_600);
const YEAR: Micros = Micros::from_secs(365 * 86_400);
/// Twenty a second, for 20 s on either side of the jump.
const PACKETS: u32 = 800;

/// Plays across a jump, checks that the files have every packet, and gives their size.
fn bytes_written(jump: Micros, origin: Micros) -> u64 {
    let (folder, logged) = (tempfile::tempdir().unwrap(), Logged::default());
    let (path, (feed, _overlay)) = (folder.path().join("a.tickscope"), graph::live());
    let builder = logged.builder().folder(folder.path()).capture(&path).origin(origin);
    let builder = builder.dumps(true).sink(feed).flight(true).set("flight_on_panic", "off");
    let builder = builder.set("flight_seconds", 5).set("flight_on_diagnosis", "on");
    let (scope, mut drain) = builder.manual().unwrap();
    let (mut recorder, alice, mut marks) =
        (scope.recorder(), connect(&scope, "alice"), Marks::new());
    for number in 0..PACKETS {
        let now = ms(50 * i64::from(number)) + if number < PACKETS / 2 { ms(0) } else { jump };
        marks.start(&alice);
        marks.value(label!("health"), 8, 100u8);
        recorder.received(now, &alice, 1).sequence(number).marks(&marks).record();
        drain.run();
    }
    let saving = scope.save_flight(None);
    drain.finish().unwrap();

    let (events, report) = read(&path);
    assert_eq!((report, dropped(&events)), (Default::default(), 0), "{jump}");
    assert!(sequences(&events).into_iter().eq(0..PACKETS.into()), "{jump}");
    let dump = fs::read_to_string(&files(folder.path(), ".log")[0]).unwrap();
    assert_eq!(dump.matches("health = 100").count(), PACKETS as usize, "{jump}");

    let flight = sequences(&read(&saving.wait(PATIENCE).unwrap().unwrap()).0);
    assert_eq!(flight.last(), Some(&u64::from(PACKETS - 1)));
    // At its end the clock stands still, so nothing grows old.
    let most = if jump == Micros::MAX { PACKETS as usize } else { 9 * 20 };
    assert!((5 * 20..=most).contains(&flight.len()), "{jump}: {} packets", flight.len());
    files(folder.path(), "").iter().map(|path| fs::metadata(path).unwrap().len()).sum()
}

#[test]
fn a_jump_either_way_loses_no_packet_and_costs_no_room() {
    let steady = bytes_written(Micros::ZERO, YEAR * 50);
    for jump in [HOUR * 5, YEAR * 30, -Micros::SECOND, -HOUR, -YEAR * 30, Micros::MAX, Micros::MIN]
    {
        assert!(bytes_written(jump, YEAR * 50) < 2 * steady, "{jump}");
    }
}

/// The wall clock is only the recording's origin, and the time in files' names.
#[test]
fn any_wall_clock_will_do() {
    for origin in [Micros::MIN, -YEAR, Micros::MAX] {
        bytes_written(Micros::ZERO, origin);
    }
}
