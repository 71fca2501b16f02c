//! `madcap top`.

use std::io::{self, IsTerminal};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use madcap_analysis::check::Policy;
use madcap_collect::{Equipment, Live, Monitor, Sweep, Wants};
use madcap_core::policy::performance::Scope;
use madcap_model::{NameMap, PortId, PortName, Selection, Snapshot, Target};

use super::exit::{Exit, show};
use super::options::AgentArgs;
use crate::error::Result;
use crate::render::top::{Board, CablePage, Order, Table, counter_page};
use crate::screen::{News, Screen, Wish};
use crate::source::{self, Global, time};

/// Between the first two sweeps, so that there is soon something to show.
const FIRST_INTERVAL: Duration = Duration::from_secs(1);
const USUAL_INTERVAL: Duration = Duration::from_secs(2);
/// With `--once` on a terminal, what fits beside the summary.
const USUAL_LIMIT: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Only these nodes, such as a job's gpu[001-032], and the links on the routes between them [default: the whole fabric]
    target: Option<Target>,
    /// Print one table, and end. A pipe or --json does the same
    #[arg(long)]
    once: bool,
    /// What to list first [default: cause with a target, and otherwise use]
    #[arg(long, value_name = "ORDER")]
    sort: Option<Order>,
    /// List only this many links in that table [default: 20 on a terminal, and otherwise all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Take samples this far apart; a bare number is in seconds [default: 2, or twice the time of a sweep; 1 with --once]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time(text, "s"))]
    interval: Option<Duration>,
    /// The length of one tick of PortXmitWait on your InfiniBand devices, such as 4ns, to show waiting as a share of time
    #[arg(long, value_name = "TIME", value_parser = tick)]
    tick: Option<f64>,
    #[command(flatten)]
    agents: AgentArgs,
}

/// In seconds.
fn tick(text: &str) -> Result<f64, &'static str> {
    let nanoseconds = text.trim().trim_end_matches("ns").trim().parse::<f64>().ok();
    let nanoseconds = nanoseconds.filter(|it| (0.01..=10_000.0).contains(it));
    nanoseconds.map(|it| it * 1e-9).ok_or("expected nanoseconds from 0.01 to 10000, such as 4ns")
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let is_terminal = io::stdout().is_terminal();
    let is_live = is_terminal && !args.once && !global.json && !global.trace;
    let (policy, names) = (Policy::default(), &source::names(global)?);
    let live = source::open_live(global, names, "top")?;
    let sweep = Sweep { scope: args.agents.scope(), ..Sweep::default() };
    let mut monitor = Monitor::new(sweep, &policy, args.target.as_ref());
    let order = args.sort.unwrap_or(if args.target.is_some() { Order::Cause } else { Order::Use });

    let first = monitor.sweep(&live, names)?;
    let samples = first.snapshot.ports().filter_map(|it| Some(it.1.sample().ok()?.taken_at));
    let sampled = samples.min().unwrap_or(live.session().now());
    live.session().end_progress();
    let interval = args.interval.unwrap_or(FIRST_INTERVAL);
    live.session()
        .wait_until(sampled + if is_live { interval.min(FIRST_INTERVAL) } else { interval })?;
    if is_live {
        return show_live(&live, names, monitor, args, order).map(|()| Exit::Complete);
    }
    let round = monitor.sweep(&live, names)?;
    let limit = args.limit.or((is_terminal && !global.json).then_some(USUAL_LIMIT));
    let table = Table { board: Board::of(&round, args.tick), order, limit };
    show(global, &table, round.snapshot, Selection::FABRIC, &round.gaps())
}

fn show_live(
    live: &Live,
    names: &NameMap,
    mut monitor: Monitor<'_>,
    args: &Args,
    order: Order,
) -> Result<()> {
    let (screen, mut open) = (Screen::open(order)?, None);
    loop {
        let began = live.now();
        let round = monitor.sweep(live, names)?;
        let interval = args.interval.unwrap_or(USUAL_INTERVAL.max(2 * began.wall.elapsed()));
        screen.send(News::Board(Board::of(&round, args.tick)));
        loop {
            open.into_iter()
                .for_each(|ends| screen.send(News::Counters(ends, counter_page(&round, ends))));
            match screen.wishes.recv_timeout(interval.saturating_sub(began.wall.elapsed())) {
                Ok(Wish::Page(wanted)) => open = wanted,
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return Ok(screen.close()?),
            }
            if let Some(ends) = open {
                screen.send(News::Counters(ends, counter_page(&round, ends)));
                let page = read_cable(live, names, round.snapshot, ends, args.agents.scope());
                screen.send(News::Cable(ends, page.unwrap_or_else(|error| Err(error.to_string()))));
            }
        }
        live.rest(began, interval)?;
    }
}

/// A module is slow to read, so that is done only when its page is opened.
fn read_cable(
    live: &Live,
    names: &NameMap,
    known: &Snapshot,
    ends: [PortId; 2],
    scope: Scope,
) -> Result<CablePage> {
    let reached = ends
        .into_iter()
        .find_map(|at| Some((at, known.find(at.guid).filter(|it| it.is_switch())?.route?)));
    let Some((at, route)) =
        reached.or(known.local.zip(Some(madcap_core::wire::DirectedRoute::LOCAL)))
    else {
        return Ok(Err("neither end can be reached".into()));
    };
    let (survey, session) = (live.survey(names), live.session());
    let port = PortName::Number(at.port);
    let selection = session.run(survey.examine_each(
        &Target::Route(route),
        Some(&port),
        Wants::LINKS,
        false,
    ))??;
    session.run(survey.read_equipment(
        selection,
        scope,
        Equipment { cables: true, ..Equipment::default() },
    ))?;
    Ok(crate::render::top::cable_page(&survey.snapshot(), ends))
}
