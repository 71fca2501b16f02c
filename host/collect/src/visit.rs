//! Reading one node's own attributes. Nothing is asked twice, so a visit can be repeated.

use std::time::Duration;

use futures_util::future::join;
use futures_util::{StreamExt, stream};
use madcap_core::policy::{Rate, Skip, Speed, link, omni_path};
use madcap_core::wire::{NodeDescription, PortNumber, VendorPortInfo};
use madcap_model::{Gap, Node, PerFabric, PortAttribute, PortId, Reading, decided};

use super::agent::Sma;
use super::{REQUESTS_PER_NODE, Survey};

/// What a command needs to know about a node.
#[derive(Clone, Copy)]
pub struct Wants {
    pub description: bool,
    pub switch_info: bool,
    pub ports: PortDetail,
    /// What is at the other end of each cable.
    pub neighbours: bool,
    pub subnet_managers: bool,
    /// Whether a link's rate is all that is wanted of its ports. The second end of a link between
    /// switches is then not read, which saves a fifth of a fat tree's MADs.
    pub one_end: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PortDetail {
    /// No PortInfo, beyond what finding neighbours takes.
    None,
    /// The PortInfo that has the LID and the masks.
    LidPorts,
    /// Each port's PortInfo.
    Each,
    /// Each port's rate too, which may take the vendor attribute.
    Rates,
}

impl Wants {
    /// Only what it takes to name the node.
    pub const NAME: Self = Self {
        description: true,
        switch_info: false,
        ports: PortDetail::None,
        neighbours: false,
        subnet_managers: false,
        one_end: false,
    };
    pub const LINKS: Self = Self { ports: PortDetail::Rates, neighbours: true, ..Self::NAME };
    pub const EVERYTHING: Self = Self { switch_info: true, subnet_managers: true, ..Self::LINKS };
}

/// Whether a value has not been asked for yet, or is worth asking for again.
pub(super) fn is_open<T>(reading: &Reading<T>) -> bool {
    match reading {
        Err(Gap::Failed(failure)) => failure.is_silence(),
        other => matches!(other, Err(Gap::NOT_REQUESTED)),
    }
}

impl Survey<'_> {
    /// Reads what is wanted of the node behind a LID port. On a switch, `only` narrows the
    /// ports that are read.
    pub(super) async fn visit(&self, at: PortId, only: Option<&[PortNumber]>, wants: Wants) {
        let sma = self.sma(at);
        let own = async || {
            if wants.description && self.look(at, |node| is_open(&node.description)) {
                let description = sma
                    .either::<NodeDescription, NodeDescription>(None)
                    .await
                    .map(|it| NodeDescription::new(it.bytes()).text().to_vec());
                self.note(at, |node| node.description = description);
            }
            if wants.switch_info && self.look(at, |node| is_open(&node.switch_info())) {
                let info = sma.either(None).await;
                self.note(at, |node| node.switch.iter_mut().for_each(|switch| switch.info = info));
            }
        };
        let ports = async {
            if wants.ports >= PortDetail::LidPorts {
                self.read_governing(&sma, at, wants).await;
            }
            let numbers = self.look(at, |node| {
                if node.is_switch() { 1..=node.port_count } else { at.port.0..=at.port.0 }
            });
            let numbers =
                numbers.map(PortNumber).filter(|port| only.is_none_or(|only| only.contains(port)));
            let each = |port| self.read_cabled(&sma, PortId { port, ..at }, wants);
            match numbers.clone().nth(1) {
                // An adapter's one port is not worth the machinery for several.
                None => stream::iter(numbers).for_each(each).await,
                Some(_) => stream::iter(numbers).for_each_concurrent(REQUESTS_PER_NODE, each).await,
            }
        };
        let known = self.look(at, |node| node.patience(at.port));
        join(own(), ports).await;
        // What timed out before the device had said how long it may take gets that long now.
        if self.look(at, |node| node.patience(at.port)) > known.max(self.session.usual_patience()) {
            own().await;
        }
        if sma.has_seen_loss() {
            self.lossy.borrow_mut().insert(at);
        }
    }

    /// Finds out how long an agent that has timed out says it may take, where that is not known
    /// yet. Says whether it is longer than was waited.
    pub(super) async fn asks_for_more_time(&self, at: PortId) -> bool {
        let is_unasked =
            self.look(at, |node| node.port_attribute(at.port).err()) == Some(Gap::NOT_REQUESTED);
        if !is_unasked || self.session.usual_patience() == Duration::MAX {
            return false;
        }
        let Ok(info) = self.sma(at).port_info(at.port).await else { return false };
        let is_longer = info.patience() > self.session.usual_patience();
        self.note(at, |node| node.port_mut(at.port).info = Ok(info));
        is_longer
    }

    pub(super) fn look<T>(&self, at: PortId, look: impl FnOnce(&Node) -> T) -> T {
        look(self.snapshot().node(at.guid))
    }

    pub(super) fn note(&self, at: PortId, change: impl FnOnce(&mut Node)) {
        change(self.snapshot.borrow_mut().node_mut(at.guid));
    }

