#!/usr/bin/env bash
# Prints the storage and the CPU that one player-hour of the arena takes, from a match of 12 players.
# From the root: cargo build --release --bins --examples && fleet/cost.sh [SECONDS]
set -euo pipefail

PATH="${BIN_DIR:=$PWD/target/release}:$BIN_DIR/examples:$PATH"
seconds=${1:-300} players=12
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Sums the numbers that it reads, in units of $1, and scales them to one player-hour.
hourly() {
    awk -v unit="$1" -v played=$((seconds * players)) \
        '{ sum += $1 + $2 } END { printf "%.1f", sum / unit * 3600 / played }'
}
cpu() {
    local TIMEFORMAT='%U %S'
    { time "$@" >/dev/null 2>&3; } 3>&2 2>&1 | hourly 1
}
megabytes() { find "$1" -type f -printf '%s\n' | hourly 1000000; }

echo "| Tier | Capture, MB | Parquet, MB | Play and record, CPU s | Export, CPU s |"
echo "|---|--:|--:|--:|--:|"
for tier in packets fields; do
    capture=$work/$tier tables=$work/$tier.parquet
    play=$(cpu arena_capture "$capture" tier=$tier players=$players bots=0 seconds="$seconds")
    convert=$(cpu tickscope convert "$capture" -o "$tables")
    echo "| $tier | $(megabytes "$capture") | $(megabytes "$tables") | $play | $convert |"
done
