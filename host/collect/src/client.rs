//! What every kind of agent has in common: an address, and a record of how it has answered.

use std::cell::Cell;
use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::{Class, DirectedRoute, Mad, Method, omni_path};
use madcap_model::{AttributeRef, Cause, Failure, Reading};
use zerocopy::FromBytes;

use super::write::Permit;
use super::{Effort, Session};
use crate::transport::header_of;

/// After this many timeouts in a row, an agent is asked nothing more. A switch that dies during a
/// scan would otherwise cost a timeout for each of its ports and blocks.
const TIMEOUTS_BEFORE_GIVING_UP: u8 = 6;

pub struct AgentClient<'s> {
    pub session: &'s Session,
    pub address: Cell<Address>,
    /// The way that its SMPs take, if they take a directed one.
    pub route: Option<DirectedRoute>,
    /// The time that the device says it may take.
    pub patience: Cell<Duration>,
    pub asks_once: bool,
    pub has_seen_loss: Cell<bool>,
    timeouts_in_a_row: Cell<u8>,
}

impl<'s> AgentClient<'s> {
    pub fn new(session: &'s Session, address: Address) -> Self {
        Self {
            session,
            address: address.into(),
            route: None,
            patience: Cell::default(),
            asks_once: false,
            has_seen_loss: false.into(),
            timeouts_in_a_row: 0.into(),
        }
    }

    pub fn ask(&self, class: Class, mad: &Mad) -> impl Future<Output = Reading<Mad>> + use<'_, 's> {
        self.exchange(class, mad.as_ref().to_vec(), None, |reply| {
            Some(Mad::read_from_prefix(reply).ok()?.0)
        })
    }

    /// `read` takes what is wanted from the reply, and gives `None` if that makes no sense.
    pub fn ask_omni_path<T, F: FnOnce(&omni_path::Mad) -> Option<T>>(
        &self,
        class: Class,
        mut mad: omni_path::Mad,
        read: F,
    ) -> impl Future<Output = Reading<T>> + use<'_, 's, T, F> {
        mad.pad();
        self.exchange(class, mad.as_ref().to_vec(), None, |reply| {
            read(&omni_path::Mad::from_bytes(reply).ok()?)
        })
    }

    /// The only way to send a Set.
    pub async fn set(&self, permit: &Permit, mad: &[u8]) -> Reading<()> {
        self.exchange(header_of(mad).class(), mad.to_vec(), Some(permit), |_| Some(())).await
    }

    async fn exchange<T>(
        &self,
        class: Class,
        mad: Vec<u8>,
        permit: Option<&Permit>,
        read: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Reading<T> {
        let attribute = AttributeRef::new(class, header_of(&mad).attribute_id());
        assert!(header_of(&mad).method() != Method::SET || permit.is_some(), "a read sends a Set");
        if self.timeouts_in_a_row.get() >= TIMEOUTS_BEFORE_GIVING_UP {
            return Err(Failure { attribute, cause: Cause::GaveUp }.into());
        }
        if let Some(view) = self.session.view.as_ref().filter(|_| class.is_subnet()) {
            let nonsense = Failure { attribute, cause: Cause::Nonsense };
            let request = Mad::read_from_bytes(&mad).map_err(|_| nonsense)?;
            // Boxed, since every request in flight would otherwise have room for it.
            let reply = Box::pin(view.answer(self.session, self.address.get().lid, &request));
            return read(reply.await?.as_ref()).ok_or(nonsense.into());
        }
        permit.into_iter().for_each(Permit::note_use);
        // An agent that has fallen silent has lost its claim to a longer wait.
        let patience =
            if self.timeouts_in_a_row.get() == 0 { self.patience.get() } else { Duration::ZERO };
        let effort = if self.asks_once { Effort::Once } else { Effort::Full(patience) };
        let exchange = self.session.exchange(self.address.get(), mad, effort).await;
        let is_timeout = matches!(exchange.reply, Err(Cause::Timeout));
        if is_timeout {
            self.timeouts_in_a_row.update(|count| count.saturating_add(1));
        } else {
            self.timeouts_in_a_row.set(0);
            self.has_seen_loss.update(|seen| seen || exchange.timeouts > 0);
        }
        if let (Some(route), 1..) = (self.route, exchange.timeouts) {
            self.session.note_lost_smps(route, exchange.timeouts, !is_timeout);
        }
        if exchange.reply.is_ok() {
            self.address.set(exchange.address);
        }
        exchange
            .reply
            .and_then(|bytes| read(&bytes).ok_or(Cause::Nonsense))
            .map_err(|cause| Failure { attribute, cause }.into())
    }
}
