//! Each library is known by its content, and nothing else is taken for it.

use tickscope_model::Micros;
use tickscope_protocols::{Choice, Recognition, recognise};

use crate::sample::{self, Captured, SERVER, cut, datagrams, open};

const LIBRARIES: [&str; 5] = ["raknet", "kcp", "litenetlib", "netcode", "rtp"];

fn recognition(captured: &[Captured]) -> Recognition {
    recognise(&datagrams(captured), &Choice::default())
}

fn library(captured: &[Captured]) -> Option<&'static str> {
    recognition(captured).protocol.filter(|name| LIBRARIES.contains(name))
}

fn expected(name: &str) -> Option<&'static str> {
    let name = name.replace("renet", "netcode");
    let library = LIBRARIES.into_iter().find(|library| name.starts_with(library));
    library.filter(|_| !name.starts_with("litenetlib-0.8"))
}

#[test]
fn two_seconds_of_one_direction_are_enough() {
    for name in sample::names() {
        let whole = open(&name);
        assert_eq!(library(&whole), expected(&name), "{name}");
        for (start, side) in [3, 5, 6].into_iter().flat_map(|start| [(start, 0), (start, 1)]) {
            let window = Micros::from_secs(start)..Micros::from_secs(start + 2);
            let mut part = whole.clone();
            part.retain(|each| each.side == side && window.contains(&each.time));
            assert_eq!(library(&cut(part)), expected(&name), "{name} from {start} s, side {side}");
        }
    }
}

#[test]
fn a_handshake_tells_the_server() {
    for name in sample::names().into_iter().filter(|name| expected(name).is_some()) {
        let has_handshake = !name.starts_with("kcp-") && !name.starts_with("rtp");
        assert_eq!(recognition(&open(&name)).server, has_handshake.then_some(SERVER), "{name}");
    }
}

#[test]
fn kcp_is_found_behind_a_header_of_the_game() {
    let mut captured = open("kcp-loss");
    let plain = sample::dissect(&captured, &Choice::default());
    for each in &mut captured {
        each.payload.splice(..0, *b"a header");
        each.bytes += 8;
    }
    assert_eq!(library(&captured), Some("kcp"));
    assert_eq!(sample::dissect(&captured, &Choice::default()).lost_down(), plain.lost_down());
}

/// A game's own header is often a kind and a counter, and may begin as one of the libraries' does.
#[test]
fn a_kind_and_a_counter_are_no_library() {
    let mut random = fastrand::Rng::with_seed(2);
    for first_byte in 0..=u8::MAX {
        for is_plain in [false, true] {
            let captured: Vec<_> = (0..60u16)
                .map(|index| {
                    let byte = |_| if is_plain && random.bool() { 0 } else { random.u8(..) };
                    let mut payload: Vec<_> = (0..20 + index % 7 * 9).map(byte).collect();
                    payload[0] = first_byte;
                    // With ciphertext after them, a kind and a counter are exactly netcode.io.
                    if is_plain {
                        payload[1..3].copy_from_slice(&(300 + index / 2).to_le_bytes());
                    }
                    let time = Micros::from_millis(16 * i64::from(index));
                    Captured { time, side: usize::from(index % 2), bytes: payload.len(), payload }
                })
                .collect();
            assert_eq!(library(&captured), None, "{first_byte:#x}");
        }
    }
}
