//! What the layers above TCP find at the start of a message.

use tickscope_model::Purpose;

/// A WebSocket frame or a TLS record. The sizes are in bytes.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub name: &'static str,
    pub purpose: Purpose,
    pub header: usize,
    pub body: usize,
}

pub(super) enum Header {
    Whole(Frame),
    Incomplete,
    Invalid,
}
