//! Each packet's latency, with a bar for each that did not come.

use super::Scene;
use super::canvas::Canvas;
use super::geometry::Geometry;
use crate::history::Arrival;
use crate::{Color, Part};

/// A bar fades towards the baseline in this many steps, so that a painter needs no gradients.
const BANDS: i32 = 8;
const FAINTEST: i32 = 31;

pub(super) fn draw(scene: &Scene, canvas: &mut Canvas) {
    let &Geometry { baseline, latency_height, is_cells, .. } = canvas.geometry;
    let (options, palette) = (scene.options, scene.options.palette);
    let full = if options.show_latency { latency_height } else { 0 };
    let range = options.latency_range_ms.max(1);
    // Without a least height, loss would not show on a fast link, or with no known latency.
    let least_bar = full / if is_cells { 3 } else { 6 };

    canvas.rule(Part::Baseline, baseline, palette.baseline);
    let mut newer = 0;
    for (x, column) in canvas.geometry.columns().zip(scene.history.packets.newest_first()) {
        let (part, color) = match column.arrival {
            Arrival::Arrived => {
                let height = column.latency_ms.map(|ms| (full * i32::from(ms) / range).min(full));
                newer = height.unwrap_or(newer);
                if column.choked {
                    canvas.rect(Part::Choked, [x, baseline - newer - 1, 1, 2], palette.choked);
                } else if height.is_some() {
                    canvas.rect(Part::Latency, [x, baseline - newer, 1, 1], palette.latency);
                }
                continue;
            }
            Arrival::Dropped => (Part::Dropped, palette.dropped),
            Arrival::Skipped => (Part::Skipped, palette.skipped),
            Arrival::Unrecorded => (Part::Unrecorded, palette.unrecorded),
        };
        let height = newer.max(least_bar);
        let length = if options.solid { height + 1 } else { 1 };
        bar(canvas, part, [x, baseline - height], length, color);
    }
}

fn bar(canvas: &mut Canvas, part: Part, [x, top]: [i32; 2], length: i32, mut color: Color) {
    let bands = if canvas.geometry.is_cells { 1 } else { length.min(BANDS) };
    for band in 0..bands {
        let (start, end) = (length * band / bands, length * (band + 1) / bands);
        color[3] = (255 - (255 - FAINTEST) * band / (bands - 1).max(1)) as u8;
        canvas.rect(part, [x, top + start, 1, end - start], color);
    }
}
