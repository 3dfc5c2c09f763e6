//! Bounds the text that views keep, by the size of the file that it came from.

use std::collections::HashMap;
use std::hash::BuildHasher;

use crate::{ConnectionId, Event, EventKind};

/// The text of one event that views keep: a connection's name and peer, a reason for closing, a
/// setting, a category's name, or a recording's source and tags. Real ones have tens of bytes.
const EVENT_BYTES: usize = 4 << 20;
/// What all connections and settings may cost, whatever the file's size. It holds 65,536 connections
/// with ten settings each.
const FREE_BYTES: u64 = 64 << 20;
/// And for each byte of the file. A real connection costs under a kilobyte, and its packets take
/// far more than five bytes of the file.
const BYTES_FOR_A_BYTE: u64 = 200;
/// What a connection or a setting costs beside its text.
const ENTRY_BYTES: usize = 64;
/// A connection's name is copied into each finding about it, so the bytes past a usual name's count
/// many times.
const USUAL_NAME_BYTES: usize = 256;
const NAME_COPIES: usize = 16;

/// Adds up what a recording's connections and settings make a view keep. They pack so well that the
/// limits on single events would still let a small file take gigabytes.
#[derive(Debug, Default)]
pub struct Allowance {
    cost: u64,
    /// The most bytes that each setting has had, by the hash of its name. To set it again is free.
    settings: HashMap<Option<ConnectionId>, HashMap<u64, usize>>,
}

impl Allowance {
    /// Takes the next event of a file of which `file_bytes` have been read, as they are stored. The
    /// error is the limit that it goes past, in words.
    #[inline]
    pub fn admit(&mut self, event: &Event, file_bytes: u64) -> Result<(), &'static str> {
        let (text, cost) = match &event.kind {
            EventKind::Open(info) => {
                let text = info.name.len() + info.peer.as_ref().map_or(0, String::len);
                (text, ENTRY_BYTES + text.max(text.saturating_sub(USUAL_NAME_BYTES) * NAME_COPIES))
            }
            EventKind::Close { reason } => {
                self.settings.remove(&event.connection);
                (reason.len(), reason.len())
            }
            EventKind::Setting { name, value } => {
                let text = name.len() + value.len();
                (text, self.growth(event.connection, name, ENTRY_BYTES + text))
            }
            // A later one replaces these, so they do not add up.
            EventKind::Category(style) => (style.name.len(), 0),
            EventKind::Recording(recording) => {
                let tags = recording.tags.iter().map(|(name, value)| name.len() + value.len());
                (recording.source.len() + tags.sum::<usize>(), 0)
            }
            _ => return Ok(()),
        };
        self.cost += cost as u64;
        if text > EVENT_BYTES {
            return Err("4 MiB of text in a name, a reason, a setting or the tags");
        }
        if self.cost > FREE_BYTES.saturating_add(file_bytes.saturating_mul(BYTES_FOR_A_BYTE)) {
            return Err("64 MiB of connections and settings, plus 200 times the file's size");
        }
        Ok(())
    }

    fn growth(&mut self, connection: Option<ConnectionId>, name: &str, bytes: usize) -> usize {
        let name = self.settings.hasher().hash_one(name);
        let most = self.settings.entry(connection).or_default().entry(name).or_default();
        let growth = bytes.saturating_sub(*most);
        *most += growth;
        growth
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ConnectionInfo, Micros, Role};

    fn setting(connection: u32, name: &str, value: &str) -> Event {
        let setting = EventKind::Setting { name: name.to_owned(), value: value.to_owned() };
        Event::new(Micros::ZERO, ConnectionId(connection), setting)
    }

    #[test]
    fn a_setting_costs_once_however_often_it_is_set_and_a_larger_file_may_have_more() {
        let (mut allowance, value) = (Allowance::default(), "v".repeat(1 << 20));
        assert!((0..100).all(|_| allowance.admit(&setting(0, "config", &value), 0).is_ok()));
        let refused =
            (1..100).find(|&id| allowance.admit(&setting(id, "config", &value), 0).is_err());
        assert_eq!(refused, Some(63));
        assert_eq!(allowance.admit(&setting(64, "config", &value), 20_000), Ok(()));
    }

    #[test]
    fn a_full_server_fits_in_a_file_of_any_size() {
        let mut allowance = Allowance::default();
        let info = ConnectionInfo::new(Role::Server, "a player's name")
            .with_peer("192.0.2.1:5000".to_owned());
        for id in 0..crate::limits::OPEN_CONNECTIONS as u32 {
            let open = Event::new(Micros::ZERO, ConnectionId(id), EventKind::Open(info.clone()));
            allowance.admit(&open, 0).unwrap();
            (0..10).for_each(|n| {
                allowance.admit(&setting(id, &format!("cl_setting_{n}"), "0.015"), 0).unwrap()
            });
        }
    }
}
