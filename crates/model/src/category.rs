use std::fmt;

/// What a part of a packet is for, as the net graph colours it: one of the ten of the Source
/// engine, or one of the game's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Category(u8);

const STANDARD_NAMES: [&str; 10] = [
    "localplayer",
    "otherplayers",
    "entities",
    "sounds",
    "events",
    "usermessages",
    "entmessages",
    "stringcmds",
    "stringtables",
    "voice",
];

impl Category {
    /// The state of the player whose connection this is.
    pub const LOCAL_PLAYER: Self = Self(0);
    /// The state of other players.
    pub const OTHER_PLAYERS: Self = Self(1);
    /// The state of all other entities.
    pub const ENTITIES: Self = Self(2);
    /// Sounds.
    pub const SOUNDS: Self = Self(3);
    /// Game events and short-lived effects.
    pub const EVENTS: Self = Self(4);
    /// Messages to the player, such as chat.
    pub const USER_MESSAGES: Self = Self(5);
    /// Messages to an entity.
    pub const ENTITY_MESSAGES: Self = Self(6);
    /// Console commands.
    pub const STRING_COMMANDS: Self = Self(7);
    /// Shared tables of names.
    pub const STRING_TABLES: Self = Self(8);
    /// Voice.
    pub const VOICE: Self = Self(9);
    /// How many categories there can be, the ten standard ones included.
    pub const COUNT: usize = 32;

    /// The game's own category number `number`, from 0 to 21. Higher numbers share the last.
    pub const fn custom(number: u8) -> Self {
        let index = number.saturating_add(STANDARD_NAMES.len() as u8);
        Self(if (index as usize) < Self::COUNT { index } else { Self::COUNT as u8 - 1 })
    }

    /// The category at this place in the stacking order.
    pub const fn from_index(index: usize) -> Option<Self> {
        if index < Self::COUNT { Some(Self(index as u8)) } else { None }
    }

    /// Its place in the stacking order, below [`Self::COUNT`].
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The legend's name for one of the ten standard categories.
    pub fn standard_name(self) -> Option<&'static str> {
        STANDARD_NAMES.get(self.index()).copied()
    }
}

impl fmt::Display for Category {
    /// Its name unless the game gives it one: a standard name, or such as `custom0`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.standard_name() {
            Some(name) => f.write_str(name),
            None => write!(f, "custom{}", self.index() - STANDARD_NAMES.len()),
        }
    }
}

/// A game's own name, and perhaps colour, for a category.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CategoryStyle {
    /// The category that is named.
    pub category: Category,
    /// Its name in the legend and the ledger.
    pub name: String,
    /// Red, green and blue.
    pub color: Option<[u8; 3]>,
}
