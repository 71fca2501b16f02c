//! `madcap adapter`.

use madcap_local::PortError;
use madcap_local::card::Cards;
use madcap_local::health::Expected;
use madcap_model::ExpectedRate;

use super::exit::{Exit, show_host};
use crate::error::{Error, Result};
use crate::render::local::Adapters;
use crate::source::host::Source;
use crate::source::{Global, record_nothing};

#[derive(clap::Args)]
pub struct Args {
    /// Print one line, and give status 1 if a port, a PCIe path or the firmware is amiss. Needs no root
    #[arg(long)]
    check: bool,
    /// How many ports must be Active; any others are not judged [default: all]
    #[arg(long, value_name = "N", requires = "check")]
    ports: Option<usize>,
    /// The least that they must run at, as in 4xNDR or 400G [default: that of their like]
    #[arg(long, value_name = "RATE", requires = "check")]
    rate: Option<ExpectedRate>,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    record_nothing(global)?;
    let source = Source::of(global)?;
    let is_partial = global.device.is_some() || global.device_port.is_some();
    let (adapters, tree) = match source.adapters(global, !args.check) {
        // For a health check, a host that has lost its adapters is a verdict.
        Err(Error::Port(PortError::NoDevice)) if args.check => Default::default(),
        found => found?,
    };
    if !args.check {
        return show_host(
            &source,
            global,
            &Adapters { adapters: &adapters, tree: &tree, is_partial },
        );
    }
    let site = &global.site.adapter;
    let expected = Expected {
        ports: args.ports.or(site.ports.filter(|_| !is_partial)),
        rate: args.rate.clone().or(site.rate.clone()),
    };
    let health = Cards { adapters: &adapters, tree: &tree }.health(&expected);
    Ok(show_host(&source, global, &health)?.or_findings(!health.faults.is_empty()))
}
