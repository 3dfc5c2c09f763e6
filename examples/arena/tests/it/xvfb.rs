//! A virtual X display, with its keyboard and its screen.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const WIDTH: usize = 1280;
pub const HEIGHT: usize = 720;
const PATIENCE: Duration = Duration::from_secs(90);

/// A process that ends with its owner.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Only after SIGTERM does Xvfb remove its socket.
        let _ = Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status();
        let _ = self.0.wait();
    }
}

pub struct Display {
    name: String,
    _server: Running,
    /// Has the screen and the files that the game writes.
    pub folder: PathBuf,
}

impl Display {
    pub fn start(test: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
        let _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).unwrap();
        let server = Command::new("Xvfb")
            .args(["-displayfd", "1", "-nolisten", "tcp", "-noreset"])
            .args(["-screen", "0", &format!("{WIDTH}x{HEIGHT}x24"), "-fbdir"])
            .arg(&folder)
            .stdout(Stdio::piped())
            .spawn();
        let (mut server, mut number) = (Running(server.expect("Xvfb")), String::new());
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        let number: u32 = number.trim().parse().expect("the number of Xvfb's display");
        Self { name: format!(":{number}"), _server: server, folder }
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("DISPLAY", &self.name).env("TICKSCOPE_LOG_FOLDER", &self.folder);
        command
    }

    pub fn xdotool(&self, arguments: &[&str]) {
        assert!(self.command("xdotool").args(arguments).status().expect("xdotool").success());
    }

    /// Xvfb keeps its screen in an XWD file, which ends with the pixels.
    pub fn screen(&self) -> Screen {
        let file = std::fs::read(self.folder.join("Xvfb_screen0")).unwrap();
        let pixels = file[file.len() - 4 * WIDTH * HEIGHT..].to_vec();
        Screen(pixels)
    }

    #[track_caller]
    pub fn wait_for(&self, what: &str, mut holds: impl FnMut(&Screen) -> bool) -> Screen {
        let started = Instant::now();
        loop {
            let screen = self.screen();
            if holds(&screen) {
                return screen;
            }
            if started.elapsed() > PATIENCE {
                let picture = crate::save("window", [WIDTH, HEIGHT], |x, y| screen.pixel(x, y));
                panic!("never saw {what}; see {}", picture.display());
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

/// Blue, green, red and a spare byte for each pixel.
pub struct Screen(Vec<u8>);

impl Screen {
    pub fn pixel(&self, x: usize, y: usize) -> [u8; 3] {
        [2, 1, 0].map(|channel| self.0[4 * (y * WIDTH + x) + channel])
    }

    /// Those of the columns `xs` that have `color` in the rows `ys`.
    pub fn columns(&self, color: [u8; 3], xs: Range<usize>, ys: Range<usize>) -> Vec<usize> {
        xs.filter(|&x| ys.clone().any(|y| self.pixel(x, y) == color)).collect()
    }
}
