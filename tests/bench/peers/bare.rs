//! The least that any function must do: load the roots, make the calls over TLS, and answer the
//! Runtime API. It signs and parses nothing. Its arguments are the calls, as `HOST:PORT/PATH`.

use std::collections::btree_map::{BTreeMap, Entry};
use std::env::{args, var};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

const INVOCATION: &str = "/2018-06-01/runtime/invocation";

fn connect(address: &str) -> Result<TcpStream> {
    let socket = TcpStream::connect(address)?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

fn call(stream: &mut (impl Read + Write), path: &str, body: &str) -> Result<String> {
    let length = body.len();
    let request = format!("POST {path} HTTP/1.1\r\ncontent-length: {length}\r\n\r\n{body}");
    stream.write_all(request.as_bytes())?;
    let (mut reader, mut length) = (BufReader::new(stream), 0);
    for line in reader.by_ref().lines() {
        let line = line?;
        if line.is_empty() {
            break;
        }
        if let Some(value) = line.strip_prefix("content-length: ") {
            length = value.parse()?;
        }
    }
    Ok(std::io::read_to_string(reader.take(length))?)
}

fn main() -> Result<()> {
    let mut roots = RootCertStore::empty();
    roots
        .add_parsable_certificates(CertificateDer::pem_file_iter(var("SSL_CERT_FILE")?)?.flatten());
    let config = ClientConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let config = Arc::new(config.with_no_client_auth());

    let mut runtime = connect(&var("AWS_LAMBDA_RUNTIME_API")?)?;
    let next = format!("{INVOCATION}/next");
    call(&mut runtime, &next, "")?;
    let (mut hosts, mut answers) = (BTreeMap::new(), String::new());
    for url in args().skip(1) {
        let (address, path) = url.split_at(url.find('/').context("a call has no path")?);
        let stream = match hosts.entry(address.to_owned()) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(place) => {
                let socket = connect(address)?;
                let tls = ClientConnection::new(config.clone(), socket.peer_addr()?.ip().into())?;
                place.insert(StreamOwned::new(tls, socket))
            }
        };
        answers += &call(stream, path, "")?;
    }
    call(&mut runtime, &format!("{INVOCATION}/1/response"), &answers)?;
    call(&mut runtime, &next, "").map(drop)
}
