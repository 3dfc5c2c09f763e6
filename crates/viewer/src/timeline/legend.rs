//! The categories' names and colours, so that the timeline agrees with the net graph beside it.

use std::collections::BTreeMap;

use serde::Serialize;
use tickscope_graph::{DrawList, NetGraph, Options, Part, Screen};
use tickscope_model::{
    Category, CategoryStyle, ConnectionId, ConnectionInfo, Event, EventKind, Micros, Role, Sink,
};

#[derive(Debug, Serialize)]
pub struct Key {
    name: String,
    /// As CSS takes it.
    color: String,
}

/// Every category by its index, given the styles that the game recorded. The colours are read from
/// a graph's own legend, so that they are chosen in one place.
pub fn of(styles: &BTreeMap<usize, CategoryStyle>) -> BTreeMap<usize, Key> {
    let style =
        |index| styles.get(&index).cloned().or_else(|| Category::from_index(index).map(plain));
    let styles: Vec<_> = (0..Category::COUNT).filter_map(style).collect();

    let (mut graph, mut list) = (NetGraph::default(), DrawList::default());
    let open = EventKind::Open(ConnectionInfo::new(Role::Client, ""));
    for kind in styles.iter().cloned().map(EventKind::Category).chain([open]) {
        graph.event(&Event::new(Micros::ZERO, ConnectionId(0), kind));
    }
    graph.draw(None, &Options::default().with_level(3), Screen::new(1920, 1080), &mut list);

    let swatches = list.rects.iter().filter(|rect| rect.part == Part::Legend);
    let keys = swatches.map(|swatch| {
        let (index, [red, green, blue, _]) = (usize::from(swatch.category), swatch.color);
        let color = format!("#{red:02x}{green:02x}{blue:02x}");
        (index, Key { name: styles[index].name.clone(), color })
    });
    keys.collect()
}

fn plain(category: Category) -> CategoryStyle {
    CategoryStyle { category, name: category.to_string(), color: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_category_has_the_net_graphs_colour_or_the_games() {
        let mut terrain = plain(Category::custom(1));
        (terrain.name, terrain.color) = ("terrain".to_owned(), Some([1, 2, 171]));
        let keys = of(&[(11, terrain)].into());
        assert_eq!(keys.len(), Category::COUNT);
        assert_eq!(
            [2, 10, 11].map(|index| (keys[&index].name.as_str(), keys[&index].color.as_str())),
            [("entities", "#ff0000"), ("custom0", "#ff00ff"), ("terrain", "#0102ab")]
        );
    }
}
