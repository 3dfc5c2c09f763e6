//! Where every bit went: direction → message or channel → entity type → component → field.
//!
//! The ledger balances. At every node the children sum to their parent, and the root is eight times
//! the bytes of all packets.

mod accounts;
mod book;
mod report;
mod stretch;

use std::collections::{BTreeMap, VecDeque};

pub use report::{Field, Node, Report};
pub use stretch::Stretch;
use tickscope_model::{Event, EventKind, LabelInfo, LabelKind, Micros, Packet, Sink};

use crate::categories::CategoryNames;
use crate::extent::Extent;
use crate::messages::{LATEST_TREE, MessageTree, Messages};
use accounts::{Id, ROOT, Title};
use book::{Book, Part};
use stretch::Postponed;

const MAX_WAITING: usize = 250_000;

/// Sums packets into a [`Report`].
#[derive(Debug)]
pub struct Ledger {
    book: Book,
    directions: [Title; 2],
    categories: CategoryNames,
    messages: Messages,
    /// Parts whose message has not come, by its id and their turn; and those keys, oldest first.
    waiting: BTreeMap<(u64, u64), Part>,
    queue: VecDeque<(u64, u64)>,
    turns: u64,
    parts: Vec<Part>,
    /// In a [`Stretch`], all that concerns messages.
    postponed: Option<Vec<Postponed>>,
    extent: Extent,
    messages_only: bool,
    records_dropped: u64,
}

impl Default for Ledger {
    fn default() -> Self {
        Self::new()
    }
}

impl Ledger {
    /// An empty ledger.
    pub fn new() -> Self {
        let mut book = Book::new();
        Self {
            directions: tickscope_model::Direction::BOTH
                .map(|direction| book.accounts.title(direction.name(), None)),
            book,
            categories: CategoryNames::default(),
            messages: Messages::default(),
            waiting: BTreeMap::new(),
            queue: VecDeque::new(),
            turns: 0,
            parts: Vec::new(),
            postponed: None,
            extent: Extent::default(),
            messages_only: false,
            records_dropped: 0,
        }
    }

    /// Adds a ledger of other packets, whatever its label ids.
    ///
    /// To sum one recording in pieces, give each piece the `Message` events from around
    /// its edges too, as [`Select`](crate::Select) does.
    pub fn merge(&mut self, other: &Self) {
        self.add_sums(other, &other.settled());
    }

    /// Gives the id that each of `book`'s accounts has here.
    fn add_sums(&mut self, other: &Self, book: &Book) -> Vec<Id> {
        self.book.overclaimed_bits += book.overclaimed_bits;
        self.extent.merge(other.extent);
        self.messages_only |= other.messages_only;
        self.records_dropped = self.records_dropped.saturating_add(other.records_dropped);
        self.book.accounts.merge(&book.accounts)
    }

    /// The ledger so far.
    pub fn report(&self) -> Report {
        let mut book = self.settled();
        book.accounts.balance();
        Report {
            messages_only: self.messages_only,
            records_dropped: self.records_dropped,
            overclaimed_bits: book.overclaimed_bits,
            ..Report::new(&book.accounts, self.extent.length())
        }
    }

    /// The bits so far at a path of names that starts with a direction, without the cost of a report.
    /// Ranges of messages count once their trees have come.
    #[doc(hidden)]
    pub fn running_bits(&self, path: &[String]) -> i64 {
        self.book.accounts.bits_at(path).unwrap_or(0)
    }

    /// The book as it would be if no more messages came.
    fn settled(&self) -> Book {
        let mut book = self.book.clone();
        self.waiting.values().for_each(|part| book.give_up(part));
        book
    }

