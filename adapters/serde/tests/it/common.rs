use tickscope::model::{EventKind, Labels, Sink, Value};
use tickscope::{ConnectionInfo, Marks, Micros, Role, Scope, Tier};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub path: String,
    pub bytes: usize,
    pub value: Option<Value>,
}

/// The spans that `mark` makes at `tier`, in order.
pub fn spans_at<T>(tier: Tier, mark: impl FnOnce(&mut Marks) -> T) -> (T, Vec<Node>) {
    let (scope, mut drain) = Scope::builder().tier(tier).buffer_bytes(1 << 18).manual().unwrap();
    let (mut recorder, mut marks) = (scope.recorder(), Marks::new());
    let peer = scope.connect(Micros::ZERO, ConnectionInfo::new(Role::Server, "peer"));
    marks.start(&peer);
    let result = mark(&mut marks);
    recorder.sent(Micros::ZERO, &peer, 0).marks(&marks).record();
    assert_eq!(recorder.records_dropped(), 0);

    let (mut events, mut labels) = (Vec::new(), Labels::default());
    drain.run_with(&mut events);
    let (mut nodes, mut path) = (Vec::new(), Vec::new());
    for event in &events {
        labels.event(event);
        let EventKind::Packet(packet) = &event.kind else { continue };
        for span in &packet.spans {
            path.truncate(span.depth.into());
            path.push(labels.name(span.label).to_owned());
            let (bytes, value) = (span.bits as usize / 8, span.value.clone());
            nodes.push(Node { path: path.join("/"), bytes, value });
        }
    }
    (result, nodes)
}

pub fn spans<T>(mark: impl FnOnce(&mut Marks) -> T) -> (T, Vec<Node>) {
    spans_at(Tier::Fields, mark)
}

pub fn outline(nodes: &[Node]) -> Vec<(&str, usize)> {
    nodes.iter().map(|node| (node.path.as_str(), node.bytes)).collect()
}
