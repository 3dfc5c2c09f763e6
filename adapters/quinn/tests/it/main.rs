//! A real quinn pair over loopback, through the link simulator.

#[path = "../../examples/quic_pair/connect.rs"]
mod connect;
mod pair;
mod wrapper;
