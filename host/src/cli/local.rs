//! The views of this host: `adapter` and `pci`.

use std::path::Path;

use clap::Args;

use super::Exit;
use crate::error::{Error, Result};
use crate::local::demo;
use crate::local::pci::{Address, Tree};
use crate::render::local::{self, Adapters, Functions, LocalView, Origin};
use crate::source::Global;
use crate::source::host::{FUNCTIONS, Source, below};
use crate::text::tell;

#[derive(Args)]
pub struct Pci {
    /// One function, such as 03:00.0, with every hop to the root [default: a table of all]
    address: Option<Address>,
}

pub(super) fn show(source: &Source<'_>, global: &Global, view: &impl LocalView) -> Result<Exit> {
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
