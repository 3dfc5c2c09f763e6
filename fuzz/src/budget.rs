//! Budget files.

use std::fs;

use tickscope_analysis::budget::{Budget, Check};
use tickscope_model::{
    ConnectionId, ConnectionInfo, Direction, Event, EventKind, Micros, Packet, Role, Sink,
};

/// A budget, to which a short recording is then held, so that its patterns are used too.
pub fn file(data: &[u8]) {
    let path = crate::game::scratch("budget.toml");
    fs::write(&path, data).expect("the temporary folder should be writable");
    let budget = Budget::open(&path);
    let _ = fs::remove_file(path);
    let Ok(budget) = budget else { return };

    let mut check = Check::new(budget);
    let open = EventKind::Open(ConnectionInfo::new(Role::Client, "player"));
    let packets = Direction::BOTH.map(|direction| EventKind::Packet(Packet::new(direction, 100)));
    for (kind, second) in [open].into_iter().chain(packets).zip(0..) {
        check.event(&Event::new(Micros::from_secs(second), ConnectionId(0), kind));
    }
    for verdict in check.report().limits {
        assert!(verdict.limit.is_finite() && verdict.limit >= 0.0, "{verdict}");
        assert!(!verdict.to_string().is_empty());
    }
}
