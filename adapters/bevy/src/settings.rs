use std::ops::Deref;

use bevy::prelude::*;
use tickscope::model::settings::{Applied, SettingError, Settings};
use tickscope::{ConsoleError, Scope};

/// All of tickscope's settings. The resource counts as changed whoever changed one: a system, the
/// game's console or the live link.
///
/// ```
/// # use bevy::prelude::*;
/// # use tickscope_bevy::TickscopeSettings;
/// fn show_the_graph(mut settings: ResMut<TickscopeSettings>) -> Result {
///     settings.set("net_graph", 4)?;
///     Ok(())
/// }
/// ```
#[derive(Resource, Debug)]
pub struct TickscopeSettings {
    scope: Scope,
    table: Settings,
}

impl TickscopeSettings {
    pub(crate) fn new(scope: &Scope) -> Self {
        Self { scope: scope.clone(), table: scope.settings() }
    }

    /// Changes a setting at once. A number out of range is clamped.
    pub fn set(&mut self, name: &str, value: impl ToString) -> Result<Applied, SettingError> {
        self.scope.set(name, value).inspect(|_| _ = self.refresh())
    }

    /// Runs a line that a player typed, such as `net_graph 3`, and gives the reply.
    pub fn console(&mut self, line: &str) -> Result<String, ConsoleError> {
        self.scope.console(line).inspect(|_| _ = self.refresh())
    }

    fn refresh(&mut self) -> bool {
        self.scope.refresh_settings(&mut self.table)
    }
}

impl Deref for TickscopeSettings {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.table
    }
}

pub(crate) fn refresh(mut settings: ResMut<TickscopeSettings>) {
    if settings.bypass_change_detection().refresh() {
        settings.set_changed();
    }
}
