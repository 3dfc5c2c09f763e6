//! The display settings. Register [`ALL`] in a table, and read it with [`Options::from_settings`].

use tickscope_model::CategoryStyle;
use tickscope_model::settings::{Setting, Settings};

use crate::Color;
use crate::palette::{self, Palette};

macro_rules! settings {
    ($($id:ident = $make:ident($($argument:expr),*): $help:literal;)*) => {
        $(
            #[doc = $help]
            pub const $id: Setting = Setting::$make($($argument,)* $help);
        )*
        /// Every display setting.
        pub const ALL: &[Setting] = &[$($id),*];
    };
}

settings! {
    LEVEL = integer("net_graph", 0, 0..=4):
        "0 off, 1 text, 2 adds the graphs, 3 the legend, loss and choke, 4 the server's row";
    HEIGHT = integer("net_graphheight", 64, 0..=4096):
        "Least height of the text and latency panel, in pixels";
    LATENCY_RANGE = integer("net_graphmsecs", 400, 50..=60_000):
        "Latency at the full height of its graph, in milliseconds";
    POSITION = integer("net_graphpos", 1, 0..=65_536):
        "0 left, 1 right, 2 centre, or more for the left edge in pixels";
    PROPORTIONAL_FONT = flag("net_graphproportionalfont", true):
        "Grow the font with the screen";
    SHOW_INTERPOLATION = flag("net_graphshowinterp", true):
        "Show the interpolation strip";
    SHOW_LATENCY = flag("net_graphshowlatency", true):
        "Plot latency; when off, its marks lie on the baseline";
    SOLID = flag("net_graphsolid", true):
        "Fill drop bars and the interpolation strip; when off, draw only their tips";
    TEXT = flag("net_graphtext", true):
        "Show the rows of text and the legend";
    BYTES_PER_PIXEL = number("net_scale", 5.0, 0.1..=100_000.0):
        "Bytes of payload to a pixel";
    SHOW_MARGIN = flag("net_graphshowmargin", false):
        "Show the margin with which inputs reach the server, and those it missed";
    PALETTE = choice("net_graphpalette", "classic", &["classic", "colorblind"]):
        "The graph's colours";
    ZOOM = integer("net_graphzoom", 0, 0..=8):
        "Screen pixels to one of the graph's; 0 follows the display";
    ONLY_WHEN_POOR = flag("net_graphauto", false):
        "Show the graph only while the connection is poor";
    POOR_PING = integer("net_graphautoping", 150, 1..=60_000):
        "The round trip, in milliseconds, from which a connection is poor";
    POOR_PERCENT = number("net_graphautopercent", 5.0, 0.1..=100.0):
        "The share of packets, frames or inputs in trouble from which a connection is poor";
}

/// The display settings, as the layout reads them. The default is that of each setting, so the
/// graph is off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    pub(crate) level: u8,
    pub(crate) height: i32,
    pub(crate) latency_range_ms: i32,
    pub(crate) position: i32,
    pub(crate) proportional_font: bool,
    pub(crate) show_interpolation: bool,
    pub(crate) show_latency: bool,
    pub(crate) solid: bool,
    pub(crate) text: bool,
    pub(crate) bytes_per_pixel: f64,
    pub(crate) show_margin: bool,
    pub(crate) palette: &'static Palette,
    pub(crate) zoom: i32,
    pub(crate) only_when_poor: bool,
    pub(crate) poor_ping_ms: f64,
    pub(crate) poor_share: f64,
}

impl Options {
    /// What `table` says now. This does not allocate, so it can run in each frame.
    pub fn from_settings(table: &Settings) -> Self {
        let is_classic = table.number(&PALETTE) == 0.0;
        Self {
            level: table.number(&LEVEL) as u8,
            height: table.number(&HEIGHT) as i32,
            latency_range_ms: table.number(&LATENCY_RANGE) as i32,
            position: table.number(&POSITION) as i32,
            proportional_font: table.flag(&PROPORTIONAL_FONT),
            show_interpolation: table.flag(&SHOW_INTERPOLATION),
            show_latency: table.flag(&SHOW_LATENCY),
            solid: table.flag(&SOLID),
            text: table.flag(&TEXT),
            bytes_per_pixel: table.number(&BYTES_PER_PIXEL),
            show_margin: table.flag(&SHOW_MARGIN),
            palette: if is_classic { &palette::CLASSIC } else { &palette::COLOR_BLIND },
            zoom: table.number(&ZOOM) as i32,
            only_when_poor: table.flag(&ONLY_WHEN_POOR),
            poor_ping_ms: table.number(&POOR_PING),
            poor_share: table.number(&POOR_PERCENT) / 100.0,
        }
    }

    /// The same at `level`, from 0 to 4.
    #[must_use]
    pub fn with_level(self, level: u8) -> Self {
        Self { level: level.min(4), ..self }
    }

    /// The same while the player holds the graph's key: it shows, and at level 2 if it was off.
    #[must_use]
    pub fn held(self) -> Self {
        Self { level: if self.level == 0 { 2 } else { self.level }, only_when_poor: false, ..self }
    }

    /// The colour in which the graph draws a category.
    #[doc(hidden)]
    pub fn category_color(&self, style: &CategoryStyle) -> Color {
        self.palette.category(style.category.index(), style.color)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::from_settings(&Settings::default())
    }
}
