//! Where the facts about this host come from: its own sysfs, a copy of one, or the demo.

use std::path::{Path, PathBuf};

use madcap_local::adapter::{Adapter, Scope};
use madcap_local::card::Cards;
use madcap_local::pci::Tree;
use madcap_local::{PortError, demo, list};
use madcap_model::ThisHost;
use madcap_topology::FileError;

use super::Global;
use crate::error::{NotFound, Result, Usage};

const ADAPTERS: &str = "/sys/class/infiniband";
pub const FUNCTIONS: &str = "/sys/bus/pci/devices";

pub enum Source<'a> {
    Host,
    Copy(&'a Path),
    Demo,
}

impl<'a> Source<'a> {
    pub fn of(global: &'a Global) -> Result<Self> {
        match (&global.sim, global.from()) {
            _ if global.files.len() > 1 => Err(Usage::SeveralFiles.into()),
            (None, None) => Ok(Self::Host),
            (None, Some(path)) => Ok(Self::Copy(path)),
            (Some(spec), None) if spec == Path::new("demo") => Ok(Self::Demo),
            (Some(_), None) => Err(Usage::NoSimulatedHost.into()),
            (Some(_), Some(_)) => Err(Usage::SeveralSources.into()),
        }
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
        tree.is_partial = adapters.len() < folders.len();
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
                return Err(NotFound::LocalPort(number).into());
            }
        }
        Ok((adapters, tree))
    }
}

/// What is wrong with this host's PCIe paths, if the fabric is seen from this host.
pub fn verdicts(global: &Global) -> Option<ThisHost> {
    let is_here = global.from().is_none()
        && global.sim.as_deref().is_none_or(|spec| spec == Path::new("demo"));
    let judge = || -> Result<_> {
        let (adapters, tree) = Source::of(global)?.adapters(global, false)?;
        Ok(Cards { adapters: &adapters, tree: &tree }.verdicts())
    };
    is_here.then(|| judge().map_err(|error| error.to_string()))
}

/// Where a copy of some part of sysfs has the folder `original`.
pub fn below(copy: &Path, original: &str) -> Option<PathBuf> {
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
