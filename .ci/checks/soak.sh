#!/usr/bin/env bash
# A short soak: a server with 64 clients and everything on keeps its memory flat.
set -euo pipefail

cargo build --quiet --workspace --example soak
# Buffers are still growing to their bounds this early, so this finds only gross leaks.
target/debug/examples/soak --seconds 90 --tolerance 30
