//! `madcap pci`.

use std::path::Path;

use madcap_local::demo;
use madcap_local::pci::{Address, Tree};

use super::exit::{Exit, show_host};
use crate::error::{NotFound, Result, Usage};
use crate::message::tell;
use crate::render::local::Functions;
use crate::source::host::{FUNCTIONS, Source, below};
use crate::source::{Global, record_nothing};

#[derive(clap::Args)]
pub struct Args {
    /// One function, such as 03:00.0, with every hop to the root [default: a table of all]
    address: Option<Address>,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    record_nothing(global)?;
    let source = Source::of(global)?;
    if global.device_port.is_some() || (global.device.is_some() && args.address.is_some()) {
        return Err(Usage::PciSelection.into());
    }
    let (mut tree, mut faults, mut address) = (Tree::default(), Vec::new(), args.address);
    match (&source, address) {
        (_, None) if global.device.is_some() => {
            let adapters;
            (adapters, tree) = source.adapters(global, false)?;
            address = Some(
                adapters[0]
                    .pci
                    .clone()
                    .map_err(|_| NotFound::PciDevice(adapters[0].name.clone()))?,
            );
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
        (Source::Copy(_), _) => {}
    }
    if let Source::Copy(path) = &source
        && tree.devices().next().is_none()
        && let Some((path, bytes)) = madcap_formats::load_lspci(path)?
    {
        (tree, faults) = Tree::parse_dump(&path, &bytes)?;
    }
    faults.iter().for_each(|fault| tell(&fault.to_string()));
    let devices = tree
        .devices()
        .filter(|device| tree.lacks_addresses || address.is_none_or(|only| only == device.address));
    let uplinks: Vec<_> = devices.map(|device| tree.uplink(device)).collect();
    if uplinks.is_empty() && (faults.is_empty() || address.is_some()) {
        return Err(address.map_or(NotFound::AnyPciFunction, NotFound::PciFunction).into());
    }
    let exit = if uplinks.is_empty() {
        Exit::BadInput
    } else {
        show_host(&source, global, &Functions { tree: &tree, uplinks })?
    };
    Ok(if faults.is_empty() { exit } else { Exit::BadInput })
}
