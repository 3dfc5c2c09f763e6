//! Counts, under valgrind, the instructions that marks add to a writer while they record nothing.

use std::hint::black_box;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tickscope::{ConnectionInfo, FIELDS_COMPILED, Marks, Micros, Role, Scope, Tier};
use tickscope_benches::{snapshot, writer};

fn write_packets(with: &str) -> Result<()> {
    let (scope, _drain) = Scope::builder().tier(Tier::Packets).manual()?;
    let connection = scope.connect(Micros::ZERO, ConnectionInfo::new(Role::Server, "player"));
    let (mut buffer, mut marks) = ([0; _], Marks::new());
    for snapshot in &snapshot::game(200) {
        let (buffer, marks) = (black_box(&mut buffer), black_box(&mut marks));
        black_box(match with {
            "bare" => writer::bare(snapshot, buffer),
            "marked" => writer::marked(snapshot, buffer, marks, &connection),
            _ => writer::marked_plainly(snapshot, buffer, marks, &connection),
        });
    }
    Ok(())
}

/// The instructions run inside one function of [`writer`].
fn count(function: &str) -> Result<f64> {
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
        .arg(format!("--toggle-collect=tickscope_benches::writer::{function}"))
        .arg(std::env::current_exe()?)
        .arg(function)
        .output()
        .context("cannot run valgrind")?;
    let report = String::from_utf8_lossy(&output.stderr);
    let count =
        report.lines().find_map(|line| line.split_once("Collected :")?.1.trim().parse().ok());
    count.filter(|&count| count > 0.0).with_context(|| format!("nothing was counted:\n{report}"))
}

fn main() -> Result<()> {
    if let Some(function) = std::env::args().nth(1) {
        return write_packets(&function);
    }
    let bare = count("bare")?;
    let (work, ratio, limit) = if FIELDS_COMPILED {
        let plainly = count("marked_plainly")? / bare;
        println!("Compiled in and off, without `specialize`: {plainly:.3}× the bare instructions");
        ("Compiled in and off", count("marked")? / bare, 1.02)
    } else {
        ("Compiled out", count("marked_plainly")? / bare, 1.005)
    };
    println!("{work}: {ratio:.3}× the bare instructions (at most {limit})");
    ensure!(ratio <= limit, "that is past the limit");
    Ok(())
}
