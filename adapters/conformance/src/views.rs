//! What must hold of the figures that users see.

use tickscope::analysis::ledger::{Ledger, Node};
use tickscope::analysis::summary::{Report, Summary};
use tickscope::model::{Direction, Event, Sink};

use crate::Count;

fn fed<S: Sink>(mut sink: S, events: &[Event]) -> S {
    events.iter().for_each(|event| sink.event(event));
    sink
}

fn summary(events: &[Event]) -> Report {
    fed(Summary::new(), events).report()
}

pub(crate) fn ledger(events: &[Event]) -> Node {
    fed(Ledger::new(), events).report().root
}

pub(crate) fn disagreements(events: &[Event], counts: [Count; 2]) -> Vec<String> {
    let (summary, ledger, mut faults) = (summary(events), ledger(events), Vec::new());
    for (direction, count) in Direction::BOTH.into_iter().zip(counts) {
        let seen = || summary.connections.iter().map(|connection| connection.direction(direction));
        let node = ledger.find([direction.name()]);
        let mut compare = |what: &str, recorded: u64, counted: u64| {
            if recorded != counted {
                faults.push(format!("{direction}: {recorded} {what} recorded, {counted} counted"));
            }
        };
        if let Some(packets) = count.packets {
            compare("packets", seen().filter_map(|seen| seen.packets).sum(), packets);
        }
        compare("bytes", seen().filter_map(|seen| seen.bytes).sum(), count.bytes);
        compare("bits in the ledger", node.map_or(0, |node| node.bits as u64), count.bytes * 8);
    }
    unbalanced(&ledger, &mut faults);
    match through_a_capture(events) {
        Ok(again) if self::summary(&again) == summary && self::ledger(&again) == ledger => {}
        Ok(_) => faults.push("its capture gives other figures".to_owned()),
        Err(error) => faults.push(format!("it cannot be kept as a capture: {error}")),
    }
    faults
}

fn unbalanced(node: &Node, faults: &mut Vec<String>) {
    let children: i64 = node.children.iter().map(|child| child.bits).sum();
    if !node.children.is_empty() && children != node.bits {
        faults.push(format!("`{}` has {} bits, its children {children}", node.name, node.bits));
    }
    node.children.iter().for_each(|child| unbalanced(child, faults));
}

fn through_a_capture(events: &[Event]) -> Result<Vec<Event>, Box<dyn std::error::Error>> {
    let file = fed(tickscope::capture::Writer::new(Vec::new())?, events).finish()?;
    let mut again = Vec::new();
    tickscope::capture::read(&mut &file[..], &mut again)?;
    Ok(again)
}
