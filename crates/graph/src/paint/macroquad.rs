//! Paints with macroquad, under its default camera.
//!
//! ```no_run
//! use tickscope_graph::{Options, paint};
//! # let ((_, mut overlay), options) = (tickscope_graph::live(), Options::default());
//! paint::macroquad::paint(overlay.draw(None, &options, paint::macroquad::screen()));
//! ```

use macroquad::prelude::*;

use crate::{DrawList, Screen};

/// The advance of macroquad's own font and the depth of its baseline, for a size of 1.
const ADVANCE: f32 = 7.0 / 16.0;
const BASELINE: f32 = 0.25;

/// The window.
pub fn screen() -> Screen {
    let density = screen_dpi_scale();
    let pixels = |points: f32| (points * density).round() as u32;
    // Its font is drawn for a size of 16. Any smaller, and 0 looks like 8.
    Screen::new(pixels(screen_width()), pixels(screen_height()))
        .with_density(density)
        .with_least_advance(16.0 * ADVANCE)
}

/// Paints `list` over what has been drawn.
pub fn paint(list: &DrawList) {
    let density = screen_dpi_scale();
    let points = |pixels: i32| pixels as f32 / density;
    for rect in &list.rects {
        let (width, height) = (points(rect.width), points(rect.height));
        draw_rectangle(points(rect.x), points(rect.y), width, height, rect.color.into());
    }

    let size = list.font.advance / density / ADVANCE;
    let font_size = size.round().max(1.0);
    let font = TextParams {
        font_size: font_size as u16,
        font_scale: size / font_size,
        ..Default::default()
    };
    for (offset, shadow) in [(1.0, Some(BLACK)), (0.0, None)] {
        for text in &list.texts {
            let middle = points(text.y) + points(list.font.line_height) / 2.0;
            let (x, y) = (points(text.x) + offset, (middle + size * BASELINE).round() + offset);
            let color = shadow.unwrap_or(text.color.into());
            draw_text_ex(text.line.as_str(), x, y, TextParams { color, ..font.clone() });
        }
    }
}
