//! The gates of the vendor's class.

use madcap_core::policy::{Skip, mellanox};
use madcap_core::wire::mellanox::VendorMask;

use super::{Decided, flag, ruled};
use crate::{Gap, Node, Reason};

fn agent(node: &Node) -> Decided {
    let info = node.info?;
    let decision = mellanox::agent(&info);
    let field = match decision.into_result() {
        Err(Skip::AggregationNode) => format!("NodeInfo:DeviceID = {:#06x}", info.device_id()),
        _ => format!("NodeInfo:VendorID = {:#08x}", info.vendor_id()),
    };
    Ok(ruled(decision, "ask for its firmware", field))
}

fn registers(node: &Node) -> Decided {
    match node.inventory.get().map(|it| it.has_registers) {
        Ok(Some(has)) => {
            let plan =
                has.then(|| "read cables and sensors".into()).ok_or(Skip::NoRegisters.into());
            Ok((plan, flag("GeneralInfo", VendorMask::REGISTERS.name(), has)))
        }
        Ok(None) => Err(Gap::NOT_IN_FILE),
        // No bit advertises the class, so silence is one way to say that a device lacks it.
        Err(Gap::Failed(failure)) => {
            Ok((Err(Reason::Unanswered.into()), format!("GeneralInfo: {}", failure.cause)))
        }
        Err(gap) => Err(gap),
    }
}

fn adaptive_routing(node: &Node) -> Decided {
    let has = *node.adaptive_routing.get()?;
    let plan = has.then(|| "say that traffic may not follow the tables".into());
    Ok((
        plan.ok_or(Skip::NotAdvertised.into()),
        flag("SubnetGeneralInfo", Some("AdaptiveRouting"), has),
    ))
}

pub fn gates(node: &Node) -> Vec<(&'static str, Decided)> {
    let mut gates = vec![("vendor_agent", agent(node))];
    if agent(node).is_ok_and(|it| it.0.is_ok()) {
        gates.push(("registers", registers(node)));
        gates.extend(node.is_switch().then(|| ("adaptive_routing", adaptive_routing(node))));
    }
    gates
}
