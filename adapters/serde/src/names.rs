use rustc_hash::FxHashMap;
use tickscope::{Label, LabelKind};

/// Serde's names as labels. They are found by address, so that no text is compared or hashed.
#[derive(Debug, Default)]
pub(crate) struct Names(FxHashMap<(usize, usize, LabelKind), Label>);

impl Names {
    #[inline]
    pub fn label(&mut self, kind: LabelKind, name: &'static str) -> &Label {
        let key = (name.as_ptr().addr(), name.len(), kind);
        self.0.entry(key).or_insert_with(|| Label::new(kind, name))
    }

    pub fn of_type<T: ?Sized>(&mut self) -> Label {
        let (name, kind) = (std::any::type_name::<T>(), LabelKind::Message);
        let key = (name.as_ptr().addr(), name.len(), kind);
        let shortened = || Label::named(kind, &short_type_name(name), None);
        self.0.entry(key).or_insert_with(shortened).clone()
    }
}

/// A name from [`std::any::type_name`] without its paths, references and lifetimes, so that it is
/// the same in a server's and a client's build.
fn short_type_name(name: &str) -> String {
    let plain = ["&mut ", "&", "'_, ", "<'_>"]
        .iter()
        .fold(name.to_owned(), |name, noise| name.replace(noise, ""));
    plain
        .split_inclusive(['<', '>', '(', ')', '[', ']', ',', ';', ' '])
        .filter_map(|path| path.rsplit("::").next())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_types_name_loses_its_paths_references_and_lifetimes() {
        assert_eq!(short_type_name("&alloc::vec::Vec<game::Chat<'_>>"), "Vec<Chat>");
    }
}
