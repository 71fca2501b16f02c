//! `madcap probe`: one Get to a GID, which is how the umad transport meets a real kernel in the
//! tests. Software adapters have Ethernet ports, and so neither LIDs nor SMPs.

use std::net::Ipv6Addr;

use madcap_collect::transport::Umad;
use madcap_collect::{Effort, Session, SessionConfig};
use madcap_core::requester::{Address, Config};
use madcap_core::wire::{AttributeId, Class, Lid, Mad, Method};
use madcap_local::{Host, choose_any_link_layer};
use zerocopy::IntoBytes;

use super::exit::Exit;
use crate::error::{Error, Result, Usage};
use crate::source::Global;

#[derive(clap::Args)]
pub struct Args {
    gid: Ipv6Addr,
    /// The id of a performance attribute
    attribute: u16,
    /// The index of the GID to send from
    #[arg(long, default_value_t = 0)]
    gid_index: u8,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let device = global.device.as_deref().ok_or(Usage::ProbeNeedsDevice)?;
    let choice = choose_any_link_layer(&Host::at("/"), device)?;
    let mut config = Config::default();
    config.timeout = global.timeout.unwrap_or(config.timeout);
    config.retries = global.retries.unwrap_or(config.retries);
    let session = Session::new(
        Box::new(Umad::open_to_gid(choice, args.gid, args.gid_index)?),
        SessionConfig { config, ..SessionConfig::default() },
        |_| (),
    );
    let request = Mad::request(Class::PERFORMANCE, Method::GET, AttributeId(args.attribute), 0);
    let exchange = session.run(session.exchange(
        Address::new(Class::PERFORMANCE, Lid(0)),
        request.as_bytes().to_vec(),
        Effort::USUAL,
    ))?;
    let reply = exchange
        .reply
        .map_err(|cause| Error::NoReply { cause, sent: session.stats().mads_sent })?;
    println!("{}", hex::encode(&reply[64..]));
    Ok(Exit::Complete)
}
