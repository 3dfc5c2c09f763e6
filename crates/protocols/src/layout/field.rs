//! A number at a fixed place in a datagram, written `BYTE[.BIT]:TYPE`.

use std::fmt;

/// How the bits of a number lie in a datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Order {
    /// The number's highest bit comes first, and not its lowest.
    pub big_endian: bool,
    /// Each byte is filled from the other end than usual. A big-endian writer usually starts at a
    /// byte's highest bit, and a little-endian one at its lowest.
    pub reversed: bool,
}

impl Order {
    pub const LITTLE: Self = Self { big_endian: false, reversed: false };
    pub const BIG: Self = Self { big_endian: true, reversed: false };
    pub const LITTLE_REVERSED: Self = Self { big_endian: false, reversed: true };
    pub const BIG_REVERSED: Self = Self { big_endian: true, reversed: true };
    const NAMES: [(&str, Self); 4] = [
        ("le", Self::LITTLE),
        ("be", Self::BIG),
        ("ler", Self::LITTLE_REVERSED),
        ("ber", Self::BIG_REVERSED),
    ];

    /// Eight bytes as a number in which a field's higher bits are the higher ones.
    #[inline]
    pub fn word(self, bytes: [u8; 8]) -> u64 {
        match (self.big_endian, self.reversed) {
            (false, false) => u64::from_le_bytes(bytes),
            (true, false) => u64::from_be_bytes(bytes),
            (false, true) => u64::from_be_bytes(bytes).reverse_bits(),
            (true, true) => u64::from_le_bytes(bytes).reverse_bits(),
        }
    }
}

/// An unsigned number of up to 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    /// The bits of the datagram that come before it.
    pub start: u32,
    pub bits: u32,
    pub order: Order,
}

impl Field {
    /// The field of `bits` whose lowest bit is the datagram's `lowest`th, if there is room for it.
    pub fn from_lowest_bit(lowest: u32, bits: u32, order: Order) -> Option<Self> {
        let start = if order.big_endian { (lowest + 1).checked_sub(bits)? } else { lowest };
        Some(Self { start, bits, order })
    }

    pub fn lowest_bit(self) -> u32 {
        if self.order.big_endian { self.end() - 1 } else { self.start }
    }

    /// The same number with more or fewer of its high bits.
    pub fn with_bits(self, bits: u32) -> Option<Self> {
        Self::from_lowest_bit(self.lowest_bit(), bits, self.order)
    }

    /// Whether both are one number, whatever their widths.
    pub fn is_same_number(self, other: Self) -> bool {
        let low_byte = |field: Self| field.with_bits(8).filter(|byte| byte.is_whole_bytes());
        (self.order, self.lowest_bit()) == (other.order, other.lowest_bit())
            || low_byte(self).zip(low_byte(other)).is_some_and(|(a, b)| a.start == b.start)
    }

    pub fn end(self) -> u32 {
        self.start + self.bits
    }

    pub fn is_whole_bytes(self) -> bool {
        (self.start | self.bits).is_multiple_of(8) && !self.order.reversed
    }

    /// Its largest value.
    #[inline]
    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// How far `value` is ahead of `earlier`, the short way round.
    #[inline]
    pub fn step(self, earlier: u32, value: u32) -> i64 {
        let spare = 32 - self.bits;
        i64::from((value.wrapping_sub(earlier) << spare).cast_signed() >> spare)
    }

    /// Its value, if `bytes` are enough to hold it.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Option<u32> {
        let rest = bytes.get(self.start as usize / 8..)?;
        let skipped = self.start % 8;
        let window = match rest.first_chunk() {
            Some(window) => *window,
            None if (skipped + self.bits) as usize > 8 * rest.len() => return None,
            None => std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)),
        };
        let shift = if self.order.big_endian { 64 - skipped - self.bits } else { skipped };
        Some((self.order.word(window) >> shift) as u32 & self.mask())
    }

    /// Parses `BYTE[.BIT]:TYPE` in lower case, where the type begins with `letter`.
    pub fn parse(text: &str, letter: char) -> Option<Self> {
        let (place, kind) = text.split_once(':')?;
        let (byte, bit) = place.split_once('.').unwrap_or((place, "0"));
        let bit = bit.parse::<u32>().ok().filter(|&bit| bit < 8)?;
        let start = u32::from(u16::try_from(integer(byte)?).ok()?) * 8 + bit;
        let kind = kind.strip_prefix(letter)?;
        let (bits, order) = kind.split_at(kind.find(char::is_alphabetic).unwrap_or(kind.len()));
        let bits = bits.parse().ok().filter(|bits| (1..=32).contains(bits))?;
        let order = match Order::NAMES.iter().find(|(name, _)| *name == order) {
            Some(&(_, order)) => order,
            None if order.is_empty() && (bits, bit) == (8, 0) => Order::LITTLE,
            None => return None,
        };
        Some(Self { start, bits, order })
    }

    pub fn write(self, f: &mut fmt::Formatter<'_>, letter: char) -> fmt::Result {
        write!(f, "{}", self.start / 8)?;
        if !self.start.is_multiple_of(8) {
            write!(f, ".{}", self.start % 8)?;
        }
        write!(f, ":{letter}{}", self.bits)?;
        let needs_order = self.bits != 8 || !self.is_whole_bytes();
        let named = Order::NAMES.iter().find(|(_, order)| needs_order && *order == self.order);
        f.write_str(named.map_or("", |(name, _)| name))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, 'u')
    }
}

/// A number in decimal, or in hexadecimal after `0x`.
pub(super) fn integer(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_order_reads_its_own_bits() {
        let bytes = [0b1011_0001, 0b0100_1110, 0xff];
        let read = |text| Field::parse(text, 'u').unwrap().read(&bytes);
        assert_eq!(read("0:u16be"), Some(0xb14e));
        assert_eq!(read("0:u16le"), Some(0x4eb1));
        assert_eq!(read("0.3:u7be"), Some(0b100_0101));
        assert_eq!(read("0.3:u7le"), Some(0b101_0110));
        assert_eq!(read("0.3:u7ler"), Some(0b101_0001));
        assert_eq!(read("0.3:u7ber"), Some(0b011_0101));
        assert_eq!(read("2:u8"), Some(0xff));
        assert_eq!(read("2.1:u8le"), None);
    }
}
