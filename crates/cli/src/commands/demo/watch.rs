//! Lets viewers watch the demo, as they would any game.

use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use tickscope::{Scope, ScopeBuilder};
use tickscope_viewer::{Library, Server, Target, attach};

use crate::commands::{game_flags, view};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Watch {
    /// Show both ends in the browser debugger as they play
    #[arg(long)]
    pub view: bool,
    /// With --view, start no browser
    #[arg(long, requires = "view")]
    no_open: bool,
    /// Let viewers attach on loopback: to the client at this port, and to the server at the next
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "7007")]
    #[arg(value_parser = port)]
    listen: Option<u16>,
}

/// The page's server, if there is one.
pub struct Page(Option<JoinHandle<Result<()>>>);

fn port(text: &str) -> Result<u16, String> {
    match game_flags::address(text)? {
        address if address.ip() != Ipv4Addr::LOCALHOST => {
            Err("the demo listens only on 127.0.0.1".to_owned())
        }
        address if address.port() == u16::MAX => Err("the server needs the next port".to_owned()),
        address => Ok(address.port()),
    }
}

impl Watch {
    pub fn is_on(&self) -> bool {
        self.view || self.listen.is_some()
    }

    pub fn attach(&self, [server, client]: [ScopeBuilder; 2]) -> [ScopeBuilder; 2] {
        if !self.is_on() {
            return [server, client];
        }
        let port = self.listen.unwrap_or(0);
        let next = if port == 0 { 0 } else { port + 1 };
        [server.listen((Ipv4Addr::LOCALHOST, next)), client.listen((Ipv4Addr::LOCALHOST, port))]
    }

    /// Says how to watch, and serves the page if it was asked for.
    pub fn begin(&self, [server, client]: [&Scope; 2]) -> Result<Page> {
        if !self.is_on() {
            return Ok(Page(None));
        }
        let address =
            |scope: &Scope| scope.live_address().context("cannot listen: is the port taken?");
        let (client, server) = (address(client)?, address(server)?);
        if !self.view {
            let mut out = output::stdout();
            writeln!(out, "tickscope view --connect {client} --connect {server}")?;
            out.flush()?;
            return Ok(Page(None));
        }
        let (page, library) = (Server::bind(Server::ANY_PORT, None)?, Arc::new(Library::default()));
        for (name, address) in [("client", client), ("server", server)] {
            let name = name.to_owned();
            attach(&library, Target { address, name, token: None, save: None, patient: false })?;
        }
        view::announce(&page, !self.no_open)?;
        Ok(Page(Some(thread::spawn(move || page.serve(library)))))
    }
}

impl Page {
    /// Goes on serving until the process is stopped.
    pub fn linger(self) -> Result<()> {
        let Some(server) = self.0 else { return Ok(()) };
        let _ = writeln!(std::io::stderr(), "\nThe page stays up until Control-C.");
        server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
