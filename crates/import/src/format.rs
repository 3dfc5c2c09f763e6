use std::fmt;

/// A kind of file that [`read`](crate::read) takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A demo of the Source engine.
    SourceDemo,
    /// A packet dump of Unity's Netcode for Entities, or one of tickscope's own.
    UnityDump,
    /// A packet capture, as pcap or pcapng.
    Pcap,
    /// A log of QUIC connections, as JSON, JSON-SEQ or NDJSON.
    Qlog,
    /// tickscope's own events, one JSON object a line.
    JsonLines,
}

pub(crate) const PCAPNG_MAGIC: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];

/// Microseconds and nanoseconds in either byte order, and the variant with longer record headers.
pub(crate) const PCAP_MAGICS: [[u8; 4]; 5] = [
    [0xd4, 0xc3, 0xb2, 0xa1],
    [0xa1, 0xb2, 0xc3, 0xd4],
    [0x4d, 0x3c, 0xb2, 0xa1],
    [0xa1, 0xb2, 0x3c, 0x4d],
    [0x34, 0xcd, 0xb2, 0xa1],
];

pub(crate) const SOURCE_DEMO_MAGIC: &[u8] = b"HL2DEMO\0";

/// Demos of related engines, which are recognised so that the refusal can say what they are.
pub(crate) const OTHER_DEMOS: [(&[u8], &str); 3] = [
    (b"PBDEMS2\0", "a Source 2 demo (Counter-Strike 2, Dota 2, Deadlock)"),
    (b"PBUFDEM\0", "a Dota 2 replay from before Source 2"),
    (b"HLDEMO\0\0", "a GoldSrc demo (Half-Life, Counter-Strike 1.6)"),
];

impl Format {
    /// How much of a file [`Self::detect`] wants to see.
    pub const HEAD_BYTES: usize = 4096;

    /// The format of the file that starts with `head`: its first [`Self::HEAD_BYTES`], or all of it.
    ///
    /// A file that ends inside a format's magic number counts as that format, and so do near
    /// relatives that cannot be read: [`read`](crate::read) then gives an error that says why.
    pub fn detect(head: &[u8]) -> Option<Self> {
        let fits = |magic: &[u8]| starts_like(head, magic);
        if fits(SOURCE_DEMO_MAGIC) || OTHER_DEMOS.iter().any(|(magic, _)| fits(magic)) {
            Some(Self::SourceDemo)
        } else if fits(&PCAPNG_MAGIC) || PCAP_MAGICS.iter().any(|magic| fits(magic)) {
            Some(Self::Pcap)
        } else if is_json_lines(head) {
            Some(Self::JsonLines)
        } else if is_qlog(head) {
            Some(Self::Qlog)
        } else if is_unity_dump(head) {
            Some(Self::UnityDump)
        } else {
            None
        }
    }

    /// Its name as the source of a recording, which is also the name of its cargo feature.
    pub const fn name(self) -> &'static str {
        match self {
            Self::SourceDemo => "source-demo",
            Self::UnityDump => "unity-dump",
            Self::Pcap => "pcap",
            Self::Qlog => "qlog",
            Self::JsonLines => "jsonl",
        }
    }
}

impl fmt::Display for Format {
    /// Its name in a sentence.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::SourceDemo => "Source demo",
            Self::UnityDump => "packet dump",
            Self::Pcap => "packet capture",
            Self::Qlog => "qlog",
            Self::JsonLines => "JSON Lines file",
        })
    }
}

/// Every line has the key `event`. UTF-16 is recognised so that the refusal can say what it is.
fn is_json_lines(head: &[u8]) -> bool {
    let text: String = head.iter().copied().filter(u8::is_ascii_graphic).map(char::from).collect();
    text.starts_with("{\"event\":")
        || text.starts_with('{') && text.contains("\"event\":") && !is_qlog(head)
}

/// A qlog has no magic number, and its keys come in any order.
fn is_qlog(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    let text = text.trim_start_matches(['\u{feff}', '\u{1e}', ' ', '\t', '\r', '\n']);
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    text.starts_with('{')
        && (has(&["\"qlog_", "urn:ietf:params:qlog"])
            || has(&["\"trace\"", "\"traces\""])
                && has(&["\"vantage_point\"", "\"event_fields\"", "\"common_fields\"", ":packet_"]))
}

/// A dump may begin with custom text, so any of its markers will do, anywhere.
fn is_unity_dump(head: &[u8]) -> bool {
    const SIGNS: [&str; 10] = [
        "[CSS][",
        "[CRS][",
        "[GSS:SJ]",
        "[GRS-RSJ]",
        "[SSId:",
        "][PredictedTick:",
        "] Protocol:",
        "Adding chunk TypeID:",
        "Adding chunk ID:",
        "# tickscope dump of ",
    ];
    // Without its zero bytes, ASCII in UTF-16 is ASCII.
    let text: String = head.iter().filter(|&&byte| byte != 0).map(|&it| char::from(it)).collect();
    // A no-break space, which pasting leaves, is the bytes C2 A0, or A0 alone.
    let text = text.replace('\u{c2}', "").replace('\u{a0}', " ");
    SIGNS.iter().any(|sign| text.contains(sign))
}

/// Whether `head` starts with `magic`, or ends inside it.
pub(crate) fn starts_like(head: &[u8], magic: &[u8]) -> bool {
    !head.is_empty() && (head.starts_with(magic) || magic.starts_with(head))
}
