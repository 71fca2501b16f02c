//! A plan's cables, with their ends found in the fabric.

use madcap_model::{ExpectedRate, Kind, Labels, Matching, NamedPlace, PortId, Row, Snapshot};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::Judge;

pub enum End {
    Present(PortId),
    /// `node` is an index into [`Expected::absent`].
    Absent {
        node: usize,
        place: NamedPlace,
    },
}

impl End {
    pub fn port(&self) -> Option<PortId> {
        if let Self::Present(at) = self { Some(*at) } else { None }
    }
}

pub struct ExpectedCable {
    pub ends: [End; 2],
    pub rate: Option<ExpectedRate>,
    /// A table may list a cable from both its ends.
    pub rows: Vec<Row>,
}

impl ExpectedCable {
    /// Its ends, if the fabric has both their nodes.
    pub fn ports(&self) -> Option<[PortId; 2]> {
        Some([self.ends[0].port()?, self.ends[1].port()?])
    }

    pub fn present(&self) -> impl Iterator<Item = PortId> {
        self.ends.iter().filter_map(End::port)
    }
}

/// A node that only the plan has.
pub struct AbsentNode {
    pub place: NamedPlace,
    /// The name of its host, if the fabric has no adapter of that either.
    pub absent_host: Option<String>,
}

#[derive(Default)]
pub struct Expected<'a> {
    pub cables: Vec<ExpectedCable>,
    pub absent: Vec<AbsentNode>,
    /// For a plan of the whole fabric, the way from the fabric's nodes to the plan's.
    pub whole: Option<Matching<'a>>,
    /// They are inside switches, so a plan that was typed has none.
    pub lists_aggregation_nodes: bool,
    /// How many cables end at an adapter that is taken for the plan's, since it has no name yet.
    pub unnamed: usize,
    /// The ends of cables whose rows could not be understood.
    pub unjudged: Vec<PortId>,
}

impl<'a> Judge<'a> {
    pub(super) fn expect_fabric<'p>(&self, plan: &'p Snapshot) -> Expected<'p>
    where
        'a: 'p,
    {
        let (mut matching, labels) =
            (Matching::by_guid_or_name(plan, self.snapshot), Labels::new(plan));
        let mut expected = Expected { unnamed: matching.adopt_unnamed(), ..Expected::default() };
        let hosts: FxHashSet<&str> = self.snapshot.hosts().iter().map(|host| host.name).collect();
        let mut absent =
            Vec::from_iter(plan.nodes().iter().filter(|it| matching.node(it.guid).is_none()));
        absent.sort_by_key(|node| (node.kind, node.guid));
        let indices: FxHashMap<_, usize> = absent.iter().map(|node| node.guid).zip(0..).collect();
        expected.absent.extend(absent.iter().map(|node| {
            AbsentNode {
                place: labels.name_node(node.guid),
                absent_host: node
                    .adapter_name()
                    .map(|it| it.host)
                    .filter(|it| !hosts.contains(it))
                    .map(Into::into),
            }
        }));
        let end = |at: PortId| {
            matching.port(at).map_or_else(
                || End::Absent { node: indices[&at.guid], place: labels.name_port(at) },
                End::Present,
            )
        };
        expected.cables.extend(plan.links().map(|link| ExpectedCable {
            ends: link.ids().map(end),
            rate: link.rate().ok().and_then(ExpectedRate::of),
            rows: Vec::new(),
        }));
        expected.lists_aggregation_nodes =
            plan.nodes().iter().any(|it| it.kind == Kind::Aggregation);
        Expected { whole: Some(matching.reversed()), ..expected }
    }
}
