//! The interpolation of each client frame, and whether a command packet left in it.

use std::ops::Range;

use super::Scene;
use super::canvas::Canvas;
use super::geometry::Geometry;
use crate::history::{COLUMNS, STRIP_ROWS, STRIP_SNAPSHOT_ROW};
use crate::palette::{COMMAND_HELD, WHITE, blend};
use crate::{Color, Part};

/// In a column's set of rows, the bits after the strip's own.
const SENT: u8 = STRIP_ROWS;
const HELD: u8 = STRIP_ROWS + 1;

pub(super) fn draw(scene: &Scene, canvas: &mut Canvas) {
    let &Geometry { strip_floor, command_row, .. } = canvas.geometry;
    let palette = scene.options.palette;
    let (mut columns, mut count, mut used) = ([0u32; COLUMNS], 0, 0);
    for frame in scene.history.frames.iter().rev().take(canvas.geometry.width() as usize) {
        let rows = frame.strip_height.map_or(0..0, |height| rows(height, scene.options.solid));
        let command = frame.sent_command.map_or(0, |sent| 1 << if sent { SENT } else { HELD });
        columns[count] = ((1 << rows.end) - (1 << rows.start)) | command;
        used |= columns[count];
        count += 1;
    }

    let line = i32::from(STRIP_SNAPSHOT_ROW);
    for bit in (0..=HELD).filter(|bit| used & (1 << bit) != 0) {
        let row = i32::from(bit);
        let (part, y, color) = match bit {
            SENT => (Part::CommandSent, command_row, palette.command),
            HELD => (Part::CommandHeld, command_row, COMMAND_HELD),
            ..STRIP_SNAPSHOT_ROW => {
                (Part::Interpolation, strip_floor - row, blend(palette.interpolation, row, line))
            }
            _ => {
                let color = blend(palette.extrapolation, row - line, i32::from(STRIP_ROWS) - line);
                (Part::Extrapolation, strip_floor - row, color)
            }
        };
        runs(canvas, &columns[..count], bit, part, y, color);
    }
    canvas.rule(Part::SnapshotLine, strip_floor - line, WHITE);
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

/// Draws one row, with neighbours joined into one rectangle.
fn runs(canvas: &mut Canvas, newest_first: &[u32], bit: u8, part: Part, y: i32, color: Color) {
    let mut x = canvas.geometry.right;
    for run in newest_first.chunk_by(|a, b| (a ^ b) & (1 << bit) == 0) {
        x -= run.len() as i32;
        if run[0] & (1 << bit) != 0 {
            canvas.rect(part, [x, y, run.len() as i32, 1], color);
        }
    }
}
