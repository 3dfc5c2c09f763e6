//! Each packet's bytes, stacked by category, with the ruler and the size labels.

use tickscope_model::Category;

use super::Scene;
use super::canvas::Canvas;
use super::geometry::Geometry;
use crate::history::COLUMNS;
use crate::palette::{GREY, TOTAL, WHITE};
use crate::{Line, Part};

/// No packet of this size or less is labelled.
const SMALL_PACKET: u32 = 300;
/// More than can lie above the 95th percentile.
const MAX_LABELS: usize = COLUMNS / 20 + 1;

/// Turns bytes into a height.
#[derive(Clone, Copy)]
struct Scale {
    bytes_per_pixel: f64,
}

impl Scale {
    fn height(self, bytes: u32) -> i32 {
        // The cap is far above any screen, and keeps sums of heights from overflowing.
        ((f64::from(bytes) / self.bytes_per_pixel) as i32).min(1 << 20)
    }
}

pub(super) fn draw(scene: &Scene, canvas: &mut Canvas) {
    let geometry = canvas.geometry;
    let (p95, largest) = p95_and_largest(scene);
    let mut scale = Scale { bytes_per_pixel: scene.options.bytes_per_pixel };
    canvas.rule(Part::Separator, geometry.separator, WHITE);
    if geometry.is_cells {
        // A grid is too low for a fixed scale: double it until ordinary packets fit under a label.
        let room = (geometry.separator - geometry.font.line_height).max(1);
        while scale.height(p95) > room {
            scale.bytes_per_pixel *= 2.0;
        }
        numbered_ruler(scale, largest, canvas);
    } else {
        ruler(scene, scale, largest, canvas);
    }
    columns(scene, scale, canvas);
    labels(scene, scale, p95.max(SMALL_PACKET), canvas);
}

/// Of the sizes in the history: the 95th percentile by nearest rank, and the largest.
fn p95_and_largest(scene: &Scene) -> (u32, u32) {
    let (mut sizes, mut count) = ([0; COLUMNS], 0);
    for bytes in scene.history.packets.newest_first().filter_map(|column| column.arrived_bytes()) {
        sizes[count] = bytes;
        count += 1;
    }
    let Some(rank) = (count * 95).div_ceil(100).checked_sub(1) else { return (0, 0) };
    let (_, &mut p95, above) = sizes[..count].select_nth_unstable(rank);
    (p95, above.iter().copied().fold(p95, u32::max))
}

fn columns(scene: &Scene, scale: Scale, canvas: &mut Canvas) {
    let &Geometry { separator, ceiling, .. } = canvas.geometry;
    let colors: [_; Category::COUNT] =
        std::array::from_fn(|index| scene.categories.color(index, scene.options.palette));
    let has_categories = scene.categories.count_used() > 0;
    let packets = scene.history.packets.with_segments();
    for (x, (column, segments)) in canvas.geometry.columns().zip(packets) {
        let Some(bytes) = column.arrived_bytes() else { continue };
        let mut floor = separator;
        for segment in segments {
            let top = (floor - scale.height(segment.bytes())).max(ceiling);
            let (category, bounds) = (segment.category(), [x, top, 1, floor - top]);
            canvas.category_rect(Part::Payload, category, bounds, colors[usize::from(category)]);
            floor = top;
        }
        let dot = separator - scale.height(bytes);
        if !has_categories {
            let top = dot.max(ceiling);
            canvas.rect(Part::Unsorted, [x, top, 1, separator - top], GREY);
        }
        if dot >= ceiling {
            canvas.rect(Part::Total, [x, dot, 1, 1], TOTAL);
        }
    }
}

fn ruler(scene: &Scene, scale: Scale, largest: u32, canvas: &mut Canvas) {
    let &Geometry { left, separator, ceiling, .. } = canvas.geometry;
    let has_minor_marks = scale.height(10) >= 2;
    let step = if has_minor_marks { 10 } else { 50 };
    let mut below = i32::MAX;
    for bytes in (0..largest.min(1000) + 50).step_by(step) {
        let y = separator - scale.height(bytes);
        if (ceiling..below).contains(&y) {
            let color = if bytes % 50 == 0 { scene.options.palette.ruler } else { GREY };
            canvas.rect(Part::Ruler, [left - 4, y, 4, 1], color);
        }
        below = y;
    }
}

/// The bytes at the top of every other row, up to the largest packet.
fn numbered_ruler(scale: Scale, largest: u32, canvas: &mut Canvas) {
    let &Geometry { left, separator, font, .. } = canvas.geometry;
    let step = 2 * font.line_height;
    let top = (scale.height(largest) + step).min(separator).min(32 * step);
    for height in (step..=top).step_by(step as usize) {
        let bytes = (f64::from(height) * scale.bytes_per_pixel) as u64;
        let line = Line::new(bytes);
        let x = left - 1 - font.width(line.characters());
        canvas.text(Part::Ruler, [x, separator - height], GREY, line);
    }
}

/// Labels the packets above `threshold`, largest first, where nothing is in the way.
fn labels(scene: &Scene, scale: Scale, threshold: u32, canvas: &mut Canvas) {
    let geometry = canvas.geometry;
    let &Geometry { left, right, separator, ceiling, font, .. } = geometry;
    let visible = || {
        let sizes = scene.history.packets.newest_first().map(|column| column.arrived_bytes());
        geometry.columns().zip(sizes).filter_map(|(x, bytes)| Some((bytes?, x)))
    };
    let (mut large, mut count) = ([(0, 0); MAX_LABELS], 0);
    for (slot, packet) in large.iter_mut().zip(visible().filter(|&(bytes, _)| bytes > threshold)) {
        *slot = packet;
        count += 1;
    }
    let large = &mut large[..count];
    large.sort_unstable_by(|a, b| b.cmp(a));

    let (mut placed, mut placed_count) = ([[0; 3]; MAX_LABELS], 0);
    for (rank, &(bytes, column)) in large.iter().enumerate() {
        let line = Line::new(bytes);
        let width = font.width(line.characters());
        let x = (column - width / 2).min(right - width).max(left);
        let dot = separator - scale.height(bytes);
        let y = if geometry.is_cells {
            (dot.div_euclid(font.line_height) - 1) * font.line_height
        } else {
            dot - font.line_height - 1
        };
        let y = y.max(ceiling);
        let crosses_column = large[..rank].iter().any(|(_, other)| (x..x + width).contains(other));
        let crosses_label = placed[..placed_count].iter().any(|&[start, end, top]| {
            let gap = font.width(1);
            x < end + gap && start < x + width + gap && (top - y).abs() < font.line_height
        });
        let has_room = x + width <= right && y + font.line_height <= separator;
        if has_room && !crosses_column && !crosses_label {
            canvas.text(Part::SizeLabel, [x, y], WHITE, line);
            placed[placed_count] = [x, x + width, y];
            placed_count += 1;
        }
    }
}
