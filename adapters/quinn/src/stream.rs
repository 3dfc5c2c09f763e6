use std::io;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use quinn::{
    Chunk, ClosedStream, ReadError, ReadExactError, ReadToEndError, StreamId, VarInt, WriteError,
    Written,
};
use tickscope::model::{Direction, limits};
use tickscope::{Label, LabelKind, Marks, label};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::recording::{Content, Recording, Transfer};

/// What either half of a stream records into.
#[derive(Debug)]
struct Half {
    recording: Arc<Recording>,
    id: StreamId,
    direction: Direction,
    name: Option<Label>,
}

impl Half {
    fn new(recording: &Arc<Recording>, id: StreamId, direction: Direction) -> Self {
        Self { recording: Arc::clone(recording), id, direction, name: None }
    }

    fn record(&self, bytes: usize, content: Content<'_>) {
        // A recorded message has a limit, and one read or write has none.
        const LIMIT: usize = limits::PACKET_BYTES as usize;
        let content = if bytes > LIMIT { Content::Unknown } else { content };
        let channel = self.name.as_ref().unwrap_or(label!(Channel, "streams"));
        let (direction, stream) = (self.direction, Some(self.id));
        for bytes in (0..bytes).step_by(LIMIT).map(|start| LIMIT.min(bytes - start)) {
            self.recording.record(Transfer { direction, channel, stream, bytes, content });
        }
    }
}

/// A [`quinn::SendStream`], recorded. Each write that quinn takes is one message.
#[derive(Debug)]
pub struct SendStream {
    inner: quinn::SendStream,
    half: Half,
}

impl SendStream {
    pub(crate) fn new(inner: quinn::SendStream, recording: &Arc<Recording>) -> Self {
        Self { half: Half::new(recording, inner.id(), recording.recorded.role().sends()), inner }
    }

    /// Gives the stream a name of its own in the ledger, in place of `streams`. Names last as
    /// long as the process, so name the kind of stream, and not each player's.
    pub fn set_name(&mut self, name: &str) {
        self.half.name = Some(Label::named(LabelKind::Channel, name, None));
    }

    /// Writes as much of `bytes` as there is room for.
    pub async fn write(&mut self, bytes: &[u8]) -> Result<usize, WriteError> {
        self.inner
            .write(bytes)
            .await
            .inspect(|&written| self.half.record(written, Content::Unknown))
    }

    /// Writes all of `bytes`.
    pub async fn write_all(&mut self, mut bytes: &[u8]) -> Result<(), WriteError> {
        while !bytes.is_empty() {
            bytes = &bytes[self.write(bytes).await?..];
        }
        Ok(())
    }

    /// As [`Self::write_all`], with the marks that were made while `bytes` were written.
    pub async fn write_all_marked(
        &mut self,
        bytes: &[u8],
        marks: &Marks,
    ) -> Result<(), WriteError> {
        let (mut offset, mut message) = (0, None);
        while offset < bytes.len() {
            let written = self.inner.write(&bytes[offset..]).await?;
            let content = if written == bytes.len() {
                Content::Whole(marks)
            } else {
                let describe = || self.half.recording.message(bytes.len(), marks);
                Content::Part(*message.get_or_insert_with(describe), offset)
            };
            self.half.record(written, content);
            offset += written;
        }
        Ok(())
    }

    /// Writes all of `chunk`, without copying it.
    pub async fn write_chunk(&mut self, chunk: Bytes) -> Result<(), WriteError> {
        self.write_all_chunks(&mut [chunk]).await
    }

    /// Writes as much of `chunks` as there is room for, and leaves the rest in them.
    pub async fn write_chunks(&mut self, chunks: &mut [Bytes]) -> Result<Written, WriteError> {
        let written = self.inner.write_chunks(chunks).await?;
        self.half.record(written.bytes, Content::Unknown);
        Ok(written)
    }

    /// Writes all of `chunks`, without copying them.
    pub async fn write_all_chunks(&mut self, mut chunks: &mut [Bytes]) -> Result<(), WriteError> {
        while !chunks.is_empty() {
            let written = self.write_chunks(chunks).await?;
            chunks = &mut chunks[written.chunks..];
        }
        Ok(())
    }

    /// Tells the peer that nothing more will be written.
    pub fn finish(&mut self) -> Result<(), ClosedStream> {
        self.inner.finish()
    }

