"""Reads a trace with Perfetto's own description of the format."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from common import expect, report, run, total


def check(capture: Path, out: Path) -> None:
    run("tickscope", "convert", capture, "-o", out)
    trace = Trace.FromString(out.read_bytes())
    # A field with a wrong number or type, or a wrong value of an enum, is kept as unknown.
    trace.DiscardUnknownFields()
    expect("bytes in known fields", trace.ByteSize(), out.stat().st_size)

    names: dict[int, str] = {}
    counters: set[int] = set()
    depths: Counter[int] = Counter()
    slice_times: dict[int, int] = {}
    events: Counter[str] = Counter()
    sizes: list[float] = []
    for packet in trace.packet:
        expect("a packet has a sequence", packet.trusted_packet_sequence_id > 0, True)
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            expect("a track is new", track.uuid in names, False)
            expect("a parent is known", track.parent_uuid in {0, *names}, True)
            names[track.uuid] = track.name
            if track.HasField("counter"):
                counters.add(track.uuid)
            continue
        event, uuid = packet.track_event, packet.track_event.track_uuid
        expect("a counter's event", event.type == TrackEvent.TYPE_COUNTER, uuid in counters)
        if event.type in (TrackEvent.TYPE_SLICE_BEGIN, TrackEvent.TYPE_SLICE_END):
            depths[uuid] += 1 if event.type == TrackEvent.TYPE_SLICE_BEGIN else -1
            expect("slices pair up", depths[uuid] in (0, 1), True)
            expect("slices run forwards", packet.timestamp >= slice_times.get(uuid, 0), True)
            slice_times[uuid] = packet.timestamp
        if names[uuid].endswith("size (B)"):
            sizes.append(event.double_counter_value)
        events[event.name] += 1

    summary = report("summary", capture)
    links = summary["connections"]
    expect("slices left open", depths.total(), 0)
    expect("packets", events["packet"], total(links, "packets", "down", "up"))
    expect("bytes", sum(sizes), total(links, "bytes", "down", "up"))
    expect("lost", events["lost"] - events["late ack"], total(links, "lost", "down"))
    expect("ticks", events["tick"], summary["server"]["updates"])
    expect("seconds", round(max(slice_times.values()) / 1e9), 10)
    print(f"Perfetto: {len(trace.packet)} packets on {len(names)} tracks")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        run("arena_capture", Path(folder, "capture"), "seconds=10", "link=delay=30ms,loss=10%")
        check(Path(folder, "capture"), Path(folder, "out.pftrace"))
