//! What tickscope is measured against.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bitstream_io::{BitWrite, BitWriter, LittleEndian};
use tickscope::Label;
use tickscope_benches::snapshot::{Out, Snapshot};

const TRACY_PROTOCOL: u32 = 83;

/// Starts Tracy with a reader that drains its queue, as a viewer would: without one, zones cost more
/// than twice as much. No other thread may be running.
pub fn start_tracy() -> Result<tracy_client::Client> {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
    // SAFETY: this is the only thread.
    unsafe { std::env::set_var("TRACY_PORT", port.to_string()) };
    let (client, started) = (tracy_client::Client::start(), Instant::now());
    let mut socket = loop {
        match TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
            Err(_) if started.elapsed().as_secs() < 30 => {
                std::thread::sleep(Duration::from_millis(10))
            }
            connected => break connected?,
        }
    };
    socket.write_all(&[&b"TracyPrf"[..], &TRACY_PROTOCOL.to_le_bytes()].concat())?;
    let mut answer = [0];
    socket.read_exact(&mut answer)?;
    ensure!(answer == [1], "Tracy speaks another protocol");
    std::thread::spawn(move || io::copy(&mut socket, &mut io::sink()));
    Ok(client)
}

struct BitstreamIo<'a>(BitWriter<&'a mut Vec<u8>, LittleEndian>);

impl Out for BitstreamIo<'_> {
    fn open(&mut self, _: &Label) {}
    fn open_entity(&mut self, _: &Label, _: u64) {}
    fn close(&mut self) {}

    #[inline(always)]
    fn field(&mut self, _: &Label, bits: u32, value: u32) {
        self.0.write_var(bits, value).expect("each value fits its width");
    }
}

#[inline(never)]
pub fn bitstream_io(snapshot: &Snapshot, bytes: &mut Vec<u8>) {
    bytes.clear();
    let mut out = BitstreamIo(BitWriter::new(bytes));
    snapshot.write(&mut out);
    out.0.byte_align().expect("a vector takes any bytes");
}

/// A dump as engines write one: a line for each span.
pub struct TextDump<'a>(pub &'a mut String);

impl TextDump<'_> {
    fn line(&mut self, line: std::fmt::Arguments<'_>) {
        std::fmt::Write::write_fmt(self.0, line).expect("a string takes any text");
    }
}

impl Out for TextDump<'_> {
    fn open(&mut self, label: &Label) {
        self.line(format_args!("\t{}\n", label.name()));
    }

    fn open_entity(&mut self, label: &Label, id: u64) {
        self.line(format_args!("{} GID:{id}\n", label.name()));
    }

    fn close(&mut self) {}

    fn field(&mut self, label: &Label, bits: u32, value: u32) {
        self.line(format_args!("\t\t{}: {value} ({bits} bits)\n", label.name()));
    }
}
