//! The graph costs a game no frames. `examples/graph_cost.rs` measures the time.

use allocation_counter::measure;
use tickscope_graph::{Options, Part, Screen, settings};
use tickscope_model::settings::Settings;
use tickscope_model::{ConnectionId, Micros};

use crate::common::*;
use crate::traffic::Busy;

#[test]
fn after_a_minute_and_after_an_hour_a_frame_is_as_small_and_allocates_nothing() {
    let mut table = Settings::with(settings::ALL);
    table.set("net_graph", "4").unwrap();
    table.set("net_graphshowmargin", "1").unwrap();
    let (mut feed, mut overlay) = tickscope_graph::live();
    let mut frame = || {
        let list = overlay.draw(None, &Options::from_settings(&table), Screen::new(1920, 1080));
        list.rects.len() + list.texts.len()
    };
    let mut busy = Busy::open(ID, &mut feed);
    busy.step(&mut feed);
    frame();

    let mut most = [0; 2];
    for (stage, seconds) in [(0, 60), (1, 3540)] {
        let feeding = measure(|| busy.run(Micros::from_secs(seconds), &mut feed));
        let drawing = measure(|| {
            for _ in 0..300 {
                busy.step(&mut feed);
                most[stage] = most[stage].max(frame());
            }
        });
        assert_eq!(drawing.count_total, 0);
        assert!(stage == 0 || feeding.count_total == 0, "{feeding:?}");
    }
    assert!(most[0] > 3000 && most[0].abs_diff(most[1]) < most[0] / 20, "{most:?}");
}

#[test]
fn frames_10_ms_apart_are_100_a_second() {
    let mut link = Link::client();
    (0..100).fold(&mut link, |link, _| link.frame(10, 0.5, true));
    assert_eq!(link.graph.readout(None).unwrap().fps, Some(100.0));
    assert_eq!(link.draw("").lines(Part::FpsAndPing), ["fps: 100   ping: - ms"]);
}

#[test]
fn a_crowd_costs_little_each_and_one_that_is_watched_grows_its_whole_history() {
    let (mut feed, mut overlay) = tickscope_graph::live();
    let mut crowd = Vec::with_capacity(1000);
    let memory = measure(|| {
        for id in (0..1000).map(ConnectionId) {
            crowd.push(Busy::open(id, &mut feed));
            crowd.last_mut().unwrap().run(Micros::from_secs(5), &mut feed);
        }
    });
    assert!(memory.bytes_current / 1000 < 32_000, "{memory:?}");

    let mut oldest = || {
        let list = overlay.draw(Some(ConnectionId(999)), &options(""), screen());
        list.ages(Part::Total).into_iter().chain(list.ages(Part::Dropped)).max()
    };
    assert_eq!(oldest(), Some(63));
    crowd[999].run(Micros::from_secs(5), &mut feed);
    assert_eq!(oldest(), Some(299));
}
