//! Reads a file as the command line would, and counts from its events.

use std::collections::BTreeMap;

use tickscope_import::{Format, ImportError, Options};
use tickscope_model::{
    ConnectionInfo, Event, EventKind, Figure, Labels, Packet, ReadReport, Sink, Span,
};

pub fn shared(path: &str) -> Vec<u8> {
    let path = format!("{}/../../../shared/data/{path}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

pub fn shared_json(path: &str) -> serde_json::Value {
    serde_json::from_slice(&shared(path)).unwrap()
}

pub fn read_into(
    file: &[u8],
    options: &Options,
    sink: &mut dyn Sink,
) -> Result<ReadReport, ImportError> {
    let format = Format::detect(&file[..file.len().min(Format::HEAD_BYTES)]).expect("a format");
    tickscope_import::read(format, &mut &file[..], options, sink)
}

/// The line that refuses `file`.
pub fn refusal(file: &[u8]) -> String {
    let line = read_into(file, &Options::default(), &mut Vec::new()).unwrap_err().to_string();
    assert!(!line.contains(char::is_control), "{line:?}");
    line
}

/// A sink that wants only link figures, and only so many events.
pub struct Frugal(pub Vec<Event>, pub usize);

impl Sink for Frugal {
    fn event(&mut self, event: &Event) {
        self.0.push(event.clone());
    }

    fn is_done(&self) -> bool {
        self.0.len() >= self.1
    }

    fn wants_spans(&self) -> bool {
        false
    }

    fn wants_contents(&self) -> bool {
        false
    }
}

pub struct Imported {
    pub events: Vec<Event>,
    pub report: ReadReport,
}

impl Imported {
    pub fn new(file: &[u8]) -> Self {
        Self::with(file, &Options::default())
    }

    pub fn with(file: &[u8], options: &Options) -> Self {
        let mut events = Vec::new();
        let report = read_into(file, options, &mut events).unwrap();
        Self { events, report }
    }

    pub fn packets(&self) -> impl Iterator<Item = &Packet> {
        self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Packet(packet) => Some(packet),
            _ => None,
        })
    }

    pub fn connections(&self) -> Vec<&ConnectionInfo> {
        let opened = self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Open(info) => Some(info),
            _ => None,
        });
        opened.collect()
    }

    pub fn samples(&self, figure: Figure) -> Vec<f64> {
        let values = self.events.iter().filter_map(|event| match event.kind {
            EventKind::Sample(sample) if sample.figure == figure => Some(sample.value),
            _ => None,
        });
        values.collect()
    }

    pub fn settings(&self) -> Vec<(&str, &str)> {
        let settings = self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Setting { name, value } => Some((name.as_str(), value.as_str())),
            _ => None,
        });
        settings.collect()
    }

    /// Bits and count for each path of names. No node's children may outweigh it.
    pub fn ledger(&self) -> BTreeMap<String, (u64, u64)> {
        let (mut labels, mut ledger) = (Labels::default(), BTreeMap::<_, (u64, u64)>::new());
        for event in &self.events {
            labels.event(event);
            let EventKind::Packet(packet) = &event.kind else { continue };
            let mut open = vec![(String::new(), packet.bytes * 8)];
            for &Span { label, depth, bits, .. } in &packet.spans {
                open.truncate(usize::from(depth) + 1);
                let (parent, room) = &mut open[usize::from(depth)];
                *room = room.checked_sub(bits).expect("children fit in their parent");
                let path = format!("{parent}/{}", labels.get(label).expect("a definition").name);
                let node = ledger.entry(path[1..].to_owned()).or_default();
                *node = (node.0 + u64::from(bits), node.1 + 1);
                open.push((path, bits));
            }
        }
        ledger
    }

    pub fn assert_time_runs_forwards(&self) {
        let times = self.events.iter().filter(|event| event.connection.is_some());
        let times: Vec<_> = times.map(|event| event.time.0).collect();
        assert!(times.is_sorted() && times.first().is_none_or(|&first| first == 0));
    }

    /// A sink that wants neither spans nor contents must get everything else unchanged.
    pub fn assert_same_when_frugal(&self, file: &[u8]) {
        let mut frugal = Frugal(Vec::new(), usize::MAX);
        read_into(file, &Options::default(), &mut frugal).unwrap();
        let mut expected = self.events.clone();
        expected.retain(|event| !matches!(event.kind, EventKind::Label(..)));
        for event in &mut expected {
            if let EventKind::Packet(packet) = &mut event.kind {
                (packet.spans, packet.payload) = (Vec::new(), None);
                (packet.content_hash, packet.head_hash) = (None, None);
            }
        }
        assert!(frugal.0 == expected);
    }
}
