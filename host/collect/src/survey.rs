//! A snapshot that is being filled, and the way to each port in it.

use std::cell::{Cell, OnceCell, Ref, RefCell};

use madcap_core::requester::Address;
use madcap_core::wire::{AttributeId, DirectedRoute, Guid, Key, NodeInfo, PortNumber};
use madcap_model::{
    Cause, Failure, Gap, Kind, NameMap, Node, PortId, Reading, Snapshot, Source, Technology, Topic,
    UnicastTable,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::agent::{Path, Sma};
use super::monitor::Recalled;
use super::{Keys, Session, Watched};

/// Queries share this, and borrow from it only between their waits.
pub struct Survey<'s> {
    pub(super) session: &'s Session,
    pub(super) keys: &'s Keys,
    names: &'s NameMap,
    pub(super) snapshot: RefCell<Snapshot>,
    /// By LID port: one for a switch, and one for each port of an adapter.
    pub(super) paths: RefCell<FxHashMap<PortId, Path>>,
    /// LID ports that have been reached, and that a walk has yet to visit.
    pub(super) unvisited: RefCell<Vec<PortId>>,
    /// LID ports whose path has lost a packet.
    pub(super) lossy: RefCell<FxHashSet<PortId>>,
    /// By LID port, where its performance agent answered.
    pub(super) performance_agents: RefCell<FxHashMap<PortId, Address>>,
    /// LID ports whose LID has been seen to lead to them. A write does not rely on this.
    pub(super) confirmed: RefCell<FxHashSet<PortId>>,
    /// LID ports whose route, there or back, crosses a switch that passes nothing on.
    pub(super) cut_off: RefCell<FxHashSet<PortId>>,
    pub(super) is_whole_fabric: Cell<bool>,
    pub(super) has_seen_keys: Cell<bool>,
    /// Whether the target's name was looked for in a fabric of which a part did not answer.
    pub(super) target_may_be_ambiguous: Cell<bool>,
    /// Whether a LID has been reached by a directed route, so that the next is best tried so too.
    pub(super) needs_routes_to_lids: Cell<bool>,
    /// The survey that follows the tables to LIDs.
    pub(super) tracer: OnceCell<Box<Self>>,
    /// The blocks of unicast tables that following them has read, by switch and index.
    pub(super) blocks: RefCell<FxHashMap<(Guid, u32), Option<UnicastTable>>>,
    /// A monitor's last sweep.
    pub(super) recalled: Cell<Option<Recalled<'s>>>,
    /// The ports whose peer has been taken from that.
    pub(super) unprobed: RefCell<FxHashSet<PortId>>,
    /// Where it is set, a walk and its counters keep to these ports.
    pub(super) watched: Option<&'s Watched>,
}

impl<'s> Survey<'s> {
    /// What to know of a survey that takes the administrator's word.
    pub const MANAGERS_VIEW: &'static str = "this is the subnet manager's view: it is as old as its last sweep, and may be limited to this port's partitions";

    pub fn new(session: &'s Session, keys: &'s Keys, names: &'s NameMap, source: Source) -> Self {
        Self {
            session,
            keys,
            names,
            snapshot: Snapshot::new(source).into(),
            paths: RefCell::default(),
            unvisited: RefCell::default(),
            lossy: RefCell::default(),
            performance_agents: RefCell::default(),
            confirmed: RefCell::default(),
            cut_off: RefCell::default(),
            is_whole_fabric: false.into(),
            has_seen_keys: keys.are_in_use().into(),
            target_may_be_ambiguous: false.into(),
            needs_routes_to_lids: false.into(),
            tracer: OnceCell::new(),
            blocks: RefCell::default(),
            recalled: None.into(),
            unprobed: RefCell::default(),
            watched: None,
        }
    }

    /// Drops all that it has read, so as to start again.
    pub fn forget(&self) {
        self.snapshot.replace_with(|old| Snapshot::new(old.source.clone()));
        self.paths.take();
        self.unvisited.take();
        self.lossy.take();
        self.confirmed.take();
        self.cut_off.take();
        self.blocks.take();
        self.performance_agents.take();
        self.recalled.take();
        self.unprobed.take();
    }

    pub fn target_may_be_ambiguous(&self) -> bool {
        self.target_may_be_ambiguous.get()
    }

    pub(super) fn note_not_asked(&self, at: PortId, topic: Topic) {
        self.snapshot.borrow_mut().not_asked.insert((topic, at));
    }

    /// Puts the nodes in their final order.
    pub fn sort(&self) {
        self.snapshot.borrow_mut().sort();
    }

    /// A second survey of the same fabric, for a search whose findings are not to be shown.
    pub(super) fn scratch(&self) -> Self {
        let source = self.snapshot().source.clone();
        let scratch = Self::new(self.session, self.keys, self.names, source);
        scratch.needs_routes_to_lids.set(self.needs_routes_to_lids.get());
        scratch
    }

