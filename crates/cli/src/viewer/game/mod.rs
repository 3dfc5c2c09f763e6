//! A running game, watched over its live link. All that it sends is kept, so a view can scroll back.

mod console;
mod intake;

use std::fs::File;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use intake::Intake;
use serde::Serialize;
use socket2::{SockRef, TcpKeepalive};
use tickscope::live::{self, Remote};

use super::library::{Library, Recording};
use super::lock;
use super::store::{NO_SCRATCH, Store};

const RETRY: Duration = Duration::from_millis(500);
/// A machine that vanishes closes no socket.
const SILENCE_BEFORE_PROBING: Duration = Duration::from_secs(10);

/// How to reach a game, and what to do with what it sends.
#[derive(Clone, Debug)]
pub struct Target {
    pub address: SocketAddr,
    pub name: String,
    pub token: Option<String>,
    /// Where to keep it, in place of a temporary file.
    pub save: Option<PathBuf>,
    /// Wait for a game that is not there, or no longer.
    pub patient: bool,
}

/// The flags of the commands that attach to a game.
#[derive(clap::Args, Clone, Debug)]
#[group(skip)]
pub struct GameFlags {
    /// The game's token, if it asks for one
    #[arg(long, env = "TICKSCOPE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Keep all that the game sends in this capture
    #[arg(long, value_name = "OUT.tickscope", requires = "connect")]
    pub save: Option<PathBuf>,
}

impl GameFlags {
    pub fn target(&self, address: SocketAddr) -> Target {
        let Self { token, save } = self.clone();
        Target { address, name: address.to_string(), token, save, patient: true }
    }
}

/// Parses `HOST:PORT`, or a port on loopback.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim();
    if let Ok(port) = text.trim_start_matches(':').parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    match text.to_socket_addrs() {
        // `localhost` names both kinds, and games listen on IPv4 as a rule.
        Ok(found) => found.min_by_key(SocketAddr::is_ipv6).ok_or("it has no address".to_owned()),
        Err(error) if error.kind() == ErrorKind::InvalidInput => {
            Err("expected a port, or an address with one, such as 127.0.0.1:7007".to_owned())
        }
        Err(error) => Err(error.to_string()),
    }
}

pub struct Game {
    target: Target,
    status: Mutex<Status>,
    remote: Mutex<Option<Remote>>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Status {
    /// The number of the recording of its latest run.
    pub recording: usize,
    /// Why it is not attached, if it is not.
    pub trouble: Option<String>,
    /// It will be attached again if it comes back.
    patient: bool,
    #[serde(skip)]
    runs: usize,
}

impl Game {
    /// Watches the game on a thread of its own. Each of its runs is a recording of `library`.
    pub fn attach(library: &Arc<Library>, target: Target) -> Result<Arc<Self>> {
        let first = match live::watch(target.address, target.token.as_deref()) {
            Err(error)
                if !target.patient
                    || matches!(
                        error.kind(),
                        ErrorKind::PermissionDenied | ErrorKind::InvalidData
                    ) =>
            {
                return Err(error).context(format!("cannot attach to {}", target.address));
            }
            other => other,
        };
        let trouble = first.as_ref().err().map(explain);
        let status = Mutex::new(Status { trouble, patient: target.patient, ..Status::default() });
        let game = Arc::new(Self { target, status, remote: Mutex::default() });
        let intake = Intake::new(Arc::clone(library), Arc::clone(&game))?;
        let watcher = Arc::clone(&game);
        thread::Builder::new().spawn(move || watcher.watch(first, intake))?;
        Ok(game)
    }

    pub fn status(&self) -> Status {
        lock(&self.status).clone()
    }

    fn watch(&self, mut attempt: std::io::Result<TcpStream>, mut intake: Intake) {
        loop {
            let trouble = match attempt {
                Ok(socket) => self.read(socket, &mut intake),
                Err(error) => explain(&error),
            };
            lock(&self.status).trouble = Some(trouble);
            if !self.target.patient {
                return;
            }
            thread::sleep(RETRY);
            attempt = live::watch(self.target.address, self.target.token.as_deref());
        }
    }

    /// Gives why it ended.
    fn read(&self, mut socket: TcpStream, intake: &mut Intake) -> String {
        lock(&self.status).trouble = None;
        let probing = TcpKeepalive::new().with_time(SILENCE_BEFORE_PROBING);
        // Without it the link works all the same.
        let _ = SockRef::from(&socket).set_tcp_keepalive(&probing);
        let read = tickscope_capture::read(&mut socket, intake);
        intake.detach();
        match read {
            Ok(report) if report.truncated => "the link to the game broke".to_owned(),
            Ok(_) => "the game has ended".to_owned(),
            Err(error) => error.to_string(),
        }
    }

    /// Begins the recording of a run.
    fn begin_run(self: &Arc<Self>, library: &Library) -> Result<Arc<Recording>> {
        let run = self.status().runs + 1;
        let store = match &self.target.save {
            None => tempfile::tempfile().and_then(Store::growing).context(NO_SCRATCH)?,
            Some(path) => {
                let path = numbered(path, run);
                let file =
                    File::options().read(true).write(true).create(true).truncate(true).open(&path);
                file.and_then(Store::growing).context(format!("cannot write {}", path.display()))?
            }
        };
        let name = &self.target.name;
        let name = if run == 1 { name.clone() } else { format!("{name}, run {run}") };
        let recording = library.add(name, store, Some(Arc::clone(self)));
        let mut status = lock(&self.status);
        (status.recording, status.runs) = (recording.number, run);
        Ok(recording)
    }
}

/// `seen.tickscope`, then `seen-2.tickscope`.
fn numbered(path: &std::path::Path, run: usize) -> PathBuf {
    if run == 1 {
        return path.to_owned();
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{run}"));
    path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default())
}

fn explain(error: &std::io::Error) -> String {
    match error.kind() {
        ErrorKind::ConnectionRefused => "no game listens there".to_owned(),
        _ => error.to_string(),
    }
}