    async fn read_port_info(&self, sma: &Sma<'_>, at: PortId) {
        let info = sma.port_info(at.port).await;
        self.note(at, |node| node.port_mut(at.port).info = info);
    }

    async fn read_governing(&self, sma: &Sma<'_>, at: PortId, wants: Wants) {
        if self.look(at, |node| is_open(&node.port_info(at.port))) {
            self.read_port_info(sma, at).await;
        }
        let facts = |info: &PortAttribute| (info.lids(), info.is_protected(), info.has_manager());
        let Ok((lids, is_protected, has_manager)) =
            self.look(at, |node| node.port_attribute(at.port).map(facts))
        else {
            return;
        };
        sma.allow(self.look(at, |node| node.patience(at.port)));
        self.has_seen_keys.update(|seen| seen || is_protected);
        self.note(at, |node| {
            let port = node.port_mut(at.port);
            (port.lid, port.lmc) = lids.unzip();
        });
        let is_unasked = self.look(at, |node| {
            node.port(at.port).is_some_and(|port| is_open(&port.subnet_manager.get()))
        });
        if wants.subnet_managers && has_manager && is_unasked {
            let manager = sma.either(None).await.map_err(Gap::unless_refused);
            self.note(at, |node| node.port_mut(at.port).subnet_manager = manager.into());
        }
    }

    async fn read_cabled(&self, sma: &Sma<'_>, at: PortId, wants: Wants) {
        if let Some(rate) = wants.one_end.then(|| self.rate_from_peer(at)).flatten() {
            return self.note(at, |node| node.port_mut(at.port).rate = Ok(rate));
        }
        let is_local = self.snapshot().local == Some(at);
        // An SMP cannot pass through an adapter, except the one that sends it.
        let route = sma
            .path()
            .route()
            .filter(|_| wants.neighbours && (is_local || self.look(at, Node::is_switch)));
        let is_unexplored =
            || self.look(at, |node| node.port(at.port).is_some_and(|port| is_open(&port.peer)));
        let needs_info = wants.ports >= PortDetail::Each || (route.is_some() && is_unexplored());
        let was_just_asked = wants.ports >= PortDetail::LidPorts && !self.look(at, Node::is_switch);
        if needs_info && !was_just_asked && self.look(at, |node| is_open(&node.port_info(at.port)))
        {
            self.read_port_info(sma, at).await;
        }
        if wants.ports >= PortDetail::Rates {
            let rate = self.read_rate(sma, at).await;
            self.note(at, |node| node.port_mut(at.port).rate = rate);
        }
        let Some(route) = route.filter(|_| is_unexplored()) else { return };
        match self.look(at, |node| node.port_attribute(at.port)?.is_up()) {
            Ok(()) if self.recall_cable(at) => {}
            Ok(()) => {
                if self.probe(route, at).await.is_err_and(Gap::is_silence) {
                    Box::pin(self.look_again_at_silent(sma, at)).await;
                }
            }
            Err(gap) => self.note(at, |node| node.port_mut(at.port).peer = Err(gap)),
        }
    }

    /// The rate that the other end of a switch's link has told, unless it may hide FDR10.
    fn rate_from_peer(&self, at: PortId) -> Option<Rate> {
        let snapshot = self.snapshot();
        let node = Some(snapshot.node(at.guid)).filter(|node| node.is_switch())?;
        let rate = snapshot.port(node.port(at.port)?.peer.ok()?)?.rate.ok()?;
        (![Speed::Qdr, Speed::Fdr10].contains(&rate.speed)).then_some(rate)
    }

    async fn read_rate(&self, sma: &Sma<'_>, at: PortId) -> Reading<Rate> {
        let info = match self.look(at, |node| node.port_attribute(at.port).cloned())? {
            PerFabric::InfiniBand(info) => info,
            PerFabric::OmniPath(info) => return decided(omni_path::active_rate(&info)),
        };
        decided(link::is_up(&info))?;
        let (identity, capabilities) =
            self.look(at, |node| (node.info, node.capabilities(at.port)));
        let capabilities = capabilities?;
        let known =
            self.look(at, |node| node.port(at.port).map(|port| port.vendor_info.get().copied()));
        let vendor = match decided(link::fdr10_query(&identity?, capabilities, &info)) {
            Err(gap) if gap == Skip::NotAtQdr.into() => Err(Gap::NOT_REQUESTED),
            Err(gap) => Err(gap),
            Ok(()) => match known.filter(|known| !is_open(known)) {
                Some(known) => known,
                None => {
                    sma.get::<VendorPortInfo>(at.port.0.into()).await.map_err(Gap::unless_refused)
                }
            },
        };
        let rate = match &vendor {
            // It may be QDR or FDR10, so neither is shown.
            Err(Gap::Failed(failure)) => Err(Gap::Failed(*failure)),
            vendor => decided(link::active_rate(capabilities, &info, vendor.as_ref().ok())),
        };
        self.note(at, |node| node.port_mut(at.port).vendor_info = vendor.into());
        rate
    }
}
