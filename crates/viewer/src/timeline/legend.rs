//! The categories' names and colours, so that the timeline agrees with the net graph beside it.

use std::collections::BTreeMap;

use serde::Serialize;
use tickscope_graph::Options;
use tickscope_model::{Category, CategoryStyle};

#[derive(Debug, Serialize)]
pub struct Key {
    name: String,
    /// As CSS takes it.
    color: String,
}

/// Every category by its index, given the styles that the game recorded.
pub fn of(styles: &BTreeMap<usize, CategoryStyle>) -> BTreeMap<usize, Key> {
    let graph = Options::default();
    let key = |category: Category| {
        let style = styles.get(&category.index()).cloned().unwrap_or_else(|| plain(category));
        let [red, green, blue, _] = graph.category_color(&style);
        (
            category.index(),
            Key { name: style.name, color: format!("#{red:02x}{green:02x}{blue:02x}") },
        )
    };
    (0..Category::COUNT).filter_map(Category::from_index).map(key).collect()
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
