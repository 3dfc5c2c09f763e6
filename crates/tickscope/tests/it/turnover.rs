//! Players come and go for hours, and the scope keeps nothing of those who have gone.

use tickscope::*;

use crate::common::*;

#[test]
fn the_heap_does_not_grow_with_the_players_who_have_left() {
    let (folder, (feed, _overlay)) = (tempfile::tempdir().unwrap(), graph::live());
    let builder = Scope::builder().environment(false).log_to(|_, _| {}).folder(folder.path());
    let builder = builder.set("capture", "on").set("disk_limit_mb", 1).dumps(true).sink(feed);
    // A save would allocate on another thread, where it is not counted.
    let builder = builder.flight(true).set("flight_on_disconnect", "off").set("flight_on_panic", 0);
    let (scope, mut drain) = builder.set("flight_on_diagnosis", "on").manual().unwrap();
    let (mut recorder, mut marks) = (scope.recorder(), Marks::new());
    let mut play = |players: std::ops::Range<i64>| {
        for player in players {
            let start = Micros::from_secs(10 * player);
            let peer = scope.connect(start, ConnectionInfo::new(Role::Server, player.to_string()));
            for number in 0..5_u32 {
                let now = start + ms(50 * i64::from(number));
                marks.start(&peer);
                marks.value(label!("note"), 8, "a line that fills the dump, ".repeat(30).as_str());
                recorder.sent(now, &peer, 1).sequence(number).marks(&marks).record();
                recorder.received(now, &peer, 1).sequence(number).record();
            }
            drop(peer);
            drain.run();
        }
    };
    play(0..600);
    let growth = allocation_counter::measure(|| play(600..1_600)).bytes_current;
    // A table may double once. To keep 100 B of each player would be more.
    assert!(growth < 100_000, "{growth} B");
}
