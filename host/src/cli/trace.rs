//! `madcap trace`.

use std::collections::BTreeSet;
use std::str::FromStr;

use madcap_analysis::check::check_cables;
use madcap_analysis::routing::{Break, Route, rail_pairs};
use madcap_collect::Survey;
use madcap_model::{AnyLid, Gaps, Labels, PortId, Selection, Snapshot, Target, Topic, number};

use super::exit::{Exit, show};
use super::judge::PolicyArgs;
use super::options::AgentArgs;
use crate::error::{NotFound, Result};
use crate::message::tell;
use crate::render::{Trace, TracedPath};
use crate::source::{self, Global, Opened};

#[derive(clap::Args)]
pub struct Args {
    /// Where the packet starts: a LID, a GUID, a directed route, a name or a host
    #[arg(id = "start", value_name = "FROM")]
    from: Target,
    /// Where it should go: the same, or the LID of a multicast group, such as 0xc000
    to: Goal,
    /// Follow the route only, and read neither counters nor cables
    #[arg(long)]
    route_only: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    agents: AgentArgs,
}

#[derive(Clone)]
enum Goal {
    Port(Target),
    Group(AnyLid),
}

impl FromStr for Goal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match number::parse(text) {
            Some(lid @ (0xC000..0xFFFF | 0xF000_0000..0xF800_0000)) if text.len() <= 10 => {
                Ok(Self::Group(AnyLid(lid)))
            }
            _ => text.parse().map(Self::Port),
        }
    }
}

/// A file has all that it will ever have. A fabric is asked for each thing as it is needed.
enum Fabric<'a, 's> {
    File(&'a Snapshot),
    Live(&'a Survey<'s>),
}

impl Fabric<'_, '_> {
    fn look<T>(&self, look: impl FnOnce(&Snapshot) -> T) -> T {
        match self {
            Self::File(snapshot) => look(snapshot),
            Self::Live(survey) => look(&survey.snapshot()),
        }
    }

    /// The ports of the target that have a LID, each with the one to send to.
    fn ends(&self, target: &Target) -> Result<Vec<PortId>> {
        let mut ports = match self {
            Self::Live(survey) => survey.session().run(survey.find_ends(target))??,
            Self::File(snapshot) => {
                let places = target.matches(snapshot, true)?.places;
                let ports = places.iter().flat_map(|place| place.agents(snapshot));
                ports.map(|(node, port)| node.id(port.number)).collect()
            }
        };
        if ports.is_empty() {
            return Err(NotFound::NodeInFile(target.clone()).into());
        }
        self.look(|snapshot| {
            let host = |at: &PortId| {
                snapshot.node(at.guid).adapter_name().map(|it| it.host).ok_or(at.guid)
            };
            if ports.iter().any(|at| host(at) != host(&ports[0])) {
                target.matches(snapshot, false)?;
            }
            let unread =
                ports.iter().find_map(|&at| snapshot.port(at)?.attribute().err()?.failure());
            ports.retain(|&at| snapshot.port(at).is_some_and(|port| port.lid.is_some()));
            let labels = Labels::new(snapshot);
            ports.sort_by(|a, b| natord::compare(labels.node(a.guid), labels.node(b.guid)));
            match ports.is_empty() {
                true => Err(NotFound::Lid(target.clone(), unread).into()),
                false => Ok(ports),
            }
        })
    }

    fn follow(&self, lid: AnyLid, follow: impl Fn(&Snapshot) -> Vec<Route>) -> Result<Vec<Route>> {
        Ok(match self {
            Self::File(snapshot) => follow(snapshot),
            Self::Live(survey) => survey.session().run(survey.follow(lid, follow))?,
        })
    }

    /// `named` is how the user gave `to`, which may be by one of its several LIDs.
    fn route(&self, from: PortId, to: PortId, named: &Target) -> Result<Route> {
        let lid = match named {
            Target::Lid(lid) => (*lid).into(),
            _ => self.look(|snapshot| snapshot.node(to.guid).lid(to.port)).unwrap_or_default(),
        };
        Ok(self.follow(lid, |snapshot| vec![Route::unicast(snapshot, from, to, lid)])?.remove(0))
    }

