//! The commands about this host: `adapter`, `pci` and `selftest`.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use clap::Args;
use madcap_core::wire::PortState;

use super::Exit;
use crate::error::{Error, Result};

use crate::local::pci::{Address, Tree};
use crate::local::{Unread, demo, selftest, verbs};
use crate::render::local::{self, Adapters, Functions, LocalView, Origin, Selftest, Tested};
use crate::source::Global;
use crate::source::host::{FUNCTIONS, Source, below};
use crate::text::tell;

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Pci {
    /// One function, such as 03:00.0, with every hop to the root [default: a table of all]
    address: Option<Address>,
}

#[derive(Args)]
pub struct SelftestArgs {
    /// Test every port of every adapter [default: the first Active port, or that of -C and -P]
    #[arg(long)]
    all: bool,
    /// Exit with 1 if a test is skipped
    #[arg(long)]
    require: bool,
}

fn show(source: &Source<'_>, global: &Global, view: &impl LocalView) -> Result<Exit> {
    let (kind, name) = match source {
        Source::Host => ("host", "/sys".into()),
        Source::Copy(path) => ("file", path.display().to_string()),
        Source::Demo => ("simulator", "demo".into()),
    };
    let notes = view.notes();
    let written = local::show(view, &notes, &Origin { kind, name }, global.json);
    Exit::after(written, notes.is_complete())
}

pub fn adapter(global: &Global) -> Result<Exit> {
    let source = Source::of(global)?;
    let (adapters, tree) = source.adapters(global, true)?;
    let is_partial = global.device.is_some() || global.device_port.is_some();
    show(&source, global, &Adapters { adapters: &adapters, tree: &tree, is_partial })
}

pub fn pci(global: &Global, args: &Pci) -> Result<Exit> {
    let source = Source::of(global)?;
    if global.device_port.is_some() || (global.device.is_some() && args.address.is_some()) {
        return Err(Error::Usage("`pci` takes an address or -C, and no -P".into()));
    }
    let (mut tree, mut faults, mut address) = (Tree::default(), Vec::new(), args.address);
    match (&source, address) {
        (_, None) if global.device.is_some() => {
            let adapters;
            (adapters, tree) = source.adapters(global, false)?;
            address =
                Some(adapters[0].pci.clone().map_err(|_| {
                    Error::Usage(format!("{} has no PCI device", adapters[0].name))
                })?);
        }
        (Source::Demo, _) => tree = demo::tree(),
        (Source::Host, None) => tree.add_all(FUNCTIONS.as_ref()),
        (Source::Host, Some(address)) => {
            let folder = Path::new(FUNCTIONS).join(address.to_string());
            tree.add_folder(&folder);
            tree.add_child(&folder);
        }
        (Source::Copy(path), _) if path.is_dir() => {
            tree.add_nested(&below(path, FUNCTIONS).unwrap_or_else(|| path.into()));
            tree.add_folder(path);
        }
        (Source::Copy(path), _) => (tree, faults) = Tree::load_dump(path)?,
    }
    faults.iter().for_each(|fault| tell(&fault.to_string()));
    let devices = tree
        .devices()
        .filter(|device| tree.lacks_addresses || address.is_none_or(|only| only == device.address));
    let uplinks: Vec<_> = devices.map(|device| tree.uplink(device)).collect();
    if uplinks.is_empty() && (faults.is_empty() || address.is_some()) {
        return Err(Error::Usage(address.map_or("no PCI function was found".into(), |it| {
            format!("there is no PCI function {it}")
        })));
    }
    let exit = if uplinks.is_empty() {
        Exit::BadInput
    } else {
        show(&source, global, &Functions { tree: &tree, uplinks })?
    };
    Ok(if faults.is_empty() { exit } else { Exit::BadInput })
}

pub fn selftest(global: &Global, args: &SelftestArgs) -> Result<Exit> {
    let source = Source::of(global)?;
    if matches!(source, Source::Copy(_)) {
        return Err(Error::Usage("selftest needs an adapter, and --from reads files".into()));
    }
    let (adapters, _) = source.adapters(global, false)?;
    let mut has_unread = false;
    for adapter in &adapters {
        if let Err(Unread::Failed(cause)) = &adapter.ports {
            tell(&format!(
                "{} is not tested, since its ports cannot be read: {cause}",
                adapter.name
            ));
            has_unread = true;
        }
    }
    let mut ports: Vec<_> = adapters
        .iter()
        .flat_map(|adapter| adapter.ports.iter().flatten().map(|port| (&adapter.name, port)))
        .collect();
    let others = ports.len().saturating_sub(1);
    if !args.all {
        // Where none is Active, the first is taken, and its tests are skipped for that reason.
        let active = ports.iter().find(|it| it.1.state == Ok(PortState::ACTIVE));
        ports = Vec::from_iter(active.or(ports.first()).copied());
    }
    let (name, port) = ports.first().ok_or(Error::Usage("there is no port to test".into()))?;
    if others > 0 && !args.all {
        tell(&format!(
            "testing {name} port {}; -C and -P choose another, and --all tests each",
            port.number
        ));
    }
    let patience = global.timeout.unwrap_or(PATIENCE);
    let trace = |request| {
        if global.trace {
            let _ = writeln!(io::stderr(), "> {request:x?}");
        }
    };
    let mut report = Selftest(Vec::new());
    for (name, port) in ports {
        let connection = match source {
            Source::Demo => demo::connect(name),
            _ => verbs::connect(name, port.number, patience).map_err(Error::Usage)?,
        };
        report.0.push(Tested {
            device: name.clone(),
            port: port.number,
            outcomes: selftest::run(connection, patience, trace),
        });
    }
    let exit = show(&source, global, &report)?;
    let [_, failed, skipped] = report.totals();
    Ok(match failed > 0 || (args.require && skipped > 0) {
        true => Exit::Findings,
        false if has_unread && args.all => Exit::Incomplete,
        false => exit,
    })
}
