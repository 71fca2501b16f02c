//! Switching a port off and on, and waiting for its link.

use std::cell::Cell;
use std::time::Duration;

use madcap_core::policy::{Capabilities, link};
use madcap_core::wire::{
    AttributeId, BaseSpeeds, Class, ExtendedSpeeds, ExtendedSpeeds2, Guid, Key, Lid, PhysicalState,
    PortInfo, PortNumber, PortState, Widths,
};
use madcap_model::{AttributeRef, Cause, Failure, Gap, Outcome, PortId, Reading, Reason, Snapshot};

use super::agent::{Path, Sma};
use super::write::{Addressee, Batch, Change, Owner, Permit, Sent};
use super::{Session, Survey, Wants};
use crate::error::Result;
use crate::interrupt;

/// A port may show its old state for a moment after the Set.
const POLLING_INTERVAL: Duration = Duration::from_millis(500);
/// In a modifier, says that the sender knows of extended speeds.
const KNOWS_EXTENDED_SPEEDS: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PortAction {
    Disable,
    /// It leaves alone a port that is not disabled, whose link a Set would take down.
    Enable,
    /// It enables a disabled port too.
    Reset,
}

/// The codes to write for a port's enabled widths and speeds, where 0 means no change. They take
/// effect when its link next trains.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct EnabledRates {
    pub widths: Widths,
    pub speeds: BaseSpeeds,
    pub extended_speeds: ExtendedSpeeds,
}

impl EnabledRates {
    fn are_in(self, info: &PortInfo) -> bool {
        // All ones stand for all that the port supports.
        let holds = |wanted: u8, all, enabled, supported| {
            wanted == 0 || wanted == enabled || (wanted == all && enabled == supported)
        };
        holds(self.widths.0, 255, info.width_enabled().0, info.width_supported().0)
            && holds(self.speeds.0, 15, info.speed_enabled().0, info.speed_supported().0)
            && holds(
                self.extended_speeds.0,
                31,
                info.speed_ext_enabled().0,
                info.speed_ext_supported().0,
            )
    }
}

pub struct PortChange<'s> {
    session: &'s Session,
    path: Path,
    key: Key,
    node: Guid,
    port: PortNumber,
    action: Option<PortAction>,
    rates: EnabledRates,
    /// As read just before the Set.
    state_before: Cell<PortState>,
}

/// An outcome, with what it takes to judge it again once the link has had time.
pub struct PortReport {
    pub outcome: Outcome,
    sent: Option<Sent>,
}

impl From<PortReport> for Outcome {
    fn from(report: PortReport) -> Self {
        report.outcome
    }
}

impl<'s> Survey<'s> {
    /// A change to a port that has been reached. With no action, it changes only the rates that are added.
    pub fn port_change(&self, at: PortId, action: Option<PortAction>) -> PortChange<'s> {
        let (path, guid) = self.way_to(at);
        self.port_change_at(path, guid, at, action)
    }

    /// The same for the node at the end of `path`. `port_guid` chooses the M_Key, where those differ.
    pub fn port_change_at(
        &self,
        path: Path,
        port_guid: Option<Guid>,
        at: PortId,
        action: Option<PortAction>,
    ) -> PortChange<'s> {
        PortChange {
            session: self.session,
            path,
            key: self.keys.of(port_guid),
            node: at.guid,
            port: at.port,
            action,
            rates: EnabledRates::default(),
            state_before: PortState::DOWN.into(),
        }
    }

    /// Whether madcap's own SMPs for this port's node come in by it.
    pub fn arrives_by(&self, at: PortId) -> Result<Reading<bool>> {
        let info = self.session.run(self.sma(at).node_info())?;
        Ok(info.map(|info| info.local_port() == at.port))
    }

    /// All nodes and links, without adding them to this survey.
    pub fn whole_fabric(&self) -> Result<Snapshot> {
        let all = self.scratch();
        self.session.run(all.walk(Wants::LINKS))??;
        Ok(all.finish())
    }

    /// Waits at most `limit` for the link to reach `goal`, and then reads the port again.
    pub fn wait_for_link(
        &self,
        change: &PortChange<'_>,
        report: &mut PortReport,
        (goal, limit): (PortState, Duration),
    ) -> Result<()> {
        let at = PortId { guid: change.node, port: change.port };
        if let Some(sent) = report.sent.filter(|_| change.action != Some(PortAction::Disable)) {
            while self.session.now() < sent.at + limit && !interrupt::is_deferred() {
                self.session.wait_until(self.session.now() + POLLING_INTERVAL)?;
                let now = self.session.run(change.read_once())?;
                if now.is_ok() && matches!(report.outcome, Outcome::Unknown(_)) {
                    report.outcome = change.judge(sent, now);
                }
                if now.is_ok_and(|info| info.state() >= goal) {
                    break;
                }
            }
        }
        self.session.forget_outage();
        self.note(at, |node| {
            let port = node.port_mut(at.port);
            (port.info, port.vendor_info) = (Err(Gap::NOT_REQUESTED), Default::default());
        });
        let wants = Wants { neighbours: false, ..Wants::LINKS };
        self.session.run(self.visit(self.lid_port(at), Some(&[at.port]), wants))
    }
}

