//! The web server.

mod api;
mod assets;
mod guard;
mod upload;

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::middleware;
use guard::Guard;

use super::library::Library;
use crate::output;

/// Requests that are worked on at once. Each may hold an unpacked block.
const WORKERS: usize = 8;

/// A server that listens, and does not answer yet.
pub struct Server {
    listener: TcpListener,
    guard: Guard,
}

impl Server {
    pub const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

    pub fn bind(address: SocketAddr, token: Option<String>) -> Result<Self> {
        let guard = Guard::new(address.ip(), token)?;
        let listener = TcpListener::bind(address).context(format!("cannot listen on {address}"))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, guard })
    }

    /// Prints the page's URL, and shows it in a browser if asked to.
    pub fn announce(&self, opens_browser: bool) -> Result<()> {
        let mut address = self.listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(match address {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        let (url, mut out) = (format!("http://{address}/{}", self.guard.query()), output::stdout());
        writeln!(out, "{url}")?;
        out.flush()?;
        if opens_browser && open::that_detached(&url).is_err() {
            output::warn("no browser could be started: open that address in one");
        }
        Ok(())
    }

    /// Answers until the process ends.
    pub fn serve(self, library: Arc<Library>) -> Result<()> {
        let guard = middleware::from_fn_with_state(Arc::new(self.guard), guard::check);
        let routes = api::routes(library).fallback(assets::serve).layer(guard);
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().max_blocking_threads(WORKERS).build()?.block_on(async {
            Ok(axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await?)
        })
    }
}
