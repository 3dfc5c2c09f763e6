//! The margin with which each input reached the server, and the inputs that it missed.

use super::Scene;
use super::canvas::Canvas;
use super::geometry::Geometry;
use super::text::OrDash;
use crate::history::InputMark;
use crate::palette::{GREY, TEXT};
use crate::{Line, Part};

/// The margin, in ticks, at the plot's edge.
const FULL_TICKS: f32 = 10.0;

pub(super) fn draw(scene: &Scene, canvas: &mut Canvas) {
    let &Geometry { left, margin_top, margin_reach: reach, font, .. } = canvas.geometry;
    let palette = scene.options.palette;
    let zero = margin_top + font.line_height + reach + 1;
    canvas.rule(Part::MarginScale, zero, GREY);

    let (mut newest, mut missed) = (None, None);
    for (x, &(_, mark)) in canvas.geometry.columns().zip(scene.history.inputs.iter().rev()) {
        match mark {
            InputMark::Margin(ticks) => {
                newest.get_or_insert(ticks);
                // Rounding away from zero keeps one tick off the line, also in a terminal.
                let distance = (ticks.abs().min(FULL_TICKS) * reach as f32 / FULL_TICKS).ceil();
                let height = distance.copysign(ticks) as i32;
                let (part, color) = if ticks < 0.0 {
                    (Part::LateInput, palette.skipped)
                } else {
                    (Part::Margin, palette.latency)
                };
                canvas.rect(part, [x, zero - height, 1, 1], color);
            }
            InputMark::Missed => {
                *missed.get_or_insert(0) += 1;
                let bounds = [x, zero - reach, 1, 2 * reach + 1];
                canvas.rect(Part::MissedInput, bounds, palette.dropped);
            }
        }
    }

    if scene.options.text {
        let missed = missed.or(scene.history.knows_missed_inputs.then_some(0));
        let line = Line::new(format_args!(
            "margin: {:>+4.1} ticks   missed: {}",
            OrDash(newest),
            OrDash(missed)
        ));
        let color = if missed > Some(0) { palette.lerp_under_two_updates } else { TEXT };
        let line = line.cut(font.fitting(canvas.geometry.width()));
        canvas.text(Part::MarginScale, [left, margin_top], color, line);
    }
}
