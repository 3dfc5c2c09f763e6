//! Each cause of lag, its look-alikes, and healthy play.
