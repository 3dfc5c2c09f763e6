//! Other people's formats.

use tickscope_import::{Format, Options};

use crate::views;

/// A pcap or pcapng file. Its length chooses whether the user has named a sequence number.
pub fn pcap(data: &[u8]) {
    let field = [None, None, Some("0:u8"), Some("0:u32le")][data.len() % 4];
    let sequence = field.map(|field| field.parse().expect("the field is valid"));
    read(Format::Pcap, data, &Options::default().with_sequence(sequence));
}

/// A qlog.
pub fn qlog(data: &[u8]) {
    read(Format::Qlog, data, &Options::default());
}

/// Events as JSON Lines.
pub fn jsonl(data: &[u8]) {
    read(Format::JsonLines, data, &Options::default());
}

/// A Source demo.
pub fn source_demo(data: &[u8]) {
    read(Format::SourceDemo, data, &Options::default());
}

/// A packet dump: Unity's, or tickscope's own.
pub fn unity_dump(data: &[u8]) {
    read(Format::UnityDump, data, &Options::default());
}

fn read(format: Format, data: &[u8], options: &Options) {
    Format::detect(&data[..data.len().min(Format::HEAD_BYTES)]);
    let mut events = Vec::new();
    if let Err(error) = tickscope_import::read(format, &mut &data[..], options, &mut events) {
        assert!(!error.to_string().contains('\n'), "an error is one line");
    }
    // Views are fed as a file is read, so they also get what comes before an error.
    views::show(&events);
}
