//! Each gate's decision about a node, with the field that decided it.
//!
//! The decisions come from the same policy functions that the collectors call.

mod omni_path;
mod vendor;

use madcap_core::policy::multicast::{self, Extent, Top};
use madcap_core::policy::performance::Plan;
use madcap_core::policy::tables::{self, Owner, Table};
use madcap_core::policy::{Capabilities, Decision, Skip, congestion, link, unicast};
use madcap_core::wire::{
    AttributeId, CapabilityMask, CapabilityMask2, CongestionMask, Counter, Lid, PerformanceMask,
    PerformanceMask2, PortNumber, SwitchInfo,
};

use super::{Cause, Gap, Node, Port, Reading, Reason, Selection, Technology, decided};

#[derive(Clone)]
pub struct Gate {
    /// Stays the same from release to release.
    pub name: &'static str,
    /// The ports that it was decided for; none, if for the node as a whole.
    pub ports: Vec<PortNumber>,
    /// What would be asked, or why nothing would.
    pub plan: Reading<String>,
    /// Empty if the field was not read.
    pub decided_by: String,
}

/// A decision and the field behind it, or why that field is not known.
type Decided = Reading<(Reading<String>, String)>;

pub fn gates(node: &Node, selection: Selection) -> Vec<Gate> {
    let mut gates: Vec<Gate> = Vec::new();
    let mut add = |name, port: Option<PortNumber>, ruling: Decided| {
        let (plan, decided_by) = ruling.unwrap_or_else(|gap| (Err(gap), String::new()));
        match gates
            .iter_mut()
            .find(|it| it.name == name && it.plan == plan && it.decided_by == decided_by)
        {
            Some(same) => same.ports.extend(port),
            None => gates.push(Gate { name, ports: port.into_iter().collect(), plan, decided_by }),
        }
    };
    if node.technology() == Technology::OmniPath {
        omni_path::gates(node, selection, &mut add);
        return gates;
    }
    if let Some(info) = node.switch_info().transpose() {
        add("unicast_table", None, info.map(|info| unicast_table(&info)));
        add("multicast_table", None, info.map(|info| multicast_table(&info, node.port_count)));
        let announced = bit(CapabilityMask::MULTICAST_FDB_TOP, "a subnet manager may set Top");
        add("multicast_fdb_top", None, node.capabilities(PortNumber::MANAGEMENT).map(announced));
        add("port0_counters", None, port0_counters(node));
    }
    for port in selection.agents_of(node) {
        let number = Some(port.number).filter(|_| !node.is_switch());
        for (name, ruling) in port_gates(node, port)
            .into_iter()
            .chain(counter_gates(port))
            .chain(congestion_gates(node, port))
        {
            add(name, number, ruling);
        }
    }
    for port in selection.ports(node).filter(|port| port.number != PortNumber::MANAGEMENT) {
        add("fdr10_query", Some(port.number), fdr10_query(node, port));
    }
    vendor::gates(node).into_iter().for_each(|(name, ruling)| add(name, None, ruling));
    gates
}

fn port0_counters(node: &Node) -> Decided {
    let is_enhanced = node.switch_info()?.is_some_and(|info| info.enhanced_port0());
    let plan = node.has_counters(PortNumber::MANAGEMENT).map(|()| "read them".to_owned());
    Ok((plan, flag("SwitchInfo", Some("EnhancedPort0"), is_enhanced)))
}

fn performance_agent(port: &Port) -> Decided {
    match port.performance_agent.get() {
        Ok(_) => Ok((Ok("ask it".into()), "ClassPortInfo was answered".into())),
        Err(Gap::NOT_REQUESTED) => Err(port.attribute().err().unwrap_or(Gap::NOT_REQUESTED)),
        Err(gap) => Ok((Err(gap), why_avoided(port, gap))),
    }
}

fn ruled(decision: Decision, plan: &str, field: String) -> (Reading<String>, String) {
    (decided(decision).map(|()| plan.to_owned()), field)
}

fn advertised(is_set: bool) -> Decision {
    if is_set { Decision::Run(()) } else { Decision::Skip(Skip::NotAdvertised) }
}

fn flag(attribute: &str, name: Option<&str>, is_set: bool) -> String {
    format!("{attribute}:{} = {}", name.unwrap_or_default(), u8::from(is_set))
}

fn mask_flag(capabilities: Capabilities, bit: CapabilityMask) -> String {
    flag("PortInfo", bit.name(), capabilities.has(bit))
}

/// A bit of the second mask, or the bit of the first that makes the second invalid.
fn mask2_flag(capabilities: Capabilities, bit: CapabilityMask2) -> String {
    if capabilities.has(CapabilityMask::CAPABILITY_MASK_2) {
        flag("PortInfo", bit.name(), capabilities.has2(bit))
    } else {
        mask_flag(capabilities, CapabilityMask::CAPABILITY_MASK_2)
    }
}

