//! Asking the subnet administrator.

mod view;

use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::administration::{DATA_OFFSET, Query, Record, records_of};
use madcap_core::wire::{Attribute, Class, ClassPortInfo, Key, Lid, Mad, Method};
use madcap_model::{AttributeRef, Cause, Failure, Reading};
pub(crate) use view::View;
use zerocopy::IntoBytes;

use super::client::AgentClient;
use super::write::Permit;
use super::{Effort, Session, Survey};

/// A large table takes seconds, and each segment that is lost two more.
const TABLE_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Administrator<'s> {
    session: &'s Session,
    lid: Lid,
    key: Key,
}

impl<'s> Survey<'s> {
    /// The one that the local port has been told of.
    pub fn administrator(&self) -> Administrator<'s> {
        Administrator::new(self.session, self.keys.administrator)
    }
}

fn failure<R: Record>(cause: Cause) -> Failure {
    Failure { attribute: AttributeRef::new(Class::ADMINISTRATION, R::ID), cause }
}

impl<'s> Administrator<'s> {
    /// OpenSM ignores a request whose key is neither its own nor none.
    fn new(session: &'s Session, key: Key) -> Self {
        Self { session, lid: session.port().addresses.manager, key }
    }

    /// The same, asked without its key, if one was given.
    pub fn untrusted(self) -> Option<Self> {
        (self.key != Key::NONE).then_some(Self { key: Key::NONE, ..self })
    }

    /// The same, at the LID that it has now.
    pub(crate) fn at(self, lid: Lid) -> Self {
        Self { lid, ..self }
    }

    pub(crate) async fn set<A: Attribute>(self, permit: &Permit, data: A) -> Reading<()> {
        let mut request = Mad::request(Class::ADMINISTRATION, Method::SET, A::ID, 0);
        request.as_mut_bytes()[DATA_OFFSET..][..size_of::<A>()].copy_from_slice(data.as_bytes());
        let attribute = AttributeRef::new(Class::ADMINISTRATION, A::ID);
        let address = self.address().map_err(|cause| Failure { attribute, cause })?;
        AgentClient::new(self.session, address).set(permit, request.as_ref()).await
    }

    fn address(self) -> Result<Address, Cause> {
        let mut address = Address::new(Class::ADMINISTRATION, self.lid);
        address.service_level = self.session.port().addresses.manager_level;
        self.lid.is_unicast().then_some(address).ok_or(Cause::NoManager)
    }

    /// Whether a table arrives whole. Under `ibsim-run`, only its first MAD does.
    pub fn has_tables(self) -> bool {
        self.session.port().intact_bytes == Mad::SIZE
    }

    /// The one record that matches, keys and all.
    pub async fn get<R: Record>(self, query: Query<R>) -> Reading<R> {
        let records = self.ask::<R>(query.request(Method::GET, self.key), Effort::USUAL).await?;
        records.first().copied().ok_or(failure::<R>(Cause::Nonsense).into())
    }

    pub async fn table<R: Record>(self, query: Query<R>) -> Reading<Vec<R>> {
        self.table_with(query, 0).await
    }

    /// All records that match, keys and all.
    pub async fn table_with<R: Record>(self, query: Query<R>, modifier: u32) -> Reading<Vec<R>> {
        // A quick question first spares the long wait where nobody is there.
        if !self.session.has_heard_administrator.get()
            && let Err(gap) = self.get(Query::<ClassPortInfo>::all()).await
            && !gap.is_refusal()
        {
            return Err(gap);
        }
        let mut request = query.request(Method::GET_TABLE, self.key);
        request.header.set_modifier(modifier);
        self.ask(request, Effort::Table(TABLE_PATIENCE)).await
    }

    async fn ask<R: Record>(self, request: Mad, effort: Effort) -> Reading<Vec<R>> {
        let address = self.address().map_err(failure::<R>)?;
        let reply = self.session.exchange(address, request.as_ref().to_vec(), effort).await.reply;
        self.session.has_heard_administrator.update(|has| has || reply.is_ok());
        let reply = reply.map_err(failure::<R>)?;
        let is_table = request.header.method() == Method::GET_TABLE;
        let records = Vec::from_iter(records_of::<R>(&reply).ok_or(failure::<R>(Cause::Nonsense))?);
        let room = self.session.port().intact_bytes;
        if is_table && !self.has_tables() && !records.is_empty() && reply.len() > room {
            return Err(failure::<R>(Cause::TableCut).into());
        }
        Ok(records)
    }
}
