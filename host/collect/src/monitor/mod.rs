//! Sweeping a fabric again and again, for `top`, `watch` and the exporter.
//!
//! Each sweep fills a new snapshot, so no state, rate, LID or counter is ever left over from an
//! earlier one. The last snapshot only spares it the questions whose answers cannot have changed.

mod recall;
mod subscription;
mod watched;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use madcap_analysis::check::{self, Area, Criteria, Policy, Report, Severity};
use madcap_analysis::history::{Change, Event, History};
use madcap_model::{
    AnyLid, CablePlan, Gaps, NameMap, PortId, Samples, Selection, Snapshot, Target, ThisHost, Tiers,
};
pub(crate) use recall::Recalled;
pub use subscription::Subscription;
pub use watched::Watched;

use crate::{Live, READINGS, Result, Survey, Sweep, Wants, sweep_settled};

/// After this long, nothing is recalled, and a target's nodes are looked for again.
const REDISCOVER_WITHIN: Duration = Duration::from_secs(15 * 60);

pub struct Monitor<'a> {
    sweep: Sweep,
    policy: &'a Policy,
    target: Option<&'a Target>,
    started: Instant,
    last: Option<Snapshot>,
    /// Of the sweep that is in `last`, each port's latest sample before it.
    earlier: Samples,
    history: History,
    watched: Option<Watched>,
    /// When the last discovery began. `None` if the next sweep is to be one.
    discovered: Option<Instant>,
    needs_routes_to_lids: bool,
}

/// The result of one sweep.
pub struct Round<'a> {
    pub snapshot: &'a Snapshot,
    /// Each port's latest sample before this sweep.
    pub earlier: &'a Samples,
    pub history: &'a History,
    /// What a target has come to, if there is one.
    pub watched: Option<&'a Watched>,
    pub events: Vec<Event>,
    /// False if something was recalled from the sweep before.
    pub is_discovery: bool,
    sweep: Sweep,
    policy: &'a Policy,
}

impl Round<'_> {
    pub fn gaps(&self) -> Gaps {
        let mut gaps = self.sweep.gaps(self.snapshot);
        if self.watched.is_some() {
            gaps.drop_not_requested();
        }
        gaps
    }

    /// With a target, a sweep shows too little of the fabric to tell them.
    pub fn with_tiers<T>(&self, work: impl FnOnce(&Tiers) -> T) -> T {
        match self.watched {
            Some(watched) => work(&watched.tiers),
            None => work(&Tiers::of(self.snapshot)),
        }
    }

    /// Errors count as rising since the sweep before.
    pub fn judge(&self, plan: Option<&CablePlan>, host: Option<&ThisHost>) -> Report {
        let earlier = Some(self.earlier).filter(|it| !it.is_empty());
        check::check(
            self.snapshot,
            Criteria { earlier, plan, host, ..Criteria::of(self.policy, Selection::FABRIC) },
        )
    }
}

impl<'a> Monitor<'a> {
    pub fn new(sweep: Sweep, policy: &'a Policy, target: Option<&'a Target>) -> Self {
        Self {
            sweep,
            policy,
            target,
            started: Instant::now(),
            last: None,
            earlier: Samples::default(),
            history: History::default(),
            watched: None,
            discovered: None,
            needs_routes_to_lids: false,
        }
    }

