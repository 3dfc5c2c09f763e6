#!/usr/bin/env bash
# Plays programs that know nothing of tickscope through `relay` and under `watch`, in a namespace that
# has only loopback. It holds counts to equality, and times only to bounds that a busy machine keeps.
# apt: curl gcc iproute2 jq libenet-dev python3-websockets tcpdump util-linux
set -euo pipefail

if [[ ${1-} != inside ]]; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo)
    # All that it starts ends with the namespace's first process.
    exec "${as_root[@]}" timeout --kill-after 5 110 \
        unshare --net --pid --mount-proc --fork --kill-child bash "$0" inside
fi
ip link set lo up
sources=$PWD/.ci/live
export PATH=$PWD/target/debug:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
gcc -std=c99 -Wall -Wextra -Werror "$sources/enet.c" -o enet -lenet

expect() {
    local what=$1 found=$2 wanted=$3
    [[ $found == "$wanted" && $found != null && -n $found ]] && echo "$what: $found" && return
    printf '%s: found %s, wanted %s\n' "$what" "$found" "$wanted" >&2
    exit 1
}

# Waits until a file has a line with some text.
await() {
    for _ in {1..300}; do
        grep -qs "$2" "$1" && return
        sleep 0.1
    done
    printf '%s never said "%s"\n' "$1" "$2" >&2
    exit 1
}

# The causes of the problems in a doctor's report, with their directions.
problems='[.findings[] | select(.severity == "problem") | "\(.cause) \(.direction)"]'

echo '-- ENet through the relay, and under watch'
mkfifo console
tickscope relay --listen 7778 --to 7777 --link delay=25ms --out udp <console >relay.out 2>relay.err &
relay=$!
exec 3>console
await relay.out 127.0.0.1:7778
tickscope watch --port 7778 --json --metrics 9464 --save watched.tickscope >watch.out 2>watch.err &
watch=$!
# Its own capture of the same packets, by the other way in.
tcpdump -i lo -U --immediate-mode -s 2048 -B 32768 -w - udp port 7778 >whole.pcap 2>tcpdump.err &
tcpdump=$!
await watch.err Watching
await tcpdump.err listening
./enet server 7777 800 &
./enet client 7778 800 >client.out &
client=$!
await client.out playing
echo 'down.loss=8%' >&3
# No recording can show the loss of the very last packet, since nothing follows it.
await client.out ending
echo 'down.loss=0%' >&3
wait "$client"
# dumpcap hands packets over a few times a second, and leaves behind what it holds when it is stopped.
sleep 1.5
missed=$(tail -1 client.out)
curl --silent --fail --noproxy '*' http://127.0.0.1:9464/metrics >metrics.txt
kill "$relay"
wait "$relay"
kill "$watch" "$tcpdump"
wait "$watch" "$tcpdump"
expect "capturers left running" "$(cat /proc/[0-9]*/comm | grep -c 'dumpcap\|tcpdump' || true)" 0

read -r _ taken _ dropped delivered _ < <(grep '^down ' relay.out | tr -d ,)
((missed > 20 && dropped >= missed))
count() { tickscope summary "$1" --json | jq ".connections[0].$2"; }
expect "packets at the server's side" "$(count udp/server.tickscope down.packets)" "$taken"
expect "packets at the client's side" "$(count udp/client.tickscope down.packets)" "$delivered"
# The relay also drops ENet's acks, which have no number. Only both sides together show those.
expect "updates lost, by the client's side" "$(count udp/client.tickscope down.lost)" "$missed"
lost=$(tickscope summary udp/client.tickscope udp/server.tickscope --json | jq '.connections[0].down.lost')
expect "packets lost, by both sides" "$lost" "$dropped"
grep -q 'PROBLEM  loss down' relay.out

tail -1 watch.out >last.json
expect "updates lost, by watch" "$(jq .connection.down.lost last.json)" "$missed"
expect "its diagnosis" "$(jq "$problems | any(. == \"loss down\")" last.json)" true
tickscope summary watched.tickscope --json | jq '.connections[0]' | diff - <(jq .connection last.json)
tickscope doctor watched.tickscope --json | jq .findings | diff - <(jq .findings last.json)
counts='[.protocol, .down.packets, .down.bytes, .down.lost, .up.packets, .up.bytes]'
expect "its figures, and tcpdump's" "$(jq -c ".connection | $counts" last.json)" \
    "$(tickscope summary whole.pcap --json | jq -c ".connections[0] | $counts")"
expect "protocol and round trip in the first lines" "$(jq -s 'any(.time_s - .connection.start_s <= 3
    and .connection.protocol == "enet" and .connection.rtt_ms.min >= 50)' watch.out)" true
grep -q '^tickscope_packets_lost_total{role="client",direction="down"} [1-9]' metrics.txt

echo '-- WebSocket through the relay'
chat() { /usr/bin/python3 -B "$sources/chat.py" "$@"; }
chat server 8080 300 >server.out &
tickscope relay --listen 8081 --to 8080 --tcp --link delay=25ms,down.stall=600ms/3s,loss=5% --out tcp \
    </dev/null >relay.out 2>relay.err &
relay=$!
await server.out listening
await relay.out 127.0.0.1:8081
round_trip=$(chat client 8081 300)
((round_trip >= 50))
kill "$relay"
wait "$relay"
grep -q 'loss=5% cannot be simulated on TCP' relay.err
read -r _ taken delivered < <(grep '^down ' relay.out | tr -d ,)
expect "bytes delivered" "$delivered" "$taken"
expect "bytes recorded" "$(count tcp/client.tickscope down.bytes)" "$delivered"
expect "the protocol" "$(count tcp/client.tickscope protocol)" '"websocket"'
expect "segments lost" "$(count tcp/client.tickscope down.lost)" 0
expect "the diagnosis" "$(tickscope doctor tcp/client.tickscope tcp/server.tickscope --json |
    jq "$problems | any(. == \"network-stall down\")")" true
