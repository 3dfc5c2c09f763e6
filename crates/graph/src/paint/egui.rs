//! Paints with egui. A game on another version of egui can copy this file.
//!
//! ```
//! use tickscope_graph::{Options, paint};
//! # let (_, mut overlay) = tickscope_graph::live();
//! # let (context, options) = (egui::Context::default(), Options::default());
//! # let mut output = context.run_ui(Default::default(), |_| {
//! let list = overlay.draw(None, &options, paint::egui::screen(&context));
//! paint::egui::paint(&context, list);
//! # });
//! # output.textures_delta.clear();
//! ```

use egui::{Color32, Context, FontId, Id, LayerId, Mesh, Order, Pos2, Rect, vec2};

use crate::{Color, DrawList, Screen};

/// The screen that `context` draws on.
pub fn screen(context: &Context) -> Screen {
    let density = context.pixels_per_point();
    let size = (context.content_rect().size() * density).round();
    Screen::new(size.x as u32, size.y as u32).with_density(density)
}

/// Paints `list` over all of the game's windows. It takes no input from them.
pub fn paint(context: &Context, list: &DrawList) {
    if list.is_empty() {
        return;
    }
    let painter = context.layer_painter(LayerId::new(Order::Tooltip, Id::unique("net graph")));
    let (origin, density) = (context.content_rect().min, context.pixels_per_point());
    let at = |x: i32, y: i32| -> Pos2 { origin + vec2(x as f32, y as f32) / density };

    // One mesh, since egui would feather the edges of each of a thousand rectangles.
    let mut mesh = Mesh::default();
    mesh.reserve_vertices(4 * list.rects.len());
    mesh.reserve_triangles(2 * list.rects.len());
    for rect in &list.rects {
        let corners = [at(rect.x, rect.y), at(rect.x + rect.width, rect.y + rect.height)];
        mesh.add_colored_rect(Rect::from_points(&corners), color(rect.color));
    }
    painter.add(mesh);

    let trial = FontId::monospace(16.0);
    let advance = painter.fonts_mut(|fonts| fonts.glyph_width(&trial, '0')).max(1.0);
    let font = FontId::monospace(trial.size * list.font.advance / density / advance);
    for text in &list.texts {
        let line = text.line.as_str().to_owned();
        let galley = painter.layout_no_wrap(line, font.clone(), Color32::PLACEHOLDER);
        let spare = list.font.line_height as f32 / density - galley.size().y;
        let corner = at(text.x, text.y) + vec2(0.0, spare / 2.0);
        painter.galley(corner + vec2(1.0, 1.0), galley.clone(), Color32::BLACK);
        painter.galley(corner, galley, color(text.color));
    }
}

fn color([red, green, blue, alpha]: Color) -> Color32 {
    Color32::from_rgba_unmultiplied(red, green, blue, alpha)
}
