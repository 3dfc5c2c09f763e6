//! Budget files. The command line is no library, so its parser is compiled in here.

#[allow(dead_code)]
#[path = "../../crates/cli/src/commands/check/glob.rs"]
mod glob;
#[allow(dead_code)]
#[path = "../../crates/cli/src/commands/check/budget.rs"]
mod parser;
#[path = "../../crates/cli/src/commands/check/quantity.rs"]
mod quantity;

use std::fs;

use tickscope_analysis::ledger::Node;

/// A budget, each of whose keys is then used as a pattern.
pub fn file(data: &[u8]) {
    let path = crate::game::scratch("budget.toml");
    fs::write(&path, data).expect("the temporary folder should be writable");
    let limits = parser::read(&path);
    let _ = fs::remove_file(path);

    let node = |name: &str, children| {
        let mut node = Node::default();
        (node.name, node.children) = (name.to_owned(), children);
        node
    };
    let root = node("all", vec![node("down", vec![node("Ship", vec![node("hp", vec![])])])]);
    for limit in limits.unwrap_or_default() {
        assert!(limit.most.value.is_finite() && limit.most.value >= 0.0);
        limit.most.show(limit.most.value);
        glob::Glob::new(&limit.key).find(&root);
    }
}
