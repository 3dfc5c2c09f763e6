//! The importers, through their public API.

mod common;
#[cfg(feature = "source-demo")]
mod demo_builder;
#[cfg(feature = "source-demo")]
mod demo_synthetic;
#[cfg(feature = "source-demo")]
mod demo_truth;
#[cfg(feature = "pcap")]
mod pcap;
#[cfg(feature = "qlog")]
mod qlog;
