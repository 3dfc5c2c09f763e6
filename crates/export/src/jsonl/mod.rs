//! JSON Lines: one event a line, with all that it holds.

mod line;
mod packet;

use std::io::{self, Write};

use line::Line;
use packet::LabelNames;
use tickscope_model::{
    Carrier, ConnectionInfo, Direction, Event, EventKind, Fate, Input, InputStage, Level, Micros,
    Outcome, Sink,
};

/// Writes events as JSON Lines, which `tickscope-import` reads back without loss.
pub struct JsonLines<W> {
    out: W,
    line: Line,
    labels: LabelNames,
    error: Option<io::Error>,
}

impl<W: Write> JsonLines<W> {
    /// Writes to `out`, which should be buffered.
    pub fn new(out: W) -> Self {
        Self { out, line: Line::default(), labels: LabelNames::default(), error: None }
    }

    /// Ends the file. That of a `truncated` recording says so, and reads back as truncated.
    pub fn finish(mut self, truncated: bool) -> io::Result<W> {
        self.error.map_or(Ok(()), Err)?;
        if truncated {
            self.out.write_all(b"{\"event\":\"truncated\"}\n")?;
        }
        self.out.flush()?;
        Ok(self.out)
    }
}

impl<W: Write> Sink for JsonLines<W> {
    fn event(&mut self, event: &Event) {
        if self.is_done() {
            return;
        }
        self.labels.learn(event);
        self.line.0.clear();
        self.line.object(|line| {
            head(line, event);
            body(line, &event.kind, &self.labels);
        });
        self.line.0.push(b'\n');
        self.error = self.out.write_all(&self.line.0).err();
    }

    fn is_done(&self) -> bool {
        self.error.is_some()
    }
}

#[deny(clippy::wildcard_enum_match_arm)]
fn head(line: &mut Line, event: &Event) {
    // With whether a reader must be told that it belongs to no connection.
    let (name, expects_connection) = match event.kind {
        EventKind::Recording(_) => ("recording", false),
        EventKind::Label(..) => ("label", false),
        EventKind::Category(_) => ("category", false),
        EventKind::Open(_) => ("open", true),
        EventKind::Close { .. } => ("close", true),
        EventKind::Tier(_) => ("tier", false),
        EventKind::Setting { .. } => ("setting", false),
        EventKind::Packet(_) => ("packet", true),
        EventKind::Message(_) => ("message", false),
        EventKind::Delivery(_) => ("delivery", true),
        EventKind::Fate(_) => ("fate", true),
        EventKind::NotSent(_) => ("not_sent", true),
        EventKind::Input(_) => ("input", true),
        EventKind::Frame(_) => ("frame", true),
        EventKind::ServerTick(_) => ("server_tick", false),
        EventKind::Correction(_) => ("correction", true),
        EventKind::Sample(_) => ("sample", true),
        EventKind::Note(_) => ("note", false),
        EventKind::Gap(_) => ("gap", false),
        _ => unreachable!("clippy names a variant that is left out"),
    };
    let is_timeless = matches!(name, "recording" | "label" | "category");
    let time = Some(event.time).filter(|&time| !is_timeless || time != Micros::ZERO);
    line.put("event", name).maybe("time_us", time);
    match event.connection {
        Some(id) => line.put("connection", id.0),
        None => line.maybe("connection", expects_connection.then_some(())),
    };
}

