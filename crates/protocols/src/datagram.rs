use tickscope_model::Micros;

/// One UDP datagram of a conversation.
#[derive(Clone, Copy, Debug)]
pub struct Datagram<'a> {
    /// When it was captured.
    pub time: Micros,
    /// Which of the conversation's two ends sent it, 0 or 1. Either may be the server.
    pub side: usize,
    /// The size of its payload on the wire.
    pub bytes: usize,
    /// As much of the payload as was captured.
    pub payload: &'a [u8],
}
