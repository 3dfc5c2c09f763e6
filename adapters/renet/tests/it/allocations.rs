//! In the steady state the tap allocates nothing: a tapped game allocates what a bare one does.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tickscope::Tier;

use crate::common::{ORDERED, UNRELIABLE};
use crate::pair::{ID, Pair};

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations(tier: Tier, tapped: bool) -> u64 {
    let mut pair = Pair::new("delay=40ms,outage=60ms/1s", 5000, tier);
    if !tapped {
        pair.server.tap.disconnect(ID, "not recorded");
        pair.client.tap.disconnect(ID, "not recorded");
    }
    let mut counted = 0;
    for tick in 0..2000u32 {
        let before = ALLOCATIONS.get();
        let size = if tick % 25 == 0 { 6000 } else { 2000 };
        pair.server.renet.send_message(ID, UNRELIABLE, vec![tick as u8; size]);
        pair.server.renet.send_message(ID, ORDERED, tick.to_le_bytes().to_vec());
        pair.tick();
        for channel in [UNRELIABLE, ORDERED] {
            while pair.client.renet.receive_message(channel).is_some() {}
        }
        if tick >= 1500 {
            counted += ALLOCATIONS.get() - before;
        }
        pair.server.recording.events();
        pair.client.recording.events();
    }
    counted
}

#[test]
fn the_tap_adds_no_allocation_under_loss_and_choke() {
    let bare = allocations(Tier::Packets, false);
    assert!(bare > 0);
    assert_eq!(allocations(Tier::Packets, true), bare);
    assert_eq!(allocations(Tier::Fields, true), bare);
}