fn bit(bit: CapabilityMask, plan: &str) -> impl Fn(Capabilities) -> (Reading<String>, String) {
    move |capabilities| ruled(advertised(capabilities.has(bit)), plan, mask_flag(capabilities, bit))
}

fn blocks(count: usize, lids: std::ops::RangeInclusive<Lid>) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("LIDs {} to {}, in {count} block{plural}", lids.start(), lids.end())
}

fn unicast_table(info: &SwitchInfo) -> (Reading<String>, String) {
    let plan = decided(unicast::plan(info, Lid::ALL))
        .map(|plan| blocks(plan.blocks().count(), plan.lids()));
    let field = match unicast::capacity_end(info) {
        Decision::Run(end) if info.linear_fdb_top() <= end => {
            format!("SwitchInfo:LinearFDBTop = {}", info.linear_fdb_top())
        }
        _ => format!("SwitchInfo:LinearFDBCap = {}", info.linear_fdb_cap()),
    };
    (plan, field)
}

fn multicast_table(info: &SwitchInfo, port_count: u8) -> (Reading<String>, String) {
    let plan = decided(multicast::plan(info, port_count, Extent::UpToTop, Lid::ALL));
    let top = format!("SwitchInfo:MulticastFDBTop = {:#06x}", info.multicast_fdb_top().0);
    let capacity = format!("MulticastFDBCap = {}", info.multicast_fdb_cap());
    let field = match (multicast::capacity_end(info), Top::of(info)) {
        (Decision::Skip(_), _) => format!("SwitchInfo:{capacity}"),
        (_, Top::Unused) => format!("{top} (unused), {capacity}"),
        (_, Top::Illegal(_)) => format!("{top} (illegal), {capacity}"),
        (Decision::Run(end), Top::At(at)) if at > end => format!("{top}, {capacity}"),
        _ => top,
    };
    (plan.map(|plan| blocks(plan.blocks().count(), plan.lids())), field)
}

