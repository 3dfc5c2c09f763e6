//! One column for each sequence number, whatever the link does.

use tickscope_graph::{NetGraph, Part};
use tickscope_model::*;

use crate::common::*;

fn of(category: Category, bytes: u32) -> Vec<(Category, u32)> {
    vec![(category, bytes * 8)]
}

#[test]
fn a_late_packet_takes_its_red_bar_back_and_a_duplicate_changes_nothing() {
    let mut link = Link::client();
    link.updates(4, 100).update(100, |it| it.categories = of(Category::SOUNDS, 10));
    let late = link.next;
    link.lose(2).update(100, |it| it.categories = of(Category::VOICE, 20));
    assert_eq!(link.draw("").ages(Part::Dropped), [1, 2]);

    let packet = Packet::new(Direction::Down, 100)
        .with_sequence(Some(late.into()))
        .with_categories(of(Category::EVENTS, 50));
    for _ in 0..2 {
        let list = link.emit(EventKind::Packet(packet.clone())).draw("");
        assert_eq!(list.ages(Part::Dropped), [1]);
        let payload: Vec<_> = list
            .rects(Part::Payload)
            .iter()
            .map(|it| (NEWEST - it.x, it.category, it.height))
            .collect();
        assert_eq!(payload, [(0, 9, 4), (2, 4, 10), (3, 3, 2)]);
    }
}

#[test]
fn loss_and_choke_show_on_a_link_with_no_latency() {
    let mut link = Link::client();
    let list =
        link.updates(1, 100).lose(1).update(100, |it| it.choke = Some(Choke::times(2))).draw("");
    assert_eq!(list.spans(Part::Dropped)[0].0, BASELINE - 6);
    assert_eq!(
        (list.spans(Part::Choked), list.rects(Part::Choked)[0].color),
        (vec![(BASELINE - 1, 2)], [225, 225, 0, 255])
    );
    assert_eq!(list.ages(Part::Total), [0, 2]);
}

#[test]
fn a_hole_is_red_only_where_it_is_known_to_be_loss() {
    let demo = ConnectionInfo::new(Role::Client, "demo").with_gaps_may_be_choke(true);
    let list = Link::with(demo).updates(1, 100).lose(1).updates(1, 100).draw("");
    assert_eq!((list.ages(Part::Skipped), list.ages(Part::Dropped)), (vec![1], vec![]));
    assert_eq!(list.lines(Part::LossAndChoke), ["loss:  -    choke:  -"]);

    let mut link = Link::client();
    let since = link.updates(5, 100).now;
    link.lose(2).graph.event(&Event::global(
        since + Micros(100_000),
        EventKind::Gap(Gap { since, records: Some(2) }),
    ));
    let list = link.updates(1, 100).draw("");
    assert_eq!((list.ages(Part::Unrecorded), list.ages(Part::Dropped)), (vec![1, 2], vec![]));
    assert_eq!(list.lines(Part::LossAndChoke), ["loss:  0    choke:  -"]);
}

#[test]
fn fragments_share_a_column_at_either_end_and_sizes_are_after_decompression() {
    for role in [Role::Client, Role::Server] {
        let mut link = Link::with(ConnectionInfo::new(role, "player"));
        for index in 0..2 {
            link.emit(EventKind::Packet(
                Packet::new(Direction::Down, 60)
                    .with_sequence(Some(7u16.into()))
                    .with_fragment(Fragment { index, count: Some(2) })
                    .with_uncompressed_bytes(100)
                    .with_categories(of(Category::ENTITIES, 50)),
            ));
        }
        let list = link.draw("");
        assert_eq!(list.spans(Part::Payload), [(SEPARATOR - 20, 20)]);
        assert_eq!(list.spans(Part::Total), [(SEPARATOR - 40, 1)]);
    }
}

#[test]
fn a_server_learns_loss_and_latency_from_fates() {
    let mut link = Link::with(ConnectionInfo::new(Role::Server, "player"));
    let first = link.next;
    let fate =
        |step: u16, outcome| EventKind::Fate(Fate { sequence: (first + step).into(), outcome });
    link.updates(5, 100)
        .emit(fate(0, Outcome::Acked(Some(AckTiming::default()))))
        .emit(fate(1, Outcome::Lost));
    let list = link.draw("");
    assert_eq!(
        (list.ages(Part::Latency), list.spans(Part::Latency)),
        (vec![4], vec![(BASELINE - 19, 1)])
    );
    assert_eq!(list.ages(Part::Dropped), [3]);
    assert!(link.emit(fate(1, Outcome::Acked(None))).draw("").ages(Part::Dropped).is_empty());
}

#[test]
fn packets_without_numbers_have_columns_only_where_none_has_one() {
    let unnumbered = |packet: &mut Packet| packet.sequence = None;
    let list = Link::client().update(50, unnumbered).update(50, unnumbered).draw("");
    assert_eq!(list.ages(Part::Total), [0, 1]);
    assert_eq!(
        Link::client().updates(1, 50).update(50, unnumbered).draw("").ages(Part::Total),
        [0]
    );
}

#[test]
fn closed_connections_are_forgotten_but_for_the_last_few() {
    let mut graph = NetGraph::default();
    for id in (0..100).map(ConnectionId) {
        graph.event(&Event::new(
            Micros::ZERO,
            id,
            EventKind::Open(ConnectionInfo::new(Role::Server, "a\n")),
        ));
        if id.0 != 50 {
            graph.event(&Event::new(Micros::ZERO, id, EventKind::Close { reason: String::new() }));
        }
    }
    let connections: Vec<_> = graph.connections().collect();
    assert_eq!(connections[..2], [(ConnectionId(50), r"a\n"), (ConnectionId(99), r"a\n")]);
    assert_eq!((connections.len(), graph.readout(Some(ConnectionId(0)))), (17, None));
}

#[test]
fn packets_are_grey_only_where_the_source_has_no_categories_at_all() {
    let mut link = Link::client();
    assert_eq!(link.updates(1, 100).draw("").spans(Part::Unsorted), [(SEPARATOR - 20, 20)]);
    link.update(100, |packet| packet.categories = of(Category::VOICE, 10));
    assert!(link.draw("").spans(Part::Unsorted).is_empty());
}
