//! A wrapper that lists each MAD on standard error. It prints headers only, so never a key.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::{AttributeId, Class, Header, Mad, PortCounters};
use zerocopy::FromBytes;

use super::{LocalPort, Received, Transport};
use crate::error::Result;

pub struct Traced(pub Box<dyn Transport>);

impl Transport for Traced {
    fn port(&self) -> LocalPort {
        self.0.port()
    }

    fn now(&self) -> Duration {
        self.0.now()
    }

    fn send(&mut self, address: Address, mad: &Mad, timeout: Duration) -> Result<()> {
        let header = &mad.header;
        let mut line = format!("> {} modifier={:#x}", subject(header), header.modifier());
        let _ = match mad.smp().route().filter(|_| header.class() == Class::SUBNET_DIRECTED) {
            Some(route) => write!(line, " route={route}"),
            None => write!(line, " lid={} qp={}", address.lid, address.queue_pair),
        };
        if header.class() == Class::PERFORMANCE
            && header.attribute_id() != AttributeId::CLASS_PORT_INFO
        {
            let _ = write!(line, " port={}", mad.data::<PortCounters>().port_select());
        }
        print(line);
        self.0.send(address, mad, timeout)
    }

    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>> {
        let received = self.0.receive(deadline)?;
        if let Some(Received::Reply(bytes)) = received
            && let Ok((header, _)) = Header::ref_from_prefix(bytes)
        {
            print(format!("< {} status={:#x}", subject(header), header.status().0));
        }
        Ok(received)
    }
}

fn subject(header: &Header) -> String {
    let id = header.attribute_id();
    let name = id.name(header.class()).map_or_else(|| id.to_string(), str::to_owned);
    format!("{} {name} id={}", header.method(), header.transaction_id() as u32)
}

fn print(line: String) {
    // A trace that cannot be written is no reason to stop the work that it traces.
    let _ = io::stderr().write_all((line + "\n").as_bytes());
}
