//! From a frame down to its UDP datagram.

use std::net::{IpAddr, SocketAddr};

use etherparse::{IpNumber, Ipv6ExtensionSlice, LaxIpSlice, UdpHeaderSlice};

use super::container::Frame;
use super::fragments::{DatagramId, Piece};
use crate::input::bytes_at;

const UDP_HEADER_BYTES: usize = 8;

pub(super) struct Datagram<'a> {
    pub from: SocketAddr,
    pub to: SocketAddr,
    /// The payload's size by the UDP header, whatever the snap length left of it.
    pub bytes: u16,
    /// As much of the payload as the frame holds.
    pub payload: &'a [u8],
    pub hop_limit: u8,
    pub outgoing: Option<bool>,
    /// Present if this is only the first IP fragment.
    pub piece: Option<Piece>,
}

pub(super) enum Content<'a> {
    Udp(Datagram<'a>),
    /// An IP fragment of a datagram, other than its first.
    LaterPiece(Piece),
    /// UDP whose header is cut off or impossible.
    Unreadable,
    NotUdp,
    UnknownLink,
}

#[inline]
pub(super) fn dissect<'a>(frame: &Frame<'a>) -> Content<'a> {
    let data = frame.data;
    // Linux's packet types: 0 is to this host, 4 is from it.
    let cooked = |at| data.get(at).and_then(|kind| [0, 4].contains(kind).then_some(*kind == 4));
    let (packet, outgoing) = match frame.link_type {
        // Null and OpenBSD loopback. Address families differ by system; IP's version does not.
        0 | 108 => (data.get(4..), None),
        1 => (behind_ether_type(data, 12, 14), None),
        // Raw IP, under all its numbers.
        12 | 14 | 101 | 228 | 229 => (Some(data), None),
        // Linux SLL and SLL2.
        113 => (behind_ether_type(data, 14, 16), cooked(1)),
        276 => (behind_ether_type(data, 0, 20), cooked(10)),
        _ => return Content::UnknownLink,
    };
    packet.and_then(|packet| ip(packet, outgoing.or(frame.outgoing))).unwrap_or(Content::NotUdp)
}

/// The IP packet in a frame, under any VLAN tags and PPPoE.
#[inline]
fn behind_ether_type(data: &[u8], mut type_at: usize, mut start: usize) -> Option<&[u8]> {
    let type_of = |at| bytes_at(data, at).map(u16::from_be_bytes);
    loop {
        match type_of(type_at)? {
            0x0800 | 0x86dd => return data.get(start..),
            0x8100 | 0x88a8 | 0x9100 => (type_at, start) = (start + 2, start + 4),
            0x8864 if matches!(type_of(start + 6)?, 0x0021 | 0x0057) => {
                return data.get(start + 8..);
            }
            _ => return None,
        }
    }
}

#[inline]
fn ip(packet: &[u8], outgoing: Option<bool>) -> Option<Content<'_>> {
    let (ip, _) = LaxIpSlice::from_slice(packet).ok()?;
    if ip.payload_ip_number() != IpNumber::UDP {
        return None;
    }
    let (from, to) = (ip.source_addr(), ip.destination_addr());
    let piece = if ip.is_fragmenting_payload() { piece(&ip, from, to) } else { None };
    if let Some(piece) = piece.filter(|piece| piece.offset > 0) {
        return Some(Content::LaterPiece(piece));
    }
    let segment = ip.payload().payload;
    let Ok(udp) = UdpHeaderSlice::from_slice(segment) else { return Some(Content::Unreadable) };
    let Some(bytes) = udp.length().checked_sub(UDP_HEADER_BYTES as u16) else {
        return Some(Content::Unreadable);
    };
    Some(Content::Udp(Datagram {
        from: SocketAddr::new(from, udp.source_port()),
        to: SocketAddr::new(to, udp.destination_port()),
        bytes,
        payload: &segment[UDP_HEADER_BYTES..segment.len().min(udp.length().into())],
        hop_limit: match &ip {
            LaxIpSlice::Ipv4(ip) => ip.header().ttl(),
            LaxIpSlice::Ipv6(ip) => ip.header().hop_limit(),
        },
        outgoing,
        piece,
    }))
}

fn piece(ip: &LaxIpSlice, from: IpAddr, to: IpAddr) -> Option<Piece> {
    let (number, offset, more, bytes) = match ip {
        LaxIpSlice::Ipv4(ip) => {
            let header = ip.header();
            let bytes = header.payload_len().ok()?;
            (
                header.identification().into(),
                header.fragments_offset(),
                header.more_fragments(),
                bytes,
            )
        }
        LaxIpSlice::Ipv6(ip) => {
            let header = ip.extensions().clone().into_iter().find_map(|each| match each {
                Ipv6ExtensionSlice::Fragment(header) => Some(header),
                _ => None,
            })?;
            let extensions = ip.extensions().slice().len() as u16;
            let bytes = ip.header().payload_length().checked_sub(extensions)?;
            (header.identification(), header.fragment_offset(), header.more_fragments(), bytes)
        }
    };
    let offset = u32::from(offset.value()) * 8;
    Some(Piece {
        of: DatagramId { from, to, number },
        offset,
        end: offset + u32::from(bytes),
        more,
    })
}
