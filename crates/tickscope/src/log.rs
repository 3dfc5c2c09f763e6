//! Log lines go where the host already logs.

use std::io::{self, Write};
use std::sync::mpsc::Sender;

use rustc_hash::FxHashMap;
use tickscope_model::text::printable;
use tickscope_model::{ConnectionId, Event, EventKind, Level, Note};

/// Takes a log line.
pub(crate) type Destination = Box<dyn FnMut(Level, &str) + Send>;

/// Carries tickscope's own messages to the drain, which logs and records them as any others.
#[derive(Clone)]
pub(crate) struct Notices(pub Sender<Note>);

impl Notices {
    pub fn send(&self, level: Level, text: String) {
        // With the drain gone there is no log.
        let _ = self.0.send(Note { level: Some(level), text });
    }

    pub fn warn(&self, text: String) {
        self.send(Level::Warning, text);
    }
}

/// Passes the notes that have a level to the host, each as one line that names its connection.
pub(crate) struct Log {
    destination: Destination,
    names: FxHashMap<ConnectionId, String>,
}

impl Log {
    pub fn new(destination: Option<Destination>) -> Self {
        let destination = destination.unwrap_or_else(|| Box::new(to_host));
        Self { destination, names: FxHashMap::default() }
    }

    #[inline]
    pub fn event(&mut self, event: &Event) {
        match (&event.kind, event.connection) {
            (EventKind::Open(info), Some(id)) => drop(self.names.insert(id, info.name.clone())),
            (EventKind::Note(Note { level: Some(level), text }), connection) => {
                let line = match connection.and_then(|id| self.names.get(&id)) {
                    Some(name) => &format!("{name}: {text}"),
                    None => text,
                };
                (self.destination)(*level, &printable(line));
            }
            _ => {}
        }
    }

    /// No more can be logged of this connection.
    pub fn forget(&mut self, connection: ConnectionId) {
        self.names.remove(&connection);
    }
}

/// The host may set its logger up at any time, so this asks for each line.
fn to_host(level: Level, line: &str) {
    let is_none = |dispatch: &tracing::Dispatch| dispatch.is::<tracing::subscriber::NoSubscriber>();
    if !tracing::dispatcher::get_default(is_none) {
        match level {
            Level::Debug => tracing::debug!(target: "tickscope", "{line}"),
            Level::Notify => tracing::info!(target: "tickscope", "{line}"),
            Level::Warning => tracing::warn!(target: "tickscope", "{line}"),
            Level::Error | Level::Exception => tracing::error!(target: "tickscope", "{line}"),
        }
    } else if log::max_level() != log::LevelFilter::Off {
        let level = match level {
            Level::Debug => log::Level::Debug,
            Level::Notify => log::Level::Info,
            Level::Warning => log::Level::Warn,
            Level::Error | Level::Exception => log::Level::Error,
        };
        log::log!(target: "tickscope", level, "{line}");
    } else {
        // One write, so that lines of other threads do not cut in.
        let _ = io::stderr().write_all(format!("tickscope {}: {line}\n", level.name()).as_bytes());
    }
}
