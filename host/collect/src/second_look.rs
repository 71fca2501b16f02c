//! Reading again what contradicts itself, since a fabric may change while it is being read.

use std::ops::RangeInclusive;

use futures_util::{StreamExt, stream};
use madcap_core::policy::multicast::Extent;
use madcap_core::wire::{AttributeId, Guid, PortNumber, PortState};
use madcap_formats::capture::Addition;
use madcap_model::{AnyLid, Cause, Failure, Gap, Link, Node, PortId, Topic};

use super::agent::Sma;
use super::routes::{read_multicast, read_unicast};
use super::{NODES_AT_ONCE, REQUESTS_PER_NODE, Survey};

/// How often a fabric is read before it is said to keep changing.
pub const READINGS: usize = 3;

/// The parts of the tables that look wrong.
#[derive(Default)]
pub struct Suspects {
    /// On every switch.
    pub lids: Vec<AnyLid>,
    /// For their whole unicast table.
    pub switches: Vec<Guid>,
}

fn changed(attribute: AttributeId) -> Gap {
    Failure::of_smp(attribute, Cause::Changed).into()
}

/// A link that an SMP has crossed is up at both ends, and an Active port has no peer in Init.
fn contradicts_itself(link: &Link<'_>) -> bool {
    let states = link.ends.map(|end| end.1.state());
    link.ends.iter().any(|end| end.1.attribute().is_ok_and(|info| info.is_up().is_err()))
        || [PortState::ACTIVE, PortState::INIT].iter().all(|it| states.contains(&Some(*it)))
}

impl Survey<'_> {
    /// The links whose ends were not read in one state.
    pub(super) fn changed_links(&self) -> Vec<[PortId; 2]> {
        let mut links: Vec<_> =
            self.snapshot().links().filter(contradicts_itself).map(|link| link.ids()).collect();
        links.sort_unstable();
        links
    }

    /// Takes away the state of each port that was down though its link was crossed.
    pub(super) fn mark_changed_links(&self, links: Vec<[PortId; 2]>) {
        for at in links.into_iter().flatten() {
            if self.session.may_ask(Addition::SecondLook).is_err() {
                self.note_not_asked(at, Topic::SecondLook);
                continue;
            }
            self.note(at, |node| {
                let (port, gap) = (node.port_mut(at.port), changed(AttributeId::PORT_INFO));
                if port.attribute().is_ok_and(|info| info.is_up().is_err()) {
                    (port.info, port.rate) = (Err(gap), Err(gap));
                }
            });
        }
    }

    /// Nothing answered behind a port that was up. Its link may have gone down in between.
    pub(super) async fn look_again_at_silent(&self, sma: &Sma<'_>, at: PortId) {
        if self.session.may_ask(Addition::SecondLook).is_ok()
            && let Ok(info) = sma.port_info(at.port).await
            && let Err(gap) = info.is_up()
        {
            self.note(at, |node| {
                let port = node.port_mut(at.port);
                (port.info, port.rate, port.peer) = (Ok(info), Err(gap), port.peer.or(Err(gap)));
            });
        }
    }

    /// Whether a switch's ports or the `suspects` now read otherwise. Silence shows no change.
    pub async fn has_changed(&self, suspects: &Suspects) -> bool {
        let has_tables = |node: &&Node| node.switch.as_ref().is_some_and(|it| it.unicast.is_ok());
        let switches: Vec<PortId> = (self.snapshot().nodes().iter().filter(has_tables))
            .map(|node| node.id(PortNumber::MANAGEMENT))
            .collect();
        if self.session.may_ask(Addition::SecondLook).is_err() {
            switches.iter().for_each(|&at| self.note_not_asked(at, Topic::SecondLook));
            return false;
        }
        let each = async |at: PortId| {
            let sma = self.sma(at);
            let whole = suspects.switches.contains(&at.guid).then_some(AnyLid::ALL);
            let mut has_changed = self.have_ports_changed(&sma, at).await;
            for lids in suspects.lids.iter().map(|&lid| lid..=lid).chain(whole) {
                has_changed = has_changed || self.have_routes_changed(&sma, at, lids).await;
            }
            has_changed
        };
        // Each is waited for, so that none is left under way.
        let changes = stream::iter(switches).map(each).buffer_unordered(NODES_AT_ONCE);
        changes.collect::<Vec<_>>().await.contains(&true)
    }

    async fn have_ports_changed(&self, sma: &Sma<'_>, at: PortId) -> bool {
        let each = async |port: u8| {
            let before = self.look(at, |node| node.port(PortNumber(port))?.state());
            let now = sma.port_info(PortNumber(port)).await;
            before.zip(now.ok()).is_some_and(|(before, now)| before != now.state())
        };
        let ports = stream::iter(1..=self.look(at, |node| node.port_count));
        ports
            .map(each)
            .buffer_unordered(REQUESTS_PER_NODE)
            .collect::<Vec<_>>()
            .await
            .contains(&true)
    }

    async fn have_routes_changed(
        &self,
        sma: &Sma<'_>,
        at: PortId,
        lids: RangeInclusive<AnyLid>,
    ) -> bool {
        let (Ok(Some(info)), ports) = self.look(at, |it| (it.switch_attribute(), it.port_count))
        else {
            return false;
        };
        let is_multicast = *lids.start() >= AnyLid::first_multicast(self.session.technology());
        if is_multicast {
            let Ok(now) = read_multicast(sma, Ok(info), ports, Extent::All, &lids).await else {
                return false;
            };
            return self.look(at, |node| {
                let mut tables = node.switch.iter().flat_map(|it| &it.multicast);
                tables.any(|before| {
                    let was_read = |lid| lid <= before.last && before.unknown.is_empty();
                    now.entries().any(|(lid, ports)| was_read(lid) && before.ports(lid) != ports)
                })
            });
        }
        let Ok(now) = read_unicast(sma, Ok(info), &lids).await else { return false };
        self.look(at, |node| {
            node.switch.iter().flat_map(|it| &it.unicast).any(|before| {
                now.entries(ports)
                    .any(|(lid, port)| before.route(lid, ports).is_ok_and(|it| it != port))
            })
        })
    }

    /// Takes away the tables, which are a mix of older and newer ones.
    pub fn mark_changed_routes(&self) {
        for switch in self.snapshot.borrow_mut().nodes_mut().filter_map(|it| it.switch.as_mut()) {
            if switch.unicast.is_ok() {
                switch.unicast = Err(changed(AttributeId::LINEAR_FORWARDING_TABLE));
            }
            if switch.multicast.is_ok() {
                switch.multicast = Err(changed(AttributeId::MULTICAST_FORWARDING_TABLE));
            }
        }
    }
}
