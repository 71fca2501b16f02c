//! The capabilities that a policy requires, judged by the gates that `caps` shows.

use madcap_core::policy::Skip;
use madcap_model::{Gap, Gate, Reason, Selection, gates};

use super::{Area, Code, Facts, Judge};

/// The gates that can be required. Those marked true are decided only once an agent has answered.
pub const CAPABILITIES: [(&str, bool); 15] = [
    ("extended_speeds", false),
    ("extended_speeds_2", false),
    ("width_2x", false),
    ("width_downgrade", false),
    ("port_info_extended", false),
    ("sl_to_vl_table", false),
    ("multicast_fdb_top", false),
    ("port0_counters", false),
    ("congestion_control", false),
    ("performance_agent", false),
    ("extended_counters", true),
    ("extended_error_counters", true),
    ("xmit_wait", true),
    ("qp1_dropped", true),
    ("all_port_select", true),
];

/// Whether a gap says that the device lacks something, and not that nobody could ask.
fn is_lack(gap: Gap) -> bool {
    matches!(
        gap,
        Gap::Skipped(
            Reason::Refused
                | Reason::Policy(Skip::NotAdvertised | Skip::BasePort0 | Skip::NotOnOmniPath)
        )
    )
}

impl Judge<'_> {
    pub(super) fn capabilities(&mut self) {
        for rule in &self.policy.required {
            let (name, needs_agent) = rule.capability;
            let (mut lacking, mut field, mut has_applied) = (Vec::new(), String::new(), false);
            for node in
                self.labels.in_order(Selection::FABRIC).into_iter().filter(|node| rule.covers(node))
            {
                let gates = gates(node, Selection::FABRIC);
                let decides = |gate: &&Gate| {
                    gate.name == name
                        || (needs_agent && gate.name == "performance_agent" && gate.plan.is_err())
                };
                has_applied |= gates.iter().any(|gate| decides(&gate));
                match gates
                    .iter()
                    .filter(decides)
                    .find_map(|gate| Some((gate, *gate.plan.as_ref().err()?)))
                {
                    Some((gate, gap)) if is_lack(gap) => {
                        lacking.push(vec![self.labels.name_node(node.guid)]);
                        field = if field.is_empty() { gate.decided_by.clone() } else { field };
                    }
                    Some((_, gap)) => self.cannot_judge_unread(Area::Capabilities, "node", gap),
                    None => {}
                }
            }
            if !has_applied {
                self.cannot_judge(
                    Area::Capabilities,
                    format!("the policy requires {name}, but its rule matches no node that could have that capability"),
                );
            } else if !lacking.is_empty() {
                let facts = Facts::CapabilityMissing {
                    capability: name,
                    nodes: lacking.len(),
                    decided_by: field,
                };
                self.raise(Code::CapabilityMissing, lacking, facts);
            }
        }
    }
}
