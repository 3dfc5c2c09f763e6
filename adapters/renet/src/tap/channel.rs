use renet::{ChannelConfig, SendType};
use tickscope::{Category, Label, LabelKind};

/// What is known of a channel, for all connections.
#[derive(Debug)]
pub(super) struct Channel {
    pub id: u8,
    pub reliable: bool,
    pub ordered: bool,
    pub memory_bytes: usize,
    pub label: Label,
    pub category: Option<Category>,
}

impl Channel {
    pub fn new(config: &ChannelConfig) -> Self {
        let (kind, reliable, ordered) = match config.send_type {
            SendType::Unreliable => ("unreliable", false, false),
            SendType::ReliableUnordered { .. } => ("reliable unordered", true, false),
            SendType::ReliableOrdered { .. } => ("reliable ordered", true, true),
        };
        let id = config.channel_id;
        let label = Label::named(LabelKind::Channel, &format!("channel {id} ({kind})"), None);
        let memory_bytes = config.max_memory_usage_bytes;
        Self { id, reliable, ordered, memory_bytes, label, category: None }
    }
}

/// The place of channel `id` in its direction's list, which is also its place in a peer's lists.
#[inline]
pub(super) fn position(channels: &[Channel], id: u8) -> Option<usize> {
    channels.iter().position(|channel| channel.id == id)
}
