//! Many connections, and parts of a recording.

use tickscope_analysis::summary::Summary;
use tickscope_analysis::{Select, Selection};
use tickscope_model::*;

use crate::common::{Script, ms};

fn conversation(sink: &mut dyn Sink, id: u32, name: &str, packets: i64) {
    let mut add = |kind| sink.event(&Event::new(ms(id.into()), ConnectionId(id), kind));
    add(EventKind::Open(ConnectionInfo::new(Role::Server, name)));
    (0..packets).for_each(|_| add(EventKind::Packet(Packet::new(Direction::Up, 10))));
}

#[test]
fn any_number_of_conversations_keeps_the_busiest_and_every_packet() {
    for closing in [true, false] {
        let mut summary = Summary::new();
        for id in 0..100_000 {
            conversation(&mut summary, id, "someone", if id == 77 { 5 } else { 1 });
            if closing {
                let close = EventKind::Close { reason: "idle".to_owned() };
                summary.event(&Event::new(ms(id.into()), ConnectionId(id), close));
            }
        }
        let connections = summary.report().connections;
        assert_eq!(
            (connections.len(), connections[0].id),
            (Summary::MAX_CONNECTIONS + 1, Some(77))
        );
        assert_eq!(connections.last().unwrap().folded, Some(90_000));
        assert_eq!(connections.iter().filter_map(|it| it.up.packets).sum::<u64>(), 100_004);
    }
}

#[test]
fn a_connection_is_chosen_by_name_or_number() {
    let chosen = |wanted: &str| {
        let selection = Selection::default().with_connection(wanted.to_owned());
        let mut select = Select::new(selection, Summary::new());
        conversation(&mut select, 0, "ada", 1);
        conversation(&mut select, 1, "0", 2);
        let complaint = select.no_match();
        let connections = select.into_inner().report().connections;
        complaint.map_or(Ok(connections.iter().filter_map(|it| it.id).collect::<Vec<_>>()), Err)
    };
    assert_eq!((chosen("ada"), chosen("1"), chosen("#0")), (Ok(vec![0]), Ok(vec![1]), Ok(vec![0])));
    assert_eq!(chosen("bob").unwrap_err(), "there is no connection `bob`; it has #0 `ada`, #1 `0`");
}

#[test]
fn each_end_knows_only_its_own_steps_of_an_input() {
    let (mut client, mut server) = (Script::new(Role::Client), Script::new(Role::Server));
    for tick in 0..50 {
        let step = |stage| EventKind::Input(Input::new(tick, stage));
        let margin = if tick == 9 { -1 } else { 2 };
        client.add(ms(0), step(InputStage::Sampled));
        server.add(ms(0), step(InputStage::Arrived { margin }));
        server.add(ms(0), step(if margin < 0 { InputStage::Missed } else { InputStage::Executed }));
    }
    let (client, server) = (client.summary().inputs, server.summary().inputs);
    assert_eq!((client.sampled, client.missed), (Some(50), None));
    assert_eq!((server.sampled, server.late, server.missed), (None, Some(1), Some(1)));
    assert_eq!((server.missed_percent, server.margin_ticks.unwrap().min), (Some(2.0), -1.0));
}

#[test]
fn rates_leave_out_the_time_when_no_packets_were_stored() {
    let mut client = Script::new(Role::Client);
    client.add(ms(1_000), EventKind::Tier(Tier::Stats));
    client.add(ms(9_000), EventKind::Tier(Tier::Packets));
    (0..100).chain(900..1_000).for_each(|n| client.received(ms(10) * n, n as u16));
    client.add(ms(10_000), EventKind::Close { reason: "quit".to_owned() });
    let report = client.summary();
    assert_eq!((report.duration_s, report.down.packets_per_s), (Some(10.0), Some(100.0)));
}
