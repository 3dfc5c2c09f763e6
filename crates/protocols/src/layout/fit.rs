//! Holds a layout that the user gave against a sample, and takes out what does not fit.

use tickscope_model::Direction;

use super::acks::{AckTrace, Sent};
use super::counter::Trace;
use super::holes::{Doubt, Standard, doubt, holes};
use super::{DIRECTIONS, Layout, Rule, Streams, clock};
use crate::Datagram;
use crate::dissector::FEWEST_DATAGRAMS;

/// What is left of a layout, and a sentence for each part that went.
pub(crate) struct Fit {
    pub layout: Option<Layout>,
    pub misfits: Vec<String>,
}

pub(crate) fn fit(layout: &Layout, streams: &Streams) -> Fit {
    let mut rules = DIRECTIONS.map(|direction| layout.of(direction).cloned().collect::<Vec<_>>());
    let mut misfits = Vec::new();
    let mut refuse = |direction: Direction, term: String, reason: &dyn std::fmt::Display| {
        misfits.push(format!("{term} does not fit what goes {}: {reason}", direction.name()));
    };

    let traces = [0, 1].map(|way| Trace::new(&rules[way], &streams[way]));
    let doubts = doubts(&traces, streams);
    for (way, direction) in DIRECTIONS.into_iter().enumerate() {
        let answered = traces[1 - way].counters.0.first().filter(|_| doubts[1 - way][0].is_none());
        let sent =
            answered.map(|counter| Sent { field: counter.field, newest: &traces[1 - way].newest });
        let mut channels = doubts[way].iter().enumerate();
        for rule in &mut rules[way] {
            let (channel, doubt) = rule.seq.and_then(|_| channels.next()).unzip();
            let doubt = doubt.copied().flatten();
            if let Some((doubt, field)) = doubt.and_then(|doubt| Some((doubt, rule.seq.take()?))) {
                refuse(direction, format!("seq={field}"), &doubt);
            }
            if sent.is_none() {
                rule.ack = None;
            }
            let members =
                members(rule, channel.filter(|_| doubt.is_none()), &traces[way], &streams[way]);
            if members.len() >= FEWEST_DATAGRAMS {
                check_fields(rule, &members, sent, |term, reason| refuse(direction, term, &reason));
            }
        }
    }
    Fit { layout: Layout::from_directions(rules), misfits }
}

/// The doubt about each counter of each direction.
fn doubts(traces: &[Trace; 2], streams: &Streams) -> [Vec<Option<Doubt>>; 2] {
    let own = [0, 1].map(|way| {
        let counters = &traces[way].counters.0;
        let counted: usize = counters.iter().map(|counter| counter.log.marks.len()).sum();
        // The field lies past the end of the datagrams, or none is of the class.
        let is_absent = counted < FEWEST_DATAGRAMS.min(streams[way].len() / 2);
        let judge =
            |log| if is_absent { Some(Doubt::NoCount) } else { doubt(log, Standard::GIVEN) };
        counters.iter().map(|counter| judge(&counter.log)).collect::<Vec<_>>()
    });
    // Whatever makes false holes one way makes them the other way too, where they may not stand out.
    [0, 1].map(|way| {
        let counters = traces[way].counters.0.iter().zip(&own[way]);
        let with_twin = counters.map(|(counter, doubt)| {
            let twins = traces[1 - way].counters.0.iter().zip(&own[1 - way]);
            let mut twins = twins.filter(|(twin, _)| twin.field == counter.field);
            let shared =
                twins.find_map(|(_, doubt)| doubt.filter(|&doubt| doubt == Doubt::FollowSizes));
            doubt.or(shared.filter(|_| !holes(&counter.log.marks).is_empty()))
        });
        with_twin.collect()
    })
}

/// The datagrams in which a rule's fields are read. With a counter, they are those that it numbered.
pub(crate) fn members<'s, 'd>(
    rule: &Rule,
    channel: Option<usize>,
    trace: &Trace,
    stream: &[&'s Datagram<'d>],
) -> Vec<&'s Datagram<'d>> {
    let members = stream.iter().zip(&trace.counted).filter(|(datagram, counted)| match channel {
        Some(channel) => {
            counted.is_some_and(|counted| counted.in_place && counted.channel == channel)
        }
        None => rule.class.holds(datagram.payload),
    });
    members.map(|(&datagram, _)| datagram).collect()
}

fn check_fields(
    rule: &mut Rule,
    members: &[&Datagram],
    sent: Option<Sent>,
    mut refuse: impl FnMut(String, &str),
) {
    if let Some((ack, sent)) = rule.ack.as_mut().zip(sent) {
        let AckTrace { tally, delays, .. } = AckTrace::new(*ack, members, sent);
        let is_silent = delays.is_empty() && sent.newest.len() >= FEWEST_DATAGRAMS;
        if !tally.acks_fit() || is_silent {
            refuse(ack.to_string(), "it does not follow the numbers of the other direction");
            rule.ack = None;
        } else if let Some(bits) = ack.bits.take_if(|_| !tally.bits_fit()) {
            refuse(format!("ackbits={bits}"), "its bits do not move along with the ack");
        }
    }
    if let Some(clock) = rule.clock.take_if(|clock| clock::stamps(*clock, members).is_none()) {
        refuse(clock.to_string(), "it does not keep time");
    }
    if let Some(tick) = rule.tick.take_if(|tick| clock::ticks(*tick, members).is_none()) {
        refuse(format!("tick={tick}"), "it does not rise in small steps");
    }
}
