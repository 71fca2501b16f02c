//! PCI functions as sysfs shows them. Files are only ever opened for reading.

use std::fs;
use std::io::Read;
use std::path::Path;

use madcap_core::pci::LinkSpeed;
use madcap_core::policy::pcie::{End, Link};
use madcap_model::Reason;

use super::{Address, Device, Tree};
use crate::HostGap;
use crate::reading::unreadable;
use crate::sysfs::{list, read};

impl Tree {
    /// Adds every function of a folder such as `/sys/bus/pci/devices`.
    pub fn add_all(&mut self, devices: &Path) {
        for name in list(devices) {
            self.add_folder(&devices.join(name));
        }
    }

    /// Like [`add_all`](Self::add_all), for a folder such as `/sys/devices`, where the functions
    /// behind a bridge lie inside its folder.
    pub fn add_nested(&mut self, folder: &Path) {
        for name in list(folder) {
            let inner = folder.join(&name);
            self.add_folder(&inner);
            if !inner.is_symlink() && (name.starts_with("pci") || address_of(&inner).is_some()) {
                self.add_nested(&inner);
            }
        }
    }

    /// Adds the function that `folder` is or lies in, and all that it is judged by. Others are
    /// left alone, since reading a function wakes it.
    pub fn add_folder(&mut self, folder: &Path) -> Option<Address> {
        let folder = fs::canonicalize(folder).ok()?;
        // A copy that followed the links has lost the folders' names.
        let own = address_of(&folder).or_else(|| {
            read(&folder.join("uevent"))?
                .lines()
                .find_map(|line| line.strip_prefix("PCI_SLOT_NAME=")?.parse().ok())
        });
        let mut above = folder.ancestors().skip(1).take_while(|it| {
            it.file_name()
                .is_some_and(|name| name != "devices" && !name.to_string_lossy().starts_with("pci"))
        });
        let parent = above.find(|it| address_of(it).is_some());
        let Some(address) = own else { return self.add_folder(parent?) };
        if self.get(address).is_none() {
            let (config, mut space) = (fs::File::open(folder.join("config")), Vec::new());
            let mut device = match config.and_then(|it| it.take(4096).read_to_end(&mut space)) {
                Ok(_) => Device::new(address, &space, HostGap::Skipped(Reason::NeedsRoot)),
                Err(error) => Device {
                    function: Err(unreadable(error)),
                    ..Device::new(address, &[], HostGap::Skipped(Reason::NeedsRoot))
                },
            };
            device.link_files = link(&folder, "current")
                .zip(link(&folder, "max"))
                .filter(|(_, best)| best.width > 0)
                .map(|(now, best)| End::new(now, best));
            self.add(device);
            let relatives = (
                parent.and_then(|it| self.add_folder(it)),
                self.add_folder(&folder.join("physfn")),
            );
            self.devices
                .entry(address)
                .and_modify(|device| (device.parent, device.physical) = relatives);
        }
        Some(address)
    }

    /// Adds the first function behind a bridge, which is the other end of its link.
    pub fn add_child(&mut self, folder: &Path) {
        if let Some(child) = list(folder).into_iter().find(|name| name.parse::<Address>().is_ok()) {
            self.add_folder(&folder.join(child));
        }
    }
}

fn address_of(folder: &Path) -> Option<Address> {
    folder.file_name()?.to_str()?.parse().ok()
}

fn link(folder: &Path, which: &str) -> Option<Link> {
    // A speed is written `8.0 GT/s PCIe`, `8 GT/s` or `Unknown`.
    let speed = read(&folder.join(format!("{which}_link_speed")))?;
    let megatransfers = speed
        .split(' ')
        .next()
        .and_then(|number| number.parse::<f64>().ok())
        .map(|giga| (giga * 1000.0) as u32);
    let speed = (1..=6)
        .map(LinkSpeed)
        .find(|speed| speed.megatransfers() == megatransfers)
        .unwrap_or_default();
    // The kernel writes 255 for a width that it does not know.
    let width = read(&folder.join(format!("{which}_link_width")))?
        .parse()
        .ok()
        .filter(|&width| width != 255)
        .unwrap_or(0);
    Some(Link { speed, width })
}
