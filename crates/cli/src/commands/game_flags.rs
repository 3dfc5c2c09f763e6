//! The flags of the commands that attach to a game.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use tickscope_viewer::Target;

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
