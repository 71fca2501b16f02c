//! `madcap cc` and `cc set`. The comments on the options are the help text.

use std::ops::RangeInclusive;

use clap::{ArgAction, ArgGroup, Subcommand, ValueEnum};
use madcap_collect::{AdapterEdit, CongestionDetail, Edit, PortDetail, SwitchEdit, Wants, Written};
use madcap_core::policy::congestion::BlockSize;
use madcap_core::wire::{PortNumber, PortSet};
use madcap_model::{Gaps, PortName, Selection, Snapshot, Technology, number};

use super::exit::{Exit, conclude, show};
use super::options::{TargetArgs, block_size};
use crate::error::{Error, Result, Usage};
use crate::render::{self, CongestionChanges, CongestionReport, Scene, WriteView};
use crate::source::{Gathered, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    chosen: TargetArgs,
    /// How many ports a block of port settings holds: 32 or 48. No bit says which [default: 48]
    #[arg(long, value_name = "PORTS", value_parser = block_size, global = true)]
    cc_block: Option<BlockSize>,
    /// Read the congestion log too, which may reset its count
    #[arg(long)]
    log: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Change the named values, and read them back. Needs a target or --all-nodes
    Set(Box<Set>),
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ControlType {
    Congestion,
    Starvation,
}

const BOTH: &str = "A switch, or with PORT one of its ports";
const SWITCH: &str = "A switch";
const PORT: &str = "One port of a switch";
const ADAPTER: &str = "An adapter, or a port 0 with EnhancedPort0CC";

#[derive(clap::Args)]
#[command(group(ArgGroup::new("of_level").multiple(true).args(["ccti_timer", "ccti_increase", "trigger_threshold", "ccti_min"])))]
struct Set {
    #[command(flatten)]
    chosen: TargetArgs,
    /// Change every switch, or every adapter, of the fabric or of the target
    #[arg(long)]
    all_nodes: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// How early packets are marked: from 1, the latest, to 15; 0 is never
    #[arg(long, value_name = "N", value_parser = up_to::<u8, 15>, help_heading = BOTH)]
    threshold: Option<u8>,
    /// Mark no packet smaller than this, in units of 64 bytes
    #[arg(long, value_name = "N", value_parser = up_to::<u8, 255>, help_heading = BOTH)]
    packet_size: Option<u8>,
    /// How many packets pass between marked ones; under credit starvation, a port's return delay
    #[arg(long, value_name = "N", value_parser = up_to::<u16, 65535>, help_heading = BOTH)]
    marking_rate: Option<u16>,

    /// The ports that mark packets even as victims of congestion, as in 1-18,20 or none
    #[arg(long, value_name = "PORTS", value_parser = ports, conflicts_with = "port", help_heading = SWITCH)]
    victim_mask: Option<PortSet>,
    /// The ports to which credit starvation applies
    #[arg(long, value_name = "PORTS", value_parser = ports, conflicts_with = "port", help_heading = SWITCH)]
    credit_mask: Option<PortSet>,
    /// The threshold of credit starvation, from 0 to 15
    #[arg(long, value_name = "N", value_parser = up_to::<u8, 15>, conflicts_with = "port", help_heading = SWITCH)]
    cs_threshold: Option<u8>,
    /// The delay of credit starvation: a 2-bit shift, then a 14-bit multiplier
    #[arg(long, value_name = "N", value_parser = up_to::<u16, 65535>, conflicts_with = "port", help_heading = SWITCH)]
    cs_return_delay: Option<u16>,

    /// Whether the port's own setting counts [default: yes]
    #[arg(long, value_name = "yes|no", action = ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, requires = "port", help_heading = PORT)]
    valid: Option<bool>,
    /// What the port's values are for
    #[arg(long, value_name = "TYPE", requires = "port", help_heading = PORT)]
    control_type: Option<ControlType>,

    /// 0 slows each queue pair alone, and 1 each service level
    #[arg(long, value_name = "N", value_parser = up_to::<u16, 65535>, help_heading = ADAPTER)]
    port_control: Option<u16>,
    /// The service levels that the next four options are for, as in 0 or 0-15
    #[arg(long, value_name = "LEVELS", value_parser = levels, requires = "of_level", help_heading = ADAPTER)]
    sl: Option<u16>,
    /// How often the table index is lowered, in units of 1.024 µs
    #[arg(long, value_name = "N", value_parser = up_to::<u16, 65535>, requires = "sl", help_heading = ADAPTER)]
    ccti_timer: Option<u16>,
    /// How much each notice of congestion raises the index
    #[arg(long, value_name = "N", value_parser = up_to::<u8, 255>, requires = "sl", help_heading = ADAPTER)]
    ccti_increase: Option<u8>,
    /// The index at which an event is logged
    #[arg(long, value_name = "N", value_parser = up_to::<u8, 255>, requires = "sl", help_heading = ADAPTER)]
    trigger_threshold: Option<u8>,
    /// The lowest index
    #[arg(long, value_name = "N", value_parser = up_to::<u8, 255>, requires = "sl", help_heading = ADAPTER)]
    ccti_min: Option<u8>,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    match &args.action {
        Some(_) if args.chosen.target.is_some() || args.log => Err(Usage::TargetBeforeSet.into()),
        Some(Action::Set(values)) => set(global, values, args.cc_block),
        None => report(global, args),
    }
}

fn task(chosen: &TargetArgs) -> Task<'_> {
    let ports = if chosen.target.is_some() { PortDetail::LidPorts } else { PortDetail::Each };
    let only_on = Some((Technology::InfiniBand, "cc"));
    Task { only_on, ..chosen.reading(Wants { switch_info: true, ports, ..Wants::NAME }) }
}

