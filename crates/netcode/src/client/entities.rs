//! What a client knows of the world.

use super::Client;
use crate::snapshot::Replicated;
use crate::{EntityId, State};

/// An entity as a client has it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Remote<S> {
    /// Which one it is.
    pub id: EntityId,
    /// Whether it is this client's.
    pub owned: bool,
    /// The tick on which it was in this state; in a view, the last tick before the view's moment.
    pub tick: u32,
    /// Its state.
    pub state: S,
}

/// These panic on a type that is not an entity of the [`Protocol`](crate::Protocol).
impl<M> Client<M> {
    /// The entities of a type as they are to be drawn in this frame: one lerp in the past,
    /// interpolated, or extrapolated by at most `cl_extrapolate_ticks`.
    pub fn view<S: State>(&self) -> impl Iterator<Item = Remote<S>> {
        self.all::<S>().filter_map(|entity| self.viewed(entity))
    }

    /// One entity, as [`Self::view`] has it.
    pub fn view_of<S: State>(&self, id: EntityId) -> Option<Remote<S>> {
        self.viewed(self.one::<S>(id)?)
    }

    /// The entities of a type, each exactly as the server last sent it.
    pub fn latest<S: State>(&self) -> impl Iterator<Item = Remote<S>> {
        self.all::<S>().filter_map(newest)
    }

    /// One entity, as [`Self::latest`] has it.
    pub fn latest_of<S: State>(&self, id: EntityId) -> Option<Remote<S>> {
        newest(self.one::<S>(id)?)
    }

    fn all<S: State>(&self) -> impl Iterator<Item = &Replicated> {
        let kind = self.protocol.entity_kind::<S>();
        let entities = self.session.iter().flat_map(|session| session.replica.iter());
        entities.filter(move |entity| entity.kind == kind)
    }

    fn one<S: State>(&self, id: EntityId) -> Option<&Replicated> {
        let kind = self.protocol.entity_kind::<S>();
        let entity = self.session.as_ref()?.replica.at(id.index);
        entity.filter(|entity| entity.id == id && entity.kind == kind)
    }

    fn viewed<S: State>(&self, entity: &Replicated) -> Option<Remote<S>> {
        let view = self.session.as_ref()?.clocks.view_tick?;
        let state = S::load(&entity.sample(S::schema(), view, self.extrapolate_ticks)?);
        Some(Remote { id: entity.id, owned: entity.owned, tick: view.floor() as i64 as u32, state })
    }

    /// The tick of the newest snapshot.
    pub fn snapshot_tick(&self) -> Option<u32> {
        self.session.as_ref()?.clocks.newest_snapshot().map(|tick| tick as u32)
    }

    /// How many ticks the view is behind the tick that an input is being made for. Put it in an
    /// input that shoots, for [`Server::rewind_tick`](crate::Server::rewind_tick).
    pub fn view_lag(&self) -> u32 {
        let clocks = self.session.as_ref().map(|session| &session.clocks);
        let lag = clocks.and_then(|clocks| Some(clocks.sampled? as f64 - clocks.view_tick?));
        lag.map_or(0, |lag| lag.round() as u32)
    }
}

fn newest<S: State>(entity: &Replicated) -> Option<Remote<S>> {
    entity.exists().then(|| {
        let (tick, values) = entity.newest();
        Remote { id: entity.id, owned: entity.owned, tick: tick as u32, state: S::load(values) }
    })
}
