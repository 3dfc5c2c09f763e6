//! Settings, as people type them.

#[path = "../../crates/tickscope/src/settings/file.rs"]
mod parser;

use std::sync::LazyLock;

use tickscope::{ConnectionInfo, Micros, Role};
use tickscope_import::{SequenceField, ServerAddress, TickRate};
use tickscope_model::settings::Settings;

use crate::game;

/// A `tickscope.toml`. No scope is built from it, since it may name any folder to write to.
pub fn file(data: &[u8]) {
    static TABLE: LazyLock<Settings> = LazyLock::new(|| {
        let builder = game::builder().settings(tickscope::graph::settings::ALL);
        builder.manual().expect("the defaults are valid").0.settings()
    });
    let Some(text) = parser::decode(data.to_vec()) else { return };
    let mut table = TABLE.clone();
    for (name, value) in parser::entries(&text).filter_map(|(_, entry)| entry.ok()) {
        let _said = table.set(name, &value).map(|it| it.to_string()).map_err(|it| it.to_string());
    }
}

/// A console line, and the same text as the value of each flag that has a parser of its own.
pub fn console(data: &[u8]) {
    let line = String::from_utf8_lossy(data);
    let (scope, drain) = game::builder().manual().expect("the defaults are valid");
    let _connection = scope.connect(Micros::ZERO, ConnectionInfo::new(Role::Server, "alice"));
    scope.complete(&line);
    let _ = scope.console(&line);
    let _ = scope.settings().assign(&line);
    game::end(drain);

    let _ = line.parse::<tickscope_arena::linksim::Conditions>().map(|faults| faults.to_string());
    let _ = (line.parse::<SequenceField>(), line.parse::<ServerAddress>());
    let _ = line.parse::<TickRate>();
}
