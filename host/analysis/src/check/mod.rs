//! Verdicts on a snapshot. Nothing here asks the fabric, so they hold for saved files too.

mod activity;
mod boards;
mod cabling;
mod capabilities;
mod code;
mod congestion;
mod counters;
mod credit;
mod evidence;
mod facts;
mod gone;
mod host;
mod identity;
mod links;
mod modules;
mod multicast;
mod partitions;
mod peers;
mod policy;
mod scope;
mod unicast;
mod uplinks;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

pub use cabling::PlanTally;
pub use code::{Area, Code, Severity};
pub use credit::assumption;
pub use facts::{Alike, Facts};
use madcap_model::{
    AnyLid, CablePlan, Gap, Labels, ModuleLabel, NamedPlace, PortId, Row, Samples, Selection,
    Snapshot, ThisHost, Tiers,
};
pub use policy::{Policy, PolicyError};
use rustc_hash::FxHashMap;
pub use unicast::Routing;
pub use uplinks::Uplinks;

/// One place of a finding: a node, a port, or both ends of a link.
pub type Ends = Vec<NamedPlace>;

pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub title: &'static str,
    /// What to do about any finding of its kind.
    pub next_step: &'static str,
    /// What to do about this one, if that can be told.
    pub advice: Option<String>,
    /// Where the plan has its cables.
    pub rows: Vec<Row>,
    /// How bad it is among those of its code, such as a count of errors or of pairs cut off.
    weight: u64,
    /// Every place that this one cause shows at. The first is the worst, and the one to look at.
    pub places: Vec<Ends>,
    pub facts: Facts,
    pub alike: Option<Alike>,
    /// The modules of its first place, if that is a link and they were read.
    pub cable: Vec<ModuleLabel>,
    /// The links of a loop, in order.
    pub hops: Vec<Ends>,
    pub lids: Vec<AnyLid>,
}

/// Something that is neither a finding nor a pass.
pub struct Unjudged {
    pub area: Area,
    pub why: String,
    /// How many of what. `None` if nothing in the area was judged.
    pub extent: Option<(usize, &'static str)>,
    /// If nothing stood in the way, and it was merely not asked for: what it takes, such as `--cc`.
    pub needs: Option<&'static str>,
}

pub struct Report {
    /// Errors first, and of each code the worst first.
    pub findings: Vec<Finding>,
    /// What is unlike its peers, or unlike before. That may be meant, so these are no findings.
    pub notices: Vec<Finding>,
    pub plan: Option<PlanTally>,
    /// Where a plan that is a table has the cable of each port.
    pub plan_rows: FxHashMap<PortId, Row>,
    /// With a target, the ports of other nodes that were judged too.
    pub reach: BTreeSet<PortId>,
    /// Each with the policy's reason.
    pub accepted: Vec<(Finding, String)>,
    pub unjudged: Vec<Unjudged>,
    pub routing: Option<Routing>,
}

/// What a snapshot is judged against.
#[derive(Clone, Copy)]
pub struct Criteria<'a> {
    pub policy: &'a Policy,
    pub earlier: Option<&'a Samples>,
    /// The fabric as it was, to tell what has gone.
    pub since: Option<&'a Snapshot>,
    pub selection: Selection,
    pub plan: Option<&'a CablePlan>,
    pub host: Option<&'a ThisHost>,
}

pub fn check(snapshot: &Snapshot, criteria: Criteria<'_>) -> Report {
    report(snapshot, criteria, |judge| {
        let routing = judge.fabric(criteria);
        judge.host(criteria.host);
        routing
    })
}

/// Judges only the links of the selection and their cables.
pub fn check_cables(snapshot: &Snapshot, policy: &Policy, selection: Selection) -> Report {
    report(snapshot, Criteria::of(policy, selection), |judge| {
        judge.cover_own_links();
        judge.links();
        judge.modules();
        None
    })
}

/// Judges only what the devices of the selection tell of themselves.
pub fn check_boards(snapshot: &Snapshot, policy: &Policy, selection: Selection) -> Report {
    report(snapshot, Criteria::of(policy, selection), |judge| {
        judge.boards();
        judge.odd_firmware();
        None
    })
}

impl<'a> Criteria<'a> {
    /// With nothing to compare with.
    pub fn of(policy: &'a Policy, selection: Selection) -> Self {
        Self { policy, earlier: None, since: None, selection, plan: None, host: None }
    }
}

