//! Layouts that the user gives.

use tickscope_model::{Direction, Micros};

use crate::headers::classic;
use crate::match_sim::{Bits, Capture, Match, packets};
use crate::seeds;

#[test]
fn a_developer_s_layout_gives_every_figure() {
    let capture = Match { loss: [0.05, 0.08], rates: [60, 60], ..Match::default() }.play(|end| {
        let mut header = Bits::default();
        header.big_endian = true;
        header.put(2_u8, 3).put(end.seq, 12).put(end.ack + 1, 12).put(end.ack_bits, 16);
        end.send(header.put(end.tick / 2, 10).put((end.time_us as f32 / 1e6).to_bits(), 32));
    });
    let layout = "b0&0xe0=0x40 seq=0.3:u12be next=1.7:u12be ackbits=3.3:u16be tick=5.3:u10be \
                  clock=6.5:f32be update";
    let (figures, events) = capture.read(Some(layout));
    assert_eq!(figures.remark, "");
    for (figure, truth) in [figures.loss_down, figures.loss_up].into_iter().zip(capture.loss) {
        assert!((figure.unwrap() - truth).abs() < 0.005, "{figures:?}");
    }
    assert!((60.0..77.0).contains(&figures.least_round_trip_ms.unwrap()));
    let last = packets(&events, Direction::Up).last().unwrap();
    assert_eq!((last.tick, last.sender_time.unwrap().as_secs_f64().round()), (Some(599), 20.0));
    assert_eq!(last.categories.iter().map(|&(_, bits)| bits).sum::<u32>(), last.bytes * 8);
}

#[test]
fn what_does_not_fit_gets_a_message_and_no_figure() {
    let capture = Match { loss: [0.05, 0.05], ..Match::default() }.play(classic);
    for layout in ["seq=4:u16be", "seq=20:u8", "seq=0:u16le", "seq=900:u8", "b0=1 seq=4:u16le"] {
        let figures = capture.read(Some(layout)).0;
        assert!(figures.remark.contains("does not fit what goes down"), "{layout}: {figures:?}");
        assert_eq!(figures.loss_down, None, "{layout}");
    }
    for term in [
        "ack=14:u16le",
        "ack=0:u16le",
        "clock=14:u32le@1000",
        "clock=4:u16le@1000",
        "tick=14:u16le",
    ] {
        let (figures, events) = capture.read(Some(&format!("seq=4:u16le {term}")));
        assert!(figures.remark.contains(&format!("{term} does not fit")), "{figures:?}");
        assert!(
            figures.loss_down.is_some() && figures.least_round_trip_ms.is_none(),
            "{figures:?}"
        );
        assert!(
            packets(&events, Direction::Down)
                .all(|packet| packet.tick.is_none() && packet.sender_time.is_none())
        );
    }
    let figures = capture.read(Some("seq=4:u16le ack=6:u16le ackbits=8:u32be")).0;
    assert!(figures.remark.contains("ackbits=8:u32be does not fit"), "{figures:?}");
    assert!(figures.loss_up.is_none() && figures.least_round_trip_ms.is_some(), "{figures:?}");
}

/// Cuts datagrams short, changes their bytes, and moves their times by anything up to centuries.
fn garble(capture: &mut Capture, random: &mut fastrand::Rng) {
    let share = [0.002, 0.02, 0.3][random.usize(..3)];
    for (time, _, payload) in capture.datagrams.iter_mut().skip(1) {
        match random.u8(..4) {
            _ if random.f64() > share => {}
            0 => payload.truncate(random.usize(..14)),
            1 => payload[random.usize(..16)] = random.u8(..),
            2 => *time = Micros(random.i64(..) >> random.u32(..64)),
            _ => *time = Micros::ZERO,
        }
    }
}

#[test]
fn garbled_traffic_ends_nothing() {
    let layout =
        "seq=4:u16le ack=6:u16le ackbits=8:u32le tick=4:u8 clock=12:u32le@1000; clock=12:f32le";
    for seed in seeds(30) {
        let base = Match {
            seed,
            seconds: 8,
            loss: [0.03; 2],
            sample: Micros::from_secs(4),
            ..Match::default()
        };
        let mut capture = base.play(|end| {
            let mut header = Bits::default();
            header.put(7_u8, 32).put(end.seq, 16).put(end.ack, 16).put(end.ack_bits, 32);
            end.send(header.put(end.time_us / 1_000, 32));
        });
        garble(&mut capture, &mut fastrand::Rng::with_seed(seed));
        for layout in [None, Some(layout)] {
            let events = capture.read(layout).1;
            let read = [Direction::Down, Direction::Up].map(|way| packets(&events, way).count());
            assert_eq!(read[0] + read[1], capture.datagrams.len());
        }
    }
}

#[test]
fn an_outage_in_which_a_narrow_counter_goes_round_keeps_its_hole() {
    for rate in [400, 625] {
        let game = Match { rates: [rate, 60], outage: true, seconds: 6, ..Match::default() };
        let capture = game.play(|end| end.send(Bits::default().put(end.seq, 8)));
        let (figures, events) = capture.read(Some("seq=0:u8"));
        let numbers: Vec<_> =
            packets(&events, Direction::Down).map(|packet| packet.sequence.unwrap()).collect();
        let steps = numbers.windows(2).map(|pair| pair[1].since(pair[0]).rem_euclid(256));
        let [step] = steps.filter(|&step| step != 1).collect::<Vec<_>>()[..] else {
            panic!("{figures:?}")
        };
        assert!((step - 1 - rate as i64 / 2 % 256).abs() <= 1, "{step}");
    }
}
