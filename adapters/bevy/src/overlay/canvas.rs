//! Rectangles to pixels, on a transparent ground.

use bevy::math::IRect;
use tickscope::graph::{Color, Rect};

/// The least rectangle that holds them all.
pub(super) fn bounds(rects: &[Rect]) -> Option<IRect> {
    let corners = |it: &Rect| IRect::new(it.x, it.y, it.x + it.width, it.y + it.height);
    rects.iter().map(corners).reduce(|all, next| all.union(next))
}

/// Fills `bytes` with the rows of `bounds`, in RGBA that is not premultiplied.
pub(super) fn paint(rects: &[Rect], bounds: IRect, bytes: &mut Vec<u8>) {
    let width = bounds.width() as usize;
    bytes.clear();
    bytes.resize(4 * width * bounds.height() as usize, 0);
    let (pixels, _) = bytes.as_chunks_mut();
    for rect in rects {
        let (left, top) = ((rect.x - bounds.min.x) as usize, (rect.y - bounds.min.y) as usize);
        for row in pixels.chunks_exact_mut(width).skip(top).take(rect.height as usize) {
            for pixel in &mut row[left..][..rect.width as usize] {
                *pixel = over(rect.color, *pixel);
            }
        }
    }
}

fn over(top: Color, bottom: Color) -> Color {
    if top[3] == u8::MAX || bottom[3] == 0 {
        return top;
    }
    let upper = u32::from(top[3]) * 255;
    let lower = u32::from(bottom[3]) * u32::from(255 - top[3]);
    let mix =
        |it: usize| (u32::from(top[it]) * upper + u32::from(bottom[it]) * lower) / (upper + lower);
    [mix(0), mix(1), mix(2), (upper + lower) / 255].map(|it| it as u8)
}

#[cfg(test)]
mod tests {
    use tickscope::graph::Part;

    use super::*;

    #[test]
    fn later_rectangles_blend_over_earlier_ones_and_the_rest_is_clear() {
        let rect = |x, y, width, color| Rect {
            x,
            y,
            width,
            height: 1,
            color,
            part: Part::Payload,
            category: 0,
        };
        let (red, veil) = ([255, 0, 0, 255], [0, 0, 255, 51]);
        let rects = [rect(10, 5, 1, red), rect(10, 5, 2, veil), rect(11, 6, 1, red)];
        let mut bytes = vec![9; 3];
        paint(&rects, bounds(&rects).unwrap(), &mut bytes);
        assert_eq!(bytes, [[204, 0, 51, 255], veil, [0; 4], red].concat());
    }
}
