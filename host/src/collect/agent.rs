//! Typed requests to one agent.

use std::cell::Cell;

use madcap_core::requester::Address;
use madcap_core::wire::{
    Attribute, AttributeId, Block, Class, CounterAttribute, CounterSet, DirectedRoute, Guid, Key,
    Layout, Lid, Mad, Method, PathRecord, PortNumber, omni_path,
};
use zerocopy::FromBytes;

use super::Session;
use crate::snapshot::{AgentAttribute, Cause, Either, Failure, Reading, Technology};
use crate::transport::header_of;

/// After this many timeouts in a row, an agent is asked nothing more. A switch that dies during a
/// scan would otherwise cost a timeout for each of its ports and blocks.
const TIMEOUTS_BEFORE_GIVING_UP: u8 = 6;

/// How SMPs reach a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Directed(DirectedRoute),
    Lid(Lid),
    /// By LID to a switch, and from there by a directed route.
    Combined(Lid, DirectedRoute),
}

impl Path {
    pub fn route(self) -> Option<DirectedRoute> {
        match self {
            Self::Directed(route) => Some(route),
            Self::Lid(_) | Self::Combined(..) => None,
        }
    }
}

/// What every kind of agent has in common: an address, and a record of how it has answered.
struct Contact<'s> {
    session: &'s Session,
    address: Cell<Address>,
    timeouts_in_a_row: Cell<u8>,
    has_seen_loss: Cell<bool>,
}

impl<'s> Contact<'s> {
    fn new(session: &'s Session, address: Address) -> Self {
        Self {
            session,
            address: address.into(),
            timeouts_in_a_row: 0.into(),
            has_seen_loss: false.into(),
        }
    }

    fn ask(&self, class: Class, mad: &Mad) -> impl Future<Output = Reading<Mad>> + use<'_, 's> {
        self.exchange(class, mad.as_ref().to_vec(), |reply| {
            Some(Mad::read_from_prefix(reply).ok()?.0)
        })
    }

    /// `read` takes what is wanted from the reply, and gives `None` if that makes no sense.
    fn ask_omni_path<T, F: FnOnce(&omni_path::Mad) -> Option<T>>(
        &self,
        class: Class,
        mut mad: omni_path::Mad,
        read: F,
    ) -> impl Future<Output = Reading<T>> + use<'_, 's, T, F> {
        mad.pad();
        self.exchange(class, mad.as_ref().to_vec(), |reply| {
            read(&omni_path::Mad::from_bytes(reply).ok()?)
        })
    }

    async fn exchange<T>(
        &self,
        class: Class,
        mad: Vec<u8>,
        read: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Reading<T> {
        let attribute = (class, header_of(&mad).attribute_id());
        if self.timeouts_in_a_row.get() >= TIMEOUTS_BEFORE_GIVING_UP {
            return Err(Failure { attribute, cause: Cause::GaveUp }.into());
        }
        let exchange = self.session.exchange(self.address.get(), mad).await;
        let reply = exchange.reply.map_err(Cause::from);
        if matches!(reply, Err(Cause::Timeout)) {
            self.timeouts_in_a_row.update(|count| count.saturating_add(1));
        } else {
            self.timeouts_in_a_row.set(0);
            self.has_seen_loss.update(|seen| seen || exchange.timeouts > 0);
        }
        if reply.is_ok() {
            self.address.set(exchange.address);
        }
        reply
            .and_then(|bytes| read(&bytes).ok_or(Cause::Nonsense))
            .map_err(|cause| Failure { attribute, cause }.into())
    }
}

/// A subnet management agent. It can only be read.
pub struct Sma<'s> {
    contact: Contact<'s>,
    path: Path,
    key: Key,
}

impl<'s> Sma<'s> {
    pub fn new(session: &'s Session, path: Path, key: Key) -> Self {
        let address = match path {
            Path::Directed(_) => Address::DIRECTED,
            Path::Lid(lid) => Address::new(Class::SUBNET, lid),
            Path::Combined(lid, _) => Address::new(Class::SUBNET_DIRECTED, lid),
        };
        Self { contact: Contact::new(session, address), path, key }
    }

