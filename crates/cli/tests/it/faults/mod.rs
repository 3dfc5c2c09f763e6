//! The program under faults, and always under a cap on its memory and its CPU time.
//! `docs/robustness.md` has the list.

mod bombs;
mod clock;
mod disk;
mod files;
mod limits;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::common::Run;

/// 512 MiB of data, and a minute of CPU time: what ends a hang, and no measure of speed.
const CAPS: &str = "ulimit -d 524288; ulimit -t 60; ulimit -c 0";

/// A folder in which the program runs.
struct Bench(TempDir);

impl Bench {
    /// With `bytes` in the file `in`.
    fn with(bytes: impl AsRef<[u8]>) -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.write("in", bytes);
        bench
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// The program, which starts after the shell has run `setup`.
    fn program(&self, setup: &str) -> Command {
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!("set -e; {CAPS}; {setup}; exec \"$0\" \"$@\""));
        command.arg(env!("CARGO_BIN_EXE_tickscope")).current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str) -> Run {
        self.run_after(":", line)
    }

    fn run_after(&self, setup: &str, line: &str) -> Run {
        let output =
            self.program(setup).args(line.split(' ')).stdin(Stdio::null()).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let run = Run {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        };
        assert!(matches!(run.status, Some(0..=2)), "{line}: {}: {}", output.status, run.stderr);
        run
    }

    /// Every file below the folder, by its path from there, with its size.
    fn files(&self) -> Vec<(String, u64)> {
        fn gather(folder: &Path, prefix: &str, found: &mut Vec<(String, u64)>) {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let name = format!("{prefix}{}", entry.file_name().display());
                match entry.metadata().unwrap() {
                    it if it.is_dir() => gather(&entry.path(), &format!("{name}/"), found),
                    it => found.push((name, it.len())),
                }
            }
        }
        let mut found = Vec::new();
        gather(self.0.path(), "", &mut found);
        found.sort();
        found
    }
}
