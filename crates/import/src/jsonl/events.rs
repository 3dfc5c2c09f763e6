//! Turns a line's object into its event.

use std::collections::HashSet;

use serde_json::Value as Json;
use tickscope_model::{
    AckTiming, Carrier, CategoryStyle, ConnectionId, ConnectionInfo, Correction, Delivery,
    Direction, Event, EventKind, Fate, Figure, Frame, Gap, HoldReason, Input, InputStage,
    LabelKind, Level, NotSent, Note, Outcome, RecordingInfo, Role, Sample, ServerTick, Sink, Tier,
    limits, text,
};

use super::labels::LabelTable;
use super::object::{Object, Problem, convert, excerpt, missing};
use super::packet;

/// These belong to no connection unless they name one.
const OF_THE_RECORDING: [&str; 9] =
    ["recording", "label", "category", "tier", "setting", "message", "server_tick", "note", "gap"];
/// These must say which connection they belong to.
const OF_A_CONNECTION: [&str; 10] = [
    "open",
    "close",
    "packet",
    "delivery",
    "fate",
    "not_sent",
    "input",
    "frame",
    "correction",
    "sample",
];
const MAX_LIST: usize = 65_536;

#[derive(Default)]
pub(super) struct Decoder {
    labels: LabelTable,
    opened: HashSet<ConnectionId>,
    open: HashSet<ConnectionId>,
}

impl Decoder {
    pub fn event(
        &mut self,
        name: &str,
        object: &mut Object,
        sink: &mut dyn Sink,
    ) -> Result<(), Problem> {
        let kind = self.kind(name, object, sink)?;
        let time = match kind {
            EventKind::Message(_) => object.need("time_us")?,
            _ if kind.is_definition() => object.or_default("time_us")?,
            _ => object.need("time_us")?,
        };
        if OF_A_CONNECTION.contains(&name) && !object.has("connection") {
            return Err(missing("connection"));
        }
        let connection = object.get("connection")?.map(ConnectionId);
        if let Some(id) = connection {
            self.follow(id, &kind)?;
        }
        sink.event(&Event { time, connection, kind });
        Ok(())
    }

    fn follow(&mut self, id: ConnectionId, kind: &EventKind) -> Result<(), Problem> {
        match kind {
            EventKind::Open(_) if !self.opened.insert(id) => {
                return Err(format!("connection {} has been opened before", id.0));
            }
            EventKind::Open(_) => drop(self.open.insert(id)),
            _ if !self.opened.contains(&id) => {
                return Err(format!("connection {} has had no `open` event", id.0));
            }
            EventKind::Close { .. } => drop(self.open.remove(&id)),
            _ => {}
        }
        if self.open.len() > limits::OPEN_CONNECTIONS {
            let limit = limits::OPEN_CONNECTIONS;
            return Err(format!("more connections are open than the limit of {limit}"));
        }
        Ok(())
    }

    fn kind(
        &mut self,
        name: &str,
        object: &mut Object,
        sink: &mut dyn Sink,
    ) -> Result<EventKind, Problem> {
        let labels = &mut self.labels;
        Ok(match name {
            "packet" => EventKind::Packet(packet::packet(object, labels, sink)?),
            "message" => EventKind::Message(packet::message(object, labels, sink)?),
            "recording" => EventKind::Recording(recording(object)?),
            "label" => labels.define(object)?,
            "category" => EventKind::Category(CategoryStyle {
                category: packet::category(&object.need::<String>("category")?)?,
                name: object.need("name")?,
                color: object.get("color")?,
            }),
            "open" => EventKind::Open(connection(object)?),
            "close" => EventKind::Close { reason: object.or_default("reason")? },
            "tier" => EventKind::Tier(object.need_choice("tier", &Tier::ALL, Tier::name)?),
            "setting" => {
                EventKind::Setting { name: object.need("name")?, value: object.need("value")? }
            }
            "delivery" => EventKind::Delivery(
                Delivery::new(object.or_default("channel")?, object.need("blocked_us")?)
                    .with_duplicates(object.or_default("duplicates")?),
            ),
            "fate" => EventKind::Fate(fate(object)?),
            "not_sent" => EventKind::NotSent(
                NotSent::new(object.need_choice("reason", HoldReason::ALL, HoldReason::name)?)
                    .with_label(
                        (object.json("label"))
                            .map(|label| labels.find(&label, LabelKind::Group, sink))
                            .transpose()?,
                    )
                    .with_instance(object.get("instance")?)
                    .with_bits(object.get("bits")?),
            ),
            "input" => EventKind::Input(input(object)?),
            "frame" => EventKind::Frame(
                Frame::new(object.need("duration_us")?)
                    .with_interpolation(object.get("interpolation")?)
                    .with_buffer_depth(object.get("buffer_depth_us")?)
                    .with_sent_command(object.get("sent_command")?),
            ),
            "server_tick" => EventKind::ServerTick(
                ServerTick::new(object.need("tick")?)
                    .with_work(object.get("work_us")?)
                    .with_batched(object.get("batched")?.unwrap_or(1)),
            ),
            "correction" => EventKind::Correction(
                Correction::new(object.need("tick")?, object.need("resimulated")?).with_errors(
                    object.list("errors", MAX_LIST, |error| {
                        let label = error.json("label").ok_or_else(|| missing("label"))?;
                        Ok((labels.find(&label, LabelKind::Field, sink)?, error.need("error")?))
                    })?,
                ),
            ),
            "sample" => EventKind::Sample(Sample {
                figure: object.need_choice("figure", Figure::ALL, Figure::name)?,
                value: object.need("value")?,
            }),
            "note" => EventKind::Note(Note {
                level: object.choice("level", &Level::ALL, Level::name)?,
                text: object.need("text")?,
            }),
            "gap" => EventKind::Gap(Gap {
                since: object.need("since_us")?,
                records: object.get("records")?,
            }),
            _ => {
                let near = text::nearest(name, OF_THE_RECORDING.into_iter().chain(OF_A_CONNECTION));
                let hint = near.map(|near| format!("; did you mean \"{near}\"?"));
                let name = excerpt(&name.into());
                return Err(format!("there is no event {name}{}", hint.unwrap_or_default()));
            }
        })
    }
}

