use crate::Font;

/// What the graph is laid out on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Screen {
    pub(crate) width: i32,
    pub(crate) height: i32,
    pub(crate) density: f32,
    pub(crate) font: Option<Font>,
    pub(crate) least_advance: f32,
    pub(crate) is_cells: bool,
}

impl Screen {
    /// The pixels from top to bottom of one character on a screen of [`Self::cells`]: as many as
    /// Unicode's block characters can tell apart.
    pub const CELL_HEIGHT: i32 = 8;
    const MAX_SIDE: u32 = 1 << 16;

    /// A screen of so many physical pixels.
    pub fn new(width: u32, height: u32) -> Self {
        Self {
            width: width.min(Self::MAX_SIDE) as i32,
            height: height.min(Self::MAX_SIDE) as i32,
            density: 1.0,
            font: None,
            least_advance: 0.0,
            is_cells: false,
        }
    }

    /// A grid of characters, such as a terminal. Each is 1 pixel wide and [`Self::CELL_HEIGHT`] high.
    /// The graph takes the whole grid, and no text lies over a plot.
    pub fn cells(columns: u16, rows: u16) -> Self {
        let height = u32::from(rows) * Self::CELL_HEIGHT as u32;
        Self { is_cells: true, ..Self::new(columns.into(), height) }
    }

    /// The same screen with this many physical pixels to a point, such as 2 on a Retina display.
    #[must_use]
    pub fn with_density(self, density: f32) -> Self {
        Self { density, ..self }
    }

    /// The same screen for a renderer whose font is hard to read with characters narrower than this,
    /// before any magnifying.
    #[must_use]
    pub fn with_least_advance(self, least_advance: f32) -> Self {
        Self { least_advance, ..self }
    }

    /// The same screen for a renderer whose font has only one size.
    #[must_use]
    pub fn with_font(self, font: Font) -> Self {
        let advance = if font.advance.is_nan() { 1.0 } else { font.advance.clamp(1.0, 256.0) };
        let font = Font { advance, line_height: font.line_height.clamp(1, 512) };
        Self { font: Some(font), ..self }
    }
}