impl PortChange<'_> {
    /// It confirms its node itself, along the way that its Set takes.
    pub fn batch(self) -> Batch<Self> {
        Batch { to: Addressee { lid: Lid(0), owner: Owner::Whoever }, changes: vec![self] }
    }

    pub fn with_rates(self, rates: EnabledRates) -> Self {
        Self { rates, ..self }
    }

    fn sma(&self) -> Sma<'_> {
        Sma::new(self.session, self.path, self.key)
    }

    async fn read_once(&self) -> Reading<PortInfo> {
        // An earlier silence may have been taken for the loss of this host's own link.
        self.session.forget_outage();
        self.sma().asked_once().get(self.port.0.into()).await
    }

    fn judge(&self, sent: Sent, after: Reading<PortInfo>) -> Outcome {
        let after = match after {
            Ok(after) => after,
            Err(gap) => return Outcome::Unknown(gap),
        };
        let is_disabled = after.physical_state() == PhysicalState::DISABLED;
        let has_state = self.action.is_none_or(|it| is_disabled == (it == PortAction::Disable));
        match (self.action, sent.answer) {
            _ if !has_state || !self.rates.are_in(&after) => sent.had_no_effect(self.attribute()),
            // A link that has trained again looks as it did before.
            (Some(PortAction::Reset), Err(gap)) if after.state() == self.state_before.get() => {
                Outcome::Unknown(gap)
            }
            _ => Outcome::Done,
        }
    }
}

impl Change for PortChange<'_> {
    type Report = PortReport;

    fn attribute(&self) -> AttributeRef {
        AttributeRef::new(Class::SUBNET, AttributeId::PORT_INFO)
    }

    async fn send(&self, permit: &Permit) -> Reading<()> {
        let sma = self.sma();
        let node = sma.node_info().await?;
        if node.node_guid() != self.node {
            return Err(Failure::of_smp(AttributeId::NODE_INFO, Cause::Changed).into());
        }
        // A Set writes every field, so it is made from a fresh reply that still has its M_Key.
        let read = async |port: PortNumber| -> Reading<PortInfo> {
            Ok(sma.get_with_keys(AttributeId::PORT_INFO, port.0.into()).await?.data())
        };
        let mut info = read(self.port).await?;
        let governing = if node.is_switch() { read(PortNumber::MANAGEMENT).await? } else { info };
        let is_disabled = info.physical_state() == PhysicalState::DISABLED;
        let physical_state = match self.action {
            Some(PortAction::Disable) if !is_disabled => PhysicalState::DISABLED,
            Some(PortAction::Enable) if is_disabled => PhysicalState::POLLING,
            Some(PortAction::Reset) => PhysicalState::POLLING,
            _ if self.rates != EnabledRates::default() => PhysicalState::NO_CHANGE,
            _ => return Err(Reason::AlreadySo.into()),
        };
        self.state_before.set(info.state());
        info.set_physical_state(physical_state);
        // In these fields, 0 means no change.
        info.set_state(PortState::NO_CHANGE);
        info.set_width_enabled(self.rates.widths);
        info.set_speed_enabled(self.rates.speeds);
        info.set_speed_ext_enabled(self.rates.extended_speeds);
        info.set_speed_ext2_enabled(ExtendedSpeeds2(0));
        info.set_client_reregister(false);
        let has_extended_speeds = link::extended_speeds(Capabilities::of(&governing)).is_run();
        let modifier =
            u32::from(self.port.0) | if has_extended_speeds { KNOWS_EXTENDED_SPEEDS } else { 0 };
        // If only the reply was lost, a second Set would take the link down again.
        let sma = if physical_state == PhysicalState::POLLING { sma.asked_once() } else { sma };
        sma.set(permit, AttributeId::PORT_INFO, modifier, zerocopy::transmute!(info)).await
    }

    async fn read_back(&self, sent: Sent) -> PortReport {
        // A device may object to one field, such as a LID of 0, and still apply the others.
        let outcome = self.judge(sent, self.sma().get(self.port.0.into()).await);
        PortReport { outcome, sent: (!matches!(outcome, Outcome::NotDone(_))).then_some(sent) }
    }

    fn report(&self, outcome: Outcome) -> PortReport {
        PortReport { outcome, sent: None }
    }
}
