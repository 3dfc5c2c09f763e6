use tickscope_model::text::printable;
use tickscope_model::{Category, CategoryStyle};

use crate::palette::Palette;
use crate::{Color, Line};

/// The most characters of a name that the legend shows.
const NAME_LENGTH: usize = 16;

/// The categories of a recording: which are used, and what the game calls them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Categories {
    names: [Option<Line>; Category::COUNT],
    colors: [Option<[u8; 3]>; Category::COUNT],
    /// A bit for each that some packet had.
    used: u32,
}

impl Categories {
    pub fn style(&mut self, style: &CategoryStyle) {
        let index = style.category.index();
        self.names[index] = Some(Line::new(printable(&style.name)).cut(NAME_LENGTH));
        self.colors[index] = style.color;
    }

    pub fn note_use(&mut self, categories: &[(Category, u32)]) {
        categories.iter().for_each(|(category, _)| self.used |= 1 << category.index());
    }

    pub fn count_used(&self) -> usize {
        self.used.count_ones() as usize
    }

    pub fn color(&self, index: usize, palette: &Palette) -> Color {
        palette.category(index, self.colors[index])
    }

    /// Those that are used or named, in stacking order. A game that names none gets all ten
    /// standard ones.
    pub fn legend(&self) -> impl Iterator<Item = (usize, Line)> {
        let names_none = self.names.iter().all(Option::is_none);
        self.names.iter().enumerate().filter_map(move |(index, &name)| {
            let is_used = self.used & (1 << index) != 0;
            let category = Category::from_index(index)?;
            let is_shown = is_used || names_none && category.standard_name().is_some();
            let name = name.or_else(|| is_shown.then(|| Line::new(category)));
            Some((index, name?))
        })
    }
}
