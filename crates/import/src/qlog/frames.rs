//! A packet's frames as spans.
//!
//! A qlog gives the size of the data in a frame, and seldom more. Other frames are taken to be as
//! short as QUIC can write them, and what is left of the packet is its header, the frames' own
//! headers and the encryption tag. Both are marked as estimates.

use std::ops::RangeInclusive;

use serde_json::Value;
use tickscope_model::{LabelInfo, LabelKind, Packet, Span};

use super::output::Output;
use super::record::integer;
use crate::ImportError;

/// The ranges of packet numbers in an ack frame, and none in any other.
pub(super) fn acked(frame: &Value) -> impl Iterator<Item = RangeInclusive<u64>> {
    let ranges = frame["acked_ranges"].as_array().into_iter().flatten();
    ranges.filter_map(|range| {
        let first = integer(&range[0])?;
        let last = integer(&range[1]).unwrap_or(first);
        Some(first.min(last)..=first.max(last))
    })
}

/// A frame's type, in lower case.
pub(super) fn name(frame: &Value) -> String {
    frame["frame_type"].as_str().unwrap_or("unknown").to_ascii_lowercase()
}

/// The bytes of data in a frame, wherever its draft puts them.
pub(super) fn carried(frame: &Value) -> Option<u64> {
    let raw = &frame["raw"];
    [&frame["length"], &frame["payload_length"], &raw["payload_length"], &raw["length"]]
        .into_iter()
        .find_map(integer)
}

pub(super) fn stream_id(frame: &Value) -> Option<u64> {
    integer(&frame["stream_id"]).or(integer(&frame["id"]))
}

struct Frame {
    name: String,
    kind: LabelKind,
    instance: Option<u64>,
    size: Size,
}

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Exact(u64),
    Estimated(u64),
    /// Padding of a length that is not logged.
    TheRest,
}

impl Frame {
    fn new(frame: &Value) -> Self {
        let (name, carried) = (name(frame), carried(frame));
        let (kind, logged) = match name.as_str() {
            "stream" | "datagram" => (LabelKind::Channel, carried),
            "crypto" | "padding" => (LabelKind::Overhead, carried),
            "ping" | "handshake_done" | "immediate_ack" => (LabelKind::Overhead, Some(1)),
            _ => (
                LabelKind::Overhead,
                integer(&frame["raw"]["length"]).or(integer(&frame["frame_size"])),
            ),
        };
        let size = match (logged, name.as_str()) {
            (Some(bytes), _) => Size::Exact(bytes),
            (None, "padding") => Size::TheRest,
            (None, _) => Size::Estimated(shortest(frame)),
        };
        let instance = stream_id(frame).filter(|_| name == "stream");
        let name = if name == "padding" { LabelInfo::PADDING.to_owned() } else { name };
        Self { name, kind, instance, size }
    }
}

fn varint_bytes(value: u64) -> u64 {
    match value {
        ..0x40 => 1,
        0x40..0x4000 => 2,
        0x4000..0x4000_0000 => 4,
        _ => 8,
    }
}

/// A byte for the type, and each member as a varint or as the bytes of its hex.
fn shortest(frame: &Value) -> u64 {
    let member = |(key, value): (&String, &Value)| match key.as_str() {
        "acked_ranges" => {
            let largest = acked(frame).map(|range| *range.end()).max().unwrap_or(0);
            let ranges = acked(frame).map(|range| 1 + varint_bytes(range.end() - range.start()));
            varint_bytes(largest) + ranges.sum::<u64>()
        }
        "ack_delay" => 1,
        key if key.ends_with("token") || key == "connection_id" || key == "data" => {
            value.as_str().map_or(0, |hex| hex.len() as u64 / 2)
        }
        _ => integer(value).map_or(0, varint_bytes),
    };
    1 + frame.as_object().into_iter().flatten().map(member).sum::<u64>()
}

pub(super) fn describe(
    frames: &[Value],
    packet: &mut Packet,
    output: &mut Output<'_>,
) -> Result<(), ImportError> {
    if frames.is_empty() || !output.sink.wants_spans() {
        return Ok(());
    }
    let frames: Vec<_> = frames.iter().map(Frame::new).collect();
    let less_exact = |room: u64, frame: &Frame| match frame.size {
        Size::Exact(bytes) => room.checked_sub(bytes),
        _ => Some(room),
    };
    let Some(mut room) = frames.iter().try_fold(packet.bytes.into(), less_exact) else {
        output.overfull_packets += 1;
        return Ok(());
    };
    let mut span = |name: &str, kind, estimated, instance, bytes: u64| {
        let label = LabelInfo::new(name, kind).with_estimated(estimated);
        let label = output.labels.intern(label, output.sink)?;
        Ok::<_, ImportError>(Span { label, bits: bytes as u32 * 8, instance, ..Span::default() })
    };
    let mut padding = None;
    for Frame { name, kind, instance, size } in &frames {
        let (bytes, estimated) = match *size {
            Size::Exact(bytes) => (bytes, false),
            Size::Estimated(bytes) => (bytes.min(room), true),
            Size::TheRest => {
                padding = Some(packet.spans.len());
                (0, true)
            }
        };
        room -= if estimated { bytes } else { 0 };
        packet.spans.push(span(name, *kind, estimated, *instance, bytes)?);
    }
    if let Some(padding) = padding {
        let headers = room.min(if packet.setup { LONG_OVERHEAD } else { SHORT_OVERHEAD });
        packet.spans[padding].bits = (room - headers) as u32 * 8;
        room = headers;
    }
    packet.spans.insert(0, span("headers and encryption", LabelKind::Overhead, true, None, room)?);
    Ok(())
}

/// The usual header and tag, with ids of 8 B, for a packet whose padding hides the true size.
const LONG_OVERHEAD: u64 = 28 + 16;
const SHORT_OVERHEAD: u64 = 11 + 16;
