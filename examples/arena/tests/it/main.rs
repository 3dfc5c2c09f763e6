mod egui;
#[path = "../../../../crates/graph/tests/it/traffic.rs"]
mod traffic;
mod window;
mod xvfb;

use std::path::{Path, PathBuf};

use macroquad::texture::Image;

/// Keeps a picture for whoever has to find out why a test failed.
fn save(
    name: &str,
    [width, height]: [usize; 2],
    pixel: impl Fn(usize, usize) -> [u8; 3],
) -> PathBuf {
    // macroquad's images begin with the bottom row.
    let places = (0..height).rev().flat_map(|y| (0..width).map(move |x| (x, y)));
    let bytes = places.flat_map(|(x, y)| pixel(x, y).into_iter().chain([255])).collect();
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.png"));
    Image { bytes, width: width as u16, height: height as u16 }.export_png(path.to_str().unwrap());
    path
}
