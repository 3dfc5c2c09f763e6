#!/usr/bin/env bash
# Guards the counts of instructions and the size of captures, and runs the benchmark briefly so that it
# keeps working. It judges no time.
# apt: g++ socat time tshark valgrind
set -euo pipefail
export CARGO_TARGET_DIR=$PWD/target

cargo fmt --check --manifest-path benches/Cargo.toml
benches/instructions

demo=(--demo ../shared/data/demos/small.dem)
[[ -z ${WITHOUT_RECORDINGS-} ]] || demo=()
# Clippy as the compiler lints while it builds, which saves going through the peers a second time.
CLIPPY_ARGS=-Dwarnings RUSTC_WORKSPACE_WRAPPER=$(command -v clippy-driver) \
    cargo build --quiet --locked --manifest-path benches/Cargo.toml
target/debug/bench --program target/debug/tickscope --quick "${demo[@]}"
