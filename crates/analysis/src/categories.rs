use tickscope_model::{Category, CategoryStyle};

/// The names of a recording's categories.
#[derive(Clone, Debug, Default)]
pub(crate) struct CategoryNames([Option<String>; Category::COUNT]);

impl CategoryNames {
    pub fn define(&mut self, style: &CategoryStyle) {
        self.0[style.category.index()] = Some(style.name.clone());
    }

    pub fn get(&mut self, category: Category) -> &str {
        self.0[category.index()].get_or_insert_with(|| category.to_string())
    }
}
