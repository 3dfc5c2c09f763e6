//! What the user knows about a file and the file does not say.

use tickscope_import::Options;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct ImportFlags {}

impl ImportFlags {
    pub fn options(&self) -> Options {
        Options::default()
    }
}
