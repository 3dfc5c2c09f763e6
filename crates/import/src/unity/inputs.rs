//! Follows each input through the blocks that repeat it: its first copy, and whether that was in time.

use std::collections::BTreeMap;

use tickscope_model::{Input, InputStage, Micros};

use super::commands::Block;
use super::words::ticks_between;

/// The ticks that a stream remembers: four times what Unity's own buffers hold.
const MEMORY: usize = 256;
/// After more ticks of silence, a stream has stopped and begun again, and has missed nothing.
const LONGEST_SILENCE: i64 = 2048;
const MAX_STREAMS: usize = 4096;

pub(super) type Emit<'a> = &'a mut dyn FnMut(Micros, Input);

/// The inputs of one end of one connection.
pub(super) struct Inputs {
    pub tick_seconds: f64,
    /// The dump names each missed input itself, and holds a connection from its start.
    complete: bool,
    streams: BTreeMap<u32, Stream>,
}

struct Stream {
    /// The ticks that have had a copy, and whether the first was in time.
    seen: Box<[Option<(u32, bool)>; MEMORY]>,
    /// The first tick that is not yet known as executed or missed.
    next: Option<u32>,
    /// The time and the server's tick of the newest arrival.
    arrival: Option<(Micros, u32)>,
}

impl Default for Stream {
    fn default() -> Self {
        Self { seen: Box::new([None; MEMORY]), next: None, arrival: None }
    }
}

impl Stream {
    /// Notes a copy, and gives whether it is the first.
    fn store(&mut self, tick: u32, in_time: bool) -> bool {
        let slot = &mut self.seen[tick as usize % MEMORY];
        let is_first = slot.is_none_or(|(seen, _)| seen != tick);
        if is_first {
            *slot = Some((tick, in_time));
        }
        is_first
    }

    fn came_in_time(&self, tick: u32) -> bool {
        let slot = self.seen[tick as usize % MEMORY];
        slot.is_some_and(|(seen, in_time)| in_time && ticks_between(seen, tick) == 0)
    }
}

impl Inputs {
    pub fn new(tick_seconds: f64, complete: bool) -> Self {
        Self { tick_seconds, complete, streams: BTreeMap::new() }
    }

    fn stream(&mut self, id: u32) -> &mut Stream {
        if self.streams.len() >= MAX_STREAMS && !self.streams.contains_key(&id) {
            self.streams.pop_first();
        }
        self.streams.entry(id).or_default()
    }

    pub fn sent(&mut self, now: Micros, block: &Block, emit: Emit) {
        let stream = self.stream(block.stream);
        for &tick in block.inputs.iter().rev().filter(|&&tick| stream.store(tick, true)) {
            emit(now, Input::new(tick, InputStage::Sent).with_stream(block.stream));
        }
    }

    pub fn received(&mut self, now: Micros, block: &Block, emit: Emit) {
        let Some(arrival) = block.tick.filter(|_| !block.refused) else { return };
        let (id, complete) = (block.stream, self.complete);
        let stream = self.stream(id);
        let silence = stream.arrival.map(|(_, before)| ticks_between(before, arrival));
        if silence.is_some_and(|ticks| !(0..=LONGEST_SILENCE).contains(&ticks)) {
            *stream = Stream::default();
        }
        stream.arrival = Some((now, arrival));
        self.judge(id, arrival, emit);

        let stream = self.stream(id);
        let margin = |tick| ticks_between(arrival, tick) as i32;
        // The older inputs of a first block may have had copies before the dump began.
        let unknown_past = stream.next.is_none() && !complete;
        for (age, &tick) in block.inputs.iter().enumerate().rev() {
            let margin = margin(tick);
            if stream.store(tick, margin >= 0) && !(unknown_past && age > 0) {
                emit(now, Input::new(tick, InputStage::Arrived { margin }).with_stream(id));
            }
        }
        let oldest_in_time = block.inputs.iter().rfind(|&&tick| margin(tick) >= 0);
        let first = oldest_in_time.copied().or(block.inputs.first().map(|_| arrival));
        stream.next = stream.next.or(first);
    }

    /// Settles the stream's ticks before `end`, each at its own time.
    fn judge(&mut self, id: u32, end: u32, emit: Emit) {
        let Some(stream) = self.streams.get_mut(&id) else { return };
        let (Some(next), Some((now, arrival))) = (stream.next, stream.arrival) else { return };
        let due = ticks_between(next, end).min(LONGEST_SILENCE + 1);
        for tick in (0..due).map(|step| next.wrapping_add(step as u32)) {
            let stage = match stream.came_in_time(tick) {
                true => InputStage::Executed,
                false if self.complete => continue,
                false => InputStage::Missed,
            };
            let later = ticks_between(arrival, tick) as f64 * self.tick_seconds;
            emit(now + Micros::from_secs_f64(later), Input::new(tick, stage).with_stream(id));
        }
        if due > 0 {
            stream.next = Some(end);
        }
    }

    /// Settles what is known at the end of the dump, or before a hole in it, and starts afresh. The
    /// server has run each stream's last arrival tick, and perhaps `server_tick`.
    pub fn finish(&mut self, server_tick: Option<u32>, emit: Emit) {
        let arrivals = self.streams.iter().filter_map(|(&id, it)| Some((id, it.arrival?.1)));
        for (id, arrival) in arrivals.collect::<Vec<_>>() {
            let last = server_tick.filter(|&tick| ticks_between(arrival, tick) > 0);
            self.judge(id, last.unwrap_or(arrival).wrapping_add(1), emit);
        }
        self.streams.values_mut().for_each(|stream| (stream.next, stream.arrival) = (None, None));
    }
}
