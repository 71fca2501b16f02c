//! The metrics of what a fabric is made of: its nodes, where each stands, and its managers.

use std::io::{self, Write};

use madcap_analysis::check::{Area, Report};
use madcap_core::wire::SmState;
use madcap_model::text::safe;
use madcap_model::{Node, Tiers};
use madcap_names::short_name;

use super::text::{Names, family, label, tally};

pub fn write(
    out: &mut dyn Write,
    names: Names<'_>,
    nodes: &[&Node],
    report: &Report,
) -> io::Result<()> {
    let snapshot = names.snapshot;
    let kinds = nodes.iter().map(|node| (label("kind", node.kind.name()), 1));
    family(out, "nodes", "Nodes that answered.", tally(kinds))?;

    let (tiers, rails) = (Tiers::of(snapshot), snapshot.rails());
    let places = nodes.iter().map(|node| {
        let more = [
            ("short_name", node.name().map(|name| safe(&short_name(name)))),
            ("host", node.adapter_name().map(|it| safe(it.host.as_bytes()))),
            (
                "tier",
                (node.kind != madcap_model::Kind::Aggregation)
                    .then(|| Tiers::name(tiers.of_node(node))),
            ),
            ("rail", rails.get(&node.guid).map(|rail| safe(rail.as_bytes()))),
        ];
        let more = more.into_iter().filter_map(|(name, text)| Some(label(name, text?)));
        (Vec::from_iter([names.node(node.guid)].into_iter().chain(more)).join(","), 1)
    });
    family(out, "node_topology_info", "Where a node stands in the fabric.", places)?;

    let state = |state: SmState| label("state", state.to_string().to_lowercase());
    let each = snapshot.managers().map(|(at, it)| {
        (
            format!(
                "{},{},{}",
                names.port(at),
                state(it.state()),
                label("priority", it.priority())
            ),
            1,
        )
    });
    family(out, "subnet_manager_info", "A subnet manager that answered.", each)?;
    // A zero claims that there is none.
    let is_judged = report.unjudged.iter().all(|it| it.area != Area::Managers);
    let zeros = [SmState::MASTER, SmState::STANDBY]
        .into_iter()
        .filter(|_| is_judged)
        .map(|it| (state(it), 0));
    let found = snapshot.managers().map(|it| (state(it.1.state()), 1));
    family(out, "subnet_managers", "Subnet managers, by their state.", tally(zeros.chain(found)))
}
