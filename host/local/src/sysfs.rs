//! Reading `/sys/class/infiniband` and `/sys/class/infiniband_mad`.
//!
//! Any file may be missing or unreadable, so each value is optional.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use madcap_core::wire::{
    CapabilityMask, Guid, Lid, PKey, PhysicalState, PortInfo, PortNumber, PortState,
};
use madcap_model::number;
use nix::fcntl::OFlag;

use super::Descriptor;

/// Where the kernel's files are.
pub struct Host {
    root: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub device: String,
    pub number: PortNumber,
    pub state: Option<PortState>,
    pub physical_state: Option<PhysicalState>,
    pub is_infiniband: bool,
    /// Whether it can send SMPs. A virtual function or a multi-plane adapter cannot.
    pub has_smi: bool,
    pub guid: Option<Guid>,
}

/// What a subnet manager has told a port. Each is 0 until it has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Addresses {
    pub lid: Lid,
    pub manager: Lid,
    pub manager_level: u8,
    pub prefix: u64,
}

impl Addresses {
    pub fn of(info: &PortInfo) -> Self {
        Self {
            lid: info.lid(),
            manager: info.master_sm_lid(),
            manager_level: info.master_sm_sl(),
            prefix: info.gid_prefix(),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.device, self.number)
    }
}

impl Host {
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// The RDMA devices, with `mlx5_2` before `mlx5_10`.
    pub fn devices(&self) -> Vec<String> {
        list(&self.root.join("sys/class/infiniband"))
    }

    pub fn node_guid(&self, device: &str) -> Option<Guid> {
        number::parse_bare_guid(&read(&self.device(device).join("node_guid"))?)
    }

    /// Whether it is the device that `ibsim-run` makes up.
    pub fn is_ibsim(&self, device: &str) -> bool {
        read(&self.device(device).join("hca_type")).is_some_and(|model| model == "simulator")
    }

    pub fn is_omni_path(&self, device: &str) -> bool {
        is_omni_path(&self.device(device))
    }

    pub fn ports(&self, device: &str) -> Vec<Port> {
        let numbers = list(&self.device(device).join("ports"));
        let numbers = numbers.iter().filter_map(|name| name.parse().ok());
        numbers.map(|number| self.port(device, PortNumber(number))).collect()
    }

    fn port(&self, device: &str, number: PortNumber) -> Port {
        let folder = self.port_folder(device, number);
        let file = |name: &str| read(&folder.join(name));
        let code = |name: &str| state_code(&file(name)?);
        let mask = file("cap_mask").and_then(|text| number::parse(&text)).map(CapabilityMask);
        Port {
            device: device.to_owned(),
            number,
            state: code("state").map(PortState),
            physical_state: code("phys_state").map(PhysicalState),
            is_infiniband: file("link_layer")
                .is_none_or(|layer| ["InfiniBand", "IB"].contains(&&*layer)),
            has_smi: !mask.is_some_and(|mask| mask.contains(CapabilityMask::SM_DISABLED)),
            guid: port_guid(&folder),
        }
    }

    pub fn addresses(&self, port: &Port) -> Addresses {
        let file = |name| read(&self.port_folder(&port.device, port.number).join(name));
        let lid = |name| Lid(file(name).and_then(|text| number::parse(&text)).unwrap_or(0));
        let prefix = file("gids/0").and_then(|gid| number::parse_bare_guid(gid.get(..19)?));
        Addresses {
            lid: lid("lid"),
            manager: lid("sm_lid"),
            manager_level: file("sm_sl").and_then(|text| number::parse(&text)).unwrap_or(0),
            prefix: prefix.unwrap_or_default().0,
        }
    }

    /// The port's P_Key table, as index and key.
    pub fn p_keys(&self, port: &Port) -> Vec<(u16, PKey)> {
        let folder = self.port_folder(&port.device, port.number).join("pkeys");
        let entry = |name: String| {
            Some((name.parse().ok()?, PKey(number::parse(&read(&folder.join(name))?)?)))
        };
        list(&folder).into_iter().filter_map(entry).collect()
    }

    pub fn umad_version(&self) -> Option<u32> {
        read(&self.umad_class().join("abi_version"))?.parse().ok()
    }

    /// The device node for `port`. It is found through sysfs, since ibsim cannot list `/dev`.
    pub fn umad_node(&self, port: &Port) -> Option<PathBuf> {
        let class = self.umad_class();
        let serves_port = |name: &String| {
            let file = |file: &str| read(&class.join(name).join(file));
            name.starts_with("umad")
                && file("ibdev").is_some_and(|device| device == port.device)
                && file("port").is_some_and(|number| number.parse() == Ok(port.number.0))
        };
        list(&class)
            .into_iter()
            .find(serves_port)
            .map(|name| self.root.join("dev/infiniband").join(name))
    }

    fn device(&self, device: &str) -> PathBuf {
        self.root.join("sys/class/infiniband").join(device)
    }

    fn port_folder(&self, device: &str, port: PortNumber) -> PathBuf {
        self.device(device).join("ports").join(port.to_string())
    }

    fn umad_class(&self) -> PathBuf {
        self.root.join("sys/class/infiniband_mad")
    }
}

pub fn list(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_by(|a, b| natord::compare(a, b));
    names
}

pub(super) fn read(path: &Path) -> Option<String> {
    try_read(path).ok()
}

/// One attribute, which sysfs returns whole from a single read.
pub(super) fn try_read(path: &Path) -> io::Result<String> {
    let mut page = [0; 4096];
    let file = Descriptor::open(path, OFlag::O_RDONLY)?;
    let length = nix::unistd::read(file.borrow(), &mut page)?;
    Ok(String::from_utf8_lossy(&page[..length]).trim().to_owned())
}

/// The number of a state, which is written `4: ACTIVE`.
pub(super) fn state_code(text: &str) -> Option<u8> {
    text.split(':').next()?.parse().ok()
}

/// The port's GUID, which is the lower half of its first GID.
pub(super) fn port_guid(folder: &Path) -> Option<Guid> {
    number::parse_bare_guid(read(&folder.join("gids/0"))?.splitn(5, ':').nth(4)?)
        .filter(|guid| guid.0 != 0)
}

/// Whether the device with this folder is an Omni-Path one. Its `link_layer` says InfiniBand, and
/// udev may have renamed it, so this goes by its driver too.
pub(super) fn is_omni_path(folder: &Path) -> bool {
    let driver = fs::read_link(folder.join("device/driver")).unwrap_or_default();
    [folder, &driver]
        .iter()
        .filter_map(|path| path.file_name())
        .any(|name| name.as_encoded_bytes().starts_with(b"hfi"))
}
