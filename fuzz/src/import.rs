//! Other people's formats.

use tickscope_import::{Format, HeaderLayout, Options, Protocol};

use crate::views;

/// A pcap or pcapng file. Its length chooses whether the user has named a sequence number.
pub fn pcap(data: &[u8]) {
    let field = [None, None, Some("0:u8"), Some("0:u32le")][data.len() % 4];
    let sequence = field.map(|field| field.parse().expect("the field is valid"));
    read(Format::Pcap, data, &Options::default().with_sequence(sequence));
}

/// The segments of one TCP connection, with numbers so near each other that they overlap, leave holes and
/// acknowledge each other. Each is 8 bytes of choices, then its options and its captured data.
pub fn tcp(mut data: &[u8]) {
    const RAW_IP: u32 = 101;
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let mut file = words(&[0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, RAW_IP]);
    // The numbers wrap early on.
    let (mut next, mut time) = ([u32::MAX - 300; 2], 0);
    while let Some((&[kind, flags, wait, skip, behind, window, captured, cut], rest)) =
        data.split_first_chunk()
    {
        let (side, option_words) = (usize::from(kind & 1), kind >> 1 & 7);
        let options = usize::from(option_words) * 4;
        let Some((body, rest)) = rest.split_at_checked(options + usize::from(captured)) else {
            break;
        };
        data = rest;
        let sequence = next[side].wrapping_add_signed((skip as i8).into());
        let ack = next[1 - side].wrapping_sub(behind.into());
        next[side] = sequence.wrapping_add(u32::from(captured) + u32::from(cut));
        time += u32::from(wait) * 500;
        let (from, to, length) = (1 + side as u8, 2 - side as u8, 40 + body.len() as u32);
        let [.., high, low] = (length + u32::from(cut)).to_be_bytes();
        file.extend(words(&[time / 1_000_000, time % 1_000_000, length, length + u32::from(cut)]));
        file.extend([0x45, 0, high, low, 0, 0, 0, 0, 64, 6, 0, 0, 10, 0, 0, from, 10, 0, 0, to]);
        file.extend(
            [9, from, 9, to].into_iter().chain(sequence.to_be_bytes()).chain(ack.to_be_bytes()),
        );
        file.extend([(5 + option_words) << 4, flags, 0, window, 0, 0, 0, 0]);
        file.extend(body);
    }
    read(Format::Pcap, &file, &Options::default());
}

/// A pcap whose conversations all go to one dissector, or to the search, however little they fit it.
pub fn protocol(name: &str, data: &[u8]) {
    let protocol: Protocol = name.parse().expect("the protocol is known");
    read(Format::Pcap, data, &Options::default().with_protocol(protocol));
}

/// A line that may be a layout, and then 4 bytes of choices for each datagram. Zeros make a clean game with
/// a counter, acks and a clock, so that the search gets far before the input spoils something.
pub fn header(data: &[u8]) {
    const RAW_IP: u32 = 101;
    let (line, choices) = data.split_at(data.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let header = String::from_utf8_lossy(line).parse::<HeaderLayout>().ok();
    if let Some(header) = &header {
        assert_eq!(header.to_string().parse().as_ref(), Ok(header));
    }
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, RAW_IP].map(u32::to_le_bytes).concat();
    let (mut numbers, mut millis) = ([65_500u16, 0], 0u32);
    for (index, &[skip, wait, place, change]) in choices.as_chunks().0.iter().enumerate() {
        let side = (index + usize::from(place >> 7)) % 2;
        numbers[side] = numbers[side].wrapping_add_signed(1 + i16::from(skip as i8));
        // The lookahead ends after a minute, and the sample with it.
        millis += 20 + u32::from(wait).pow(2) / 8;
        let [number, ack] = [numbers[side], numbers[1 - side]].map(u16::to_le_bytes);
        let mut payload =
            [&[1][..], &number, &ack, &[0xff; 4], &millis.to_le_bytes(), &[0; 3]].concat();
        payload[usize::from(place % 16)] ^= change;
        payload.truncate(if place & 0x40 == 0 { 16 } else { usize::from(change % 16) });
        let (from, to, length) = (1 + side as u8, 2 - side as u8, 28 + payload.len() as u8);
        let record = [millis / 1_000, millis % 1_000 * 1_000, length.into(), length.into()];
        file.extend(record.map(u32::to_le_bytes).concat());
        file.extend([0x45, 0, 0, length, 0, 0, 0, 0, 64, 17, 0, 0, 10, 0, 0, from, 10, 0, 0, to]);
        file.extend([9, from, 9, to, 0, length - 20, 0, 0].into_iter().chain(payload));
    }
    let search = "discover".parse::<Protocol>().expect("the name is valid");
    read(Format::Pcap, &file, &Options::default().with_protocol(search).with_header(header));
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
