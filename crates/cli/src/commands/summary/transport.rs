//! The lines of a summary that only a packet capture has.

use tickscope_analysis::summary::{ConnectionReport, IcmpErrors, TcpWaits, Waits};
use tickscope_model::numbers::{count, duration, millis, plural};

/// Each line's title, and its text if there is something to say.
pub fn remarks(connection: &ConnectionReport) -> [(&'static str, Option<String>); 7] {
    let (tcp, icmp) = (connection.tcp, connection.icmp);
    let delayed = tcp.and_then(|tcp| tcp.delayed_acks).map(|acks| {
        format!("{} of Nagle's waits, by {} on average", count(acks.times), mean(acks))
    });
    let changes =
        connection.address_changes.map(|times| format!("changed {}", plural(times, "time")));
    [
        ("TCP down", tcp.and_then(|tcp| waits(tcp.down))),
        ("TCP up", tcp.and_then(|tcp| waits(tcp.up))),
        ("delayed acks", delayed.map(|text| format!("lengthened {text}"))),
        ("ICMP down", icmp.and_then(|icmp| errors(icmp.down))),
        ("ICMP up", icmp.and_then(|icmp| errors(icmp.up))),
        ("client's address", changes),
        (
            "no game",
            connection.background.then(|| "it looks like a stream or a download".to_owned()),
        ),
    ]
}

fn waits(way: TcpWaits) -> Option<String> {
    let episodes = |what: &str, waits: Waits| {
        let (all, longest) = (duration(waits.total_ms / 1e3), duration(waits.longest_ms / 1e3));
        match waits.times {
            0 => None,
            1 => Some(format!("{what} once, for {all}")),
            times => {
                Some(format!("{what} {} times, {all} in all and {longest} at most", count(times)))
            }
        }
    };
    let nagle = way.nagle.map(|held| {
        let segments = plural(held.times, "segment");
        format!(
            "Nagle's algorithm held {segments} until the last was acked, {} apart on average",
            mean(held)
        )
    });
    joined([
        episodes("blocked behind a hole", way.blocked),
        nagle,
        episodes("window closed", way.window_closed),
    ])
}

fn mean(waits: Waits) -> String {
    millis(waits.total_ms / waits.times as f64)
}

fn errors(way: IcmpErrors) -> Option<String> {
    let some = |times: u64, what: &str| (times > 0).then(|| format!("{} {what}", count(times)));
    let mtu = way.mtu.map(|mtu| format!(" for an MTU of {} B", count(mtu))).unwrap_or_default();
    joined([
        some(way.too_big, &format!("too big{mtu}")),
        some(way.port_closed, "port closed"),
        some(way.unreachable, "unreachable"),
    ])
}

fn joined(parts: [Option<String>; 3]) -> Option<String> {
    parts.into_iter().flatten().reduce(|list, part| format!("{list}; {part}"))
}
