//! Packed integers: a prefix code names a bucket, and the offset within the bucket follows.

#[derive(Clone, Copy)]
struct Bucket {
    first: u32,
    offset_bits: u8,
    /// In the order of the stream, so with the leftmost digit lowest.
    code: u8,
    code_bits: u8,
}

const fn bucket(first: u32, offset_bits: u8, digits: u8, code_bits: u8) -> Bucket {
    Bucket { first, offset_bits, code: digits.reverse_bits() >> (8 - code_bits), code_bits }
}

const BUCKETS: [Bucket; 16] = [
    bucket(0, 0, 0b00, 2),
    bucket(1, 0, 0b010, 3),
    bucket(2, 1, 0b011, 3),
    bucket(4, 2, 0b100, 3),
    bucket(8, 3, 0b1010, 4),
    bucket(16, 4, 0b1011, 4),
    bucket(32, 6, 0b1100, 4),
    bucket(96, 8, 0b11010, 5),
    bucket(352, 10, 0b11011, 5),
    bucket(1_376, 12, 0b11100, 5),
    bucket(5_472, 15, 0b111010, 6),
    bucket(38_240, 18, 0b111011, 6),
    bucket(300_384, 21, 0b111100, 6),
    bucket(2_397_536, 24, 0b111101, 6),
    bucket(19_174_752, 27, 0b111110, 6),
    bucket(153_392_480, 32, 0b111111, 6),
];

/// The bucket for each value of the next six bits.
static BY_PREFIX: [Bucket; 64] = {
    let mut table = [BUCKETS[0]; 64];
    let mut prefix = 0;
    while prefix < table.len() {
        let mut index = 0;
        while prefix as u8 & ((1 << BUCKETS[index].code_bits) - 1) != BUCKETS[index].code {
            index += 1;
        }
        table[prefix] = BUCKETS[index];
        prefix += 1;
    }
    table
};

/// The bits and the width of each small value, which is what most deltas are.
static SMALL: [(u16, u8); 352] = {
    let mut table = [(0, 0); 352];
    let mut value = 0;
    while value < table.len() {
        let (bits, width) = search(value as u32);
        table[value] = (bits as u16, width as u8);
        value += 1;
    }
    table
};

const fn search(value: u32) -> (u64, u32) {
    let mut index = 0;
    while index + 1 < BUCKETS.len() && BUCKETS[index + 1].first <= value {
        index += 1;
    }
    let Bucket { first, offset_bits, code, code_bits } = BUCKETS[index];
    (code as u64 | ((value - first) as u64) << code_bits, (code_bits + offset_bits) as u32)
}

/// The bits of `value`, and how many they are.
#[inline]
pub fn encode(value: u32) -> (u64, u32) {
    match SMALL.get(value as usize) {
        Some(&(bits, width)) => (bits.into(), width.into()),
        None => search(value),
    }
}

/// The bits that `value` takes.
#[inline]
pub fn width(value: u32) -> u32 {
    encode(value).1
}

/// The value at the low end of `bits`, and its width. The last bucket reaches past `u32::MAX`.
#[inline]
pub fn decode(bits: u64) -> (u64, u32) {
    let bucket = BY_PREFIX[bits as usize & 63];
    let offset = (bits >> bucket.code_bits) & ((1 << bucket.offset_bits) - 1);
    (u64::from(bucket.first) + offset, u32::from(bucket.code_bits + bucket.offset_bits))
}

/// 0, −1, 1, −2 become 0, 1, 2, 3.
#[inline]
pub fn zigzag(value: i32) -> u32 {
    ((value << 1) ^ (value >> 31)) as u32
}

#[inline]
pub fn unzigzag(value: u32) -> i32 {
    (value >> 1) as i32 ^ -((value & 1) as i32)
}