    pub fn path(&self) -> Path {
        self.path
    }

    /// Whether a request was lost and then answered, which points to the path and not the node.
    pub fn has_seen_loss(&self) -> bool {
        self.contact.has_seen_loss.get()
    }

    /// The attribute with its keys blanked.
    pub async fn get<A: Attribute>(&self, modifier: u32) -> Reading<A> {
        Ok(self.get_with_keys(A::ID, modifier).await?.data::<A>().without_keys())
    }

    pub async fn block<A: Layout>(&self, block: Block) -> Reading<A> {
        Ok(self.get_with_keys(block.attribute(), block.modifier()).await?.data())
    }

    pub async fn get_with_keys(&self, attribute: AttributeId, modifier: u32) -> Reading<Mad> {
        self.request(attribute, modifier).await
    }

    fn request(&self, attribute: AttributeId, modifier: u32) -> impl Future<Output = Reading<Mad>> {
        let mut mad = match &self.path {
            Path::Directed(route) | Path::Combined(_, route) => {
                Mad::directed(route, Method::GET, attribute, modifier)
            }
            Path::Lid(_) => Mad::request(Class::SUBNET, Method::GET, attribute, modifier),
        };
        mad.smp_mut().subnet.set_m_key(self.key);
        if matches!(self.path, Path::Combined(..)) {
            mad.smp_mut().subnet.set_dr_slid(self.contact.session.port().addresses.lid);
        }
        self.contact.ask(Class::SUBNET, &mad)
    }

    /// The attribute in the form of the session's fabric, with its keys blanked.
    pub async fn either<I: Attribute, O: Attribute>(
        &self,
        port: Option<PortNumber>,
    ) -> Reading<Either<I, O>> {
        match self.contact.session.technology() {
            Technology::InfiniBand => {
                self.get(port.unwrap_or_default().0.into()).await.map(Either::InfiniBand)
            }
            Technology::OmniPath => {
                let modifier = port.map_or(0, omni_path::PortInfo::modifier);
                self.omni_path(O::ID, modifier, |reply| {
                    Some(Either::OmniPath(reply.data::<O>().ok()?.without_keys()))
                })
                .await
            }
        }
    }

    /// Sends an Omni-Path Get. `read` takes what is wanted from the reply.
    pub fn omni_path<T>(
        &self,
        attribute: AttributeId,
        modifier: u32,
        read: impl FnOnce(&omni_path::Mad) -> Option<T>,
    ) -> impl Future<Output = Reading<T>> {
        let mut mad = match self.path.route() {
            Some(route) => omni_path::Mad::directed(&route, Method::GET, attribute, modifier),
            None => omni_path::Mad::request(Class::SUBNET, Method::GET, attribute, modifier),
        };
        mad.set_m_key(self.key);
        self.contact.ask_omni_path(Class::SUBNET, mad, read)
    }
}

/// A performance agent. Once it has redirected, requests go straight to the new address.
pub struct Pma<'s>(Contact<'s>);

impl<'s> Pma<'s> {
    pub fn new(session: &'s Session, address: Address) -> Self {
        Self(Contact::new(session, address))
    }

    pub fn address(&self) -> Address {
        self.0.address.get()
    }

    pub async fn get<A: Attribute + Default>(&self) -> Reading<A> {
        self.ask(Method::GET, A::default()).await
    }

    pub async fn counters<A: CounterAttribute>(&self, port: PortNumber) -> Reading<A> {
        let reply = self.ask(Method::GET, A::request(port, CounterSet::EMPTY)).await?;
        // Some drivers leave the field at 0.
        if [port, PortNumber(0)].contains(&reply.port()) {
            Ok(reply)
        } else {
            Err(Failure { attribute: (Class::PERFORMANCE, A::ID), cause: Cause::Nonsense }.into())
        }
    }

