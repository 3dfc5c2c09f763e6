//! Snapshots like an arena shooter's: about 350 fields, in entities and components.

use tickscope::{Label, LabelKind};

const ENTITIES: usize = 60;

static SNAPSHOT: Label = Label::new(LabelKind::Message, "Snapshot");
static PLAYER: Label = Label::new(LabelKind::Entity, "Player");
static MOTION: Label = Label::new(LabelKind::Component, "Motion");
static STATUS: Label = Label::new(LabelKind::Component, "Status");
static MASK: Label = Label::new(LabelKind::Overhead, "changeMask");
static FIELDS: [Label; 8] = [
    Label::new(LabelKind::Field, "x"),
    Label::new(LabelKind::Field, "y"),
    Label::new(LabelKind::Field, "velocity_x"),
    Label::new(LabelKind::Field, "velocity_y"),
    Label::new(LabelKind::Field, "aim"),
    Label::new(LabelKind::Field, "health"),
    Label::new(LabelKind::Field, "ammo"),
    Label::new(LabelKind::Field, "firing"),
];
const WIDTHS: [u32; 8] = [18, 18, 11, 11, 12, 7, 8, 1];

/// Takes a snapshot's fields. Each writer that is measured is one.
pub trait Out {
    fn open(&mut self, label: &'static Label);
    fn open_entity(&mut self, label: &'static Label, id: u64);
    fn close(&mut self);
    fn field(&mut self, label: &'static Label, bits: u32, value: u32);
}

#[derive(Clone, Copy, Default)]
struct Entity {
    changed: u32,
    values: [u32; 8],
}

pub struct Snapshot(Vec<Entity>);

impl Snapshot {
    #[inline(always)]
    pub fn write(&self, out: &mut impl Out) {
        out.open(&SNAPSHOT);
        for (entity, id) in self.0.iter().zip(0..) {
            out.open_entity(&PLAYER, id);
            out.field(&MASK, 8, entity.changed);
            out.open(&MOTION);
            entity.write::<0>(out);
            entity.write::<1>(out);
            entity.write::<2>(out);
            entity.write::<3>(out);
            entity.write::<4>(out);
            out.close();
            if entity.changed >> 5 != 0 {
                out.open(&STATUS);
                entity.write::<5>(out);
                entity.write::<6>(out);
                entity.write::<7>(out);
                out.close();
            }
            out.close();
        }
        out.close();
    }

    pub fn fields(&self) -> usize {
        self.0.iter().map(|entity| 1 + entity.changed.count_ones() as usize).sum()
    }
}

impl Entity {
    #[inline(always)]
    fn write<const FIELD: usize>(&self, out: &mut impl Out) {
        if self.changed >> FIELD & 1 == 1 {
            out.field(&FIELDS[FIELD], WIDTHS[FIELD], self.values[FIELD]);
        }
    }

    fn step(&mut self, random: &mut fastrand::Rng) {
        let before = self.values;
        let [x, y, velocity_x, velocity_y, aim, health, ammo, firing] = &mut self.values;
        for (place, velocity) in [(x, velocity_x), (y, velocity_y)] {
            *velocity = velocity.saturating_add_signed(random.i32(-8..=8)).clamp(512, 1536);
            *place = (*place + *velocity).wrapping_sub(1024);
        }
        *aim = aim.wrapping_add_signed(random.i32(-20..=20));
        *firing ^= u32::from(random.u8(..20) == 0);
        *ammo = ammo.wrapping_sub(*firing & u32::from(random.u8(..6) == 0));
        if random.u8(..50) == 0 {
            *health = random.u32(1..=100);
        }
        self.changed = 0;
        for (field, value) in self.values.iter_mut().enumerate() {
            *value &= (1 << WIDTHS[field]) - 1;
            self.changed |= u32::from(*value != before[field]) << field;
        }
    }
}

/// One snapshot for each of `ticks` of a seeded game.
pub fn game(ticks: usize) -> Vec<Snapshot> {
    let mut random = fastrand::Rng::with_seed(1);
    let spawn = |_| Entity { changed: 0, values: WIDTHS.map(|width| random.u32(..1 << width)) };
    let mut entities: Vec<_> = (0..ENTITIES).map(spawn).collect();
    let tick = |_| {
        entities.iter_mut().for_each(|entity| entity.step(&mut random));
        Snapshot(entities.clone())
    };
    (0..ticks).map(tick).collect()
}
