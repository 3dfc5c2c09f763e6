use bevy::prelude::*;

/// The order of the plugin's systems in `Last`.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ending {
    Transports,
    Frame,
    Recording,
}