    fn packet(&mut self, time: Micros, packet: &Packet) {
        let (bits, content_bits) =
            (i64::from(packet.bytes) * 8, packet.content_bytes().saturating_mul(8));
        let accounts = &mut self.book.accounts;
        let root = &mut accounts.list[ROOT as usize];
        (root.bits, root.count) = (root.bits.saturating_add(bits), root.count + 1);
        let direction = accounts.add(ROOT, self.directions[packet.direction.index()], bits, 1);
        if packet.content_bytes() != packet.bytes {
            let title = accounts.title(LabelInfo::COMPRESSION, Some(LabelKind::Overhead));
            accounts.add(direction, title, bits - i64::from(content_bits), 1);
        }
        if packet.spans.is_empty() {
            return self.categories(direction, content_bits, packet);
        }

        self.book.begin(direction, content_bits);
        let mut ranges = packet.parts.iter().peekable();
        for (span, index) in packet.spans.iter().zip(0..) {
            let Some(&range) = ranges.next_if(|range| range.span == index) else {
                self.book.span(span.into(), false);
                continue;
            };
            if let Some((parent, title, bits)) = self.book.place(span.into()) {
                self.parts.push(Part { range, time, bits, parent, title });
            }
            self.book.pass_over();
        }
        self.book.end();
        while let Some(part) = self.parts.pop() {
            self.part(part);
        }
    }

    fn categories(&mut self, direction: Id, mut room: u32, packet: &Packet) {
        for &(category, claimed) in &packet.categories {
            let title = self.book.accounts.title(self.categories.get(category), None);
            let bits = claimed.min(room);
            room -= bits;
            self.book.overclaimed_bits += u64::from(claimed - bits);
            self.book.accounts.add(direction, title, bits.into(), 1);
        }
        self.book.accounts.list[direction as usize].unclaimed_count += u64::from(room > 0);
    }

    fn part(&mut self, part: Part) {
        if let Some(postponed) = &mut self.postponed {
            return postponed.push(Postponed::Part(part));
        }
        if part.range.resent {
            self.book.accounts.add_resent(part.parent, part.bits);
        }
        self.messages.touch(part.range.message, part.time);
        if let Some(tree) = self.messages.get(part.range.message, part.time) {
            return self.book.splice(&part, tree);
        }
        while let Some(oldest) = self.queue.front() {
            let hopeful = |waiting: &Part| part.time - waiting.time <= LATEST_TREE * 2;
            if self.queue.len() < MAX_WAITING && self.waiting.get(oldest).is_some_and(hopeful) {
                break;
            }
            if let Some(forsaken) = self.waiting.remove(oldest) {
                self.book.give_up(&forsaken);
            }
            self.queue.pop_front();
        }
        self.turns += 1;
        self.queue.push_back((part.range.message, self.turns));
        self.waiting.insert((part.range.message, self.turns), part);
    }

    fn message(&mut self, time: Micros, id: u64, tree: MessageTree) {
        if let Some(postponed) = &mut self.postponed {
            return postponed.push(Postponed::Message(time, id, tree));
        }
        let awaited = (id, 0)..=(id, u64::MAX);
        for (_, part) in self.waiting.extract_if(awaited, |_, _| true) {
            if time - part.time <= LATEST_TREE {
                self.book.splice(&part, &tree);
            } else {
                self.book.give_up(&part);
            }
        }
        self.messages.insert(id, tree);
    }
}

impl Sink for Ledger {
    fn event(&mut self, event: &Event) {
        if event.connection.is_some() {
            self.extent.add(event);
        }
        match &event.kind {
            EventKind::Packet(packet) => self.packet(event.time, packet),
            EventKind::Message(message) => {
                self.message(event.time, message.id, MessageTree::new(event.time, message, false));
            }
            EventKind::Label(id, label) => self.book.define(*id, label),
            EventKind::Category(style) => self.categories.define(style),
            EventKind::Open(connection) => self.messages_only |= connection.messages_only,
            EventKind::Gap(gap) => {
                self.records_dropped =
                    self.records_dropped.saturating_add(gap.records.unwrap_or(0));
            }
            _ => {}
        }
    }

    fn wants_contents(&self) -> bool {
        false
    }
}
