//! Lag compensation.

use tickscope::{Micros, Tier};

use crate::sim::{Discard, Setup, Simulation};
use crate::{Controls, Pilot, map};

/// At a round trip of 150 ms, fires at where a running player is drawn, and tells which shots hit.
fn shots(unlag: bool) -> Vec<bool> {
    let mut setup = Setup::default();
    setup.settings.assign("bots=0").unwrap();
    setup.settings.assign(&format!("sv_unlag={unlag}")).unwrap();
    let mut sim = Simulation::at_tier(setup, Tier::Stats).unwrap();
    let run = |sim: &mut Simulation, millis| {
        sim.run(Micros::from_millis(millis), &mut Discard, &mut Discard);
    };
    for name in ["shooter", "runner"] {
        sim.add_client(name, "delay=75ms".parse().unwrap()).pilot =
            Pilot::Human(Controls::default());
    }
    run(&mut sim, 2_000);
    for fighter in &mut sim.server.game.fighters {
        let is_shooter = fighter.name == "shooter";
        fighter.player.position = if is_shooter { [800.0, 400.0] } else { [450.0, 100.0] };
        fighter.player.life += 1;
    }
    sim.clients_mut()[1].pilot = Pilot::Human(Controls { x: 1, ..Controls::default() });
    run(&mut sim, 900);

    let mut tracers = Vec::new();
    for _ in 0..400 {
        let shooter = &mut sim.clients_mut()[0];
        let scene = shooter.game.scene();
        tracers.extend(scene.tracers.iter().map(|tracer| (tracer.to, tracer.hit)));
        let aim = map::bearing(scene.me.unwrap().player.position, scene.others[0].player.position);
        shooter.pilot = Pilot::Human(Controls { aim, fire: true, ..Controls::default() });
        run(&mut sim, 5);
    }
    tracers.dedup();
    tracers.into_iter().map(|(_, hit)| hit).collect()
}

#[test]
fn a_shot_at_what_the_client_saw_hits_only_with_lag_compensation() {
    assert_eq!(shots(true), [true; 4]);
    assert_eq!(shots(false), [false; 4]);
}
