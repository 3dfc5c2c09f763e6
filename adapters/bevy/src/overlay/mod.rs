//! The net graph in Bevy's UI: one image for its rectangles, of which there are too many to lay out
//! as nodes in every frame, and a node for each line of text.

mod canvas;

use bevy::image::ImageSampler;
use bevy::picking::Pickable;
use bevy::prelude::*;
use bevy::text::LineHeight;
use bevy::ui::{UiSystems, widget::TextShadow};
use tickscope::graph::{DrawList, Options, Overlay, Screen};

use crate::{Recorded, TickscopeSettings};

/// The advance of Bevy's default font, for a size of 1.
const ADVANCE: f32 = 0.6;

/// Put this on a connection's entity, and the net graph shows that connection. Otherwise it shows
/// the oldest.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Graphed;

/// The node that covers the screen and holds the net graph. Give it a `UiTargetCamera` to choose
/// its window.
#[derive(Component, Debug)]
#[non_exhaustive]
pub struct NetGraphRoot;

#[derive(Resource)]
struct Painter {
    overlay: Overlay,
    /// What is on the screen, and the physical pixels to one of the UI's.
    list: DrawList,
    scale: f32,
    root: Entity,
    plots: Entity,
    image: Handle<Image>,
    lines: Vec<Entity>,
}

pub(crate) fn add(app: &mut App, overlay: Overlay) {
    let world = app.world_mut();
    // A headless app has no images.
    let Some(mut images) = world.get_resource_mut::<Assets<Image>>() else { return };
    let image = images.add(Image { sampler: ImageSampler::nearest(), ..Image::transparent() });
    let screen = Node { width: percent(100), height: percent(100), ..place(Vec2::ZERO) };
    let name = Name::new("Net graph");
    let root = (NetGraphRoot, name, screen, GlobalZIndex(i32::MAX - 1), Pickable::IGNORE);
    let root = world.spawn(root).id();
    let plots = (ImageNode::new(image.clone()), hidden(), Pickable::IGNORE, ChildOf(root));
    let plots = world.spawn(plots).id();
    let (list, lines) = default();
    let changed = resource_changed::<Painter>;
    app.insert_resource(Painter { overlay, list, scale: 1.0, root, plots, image, lines })
        .add_systems(
            PostUpdate,
            (lay_out, (paint_plots, paint_lines).run_if(changed))
                .chain()
                .before(UiSystems::Prepare)
                .before(bevy::asset::AssetEventSystems),
        );
}

fn place(corner: Vec2) -> Node {
    Node {
        position_type: PositionType::Absolute,
        left: px(corner.x),
        top: px(corner.y),
        ..default()
    }
}

fn hidden() -> Node {
    Node { display: Display::None, ..default() }
}

fn lay_out(
    mut painter: ResMut<Painter>,
    settings: Res<TickscopeSettings>,
    roots: Query<&ComputedNode, With<NetGraphRoot>>,
    connections: Query<(&Recorded, Has<Graphed>)>,
) {
    let Ok(root) = roots.get(painter.root) else { return };
    let scale = root.inverse_scale_factor().recip();
    let screen = Screen::new(root.size().x as u32, root.size().y as u32).with_density(scale);
    let chosen = connections.iter().min_by_key(|(it, graphed)| (!graphed, it.id().0));
    let mut options = Options::from_settings(&settings);
    if chosen.is_none() {
        options = options.with_level(0);
    }
    let Painter { overlay, list, scale: painted_scale, .. } = painter.bypass_change_detection();
    let drawn = overlay.draw(chosen.map(|(it, _)| it.id()), &options, screen);
    if drawn != list || scale != *painted_scale {
        list.rects.clone_from(&drawn.rects);
        list.texts.clone_from(&drawn.texts);
        (list.font, *painted_scale) = (drawn.font, scale);
        painter.set_changed();
    }
}

fn paint_plots(
    painter: Res<Painter>,
    mut images: ResMut<Assets<Image>>,
    mut nodes: Query<&mut Node>,
) {
    let Ok(mut node) = nodes.get_mut(painter.plots) else { return };
    let Some(bounds) = canvas::bounds(&painter.list.rects) else {
        node.set_if_neq(hidden());
        return;
    };
    let Some(mut image) = images.get_mut(&painter.image) else { return };
    let extent = &mut image.texture_descriptor.size;
    (extent.width, extent.height) = bounds.size().as_uvec2().into();
    canvas::paint(&painter.list.rects, bounds, image.data.get_or_insert_default());
    let size = bounds.size().as_vec2() / painter.scale;
    let corner = place(bounds.min.as_vec2() / painter.scale);
    node.set_if_neq(Node { width: px(size.x), height: px(size.y), ..corner });
}

type Line<'a> =
    (&'a mut Node, &'a mut Text, &'a mut TextColor, &'a mut TextFont, &'a mut LineHeight);

fn paint_lines(mut painter: ResMut<Painter>, mut nodes: Query<Line>, mut commands: Commands) {
    let Painter { list, scale, root, lines, .. } = painter.bypass_change_detection();
    let font = TextFont::from_font_size(list.font.advance / ADVANCE / *scale);
    let height = LineHeight::Px(list.font.line_height as f32 / *scale);
    for (index, text) in list.texts.iter().enumerate() {
        let (words, [red, green, blue, alpha]) = (text.line.as_str(), text.color);
        let color = TextColor(Color::srgba_u8(red, green, blue, alpha));
        let node = place(IVec2::new(text.x, text.y).as_vec2() / *scale);
        let Some(&line) = lines.get(index) else {
            let shadow = TextShadow { offset: Vec2::ONE, color: Color::BLACK };
            let look = (color, font.clone(), height, shadow, TextLayout::no_wrap());
            let line = (Text::new(words), node, look, Pickable::IGNORE, ChildOf(*root));
            lines.push(commands.spawn(line).id());
            continue;
        };
        let Ok((mut old_node, mut old_words, mut old_color, mut old_font, mut old_height)) =
            nodes.get_mut(line)
        else {
            continue;
        };
        old_node.set_if_neq(node);
        old_color.set_if_neq(color);
        old_font.set_if_neq(font.clone());
        old_height.set_if_neq(height);
        if old_words.0 != words {
            words.clone_into(&mut old_words.0);
        }
    }
    for &spare in lines.iter().skip(list.texts.len()) {
        if let Ok((mut node, ..)) = nodes.get_mut(spare) {
            node.set_if_neq(hidden());
        }
    }
}
