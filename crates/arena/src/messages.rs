use tickscope_netcode::wire::{Label, Stream, WireError, label};
use tickscope_netcode::{Category, Message, Wire};

use crate::map::Point;

pub(crate) const MAX_CHAT_BYTES: usize = 120;
/// The most rows in one list of names or scores.
pub(crate) const MAX_ROWS: usize = 32;

/// A message of the arena, as the kit's client and server carry it. What it holds is private.
#[derive(Clone, Debug, Default)]
pub struct ArenaMessage(pub(crate) Rpc);

impl Wire for ArenaMessage {
    fn wire<S: Stream>(&mut self, stream: &mut S) -> Result<(), WireError> {
        self.0.wire(stream)
    }
}

/// Every message of the arena. A player is named by the index of its entity.
#[derive(Wire, Clone, Debug, Default, PartialEq)]
pub enum Rpc {
    /// Players' names, for those who join and when someone does.
    Names {
        /// The players.
        #[wire(max = MAX_ROWS as u32)]
        rows: Vec<Name>,
    },
    /// The best players, best first.
    Scoreboard {
        /// The players.
        #[wire(max = MAX_ROWS as u32)]
        rows: Vec<Score>,
    },
    /// A line of chat. The server fills in who said it.
    Chat {
        /// Who said it.
        player: u16,
        /// What was said.
        #[wire(max = MAX_CHAT_BYTES as u32)]
        text: String,
    },
    /// A sound within earshot.
    Sound {
        /// Which.
        sound: Sound,
        /// Where.
        #[wire(step = 8.0, range = 0.0..=2_040.0)]
        position: Point,
    },
    /// A rifle shot.
    Shot {
        /// Who fired.
        player: u16,
        /// Where it began.
        #[wire(step = 2.0, range = 0.0..=2_046.0)]
        from: Point,
        /// Where it ended.
        #[wire(step = 2.0, range = 0.0..=2_046.0)]
        to: Point,
        /// Whether that was in a player.
        hit: bool,
    },
    /// A player died.
    Kill {
        /// By whose hand.
        killer: u16,
        /// Who.
        victim: u16,
    },
    /// A player was hurt.
    Hurt {
        /// Who.
        player: u16,
        /// How much.
        #[wire(range = 0..=100)]
        damage: u8,
    },
    /// Roughly where the players are, also those out of view.
    Radar(Radar),
    /// Noise that stands in for voice.
    Voice(Voice),
    /// State that is wrongly sent reliably, on every tick.
    #[default]
    Beat,
}

impl Message for ArenaMessage {
    fn category(&self) -> Category {
        match self.0 {
            Rpc::Names { .. } => Category::STRING_TABLES,
            Rpc::Scoreboard { .. } | Rpc::Chat { .. } | Rpc::Radar(_) | Rpc::Beat => {
                Category::USER_MESSAGES
            }
            Rpc::Sound { .. } => Category::SOUNDS,
            Rpc::Shot { .. } | Rpc::Kill { .. } => Category::EVENTS,
            Rpc::Hurt { .. } => Category::ENTITY_MESSAGES,
            Rpc::Voice(_) => Category::VOICE,
        }
    }
}

/// A row of [`Rpc::Names`].
#[derive(Wire, Clone, Debug, Default, PartialEq)]
pub struct Name {
    /// Whose.
    pub player: u16,
    /// The name.
    #[wire(max = 64)]
    pub name: String,
}

/// How well a player has done.
#[derive(Wire, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Score {
    /// The index of their entity.
    pub player: u16,
    /// Their kills.
    pub kills: u32,
    /// Their deaths.
    pub deaths: u32,
}

/// A sound.
#[derive(Wire, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sound {
    /// A rifle.
    #[default]
    Rifle,
    /// A rocket leaves.
    Launch,
    /// A rocket lands.
    Explosion,
    /// A pickup is taken.
    Pickup,
}

/// The [sectors](crate::map::sector) that players are in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Radar {
    /// The width of each on the wire, which is `sv_radar_bits`.
    pub width: u8,
    /// One for each player.
    pub sectors: Vec<u8>,
}

impl Wire for Radar {
    fn wire<S: Stream>(&mut self, stream: &mut S) -> Result<(), WireError> {
        stream.ranged(label!(Overhead, "width"), &mut self.width, 1..=32)?;
        let mut length = self.sectors.len().try_into().unwrap_or(u8::MAX);
        stream.ranged(label!(Overhead, "length"), &mut length, 0..=MAX_ROWS as u8)?;
        self.sectors.resize(length.into(), 0);
        let width = self.width.into();
        self.sectors.iter_mut().try_for_each(|sector| stream.bits(label!("sector"), sector, width))
    }

    fn wire_as<S: Stream>(&mut self, _: &Label, stream: &mut S) -> Result<(), WireError> {
        self.wire(stream)
    }
}

/// Bytes that are accounted for as one field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Voice(pub Vec<u8>);

impl Wire for Voice {
    fn wire<S: Stream>(&mut self, stream: &mut S) -> Result<(), WireError> {
        stream.bytes(label!("samples"), &mut self.0, 4_000)
    }

    fn wire_as<S: Stream>(&mut self, _: &Label, stream: &mut S) -> Result<(), WireError> {
        self.wire(stream)
    }
}
