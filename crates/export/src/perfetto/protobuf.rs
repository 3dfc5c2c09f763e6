//! The few messages of Perfetto's `perfetto_trace.proto` that a trace of tracks needs.

use tickscope_model::Micros;

const TRACE_PACKET: u64 = 1;

const PACKET_TIMESTAMP: u64 = 8;
const PACKET_SEQUENCE_ID: u64 = 10;
const PACKET_TRACK_EVENT: u64 = 11;
const PACKET_TRACK_DESCRIPTOR: u64 = 60;

const TRACK_UUID: u64 = 1;
const TRACK_NAME: u64 = 2;
const TRACK_PARENT_UUID: u64 = 5;
const TRACK_COUNTER: u64 = 8;

const EVENT_ANNOTATIONS: u64 = 4;
const EVENT_TYPE: u64 = 9;
const EVENT_TRACK_UUID: u64 = 11;
const EVENT_NAME: u64 = 23;
const EVENT_DOUBLE_COUNTER_VALUE: u64 = 44;

const TYPE_SLICE_BEGIN: u64 = 1;
const TYPE_SLICE_END: u64 = 2;
const TYPE_INSTANT: u64 = 3;
const TYPE_COUNTER: u64 = 4;

const ANNOTATION_UINT_VALUE: u64 = 3;
const ANNOTATION_STRING_VALUE: u64 = 6;
const ANNOTATION_NAME: u64 = 10;

/// What a slice or an instant shows when it is clicked. An unknown one is left out.
#[derive(Clone, Copy)]
pub(super) enum Detail<'a> {
    Number(&'a str, Option<u64>),
    Text(&'a str, &'a str),
}

/// Packets of a trace, not yet written.
#[derive(Default)]
pub(super) struct Trace(pub Vec<u8>);

impl Trace {
    pub fn track(&mut self, uuid: u64, parent: Option<u64>, name: &str, is_counter: bool) {
        self.packet(|packet| {
            packet.message(PACKET_TRACK_DESCRIPTOR, |track| {
                track.uint(TRACK_UUID, uuid);
                track.text(TRACK_NAME, name);
                if let Some(parent) = parent {
                    track.uint(TRACK_PARENT_UUID, parent);
                }
                if is_counter {
                    track.message(TRACK_COUNTER, |_| {});
                }
            });
        });
    }

    pub fn instant(&mut self, track: u64, time: Micros, name: &str, details: &[Detail<'_>]) {
        self.event(track, time, TYPE_INSTANT, |event| event.describe(name, details));
    }

    pub fn slice(&mut self, track: u64, times: [Micros; 2], name: &str, details: &[Detail<'_>]) {
        self.event(track, times[0], TYPE_SLICE_BEGIN, |event| event.describe(name, details));
        self.event(track, times[1], TYPE_SLICE_END, |_| {});
    }

    pub fn counter(&mut self, track: u64, time: Micros, value: f64) {
        self.event(track, time, TYPE_COUNTER, |event| {
            event.varint(EVENT_DOUBLE_COUNTER_VALUE << 3 | 1);
            event.0.extend(value.to_le_bytes());
        });
    }

    fn event(&mut self, track: u64, time: Micros, kind: u64, rest: impl FnOnce(&mut Self)) {
        self.packet(|packet| {
            packet.uint(PACKET_TIMESTAMP, time.0.saturating_mul(1_000).max(0).unsigned_abs());
            packet.message(PACKET_TRACK_EVENT, |event| {
                event.uint(EVENT_TYPE, kind);
                event.uint(EVENT_TRACK_UUID, track);
                rest(event);
            });
        });
    }

    fn describe(&mut self, name: &str, details: &[Detail<'_>]) {
        self.text(EVENT_NAME, name);
        for &detail in details {
            match detail {
                Detail::Number(_, None) => {}
                Detail::Number(name, Some(number)) => self.message(EVENT_ANNOTATIONS, |it| {
                    it.text(ANNOTATION_NAME, name);
                    it.uint(ANNOTATION_UINT_VALUE, number);
                }),
                Detail::Text(name, text) => self.message(EVENT_ANNOTATIONS, |it| {
                    it.text(ANNOTATION_NAME, name);
                    it.text(ANNOTATION_STRING_VALUE, text);
                }),
            }
        }
    }

    fn packet(&mut self, fields: impl FnOnce(&mut Self)) {
        self.message(TRACE_PACKET, |packet| {
            packet.uint(PACKET_SEQUENCE_ID, 1);
            fields(packet);
        });
    }

    fn message(&mut self, field: u64, fields: impl FnOnce(&mut Self)) {
        self.varint(field << 3 | 2);
        let start = self.0.len();
        fields(self);
        let end = self.0.len();
        // The length is known only now, and belongs in front.
        self.varint((end - start) as u64);
        let length_bytes = self.0.len() - end;
        self.0[start..].rotate_right(length_bytes);
    }

    fn text(&mut self, field: u64, text: &str) {
        self.message(field, |it| it.0.extend_from_slice(text.as_bytes()));
    }

    fn uint(&mut self, field: u64, value: u64) {
        self.varint(field << 3);
        self.varint(value);
    }

    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}
