//! Inputs, and the clock that stamps them.

use tickscope::analysis::dump::{Dump, Filter};
use tickscope::model::EventKind;
use tickscope::{InputStage, Micros, Tier};
use tickscope_netcode::{EntityId, Prediction, State, Ticks};

use crate::game::{Bulky, End, Game, Ship, Stamp, TestServer, assert_near};

/// How many new inputs each command packet held, where it held any.
fn new_inputs(end: &End) -> Vec<usize> {
    let packets = end.events.iter().filter_map(|event| match &event.kind {
        EventKind::Input(input) if input.stage == InputStage::Sent => input.packet,
        _ => None,
    });
    packets.collect::<Vec<_>>().chunk_by(|a, b| a == b).map(<[_]>::len).collect()
}

#[test]
fn no_input_falls_between_two_packets_at_any_rate() {
    for (command_rate, frame_ms, per_packet) in
        [(10, 4, 6.67), (30, 4, 2.22), (100, 2, 1.0), (66, 40, 2.67)]
    {
        let mut game = Game::new(
            "delay=20ms",
            &format!("cl_cmdrate={command_rate} sv_mincmdrate=0 cl_cmdslack=4"),
        );
        game.frame_time = Micros::from_millis(frame_ms);
        let mut game = game.joined();
        let ran = game.stamp(6_000);
        assert!(
            ran.len() > 375 && ran.iter().all(|(tick, made)| tick == made),
            "{command_rate}: {ran:?}"
        );

        let new = new_inputs(&game.at_client);
        assert_near(new.iter().sum::<usize>() as f64 / new.len() as f64, per_packet, 0.1);
        let packets = game.at_client.summary().up.packets_per_s.unwrap();
        let expected = f64::from(command_rate).min(1_000.0 / frame_ms as f64);
        assert_near(packets, expected, 0.04 * expected);
    }
}

#[test]
fn inputs_arrive_with_their_margin_while_ticks_wrap() {
    for wrap in [1 << 16, 1 << 31, 0u32] {
        let ticks = Ticks::default().with_first(wrap.wrapping_sub(200));
        let mut game =
            Game::with_ticks("delay=30ms", "cl_updaterate=66 cl_cmdrate=66 cl_cmdslack=3", ticks)
                .joined();
        let ran = game.stamp(3_000);
        assert!(ran.contains(&(wrap, wrap)) && ran.iter().all(|(tick, made)| tick == made));
        let margin = game.at_server.summary().inputs.margin_ticks.unwrap();
        assert!(margin.min >= 2.0 && margin.max <= 4.0, "{margin:?}");
    }
}

#[test]
fn a_missed_input_is_replaced_by_the_last_and_counted_at_both_ends() {
    let mut game = Game::new("delay=20ms", "").joined();
    game.set_link("delay=20ms,up.outage=300ms@1s");
    let ran = game.stamp(3_000);
    let missed: Vec<_> = ran.iter().filter(|(tick, made)| tick != made).collect();
    assert!((15..=22).contains(&missed.len()), "{missed:?}");
    assert!(missed.iter().all(|&&(_, made)| made == missed[0].0 - 1));
    for end in [&game.at_server, &game.at_client] {
        assert_eq!(end.summary().inputs.missed, Some(missed.len() as u64));
    }
}

#[test]
fn a_late_copy_of_an_input_that_came_is_no_miss() {
    let mut game = Game::new("delay=20ms", "commands_per_packet=12").joined();
    game.stamp(2_000);
    let inputs = game.at_server.summary().inputs;
    assert_eq!((inputs.late, inputs.missed), (Some(0), Some(0)));
    assert!(dump(&game.at_server).matches(" Late!").count() > 100);
}

#[test]
fn too_small_a_lead_makes_every_input_late_on_a_perfect_link() {
    let ticks = Ticks::new(Micros(66_667));
    let settings = "cl_cmdrate=100 sv_mincmdrate=0 cl_cmdslack=2 cl_cmdoffset=-3";
    let mut game = Game::with_ticks("delay=500us", settings, ticks).joined();
    let ran = game.stamp(6_000);
    assert!(ran.len() > 80 && ran.iter().all(|&(tick, made)| made == tick - 1), "{ran:?}");
    let report = game.at_server.summary();
    let margin = report.inputs.margin_ticks.unwrap();
    assert_eq!((margin.min, margin.max, report.up.lost), (-1.0, -1.0, Some(0)));
    assert_eq!(report.inputs.late, report.inputs.arrived);

    game.set("cl_cmdoffset=-2");
    game.stamp(5_000);
    assert!(game.stamp(2_000).iter().filter(|(tick, made)| tick == made).count() > 25);
}

