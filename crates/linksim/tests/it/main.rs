//! The link simulator, through its public API.

mod faults;
#[cfg(feature = "relay")]
mod relay;
mod replay;
mod text;