    /// Abandons the stream.
    pub fn reset(&mut self, error_code: VarInt) -> Result<(), ClosedStream> {
        self.inner.reset(error_code)
    }
}

impl Deref for SendStream {
    type Target = quinn::SendStream;

    fn deref(&self) -> &quinn::SendStream {
        &self.inner
    }
}

impl AsyncWrite for SendStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.inner).poll_write(context, bytes))?;
        self.half.record(written, Content::Unknown);
        Poll::Ready(Ok(written))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(self.inner.finish()?))
    }
}

/// A [`quinn::RecvStream`], recorded. Each read is one message.
#[derive(Debug)]
pub struct RecvStream {
    inner: quinn::RecvStream,
    half: Half,
}

impl RecvStream {
    pub(crate) fn new(inner: quinn::RecvStream, recording: &Arc<Recording>) -> Self {
        Self { half: Half::new(recording, inner.id(), recording.recorded.role().receives()), inner }
    }

    /// Gives the stream a name of its own in the ledger, in place of `streams`. Names last as
    /// long as the process, so name the kind of stream, and not each player's.
    pub fn set_name(&mut self, name: &str) {
        self.half.name = Some(Label::named(LabelKind::Channel, name, None));
    }

    /// Reads what has come. `None` is the end of the stream.
    pub async fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, ReadError> {
        let read = self.inner.read(buffer).await?;
        self.half.record(read.unwrap_or(0), Content::Unknown);
        Ok(read)
    }

    /// Fills `buffer`.
    pub async fn read_exact(&mut self, buffer: &mut [u8]) -> Result<(), ReadExactError> {
        self.read_exact_marked(buffer, &mut Marks::new(), |_, _| ()).await
    }

    /// Fills `buffer`, and gives what `decode` makes of it. That gets `marks`, started, to describe
    /// it in.
    pub async fn read_exact_marked<T>(
        &mut self,
        buffer: &mut [u8],
        marks: &mut Marks,
        decode: impl FnOnce(&[u8], &mut Marks) -> T,
    ) -> Result<T, ReadExactError> {
        self.inner.read_exact(buffer).await.inspect_err(|error| {
            if let ReadExactError::FinishedEarly(read) = error {
                self.half.record(*read, Content::Unknown);
            }
        })?;
        marks.start(&self.half.recording.recorded);
        let value = decode(buffer, marks);
        self.half.record(buffer.len(), Content::Whole(marks));
        Ok(value)
    }

    /// The next run of bytes, without copying it. `None` is the end of the stream.
    pub async fn read_chunk(
        &mut self,
        max_length: usize,
        ordered: bool,
    ) -> Result<Option<Chunk>, ReadError> {
        let chunk = self.inner.read_chunk(max_length, ordered).await?;
        self.half.record(chunk.as_ref().map_or(0, |chunk| chunk.bytes.len()), Content::Unknown);
        Ok(chunk)
    }

    /// Puts the next runs of bytes into `chunks`, and gives how many. `None` is the end of the stream.
    pub async fn read_chunks(&mut self, chunks: &mut [Bytes]) -> Result<Option<usize>, ReadError> {
        let count = self.inner.read_chunks(chunks).await?;
        let bytes = chunks.iter().take(count.unwrap_or(0)).map(Bytes::len).sum();
        self.half.record(bytes, Content::Unknown);
        Ok(count)
    }

    /// The rest of the stream, unless it is longer than `size_limit`.
    pub async fn read_to_end(&mut self, size_limit: usize) -> Result<Vec<u8>, ReadToEndError> {
        let rest = self.inner.read_to_end(size_limit).await?;
        self.half.record(rest.len(), Content::Unknown);
        Ok(rest)
    }

    /// Tells the peer to send no more.
    pub fn stop(&mut self, error_code: VarInt) -> Result<(), ClosedStream> {
        self.inner.stop(error_code)
    }

    /// Waits until the peer resets the stream, or it ends otherwise.
    pub async fn received_reset(&mut self) -> Result<Option<VarInt>, quinn::ResetError> {
        self.inner.received_reset().await
    }
}

impl Deref for RecvStream {
    type Target = quinn::RecvStream;

    fn deref(&self) -> &quinn::RecvStream {
        &self.inner
    }
}

impl AsyncRead for RecvStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(self.inner.poll_read_buf(context, buffer))?;
        self.half.record(buffer.filled().len() - before, Content::Unknown);
        Poll::Ready(Ok(()))
    }
}