fn dump(end: &End) -> String {
    String::from_utf8(end.view(Dump::new(Vec::new(), Filter::default())).finish().unwrap()).unwrap()
}

#[test]
fn a_packet_holds_several_types_and_targets_and_only_an_owner_is_obeyed() {
    let mut game = Game::new("delay=20ms", "").joined();
    let player = game.player();
    let [left, right, foreign] = [Some(player), Some(player), None]
        .map(|owner| game.server.world_mut().spawn(&Ship::default(), owner).unwrap());
    game.play(
        500,
        |_, _| {},
        |client, _| {
            for (number, ship) in (1..).zip([left, right, foreign]) {
                client.set_input(Some(ship), &Stamp(number));
            }
            client.set_input(Some(left), &Bulky([0.5; 32]));
        },
    );
    let mut stamp = |ship| game.server.input::<Stamp>(player, ship);
    assert_eq!(
        [Some(left), Some(right), Some(foreign), None].map(&mut stamp),
        [Some(Stamp(1)), Some(Stamp(2)), None, None]
    );
    assert_eq!(game.server.input(player, Some(left)), Some(Bulky([0.5; 32])));
    let dump = dump(&game.at_server);
    assert!(
        dump.contains("refused: not its owner")
            && dump.contains("[Invalid|")
            && dump.contains("?ICD?")
    );
}

#[test]
fn more_inputs_than_a_packet_holds_take_turns() {
    let mut game = Game::new("none", "commands_per_packet=32 rate=1000000").joined();
    // The spans of so many inputs would only fill the recorder.
    [&game.at_server, &game.at_client].iter().for_each(|end| end.scope.set_tier(Tier::Stats));
    let player = game.player();
    let ships: Vec<_> = (0..150)
        .map(|_| game.server.world_mut().spawn(&Ship::default(), Some(player)).unwrap())
        .collect();
    game.play(
        400,
        |_, _| {},
        |client, _| ships.iter().for_each(|&ship| client.set_input(Some(ship), &Stamp(1))),
    );
    assert_eq!(game.at_server.errors, []);
    for ship in ships {
        assert_eq!(game.server.input(player, Some(ship)), Some(Stamp(1)), "{ship:?}");
    }
}

/// Predicts a ship that the server moves by 1 a tick and pushes once, and gives each correction's error.
fn corrections(push: f32) -> Vec<f32> {
    let mut game = Game::new("delay=50ms", "").joined();
    let player = game.player();
    let ship: EntityId = game.server.world_mut().spawn(&Ship::default(), Some(player)).unwrap();
    game.run(300);
    let (mut prediction, pushed_on) =
        (Prediction::<Ship, Stamp>::new(ship), game.server.tick() + 100);
    let step = |ship: &mut Ship, _: &Stamp| ship.x += 1.0;
    let serve = |server: &mut TestServer, tick| {
        let mut state = server.world().get::<Ship>(ship).unwrap();
        server.input(player, Some(ship)).iter().for_each(|input| step(&mut state, input));
        state.x += if tick == pushed_on { push } else { 0.0 };
        server.world_mut().set(ship, &state.quantized());
    };
    let mut predicted = Vec::new();
    game.play(3_000, serve, |client, tick| {
        prediction.reconcile(client, step);
        client.set_input(Some(ship), &Stamp(tick));
        prediction.advance(tick, &Stamp(tick), step);
        predicted.push((tick, prediction.state().unwrap()));
    });
    assert!(predicted.contains(&(game.server.tick(), game.server.world().get(ship).unwrap())));
    let errors = game.at_client.events.iter().filter_map(|event| match &event.kind {
        EventKind::Correction(correction) => Some(correction.errors[0].1),
        _ => None,
    });
    errors.collect()
}

#[test]
fn a_prediction_is_corrected_once_for_what_it_could_not_know() {
    assert_eq!(corrections(0.0), [0.0; 0]);
    assert_eq!(corrections(12.5), [12.5]);
}
