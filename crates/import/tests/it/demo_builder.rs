//! Writes small demos, bit by bit.

#[derive(Clone, Default)]
pub struct Bits(Vec<bool>);

impl Bits {
    pub fn uint(mut self, value: u32, width: u32) -> Self {
        self.0.extend((0..width).map(|bit| value.checked_shr(bit).unwrap_or(0) & 1 == 1));
        self
    }

    pub fn text(self, text: impl AsRef<[u8]>) -> Self {
        text.as_ref().iter().fold(self, |bits, &byte| bits.uint(byte.into(), 8)).uint(0, 8)
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let byte =
            |bits: &[bool]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
        self.0.chunks(8).map(byte).collect()
    }
}

pub fn message(kind: u32) -> Bits {
    Bits::default().uint(kind, 6)
}

/// 70 bits: a frame time of 15 ms with a deviation of 0.25 ms.
pub fn net_tick(tick: u32) -> Bits {
    message(3).uint(tick, 32).uint(1500, 16).uint(25, 16)
}

/// A server with ticks of 20 ms and four player slots, of which the recorder has entity 2.
pub fn server_info(source_tv: bool) -> Bits {
    let head = message(8).uint(24, 16).uint(1, 32).uint(source_tv.into(), 1).uint(0, 49 + 128);
    let slots = head.uint(1, 8).uint(4, 8).uint(0.02f32.to_bits(), 32).uint(b'l'.into(), 8);
    slots.text("mod").text("yard").text("sky").text(b"caf\xe9").uint(0, 1)
}

pub const PLAYER: u32 = 0;
pub const SCOREBOARD: u32 = 1;

/// An update of the entity `step` past the next index, with (step, value) for each property.
/// It takes 9 bits, 12 more if it enters, and 15 for each property.
pub fn entity(step: u32, enters_as: Option<u32>, properties: &[(u32, u32)]) -> Bits {
    let mut bits = Bits::default().uint(0, 2).uint(step, 4);
    bits = match enters_as {
        Some(class) => bits.uint(2, 2).uint(class, 2).uint(0, 10),
        None => bits.uint(0, 2),
    };
    for &(step, value) in properties {
        bits = bits.uint(1, 1).uint(0, 2).uint(step, 4).uint(value, 8);
    }
    bits.uint(0, 1)
}

/// Its header takes 51 bits. A delta takes 32 more, and one for its deletes.
pub fn snapshot(is_delta: bool, entities: &[Bits]) -> Bits {
    let body = entities.iter().cloned().fold(Bits::default(), Bits::then).uint(0, is_delta.into());
    let head = message(26).uint(64, 11).uint(is_delta.into(), 1).uint(0, 32 * u32::from(is_delta));
    let counts = head.uint(0, 1).uint(entities.len() as u32, 11).uint(body.0.len() as u32, 20);
    counts.uint(0, 1).then(body)
}

/// A send table that includes the tables `inner`, and has unsigned properties of 8 bits.
pub fn table(name: &str, inner: &[&str], properties: &[&str]) -> Bits {
    let count = (inner.len() + properties.len()) as u32;
    let mut bits = Bits::default().uint(1, 1).uint(0, 1).text(name).uint(count, 10);
    for table in inner {
        bits = bits.uint(6, 5).text("baseclass").uint(0, 16).text(table);
    }
    for property in properties {
        bits = bits.uint(0, 5).text(property).uint(1, 16).uint(0, 64).uint(8, 7);
    }
    bits
}

pub struct Demo(pub Vec<u8>);

impl Demo {
    /// The header of an unfinished recording.
    pub fn header() -> Self {
        let mut file = b"HL2DEMO\0\x03\0\0\0\x18\0\0\0".to_vec();
        for text in ["example.org:27015", "Ada", "yard", "mod"] {
            file.extend(text.bytes().chain(std::iter::repeat(0)).take(260));
        }
        file.extend([0; 16]);
        Self(file)
    }

    /// A demo that has signed on to a game of `CPlayer` and `CScoreboard`.
    pub fn signed_on(source_tv: bool) -> Self {
        let tables = table("DT_Base", &[], &["health", "armour"])
            .then(table("DT_Player", &["DT_Base"], &["ammo"]))
            .then(table("m_iPing", &[], &["000", "001", "002"]))
            .then(table("DT_Scoreboard", &["m_iPing"], &[]));
        let convars = message(5).uint(1, 8).text("sv_maxrate").text("30000");
        Self::header().sign_on(server_info(source_tv).then(convars)).send_tables(tables)
    }

    pub fn send_tables(self, tables: Bits) -> Self {
        let classes = tables.uint(0, 1).uint(2, 16);
        let classes = classes.uint(PLAYER, 16).text("CPlayer").text("DT_Player");
        let classes = classes.uint(SCOREBOARD, 16).text("CScoreboard").text("DT_Scoreboard");
        self.frame(6, 900, &[], &classes.bytes())
    }

    pub fn sign_on(self, messages: Bits) -> Self {
        self.frame(1, 900, &[0; 84], &messages.bytes())
    }

    pub fn packet(self, tick: i32, sequence: u32, messages: Bits) -> Self {
        let head = [&[0; 76][..], &sequence.to_le_bytes(), &[0; 4]].concat();
        self.frame(2, tick, &head, &messages.bytes())
    }

    pub fn console(self, command: &str) -> Self {
        self.frame(4, 0, &[], &Bits::default().text(command).bytes())
    }

    pub fn user_command(self, tick: i32, for_tick: u32) -> Self {
        let command = Bits::default().uint(1, 1).uint(7, 32).uint(1, 1).uint(for_tick, 32);
        self.frame(5, tick, &[0; 4], &command.bytes())
    }

    pub fn stop(mut self) -> Vec<u8> {
        self.0.extend([7, 0, 0, 0]);
        self.0
    }

    fn frame(mut self, kind: u8, tick: i32, head: &[u8], body: &[u8]) -> Self {
        let length = (body.len() as u32).to_le_bytes();
        self.0.extend([&[kind][..], &tick.to_le_bytes(), head, &length, body].concat());
        self
    }
}
