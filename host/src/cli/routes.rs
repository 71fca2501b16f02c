//! `madcap routes`.

use std::ops::RangeInclusive;

use madcap_collect::{PortDetail, Tables, Wants};
use madcap_model::{AnyLid, Gaps, Target, Topic, number};

use super::exit::{Exit, show};
use super::options::extent;
use crate::error::{NotFound, Result, Usage};
use crate::message::tell;
use crate::render::Routes;
use crate::source::{Gathered, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    /// Switches, by LID, GUID, directed route, name or a list such as leaf-[1-4] [default: every switch]
    target: Option<Target>,
    /// Show the multicast table, up to MulticastFDBTop
    #[arg(long)]
    multicast: bool,
    /// List LIDs without a route too; with --multicast, read past MulticastFDBTop
    #[arg(long)]
    all: bool,
    /// Only these LIDs, as in 7, 1-64 or 0xc000-0xc01f
    #[arg(long, value_name = "RANGE", value_parser = lids)]
    lids: Option<RangeInclusive<AnyLid>>,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let lids = args.lids.clone().unwrap_or(AnyLid::ALL);

    let tables = Tables {
        unicast: !args.multicast,
        multicast: args.multicast.then(|| extent(args.all)),
        lids: lids.clone(),
    };
    // Across the fabric, each LID's owner is named too.
    let ports = if args.target.is_none() && !args.multicast {
        PortDetail::LidPorts
    } else {
        PortDetail::None
    };
    let wants = Wants { switch_info: true, ports, ..Wants::NAME };
    let task = Task { target: args.target.as_ref(), ..Task::of(wants) };
    let Gathered { mut snapshot, selection, .. } = gather(global, task, |survey, selection| {
        Ok(survey.session().run(async {
            survey.read_routes(selection, &tables).await;
            if tables.unicast {
                survey.read_adaptive_routing(selection).await;
            }
        })?)
    })?;
    if let Some(target) =
        args.target.as_ref().filter(|_| !selection.nodes(&snapshot).any(|node| node.is_switch()))
    {
        return Err(NotFound::ForwardingTable(target.clone()).into());
    }
    let first_multicast = AnyLid::first_multicast(snapshot.technology());
    if !args.multicast && *lids.start() >= first_multicast {
        return Err(Usage::MulticastLids(first_multicast).into());
    }
    snapshot.keep_unknown_routes_within(&lids);
    if let Some(note) = snapshot.adaptive_routing_note(selection).filter(|_| !args.multicast) {
        tell(&note);
        snapshot.notes.push(note);
    }
    let topic = if args.multicast { Topic::MulticastTable } else { Topic::UnicastTable };
    let gaps = Gaps::of(&snapshot, selection, &[topic]);
    show(
        global,
        &Routes { multicast: args.multicast, all: args.all, lids },
        &snapshot,
        selection,
        &gaps,
    )
}

fn lids(text: &str) -> Result<RangeInclusive<AnyLid>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match [first, last].map(|lid| number::parse(lid.trim()).map(AnyLid)) {
        [Some(first), Some(last)] if first <= last => Ok(first..=last),
        [Some(_), Some(_)] => Err("the first LID is above the last"),
        _ => Err("expected a LID or FIRST-LAST, each of at most 32 bits"),
    }
}
