use std::io;
use std::sync::atomic::AtomicIsize;
use std::sync::{Arc, Mutex};

use tickscope_model::{
    Category, CategoryStyle, Event, EventKind, Level, Micros, RecordingInfo, Sink, Tier,
};

use crate::output::{Live, Output};
use crate::scope::{Arrivals, Shared, Switches};
use crate::{Drain, Scope};

/// Sets up a [`Scope`].
#[must_use]
pub struct ScopeBuilder {
    tier: Tier,
    values: bool,
    payloads: bool,
    level: Level,
    buffer_bytes: usize,
    info: RecordingInfo,
    categories: Vec<CategoryStyle>,
    outputs: Vec<Box<dyn Output>>,
}

impl Default for ScopeBuilder {
    fn default() -> Self {
        Self {
            tier: Tier::Fields,
            values: true,
            payloads: false,
            level: Level::default(),
            buffer_bytes: 8 << 20,
            info: RecordingInfo { source: "recorder".to_owned(), ..RecordingInfo::default() },
            categories: Vec::new(),
            outputs: Vec::new(),
        }
    }
}

impl ScopeBuilder {
    /// The tier of new connections. The default is the highest that the build has.
    pub fn tier(self, tier: Tier) -> Self {
        Self { tier, ..self }
    }

    /// Whether the fields tier records values as well as widths. It does by default.
    pub fn values(self, values: bool) -> Self {
        Self { values, ..self }
    }

    /// Whether packets' bytes are recorded, for the hex view. They are not by default.
    pub fn payloads(self, payloads: bool) -> Self {
        Self { payloads, ..self }
    }

    /// The lowest level that is logged. The default is `Notify`.
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// The size of each recorder's buffer, 8 MiB by default. It must hold all that one thread
    /// records between two runs of the drain.
    pub fn buffer_bytes(self, buffer_bytes: usize) -> Self {
        Self { buffer_bytes, ..self }
    }

    /// Tags the recording, such as with `build`, `map` or `region`.
    pub fn tag(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.info.tags.push((name.into(), value.into()));
        self
    }

    /// The wall clock, since the Unix epoch, when the times that the game passes in were zero.
    /// [`Self::build`] takes the present unless this is given.
    pub fn origin(mut self, since_epoch: Micros) -> Self {
        self.info.origin = Some(since_epoch);
        self
    }

    /// Names a net graph category, and perhaps gives its colour.
    pub fn category(
        mut self,
        category: Category,
        name: impl Into<String>,
        color: Option<[u8; 3]>,
    ) -> Self {
        self.categories.push(CategoryStyle { category, name: name.into(), color });
        self
    }

    /// Adds a live view, such as the net graph. It gets the events of every tier, on the thread
    /// that drains the scope.
    pub fn sink(mut self, sink: impl Sink + Send + 'static) -> Self {
        self.outputs.push(Box::new(Live(sink)));
        self
    }

    /// Starts the recording, with a background thread that writes it.
    #[cfg(feature = "background")]
    pub fn build(mut self) -> io::Result<Scope> {
        let present = std::time::UNIX_EPOCH.elapsed().ok().map(Micros::from);
        self.info.origin = self.info.origin.or(present);
        let (mut scope, drain) = self.manual()?;
        scope.background = Some(Arc::new(crate::background::Background::start(drain)?));
        Ok(scope)
    }

    /// Starts the recording with no thread: the host runs the [`Drain`], say once a frame. This suits
    /// simulations that outrun the clock, and platforms without threads.
    pub fn manual(self) -> io::Result<(Scope, Drain)> {
        let definitions = std::iter::once(EventKind::Recording(self.info))
            .chain(self.categories.into_iter().map(EventKind::Category))
            .map(|kind| Event::global(Micros::ZERO, kind))
            .collect();
        let shared = Arc::new(Shared {
            switches: Arc::new(Switches {
                default_tier: (self.tier as u8).into(),
                values: self.values.into(),
                payloads: self.payloads.into(),
                level: (self.level as u8).into(),
                connections_at_fields: AtomicIsize::new(0),
            }),
            buffer_bytes: self.buffer_bytes,
            arrivals: Mutex::new(Arrivals { definitions, ..Arrivals::default() }),
            roster: Mutex::default(),
            #[cfg(feature = "background")]
            started: std::time::Instant::now(),
        });
        let drain = Drain::new(Arc::clone(&shared), self.outputs);
        let scope = Scope {
            shared,
            #[cfg(feature = "background")]
            background: None,
        };
        Ok((scope, drain))
    }
}
