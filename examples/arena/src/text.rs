//! Text in macroquad's own font, at the size at which it is sharp.

use macroquad::prelude::*;

pub const ADVANCE: f32 = 7.0;
pub const LINE: f32 = 15.0;

/// Draws one line, with its top left corner at `corner`.
pub fn draw(text: &str, corner: Vec2, color: Color) {
    draw_text(text, corner.x.round(), corner.y.round() + 11.0, 16.0, color);
}

pub fn width(text: &str) -> f32 {
    text.chars().count() as f32 * ADVANCE
}
