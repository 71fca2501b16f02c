//! The arguments that several commands share. The comments here are the help text.

use clap::Args;
use madcap_collect::Wants;
use madcap_core::policy::congestion::BlockSize;
use madcap_core::policy::multicast::Extent;
use madcap_core::policy::performance::{self, Scope};
use madcap_core::wire::PortNumber;
use madcap_model::{Node, PortName, Target, number};

use crate::source::Task;

#[derive(Args)]
pub struct TargetArgs {
    /// A LID, a GUID, a directed route such as 0,1,5, a name, or a host list such as gpu[001-032] [default: the whole fabric]
    pub target: Option<Target>,
    /// One port of the target, by its number or its front-panel label
    pub port: Option<PortName>,
}

impl TargetArgs {
    pub fn reading(&self, wants: Wants) -> Task<'_> {
        Task { target: self.target.as_ref(), port: self.port.as_ref(), ..Task::of(wants) }
    }

    /// Whether port 0 is among the ports that are asked for.
    pub fn has_port_0(&self) -> bool {
        self.port.as_ref().is_none_or(|port| *port == PortName::Number(PortNumber::MANAGEMENT))
    }
}

#[derive(Args)]
pub struct AgentArgs {
    /// Send nothing to the adapters' performance, congestion and vendor agents
    #[arg(long)]
    no_adapters: bool,
}

impl AgentArgs {
    pub fn scope(&self) -> Scope {
        if self.no_adapters { Scope::NoAdapters } else { Scope::Everything }
    }

    pub fn include(&self, node: &Node) -> bool {
        node.info.is_ok_and(|info| performance::node_agent(info.node_type(), self.scope()).is_run())
    }
}

pub fn block_size(text: &str) -> Result<BlockSize, &'static str> {
    number::parse(text).and_then(BlockSize::from_ports).ok_or("expected 32 or 48")
}

/// How far to read multicast tables.
pub fn extent(is_all: bool) -> Extent {
    if is_all { Extent::All } else { Extent::UpToTop }
}
