//! Typed requests to one device's vendor agent.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::time::Duration;

use madcap_core::policy::Skip;
use madcap_core::requester::Address;
use madcap_core::wire::mellanox::{
    AccessHeader, GeneralInfo, LocalPort, PortNumbering, PortRegister, Query, Register,
};
use madcap_core::wire::{Attribute, Class, Key, Lid, Mad, Method, PortNumber, Status};
use madcap_model::{AttributeRef, Cause, Failure, Gap, Reading, Reason};
use zerocopy::FromBytes;

use crate::Session;
use crate::client::AgentClient;

pub struct VendorAgent<'s> {
    client: AgentClient<'s>,
    key: Key,
}

pub fn failure(cause: Cause) -> Gap {
    Failure { attribute: AttributeRef::new(Class::MELLANOX, AccessHeader::ID), cause }.into()
}

fn refused_by(status: Status) -> impl Fn(Gap) -> Gap {
    move |gap| match gap.cause() == Some(Cause::Status { status: status.0 }) {
        true => Gap::Skipped(Reason::Refused),
        false => gap.unless_refused(),
    }
}

/// How a chip's registers name a cable's end.
#[derive(Clone, Copy)]
pub struct ChipPort {
    local: LocalPort,
    plane: Option<NonZeroU8>,
}

impl ChipPort {
    /// An adapter numbers its ports as InfiniBand does, but counts several `planes` as one port.
    pub fn of_adapter(port: PortNumber, planes: u8) -> Self {
        let index = port.0.saturating_sub(1);
        let plane = NonZeroU8::new(index % planes + 1).filter(|_| planes > 1);
        Self { local: LocalPort(u16::from(index / planes) + 1), plane }
    }

    pub fn query<R: PortRegister>(self) -> Query<R> {
        Query::of_plane(self.local, self.plane)
    }
}

impl<'s> VendorAgent<'s> {
    pub fn new(session: &'s Session, lid: Lid, key: Key, patience: Duration) -> Self {
        let client = AgentClient::new(session, Address::new(Class::MELLANOX, lid));
        client.patience.set(patience);
        Self { client, key }
    }

    pub async fn general_info(&self) -> Reading<GeneralInfo> {
        let mut mad = Mad::request(Class::MELLANOX, Method::GET, GeneralInfo::ID, 0);
        mad.set_vs_key(self.key);
        let reply = self.client.ask(Class::MELLANOX, &mad).await.map_err(Gap::unless_refused)?;
        Ok(GeneralInfo::read_from_prefix(reply.vs_data()).map(|it| it.0).unwrap_or_default())
    }

    /// How many bytes of a block arrive as they were sent.
    pub fn intact_bytes(&self) -> usize {
        self.client.session.port().intact_bytes - AccessHeader::BLOCK_START
    }

    pub async fn read_block<R: Register>(
        &self,
        query: Query<R>,
        block: u16,
        into: &mut R,
    ) -> Reading<()> {
        let reply = self.client.ask(Class::MELLANOX, &query.request(self.key, block));
        let reply = reply.await.map_err(refused_by(Status::UNKNOWN_REGISTER))?;
        query.take(&reply, into).ok_or(failure(Cause::Nonsense))
    }

    /// The first block, which is all of most registers.
    pub async fn read<R: Register>(&self, query: Query<R>) -> Reading<R> {
        let mut register = R::default();
        self.read_block(query, 0, &mut register).await.map(|()| register)
    }

    /// The same for a page or an index that a healthy device may lack, which it calls a bad value.
    pub async fn read_optional<R: Register>(&self, query: Query<R>) -> Reading<R> {
        self.read(query).await.map_err(refused_by(Status::BAD_VALUE))
    }

    /// The chip's own number for each of a switch's `ports`. Nothing is taken for granted: the
    /// likeliest is tried first, and then all others.
    pub async fn local_ports(
        &self,
        ports: &[PortNumber],
        info: &GeneralInfo,
        port_count: u8,
    ) -> Vec<Reading<ChipPort>> {
        let last =
            Some(info.local_ports()).filter(|&it| it != 0).unwrap_or(2 * u16::from(port_count));
        let has_halves = last >= 2 * u16::from(port_count - 1);
        let mut known: BTreeMap<LocalPort, u16> = BTreeMap::new();
        let (mut found, mut refusal) = (Vec::new(), None);
        for &port in ports {
            let wanted = u16::from(port.0);
            let mut candidates = [if has_halves { 2 * wanted - 1 } else { wanted }]
                .into_iter()
                .chain(1..=last)
                .map(LocalPort);
            found.push(loop {
                if let Some((&local, _)) = known.iter().find(|it| *it.1 == wanted) {
                    break Ok(ChipPort { local, plane: None });
                }
                let Some(local) = candidates.find(|it| !known.contains_key(it)) else {
                    break Err(refusal
                        .filter(|_| known.values().all(|&it| it == 0))
                        .unwrap_or(Skip::NoCage.into()));
                };
                match self.read(Query::<PortNumbering>::of_port(local)).await {
                    Ok(numbering) => _ = known.insert(local, numbering.port()),
                    // A switch may refuse a local port that it does not use.
                    Err(gap) if gap.is_refusal() => {
                        known.insert(local, 0);
                        refusal = Some(gap);
                    }
                    Err(gap) => break Err(gap),
                }
            });
        }
        found
    }
}