    pub async fn clear<A: CounterAttribute>(
        &self,
        port: PortNumber,
        counters: CounterSet,
    ) -> Reading<()> {
        self.ask(Method::SET, A::request(port, counters)).await.map(drop)
    }

    /// Sends a request that the caller has made.
    pub async fn send(&self, mad: Mad) -> Reading<Mad> {
        self.0.ask(Class::PERFORMANCE, &mad).await
    }

    /// Sends an Omni-Path request. `read` takes what is wanted from the reply.
    pub fn omni_path<T>(
        &self,
        request: omni_path::Mad,
        read: impl FnOnce(&omni_path::Mad) -> Option<T>,
    ) -> impl Future<Output = Reading<T>> {
        self.0.ask_omni_path(Class::PERFORMANCE, request, read)
    }

    pub async fn class_port_info(&self) -> Reading<AgentAttribute> {
        match self.0.session.technology() {
            Technology::InfiniBand => self.get().await.map(Either::InfiniBand),
            Technology::OmniPath => {
                let request = || {
                    omni_path::Mad::request(
                        Class::PERFORMANCE,
                        Method::GET,
                        AttributeId::CLASS_PORT_INFO,
                        0,
                    )
                };
                self.omni_path(request(), |reply| reply.data().ok().map(Either::OmniPath)).await
            }
        }
    }

    async fn ask<A: Attribute>(&self, method: Method, data: A) -> Reading<A> {
        let reply = {
            let mut mad = Mad::request(Class::PERFORMANCE, method, A::ID, 0);
            mad.set_data(&data);
            self.0.ask(Class::PERFORMANCE, &mad)
        };
        Ok(reply.await?.data())
    }
}

/// A congestion control agent.
pub struct Cca<'s> {
    contact: Contact<'s>,
    key: Key,
}

impl<'s> Cca<'s> {
    pub fn new(session: &'s Session, lid: Lid, key: Key) -> Self {
        Self { contact: Contact::new(session, Address::new(Class::CONGESTION, lid)), key }
    }

    /// The attribute with its keys blanked.
    pub async fn get<A: Attribute>(&self, modifier: u32) -> Reading<A> {
        Ok(self.ask(self.request(Method::GET, A::ID, modifier)).await?.data::<A>().without_keys())
    }

    /// Reading the log may reset its counts.
    pub async fn log<A: Attribute>(&self) -> Reading<A> {
        Ok(self.ask(self.request(Method::GET, A::ID, 0)).await?.log())
    }

    pub async fn set<A: Attribute>(&self, modifier: u32, value: &A) -> Reading<()> {
        let mut mad = self.request(Method::SET, A::ID, modifier);
        mad.set_data(value);
        self.ask(mad).await.map(drop)
    }

    /// The reply as it came, keys and all.
    pub async fn get_with_keys(&self, attribute: AttributeId, modifier: u32) -> Reading<Mad> {
        self.ask(self.request(Method::GET, attribute, modifier)).await
    }

    fn request(&self, method: Method, attribute: AttributeId, modifier: u32) -> Mad {
        let mut mad = Mad::request(Class::CONGESTION, method, attribute, modifier);
        mad.set_cc_key(self.key);
        mad
    }

    async fn ask(&self, mad: Mad) -> Reading<Mad> {
        self.contact.ask(Class::CONGESTION, &mad).await
    }
}

/// Asks the subnet administrator at `manager` for the way to a port.
pub async fn path_to(session: &Session, manager: Lid, port: Guid) -> Reading<PathRecord> {
    const DEFAULT_PREFIX: u64 = 0xFE80 << 48;
    let own = session.port();
    let prefix = Some(own.addresses.prefix).filter(|&prefix| prefix != 0).unwrap_or(DEFAULT_PREFIX);
    let request = PathRecord::request(prefix, own.guid.unwrap_or_default(), port);
    let contact = Contact::new(session, Address::new(Class::ADMINISTRATION, manager));
    Ok(PathRecord::of(&contact.ask(Class::ADMINISTRATION, &request).await?))
}
