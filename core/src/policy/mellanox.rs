//! The gates for the vendor class of Mellanox and NVIDIA devices.
//!
//! They come in order: the vendor, then the capability bit, and last a module's own validity bits,
//! which [`Module`](crate::module::Module) heeds.

use super::{Decision, Skip};
use crate::wire::NodeInfo;
use crate::wire::mellanox::{GeneralInfo, SmpCapabilities, SmpMask, VENDOR_ID, VendorMask};

/// Whether to send the node anything of this class. Another vendor may mean something else by it.
pub fn agent(node: &NodeInfo) -> Decision {
    const AGGREGATION_NODE: u16 = 0xCF09;
    Decision::run_if(node.vendor_id() == VENDOR_ID, Skip::OtherVendor).and_then(|()| {
        Decision::run_if(node.device_id() != AGGREGATION_NODE, Skip::AggregationNode)
    })
}

/// Whether its registers can be read with a Get.
pub fn registers(info: &GeneralInfo) -> Decision {
    Decision::run_if(info.capabilities().contains(VendorMask::REGISTERS), Skip::NoRegisters)
}

/// Whether to ask for [`SmpCapabilities`], which tell of nothing else that madcap uses.
pub fn adaptive_routing_query(node: &NodeInfo) -> Decision {
    Decision::run_if(node.is_switch(), Skip::NotASwitch).and_then(|()| agent(node))
}

/// Whether a switch can route adaptively. Whether it does is up to the subnet manager.
pub fn has_adaptive_routing(info: &SmpCapabilities) -> bool {
    info.capabilities().0 & (SmpMask::ADAPTIVE_ROUTING | SmpMask::ADAPTIVE_ROUTING_1).0 != 0
}
