//! Names the causes of lag in a recording.
