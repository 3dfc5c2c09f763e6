//! A UDP socket that knows when each datagram came.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tickscope::{Micros, Scope};

/// The datagrams that may wait for the game, and the most that it reads at once. Past that they
/// wait in the system's buffer.
const QUEUE: usize = 1_024;
/// How soon the reader notices that it is to stop.
const READ_TIMEOUT: Duration = Duration::from_millis(50);

struct Stamped {
    from: SocketAddr,
    at: Micros,
    bytes: Vec<u8>,
}

/// A thread reads it and stamps each datagram, so that the wait for the next frame does not count
/// as the network's.
#[derive(Debug)]
pub struct Socket {
    socket: UdpSocket,
    queue: Option<Receiver<Stamped>>,
    stop: Arc<AtomicBool>,
    reader: Option<JoinHandle<io::Result<()>>>,
}

impl Socket {
    pub fn bind(address: SocketAddr, clock: &Scope) -> io::Result<Self> {
        let socket = UdpSocket::bind(address)?;
        socket.set_read_timeout(Some(READ_TIMEOUT))?;
        let ((sender, queue), stop) = (mpsc::sync_channel(QUEUE), Arc::new(AtomicBool::new(false)));
        let (theirs, clock, stopped) = (socket.try_clone()?, clock.clone(), Arc::clone(&stop));
        let reader = thread::Builder::new()
            .name("arena-socket".to_owned())
            .spawn(move || read(&theirs, &clock, &sender, &stopped))?;
        Ok(Self { socket, queue: Some(queue), stop, reader: Some(reader) })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// A datagram that the system refuses is one more lost packet.
    pub fn send(&self, to: SocketAddr, datagram: &[u8]) {
        let _ = self.socket.send_to(datagram, to);
    }

    /// Gives each waiting datagram with its sender and its time of arrival.
    pub fn drain(&mut self, mut take: impl FnMut(SocketAddr, &[u8], Micros)) -> io::Result<()> {
        for _ in 0..QUEUE {
            match self.queue.as_ref().map(Receiver::try_recv) {
                Some(Ok(Stamped { from, at, bytes })) => take(from, &bytes, at),
                Some(Err(TryRecvError::Empty)) => break,
                _ => return self.join().and(Err(io::Error::other("the socket is closed"))),
            }
        }
        Ok(())
    }

    fn join(&mut self) -> io::Result<()> {
        self.stop.store(true, Relaxed);
        self.queue = None;
        let ended = self.reader.take().map_or(Ok(Ok(())), JoinHandle::join);
        ended.unwrap_or_else(|_| Err(io::Error::other("the socket's reader panicked")))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self.join();
    }
}

fn read(
    socket: &UdpSocket,
    clock: &Scope,
    queue: &SyncSender<Stamped>,
    stop: &AtomicBool,
) -> io::Result<()> {
    use ErrorKind::{ConnectionRefused, ConnectionReset, Interrupted, TimedOut, WouldBlock};
    let mut buffer = vec![0; 1 << 16];
    while !stop.load(Relaxed) {
        match socket.recv_from(&mut buffer) {
            Ok((length, from)) => {
                let stamped = Stamped { from, at: clock.now(), bytes: buffer[..length].to_vec() };
                if queue.send(stamped).is_err() {
                    break;
                }
            }
            // Windows reports here that an earlier datagram found nobody listening.
            Err(error) if matches!(error.kind(), ConnectionRefused | ConnectionReset) => {}
            Err(error) if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
