use super::geometry::Geometry;
use crate::{Color, DrawList, Line, Part, Rect, Text};

/// Adds to a draw list in the graph's own pixels, and clips to the screen.
pub(super) struct Canvas<'a> {
    pub list: &'a mut DrawList,
    pub geometry: &'a Geometry,
}

impl Canvas<'_> {
    /// A rectangle at `[x, y, width, height]`.
    #[inline]
    pub fn rect(&mut self, part: Part, bounds: [i32; 4], color: Color) {
        self.category_rect(part, 0, bounds, color);
    }

    #[inline(always)]
    pub fn category_rect(&mut self, part: Part, category: u8, bounds: [i32; 4], color: Color) {
        let [x, y, width, height] = bounds;
        let &Geometry { zoom, screen_width, screen_height, .. } = self.geometry;
        let (left, top) = (x.max(0), y.max(0));
        let (right, bottom) = ((x + width).min(screen_width), (y + height).min(screen_height));
        if left < right && top < bottom {
            self.list.rects.push(Rect {
                x: left * zoom,
                y: top * zoom,
                width: (right - left) * zoom,
                height: (bottom - top) * zoom,
                color,
                part,
                category,
            });
        }
    }

    /// A line across the graph.
    pub fn rule(&mut self, part: Part, y: i32, color: Color) {
        self.rect(part, [self.geometry.left, y, self.geometry.width(), 1], color);
    }

    /// Text that starts off the screen is left out, and text that runs off it is cut.
    pub fn text(&mut self, part: Part, [x, y]: [i32; 2], color: Color, line: Line) {
        let &Geometry { zoom, screen_width, screen_height, font, .. } = self.geometry;
        let room = font.fitting(screen_width - x);
        let line = if line.characters() > room { line.cut(room) } else { line };
        let is_inside = x >= 0 && y >= 0 && y + font.line_height <= screen_height;
        if is_inside && !line.as_str().is_empty() {
            self.list.texts.push(Text { x: x * zoom, y: y * zoom, color, part, line });
        }
    }
}