    fn trace(&self, args: &Args) -> Result<Trace> {
        let (from, mut paths) = (self.ends(&args.from)?, Vec::new());
        match &args.to {
            Goal::Port(target) => {
                let to = self.ends(target)?;
                for [from, to] in self.look(|snapshot| rail_pairs(snapshot, &from, &to)) {
                    let there = self.route(from, to, target)?;
                    let back = Some(self.route(to, from, &args.from)?);
                    paths.push(TracedPath { to: Some(to), there, back });
                }
                Ok(Trace { group: None, paths, findings: BTreeSet::new() })
            }
            &Goal::Group(lid) => {
                for from in from {
                    let routes = self.follow(lid, |it| Route::multicast(it, from, lid))?;
                    let path = |there: Route| TracedPath { to: there.end.ok(), there, back: None };
                    paths.extend(routes.into_iter().map(path));
                }
                Ok(Trace { group: Some(lid), paths, findings: BTreeSet::new() })
            }
        }
    }
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let names = source::names(global)?;
    let policy = args.policy.load(global)?;
    let (mut trace, mut snapshot) = match source::open(global, &names, false, |_| ())? {
        Opened::File(snapshot) if !snapshot.has_routes() => {
            return Err(NotFound::RoutesInFile.into());
        }
        Opened::File(snapshot) => (Fabric::File(&snapshot).trace(args)?, snapshot),
        Opened::Live(live) => {
            let survey = live.survey(&names);
            let trace = Fabric::Live(&survey).trace(args)?;
            if !args.route_only && trace.group.is_none() {
                let ports = ports(&trace, &survey.snapshot());
                survey.session().run(async {
                    survey.read_health(&ports, args.agents.scope()).await;
                    for switch in BTreeSet::from_iter(ports.iter().map(|at| at.guid)) {
                        survey.read_adaptive_routing(Selection::of(switch, None)).await;
                    }
                })?;
            }
            (trace, survey.finish())
        }
    };
    let ports = ports(&trace, &snapshot);
    let nodes = ports.iter().map(|at| at.guid).collect();
    let on_the_way = snapshot.choose(madcap_model::Chosen { nodes, unmatched: Vec::new() });
    if let Some(note) = snapshot.adaptive_routing_note(on_the_way).filter(|_| trace.group.is_none())
    {
        tell(&note);
        snapshot.notes.push(note);
    }
    let exits = BTreeSet::from_iter(trace.routes().flat_map(Route::exits));
    for at in exits.into_iter().filter(|_| trace.group.is_none()) {
        let report = check_cables(&snapshot, &policy, Selection::of(at.guid, Some(at.port)));
        let said = report.findings.iter().chain(&report.notices).filter_map(|finding| {
            Some(format!("{}: {}", finding.places.first()?.first()?, finding.evidence()))
        });
        trace.findings.extend(said);
    }
    let mut gaps = Gaps::default();
    gaps.add_failures_at(&snapshot, ports.iter().copied(), &[Topic::Fdr10, Topic::Counters]);
    for at in &ports {
        if let Some(failure) = snapshot.port(*at).and_then(|it| it.module().err()?.failure()) {
            gaps.add(at.guid, Some(at.port), Topic::Module, failure.into());
        }
    }
    let breaks = Vec::from_iter(trace.routes().filter_map(|route| route.end.err()));
    let table = if trace.group.is_some() { Topic::MulticastTable } else { Topic::UnicastTable };
    for why in &breaks {
        if let Break::TableUnread(switch, gap) = *why {
            gaps.add(switch, None, table, gap);
        }
    }
    let exit = show(global, &trace, &snapshot, on_the_way, &gaps)?;
    let exit = if breaks.is_empty() { exit } else { Exit::Incomplete };
    Ok(exit.or_findings(breaks.iter().any(|why| why.is_fault())))
}

/// Both ends of each link on the way.
fn ports(trace: &Trace, snapshot: &Snapshot) -> BTreeSet<PortId> {
    let ends = |at: PortId| [Some(at), snapshot.port(at).and_then(|port| port.peer.ok())];
    trace.routes().flat_map(Route::exits).flat_map(ends).flatten().collect()
}
