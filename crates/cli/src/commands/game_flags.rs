//! The flags of the commands that attach to a game.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;

use tickscope_viewer::{Library, Target};

use crate::files;
use crate::interrupt::{self, Pending};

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
    /// Fails if `--save` names a file that cannot or must not be written, such as one of `inputs`.
    pub fn check(&self, inputs: &[PathBuf]) -> anyhow::Result<()> {
        self.save.iter().try_for_each(|path| files::check_for_later(path, inputs))
    }

    pub fn target(&self, address: SocketAddr) -> Target {
        let Self { token, save } = self.clone();
        Target { address, name: address.to_string(), token, save, patient: true }
    }
}

/// Has the last second of each game stored too, if the program is interrupted.
pub fn flush_before_ending(library: &Arc<Library>) -> Pending {
    let library = Arc::clone(library);
    interrupt::before_ending(move || library.stores().iter().for_each(|store| store.flush()))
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
