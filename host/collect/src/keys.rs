//! Which key to send to which port.
//!
//! Keys are never tried in turn: a wrong one counts as a violation, raises a trap, and hands that
//! key to whatever is listening.

use std::path::Path;

use madcap_core::wire::{Guid, Key, PortNumber};
use madcap_formats::entries;
use madcap_model::number;
use madcap_topology::FileError;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Keys {
    pub cc: Key,
    pub administrator: Key,
    /// The VS_Key of ports that have no entry in the next.
    vendor: Key,
    vendor_by_port: FxHashMap<Guid, Key>,
    /// For ports that have no entry, or whose GUID is not known yet.
    subnet: Option<Key>,
    /// The file's key, if it has just one. It goes only to ports whose GUID is not known yet.
    only_listed: Option<Key>,
    by_port: FxHashMap<Guid, Key>,
    /// The port GUID at the other end of each cable, as the subnet manager last saw it.
    neighbours: FxHashMap<(Guid, PortNumber), Guid>,
}

impl Keys {
    /// `file` is OpenSM's `guid2mkey`. Its `neighbors` file is read too, if it lies beside it.
    pub fn new(subnet: Option<Key>, file: Option<&Path>) -> Result<Self, FileError> {
        let mut keys = Self { subnet, ..Self::default() };
        let Some(file) = file else { return Ok(keys) };
        keys.by_port = keys_by_port(file)?;
        let neighbours = file.with_file_name("neighbors");
        if neighbours.is_file() {
            for (line, near, far) in entries(&neighbours)? {
                let (near, far) = cable_end(&near).zip(cable_end(&far)).ok_or_else(|| {
                    FileError::on_line(
                        &neighbours,
                        line,
                        "expected two cable ends, each as GUID:PORT",
                    )
                })?;
                keys.neighbours.insert(near, far.0);
            }
        }
        let mut listed = keys.by_port.values().copied().filter(|&key| key != Key::NONE);
        keys.only_listed = listed.next().filter(|&first| listed.all(|key| key == first));
        Ok(keys)
    }

    /// `file` is the subnet manager's `guid2vskey`.
    pub fn set_vendor(&mut self, key: Option<Key>, file: Option<&Path>) -> Result<(), FileError> {
        self.vendor = key.unwrap_or_default();
        self.vendor_by_port = file.map(keys_by_port).transpose()?.unwrap_or_default();
        Ok(())
    }

    pub fn vendor(&self, port: Option<Guid>) -> Key {
        port.and_then(|guid| self.vendor_by_port.get(&guid)).copied().unwrap_or(self.vendor)
    }

    /// Whether keys differ, and nothing says which one belongs behind which cable.
    pub fn lack_neighbours(&self) -> bool {
        self.differ_by_port() && self.neighbours.is_empty()
    }

    pub fn are_in_use(&self) -> bool {
        self.subnet.is_some() || !self.by_port.is_empty()
    }

    /// Whether some port's key can only be chosen once its GUID is known.
    pub fn differ_by_port(&self) -> bool {
        self.by_port.values().any(|&key| key != Key::NONE && key != self.of(None))
    }

    pub fn of(&self, port: Option<Guid>) -> Key {
        let key = match port {
            Some(guid) => self.by_port.get(&guid).copied().or(self.subnet),
            None => self.subnet.or(self.only_listed),
        };
        key.unwrap_or(Key::NONE)
    }

    /// The key for whatever is cabled to `port` of the node with this port GUID.
    pub fn behind(&self, guid: Option<Guid>, port: PortNumber) -> Key {
        self.of(guid.and_then(|guid| self.neighbours.get(&(guid, port)).copied()))
    }
}

fn keys_by_port(file: &Path) -> Result<FxHashMap<Guid, Key>, FileError> {
    let entry = |(line, guid, rest): (usize, String, String)| {
        let key = rest.split('#').next().and_then(|key| number::parse(key.trim()));
        let cause = "expected a port GUID and a key, each as 0x and 16 digits";
        number::parse_guid(&guid)
            .zip(key.map(Key))
            .ok_or_else(|| FileError::on_line(file, line, cause))
    };
    entries(file)?.into_iter().map(entry).collect()
}

fn cable_end(text: &str) -> Option<(Guid, PortNumber)> {
    let (guid, port) = text.rsplit_once(':')?;
    Some((number::parse_guid(guid)?, PortNumber(port.parse().ok()?)))
}
