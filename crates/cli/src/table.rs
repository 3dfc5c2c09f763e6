//! Tables that a person can read at a glance.
