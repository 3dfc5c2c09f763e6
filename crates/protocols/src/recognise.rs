//! Which protocol a conversation speaks.

use std::fmt;

use crate::dissector::{Candidate, FEWEST_DATAGRAMS};
use crate::layout::Layout;
use crate::recognition::{OwnHeader, Recognition};
use crate::{
    Datagram, enet, kcp, litenetlib, netchan, netcode, netquake, quake3, raknet, rtp, source,
    teeworlds,
};

type Recogniser = fn(&[Datagram]) -> Candidate;

/// Every protocol that has a dissector. Of two that fit equally well, the earlier wins.
const KNOWN: &[(&str, Recogniser)] = &[
    ("enet", enet::recognise),
    ("raknet", raknet::recognise),
    ("kcp", kcp::recognise),
    ("litenetlib", litenetlib::recognise),
    ("netcode", netcode::recognise),
    ("rtp", rtp::recognise),
    ("source", source::recognise),
    ("netquake", netquake::recognise),
    ("teeworlds", teeworlds::recognise),
    ("quakeworld", netchan::recognise_quakeworld),
    ("quake2", netchan::recognise_quake2),
    ("goldsrc", netchan::recognise_goldsrc),
    ("quake3", quake3::recognise),
];

/// The datagrams by which a protocol is known: about two seconds of play.
const SAMPLE_DATAGRAMS: usize = 200;
/// Room for strays, such as a NAT's probes and a server browser's queries.
const LEAST_FIT: f64 = 0.8;

/// What `--protocol` says: a protocol's name, `discover` or `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Protocol(&'static str);

impl Protocol {
    const DISCOVER: Self = Self("discover");
    const NONE: Self = Self("none");

    /// Every value that it can have.
    pub fn all() -> impl Iterator<Item = Self> {
        KNOWN.iter().map(|&(name, _)| Self(name)).chain([Self::DISCOVER, Self::NONE])
    }

    /// The one with this name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|protocol| protocol.0.eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// What the user has said of the protocol. By default, it is recognised.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// The one dissector to use.
    pub protocol: Option<Protocol>,
    /// The game's own header, which is read in place of any protocol.
    pub header: Option<Layout>,
}

/// Finds the protocol of a conversation from its first datagrams, of one side or both.
pub fn recognise(sample: &[Datagram], choice: &Choice) -> Recognition {
    let by = |own_header| Recognition { own_header: Some(own_header), ..Recognition::default() };
    if let Some(layout) = &choice.header {
        let server = best(sample, |_| true).server;
        return Recognition { server, ..by(OwnHeader::Given(layout.clone())) };
    }
    match choice.protocol {
        Some(Protocol::NONE) => Recognition::default(),
        Some(Protocol::DISCOVER) => by(OwnHeader::Search),
        Some(Protocol(chosen)) => insist(sample, chosen),
        None => match best(sample, |_| true) {
            known @ Recognition { protocol: Some(_), .. } => known,
            _ => by(OwnHeader::Search),
        },
    }
}

/// The start of the sample, and its end in case the start was all handshake and loading.
fn parts<'s, 'd>(sample: &'s [Datagram<'d>]) -> impl Iterator<Item = &'s [Datagram<'d>]> {
    let (start, rest) = sample.split_at(sample.len().min(SAMPLE_DATAGRAMS));
    let end = &sample[sample.len() - start.len()..];
    [Some(start), (!rest.is_empty()).then_some(end)].into_iter().flatten()
}

fn best(sample: &[Datagram], allowed: impl Fn(&str) -> bool) -> Recognition {
    let best_of = |part: &[Datagram]| {
        let protocols = KNOWN.iter().rev().filter(|(name, _)| allowed(name));
        let candidates = protocols.map(|&(name, recognise)| (name, recognise(part)));
        let fitting = candidates.filter(|(_, candidate)| candidate.fit >= LEAST_FIT);
        fitting.max_by(|a, b| a.1.fit.total_cmp(&b.1.fit))
    };
    let found = parts(sample).filter(|part| part.len() >= FEWEST_DATAGRAMS).find_map(best_of);
    found.map(|(name, candidate)| accept(name, candidate)).unwrap_or_default()
}

/// Uses the user's protocol, and says so where it does not seem to fit.
fn insist(sample: &[Datagram], chosen: &'static str) -> Recognition {
    let recognition = best(sample, |name| name == chosen);
    let Some((_, recognise)) = KNOWN.iter().find(|(name, _)| *name == chosen) else {
        return recognition;
    };
    if recognition.protocol.is_some() {
        return recognition;
    }
    let remark = format!("does not look like {chosen}, so its figures may be wrong");
    let start = &sample[..sample.len().min(SAMPLE_DATAGRAMS)];
    Recognition { remark: Some(remark), ..accept(chosen, recognise(start)) }
}

fn accept(name: &'static str, candidate: Candidate) -> Recognition {
    let Candidate { dissector, server, .. } = candidate;
    Recognition {
        protocol: Some(name),
        server,
        dissector: Some(dissector),
        ..Recognition::default()
    }
}
