#!/usr/bin/env bash
# Lints and tests the Bevy adapter, and holds a real game's captures to its links' counts.
# apt: jq
set -euo pipefail
tickscope=${TICKSCOPE:-$PWD/target/debug/tickscope}
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

if grep -q '^name = "bevy' Cargo.lock; then
    echo "the root workspace must build no Bevy" >&2
    exit 1
fi

cd adapters/bevy
cargo fmt --all --check

# Clippy as the compiler lints while it builds, which saves going through Bevy a second time.
RUSTC_WORKSPACE_WRAPPER=$(command -v clippy-driver)
export RUSTC_WORKSPACE_WRAPPER RUSTFLAGS=-Dwarnings
# The window's package turns on every feature of the adapter. Its own default is the renderer.
everything=(--locked --workspace --no-default-features)
cargo test "${everything[@]}"
for features in client server client,renet server,renet; do
    cargo test --locked --lib --no-run --no-default-features --features "$features"
done

cargo run --locked --all-features --example headless -- \
    --link down.loss=10%,delay=30ms --out "$out" | tee "$out/counts"
for client in 1 2 3; do
    counted=$(sed -En "s/^client $client down: the link took ([0-9]+) packets, ([0-9]+) B.*/\1 \2/p" "$out/counts")
    recorded=$("$tickscope" summary "$out/server.tickscope" --json --connection "client $client" |
        jq -r '.connections[0].down | "\(.packets) \(.bytes)"')
    echo "client $client: counted $counted, recorded $recorded"
    [[ $recorded == "$counted" ]]
done
"$tickscope" doctor "$out/server.tickscope" --json | jq -ce '
    [.findings[] | select(.severity == "problem") | [.cause, .connection, .direction]]
    | debug | . == [["loss", "client 1", "down"]]'
