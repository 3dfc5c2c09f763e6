//! A quinn server and client on loopback, with the link simulator between them.

use std::error::Error;
use std::sync::Arc;

use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{ClientConfig, Connection, Endpoint, ServerConfig, TransportConfig};
use tickscope_linksim::{Conditions, Relay, RunningRelay};

/// The transports and the connections are the server's first, then the client's.
pub async fn connect(
    link: Conditions,
    transports: [TransportConfig; 2],
) -> Result<([Connection; 2], RunningRelay), Box<dyn Error>> {
    let [server_transport, client_transport] = transports.map(Arc::new);
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
    let certificate = identity.cert.der().clone();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone())?;

    let loopback = "127.0.0.1:0".parse()?;
    let mut config = ServerConfig::with_single_cert(vec![certificate], key.into())?;
    config.transport_config(server_transport);
    let server = Endpoint::server(config, loopback)?;
    let relay = Relay::bind(server.local_addr()?, link, 1)?.spawn()?;

    let mut config = ClientConfig::with_root_certificates(Arc::new(roots))?;
    config.transport_config(client_transport);
    let client = Endpoint::client(loopback)?.connect_with(config, relay.address(), "localhost")?;
    let accepted = async { server.accept().await.expect("the endpoint is open").await };
    Ok((tokio::try_join!(accepted, client)?.into(), relay))
}
