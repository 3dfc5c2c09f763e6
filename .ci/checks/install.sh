#!/usr/bin/env bash
# Installs tickscope from git as a user would, outside the checkout, and uses the program and the library.
# apt: curl
set -euo pipefail
checkout=$PWD
work=$(mktemp -d)
viewer=
trap '[[ -z $viewer ]] || kill "$viewer"; rm -rf "$work"' EXIT

cargo package --quiet --workspace --exclude tickscope-manual --locked --allow-dirty --no-verify

# A repository of its own, since cargo cannot fetch from a shallow clone.
mkdir "$work/repo"
tar -c --exclude=.git --exclude=target --exclude=node_modules . | tar -xC "$work/repo"
cd "$work/repo"
git init --quiet
git add .
git -c user.name=CI -c user.email=ci@example.invalid commit --quiet --message Release

cd "$work"
# The dependencies that the tests were built with serve here too.
export CARGO_TARGET_DIR=$checkout/target
cargo install --quiet --locked --debug --root . --git "file://$work/repo" tickscope-cli
# Cargo has moved the program out of the folder where other checks look for it.
cp bin/tickscope "$CARGO_TARGET_DIR/debug/"
bin/tickscope demo --headless --seconds 2 --out demo >/dev/null

mkfifo said
bin/tickscope view demo/server.tickscope --no-open >said &
viewer=$!
read -r -t 60 url <said
curl --silent --show-error --fail --max-time 30 --noproxy '*' "$url" | grep -i '<script' >/dev/null

cargo new --quiet --vcs none game
cp "$checkout"/crates/tickscope/examples/foreign_writer/*.rs game/src
(cd game && cargo add --quiet tickscope --git "file://$work/repo" && cargo run --quiet)
bin/tickscope bits game/*.tickscope | grep health
