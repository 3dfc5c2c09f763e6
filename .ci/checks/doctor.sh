#!/usr/bin/env bash
# Runs the doctor's confusion benchmark, which fails below its targets, and holds the table in
# docs/doctor.md to the same rows.
set -euo pipefail

cargo build --quiet --workspace --example confusion
table=$(target/debug/examples/confusion)
printf '%s\n' "$table"

rows() { cut -d '|' -f 2,3; }
diff <(rows <<<"$table") <(sed -n '/^| Injected |/,/^$/p' docs/doctor.md | grep . | rows)
