use std::collections::BTreeMap;

use bincode1::Options;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use tickscope_serde::{Bincode1, Bincode2, Codec, Format, Postcard};

use crate::common::spans;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Snapshot {
    tick: u64,
    players: Vec<Player>,
    scores: BTreeMap<String, i32>,
    blob: Vec<u8>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Player {
    #[serde(alias = "handle")]
    name: String,
    position: [f32; 3],
    target: Option<u32>,
    action: Action,
    wealth: i128,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Action {
    Idle,
    Say(char),
    Move(i16, i16),
    Fire { weapon: u16 },
}

fn snapshot(rng: &mut Rng) -> Snapshot {
    let text = |rng: &mut Rng| (0..rng.usize(..60)).map(|_| rng.char(..)).collect::<String>();
    let player = |rng: &mut Rng| Player {
        name: text(rng),
        position: [rng.f32(), rng.f32(), rng.f32()],
        target: rng.bool().then(|| rng.u32(..) >> rng.u8(..32)),
        action: match rng.u8(..4) {
            0 => Action::Idle,
            1 => Action::Say(rng.char(..)),
            2 => Action::Move(rng.i16(..), rng.i16(-9..9)),
            _ => Action::Fire { weapon: rng.u16(..300) },
        },
        wealth: rng.i128(..) >> rng.u8(..128),
    };
    Snapshot {
        tick: rng.u64(..) >> rng.u8(..64),
        players: (0..rng.usize(..6)).map(|_| player(rng)).collect(),
        scores: (0..rng.usize(..4)).map(|_| (text(rng), rng.i32(..))).collect(),
        blob: (0..rng.usize(..400)).map(|_| rng.u8(..)).collect(),
    }
}

/// The format's own crate, with no code of ours in the way.
trait Alone {
    fn bytes(&self, value: &impl Serialize) -> Vec<u8>;
}

fn holds<F>(format: F, alone: impl Alone)
where
    F: Format<EncodeError: std::fmt::Debug, DecodeError: std::fmt::Debug>,
{
    let (mut rng, mut codec) = (Rng::with_seed(1), Codec::new());
    for _ in 0..200 {
        let value = snapshot(&mut rng);
        let (bytes, sent) = spans(|marks| codec.encode(format, &value, marks).unwrap());
        assert_eq!(bytes, alone.bytes(&value));

        let sizes = |path: &str| -> Vec<_> {
            sent.iter().filter(|node| node.path == path).map(|node| node.bytes).collect()
        };
        assert_eq!(sizes("Snapshot"), [bytes.len()]);
        macro_rules! fields {
            ($parent:literal, $owners:expr, $($field:ident),*) => {$(
                let expected: Vec<_> =
                    $owners.iter().map(|owner| alone.bytes(&owner.$field).len()).collect();
                assert_eq!(sizes(concat!($parent, stringify!($field))), expected);
            )*};
        }
        fields!("Snapshot/", [&value], tick, players, scores, blob);
        fields!("Snapshot/players/Player/", value.players, name, position, target, action, wealth);

        let (back, received) = spans(|marks| codec.decode::<_, Snapshot>(format, &bytes, marks));
        assert_eq!(back.unwrap(), value);
        assert_eq!(received, sent);
    }
}

macro_rules! format_test {
    ($name:ident, $format:expr, |$value:ident| $alone:expr) => {
        #[test]
        fn $name() {
            struct Own;
            impl Alone for Own {
                fn bytes(&self, $value: &impl Serialize) -> Vec<u8> {
                    $alone.unwrap()
                }
            }
            holds($format, Own);
        }
    };
}

format_test!(postcard_is_exact, Postcard, |value| postcard::to_allocvec(value));
format_test!(bincode_1_is_exact, Bincode1::fixed(), |value| bincode1::serialize(value));
format_test!(
    bincode_1_with_a_limit_walks_twice_and_is_marked_once,
    Bincode1::new(bincode1::options().with_limit(1 << 20)),
    |value| bincode1::options().serialize(value)
);
format_test!(bincode_2_is_exact, Bincode2::new(bincode2::config::standard()), |value| {
    bincode2::serde::encode_to_vec(value, bincode2::config::standard())
});
