//! Runs the egui painter with no window, and holds its triangles against the raster painter.

use egui::epaint::{ImageData, Primitive};
use egui::{Color32, ColorImage, Context, Pos2, RawInput, Rect, vec2};
use tickscope_graph::paint::raster::Picture;
use tickscope_graph::{DrawList, Options, paint};
use tickscope_model::{ConnectionId, Micros};

use crate::traffic;

const SIZE: [usize; 2] = [1920, 1080];

/// What a GPU would make of one frame of egui, over black; and the list that was painted.
fn render(density: f32) -> (ColorImage, DrawList) {
    let (mut feed, mut overlay) = tickscope_graph::live();
    traffic::Busy::open(ConnectionId(0), &mut feed).run(Micros::from_secs(10), &mut feed);

    let (context, mut list) = (Context::default(), DrawList::default());
    let points = vec2(SIZE[0] as f32, SIZE[1] as f32) / density;
    let mut input = RawInput {
        screen_rect: Some(Rect::from_min_size(Pos2::ZERO, points)),
        ..RawInput::default()
    };
    input.viewports.entry(input.viewport_id).or_default().native_pixels_per_point = Some(density);
    let mut output = context.run_ui(input, |_| {
        list = overlay
            .draw(None, &Options::default().with_level(4), paint::egui::screen(&context))
            .clone();
        paint::egui::paint(&context, &list);
    });
    let ImageData::Color(atlas) =
        output.textures_delta.set.values().flatten().last().unwrap().image.clone();
    output.textures_delta.clear();

    let mut screen = ColorImage::filled(SIZE, Color32::BLACK);
    for clipped in context.tessellate(output.shapes, density) {
        let Primitive::Mesh(mesh) = clipped.primitive else { panic!("not a mesh") };
        // Rectangles and glyphs alike are upright quads.
        for quad in mesh.vertices.chunks(4) {
            let (first, last) = (quad[0], quad[3]);
            let (from, to) = ((first.pos * density).round(), (last.pos * density).round());
            for (x, y) in (from.y as usize..to.y as usize)
                .flat_map(|y| (from.x as usize..to.x as usize).map(move |x| (x, y)))
            {
                let along = (vec2(x as f32 + 0.5, y as f32 + 0.5) - from.to_vec2()) / (to - from);
                let texel =
                    (first.uv + (last.uv - first.uv) * along).to_vec2() * atlas.source_size();
                let coverage = atlas[(texel.x as usize, texel.y as usize)].a();
                screen[(x, y)] = screen[(x, y)].blend(first.color.gamma_multiply_u8(coverage));
            }
        }
    }
    (screen, list)
}

#[test]
fn egui_paints_each_rectangle_on_its_pixels_and_each_text_in_its_room() {
    for density in [1.0, 1.5, 2.0] {
        let (screen, list) = render(density);
        crate::save(&format!("egui-{density}"), SIZE, |x, y| {
            [0, 1, 2].map(|it| screen[(x, y)][it])
        });
        let mut rects_only = Picture::new(SIZE[0] as u32, SIZE[1] as u32, [0, 0, 0, 255]);
        let mut rects = list.clone();
        rects.texts.clear();
        rects_only.paint(&rects);
        assert!(list.rects.len() > 2000 && list.texts.len() > 20);

        let mut inked = vec![0; list.texts.len()];
        for (index, (ours, theirs)) in
            screen.pixels().iter().zip(rects_only.rgba().chunks(4)).enumerate()
        {
            if (0..3).all(|channel| ours[channel].abs_diff(theirs[channel]) <= 2) {
                continue;
            }
            // A shadow or a descender may stick out a little.
            let (x, y, slack) = ((index % SIZE[0]) as i32, (index / SIZE[0]) as i32, 3);
            let text = list.texts.iter().position(|text| {
                (-slack..list.font.width(text.line.characters()) + slack).contains(&(x - text.x))
                    && (-slack..list.font.line_height + slack).contains(&(y - text.y))
            });
            inked[text.unwrap_or_else(|| {
                panic!("density {density}: {ours:?} at {x},{y} is not {theirs:?}")
            })] += 1;
        }
        for (text, inked) in list.texts.iter().zip(inked) {
            assert!(
                inked > 10 * text.line.characters(),
                "density {density}: {text:?} has {inked} pixels"
            );
        }
    }
}
