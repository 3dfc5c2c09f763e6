//! The interpolation of each client frame, and whether a command packet left in it.

use std::ops::Range;

use super::Scene;
use super::canvas::Canvas;
use super::geometry::Geometry;
use crate::history::{STRIP_ROWS, STRIP_SNAPSHOT_ROW};
use crate::palette::{COMMAND_HELD, Palette, WHITE, blend};
use crate::{Color, Part};

/// In a column's set of rows, the bits after the strip's own.
const SENT: u8 = STRIP_ROWS;
const HELD: u8 = STRIP_ROWS + 1;
const BITS: usize = HELD as usize + 1;

/// Each row is drawn in runs, so that neighbouring frames share a rectangle.
pub(super) fn draw(scene: &Scene, canvas: &mut Canvas) {
    let (geometry, options) = (canvas.geometry, scene.options);
    let styles: [_; BITS] = std::array::from_fn(|bit| style(bit as u8, geometry, options.palette));
    let frames = scene.history.frames.iter().rev().take(geometry.width() as usize);
    let columns = frames.map(|frame| {
        let rows = frame.strip_height.map_or(0..0, |height| rows(height, options.solid));
        let command = frame.sent_command.map_or(0, |sent| 1 << if sent { SENT } else { HELD });
        ((1u32 << rows.end) - (1 << rows.start)) | command
    });

    let (mut edge, mut newer, mut run_ends) = (geometry.right, 0, [0; BITS]);
    // An empty column ends the runs that reach the oldest frame.
    for column in columns.chain([0]) {
        for bit in set_bits(newer & !column) {
            let (part, y, color) = styles[bit];
            canvas.rect(part, [edge, y, run_ends[bit] - edge, 1], color);
        }
        set_bits(column & !newer).for_each(|bit| run_ends[bit] = edge);
        (edge, newer) = (edge - 1, column);
    }
    canvas.rule(Part::SnapshotLine, geometry.strip_floor - i32::from(STRIP_SNAPSHOT_ROW), WHITE);
}

/// What a bit of a column stands for, its y and its colour.
fn style(bit: u8, geometry: &Geometry, palette: &Palette) -> (Part, i32, Color) {
    let (row, line) = (i32::from(bit), i32::from(STRIP_SNAPSHOT_ROW));
    let y = geometry.strip_floor - row;
    match bit {
        SENT => (Part::CommandSent, geometry.command_row, palette.command),
        HELD => (Part::CommandHeld, geometry.command_row, COMMAND_HELD),
        ..STRIP_SNAPSHOT_ROW => (Part::Interpolation, y, blend(palette.interpolation, row, line)),
        _ => {
            let rows = i32::from(STRIP_ROWS) - line;
            (Part::Extrapolation, y, blend(palette.extrapolation, row - line, rows))
        }
    }
}

/// The rows that a frame fills: those between its height and the line.
fn rows(height: u8, solid: bool) -> Range<u8> {
    match (height < STRIP_SNAPSHOT_ROW, solid) {
        (true, true) => height..STRIP_SNAPSHOT_ROW,
        (true, false) => height..height + 1,
        (false, true) => STRIP_SNAPSHOT_ROW..height,
        (false, false) => (height - 1).max(STRIP_SNAPSHOT_ROW)..height,
    }
}

fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
