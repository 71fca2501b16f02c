//! The metrics that take more than one sweep: what has gone, flapped or restarted.

use std::collections::BTreeSet;
use std::io::{self, Write};

use madcap_analysis::history::{History, KnownLink, Presence};

use super::text::{Names, family, label};

pub fn write(
    out: &mut dyn Write,
    names: Names<'_>,
    history: &History,
    is_compact: bool,
) -> io::Result<()> {
    let mut nodes = Vec::from_iter(history.nodes());
    nodes.sort_unstable_by_key(|it| it.0);
    let is_in_view = |link: &KnownLink| link.ends.map(|at| history.is_present(at.guid));
    let border = history.links().iter().filter(|link| is_in_view(link).contains(&true));
    let beside_present = BTreeSet::from_iter(border.flat_map(|link| link.ends.map(|at| at.guid)));
    let labels = |guid, node: &madcap_analysis::history::KnownNode| {
        let host = node.host.as_ref().map(|host| format!(",{}", label("host", host)));
        format!(
            "{},{}{}",
            names.node(guid),
            label("kind", node.kind.name()),
            host.unwrap_or_default()
        )
    };
    let having = |presence| nodes.iter().copied().filter(move |it| it.1.presence == presence);
    let gone = having(Presence::Gone).map(|(guid, node)| {
        (format!("{},{}", labels(guid, node), label("cut_off", !beside_present.contains(&guid))), 1)
    });
    family(out, "node_gone", "A node that was seen, and whose links are all down.", gone)?;
    let silent = having(Presence::Silent).map(|(guid, node)| (labels(guid, node), 1));
    family(
        out,
        "node_silent",
        "A node that was seen, and does not answer though its link is up.",
        silent,
    )?;
    let restarted = nodes.iter().filter(|it| it.1.restarts > 0);
    let restarts = restarted.clone().map(|&(guid, node)| (labels(guid, node), node.restarts));
    family(out, "node_restarts_total", "Restarts of a node since the exporter started.", restarts)?;
    let recent = restarted.map(|&(guid, node)| (labels(guid, node), node.recent_restarts()));
    family(out, "node_recent_restarts", "Those of the last hour, up to 255.", recent)?;

    let links = Vec::from_iter(history.links().iter().map(|link| (names.ends(link.ends[0]), link)));
    let gone = links.iter().filter(|it| it.1.down_since.is_some()).map(|(labels, link)| {
        let mut nodes = link.ends.iter().filter_map(|at| history.node(at.guid));
        let has_gone = nodes.any(|node| node.presence == Presence::Gone);
        (format!("{labels},{}", label("node_gone", has_gone)), 1)
    });
    family(out, "link_gone", "A link that was seen, and is down.", gone)?;
    let flaps = links
        .iter()
        .map(|(labels, link)| (labels, link.flaps))
        .filter(|it| it.1 > 0 || !is_compact);
    family(
        out,
        "link_flaps_total",
        "Times that a link has come up again, with no restart to explain it.",
        flaps,
    )?;
    let recent =
        links.iter().map(|(labels, link)| (labels, link.recent_flaps())).filter(|it| it.1 > 0);
    family(out, "link_recent_flaps", "Those of the last hour, up to 255.", recent)?;
    let errors = links.iter().filter_map(|(labels, link)| Some((labels, link.errors?)));
    family(
        out,
        "link_errors_total",
        "Errors of the signal at both ends of a link that stayed up.",
        errors,
    )
}
