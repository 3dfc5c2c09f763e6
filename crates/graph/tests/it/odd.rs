//! No setting, screen or event, however odd, panics or draws outside the screen.

use fastrand::Rng;
use tickscope_graph::{DrawList, Font, Part, Screen, settings};
use tickscope_model::settings::{Setting, SettingType};
use tickscope_model::*;

use crate::common::*;

const NUMBERS: [f64; 12] =
    [0.0, -1.0, 0.5, 1.0, 2.0, 4.0, 77.0, 4e9, 1e300, -1e300, f64::NAN, f64::INFINITY];

fn number(random: &mut Rng) -> f64 {
    NUMBERS[random.usize(..NUMBERS.len())]
}

fn boxes(list: &DrawList) -> Vec<[i32; 4]> {
    let right = |text: &tickscope_graph::Text| text.x + list.font.width(text.line.characters());
    list.texts.iter().map(|it| [it.x, it.y, right(it), it.y + list.font.line_height]).collect()
}

fn cross(a: [i32; 4], b: [i32; 4]) -> bool {
    a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]
}

#[track_caller]
fn assert_tidy(list: &DrawList, [width, height]: [i32; 2], context: &str) {
    let texts = boxes(list);
    let rects = list.rects.iter().map(|it| [it.x, it.y, it.x + it.width, it.y + it.height]);
    for [left, top, right, bottom] in rects.chain(texts.iter().copied()) {
        assert!(0 <= left && left < right && right <= width, "{context}: {left}..{right}");
        assert!(0 <= top && top < bottom && bottom <= height, "{context}: {top}..{bottom}");
    }
    for (index, &text) in texts.iter().enumerate() {
        let other = texts[..index].iter().position(|&other| cross(text, other));
        assert_eq!(other.map(|it| list.texts[it]), None, "{context}: {:?}", list.texts[index]);
    }
}

#[test]
fn from_640x480_to_4k_all_text_is_there_and_clear_of_the_graphs() {
    let link = Link::busy();
    for (width, height) in [
        (640, 480),
        (800, 600),
        (1280, 720),
        (1280, 800),
        (1600, 900),
        (1080, 1920),
        (1920, 1080),
        (2560, 1440),
        (3840, 2160),
    ] {
        for (level, position) in (1..=4).flat_map(|level| (0..3).map(move |it| (level, it))) {
            let assignments =
                format!("net_graph={level} net_graphpos={position} net_graphshowmargin=1");
            let list = link.draw_on(Screen::new(width, height), &assignments);
            let context = format!("{width}x{height} {assignments}");
            assert_tidy(&list, [width as i32, height as i32], &context);
            assert_eq!(list.parts(), link.draw(&assignments).parts(), "{context}");
            assert_eq!(list.texts(Part::PacketRate).len(), 4, "{context}");
            for it in &list.rects {
                let rect = [it.x, it.y, it.x + it.width, it.y + it.height];
                assert!(!boxes(&list).iter().any(|&text| cross(text, rect)), "{context}: {it:?}");
            }
        }
    }
}

fn odd_event(random: &mut Rng, time: Micros) -> Event {
    let sequence = Sequence::new(
        if random.bool() { random.u64(..40) } else { random.u64(..) },
        random.u8(..70),
    );
    let kind = match random.u8(..12) {
        0 => EventKind::Sample(Sample {
            figure: Figure::ALL[random.usize(..13)],
            value: number(random),
        }),
        1 => EventKind::Frame(
            Frame::new(Micros(number(random) as i64)).with_interpolation(number(random) as f32),
        ),
        2 => EventKind::Setting {
            name: ["lerp", "cl_updaterate", "cl_cmdrate", "cl_interp", "cl_interp_ratio"]
                [random.usize(..5)]
            .into(),
            value: number(random).to_string(),
        },
        3 => EventKind::Fate(Fate {
            sequence,
            outcome: if random.bool() {
                Outcome::Lost
            } else {
                Outcome::Acked(Some(AckTiming::default()))
            },
        }),
        4 => EventKind::Input(Input::new(0, InputStage::Arrived { margin: number(random) as i32 })),
        5 => EventKind::Gap(Gap { since: Micros(number(random) as i64), records: None }),
        6 => EventKind::Category(CategoryStyle {
            category: Category::custom(random.u8(..)),
            name: "é世\u{1b}".repeat(random.usize(..30)),
            color: None,
        }),
        _ => EventKind::Packet(
            Packet::new(Direction::BOTH[random.usize(..2)], number(random) as u32)
                .with_sequence((random.u8(..9) > 0).then_some(sequence))
                .with_fragment(
                    random
                        .bool()
                        .then(|| Fragment { index: random.u16(..3), count: Some(random.u16(..4)) }),
                )
                .with_categories(
                    (0..random.u8(..40))
                        .map(|it| (Category::custom(it), number(random) as u32))
                        .collect(),
                ),
        ),
    };
    Event::new(time, ID, kind)
}

fn odd_settings(random: &mut Rng) -> String {
    let value = |random: &mut Rng, setting: &Setting| match setting.value_type {
        SettingType::Flag => random.u8(..2).to_string(),
        SettingType::Choice(choices) => choices[random.usize(..choices.len())].to_owned(),
        _ => [-1e300, 0.0, 1.0, 2.0, 3.0, 4.0, 77.0, 900.0, 1e300][random.usize(..9)].to_string(),
    };
    let all = settings::ALL.iter().map(|it| format!("{}={} ", it.name, value(random, it)));
    all.collect::<Vec<_>>().into_iter().filter(|_| random.u8(..3) == 0).collect()
}

#[test]
fn nothing_odd_panics_or_leaves_the_screen() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let role = if random.bool() { Role::Client } else { Role::Server };
        let mut link =
            if seed % 3 == 0 { Link::busy() } else { Link::with(ConnectionInfo::new(role, "")) };
        for _ in 0..100 {
            for _ in 0..seed % 3 * 5 {
                link.now = if random.u8(..50) == 0 {
                    Micros(number(&mut random) as i64)
                } else {
                    link.now + Micros(9_000)
                };
                link.graph.event(&odd_event(&mut random, link.now));
            }
            let mut side =
                || [0, 1, 2, 11, 30, 50, 100, 269, 480, 1000, 3000, 65_535][random.usize(..12)];
            let (width, height) = (side(), side());
            let assignments = odd_settings(&mut random);
            let context = format!("seed {seed}, {width}x{height}, {assignments}");

            let screen =
                Screen::new(width.into(), height.into()).with_density(number(&mut random) as f32);
            let list = link.draw_on(screen, &assignments);
            assert_tidy(&list, [width.into(), height.into()], &context);
            #[cfg(feature = "raster")]
            tickscope_graph::paint::raster::Picture::new(50, 50, [0; 4]).paint(&list);

            let font = Font {
                advance: number(&mut random) as f32,
                line_height: number(&mut random) as i32,
            };
            link.draw_on(screen.with_font(font), &assignments);
            link.draw_on(Screen::new(u32::MAX, u32::MAX), &assignments);

            let list = link.draw_on(Screen::cells(width, height.min(100)), &assignments);
            assert_tidy(&list, [width.into(), i32::from(height.min(100)) * 8], &context);
            #[cfg(feature = "terminal")]
            if width < 300 {
                use tickscope_graph::paint::terminal::{Style, lines};
                assert!(lines(&list, Style::Color).len() <= height.into(), "{context}");
            }
        }
    }
}