    pub fn session(&self) -> &'s Session {
        self.session
    }

    pub fn snapshot(&self) -> Ref<'_, Snapshot> {
        self.snapshot.borrow()
    }

    pub fn finish(self) -> Snapshot {
        let mut snapshot = self.snapshot.into_inner();
        snapshot.stats = self.session.stats();
        snapshot.notes.extend(self.session.view.as_ref().map(|_| Self::MANAGERS_VIEW.into()));
        snapshot.sort();
        snapshot
    }

    pub(super) fn lid_port(&self, port: PortId) -> PortId {
        PortId { port: self.snapshot().node(port.guid).lid_port(port.port), ..port }
    }

    /// The agent that answers for `port`, which must have been reached.
    pub(super) fn sma(&self, port: PortId) -> Sma<'s> {
        let (path, guid) = self.way_to(port);
        let sma = Sma::new(self.session, path, self.keys.of(guid));
        sma.allow(self.look(port, |node| node.patience(port.port)));
        sma
    }

    /// Asks who is at the end of `path`, and adds it. Returns the port that the SMP came in by.
    pub(super) async fn reach(&self, path: Path, key: Key) -> Reading<PortId> {
        let info =
            Sma::new(self.session, path, key).node_info().await.map_err(|gap| match gap {
                Gap::Failed(Failure { cause: Cause::Timeout, .. }) if self.has_seen_keys.get() => {
                    failed(Cause::PerhapsProtected)
                }
                gap => gap,
            })?;
        // An Omni-Path port answers this one InfiniBand request, and gives its own version in it.
        if Technology::of(&info) == Technology::OmniPath && self.snapshot().nodes().is_empty() {
            self.session.speak_omni_path();
        }
        self.admit(path, &info)
    }

    pub(super) async fn reach_local(&self) -> Reading<PortId> {
        let key = self.keys.of(self.session.port().guid);
        let local = self.reach(Path::Directed(DirectedRoute::LOCAL), key).await?;
        self.snapshot.borrow_mut().local = Some(local);
        self.session.watch_own_port(key);
        Ok(local)
    }

    fn admit(&self, path: Path, info: &NodeInfo) -> Reading<PortId> {
        let (guid, arrival) = (info.node_guid(), info.local_port());
        let kind = Kind::new(info.node_type(), Some(info.device_id()));
        let is_sane = Technology::of(info) == self.session.technology()
            && info.has_port(arrival)
            && (1..=254).contains(&info.port_count());
        let kind = kind.filter(|_| is_sane).ok_or(failed(Cause::Nonsense))?;
        let lid_port = PortId { guid, port: info.governing_port(arrival) };

        let mut snapshot = self.snapshot.borrow_mut();
        if let Some(known) = snapshot.find(guid) {
            let port_guid = known.port(lid_port.port).and_then(|port| port.guid);
            let is_same = (known.kind, known.port_count) == (kind, info.port_count())
                && port_guid.is_none_or(|guid| guid == info.port_guid());
            if !is_same {
                return Err(failed(Cause::DuplicateGuid { guid: guid.into() }));
            }
        } else {
            let mut node = Node::new(guid, kind, info.port_count(), Gap::NOT_REQUESTED);
            node.vendor_id = Some(info.vendor_id());
            node.device_id = Some(info.device_id());
            node.system_guid = Some(info.system_image_guid()).filter(|guid| guid.0 != 0);
            node.route = path.route();
            node.info = Ok(*info);
            self.names.apply(&mut node);
            snapshot.add(node);
        }
        self.paths.borrow_mut().entry(lid_port).or_insert_with(|| {
            snapshot.port_mut(lid_port).guid = Some(info.port_guid());
            self.unvisited.borrow_mut().push(lid_port);
            path
        });
        Ok(PortId { guid, port: arrival })
    }

    /// Finds out what is cabled to `near`, a port of the node at the end of `route`.
    pub(super) async fn probe(&self, route: DirectedRoute, near: PortId) -> Reading<PortId> {
        let owner = self.snapshot().port(self.lid_port(near)).and_then(|port| port.guid);
        let far = match route.then(near.port) {
            Some(route) => {
                self.reach(Path::Directed(route), self.keys.behind(owner, near.port)).await
            }
            None => Err(failed(Cause::TooFar)),
        };
        let far = far.map_err(|gap| match gap {
            Gap::Failed(Failure { cause: Cause::Timeout, .. }) => failed(Cause::Silent),
            gap => gap,
        });
        let far = far.and_then(|far| self.connect(near, far));
        // Meanwhile, the other side may have found this cable.
        let peer = &mut self.snapshot.borrow_mut();
        let peer = &mut peer.port_mut(near).peer;
        *peer = peer.or(far);
        *peer
    }

    /// Records a cable, unless it contradicts one that is already known.
    pub(super) fn connect(&self, near: PortId, far: PortId) -> Reading<PortId> {
        if far.port == PortNumber::MANAGEMENT || far == near {
            return Err(failed(Cause::Nonsense));
        }
        let mut snapshot = self.snapshot.borrow_mut();
        let is_taken = |end, other| {
            snapshot.port(end).is_some_and(|port| port.peer.is_ok_and(|peer| peer != other))
        };
        if is_taken(far, near) || is_taken(near, far) {
            return Err(failed(Cause::DuplicateGuid { guid: far.guid.into() }));
        }
        snapshot.port_mut(near).peer = Ok(far);
        snapshot.port_mut(far).peer = Ok(near);
        Ok(far)
    }
}

fn failed(cause: Cause) -> Gap {
    Failure::of_smp(AttributeId::NODE_INFO, cause).into()
}
