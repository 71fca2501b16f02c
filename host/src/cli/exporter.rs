//! `madcap exporter`: sweeps at its own pace, and leaves each result for the server to hand out.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};
use std::thread;
use std::time::{Duration, Instant};

use madcap_analysis::check::Report;
use madcap_collect::{Monitor, Round, Sweep};
use madcap_core::policy::multicast::Extent;
use madcap_model::{SCHEMA, Selection};

use super::exit::Exit;
use super::judge::CriteriaArgs;
use super::options::AgentArgs;
use crate::error::{Error, Result};
use crate::exporter::{MetricsCache, serve};
use crate::message::Complaints;
use crate::render::{Scene, export::Metrics};
use crate::source::{self, Global, Opened, time};

#[derive(clap::Args)]
pub struct Args {
    /// Serve /metrics at this address and port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9683")]
    listen: SocketAddr,
    /// Start a sweep this often; a bare number is in seconds
    #[arg(long, value_name = "TIME", default_value = "60", value_parser = |text: &str| time(text, "s"))]
    interval: Duration,
    /// Read and judge the forwarding tables too, at each discovery
    #[arg(long)]
    routes: bool,
    /// Read light, bit errors, temperatures, fans and PCIe links too, in each sweep
    #[arg(long)]
    cables: bool,
    /// Serve a tenth of the bytes: each port's data and waiting, and all that the alerts need
    #[arg(long)]
    compact: bool,
    #[command(flatten)]
    criteria: CriteriaArgs,
    #[command(flatten)]
    agents: AgentArgs,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let ((policy, plan), names) = (args.criteria.load(global)?, source::names(global)?);
    let mut opened = Ok(source::open(global, &names, false, |_| ())?);
    let listener = TcpListener::bind(args.listen)
        .map_err(|error| Error::Listen { address: args.listen, error })?;
    let url = format!("http://{}/metrics", listener.local_addr()?);
    let sweep = Sweep {
        scope: args.agents.scope(),
        tables: args.routes.then_some(Extent::UpToTop),
        cables: args.cables,
        ..Sweep::default()
    };
    let mut monitor = Monitor::new(sweep, &policy, None);
    let cache = MetricsCache::default();
    serve(listener, &cache);
    let _ = match global.json {
        true => writeln!(io::stdout(), "{}", serde_json::json!({ "schema": SCHEMA, "url": url })),
        false => writeln!(io::stdout(), "serving {url}"),
    };
    let publish = |round: Round<'_>, began: Instant| -> Result<Report> {
        // A PCIe link of this host can slow down at any time.
        let judge = || round.judge(plan.as_ref(), source::host::verdicts(global).as_ref());
        let scene =
            Scene { snapshot: round.snapshot, selection: Selection::FABRIC, gaps: &round.gaps() };
        let (metrics, report) = Metrics::of(&scene, judge, Some(round.history), args.compact)?;
        cache.publish(metrics, began.elapsed(), round.is_discovery);
        Ok(report)
    };
    // Whatever goes wrong from here on may mend, as when a driver is loaded again.
    let mut complaints = Complaints::default();
    loop {
        let began = Instant::now();
        let outcome = opened.and_then(|opened| match opened {
            Opened::File(snapshot) => publish(monitor.take(snapshot), began).map(drop),
            Opened::Live(live) => loop {
                let began = live.now();
                let report = publish(monitor.sweep(&live, &names)?, began.wall)?;
                monitor.heed(&report);
                live.session().end_progress();
                live.rest(began, args.interval)?;
            },
        });
        if let Err(error) = outcome {
            cache.fail();
            complaints.tell(error.to_string());
        }
        thread::sleep(args.interval.saturating_sub(began.elapsed()));
        opened = source::open(global, &names, false, |_| ());
    }
}
