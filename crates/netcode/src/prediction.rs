use std::collections::VecDeque;
use std::marker::PhantomData;

use crate::protocol::ticks_between;
use crate::state::{Values, values_of};
use crate::{Client, EntityId, State};

/// The ticks that are kept to run again.
const MAX_STEPS: usize = 256;

/// Runs one of a client's own entities ahead of the server, and mends it when the server disagrees.
///
/// `S` is the entity's state and `I` its input. Both methods take the step that the server runs too.
/// States and inputs are quantized at each step, so the server must use [`State::quantized`] as well.
/// It keeps 256 ticks to run again.
///
/// ```
/// # use tickscope::{Micros, Scope};
/// # use tickscope_netcode::{Client, Prediction, Protocol, Server, ServerEvent, State, Ticks};
/// #[derive(State)]
/// struct Ship {
///     #[state(step = 0.125, predicted)]
///     x: f32,
/// }
///
/// #[derive(State)]
/// struct Thrust(i8);
///
/// fn step(ship: &mut Ship, thrust: &Thrust) {
///     ship.x += f32::from(thrust.0);
/// }
///
/// # let (scope, _drain) = Scope::builder().manual()?;
/// # let protocol = Protocol::new(1).entity::<Ship>().input::<Thrust>();
/// # let mut server = Server::<(), u64>::new(Micros::ZERO, &scope, protocol.clone(), Ticks::default());
/// # let mut client = Client::<()>::new(Micros::ZERO, &scope, protocol, "alice", &0);
/// # let mut ships = Vec::new();
/// let mut prediction = None::<Prediction<Ship, Thrust>>;
/// for now in (0..1_000).map(Micros::from_millis) {
///     client.begin_frame(now);
///     if prediction.is_none() {
///         let own = client.latest::<Ship>().find(|ship| ship.owned);
///         prediction = own.map(|ship| Prediction::new(ship.id));
///     }
///     if let Some(prediction) = &mut prediction {
///         prediction.reconcile(&mut client, step);
///         while let Some(tick) = client.next_tick() {
///             client.set_input(Some(prediction.entity()), &Thrust(1));
///             prediction.advance(tick, &Thrust(1), step);
///         }
///     }
///     // The frame ends, and the server runs `step` with each input.
/// #   client.end_frame(now, |datagram| server.receive(now, &7, datagram, None).unwrap());
/// #   while let Some(ServerEvent::Joined(player)) = server.poll() {
/// #       ships.push((player, server.world_mut().spawn(&Ship { x: 0.0 }, Some(player)).unwrap()));
/// #   }
/// #   while server.next_tick(now).is_some() {
/// #       for &(player, id) in &ships {
/// #           let Some(thrust) = server.input::<Thrust>(player, Some(id)) else { continue };
/// #           let mut ship = server.world().get::<Ship>(id).unwrap();
/// #           step(&mut ship, &thrust);
/// #           server.world_mut().set(id, &ship);
/// #       }
/// #   }
/// #   server.flush(now, |_, _| 1.0, |_, datagram| client.receive(now, datagram, None).unwrap());
/// }
/// let confirmed = client.latest::<Ship>().next().unwrap().state;
/// assert!(prediction.unwrap().state().unwrap().x > confirmed.x);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Prediction<S, I> {
    entity: EntityId,
    /// The server's newest word.
    confirmed: Option<(u32, Values)>,
    /// The ticks since then, oldest first.
    steps: VecDeque<Step>,
    last_input: Option<Values>,
    types: PhantomData<fn(&mut S, &I)>,
}

#[derive(Debug)]
struct Step {
    tick: u32,
    input: Values,
    result: Values,
}

impl<S: State, I: State> Prediction<S, I> {
    /// A prediction of `entity`, which has a state from the first [`Self::reconcile`] on.
    pub fn new(entity: EntityId) -> Self {
        let steps = VecDeque::new();
        Self { entity, confirmed: None, steps, last_input: None, types: PhantomData }
    }

    /// The entity.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// Its state after the newest input.
    pub fn state(&self) -> Option<S> {
        self.newest().map(|(_, values)| S::load(values))
    }

    fn newest(&self) -> Option<(u32, &Values)> {
        let confirmed = self.confirmed.as_ref().map(|(tick, values)| (*tick, values));
        self.steps.back().map(|step| (step.tick, &step.result)).or(confirmed)
    }

    /// Runs `tick` with `input`. Ticks that were skipped run with the input before, as on the server.
    pub fn advance(&mut self, tick: u32, input: &I, mut step: impl FnMut(&mut S, &I)) {
        while self.steps.pop_back_if(|last| ticks_between(tick, last.tick) >= 0).is_some() {}
        let input = values_of(input);
        let before = self.last_input.replace(input);
        let Some((newest, &(mut result))) = self.newest() else { return };
        let ahead = ticks_between(newest, tick).clamp(0, MAX_STEPS as i32) as u32;
        for back in (0..ahead).rev() {
            let Some(input) = (if back == 0 { Some(input) } else { before }) else { continue };
            result = run(&result, &input, &mut step);
            if self.steps.len() == MAX_STEPS {
                self.steps.pop_front();
            }
            self.steps.push_back(Step { tick: tick.wrapping_sub(back), input, result });
        }
    }

    /// Takes the server's newest state, and runs the ticks since again if it is not the predicted
    /// one. An error in a `predicted` field is recorded as a correction. Call it once a frame.
    /// Panics if `S` is not an entity of the [`Protocol`](crate::Protocol).
    pub fn reconcile<M>(&mut self, client: &mut Client<M>, mut step: impl FnMut(&mut S, &I)) {
        let Some(remote) = client.latest_of::<S>(self.entity) else { return };
        let (tick, actual) = (remote.tick, values_of(&remote.state));
        if self.confirmed.replace((tick, actual)).is_some_and(|(known, _)| known == tick) {
            return;
        }
        let mut predicted = None;
        while let Some(old) = self.steps.pop_front_if(|old| ticks_between(old.tick, tick) >= 0) {
            predicted = (old.tick == tick).then_some(old.result);
        }
        if predicted == Some(actual) {
            return;
        }
        let mut result = actual;
        for later in &mut self.steps {
            result = run(&result, &later.input, &mut step);
            later.result = result;
        }

        let Some(predicted) = predicted else { return };
        let differing = || {
            let fields = S::schema().fields.iter().zip(predicted.into_iter().zip(actual));
            fields.filter(|(_, (predicted, actual))| predicted != actual)
        };
        let wrong = || differing().filter(|(field, _)| field.predicted);
        if wrong().next().is_some() && !differing().any(|(field, _)| field.teleport) {
            let errors =
                wrong().map(|(field, (one, other))| (&field.label, field.error(one, other)));
            let now = client.frame_start();
            let (recorder, connection) = client.recorder();
            recorder.correction(now, connection, tick, self.steps.len() as u16, errors);
        }
    }
}

fn run<S: State, I: State>(from: &Values, input: &Values, step: impl FnOnce(&mut S, &I)) -> Values {
    let mut state = S::load(from);
    step(&mut state, &I::load(input));
    values_of(&state)
}
