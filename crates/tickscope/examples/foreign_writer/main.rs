//! Instruments a bit writer that knows nothing of tickscope, by its position alone.

mod bitstream;

use bitstream::BitWriter;
use tickscope::{ConnectionInfo, Label, Marks, Micros, Role, Scope, label};

fn field(out: &mut BitWriter, marks: &mut Marks, label: &Label, bits: u32, value: u32) {
    marks.begin(label, out.position());
    out.write(value, bits);
    marks.end(out.position());
}

fn main() -> std::io::Result<()> {
    let scope = Scope::builder().capture("foreign.tickscope").build()?;
    let (mut recorder, mut marks) = (scope.recorder(), Marks::new());
    let alice = scope.connect(Micros::ZERO, ConnectionInfo::new(Role::Server, "alice"));
    for tick in 0..600u16 {
        let (mut out, now) = (BitWriter::default(), Micros::from_millis(15 * i64::from(tick)));
        marks.start(&alice);
        field(&mut out, &mut marks, label!(Overhead, "sequence"), 16, tick.into());
        marks.begin_instance(label!(Entity, "Player"), 7, out.position());
        field(&mut out, &mut marks, label!("health"), 7, 100);
        field(&mut out, &mut marks, label!("yaw"), 10, u32::from(tick) % 360);
        marks.end(out.position());
        recorder.sent(now, &alice, out.bytes().len()).sequence(tick).marks(&marks).record();
    }
    scope.finish()
}
