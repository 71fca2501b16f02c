//! `madcap scan`.

use std::path::PathBuf;

use madcap_collect::{PartitionDetail, Sweep, sweep_settled};
use madcap_core::policy::congestion::BlockSize;
use madcap_formats::save;
use madcap_model::{Document, Envelope};

use super::exit::{Exit, show};
use super::options::{AgentArgs, block_size, extent};
use crate::error::Result;
use crate::render::Overview;
use crate::source::{Gathered, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    /// Save a snapshot, which --from can read
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Read the forwarding tables too
    #[arg(long)]
    routes: bool,
    /// Read multicast tables past MulticastFDBTop, where stale entries lie
    #[arg(long, requires = "routes")]
    all_multicast: bool,
    /// Read the congestion control settings too
    #[arg(long)]
    cc: bool,
    /// How many ports a block of those settings holds: 32 or 48 [default: 48]
    #[arg(long, value_name = "PORTS", value_parser = block_size, requires = "cc")]
    cc_block: Option<BlockSize>,
    /// Read each cable's modules and bit errors too, and each device's firmware, sensors and PCIe link
    #[arg(long)]
    cables: bool,
    /// Read each port's partitions too
    #[arg(long)]
    partitions: bool,
    #[command(flatten)]
    agents: AgentArgs,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    args.output.as_deref().map(save::check_writable).transpose()?;
    let sweep = Sweep {
        scope: args.agents.scope(),
        tables: args.routes.then(|| extent(args.all_multicast)),
        congestion: args.cc,
        block_size: args.cc_block,
        cables: args.cables,
        partitions: args.partitions.then_some(PartitionDetail::Whole),
    };
    let Gathered { snapshot, selection, .. } =
        gather(global, Task::for_sweep(sweep), |survey, _| Ok(sweep_settled(survey, sweep)?))?;
    let gaps = sweep.gaps(&snapshot);
    let document = Envelope::new(&snapshot, &gaps, Document::new(&snapshot));
    // The overview is printed even if saving fails, so that the scan is not lost altogether.
    let saved = args.output.as_deref().map(|path| save::save(path, &document)).transpose();
    let exit = show(global, &Overview, &snapshot, selection, &gaps);
    saved?;
    exit
}
