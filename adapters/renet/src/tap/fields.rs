//! The calls by which a game says what is in its messages.

use serde::{Deserialize, Serialize};
use tickscope::Marks;
use tickscope_serde::Format;

use super::Tap;

impl Tap {
    /// The bytes of `value`, to send or broadcast on `channel`. Its fields are counted each time
    /// that they cross the wire.
    pub fn encode<F: Format, T: Serialize + ?Sized>(
        &mut self,
        format: F,
        channel: impl Into<u8>,
        value: &T,
    ) -> Result<Vec<u8>, F::EncodeError> {
        self.marks.start_broadcast(self.recorder.scope());
        let bytes = self.codec.encode(format, value, &mut self.marks)?;
        let marks = std::mem::take(&mut self.marks);
        self.describe_outgoing(channel, &bytes, &marks);
        self.marks = marks;
        Ok(bytes)
    }

    /// The value in a message that came on `channel`. Its fields are counted in the packets that
    /// brought it.
    pub fn decode<'de, F: Format, T: Deserialize<'de> + Serialize>(
        &mut self,
        format: F,
        channel: impl Into<u8>,
        message: &'de [u8],
    ) -> Result<T, F::DecodeError> {
        let mut marks = std::mem::take(&mut self.marks);
        marks.start_broadcast(self.recorder.scope());
        let value = self.codec.decode(format, message, &mut marks);
        self.describe_incoming(channel, message, &marks);
        self.marks = marks;
        value
    }

    /// As [`Self::encode`], for a message that the game has written and marked itself. Start the
    /// marks with [`Marks::start_broadcast`].
    pub fn describe_outgoing(&mut self, channel: impl Into<u8>, message: &[u8], marks: &Marks) {
        if marks.records_spans() {
            let now = self.read_clock();
            self.contents.describe_outgoing(
                now,
                (channel.into(), message),
                marks,
                &mut self.recorder,
            );
        }
    }

    /// As [`Self::decode`], for a message that the game has read and marked itself.
    pub fn describe_incoming(&mut self, channel: impl Into<u8>, message: &[u8], marks: &Marks) {
        if marks.records_spans() {
            let now = self.read_clock();
            self.contents.describe_incoming(
                now,
                (channel.into(), message),
                marks,
                &mut self.recorder,
            );
        }
    }
}
