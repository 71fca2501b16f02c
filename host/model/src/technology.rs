//! The attributes that each kind of fabric lays out in its own way.

use std::ops::RangeInclusive;
use std::time::Duration;

use madcap_core::policy::multicast::{self, Extent};
use madcap_core::policy::patience::response_time;
use madcap_core::policy::{self, Capabilities, Skip, link, performance, unicast};
use madcap_core::wire::{
    ClassPortInfo, Lid, NodeType, PortInfo, PortState, SmInfo, SmState, SwitchInfo, omni_path,
};
use serde::{Deserialize, Serialize};
use zerocopy::{Immutable, IntoBytes};

use super::{AnyLid, PortId, Reading, Selection, Snapshot, decided};

/// An attribute as one of the two fabrics has it. The two forms never have the same length, so a
/// snapshot need not say which it holds.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(untagged, expecting = "this is not the bytes of the attribute on either fabric")]
pub enum PerFabric<I, O> {
    InfiniBand(I),
    OmniPath(O),
}

/// The larger form is boxed, so that an InfiniBand port does not pay for it.
pub type PortAttribute = PerFabric<PortInfo, Box<omni_path::PortInfo>>;
pub type SwitchAttribute = PerFabric<SwitchInfo, omni_path::SwitchInfo>;
pub type ManagerAttribute = PerFabric<SmInfo, omni_path::SmInfo>;
pub type AgentAttribute = PerFabric<ClassPortInfo, omni_path::ClassPortInfo>;

/// Evaluates an expression that reads the same for both forms.
macro_rules! in_both {
    ($attribute:expr, $it:ident => $value:expr) => {
        match $attribute {
            PerFabric::InfiniBand($it) => $value,
            PerFabric::OmniPath($it) => $value,
        }
    };
}

impl<I, O> PerFabric<I, O> {
    pub fn infiniband(&self) -> Reading<&I> {
        match self {
            Self::InfiniBand(attribute) => Ok(attribute),
            Self::OmniPath(_) => Err(Skip::NotOnOmniPath.into()),
        }
    }

    pub fn omni_path(&self) -> Reading<&O> {
        match self {
            Self::InfiniBand(_) => Err(Skip::OnlyOnOmniPath.into()),
            Self::OmniPath(attribute) => Ok(attribute),
        }
    }
}

impl<I: IntoBytes + Immutable, O: IntoBytes + Immutable> PerFabric<I, O> {
    pub fn bytes(&self) -> &[u8] {
        in_both!(self, it => it.as_bytes())
    }
}

impl PortAttribute {
    pub fn state(&self) -> PortState {
        in_both!(self, it => it.state())
    }

    pub fn physical_state(&self) -> String {
        in_both!(self, it => it.physical_state().to_string())
    }

    pub fn is_up(&self) -> Reading<()> {
        decided(match self {
            Self::InfiniBand(info) => link::is_up(info),
            Self::OmniPath(info) => policy::omni_path::is_up(info),
        })
    }

    /// The base LID and the LMC, if the port has been given a LID.
    pub fn lids(&self) -> Option<(AnyLid, u8)> {
        in_both!(self, it => it.lid().is_unicast().then(|| (it.lid().into(), it.lmc())))
    }

    pub fn manager_lid(&self) -> Option<AnyLid> {
        in_both!(self, it => Some(it.master_sm_lid()).filter(|lid| lid.is_unicast()).map(AnyLid::from))
    }

    /// Whether a subnet manager runs on this LID port.
    pub fn has_manager(&self) -> bool {
        match self {
            Self::InfiniBand(info) => Capabilities::of(info).sm_info().is_run(),
            Self::OmniPath(info) => info.has_manager(),
        }
    }

    /// The MTU in bytes, unless its code is a reserved one. Omni-Path's is that of VL0.
    pub fn mtu(&self) -> Option<u32> {
        match self {
            Self::InfiniBand(info) => info.neighbor_mtu().name(),
            Self::OmniPath(info) => info.neighbor_mtu_vl0().name(),
        }?
        .parse()
        .ok()
    }

    /// How many virtual lanes carry data, unless the code is a reserved one.
    pub fn data_lanes(&self) -> Option<u32> {
        match self {
            Self::InfiniBand(info) => {
                let index = usize::from(info.operational_vls().0).checked_sub(1)?;
                [1, 2, 4, 8, 15].get(index).copied()
            }
            Self::OmniPath(info) => Some(info.operational_vl().into()),
        }
    }

    pub fn patience(&self) -> Duration {
        response_time(match self {
            Self::InfiniBand(info) => info.response_time_value(),
            Self::OmniPath(info) => info.response_time(),
        })
    }

    pub fn is_protected(&self) -> bool {
        in_both!(self, it => it.m_key_protect_bits() > 0)
    }

    pub fn agent_lid(&self, node_type: NodeType) -> Reading<Lid> {
        decided(match self {
            Self::InfiniBand(info) => performance::agent_lid(node_type, info),
            Self::OmniPath(info) => policy::omni_path::agent_lid(node_type, info),
        })
    }
}

impl SwitchAttribute {
    /// Which of the `wanted` LIDs to read: from the multicast table as far as `extent`, or with no
    /// extent from the unicast table.
    pub fn table_lids(
        &self,
        extent: Option<Extent>,
        wanted: &RangeInclusive<AnyLid>,
    ) -> Reading<RangeInclusive<AnyLid>> {
        let narrow = wanted.start().clamped()..=wanted.end().clamped();
        let wide = omni_path::Lid(wanted.start().0)..=omni_path::Lid(wanted.end().0);
        Ok(match (self, extent) {
            (Self::InfiniBand(info), None) => widened(decided(unicast::plan(info, narrow))?.lids()),
            (Self::InfiniBand(info), Some(extent)) => {
                widened(decided(multicast::plan(info, 0, extent, narrow))?.lids())
            }
            (Self::OmniPath(info), None) => {
                widened(decided(policy::omni_path::unicast_table(info, wide))?)
            }
            (Self::OmniPath(info), Some(extent)) => {
                widened(decided(policy::omni_path::multicast_table(info, extent, wide))?)
            }
        })
    }
}

fn widened<L: Into<AnyLid>>(lids: RangeInclusive<L>) -> RangeInclusive<AnyLid> {
    let (first, last) = lids.into_inner();
    first.into()..=last.into()
}

impl AgentAttribute {
    pub fn patience(&self) -> Duration {
        response_time(match self {
            Self::InfiniBand(info) => info.response_time_value(),
            Self::OmniPath(info) => info.response_time(),
        })
    }
}

impl Snapshot {
    /// Each subnet manager that has answered, with its port.
    pub fn managers(&self) -> impl Iterator<Item = (PortId, &ManagerAttribute)> {
        let ports = Selection::FABRIC.agents(self).filter(|(node, port)| node.is_first_plane(port));
        ports.filter_map(|(node, port)| {
            Some((node.id(port.number), port.subnet_manager.get().ok()?))
        })
    }
}

impl ManagerAttribute {
    pub fn state(&self) -> SmState {
        in_both!(self, it => it.state())
    }

    pub fn priority(&self) -> u8 {
        in_both!(self, it => it.priority())
    }
}