fn recording(object: &mut Object) -> Result<RecordingInfo, Problem> {
    let tags = match object.json("tags") {
        None => Vec::new(),
        Some(Json::Object(tags)) => tags.into_iter().collect(),
        // Pairs keep the tags' order.
        Some(list) => serde_json::from_value::<Vec<(String, Json)>>(list)
            .map_err(|_| "`tags` must be an object, or a list of pairs")?,
    };
    if tags.len() > MAX_LIST {
        return Err(format!("`tags` is over the limit of {MAX_LIST} items"));
    }
    let tag = |(name, value): (String, Json)| convert(&name, &value).map(|value| (name, value));
    Ok(RecordingInfo::new(object.or_default::<String>("source")?)
        .with_origin(object.get("origin_us")?)
        .with_tags(tags.into_iter().map(tag).collect::<Result<_, _>>()?))
}

fn connection(object: &mut Object) -> Result<ConnectionInfo, Problem> {
    let carriers = [
        ("udp4", Carrier::UdpIpv4),
        ("udp6", Carrier::UdpIpv6),
        ("tcp4", Carrier::TcpIpv4),
        ("tcp6", Carrier::TcpIpv6),
    ];
    let role = object.need_choice("role", &[Role::Client, Role::Server], Role::name)?;
    Ok(ConnectionInfo::new(role, object.need::<String>("name")?)
        .with_peer(object.get("peer")?)
        .with_carrier(object.choice("carrier", &carriers, |it| it.0)?.map(|it| it.1))
        .with_only_direction(object.choice("only_direction", &Direction::BOTH, Direction::name)?)
        .with_gaps_may_be_choke(object.or_default("gaps_may_be_choke")?)
        .with_messages_only(object.or_default("messages_only")?)
        .with_passive(object.or_default("passive")?))
}

fn fate(object: &mut Object) -> Result<Fate, Problem> {
    let sequence = packet::sequence(object)?.ok_or_else(|| missing("sequence"))?;
    if object.need_choice("outcome", &["acked", "lost"], |name| name)? == "lost" {
        return Ok(Fate { sequence, outcome: Outcome::Lost });
    }
    let timing = AckTiming {
        peer_hold: object.get("peer_hold_us")?,
        socket_wait: object.get("socket_wait_us")?,
    };
    let is_timed = object.get("timed")?.unwrap_or(true);
    Ok(Fate { sequence, outcome: Outcome::Acked(is_timed.then_some(timing)) })
}

fn input(object: &mut Object) -> Result<Input, Problem> {
    let stages = [
        ("sampled", Some(InputStage::Sampled)),
        ("sent", Some(InputStage::Sent)),
        ("arrived", None),
        ("executed", Some(InputStage::Executed)),
        ("missed", Some(InputStage::Missed)),
        ("seen", Some(InputStage::Seen)),
    ];
    let stage = match object.need_choice("stage", &stages, |it| it.0)?.1 {
        Some(stage) => stage,
        None => InputStage::Arrived { margin: object.need("margin")? },
    };
    let (tick, stream) = (object.need("tick")?, object.or_default("stream")?);
    Ok(Input::new(tick, stage).with_stream(stream).with_packet(object.get("packet")?))
}
