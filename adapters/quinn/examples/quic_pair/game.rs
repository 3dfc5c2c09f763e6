//! Snapshots and inputs as datagrams, and then the scores on a stream.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tickscope::Marks;
use tickscope_quinn::Connection;
use tickscope_serde::{Codec, Postcard};

use crate::Result;

pub const TICKS: u64 = 600;
pub const INPUT_BYTES: usize = 6;
pub const SCORES_BYTES: usize = 20_000;
const TICK: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
struct Snapshot {
    time: f32,
    state: Vec<u8>,
}

pub async fn serve(connection: &Connection) -> Result<()> {
    let send = async {
        let (mut codec, mut marks) = (Codec::new(), Marks::new());
        let mut ticks = tokio::time::interval(TICK);
        for tick in 0..TICKS {
            ticks.tick().await;
            let snapshot = Snapshot { time: tick as f32, state: vec![7; 100] };
            marks.start(connection.recorded());
            let bytes = codec.encode(Postcard, &snapshot, &mut marks)?;
            connection.send_datagram_marked(bytes.into(), &marks)?;
        }
        let mut stream = connection.open_uni().await?;
        stream.set_name("scores");
        stream.write_all(&[1; SCORES_BYTES]).await?;
        stream.finish()?;
        stream.stopped().await?;
        Ok(())
    };
    let read_inputs = async {
        loop {
            connection.read_datagram().await?;
        }
    };
    tokio::select! { biased; failed = read_inputs => failed, sent = send => sent }
}

/// Answers each snapshot with an input, until the scores have come.
pub async fn play(connection: &Connection) -> Result<()> {
    let (mut codec, mut marks) = (Codec::new(), Marks::new());
    let answer = async {
        loop {
            let decode = |bytes: &Bytes, marks: &mut _| codec.decode(Postcard, bytes, marks);
            let _snapshot: Snapshot = connection.read_datagram_marked(&mut marks, decode).await??;
            connection.send_datagram(Bytes::from_static(&[0; INPUT_BYTES]))?;
        }
    };
    let read_scores = async {
        let mut stream = connection.accept_uni().await?;
        stream.set_name("scores");
        stream.read_to_end(SCORES_BYTES).await?;
        Ok(())
    };
    tokio::select! { biased; failed = answer => failed, read = read_scores => read }
}
