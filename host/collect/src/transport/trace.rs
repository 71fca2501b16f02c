//! A wrapper that lists each MAD on standard error. It prints headers only, so never a key.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::time::Duration;

use madcap_core::catalogue;
use madcap_core::requester::Address;
use madcap_core::wire::{AttributeId, Class, Header, Mad, PortCounters, PortNumber, omni_path};
use zerocopy::FromBytes;

use super::{LocalPort, Received, Service, Transport, header_of};
use crate::error::Result;

pub struct Traced(pub Box<dyn Transport>);

impl Transport for Traced {
    fn port(&self) -> LocalPort {
        self.0.port()
    }

    fn now(&self) -> Duration {
        self.0.now()
    }

    fn send(&mut self, address: Address, mad: &[u8], lifetime: Duration) -> Result<()> {
        let header = header_of(mad);
        let (route, ports) = match (omni_path::Mad::from_bytes(mad), Mad::ref_from_bytes(mad)) {
            (Ok(mad), _) => (mad.route(), mad.selected_ports().iter().collect()),
            (_, Ok(mad)) => (mad.smp().route(), vec![mad.data::<PortCounters>().port_select()]),
            _ => (None, Vec::new()),
        };
        let mut line = format!("> {} modifier={:#x}", subject(&header), header.modifier());
        let _ = match route.filter(|_| header.class() == Class::SUBNET_DIRECTED) {
            Some(route) => write!(line, " route={route}"),
            None => write!(line, " lid={} qp={}", address.lid, address.queue_pair),
        };
        if header.class() == Class::PERFORMANCE
            && header.attribute_id() != AttributeId::CLASS_PORT_INFO
        {
            let ports: Vec<String> = ports.iter().map(PortNumber::to_string).collect();
            let _ = write!(line, " port={}", ports.join(","));
        }
        print(line);
        self.0.send(address, mad, lifetime)
    }

    fn listen(&mut self, service: Service) -> Result<()> {
        self.0.listen(service)
    }

    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>> {
        let received = self.0.receive(deadline)?;
        if let Some(Received::Reply(bytes) | Received::Request(_, bytes)) = received
            && let Ok((header, _)) = Header::ref_from_prefix(bytes)
        {
            print(format!("< {} status={:#x}", subject(header), header.status().0));
        }
        Ok(received)
    }
}

fn subject(header: &Header) -> String {
    let id = header.attribute_id();
    let name = catalogue::of_header(header).map_or_else(|| id.to_string(), |it| it.name.into());
    format!("{} {name} id={}", header.method(), header.transaction_id() as u32)
}

fn print(line: String) {
    // A trace that cannot be written is no reason to stop the work that it traces.
    let _ = io::stderr().write_all((line + "\n").as_bytes());
}
