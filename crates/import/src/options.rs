/// What the user knows about a file and the file does not say. Each format takes what concerns it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {}