fn report(
    snapshot: &Snapshot,
    criteria: Criteria<'_>,
    work: impl FnOnce(&mut Judge<'_>) -> Option<Routing>,
) -> Report {
    let labels = Labels::new(snapshot);
    let mut judge = Judge {
        snapshot,
        labels: &labels,
        tiers: &Tiers::of(snapshot),
        policy: criteria.policy,
        selection: criteria.selection,
        reach: BTreeSet::new(),
        plan: None,
        plan_rows: FxHashMap::default(),
        findings: Vec::new(),
        unjudged: BTreeMap::new(),
        not_asked: BTreeMap::new(),
    };
    let routing = work(&mut judge);
    judge.narrow_to_target();
    judge.name_cables();

    // Totals and saturated counters tell of the same, so the kind with the worst port goes first.
    let totals = [Code::ErrorsAboveThreshold, Code::CounterSaturated];
    let worst = totals
        .map(|code| judge.findings.iter().filter(|it| it.code == code).map(|it| it.weight).max());
    let rank = |it: &Finding| match totals.iter().position(|&code| code == it.code) {
        Some(index) => (it.severity, totals[0], Reverse(worst[index]), it.code, Reverse(it.weight)),
        None => (it.severity, it.code, Reverse(None), it.code, Reverse(it.weight)),
    };
    judge.findings.sort_by(|a, b| {
        let place = |it: &Finding| {
            it.places
                .first()
                .and_then(|place| place.first())
                .map(NamedPlace::to_string)
                .unwrap_or_default()
        };
        rank(a)
            .cmp(&rank(b))
            .then(a.title.cmp(b.title))
            .then_with(|| natord::compare(&place(a), &place(b)))
    });
    let unjudged = judge.unjudged.into_iter().map(|((area, why, noun), count)| Unjudged {
        needs: judge.not_asked.get(&(area, why.clone())).copied(),
        area,
        why,
        extent: noun.map(|noun| (count, noun)),
    });
    let mut report = Report {
        findings: Vec::new(),
        notices: Vec::new(),
        plan: judge.plan,
        plan_rows: judge.plan_rows,
        reach: judge.reach,
        accepted: Vec::new(),
        unjudged: unjudged.collect(),
        routing,
    };
    for finding in judge.findings {
        match criteria.policy.acceptance(&finding) {
            Some(reason) => report.accepted.push((finding, reason.to_owned())),
            None if finding.severity == Severity::Notice => report.notices.push(finding),
            None => report.findings.push(finding),
        }
    }
    report
}

/// Each file of this folder adds the methods for its areas.
struct Judge<'a> {
    snapshot: &'a Snapshot,
    labels: &'a Labels<'a>,
    tiers: &'a Tiers,
    policy: &'a Policy,
    selection: Selection,
    reach: BTreeSet<PortId>,
    plan: Option<PlanTally>,
    plan_rows: FxHashMap<PortId, Row>,
    findings: Vec<Finding>,
    unjudged: BTreeMap<(Area, String, Option<&'static str>), usize>,
    /// Of those, the ones that were merely not asked for, with what each needs.
    not_asked: BTreeMap<(Area, String), &'static str>,
}

impl Judge<'_> {
    fn fabric(&mut self, criteria: Criteria<'_>) -> Option<Routing> {
        if self.snapshot.is_cut_off() {
            use Area::*;
            let why = "the local port is down, which hides the fabric";
            for area in [
                Rates,
                States,
                Guids,
                Lids,
                Managers,
                Counters,
                Unicast,
                CreditLoops,
                Multicast,
                Cabling,
                BitErrors,
                Modules,
                Boards,
            ] {
                self.cannot_judge(area, why);
            }
            return None;
        }
        let graph = crate::routing::Graph::of(self.snapshot, self.tiers);
        // The routes come first, since they say which links lie between the nodes of a target.
        self.cover_own_links();
        let routing = self.unicast(&graph);
        self.links();
        self.identity();
        self.partitions();
        self.counters(criteria.earlier);
        match self.selection.is_fabric() {
            true => self.multicast(&graph),
            false => self.not_asked(
                Area::Multicast,
                "a tree spans more than the target",
                "run without a target",
            ),
        }
        self.congestion();
        self.modules();
        self.boards();
        self.capabilities();
        self.cabling(criteria.plan);
        criteria.since.into_iter().for_each(|earlier| self.gone(earlier));
        self.peers();
        routing
    }

    fn raise(&mut self, code: Code, places: Vec<Ends>, facts: Facts) -> &mut Finding {
        self.findings.push_mut(Finding {
            code,
            severity: code.severity(),
            title: code.title(),
            next_step: code.next_step_on(self.snapshot.technology()),
            advice: None,
            rows: Vec::new(),
            weight: 0,
            places,
            facts,
            alike: None,
            cable: Vec::new(),
            hops: Vec::new(),
            lids: Vec::new(),
        })
    }

    /// Notes that nothing in `area` could be judged.
    fn cannot_judge(&mut self, area: Area, why: impl ToString) {
        self.unjudged.insert((area, why.to_string(), None), 0);
    }

    /// Says that whatever goes unjudged in `area` for this reason was merely not asked for.
    fn mark_not_asked(&mut self, area: Area, why: impl ToString, needs: &'static str) -> String {
        self.not_asked.insert((area, why.to_string()), needs);
        why.to_string()
    }

    /// Notes that nothing in `area` is judged, since the run lacks what that `needs`.
    fn not_asked(&mut self, area: Area, why: impl ToString, needs: &'static str) {
        let why = self.mark_not_asked(area, why, needs);
        self.cannot_judge(area, why);
    }

    /// Notes that `count` of some `noun` could not be.
    fn cannot_judge_some(
        &mut self,
        area: Area,
        count: usize,
        noun: &'static str,
        why: impl ToString,
    ) {
        if count > 0 {
            *self.unjudged.entry((area, why.to_string(), Some(noun))).or_default() += count;
        }
    }

    /// Notes that one `noun` could not be, since a value was not read.
    fn cannot_judge_unread(&mut self, area: Area, noun: &'static str, gap: Gap) {
        self.cannot_judge_some(area, 1, noun, gap.why());
    }

    /// Whether no subnet manager has ever run. That is then the one finding about what it would set.
    fn is_unconfigured(&self) -> bool {
        self.snapshot.ports().any(|it| it.1.info.is_ok()) && !self.snapshot.is_configured()
    }
}

const UNCONFIGURED: &str = "no subnet manager has configured the fabric";

const NEEDS_TABLES: &str = "forwarding tables";
