//! The two compressions of Source's packets. A library would refuse a packet that is split or cut short,
//! whose start is all that its header needs.

use crate::bytes::{Bytes, Stop, require};

/// The engine's limit on a packet before compression (`NET_MAX_PAYLOAD`).
const MAX_BYTES: usize = 288_000;

/// As much as can be unpacked, and whether that is all of it.
pub(super) fn unpack(packed: &[u8]) -> (Vec<u8>, bool) {
    let mut unpacked = Vec::new();
    let outcome = match packed.split_first_chunk() {
        Some((b"SNAP", rest)) => snappy(Bytes::whole(rest), &mut unpacked),
        Some((b"LZSS", rest)) => lzss(Bytes::whole(rest), &mut unpacked),
        _ => Err(Stop::Malformed),
    };
    (unpacked, outcome.is_ok())
}

fn copy(unpacked: &mut Vec<u8>, distance: usize, length: usize) -> Result<(), Stop> {
    require((1..=unpacked.len()).contains(&distance) && unpacked.len() + length <= MAX_BYTES)?;
    (0..length).for_each(|_| unpacked.push(unpacked[unpacked.len() - distance]));
    Ok(())
}

/// The size as a varint, then elements whose low two bits say: plain bytes, or a copy with a distance of
/// 11, 16 or 32 bits.
fn snappy(mut bytes: Bytes, unpacked: &mut Vec<u8>) -> Result<(), Stop> {
    let mut size = 0;
    for shift in [0, 7, 14] {
        let byte = bytes.u8()?;
        size |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    while bytes.left() > 0 {
        let tag = bytes.u8()?;
        let high = usize::from(tag >> 2);
        match tag & 3 {
            0 => {
                let length = 1 + match high {
                    0..60 => high,
                    60 => bytes.u8()?.into(),
                    _ => bytes.u16_le()?.into(),
                };
                unpacked.extend(bytes.captured().iter().take(length));
                bytes.take(length)?;
            }
            1 => copy(unpacked, high >> 3 << 8 | usize::from(bytes.u8()?), (high & 7) + 4)?,
            2 => copy(unpacked, bytes.u16_le()?.into(), high + 1)?,
            _ => copy(unpacked, bytes.u32_le()? as usize, high + 1)?,
        }
    }
    require(unpacked.len() == size)
}

/// The size, then control bytes. Each bit, lowest first, says whether a plain byte follows or a copy: 12
/// bits of distance less 1, and 4 of length less 1. A copy of length 1 ends it.
fn lzss(mut bytes: Bytes, unpacked: &mut Vec<u8>) -> Result<(), Stop> {
    let size = bytes.u32_le()? as usize;
    loop {
        let control = bytes.u8()?;
        for bit in 0..8 {
            if control >> bit & 1 == 0 {
                unpacked.push(bytes.u8()?);
                continue;
            }
            match usize::from(bytes.u16_be()?) {
                end if end & 0xf == 0 => return require(unpacked.len() == size),
                both => copy(unpacked, (both >> 4) + 1, (both & 0xf) + 1)?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snappy_as_its_library_writes_it_unpacks_whole_and_in_part() {
        let mut random = fastrand::Rng::with_seed(1);
        let plain: Vec<_> = (0..5_000)
            .map(|at| if at % 700 < 300 { random.u8(..) } else { random.u8(..2) })
            .collect();
        let packed =
            [b"SNAP", &snap::raw::Encoder::new().compress_vec(&plain).unwrap()[..]].concat();
        assert_eq!(unpack(&packed), (plain.clone(), true));
        let (start, is_whole) = unpack(&packed[..40]);
        assert!(!is_whole && start.len() >= 17 && plain.starts_with(&start));
    }

    #[test]
    fn lzss_copies_what_came_before() {
        let packed = b"LZSS\x07\0\0\0\x0cab\x00\x14\0\0";
        assert_eq!(unpack(packed), (b"abababa".to_vec(), true));
    }
}