#[deny(clippy::wildcard_enum_match_arm)]
fn body<'a>(line: &'a mut Line, kind: &EventKind, labels: &LabelNames) -> &'a mut Line {
    match kind {
        EventKind::Recording(recording) => {
            line.put("source", &recording.source).maybe("origin_us", recording.origin);
            line.key("tags").plain(&recording.tags);
            line
        }
        EventKind::Label(id, label) => (line.put("id", id.0).put("name", &label.name))
            .put("kind", label.kind.name())
            .maybe("scale", label.scale)
            .unless_default("estimated", label.estimated),
        EventKind::Category(style) => (line.put("category", style.category.index()))
            .put("name", &style.name)
            .maybe("color", style.color),
        EventKind::Open(info) => connection(line, info),
        EventKind::Close { reason } => line.put("reason", reason),
        EventKind::Tier(tier) => line.put("tier", tier.name()),
        EventKind::Setting { name, value } => line.put("name", name).put("value", value),
        EventKind::Packet(it) => packet::packet(line, it, labels),
        EventKind::Message(message) => {
            line.put("id", message.id).put("bits", message.bits);
            packet::spans(line, &message.spans, &[], labels)
        }
        EventKind::Delivery(delivery) => (line.put("channel", delivery.channel))
            .put("blocked_us", delivery.blocked)
            .unless_default("duplicates", delivery.duplicates),
        EventKind::Fate(it) => fate(line, it),
        EventKind::NotSent(held) => (line.put("reason", held.reason.name()))
            .maybe("label", held.label.map(|id| labels.get(id)))
            .maybe("instance", held.instance)
            .maybe("bits", held.bits),
        EventKind::Input(it) => input(line, it),
        EventKind::Frame(frame) => (line.put("duration_us", frame.duration))
            .maybe("interpolation", frame.interpolation)
            .maybe("buffer_depth_us", frame.buffer_depth)
            .maybe("sent_command", frame.sent_command),
        EventKind::ServerTick(tick) => {
            line.put("tick", tick.tick).maybe("work_us", tick.work).put("batched", tick.batched)
        }
        EventKind::Correction(correction) => {
            line.put("tick", correction.tick).put("resimulated", correction.resimulated);
            line.list("errors", &correction.errors, |line, &(label, error)| {
                line.put("label", labels.get(label)).put("error", error);
            });
            line
        }
        EventKind::Sample(it) => line.put("figure", it.figure.name()).put("value", it.value),
        EventKind::Note(it) => line.maybe("level", it.level.map(Level::name)).put("text", &it.text),
        EventKind::Gap(gap) => line.put("since_us", gap.since).maybe("records", gap.records),
        _ => unreachable!("clippy names a variant that is left out"),
    }
}

#[deny(clippy::wildcard_enum_match_arm)]
fn connection<'a>(line: &'a mut Line, info: &ConnectionInfo) -> &'a mut Line {
    let carrier = info.carrier.map(|carrier| match carrier {
        Carrier::UdpIpv4 => "udp4",
        Carrier::UdpIpv6 => "udp6",
        Carrier::TcpIpv4 => "tcp4",
        Carrier::TcpIpv6 => "tcp6",
        _ => unreachable!("clippy names a variant that is left out"),
    });
    line.put("role", info.role.name())
        .put("name", &info.name)
        .maybe("peer", info.peer.as_ref())
        .maybe("carrier", carrier)
        .maybe("only_direction", info.only_direction.map(Direction::name))
        .unless_default("gaps_may_be_choke", info.gaps_may_be_choke)
        .unless_default("messages_only", info.messages_only)
        .unless_default("passive", info.passive)
}

fn fate<'a>(line: &'a mut Line, fate: &Fate) -> &'a mut Line {
    packet::sequence(line, fate.sequence);
    match fate.outcome {
        Outcome::Lost => line.put("outcome", "lost"),
        Outcome::Acked(None) => line.put("outcome", "acked").put("timed", false),
        Outcome::Acked(Some(timing)) => (line.put("outcome", "acked"))
            .maybe("peer_hold_us", timing.peer_hold)
            .maybe("socket_wait_us", timing.socket_wait),
    }
}

fn input<'a>(line: &'a mut Line, input: &Input) -> &'a mut Line {
    let (stage, margin) = stage_and_margin(input.stage);
    line.put("tick", input.tick)
        .unless_default("stream", input.stream)
        .put("stage", stage)
        .maybe("margin", margin)
        .maybe("packet", input.packet)
}

#[deny(clippy::wildcard_enum_match_arm)]
pub(crate) fn stage_and_margin(stage: InputStage) -> (&'static str, Option<i32>) {
    match stage {
        InputStage::Sampled => ("sampled", None),
        InputStage::Sent => ("sent", None),
        InputStage::Arrived { margin } => ("arrived", Some(margin)),
        InputStage::Executed => ("executed", None),
        InputStage::Missed => ("missed", None),
        InputStage::Seen => ("seen", None),
        _ => unreachable!("clippy names a variant that is left out"),
    }
}
