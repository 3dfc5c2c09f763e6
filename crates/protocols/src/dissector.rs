//! What each protocol's file provides, and what it has to work with.

use tickscope_model::Micros;

use crate::Datagram;
use crate::bytes::Stop;
use crate::reading::Reading;

/// With fewer datagrams than this, a likeness to a protocol may be chance.
pub(crate) const FEWEST_DATAGRAMS: usize = 6;

/// Reads one conversation of one protocol.
pub(crate) trait Dissector: CloneBox + Send {
    /// States in `reading` what the datagram's bytes say. Datagrams of both sides come in the order of
    /// their capture.
    fn read(&mut self, datagram: &Datagram, reading: &mut Reading) -> Result<(), Stop>;

    /// Whether the server's numbers also have holes for reasons that cannot be told from loss.
    fn gaps_may_be_choke(&self) -> bool {
        false
    }

    /// How far it may have to look beyond a datagram that comes `now`, if its figures depend on that.
    fn foresight(&self, _now: Micros) -> Option<Micros> {
        None
    }

    /// A field that it has stopped believing, when, and why.
    fn given_up(&self) -> Option<&str> {
        None
    }
}

/// Lets a copy of a dissector try the sample, before the dissector itself reads it.
pub(crate) trait CloneBox {
    fn clone_box(&self) -> Box<dyn Dissector>;
}

impl<D: Dissector + Clone + 'static> CloneBox for D {
    fn clone_box(&self) -> Box<dyn Dissector> {
        Box::new(self.clone())
    }
}

/// A protocol's answer to a sample. It has a dissector however bad the fit, since a user may insist.
pub(crate) struct Candidate {
    pub dissector: Box<dyn Dissector>,
    /// The share of the sample that is surely of this protocol, from 0 to 1. It is 0 where the sample
    /// is too small or too plain to tell, even if every datagram could be read.
    pub fit: f64,
    /// The server's side, if the headers show it.
    pub server: Option<usize>,
}

impl Candidate {
    pub fn new(dissector: impl Dissector + 'static, fit: f64, server: Option<usize>) -> Self {
        Self { dissector: Box::new(dissector), fit, server }
    }
}

/// The share of `items` of which `holds` is true, or 0 if there are none.
pub(crate) fn share<T>(
    items: impl IntoIterator<Item = T>,
    mut holds: impl FnMut(T) -> bool,
) -> f64 {
    let count = |(hits, all), item| (hits + u32::from(holds(item)), all + 1);
    let (hits, all) = items.into_iter().fold((0, 0), count);
    f64::from(hits) / f64::from(all.max(1))
}

/// Whether numbers go up one by one, whatever loss, repeats and reordering did to them.
pub(crate) fn counts_by_one(numbers: impl IntoIterator<Item = u32>) -> bool {
    /// A link that loses more than this leaves too little to play on.
    const LEAST_SHARE_IN_STEP: f64 = 0.4;
    /// Of a counter's numbers, all but a stray are lower than that half a sample later; of random ones, half.
    const LEAST_SHARE_RISING: f64 = 0.85;
    let mut numbers: Vec<_> = numbers.into_iter().collect();
    let datagrams = numbers.len();
    // A few random bits also give numbers that lie side by side, but in no order.
    let rises = share(numbers.iter().zip(&numbers[datagrams / 2..]), |(early, late)| late > early);
    numbers.sort_unstable();
    numbers.dedup();
    rises >= LEAST_SHARE_RISING
        && numbers.len() >= FEWEST_DATAGRAMS.max(datagrams / 4)
        && share(numbers.windows(2), |pair| pair[1] - pair[0] == 1) >= LEAST_SHARE_IN_STEP
}
