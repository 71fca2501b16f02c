//! `madcap exporter`: sweeps at its own pace, and leaves each result for the server to hand out.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};
use std::thread;
use std::time::{Duration, Instant};

use clap::Args;
use madcap_core::policy::multicast::Extent;
use madcap_core::wire::Counter;

use super::Exit;
use super::args::Agents;
use super::check::{Standards, this_host};
use super::settle::sweep_settled;
use crate::check::{self, Area, Criteria, Policy, Severity};
use crate::collect::{CounterDetail, Survey, Sweep, Wants};
use crate::error::{Error, Result};
use crate::exporter::{Board, serve};
use crate::render::{Scene, export};
use crate::snapshot::{Cause, NameMap, SCHEMA, Samples, Selection, Snapshot};
use crate::source::{self, Global, Live, Opened, time};
use crate::text::tell;

/// A link that comes up leaves no trace in the counters, so only a discovery finds it.
const REDISCOVER_WITHIN: Duration = Duration::from_secs(15 * 60);

#[derive(Args)]
pub struct Exporter {
    /// Serve /metrics at this address and port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9683")]
    listen: SocketAddr,
    /// Start a sweep this often; a bare number is in seconds
    #[arg(long, value_name = "TIME", default_value = "60", value_parser = |text: &str| time(text, "s"))]
    interval: Duration,
    /// Read and judge the forwarding tables too, at each discovery
    #[arg(long)]
    routes: bool,
    #[command(flatten)]
    standards: Standards,
    #[command(flatten)]
    agents: Agents,
}

struct Sweeper<'a> {
    global: &'a Global,
    interval: Duration,
    sweep: Sweep,
    names: NameMap,
    policy: Policy,
    plan: Option<Snapshot>,
    board: Board,
    /// Of the last sweep.
    samples: Option<Samples>,
}

pub fn exporter(global: &Global, args: &Exporter) -> Result<Exit> {
    let ((policy, plan), names) = (args.standards.load(global)?, source::names(global)?);
    let mut opened = Ok(source::open(global, &names, false, |_| ())?);
    let listener = TcpListener::bind(args.listen)
        .map_err(|error| Error::Usage(format!("cannot listen on {}: {error}", args.listen)))?;
    let url = format!("http://{}/metrics", listener.local_addr()?);
    let sweep = Sweep {
        scope: args.agents.scope(),
        tables: args.routes.then_some(Extent::UpToTop),
        ..Sweep::default()
    };
    let mut sweeper = Sweeper {
        global,
        interval: args.interval,
        sweep,
        names,
        policy,
        plan,
        board: Board::default(),
        samples: None,
    };
    serve(listener, &sweeper.board);
    let _ = match global.json {
        true => writeln!(io::stdout(), "{}", serde_json::json!({ "schema": SCHEMA, "url": url })),
        false => writeln!(io::stdout(), "serving {url}"),
    };
    // Whatever goes wrong from here on may mend, as when a driver is loaded again.
    let mut last_complaint = String::new();
    loop {
        let started = Instant::now();
        let outcome = opened.and_then(|opened| match opened {
            Opened::File(snapshot) => sweeper.publish(&snapshot, started, true).map(drop),
            Opened::Live(live) => sweeper.watch(&live),
        });
        if let Err(error) = outcome {
            sweeper.board.fail();
            if std::mem::replace(&mut last_complaint, error.to_string()) != last_complaint {
                tell(&last_complaint);
            }
        }
        thread::sleep(args.interval.saturating_sub(started.elapsed()));
        opened = source::open(global, &sweeper.names, false, |_| ());
    }
}

impl Sweeper<'_> {
    /// Sweeps until the port fails.
    fn watch(&mut self, live: &Live) -> Result<()> {
        let (opened, names) = (Instant::now(), self.names.clone());
        let mut known: Option<(Survey<'_>, Instant)> = None;
        loop {
            let (session, started) = (live.session(), Instant::now());
            // This moves a simulator's clock on. A real one has got there by itself.
            session.wait_until(opened.elapsed())?;
            let timeouts = session.stats().timeouts;
            known.take_if(|(_, discovered)| {
                discovered.elapsed() + self.interval > REDISCOVER_WITHIN
            });
            if let Some((survey, _)) = &known {
                session.run(survey.read_counters(Selection::FABRIC, CounterDetail::Ports))?;
            }
            let has_changed = known
                .take_if(|(survey, _)| {
                    session.stats().timeouts > timeouts || self.has_lost_links(&survey.snapshot())
                })
                .is_some();
            let (is_discovery, timeouts) = (known.is_none(), session.stats().timeouts);
            let (survey, discovered) = match known.take() {
                Some(known) => known,
                None => {
                    let survey = live.survey(&names);
                    session.run(survey.walk(Wants::EVERYTHING))??;
                    sweep_settled(&survey, self.sweep)?;
                    (survey, started)
                }
            };
            let may_mend = self.publish(&survey.snapshot(), started, is_discovery)?;
            // What was silent may be back by the next sweep, and a manager may have mended the rest.
            let is_settled = session.stats().timeouts == timeouts && !has_changed && !may_mend;
            known = is_settled.then_some((survey, discovered));
            thread::sleep(self.interval.saturating_sub(started.elapsed()));
        }
    }

    fn has_lost_links(&self, snapshot: &Snapshot) -> bool {
        snapshot.ports().any(|(node, port)| {
            let before = self.samples.as_ref().and_then(|all| all.get(&node.id(port.number)));
            let counts =
                [before, port.sample().ok()].map(|sample| sample?.get(Counter::LinkDowned).ok());
            matches!(counts, [Some(before), Some(now)] if before != now)
        })
    }

    /// Says whether something is wrong that may mend at any moment, by itself or by a subnet manager.
    fn publish(
        &mut self,
        snapshot: &Snapshot,
        started: Instant,
        is_discovery: bool,
    ) -> Result<bool> {
        let host = this_host(self.global);
        let report = check::check(
            snapshot,
            Criteria {
                policy: &self.policy,
                earlier: self.samples.as_ref(),
                plan: self.plan.as_ref(),
                host: host.as_ref(),
            },
        );
        let (gaps, mut metrics) = (self.sweep.gaps(snapshot), Vec::new());
        export::prometheus(
            &mut metrics,
            &Scene { snapshot, selection: Selection::FABRIC, gaps: &gaps },
            &report,
        )?;
        self.samples = Some(snapshot.samples());
        self.board.publish(metrics, started.elapsed(), is_discovery);
        let managed = [Area::States, Area::Lids, Area::Managers, Area::Unicast, Area::Multicast];
        Ok(gaps.has_cause(Cause::LocalPortDown)
            || gaps.has_cause(Cause::Changed)
            || report
                .findings
                .iter()
                .any(|it| it.severity == Severity::Error && managed.contains(&it.code.area())))
    }
}