    pub fn sweep(&mut self, live: &Live, names: &NameMap) -> Result<Round<'_>> {
        self.keep_samples();
        let began = Instant::now();
        let mut is_discovery =
            self.discovered.take_if(|it| it.elapsed() > REDISCOVER_WITHIN).is_some()
                || self.discovered.is_none();
        if is_discovery {
            self.find_target(live, names)?;
        }
        let mut attempts = 1;
        let snapshot = loop {
            let survey = self.walk(live, names, !is_discovery)?;
            let is_last = attempts == READINGS;
            let routes = match &self.watched {
                Some(watched) => live.session().run(survey.follow_again(watched))?,
                None => None,
            };
            let has_strayed = self.watched.as_ref().is_some_and(|it| {
                !is_discovery
                    && it.is_outdated(self.last.as_ref(), &survey.snapshot(), routes.as_ref())
            });
            if !has_strayed && (self.read(&survey, is_discovery)? || is_last) {
                let needs_routes_to_lids = survey.needs_routes_to_lids.get();
                let snapshot = survey.finish();
                self.needs_routes_to_lids = needs_routes_to_lids;
                self.watched.iter_mut().zip(routes).for_each(|(it, routes)| it.routes = routes);
                break snapshot;
            }
            drop(survey);
            self.find_target(live, names)?;
            (is_discovery, attempts) = (true, attempts + 1);
        };
        if is_discovery {
            self.discovered = Some(began);
        }
        Ok(self.conclude(snapshot, is_discovery))
    }

    /// Takes a saved fabric as the next sweep.
    pub fn take(&mut self, snapshot: Snapshot) -> Round<'_> {
        self.keep_samples();
        self.conclude(snapshot, true)
    }

    /// Looks only for links that are down and nodes that have gone. That takes no packet by LID, so
    /// it need not wait for the subnet manager to route around them.
    pub fn look_for_losses(&mut self, live: &Live, names: &NameMap) -> Result<Vec<Event>> {
        let mut snapshot = self.walk(live, names, false)?.finish();
        if self
            .watched
            .as_ref()
            .is_some_and(|it| it.is_outdated(self.last.as_ref(), &snapshot, None))
        {
            self.find_target(live, names)?;
            snapshot = self.walk(live, names, false)?.finish();
        }
        let mut events = self.history.note_losses(&snapshot, self.started.elapsed());
        events.retain(|event| self.concerns_target(event));
        Ok(events)
    }

    /// Makes the next sweep a discovery if `report` has an error that a manager may mend unseen.
    pub fn heed(&mut self, report: &Report) {
        let mut errors = report.findings.iter().filter(|it| it.severity == Severity::Error);
        if errors.any(|it| [Area::Unicast, Area::Multicast].contains(&it.code.area())) {
            self.discovered = None;
        }
    }

    fn keep_samples(&mut self) {
        self.earlier.retain(|at, _| self.history.node(at.guid).is_some());
        for node in self.last.iter_mut().flat_map(Snapshot::nodes_mut) {
            for port in node.ports.iter_mut().filter(|port| port.counters.is_ok()) {
                let sample =
                    std::mem::replace(&mut port.counters, Err(madcap_model::Gap::NOT_REQUESTED));
                let at = PortId { guid: node.guid, port: port.number };
                self.earlier.extend(sample.map(|it| (at, *it)));
            }
        }
    }

    fn find_target(&mut self, live: &Live, names: &NameMap) -> Result<()> {
        if let Some(target) = self.target {
            let survey = live.survey(names);
            let watched =
                live.session().run(survey.find_watched(target, self.watched.as_ref()))??;
            self.watched = Some(watched);
        }
        Ok(())
    }

    /// A switch that dies during a walk would show as some links now and as a switch later. So a walk
    /// that finds other links than the one before is repeated.
    fn walk<'s>(
        &'s self,
        live: &'s Live,
        names: &'s NameMap,
        may_recall: bool,
    ) -> Result<Survey<'s>> {
        let mut before = self.last.as_ref().map(links);
        for reading in 1.. {
            let mut survey = live.survey(names);
            survey.watched = self.watched.as_ref();
            survey.needs_routes_to_lids.set(self.needs_routes_to_lids && may_recall);
            survey.recall(self.last.as_ref().filter(|_| may_recall), &self.earlier);
            live.session().run(survey.walk(Wants::EVERYTHING))??;
            let now = Some(links(&survey.snapshot()));
            if before.is_none() || now == before || reading == READINGS {
                return Ok(survey);
            }
            before = now;
        }
        unreachable!("the last reading is returned")
    }

    /// Reads the rest of a sweep. Returns false if what has been read does not hold.
    fn read(&self, survey: &Survey<'_>, is_discovery: bool) -> Result<bool> {
        let session = survey.session();
        match &self.last {
            _ if self.sweep.tables.is_none() => session.run(survey.sample(self.sweep))?,
            Some(last) if !is_discovery && has_same_addresses(last, &survey.snapshot()) => {
                session.run(survey.sample(self.sweep))?;
                survey.keep_tables(last);
            }
            _ if !is_discovery => return Ok(false),
            _ => sweep_settled(survey, self.sweep)?,
        }
        session.run(async {
            survey.confirm_readings().await;
            survey.confirm_links(&self.earlier).await
        })
    }

    fn conclude(&mut self, snapshot: Snapshot, is_discovery: bool) -> Round<'_> {
        let now = self.started.elapsed();
        let mut events = self.history.update(&snapshot, &self.earlier, self.policy, now);
        events.retain(|event| self.concerns_target(event));
        // The manager may still be writing the tables.
        let moves_routes = |it: &Event| !matches!(it.change, Change::ErrorsRising { .. });
        self.discovered.take_if(|_| self.sweep.tables.is_some() && events.iter().any(moves_routes));
        Round {
            snapshot: self.last.insert(snapshot),
            earlier: &self.earlier,
            history: &self.history,
            watched: self.watched.as_ref(),
            events,
            is_discovery,
            sweep: self.sweep,
            policy: self.policy,
        }
    }

    fn concerns_target(&self, event: &Event) -> bool {
        let Some(watched) = &self.watched else { return true };
        match event.change {
            Change::ManagerChanged { .. } | Change::LinkDown { is_local: true } => true,
            // It has only come into view, because a route has moved.
            Change::LinkUp { down_seconds: None, .. } | Change::NodeNew => {
                let guids = event.ends.iter().filter_map(|end| end.guid);
                guids.into_iter().any(|guid| watched.has_node(guid))
            }
            _ => event.ends.iter().chain(&event.nodes).any(|place| watched.covers(place)),
        }
    }
}

/// That of the master, as the local port has it.
fn manager_lid(snapshot: &Snapshot) -> Option<AnyLid> {
    let (node, port) = snapshot.local.map(|at| (snapshot.node(at.guid), at.port))?;
    node.port_attribute(node.lid_port(port)).ok()?.manager_lid()
}

fn links(snapshot: &Snapshot) -> BTreeSet<[PortId; 2]> {
    snapshot.links().map(|link| link.ids()).collect()
}

/// Whether a subnet manager has had no reason to write other tables.
fn has_same_addresses(last: &Snapshot, now: &Snapshot) -> bool {
    last.nodes().len() == now.nodes().len()
        && now.ports().all(|(node, port)| {
            let facts = |port: &madcap_model::Port| (port.peer, port.state(), port.lids());
            last.port(node.id(port.number)).map(facts) == Some(facts(port))
        })
}
