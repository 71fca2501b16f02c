//! Typed requests to one agent.

use std::time::Duration;

use madcap_core::catalogue::{Entry, Format, Scope};
use madcap_core::policy::patience::response_time;
use madcap_core::requester::Address;
use madcap_core::wire::administration::records_of;
use madcap_core::wire::{
    Attribute, AttributeId, Block, Class, ClassPortInfo, CounterAttribute, CounterSet,
    DirectedRoute, Guid, Key, Layout, Lid, Mad, Method, NodeInfo, PathRecord, PortCounters,
    PortNumber, omni_path,
};
use madcap_model::{
    AgentAttribute, AttributeRef, Cause, Failure, PerFabric, PortAttribute, Reading, Technology,
};

use super::client::AgentClient;
use super::write::Permit;
use super::{Effort, Session};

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

/// A subnet management agent.
pub struct Sma<'s> {
    client: AgentClient<'s>,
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
        let mut client = AgentClient::new(session, address);
        client.route = path.route();
        Self { client, path, key }
    }

    /// The same, with no request repeated.
    pub fn asked_once(mut self) -> Self {
        self.client.asks_once = true;
        self
    }

    /// Waits as long for each answer as the device says that it may take.
    pub fn allow(&self, patience: Duration) {
        self.client.patience.set(patience);
    }

    pub async fn port_info(&self, port: PortNumber) -> Reading<PortAttribute> {
        Ok(match self.either(Some(port)).await? {
            PerFabric::InfiniBand(info) => PerFabric::InfiniBand(info),
            PerFabric::OmniPath(info) => PerFabric::OmniPath(Box::new(info)),
        })
    }

    /// Omni-Path's has the same fields, so one layout serves both.
    pub async fn node_info(&self) -> Reading<NodeInfo> {
        Ok(match self.either::<NodeInfo, omni_path::NodeInfo>(None).await? {
            PerFabric::InfiniBand(info) => info,
            PerFabric::OmniPath(info) => info.into(),
        })
    }

    pub fn path(&self) -> Path {
        self.path
    }

    /// Whether a request was lost and then answered, which points to the path and not the node.
    pub fn has_seen_loss(&self) -> bool {
        self.client.has_seen_loss.get()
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
        self.client.ask(Class::SUBNET, &self.new_get(attribute, modifier))
    }

    /// Sends a Get that the caller has made from [`Self::new_get`].
    pub(super) async fn send(&self, mad: &Mad) -> Reading<Mad> {
        self.client.ask(Class::SUBNET, mad).await
    }

    pub(super) async fn set(
        &self,
        permit: &Permit,
        attribute: AttributeId,
        modifier: u32,
        data: [u8; 64],
    ) -> Reading<()> {
        let mut mad = self.new_get(attribute, modifier);
        mad.header.set_method(Method::SET);
        mad.smp_mut().data = data;
        self.client.set(permit, mad.as_ref()).await
    }

    pub(super) fn new_get(&self, attribute: AttributeId, modifier: u32) -> Mad {
        let mut mad = match &self.path {
            Path::Directed(route) | Path::Combined(_, route) => {
                Mad::directed(route, Method::GET, attribute, modifier)
            }
            Path::Lid(_) => Mad::request(Class::SUBNET, Method::GET, attribute, modifier),
        };
        mad.smp_mut().subnet.set_m_key(self.key);
        if matches!(self.path, Path::Combined(..)) {
            mad.smp_mut().subnet.set_dr_slid(self.client.session.port().addresses.lid);
        }
        mad
    }

    /// The attribute in the form of the session's fabric, with its keys blanked.
    pub async fn either<I: Attribute, O: Attribute>(
        &self,
        port: Option<PortNumber>,
    ) -> Reading<PerFabric<I, O>> {
        match self.client.session.technology() {
            Technology::InfiniBand => {
                self.get(port.unwrap_or_default().0.into()).await.map(PerFabric::InfiniBand)
            }
            Technology::OmniPath => {
                let modifier = port.map_or(0, omni_path::PortInfo::modifier);
                self.omni_path(O::ID, modifier, |reply| {
                    Some(PerFabric::OmniPath(reply.data::<O>().ok()?.without_keys()))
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
        let mad = omni_path_get(self.path.route(), self.key, attribute, modifier);
        self.client.ask_omni_path(Class::SUBNET, mad, read)
    }
}

/// An Omni-Path SMP with room for its attribute, as the fabric manager and `opasmaquery` send it.
pub(super) fn omni_path_get(
    route: Option<DirectedRoute>,
    key: Key,
    attribute: AttributeId,
    modifier: u32,
) -> omni_path::Mad {
    const BLOCK_SIZE: usize = 64;
    let mut mad = match route {
        Some(route) => omni_path::Mad::directed(&route, Method::GET, attribute, modifier),
        None => omni_path::Mad::request(Class::SUBNET, Method::GET, attribute, modifier),
    };
    mad.set_m_key(key);
    let (count, room) = (usize::from(mad.count()), omni_path::Mad::MAX_SIZE - mad.as_ref().len());
    let size = match AttributeRef::new(Class::SUBNET, attribute).entry(Technology::OmniPath) {
        Some(Entry { format: Format::Block, .. }) => count * BLOCK_SIZE,
        _ if attribute == omni_path::CableInfo::ID => size_of::<omni_path::CableInfo>(),
        Some(Entry { size: Some(size), scope: Scope::Port, .. }) => {
            count * size.next_multiple_of(8)
        }
        Some(Entry { size: Some(size), .. }) => *size,
        _ => room,
    };
    // It fits, since it is no more than the room.
    let _ = mad.append(&vec![0; size.min(room)]);
    mad.pad();
    mad
}

/// A performance agent. Once it has redirected, requests go straight to the new address.
pub struct Pma<'s>(AgentClient<'s>);

impl<'s> Pma<'s> {
    pub fn new(session: &'s Session, address: Address) -> Self {
        Self(AgentClient::new(session, address))
    }

    /// The same, for a device that says it may take this long over an answer.
    pub fn allowing(session: &'s Session, address: Address, patience: Duration) -> Self {
        let pma = Self::new(session, address);
        pma.0.patience.set(patience);
        pma
    }

    pub fn session(&self) -> &'s Session {
        self.0.session
    }

    pub fn address(&self) -> Address {
        self.0.address.get()
    }

    pub async fn get<A: Attribute + Default>(&self) -> Reading<A> {
        self.ask(A::default()).await
    }

    pub fn counters<A: CounterAttribute>(
        &self,
        port: PortNumber,
    ) -> impl Future<Output = Reading<A>> {
        self.of_port(A::ID, port, Mad::data)
    }

    /// Asks for any InfiniBand attribute of one port, and has `take` pick from the reply what is wanted.
    pub async fn of_port<T>(
        &self,
        id: AttributeId,
        port: PortNumber,
        take: impl FnOnce(&Mad) -> T,
    ) -> Reading<T> {
        let reply = {
            // All of them have their PortSelect in the same place.
            let mut request =
                performance_request(Method::GET, &PortCounters::request(port, CounterSet::EMPTY));
            request.header.set_attribute_id(id);
            self.0.ask(Class::PERFORMANCE, &request)
        };
        let reply = reply.await?;
        // Some drivers leave the field at 0.
        if [port, PortNumber(0)].contains(&reply.data::<PortCounters>().port()) {
            Ok(take(&reply))
        } else {
            let attribute = AttributeRef::new(Class::PERFORMANCE, id);
            Err(Failure { attribute, cause: Cause::Nonsense }.into())
        }
    }

    pub(super) async fn set(&self, permit: &Permit, mad: &[u8]) -> Reading<()> {
        self.0.set(permit, mad).await
    }

    /// Sends a Get that the caller has made.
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
            Technology::InfiniBand => self.get().await.map(PerFabric::InfiniBand),
            Technology::OmniPath => {
                let request = || {
                    omni_path::Mad::request(
                        Class::PERFORMANCE,
                        Method::GET,
                        AttributeId::CLASS_PORT_INFO,
                        0,
                    )
                };
                self.omni_path(request(), |reply| reply.data().ok().map(PerFabric::OmniPath)).await
            }
        }
    }

    async fn ask<A: Attribute>(&self, data: A) -> Reading<A> {
        let reply = self.0.ask(Class::PERFORMANCE, &performance_request(Method::GET, &data));
        Ok(reply.await?.data())
    }
}

