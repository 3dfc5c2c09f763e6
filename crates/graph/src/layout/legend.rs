//! The names of the payload's colours.

use super::Scene;
use super::canvas::Canvas;
use super::geometry::Geometry;
use crate::Part;
use crate::palette::legible;

pub(super) fn draw(scene: &Scene, canvas: &mut Canvas) {
    let &Geometry { left, right, separator, screen_width, font, is_cells, .. } = canvas.geometry;
    // A swatch and a space come before each name.
    let longest = scene.categories.legend().map(|(_, name)| name.characters()).max();
    let width = font.width(2 + longest.unwrap_or(0));
    let (beside_ruler, past_graph) = (left - 10 - width, right + if is_cells { 2 } else { 5 });
    let x = if beside_ruler >= 0 && !is_cells {
        beside_ruler
    } else if past_graph + font.width(5) <= screen_width {
        past_graph
    } else {
        return;
    };

    let inset = if is_cells { 0 } else { font.line_height / 5 };
    // A grid is low, so its legend also runs down beside the text.
    let mut y = if is_cells { canvas.geometry.baseline + 1 } else { separator };
    for (index, name) in scene.categories.legend() {
        y -= font.line_height;
        if y < 0 {
            break;
        }
        let color = scene.categories.color(index, scene.options.palette);
        let swatch = [x, y + inset, font.width(1), font.line_height - 2 * inset];
        canvas.category_rect(Part::Legend, index as u8, swatch, color);
        canvas.text(Part::Legend, [x + font.width(2), y], legible(color), name);
    }
}