fn report(global: &Global, args: &Args) -> Result<Exit> {
    if global.reads_a_snapshot() && (args.log || args.cc_block.is_some()) {
        return Err(Usage::NeedsFabric(if args.log { "--log" } else { "--cc-block" }).into());
    }
    let detail = CongestionDetail::Settings { block_size: args.cc_block, log: args.log };
    let Gathered { snapshot, selection, .. } =
        gather(global, task(&args.chosen), |survey, selection| {
            Ok(survey.session().run(survey.read_congestion(selection, |_| true, detail))?)
        })?;
    let mut gaps = Gaps::of(&snapshot, selection, &[]);
    gaps.add_congestion(&snapshot, selection);
    show(global, &CongestionReport, &snapshot, selection, &gaps)
}

fn set(global: &Global, args: &Set, block_size: Option<BlockSize>) -> Result<Exit> {
    let edit = edit(args, block_size)?;
    if global.reads_a_snapshot() {
        return Err(Usage::NeedsFabric("`cc set`").into());
    }
    let Gathered { snapshot, selection, more } = gather(
        global,
        Task { writes: true, may_be_several: args.all_nodes, ..task(&args.chosen) },
        |survey, selection| {
            // Only now is it known which port a label is.
            if edit.switch.is_some()
                && block_size.is_none()
                && selection.port.is_some_and(BlockSize::matters_for)
            {
                return Err(Usage::NeedsBlockSize.into());
            }
            check_against_target(&edit, &survey.snapshot(), selection)?;
            Ok(survey.edit_congestion(selection, &edit, args.dry_run, |edits| {
                let scene =
                    Scene { snapshot: &survey.snapshot(), selection, gaps: &Gaps::default() };
                let changes = CongestionChanges { edits, is_dry_run: args.dry_run };
                render::show_before(&changes, &scene, global.json)
            })?)
        },
    )?;
    let Written { reports, error, .. } = more.expect("a file has been refused");
    let changes = CongestionChanges { edits: &reports, is_dry_run: args.dry_run };
    let mut gaps = Gaps::of(&snapshot, selection, &[]);
    changes.add_outcomes(&mut gaps);
    let scene = Scene { snapshot: &snapshot, selection, gaps: &gaps };
    match conclude(global, &changes, &scene, error)? {
        Exit::Complete if changes.written().next().is_none() => {
            Err(Error::NothingToWrite("changed"))
        }
        exit => Ok(exit),
    }
}

