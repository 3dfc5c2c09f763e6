//! Keeps other sites and other machines out.
//!
//! A site can make its visitor's browser send requests to loopback, which `Origin` and
//! `Sec-Fetch-Site` give away; or point its own name at loopback, which `Host` does.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Result, bail};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Guard {
    token: Option<String>,
}

impl Guard {
    pub fn new(address: IpAddr, token: Option<String>) -> Result<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
        match &token {
            None if !is_loopback(address) => {
                bail!("{address} is not a loopback address, so listening there needs --page-token")
            }
            Some(token) if token.is_empty() || !token.bytes().all(is_plain) => {
                bail!("a page's token is made of letters, digits and -_.~")
            }
            _ => Ok(Self { token }),
        }
    }

    /// What the page's URL must end in.
    pub fn query(&self) -> String {
        self.token.as_ref().map_or_else(String::new, |token| format!("?token={token}"))
    }

    fn refusal(&self, request: &Request) -> Option<&'static str> {
        let header = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
        let host = header("host").unwrap_or_default();
        // With a token, the machine may go by any name: a site that borrows one lacks the token.
        if self.token.is_none() && !names_loopback(host) {
            return Some("this server answers only to localhost");
        }
        let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, it)| it == host);
        if !header("origin").is_none_or(is_ours) {
            return Some("another site may not use this server");
        }
        // The page itself holds nothing of the user's, and a link from anywhere may lead to it.
        if !request.uri().path().starts_with("/api/") {
            return None;
        }
        if !matches!(header("sec-fetch-site"), None | Some("same-origin" | "none")) {
            return Some("another site may not use this server");
        }
        let mut pairs = request.uri().query().unwrap_or_default().split('&');
        let given = pairs.find_map(|pair| pair.strip_prefix("token=")).unwrap_or_default();
        let differs = |token: &str| bool::from(given.as_bytes().ct_ne(token.as_bytes()));
        let is_wrong = self.token.as_deref().is_some_and(differs);
        is_wrong.then_some("the token is missing or wrong: open the address that tickscope printed")
    }
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

/// Any port will do, since a tunnel may change it.
fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(is_loopback)
    })
}