pub fn performance_request<A: Attribute>(method: Method, data: &A) -> Mad {
    let mut mad = Mad::request(Class::PERFORMANCE, method, A::ID, 0);
    mad.set_data(data);
    mad
}

/// A congestion control agent.
pub struct Cca<'s> {
    client: AgentClient<'s>,
    key: Key,
}

impl<'s> Cca<'s> {
    pub fn new(session: &'s Session, lid: Lid, key: Key) -> Self {
        Self { client: AgentClient::new(session, Address::new(Class::CONGESTION, lid)), key }
    }

    pub fn session(&self) -> &'s Session {
        self.client.session
    }

    /// Waits as long for each answer as the agent says in its ClassPortInfo that it may take.
    pub fn heed(&self, agent: &ClassPortInfo) {
        self.client.patience.set(response_time(agent.response_time_value()));
    }

    /// The same agent, once it has been given another key.
    pub fn with_key(&self, key: Key) -> Self {
        Self { client: AgentClient::new(self.session(), self.client.address.get()), key }
    }

    pub fn has_key(&self) -> bool {
        self.key != Key::NONE
    }

    /// The attribute with its keys blanked.
    pub async fn get<A: Attribute>(&self, modifier: u32) -> Reading<A> {
        Ok(self.ask(self.request(Method::GET, A::ID, modifier)).await?.data::<A>().without_keys())
    }

    /// Reading the log may reset its counts.
    pub async fn log<A: Attribute>(&self) -> Reading<A> {
        Ok(self.ask(self.request(Method::GET, A::ID, 0)).await?.log())
    }

    pub(super) async fn set(&self, permit: &Permit, mut mad: Mad) -> Reading<()> {
        mad.set_cc_key(self.key);
        self.client.set(permit, mad.as_ref()).await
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
        self.client.ask(Class::CONGESTION, &mad).await
    }
}

/// Asks the subnet administrator at `manager` for the way to a port.
pub async fn path_to(session: &Session, manager: Lid, port: Guid) -> Reading<PathRecord> {
    const DEFAULT_PREFIX: u64 = 0xFE80 << 48;
    let own = session.port();
    let prefix = Some(own.addresses.prefix).filter(|&prefix| prefix != 0).unwrap_or(DEFAULT_PREFIX);
    let request = PathRecord::request(prefix, own.guid.unwrap_or_default(), port);
    let address = Address::new(Class::ADMINISTRATION, manager);
    let reply = session.exchange(address, request.as_ref().to_vec(), Effort::USUAL).await.reply;
    let attribute = AttributeRef::new(Class::ADMINISTRATION, PathRecord::ID);
    let path =
        reply.and_then(|it| records_of(&it).and_then(|mut it| it.next()).ok_or(Cause::Nonsense));
    path.map_err(|cause| Failure { attribute, cause }.into())
}
