//! One event, whichever draft wrote it.

use serde_json::Value;

/// The old drafts write numbers as strings.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|it: &f64| it.is_finite())
}

pub(super) fn integer(value: &Value) -> Option<u64> {
    // Tools that hold every number as a float write `1200.0`, which is exact up to 2^53.
    let is_whole = |it: &f64| it.fract() == 0.0 && (0.0..=(1u64 << 53) as f64).contains(it);
    let exact = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok());
    exact.or_else(|| number(value).filter(is_whole).map(|it| it as u64))
}

pub(super) struct Record<'a> {
    /// In the trace's unit.
    pub time: f64,
    /// In lower case, without its category.
    pub name: String,
    pub group: Option<&'a str>,
    pub data: &'a Value,
    /// It is an array, as in the drafts before 0.3.
    pub old: bool,
}

/// Where an event that is an array has its parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Columns {
    time: usize,
    name: usize,
    data: usize,
    group: Option<usize>,
    pub delta_times: bool,
}

impl Default for Columns {
    fn default() -> Self {
        Self { time: 0, name: 2, data: 3, group: None, delta_times: false }
    }
}

impl Columns {
    pub fn new(event_fields: &Value) -> Option<Self> {
        let fields = event_fields.as_array()?;
        let find = |names: &[&str]| {
            let is_named = |field: &str| names.iter().any(|name| name.eq_ignore_ascii_case(field));
            fields.iter().position(|field| field.as_str().is_some_and(is_named))
        };
        Some(Self {
            time: find(&["relative_time", "time", "delta_time"])?,
            name: find(&["event", "event_type", "type", "name"])?,
            data: find(&["data"])?,
            group: find(&["group_id"]),
            delta_times: find(&["delta_time"]).is_some(),
        })
    }
}

impl<'a> Record<'a> {
    /// Gives `None` for the empty event with which some stacks end their list.
    pub fn new(event: &'a Value, columns: Columns) -> Result<Option<Self>, &'static str> {
        let either = |keys: [&str; 3]| keys.into_iter().find_map(|key| event.get(key));
        let (time, name, group, data) = match event {
            Value::Array(parts) if parts.is_empty() => return Ok(None),
            Value::Object(parts) if parts.is_empty() => return Ok(None),
            Value::Array(parts) => {
                let group = columns.group.and_then(|group| parts.get(group));
                (parts.get(columns.time), parts.get(columns.name), group, &event[columns.data])
            }
            _ => {
                let time = either(["time", "relative_time", "delta_time"]);
                (time, either(["name", "type", "event"]), event.get("group_id"), &event["data"])
            }
        };
        let name = name.and_then(Value::as_str).ok_or("it has no name")?;
        Ok(Some(Self {
            time: time.and_then(number).ok_or("it has no time")?,
            name: name.rsplit(':').next().unwrap_or(name).to_ascii_lowercase(),
            group: group.and_then(Value::as_str),
            data,
            old: event.is_array(),
        }))
    }

    /// A member of a packet's header, which the drafts put in or beside `header`.
    fn header(&self, key: &str) -> &'a Value {
        self.data["header"].get(key).unwrap_or(&self.data[key])
    }

    pub fn packet_number(&self) -> Option<u64> {
        integer(self.header("packet_number"))
    }

    pub fn space(&self) -> Space {
        let keys = ["packet_type", "packet_number_space", "type"];
        let kind = keys.into_iter().find_map(|key| self.header(key).as_str()).unwrap_or_default();
        match kind.to_ascii_lowercase().as_str() {
            "initial" => Space::Initial,
            "handshake"
            | "retry"
            | "version_negotiation"
            | "versionnegotiation"
            | "stateless_reset" => Space::Other,
            _ => Space::Application,
        }
    }

    pub fn packet_bytes(&self) -> Option<u64> {
        // `header.length` is quinn's, which puts the whole size there.
        let sizes = [
            &self.data["raw"]["length"],
            self.header("packet_size"),
            &self.data["header"]["length"],
        ];
        sizes.into_iter().find_map(integer)
    }

    pub fn is_mtu_probe(&self) -> bool {
        self.data["is_mtu_probe_packet"] == true
    }

    pub fn frames(&self) -> &'a [Value] {
        self.data["frames"].as_array().map_or(&[], Vec::as_slice)
    }
}

/// QUIC numbers its packets apart in each of these.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Space {
    Initial,
    /// The rest of the handshake, and packets that have no number.
    Other,
    Application,
}
