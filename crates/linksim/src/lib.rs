//! A seeded bad network. [`Link`] carries datagrams on a clock that the caller passes in, and
//! `Relay` puts a link between real UDP sockets. A seed gives the same fates on every platform.
//!
//! ```
//! use tickscope_linksim::{Direction, Link, Micros};
//!
//! let mut link = Link::new("delay=40ms,down.loss=5%".parse()?, 7);
//! link.send(Micros::ZERO, Direction::Up, b"jump");
//! assert!(link.receive(Micros::from_millis(39), Direction::Up).is_none());
//! assert_eq!(link.receive(Micros::from_millis(40), Direction::Up).unwrap().bytes, b"jump");
//! # Ok::<(), tickscope_linksim::ParseError>(())
//! ```

mod conditions;
mod fate;
mod flight;
mod link;
mod random;
#[cfg(feature = "relay")]
mod relay;
mod replay;
mod shaper;
mod text;

pub use conditions::{Conditions, Faults, Queue, Schedule};
pub use fate::{Counts, DropCause, Fate, LogEntry};
pub use flight::Datagram;
pub use link::Link;
#[cfg(feature = "relay")]
pub use relay::{Relay, RunningRelay};
#[cfg(feature = "relay")]
#[doc(hidden)]
pub use relay::{Seen, Tap};
pub use text::{Key, ParseError};
pub use tickscope_model::trace::{LinkTrace, Passage};
pub use tickscope_model::{Direction, Micros};
