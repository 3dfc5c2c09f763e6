use std::fmt::Debug;
use std::hash::Hash;
use std::net::SocketAddr;

use tickscope::{Category, ConnectionInfo};

use crate::state::{Field, Schema, State};
use crate::wire::Wire;

/// The types of entity and of input that a game has. Both ends must build the same one.
#[derive(Clone, Debug)]
pub struct Protocol {
    pub(crate) entities: Vec<&'static Schema>,
    pub(crate) inputs: Vec<&'static Schema>,
    pub(crate) hash: u64,
}

impl Protocol {
    /// Changes with the kit's own packet format.
    const FORMAT: u64 = 1;
    const MAX_TYPES: usize = 256;

    /// A protocol with no types yet. Change `version` when a message changes: the server refuses a
    /// client with another version, or with other types of entity.
    pub fn new(version: u64) -> Self {
        Self { entities: Vec::new(), inputs: Vec::new(), hash: Self::FORMAT }.mixed(version)
    }

    /// Adds a type of entity. Panics past 256 of them.
    pub fn entity<S: State>(mut self) -> Self {
        assert!(self.entities.len() < Self::MAX_TYPES, "too many types of entity");
        self.entities.push(S::schema());
        // The type hash has each step as it is spelled, which may be the name of a constant.
        let steps = S::schema().fields.iter().flat_map(Field::fingerprint);
        steps.fold(self.mixed(S::schema().hash), Self::mixed)
    }

    /// Adds a type of input. A server skips those that it does not know. Panics past 256 of them,
    /// and if another has the same type hash, as one with the same name and fields does.
    pub fn input<I: State>(mut self) -> Self {
        assert!(self.inputs.len() < Self::MAX_TYPES, "too many types of input");
        let schema = I::schema();
        assert!(
            self.inputs
                .iter()
                .all(|&other| other.hash != schema.hash || std::ptr::eq(other, schema)),
            "two types of input have the same hash: rename one, or give it `#[state(hash = …)]`"
        );
        self.inputs.push(schema);
        self
    }

    fn mixed(self, part: u64) -> Self {
        let hash = (self.hash.rotate_left(5) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self { hash, ..self }
    }

    pub(crate) fn entity_kind<S: State>(&self) -> u8 {
        kind_of::<S>(&self.entities).expect("this type was not given to `Protocol::entity`")
    }

    pub(crate) fn input_kind<I: State>(&self) -> u8 {
        kind_of::<I>(&self.inputs).expect("this type was not given to `Protocol::input`")
    }
}

fn kind_of<S: State>(schemas: &[&Schema]) -> Option<u8> {
    schemas.iter().position(|&schema| std::ptr::eq(schema, S::schema())).map(|kind| kind as u8)
}

/// The messages of a game, as a rule one enum for both directions.
pub trait Message: Wire + Default {
    /// Its colour in the net graph.
    fn category(&self) -> Category {
        Category::USER_MESSAGES
    }
}

/// For a game with no messages.
impl Message for () {}

/// How a transport names the other end.
pub trait Address: Clone + Debug + Eq + Hash {
    /// Adds what it knows of the peer and the carrier to a recorded connection. By default that
    /// is nothing. `rate` counts the carrier's headers, or else those of UDP over IPv4.
    fn describe(&self, info: ConnectionInfo) -> ConnectionInfo {
        info
    }
}

impl Address for SocketAddr {
    fn describe(&self, info: ConnectionInfo) -> ConnectionInfo {
        info.udp(*self)
    }
}

/// The id that a transport such as renet's or Steam's gives a client.
impl Address for u64 {
    fn describe(&self, info: ConnectionInfo) -> ConnectionInfo {
        info.with_peer(self.to_string())
    }
}

/// Names a client of a server. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub u64);

/// Names an entity, the same at both ends. An index is reused, and the spawn tick tells its entities
/// apart.
#[derive(Wire, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct EntityId {
    /// Its slot, below [`MAX_ENTITIES`](crate::MAX_ENTITIES). Recordings show this number.
    pub index: u16,
    /// The tick on which it was spawned.
    pub spawn_tick: u32,
}

/// Ticks from `earlier` to `later`, which may have wrapped in between.
#[inline]
pub(crate) fn ticks_between(earlier: u32, later: u32) -> i32 {
    later.wrapping_sub(earlier) as i32
}

#[cfg(test)]
mod tests {
    use super::Protocol;

    mod old {
        const STEP: f64 = 0.5;

        #[derive(crate::State)]
        pub struct Ship(#[state(step = STEP)] f32);
    }

    mod new {
        const STEP: f64 = 0.25;

        #[derive(crate::State)]
        pub struct Ship(#[state(step = STEP)] f32);
    }

    #[test]
    fn a_constant_step_that_has_changed_makes_another_protocol() {
        let before = Protocol::new(1).entity::<old::Ship>();
        assert_ne!(before.hash, Protocol::new(1).entity::<new::Ship>().hash);
    }

    #[test]
    #[should_panic(expected = "the same hash")]
    fn inputs_that_a_server_could_not_tell_apart_are_refused() {
        Protocol::new(1).input::<old::Ship>().input::<new::Ship>();
    }
}
