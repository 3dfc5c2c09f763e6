//! Links that have a name. `docs/link-simulator.md` gives the source of each figure.

/// Each name, and the faults of each direction.
pub(super) const PROFILES: [(&str, &str); 9] = [
    // The presets of the Network Simulator in Unity's Multiplayer Tools.
    ("fiber", "delay=10ms,jitter=1ms"),
    ("wifi", "delay=32ms,jitter=12ms,loss=2%"),
    ("congested", "delay=50ms,jitter=50ms,loss=1%"),
    ("mobile", "delay=100ms,jitter=20ms,loss=4%"),
    ("mobile-5g", "delay=30ms,jitter=20ms,loss=4%"),
    ("mobile-3g", "delay=360ms,jitter=30ms,loss=7%"),
    ("satellite", "delay=100ms,jitter=10ms"),
    // Twice the orbit's 35,786 km at the speed of light, which is the least that it can be.
    ("geostationary", "delay=239ms"),
    // The median player on broadband outside the server's region, in Unity's Netcode for Entities.
    ("continent", "delay=121ms,jitter=11ms,loss=3%"),
];
