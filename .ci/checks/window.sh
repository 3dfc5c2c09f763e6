#!/usr/bin/env bash
# Runs the egui painter, then plays the arena under Xvfb, types into its console, and checks the screen.
# apt: xvfb xdotool libgl1 libgl1-mesa-dri libglx-mesa0 libx11-6 libxi6 libxkbcommon0
set -euo pipefail

arena=(--manifest-path examples/arena/Cargo.toml --target-dir target/arena)
cargo fmt --manifest-path examples/arena/Cargo.toml --check
cargo clippy "${arena[@]}" --all-targets -- -D warnings
# One window at a time, since each is drawn in software.
cargo test "${arena[@]}" -- --include-ignored --test-threads 1
