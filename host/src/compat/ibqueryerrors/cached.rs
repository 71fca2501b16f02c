//! `ibqueryerrors --load-cache`: today's counters, with the names and cables of a cache.

use futures_util::{StreamExt, stream};
use madcap_collect::{Checked, Exceptions, PortDetail, Wants};
use madcap_core::wire::{AttributeId, Guid};
use madcap_model::{Cause, Failure, Node, Port, Snapshot, Target};
use rustc_hash::FxHashMap;

use crate::compat::discovery::WANTS;
use crate::compat::remote::Backend;
use crate::compat::{Outcome, warn};

const LIDS_AT_ONCE: usize = 64;

fn may_have_planes(node: &Node) -> bool {
    let is_shared = |port: &Port| port.guid == Some(node.guid) || !node.is_first_plane(port);
    !node.is_switch() && node.port_count > 1 && node.ports.iter().any(is_shared)
}

/// Reads the counters of `nodes` into `cache`. Each LID is first asked who has it, so that a stale
/// cache cannot give one node's counters to another, or have the wrong ones cleared.
pub fn check(
    backend: &Backend<'_>,
    cache: &mut Snapshot,
    nodes: &[Guid],
    wanted: &Exceptions<'_>,
) -> Outcome<FxHashMap<Guid, Checked>> {
    let mut checked = FxHashMap::default();
    if let Ok(survey) = backend.survey() {
        let ports = nodes.iter().flat_map(|&guid| cache.node(guid).lid_ports());
        let lids = ports.filter_map(|port| Some(port.lid?.clamped()));
        let wants = Wants {
            description: false,
            switch_info: true,
            ports: PortDetail::LidPorts,
            ..Wants::NAME
        };
        let reach = async |lid| {
            let _ = survey.examine(&Target::Lid(lid), wants).await.map_err(warn);
        };
        // Finding the planes behind one LID takes a search, so many are cheaper found at once.
        if nodes.iter().filter(|&&guid| may_have_planes(cache.node(guid))).count() > 1 {
            survey.session().run(survey.walk(Wants {
                description: false,
                one_end: true,
                ..WANTS
            }))??;
        } else {
            survey.session().run(stream::iter(lids).for_each_concurrent(LIDS_AT_ONCE, reach))?;
        }
        let found = nodes.iter().copied().filter(|&guid| survey.snapshot().find(guid).is_some());
        checked = survey.session().run(survey.read_exceptions(found.collect(), wanted))?;
    }
    let now = backend.known();
    let missing = Failure::of_smp(AttributeId::NODE_INFO, Cause::LidUnconfirmed).into();
    for &guid in nodes {
        for port in &mut cache.node_mut(guid).ports {
            match now.find(guid).and_then(|node| node.port(port.number)) {
                Some(read) => {
                    port.counters = read.counters.clone();
                    port.performance_agent = read.performance_agent.clone();
                }
                None => port.counters = Err(missing),
            }
        }
    }
    Ok(checked)
}
