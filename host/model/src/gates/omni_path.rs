//! The gates of an Omni-Path node.

use madcap_core::policy::multicast::Extent;
use madcap_core::policy::omni_path::{self, COMMON_LANES};
use madcap_core::policy::{Decision, Skip};
use madcap_core::wire::PortNumber;
use madcap_core::wire::omni_path::{DataCounters, ErrorCounters, PortRecord};

use super::{Decided, advertised, flag, performance_agent, ruled};
use crate::{AnyLid, Node, Port, Selection};

pub fn gates(
    node: &Node,
    selection: Selection,
    add: &mut impl FnMut(&'static str, Option<PortNumber>, Decided),
) {
    if node.is_switch() {
        add("unicast_table", None, table(node, None));
        add("multicast_table", None, table(node, Some(Extent::UpToTop)));
    }
    for port in selection.agents_of(node) {
        let number = Some(port.number).filter(|_| !node.is_switch());
        add("sm_info", number, sm_info(port));
        add("performance_agent", number, performance_agent(port));
        if port.performance_agent.get().is_ok() {
            add(
                "ports_per_request",
                number,
                Ok((
                    Ok(ports_per_request(node)),
                    format!("NodeInfo:NumPorts = {}", node.port_count),
                )),
            );
        }
        add(
            "congestion_control",
            number,
            Ok((Err(Skip::NotOnOmniPath.into()), "NodeInfo:BaseVersion = 128".into())),
        );
    }
    for port in selection.ports(node).filter(|port| port.number != PortNumber::MANAGEMENT) {
        add("width_downgrade", Some(port.number), width_downgrade(port));
        add("cable_info", Some(port.number), cable_info(port));
    }
}

fn cable_info(port: &Port) -> Decided {
    let info = port.attribute()?.omni_path()?;
    let (kind, reason) = (info.port_type(), info.offline_disabled_reason());
    let field = format!("PortInfo:PortType = {kind}, OfflineDisabledReason = {reason}");
    Ok(ruled(omni_path::cable_info(info), "read its module", field))
}

fn table(node: &Node, extent: Option<Extent>) -> Decided {
    let attribute = node.switch_attribute()?.ok_or(Skip::NotASwitch)?;
    let info = attribute.omni_path()?;
    let field = match extent {
        None => format!(
            "SwitchInfo:LinearFDBTop = {}, LinearFDBCap = {}",
            info.linear_fdb_top(),
            info.linear_fdb_cap()
        ),
        Some(_) => format!(
            "SwitchInfo:MulticastFDBTop = {}, MulticastFDBCap = {}",
            info.multicast_fdb_top(),
            info.multicast_fdb_cap()
        ),
    };
    let lids = attribute.table_lids(extent, &AnyLid::ALL);
    Ok((lids.map(|lids| format!("LIDs {} to {}", lids.start(), lids.end())), field))
}

fn sm_info(port: &Port) -> Decided {
    let has_manager = port.attribute()?.has_manager();
    let decision =
        if has_manager { Decision::Run(()) } else { Decision::Skip(Skip::NoSubnetManager) };
    Ok(ruled(decision, "ask the subnet manager", flag("PortInfo", Some("IsSM"), has_manager)))
}

fn ports_per_request(node: &Node) -> String {
    if !node.is_switch() {
        return "one".into();
    }
    let (data, errors) = (DataCounters::per_reply(0), ErrorCounters::per_reply(0));
    format!(
        "{data} for data and {errors} for errors; {} and {} with --vls",
        DataCounters::per_reply(COMMON_LANES),
        ErrorCounters::per_reply(COMMON_LANES)
    )
}

fn width_downgrade(port: &Port) -> Decided {
    let supported = port.attribute()?.omni_path()?.downgrade_supported();
    Ok(ruled(
        advertised(supported.0 != 0),
        "compare the lanes in use with those trained",
        format!("PortInfo:LinkWidthDowngradeSupported = {supported}"),
    ))
}
