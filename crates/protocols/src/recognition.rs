use crate::dissector::Dissector;
use crate::layout::Layout;

/// What a sample of a conversation showed.
#[derive(Default)]
pub struct Recognition {
    /// The protocol's name.
    pub protocol: Option<&'static str>,
    /// The server's side, if the headers show it.
    pub server: Option<usize>,
    /// What the user should be told, if this conversation is the one that matters.
    pub remark: Option<String>,
    pub(crate) dissector: Option<Box<dyn Dissector>>,
    /// Stands in for the dissector until the server is known.
    pub(crate) own_header: Option<OwnHeader>,
}

impl Recognition {
    /// Whether the server's numbers have holes for reasons that cannot be told from loss.
    pub fn gaps_may_be_choke(&self) -> bool {
        self.dissector.as_ref().is_some_and(|dissector| dissector.gaps_may_be_choke())
    }
}

/// Where the layout comes from. Its rules name directions, so it waits until the server is known.
pub(crate) enum OwnHeader {
    Given(Layout),
    Search,
}