fn check_against_target(edit: &Edit, snapshot: &Snapshot, selection: Selection) -> Result<()> {
    let switches =
        selection.nodes(snapshot).filter(|node| node.is_switch() && !selection.is_fabric());
    let Some(node) = switches.min_by_key(|node| node.port_count) else {
        return Ok(());
    };
    let masks =
        edit.switch.iter().flat_map(|values| [values.victim_mask, values.credit_mask]).flatten();
    if let Some(port) =
        masks.filter_map(|mask| mask.iter().last()).find(|port| port.0 > node.port_count)
    {
        return Err(Usage::MaskTooWide { port, last: node.port_count }.into());
    }
    if edit.adapter.is_some() && !selection.has_port(PortNumber::MANAGEMENT) {
        return Err(Usage::AdapterOptionsOnSwitchPort.into());
    }
    Ok(())
}

fn edit(args: &Set, block_size: Option<BlockSize>) -> Result<Edit, Usage> {
    let switch = SwitchEdit {
        threshold: args.threshold,
        packet_size: args.packet_size,
        marking_rate: args.marking_rate,
        victim_mask: args.victim_mask,
        credit_mask: args.credit_mask,
        starvation_threshold: args.cs_threshold,
        return_delay: args.cs_return_delay,
        is_valid: args.valid,
        is_starvation: args.control_type.map(|kind| kind == ControlType::Starvation),
    };
    let adapter = AdapterEdit {
        port_control: args.port_control,
        levels: args.sl.unwrap_or(0),
        ccti_timer: args.ccti_timer,
        ccti_increase: args.ccti_increase,
        trigger_threshold: args.trigger_threshold,
        ccti_min: args.ccti_min,
    };
    let switch = Some(switch).filter(|values| *values != SwitchEdit::default());
    let adapter = Some(adapter).filter(|values| *values != AdapterEdit::default());
    if args.chosen.target.is_none() && !args.all_nodes {
        Err(Usage::NeedsTarget("`cc set`"))
    } else if switch.is_none() && adapter.is_none() {
        Err(Usage::NothingToSet)
    } else if switch.is_some()
        && block_size.is_none()
        && matches!(args.chosen.port, Some(PortName::Number(port)) if BlockSize::matters_for(port))
    {
        Err(Usage::NeedsBlockSize)
    } else {
        Ok(Edit { switch, adapter, block_size: block_size.unwrap_or_default() })
    }
}

fn up_to<T: TryFrom<u64>, const MOST: u64>(text: &str) -> Result<T, String> {
    let number = number::parse::<u64>(text).filter(|&number| number <= MOST);
    number
        .and_then(|number| number.try_into().ok())
        .ok_or(format!("expected a number from 0 to {MOST}"))
}

/// The numbers of a list such as `1-18,20`, if none is above `most`.
fn list(text: &str, most: u8) -> Option<impl Iterator<Item = u8>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(number::parse(first.trim())?..=number::parse(last.trim())?)
            .filter(|it| !it.is_empty() && *it.end() <= most)
    };
    let ranges: Vec<RangeInclusive<u8>> = text.split(',').map(range).collect::<Option<_>>()?;
    Some(ranges.into_iter().flatten())
}

fn ports(text: &str) -> Result<PortSet, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(PortSet::default());
    }
    // Other tools take these masks as bits, and 0x10 as "port 16" would be a silent mistake.
    let ports = list(text, 254).filter(|_| !text.contains(['x', 'X']));
    ports
        .map(|ports| ports.map(PortNumber).collect())
        .ok_or("expected a list of ports, such as 1-18,20, or none")
}

fn levels(text: &str) -> Result<u16, &'static str> {
    let levels =
        list(text, 15).ok_or("expected service levels from 0 to 15, such as 0 or 0-3,7")?;
    Ok(levels.fold(0, |bits, level| bits | 1 << level))
}