fn port_gates(node: &Node, port: &Port) -> [(&'static str, Decided); 6] {
    let masks = node.capabilities(port.number);
    let by_mask = |gate: fn(Capabilities) -> Decision, bit, plan| {
        masks.map(|it| ruled(gate(it), plan, mask_flag(it, bit)))
    };
    let by_mask2 = |gate: fn(Capabilities) -> Decision, bit, plan| {
        masks.map(|it| ruled(gate(it), plan, mask2_flag(it, bit)))
    };
    let sl_to_vl = || {
        let (switch, capabilities) = (node.switch_info()?, masks?);
        // Port 1 stands for a switch's cabled ports, since a base port 0 has no such table.
        let cabled = port.number.max(PortNumber(1));
        let (node_info, info) = (node.info?, port.infiniband()?);
        let owner = Owner::new(&node_info, switch.as_ref(), capabilities, cabled, &info);
        let decision = tables::plan(Table::SlToVl, &owner).and_then(|_| Decision::Run(()));
        Ok(ruled(decision, "can be read", mask_flag(capabilities, CapabilityMask::SL_MAPPING)))
    };
    let width_2x = |it: Capabilities| advertised(it.has2(CapabilityMask2::WIDTH_2X));
    [
        (
            "extended_speeds",
            by_mask(
                link::extended_speeds,
                CapabilityMask::EXTENDED_SPEEDS,
                "use the fields for FDR to NDR",
            ),
        ),
        (
            "extended_speeds_2",
            by_mask2(
                link::extended_speeds2,
                CapabilityMask2::EXTENDED_SPEEDS_2,
                "use the fields for XDR",
            ),
        ),
        ("width_2x", by_mask2(width_2x, CapabilityMask2::WIDTH_2X, "count 2x as a width")),
        (
            "port_info_extended",
            by_mask2(
                Capabilities::port_info_extended,
                CapabilityMask2::PORT_INFO_EXTENDED,
                "can be read",
            ),
        ),
        ("sl_to_vl_table", sl_to_vl()),
        (
            "sm_info",
            by_mask(Capabilities::sm_info, CapabilityMask::IS_SM, "ask the subnet manager"),
        ),
    ]
}

fn counter_gates(port: &Port) -> Vec<(&'static str, Decided)> {
    let Ok(agent) = port.infiniband_agent() else {
        return vec![("performance_agent", performance_agent(port))];
    };
    let plan = Plan::new(agent);
    let mask = PerformanceMask(agent.capability_mask());
    let field = |bit: PerformanceMask| flag("ClassPortInfo", bit.name(), mask.contains(bit));
    let counter = |counter, bit| {
        Ok(ruled(advertised(plan.counters().contains(counter)), "read it", field(bit)))
    };
    let wide = decided(plan.wide())
        .map(|wide| format!("read {} counters at 64 bits", wide.iter().count()));
    let wide_bit = match mask.contains(PerformanceMask::EXTENDED_WIDTH) {
        false if wide.is_ok() => PerformanceMask::EXTENDED_WIDTH_NO_IETF,
        _ => PerformanceMask::EXTENDED_WIDTH,
    };
    let additional = PerformanceMask2::ADDITIONAL_EXTENDED;
    let has_additional = PerformanceMask2(agent.capability_mask2()).contains(additional);
    let wide_errors = ruled(
        advertised(plan.narrow_only().is_empty()),
        "read errors in both widths, and take the larger",
        flag("ClassPortInfo", additional.name(), has_additional),
    );
    vec![
        ("performance_agent", performance_agent(port)),
        ("extended_counters", Ok((wide, field(wide_bit)))),
        ("extended_error_counters", Ok(wide_errors)),
        ("xmit_wait", counter(Counter::XmitWait, PerformanceMask::XMIT_WAIT)),
        ("qp1_dropped", counter(Counter::Qp1Dropped, PerformanceMask::QP1_DROPPED)),
        (
            "all_port_select",
            Ok(ruled(
                plan.all_port_select(),
                "can sum all ports",
                field(PerformanceMask::ALL_PORT_SELECT),
            )),
        ),
    ]
}

fn congestion_gates(node: &Node, port: &Port) -> Vec<(&'static str, Decided)> {
    const NAME: &str = "congestion_control";
    let agent = match port.congestion.get() {
        Ok(congestion) => congestion.agent,
        Err(Gap::NOT_REQUESTED) => {
            return vec![(NAME, Err(port.attribute().err().unwrap_or(Gap::NOT_REQUESTED)))];
        }
        Err(gap) if gap.cause() == Some(Cause::NotRecorded) => {
            return vec![(NAME, Err(Gap::NOT_IN_FILE))];
        }
        // No bit advertises this class, so silence is how many devices say that they lack it.
        Err(Gap::Failed(failure)) if failure.attribute.id == AttributeId::CLASS_PORT_INFO => {
            let field = format!("ClassPortInfo: {}", failure.cause);
            return vec![(NAME, Ok((Err(Gap::Skipped(Reason::Unanswered)), field)))];
        }
        Err(gap) => return vec![(NAME, Ok((Err(gap), why_avoided(port, gap))))],
    };
    let port0 = || {
        let switch = node.switch_info()?;
        let decision = congestion::port_setting(&agent, &node.info?, switch.as_ref(), port.number);
        let bit = CongestionMask::ENHANCED_PORT0;
        let field = match decision {
            Decision::Skip(Skip::BasePort0) => flag("SwitchInfo", Some("EnhancedPort0"), false),
            _ => flag(
                "ClassPortInfo",
                bit.name(),
                CongestionMask(agent.capability_mask()).contains(bit),
            ),
        };
        Ok(ruled(decision, "read its setting", field))
    };
    let mut gates =
        vec![(NAME, Ok((Ok("ask the agent".into()), "ClassPortInfo was answered".into())))];
    gates.extend(node.is_switch().then(|| ("port0_congestion", port0())));
    gates
}

fn why_avoided(port: &Port, gap: Gap) -> String {
    match (gap, port.attribute()) {
        (Gap::Skipped(Reason::Policy(Skip::AdapterCountersOff)), _) => {
            "NodeInfo:NodeType = adapter".into()
        }
        (Gap::Skipped(Reason::Policy(Skip::NoLid)), Ok(info)) if info.lids().is_some() => {
            "PortInfo:MasterSMLID is no unicast LID".into()
        }
        (Gap::Skipped(Reason::Policy(Skip::NoLid)), Ok(_)) => {
            "PortInfo:LID is no unicast LID".into()
        }
        (Gap::Skipped(Reason::Policy(Skip::ExtendedLid)), _) => {
            format!("PortInfo:LID = {}", port.lid.unwrap_or_default())
        }
        (Gap::Skipped(Reason::Policy(Skip::PortNotActive)), Ok(info)) => {
            format!("PortInfo:PortState = {}", info.state())
        }
        (Gap::Skipped(Reason::NoActivePath), _) => "PortInfo:PortState along the way".into(),
        (Gap::Skipped(Reason::Refused), _) => "ClassPortInfo was refused".into(),
        _ => String::new(),
    }
}

fn fdr10_query(node: &Node, port: &Port) -> Decided {
    let (identity, capabilities, info) =
        (node.info?, node.capabilities(port.number)?, port.infiniband()?);
    let decision = link::fdr10_query(&identity, capabilities, &info);
    let field = match (decision, link::active_rate(capabilities, &info, None)) {
        (Decision::Skip(Skip::NotAtQdr), Decision::Run(rate)) => {
            format!("PortInfo: the active speed is {}", rate.speed)
        }
        (Decision::Skip(Skip::LinkDown), _) => format!("PortInfo:PortState = {}", info.state()),
        _ => format!("NodeInfo:DeviceID = {:#06x}", identity.device_id()),
    };
    Ok(ruled(decision, "ask the vendor attribute", field))
}
