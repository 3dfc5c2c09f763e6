use std::collections::HashMap;
use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};
use tickscope::Tier;
use tickscope::model::Value;
use tickscope_serde::{Codec, Postcard};

use crate::common::{outline, spans, spans_at};

#[derive(Serialize)]
enum Update<'a> {
    World(World<'a>),
}

#[derive(Serialize)]
struct World<'a> {
    map: &'a str,
    seed: Seed,
    tiles: Vec<u8>,
    doors: Vec<Door>,
    boss: Option<u16>,
}

#[derive(Serialize)]
struct Seed(u32);

#[derive(Serialize)]
enum Door {
    Shut,
    Ajar { angle: f32 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Hit {
    damage: u32,
}

#[test]
fn each_kind_of_value_has_its_shape() {
    let doors = vec![Door::Shut, Door::Ajar { angle: 0.5 }];
    let world = World { map: "dust", seed: Seed(300), tiles: vec![1; 200], doors, boss: Some(7) };
    let (_, nodes) = spans(|marks| Codec::new().encode(Postcard, &Update::World(world), marks));
    assert_eq!(
        outline(&nodes),
        [
            ("Update", 219),
            ("Update/World", 219),
            ("Update/World/tag", 1),
            ("Update/World/map", 5),
            ("Update/World/seed", 2),
            ("Update/World/tiles", 202),
            ("Update/World/tiles/length", 2),
            ("Update/World/tiles/items", 200),
            ("Update/World/doors", 7),
            ("Update/World/doors/length", 1),
            ("Update/World/doors/Door", 1),
            ("Update/World/doors/Door/Shut", 1),
            ("Update/World/doors/Door", 5),
            ("Update/World/doors/Door/Ajar", 5),
            ("Update/World/doors/Door/Ajar/tag", 1),
            ("Update/World/doors/Door/Ajar/angle", 4),
            ("Update/World/boss", 2),
            ("Update/World/boss/tag", 1),
            ("Update/World/boss/value", 1),
        ]
    );
    assert_eq!(nodes[3].value, Some(Value::Text("dust".into())));
    assert_eq!(nodes[4].value, Some(Value::Uint(300)));
}

#[test]
fn a_type_with_a_form_for_people_keeps_its_compact_one() {
    let (bytes, _) = spans(|marks| Codec::new().encode(Postcard, &Ipv4Addr::LOCALHOST, marks));
    assert_eq!(bytes.unwrap(), [127, 0, 0, 1]);
}

#[test]
fn below_the_fields_tier_there_are_bytes_and_no_spans() {
    let encode = |marks: &mut _| Codec::new().encode(Postcard, &Hit { damage: 9 }, marks);
    assert_eq!(spans_at(Tier::Packets, encode), (Ok(vec![9]), vec![]));
}

#[test]
fn a_failed_write_leaves_nothing_behind() {
    struct Broken;
    impl Serialize for Broken {
        fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            Err(serde::ser::Error::custom("broken"))
        }
    }
    let (mut codec, mut bytes) = (Codec::new(), Vec::new());
    let (_, nodes) = spans(|marks| {
        codec.encode_into(Postcard, &Hit { damage: 1 }, &mut bytes, marks).unwrap();
        codec.encode_into(Postcard, &(5u8, Broken), &mut bytes, marks).unwrap_err();
        codec.encode_into(Postcard, &true, &mut bytes, marks).unwrap();
    });
    assert_eq!(bytes, [1, 1]);
    assert_eq!(outline(&nodes), [("Hit", 1), ("Hit/damage", 1), ("bool", 1)]);
}

#[test]
fn received_bytes_that_no_field_explains_are_not_guessed_at() {
    let decode = |bytes| spans(|marks| Codec::new().decode::<_, Hit>(Postcard, bytes, marks));

    let (cut_short, nodes) = decode(&[0x80]);
    assert!(cut_short.is_err());
    assert_eq!(outline(&nodes), [("Hit", 1)]);

    let (padded_varint, nodes) = decode(&[0x81, 0]);
    assert_eq!(padded_varint, Ok(Hit { damage: 1 }));
    assert_eq!(outline(&nodes), [("Hit", 2)]);

    let (_, nodes) = decode(&[1, 2, 3]);
    assert_eq!(outline(&nodes), [("Hit", 1), ("Hit/damage", 1), ("(unattributed)", 2)]);
}

#[test]
fn a_received_hash_map_has_its_fields_in_any_order() {
    let scores: HashMap<u8, u32> = (0..50).map(|key| (key, 1_000)).collect();
    let bytes = postcard::to_allocvec(&scores).unwrap();
    let (_, nodes) =
        spans(|marks| Codec::new().decode::<_, HashMap<u8, u32>>(Postcard, &bytes, marks));
    let values = nodes.iter().filter(|node| node.path.ends_with("/value"));
    assert_eq!(values.map(|node| node.bytes).sum::<usize>(), 100);
}
