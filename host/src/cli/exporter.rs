//! `madcap exporter`: sweeps at its own pace, and leaves each result for the server to hand out.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};
use std::thread;
use std::time::{Duration, Instant};

use madcap_collect::{Monitor, Round, Sweep};
use madcap_core::policy::multicast::Extent;
use madcap_model::{SCHEMA, Selection};

use super::exit::Exit;
use super::judge::CriteriaArgs;
use super::options::AgentArgs;
use crate::error::{Error, Result};
use crate::exporter::{MetricsCache, serve};
use crate::message::tell;
use crate::render::{Scene, export};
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
    let this_host = || source::host::verdicts(global);
    let mut monitor = Monitor::new(args.interval, sweep, policy, plan, &this_host);
    let cache = MetricsCache::default();
    serve(listener, &cache);
    let _ = match global.json {
        true => writeln!(io::stdout(), "{}", serde_json::json!({ "schema": SCHEMA, "url": url })),
        false => writeln!(io::stdout(), "serving {url}"),
    };
    // Whatever goes wrong from here on may mend, as when a driver is loaded again.
    let mut last_complaint = String::new();
    loop {
        let started = Instant::now();
        let outcome = opened.and_then(|opened| match opened {
            Opened::File(snapshot) => publish(&cache, &monitor.judge(&snapshot, started, true)),
            Opened::Live(live) => monitor.watch(&live, &names, |round| publish(&cache, round)),
        });
        if let Err(error) = outcome {
            cache.fail();
            if std::mem::replace(&mut last_complaint, error.to_string()) != last_complaint {
                tell(&last_complaint);
            }
        }
        thread::sleep(args.interval.saturating_sub(started.elapsed()));
        opened = source::open(global, &names, false, |_| ());
    }
}

fn publish(cache: &MetricsCache, round: &Round<'_>) -> Result<()> {
    let scene = Scene { snapshot: round.snapshot, selection: Selection::FABRIC, gaps: &round.gaps };
    let mut metrics = Vec::new();
    export::prometheus(&mut metrics, &scene, &round.report)?;
    cache.publish(metrics, round.started.elapsed(), round.is_discovery);
    Ok(())
}
