use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use tickscope_model::{ConnectionId, Role, Tier};

use crate::FIELDS_COMPILED;
use crate::scope::Switches;

/// One peer of a game, from [`Scope::connect`](crate::Scope::connect). Clones are the same
/// connection, and any thread may hold one.
#[derive(Clone, Debug)]
pub struct Connection(pub(crate) Arc<ConnectionState>);

#[derive(Debug)]
pub(crate) struct ConnectionState {
    id: ConnectionId,
    role: Role,
    name: String,
    tier: AtomicU8,
    switches: Arc<Switches>,
}

impl Connection {
    pub(crate) fn new(id: ConnectionId, role: Role, name: String, switches: Arc<Switches>) -> Self {
        let tier = switches.default_tier();
        let state =
            ConnectionState { id, role, name, tier: AtomicU8::new(Tier::Stats as u8), switches };
        state.set_tier(tier);
        Self(Arc::new(state))
    }

    /// Its number in the recording.
    #[inline]
    pub fn id(&self) -> ConnectionId {
        self.0.id
    }

    /// The end at which it is recorded.
    #[inline]
    pub fn role(&self) -> Role {
        self.0.role
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// How much of it is recorded.
    #[inline]
    pub fn tier(&self) -> Tier {
        tier_of(self.0.tier.load(Relaxed))
    }

    /// Changes how much is recorded, from the next packet on. In a build without the fields tier,
    /// asking for it gives the packets tier.
    pub fn set_tier(&self, tier: Tier) {
        self.0.set_tier(tier);
    }

    #[inline]
    pub(crate) fn records_values(&self) -> bool {
        self.0.switches.values.load(Relaxed)
    }

    #[inline]
    pub(crate) fn records_payloads(&self) -> bool {
        self.0.switches.payloads.load(Relaxed)
    }
}

impl ConnectionState {
    fn set_tier(&self, tier: Tier) {
        let tier = tier_of(tier as u8);
        let before = tier_of(self.tier.swap(tier as u8, Relaxed));
        let change = isize::from(tier == Tier::Fields) - isize::from(before == Tier::Fields);
        self.switches.connections_at_fields.fetch_add(change, Relaxed);
    }
}

impl Drop for ConnectionState {
    fn drop(&mut self) {
        self.set_tier(Tier::Stats);
    }
}

/// The tier with this number, or the highest that this build has.
#[inline]
pub(crate) fn tier_of(number: u8) -> Tier {
    match number {
        0 => Tier::Stats,
        2 if FIELDS_COMPILED => Tier::Fields,
        _ => Tier::Packets,
    }
}
