//! The commands about this host: `adapter`, `pci` and `selftest`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use madcap_core::wire::PortState;
use madcap_topology::FileError;

use super::args::Global;
use super::{Exit, tell};
use crate::error::{Error, Result};
use crate::local::adapter::{Adapter, Scope};
use crate::local::pci::{Address, Tree};
use crate::local::{PortError, Unread, demo, list, selftest, verbs};
use crate::render::local::{self, Adapters, Functions, LocalView, Origin, Selftest, Tested};

const ADAPTERS: &str = "/sys/class/infiniband";
const FUNCTIONS: &str = "/sys/bus/pci/devices";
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

pub enum Source<'a> {
    Host,
    Copy(&'a Path),
    Demo,
}

impl<'a> Source<'a> {
    pub fn of(global: &'a Global) -> Result<Self> {
        match (&global.sim, global.from()) {
            _ if global.files.len() > 1 => {
                Err(Error::Usage("this command takes one --from".into()))
            }
            (None, None) => Ok(Self::Host),
            (None, Some(path)) => Ok(Self::Copy(path)),
            (Some(spec), None) if spec == Path::new("demo") => Ok(Self::Demo),
            (Some(_), None) => Err(Error::Usage(
                "of the simulations, only `--sim demo` has a host with adapters".into(),
            )),
            (Some(_), Some(_)) => Err(Error::Usage("choose one source: --sim or --from".into())),
        }
    }

    fn show(&self, global: &Global, view: &impl LocalView) -> Result<Exit> {
        let (kind, name) = match self {
            Self::Host => ("host", "/sys".into()),
            Self::Copy(path) => ("file", path.display().to_string()),
            Self::Demo => ("simulator", "demo".into()),
        };
        let notes = view.notes();
        let written = local::show(view, &notes, &Origin { kind, name }, global.json);
        Exit::after(written, notes.is_complete())
    }

    /// The adapters that `-C` and `-P` allow. No other's files are opened.
    pub fn adapters(&self, global: &Global, counters: bool) -> Result<(Vec<Adapter>, Tree)> {
        let folders = match self {
            Self::Demo => demo::adapters().into_iter().map(|adapter| adapter.name.into()).collect(),
            Self::Host => list(ADAPTERS.as_ref())
                .into_iter()
                .map(|name| Path::new(ADAPTERS).join(name))
                .collect(),
            Self::Copy(path) => adapter_folders(path)?,
        };
        let name = |folder: &PathBuf| {
            folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
        };
        let is_wanted = |name: &String| global.device.as_ref().is_none_or(|wanted| wanted == name);
        let wanted = folders.iter().filter(|folder| is_wanted(&name(folder)));
        let (mut adapters, mut tree) = (Vec::new(), Tree::default());
        match self {
            Self::Demo => (adapters, tree) = (demo::adapters(), demo::tree()),
            _ => adapters.extend(wanted.map(|folder| {
                Adapter::read(folder, Scope { only_port: global.device_port, counters }, &mut tree)
            })),
        }
        if let Self::Copy(path) = self {
            // A copy that followed the links keeps the bridges only here.
            below(path, FUNCTIONS).iter().for_each(|functions| tree.add_all(functions));
        }
        adapters.retain(|adapter| is_wanted(&adapter.name));
        if adapters.is_empty() {
            let present = folders.iter().map(name).collect::<Vec<_>>().join(", ");
            let wanted = global.device.clone().filter(|_| !folders.is_empty());
            return Err(wanted
                .map_or(PortError::NoDevice, |wanted| PortError::NoSuchDevice { wanted, present })
                .into());
        }
        if let Some(number) = global.device_port {
            adapters
                .retain(|adapter| adapter.ports.iter().flatten().any(|port| port.number == number));
            if adapters.is_empty() {
                return Err(Error::Usage(format!("there is no port {number}")));
            }
        }
        Ok((adapters, tree))
    }
}

/// Where a copy of some part of sysfs has the folder `original`.
fn below(copy: &Path, original: &str) -> Option<PathBuf> {
    let parts: Vec<&str> = original.split('/').skip(1).collect();
    let candidates = (0..parts.len()).map(|skipped| copy.join(parts[skipped..].join("/")));
    candidates.into_iter().find(|folder| folder.is_dir())
}

fn adapter_folders(copy: &Path) -> Result<Vec<PathBuf>> {
    let copy = &copy.canonicalize().map_err(|error| FileError::new(copy, error))?;
    let class = below(copy, ADAPTERS).unwrap_or_else(|| copy.into());
    let entries = list(&class).into_iter().map(|name| class.join(name));
    let is_adapter = |folder: &PathBuf| {
        ["ports", "fw_ver", "node_guid"].iter().any(|name| folder.join(name).exists())
    };
    let folders: Vec<_> = match is_adapter(&class) {
        true => vec![class.clone()],
        false => entries.filter(|folder| is_adapter(folder) || !folder.exists()).collect(),
    };
    if folders.is_empty() {
        return Err(FileError::new(
            copy,
            "no adapter is here: expected a copy of /sys or of /sys/class/infiniband",
        )
        .into());
    }
    Ok(folders)
}

pub fn adapter(global: &Global) -> Result<Exit> {
    let source = Source::of(global)?;
    let (adapters, tree) = source.adapters(global, true)?;
    let is_partial = global.device.is_some() || global.device_port.is_some();
    source.show(global, &Adapters { adapters: &adapters, tree: &tree, is_partial })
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
        source.show(global, &Functions { tree: &tree, uplinks })?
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
    let exit = source.show(global, &report)?;
    let [_, failed, skipped] = report.totals();
    Ok(match failed > 0 || (args.require && skipped > 0) {
        true => Exit::Findings,
        false if has_unread && args.all => Exit::Incomplete,
        false => exit,
    })
}
