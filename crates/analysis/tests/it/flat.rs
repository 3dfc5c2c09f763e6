use std::collections::{BTreeMap, HashSet};

use tickscope_analysis::flat::{FlatPacket, Flattener};
use tickscope_analysis::ledger::{Ledger, Node};
use tickscope_model::*;

#[path = "../../../capture/tests/it/random.rs"]
mod random;

/// The bits and the count of each path.
type Sums = BTreeMap<String, (i64, u64)>;

fn paths(parent: &Node, above: &str, found: &mut Sums) {
    for node in parent.children.iter().filter(|node| node.name != LabelInfo::UNATTRIBUTED) {
        found.insert(format!("{above}{}", node.name), (node.bits, node.count));
        paths(node, &format!("{above}{}/", node.name), found);
    }
}

#[test]
fn entries_sum_to_the_ledger_even_where_spans_claim_too_much() {
    for seed in 0..20 {
        let (mut events, mut ids) = (random::recording(seed, 600), HashSet::new());
        // The generator repeats the ids of messages, which no source may.
        events.retain(|it| !matches!(&it.kind, EventKind::Message(it) if !ids.insert(it.id)));

        let (mut ledger, mut flattener) = (Ledger::new(), Flattener::default());
        let (mut sums, mut own_bits) = (Sums::new(), 0);
        let mut add = |flat: &FlatPacket<'_>| {
            for entry in flat.entries {
                let sum = sums.entry(flat.paths.text(entry.path).to_owned()).or_default();
                *sum = (sum.0 + entry.bits, sum.1 + u64::from(entry.begins));
                own_bits += entry.own_bits;
            }
        };
        for event in &events {
            ledger.event(event);
            flattener.event(event, &mut add);
        }
        flattener.finish(&mut add);

        let (root, mut expected) = (ledger.report().root, Sums::new());
        paths(&root, "", &mut expected);
        assert_eq!(own_bits, root.bits);
        sums.iter().zip(&expected).for_each(|(sum, node)| assert_eq!(sum, node, "seed {seed}"));
        assert_eq!(sums.len(), expected.len(), "seed {seed}");
    }
}
