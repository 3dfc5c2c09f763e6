use crate::Color;

type Rgb = [u8; 3];

/// Every colour of the graph.
#[derive(Debug, PartialEq)]
pub(crate) struct Palette {
    /// The ten standard categories, then the game's own. Later categories start the list again.
    categories: [Rgb; 16],
    /// Whether a colour that the game gave a category wins over this palette's.
    takes_game_colors: bool,
    pub ruler: Color,
    pub baseline: Color,
    pub latency: Color,
    pub choked: Color,
    pub dropped: Color,
    pub skipped: Color,
    pub unrecorded: Color,
    /// The strip's lowest row, and where its rows head for.
    pub interpolation: [Rgb; 2],
    pub extrapolation: [Rgb; 2],
    pub command: Color,
    pub server_slow: Color,
    pub server_stalled: Color,
    pub lerp_under_server_frame: Color,
    pub lerp_under_two_updates: Color,
}

pub(crate) const WHITE: Color = [255, 255, 255, 255];
pub(crate) const TEXT: Color = [229, 229, 178, 255];
pub(crate) const TOTAL: Color = [240, 240, 240, 128];
pub(crate) const GREY: Color = [128, 128, 128, 200];
pub(crate) const COMMAND_HELD: Color = [0, 0, 0, 200];

pub(crate) const CLASSIC: Palette = Palette {
    categories: [
        [0, 0, 255],
        [0, 255, 0],
        [255, 0, 0],
        [255, 255, 0],
        [0, 255, 255],
        [128, 128, 0],
        [0, 128, 128],
        [128, 0, 0],
        [0, 128, 0],
        [0, 0, 128],
        [255, 0, 255],
        [255, 150, 0],
        [150, 110, 255],
        [255, 170, 200],
        [90, 170, 255],
        [160, 110, 60],
    ],
    takes_game_colors: true,
    ruler: [0, 200, 0, 255],
    baseline: [0, 255, 0, 160],
    latency: [63, 255, 63, 232],
    choked: [225, 225, 0, 255],
    dropped: [255, 0, 0, 255],
    skipped: [240, 127, 63, 255],
    unrecorded: [0, 0, 255, 255],
    interpolation: [[63, 0, 100], [0, 63, 255]],
    extrapolation: [[255, 127, 0], [250, 0, 0]],
    command: [255, 255, 0, 255],
    server_slow: [255, 255, 0, 255],
    server_stalled: [255, 31, 31, 255],
    lerp_under_server_frame: [255, 255, 31, 255],
    lerp_under_two_updates: [255, 125, 31, 255],
};

/// Built on the colours of Okabe and Ito: good is blue, and neighbours differ in lightness too.
pub(crate) const COLOR_BLIND: Palette = Palette {
    categories: [
        [0, 114, 178],
        [240, 228, 66],
        [213, 94, 0],
        [86, 180, 233],
        [230, 159, 0],
        [255, 255, 255],
        [0, 158, 115],
        [136, 34, 85],
        [204, 121, 167],
        [51, 34, 136],
        [170, 230, 255],
        [120, 90, 20],
        [255, 200, 200],
        [110, 80, 230],
        [190, 190, 120],
        [0, 90, 80],
    ],
    takes_game_colors: false,
    ruler: [86, 180, 233, 255],
    baseline: [86, 180, 233, 160],
    latency: [86, 180, 233, 232],
    choked: [240, 228, 66, 255],
    dropped: [213, 94, 0, 255],
    skipped: [255, 255, 255, 255],
    unrecorded: [110, 80, 230, 255],
    interpolation: [[0, 60, 120], [0, 114, 178]],
    extrapolation: [[230, 159, 0], [213, 94, 0]],
    command: [240, 228, 66, 255],
    server_slow: [255, 220, 0, 255],
    server_stalled: [230, 100, 0, 255],
    lerp_under_server_frame: [255, 220, 0, 255],
    lerp_under_two_updates: [86, 180, 233, 255],
};

impl Palette {
    pub fn category(&self, index: usize, games: Option<Rgb>) -> Color {
        let own = self.categories[index % self.categories.len()];
        let [red, green, blue] = games.filter(|_| self.takes_game_colors).unwrap_or(own);
        [red, green, blue, 255]
    }
}

/// `step` of `steps` of the way from one colour to another, each channel rounded down.
pub(crate) fn blend([from, to]: [Rgb; 2], step: i32, steps: i32) -> Color {
    let channel = |index: usize| {
        ((i32::from(from[index]) * (steps - step) + i32::from(to[index]) * step) / steps) as u8
    };
    [channel(0), channel(1), channel(2), 255]
}

/// `color`, paled just enough to be read as text with a dark outline.
pub(crate) fn legible(color: Color) -> Color {
    const LEAST_LUMA: i32 = 140;
    let [red, green, blue, _] = color;
    let luma = (2 * i32::from(red) + 7 * i32::from(green) + i32::from(blue)) / 10;
    blend([[red, green, blue], [255; 3]], (LEAST_LUMA - luma).max(0), (255 - luma).max(1))
}
