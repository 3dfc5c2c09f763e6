use crate::{LabelId, Micros};

/// A step in the life of the input for one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// The tick that the input is for.
    pub tick: u32,
    /// Tells apart the input types and target entities of one connection; the same at both ends.
    pub stream: u32,
    /// The step.
    pub stage: InputStage,
    /// The sequence number of the packet that carried it, when sent or arrived.
    pub packet: Option<u64>,
}

impl Input {
    /// A step of the input of a connection that has only one stream of them.
    pub fn new(tick: u32, stage: InputStage) -> Self {
        Self { tick, stream: 0, stage, packet: None }
    }
}

crate::setters!(Input {
    with_stream(stream: u32),
    with_packet(packet: impl Into<Option<u64>>),
});

/// The steps of an input's life. Each is recorded once: redundant copies are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputStage {
    /// The client read it from the player.
    Sampled,
    /// Its first copy left the client.
    Sent,
    /// Its first copy reached the server.
    Arrived {
        /// Its tick minus the server's tick. Below 0 is late.
        margin: i32,
    },
    /// The server ran its tick with it.
    Executed,
    /// The server ran its tick without it: no copy had come in time.
    Missed,
    /// The client received the server's result for its tick.
    Seen,
}

impl InputStage {
    /// Every stage, in the order of their numbers in a capture. An arrival has a margin of 0 here.
    pub const ALL: &[Self] = &[
        Self::Sampled,
        Self::Sent,
        Self::Arrived { margin: 0 },
        Self::Executed,
        Self::Missed,
        Self::Seen,
    ];

    /// Its name in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sampled => "sampled",
            Self::Sent => "sent",
            Self::Arrived { .. } => "arrived",
            Self::Executed => "executed",
            Self::Missed => "missed",
            Self::Seen => "seen",
        }
    }
}

/// One frame of a client. The event's time is its end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// The time since the frame before.
    pub duration: Micros,
    /// How far the view is from one snapshot (0) to the next (1). Above 1 it extrapolates.
    pub interpolation: Option<f32>,
    /// How far the newest snapshot is ahead of the view. It is negative while extrapolating.
    pub buffer_depth: Option<Micros>,
    /// Whether a command packet left in this frame.
    pub sent_command: Option<bool>,
}

impl Frame {
    /// A frame of which only the duration is known.
    pub fn new(duration: Micros) -> Self {
        Self { duration, ..Self::default() }
    }
}

crate::setters!(Frame {
    with_interpolation(interpolation: impl Into<Option<f32>>),
    with_buffer_depth(buffer_depth: impl Into<Option<Micros>>),
    with_sent_command(sent_command: impl Into<Option<bool>>),
});

/// One update of a server. The event's time is its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerTick {
    /// The newest tick that it ran.
    pub tick: u32,
    /// How long its work took.
    pub work: Option<Micros>,
    /// The ticks that it ran: more than 1 when it had fallen behind.
    pub batched: u16,
}

impl ServerTick {
    /// An update that ran this tick alone.
    pub fn new(tick: u32) -> Self {
        Self { tick, work: None, batched: 1 }
    }
}

crate::setters!(ServerTick {
    with_work(work: impl Into<Option<Micros>>),
    with_batched(batched: u16),
});

/// A client found its prediction wrong, and ran ticks again.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Correction {
    /// The tick that was predicted wrongly.
    pub tick: u32,
    /// The ticks that it ran again.
    pub resimulated: u16,
    /// The size of the error in each field that had one, in the game's units.
    pub errors: Vec<(LabelId, f32)>,
}

impl Correction {
    /// A correction whose errors are unknown.
    pub fn new(tick: u32, resimulated: u16) -> Self {
        Self { tick, resimulated, errors: Vec::new() }
    }
}

crate::setters!(Correction {
    with_errors(errors: Vec<(LabelId, f32)>),
});
