//! Having the subnet administrator pass on its traps, as *Reports*.

use std::cell::Cell;
use std::time::Duration;

use madcap_core::wire::administration::{DATA_OFFSET, InformInfo};
use madcap_core::wire::{Attribute, Class, Lid, Mad, Method, Notice, TrapNumber};
use madcap_model::{AttributeRef, Gap, NameMap, Outcome, Reading, Snapshot};
use zerocopy::{FromBytes, IntoBytes};

use crate::transport::Service;
use crate::write::{Addressee, Batch, Change, Owner, Permit, Sent};
use crate::{Administrator, Live, Result, interrupt};

/// A port has come into service, or gone out of it.
const SERVICE_TRAPS: [TrapNumber; 2] = [TrapNumber(64), TrapNumber(65)];
/// About 4 s, since a sweep keeps a Report waiting. OpenSM ignores this, and sends it again sooner.
const RESPONSE_TIME_VALUE: u8 = 20;

pub struct Subscription<'a> {
    live: &'a Live,
    names: &'a NameMap,
    /// The administrator that may have it.
    held_by: Cell<Option<Lid>>,
}

struct Inform<'s> {
    administrator: Administrator<'s>,
    subscribes: bool,
}

impl Change for Inform<'_> {
    type Report = Outcome;

    fn attribute(&self) -> AttributeRef {
        AttributeRef::new(Class::ADMINISTRATION, InformInfo::ID)
    }

    async fn send(&self, permit: &Permit) -> Reading<()> {
        // All ones stand for any.
        let mut info = InformInfo::default();
        info.set_first_lid(Lid::PERMISSIVE);
        info.set_is_generic(1);
        info.set_subscribe(self.subscribes.into());
        info.set_notice_type(u16::MAX);
        info.set_trap_number(u16::MAX);
        info.set_producer(0xFF_FFFF);
        info.set_queue_pair(1);
        info.set_response_time_value(RESPONSE_TIME_VALUE);
        self.administrator.set(permit, info).await
    }

    /// The administrator's records do not tell this program's subscription from another's on its port.
    async fn read_back(&self, sent: Sent) -> Outcome {
        sent.refused().unwrap_or(sent.taken_at_its_word())
    }

    fn report(&self, outcome: Outcome) -> Outcome {
        outcome
    }
}

impl<'a> Subscription<'a> {
    /// Takes the port's Reports, which only one program can. From now on, a signal only asks it to end.
    pub fn new(live: &'a Live, names: &'a NameMap) -> Result<Self> {
        let reports = Service { class: Class::ADMINISTRATION, oui: 0, method: Method::REPORT };
        live.session().listen(reports)?;
        interrupt::defer_quietly();
        Ok(Self { live, names, held_by: None.into() })
    }

    /// Subscribes with the manager that the local port knows of. A manager may drop a subscriber without
    /// any sign, and one that has not only updates its record.
    pub fn renew(&self, snapshot: &Snapshot) -> Result<Reading<()>> {
        let manager = super::manager_lid(snapshot).map_or(Lid(0), |it| it.clamped());
        let outcome = self.send(manager, true)?;
        if !matches!(outcome, Outcome::NotDone(_)) {
            self.held_by.set(Some(manager));
        }
        Ok(match outcome {
            Outcome::NotDone(gap) | Outcome::Unknown(gap) => Err(gap),
            _ => Ok(()),
        })
    }

    fn send(&self, manager: Lid, subscribes: bool) -> Result<Outcome> {
        let survey = self.live.survey(self.names);
        let change = Inform { administrator: survey.administrator().at(manager), subscribes };
        let batch =
            Batch { to: Addressee { lid: manager, owner: Owner::Whoever }, changes: vec![change] };
        let mut written = interrupt::despite_signal(|| survey.write(&[batch], false, || Ok(())))?;
        written.error.map_or(Ok(()), Err)?;
        Ok(written.reports.pop().unwrap_or(Outcome::NotDone(Gap::NOT_REQUESTED)))
    }

    /// Answers Reports for some `time`. Returns true as soon as one has told of a change that a sweep
    /// can see, and no more are waiting.
    pub fn wait(&self, time: Duration) -> Result<bool> {
        let (session, mut has_news) = (self.live.session(), false);
        let mut deadline = session.now() + time;
        while let Some((from, bytes)) = session.next_request(deadline)? {
            let Ok((mut mad, _)) = Mad::read_from_prefix(&bytes) else { continue };
            let Ok((notice, _)) = Notice::read_from_prefix(&bytes[DATA_OFFSET..]) else { continue };
            mad.header.set_method(Method::REPORT_RESPONSE);
            // The kernel refuses the answer to a repeat while the first is on its way. If the port
            // itself has failed, the next read says so.
            let _ = session.reply(from, mad.as_bytes());
            let trap = notice.trap_number();
            if SERVICE_TRAPS.contains(&trap)
                || [TrapNumber::LINK_STATE, TrapNumber::LOCAL_CHANGE].contains(&trap)
            {
                (has_news, deadline) = (true, Duration::ZERO);
            }
        }
        Ok(has_news)
    }
}

impl Drop for Subscription<'_> {
    /// A subscription has no lease. Nothing more can be done if the administrator refuses.
    fn drop(&mut self) {
        if let Some(manager) = self.held_by.get() {
            let _ = self.send(manager, false);
        }
    }
}
