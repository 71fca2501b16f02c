//! The made-up host of `--sim demo`, on which each verdict can be seen.

use std::time::Duration;

use madcap_core::pci::{
    Aer, AtomicSizes, BusMode, CorrectableErrors, Express, Express2, LinkSpeed, Pcix, PcixCommand,
    PcixSecondaryStatus, PcixStatus, PortType,
};
use madcap_core::policy::atomics::Support;
use madcap_core::wire::{Counter, Guid, Lid, PhysicalState, PortNumber, PortState};
use madcap_model::Reason;

use super::HostGap;
use super::adapter::{Adapter, Port, PortRate, Registers};
use super::pci::{Address, Device, Tree};
use super::selftest::{Loopback, Memory, Obstacle, Request};

/// A speed code and a width.
type Link = (u8, u8);

/// Each adapter's name, address, rate and what it is there to show.
const ADAPTERS: [(&str, &str, &str, &str); 9] = [
    ("mlx5_0", "01:00.0", "200 Gb/sec (4X HDR)", "healthy"),
    ("mlx5_1", "02:00.0", "400 Gb/sec (4X NDR)", "in a slow slot"),
    ("mlx5_2", "05:00.0", "200 Gb/sec (4X HDR)", "behind a badly trained switch"),
    ("mlx5_3", "06:00.0", "100 Gb/sec (4X EDR)", "slow, perhaps only while idle"),
    ("mlx5_4", "01:00.2", "200 Gb/sec (4X HDR)", "a virtual function"),
    ("mlx5_5", "80:00.0", "100 Gb/sec (4X EDR)", "passed through to a virtual machine"),
    ("mlx5_6", "07:00.0", "100 Gb/sec (4X EDR)", "adds wrongly"),
    ("mthca0", "08:01.0", "10 Gb/sec (4X)", "on PCI-X, and without fetch-and-add"),
    ("siw0", "", "25 Gb/sec (1X EDR)", "in software, and without atomics"),
];

pub fn adapters() -> Vec<Adapter> {
    let adapter = |((name, address, rate, story), index): ((&str, &str, &str, &str), u16)| {
        let (guid, is_software) =
            (Guid(0x0200_0005_0000_0000 | u64::from(index) << 4), address.is_empty());
        let layer = if is_software { "Ethernet" } else { "InfiniBand" };
        let count = |&counter: &Counter| {
            (counter, Ok(if counter.is_error() { 0 } else { 1_000_000 * u64::from(index) }))
        };
        let port = Port {
            number: PortNumber(1),
            registers: Registers {
                rate: Some(rate.into()),
                link_layer: Some(layer.into()),
                lid: Some(if is_software { 0 } else { index.into() }),
                lmc: Some(0),
                manager: Some((!is_software).into()),
                capability_mask: Some(0x0001_0048),
                guid: Some(guid),
            },
            link_layer: Some(layer.into()),
            state: Ok(PortState::ACTIVE),
            physical_state: Some(PhysicalState::LINK_UP),
            rate: PortRate::parse(rate, !is_software).ok_or(HostGap::Skipped(Reason::NoFile)),
            guid: (!is_software).then_some(guid),
            lid: (!is_software).then_some(Lid(index)),
            counters: if is_software {
                Err(HostGap::Skipped(Reason::NoFile))
            } else {
                Ok(Counter::INFINIBAND.iter().map(count).collect())
            },
        };
        Adapter {
            name: name.into(),
            model: Some("simulated".into()),
            cache: None,
            node_type: Some(if is_software { 4 } else { 1 }),
            revision: Some("0x0".into()),
            firmware: Some("1.0.0".into()),
            description: Some(story.into()),
            node_guid: Some(guid),
            system_guid: Some(guid),
            ports: Ok(vec![port]),
            pci: address.parse().map_err(|_| HostGap::Skipped(Reason::NoPciDevice)),
            is_subfunction: false,
        }
    };
    ADAPTERS.into_iter().zip(1..).map(adapter).collect()
}

pub fn tree() -> Tree {
    use PortType as Type;
    // Address, type, the bus behind it, what it can do, and how it runs.
    let functions: [(&str, Type, u8, Link, Link); 14] = [
        ("00:01.0", Type::ROOT_PORT, 1, (4, 16), (4, 16)),
        ("01:00.0", Type::ENDPOINT, 0, (4, 16), (4, 16)),
        ("01:00.2", Type::ENDPOINT, 0, (4, 16), (0, 0)),
        ("00:02.0", Type::ROOT_PORT, 2, (4, 16), (4, 16)),
        ("02:00.0", Type::ENDPOINT, 0, (5, 16), (4, 16)),
        ("00:03.0", Type::ROOT_PORT, 3, (4, 16), (4, 4)),
        ("03:00.0", Type::UPSTREAM_PORT, 4, (4, 16), (4, 4)),
        ("04:00.0", Type::DOWNSTREAM_PORT, 5, (4, 16), (4, 16)),
        ("05:00.0", Type::ENDPOINT, 0, (4, 16), (4, 16)),
        ("00:04.0", Type::ROOT_PORT, 6, (4, 16), (1, 16)),
        ("06:00.0", Type::ENDPOINT, 0, (3, 16), (1, 16)),
        ("00:05.0", Type::ROOT_PORT, 7, (4, 16), (3, 16)),
        ("07:00.0", Type::ENDPOINT, 0, (3, 16), (3, 16)),
        ("80:00.0", Type::ENDPOINT, 0, (4, 16), (3, 16)),
    ];
    let mut tree = Tree::default();
    for (address, port_type, bus, capable, running) in functions {
        let mut space = header(bus);
        let mut aer = Aer::default();
        if port_type == Type::UPSTREAM_PORT {
            aer.correctable = CorrectableErrors::RECEIVER | CorrectableErrors::BAD_TLP;
        }
        let fits = express(port_type, capable, running)
            .encode(&mut space[0x40..])
            .and(aer.encode(&mut space[0x100..]));
        fits.expect("the space has room");
        let mut device = Device::new(at(address), &space, HostGap::Skipped(Reason::ShortDump));
        device.physical = (running == (0, 0)).then(|| at("01:00.0"));
        tree.add(device);
    }
    let (mut secondary, mut status) = (PcixSecondaryStatus::default(), PcixStatus::default());
    secondary.set_mode(BusMode::MHZ_100);
    status.set_is_64_bit(true);
    status.set_can_133_mhz(true);
    for (address, bus, pcix) in [
        ("00:06.0", 8, Pcix::Bridge(secondary, status)),
        ("08:01.0", 0, Pcix::Device(PcixCommand::default(), status)),
    ] {
        let mut space = header(bus);
        pcix.encode(&mut space[0x40..]).expect("the space has room");
        tree.add(Device::new(at(address), &space, HostGap::Skipped(Reason::ShortDump)));
    }
    tree
}

fn at(address: &str) -> Address {
    address.parse().expect("the demo's addresses are valid")
}

/// That of an InfiniBand controller, or with a bus behind it that of a bridge.
fn header(secondary_bus: u8) -> [u8; 4096] {
    let mut space = [0; 4096];
    let (class, layout) = if secondary_bus == 0 { (0x0207_u16, 0) } else { (0x0604, 1) };
    space[..4].copy_from_slice(&[0xB3, 0x15, layout, 0]);
    space[0x0A..0x0C].copy_from_slice(&class.to_le_bytes());
    (space[0x06], space[0x0E], space[0x19], space[0x34]) = (0x10, layout, secondary_bus, 0x40);
    space
}

fn express(port_type: PortType, capable: Link, running: Link) -> Express {
    let (mut express, mut second) = (Express::default(), Express2::default());
    express.flags.set_version(2);
    express.flags.set_port_type(port_type);
    express.link_capabilities.set_max_speed(LinkSpeed(capable.0));
    express.link_capabilities.set_max_width(capable.1);
    express.link_status.set_speed(LinkSpeed(running.0));
    express.link_status.set_width(running.1);
    match port_type {
        PortType::ROOT_PORT => second
            .device_capabilities
            .set_completes_atomics(AtomicSizes::BITS_32 | AtomicSizes::BITS_64),
        PortType::ENDPOINT => second.device_control.set_requests_atomics(true),
        _ => second.device_capabilities.set_routes_atomics(port_type == PortType::UPSTREAM_PORT),
    }
    express.second = Some(second);
    express
}

struct Simulated {
    support: Support,
    /// It adds the two halves of a word apart.
    loses_the_carry: bool,
}

pub fn connect(name: &str) -> Result<Box<dyn Loopback>, Obstacle> {
    let mut support = Support::from_verbs(u32::from(name != "siw0"));
    if name == "mthca0" {
        support.fetch_and_add = None;
    }
    Ok(Box::new(Simulated { support, loses_the_carry: name == "mlx5_6" }))
}

impl Loopback for Simulated {
    fn support(&self) -> Support {
        self.support
    }

    fn perform(
        &mut self,
        request: Request,
        Memory { local, remote }: Memory,
        _: Duration,
    ) -> Result<Memory, String> {
        let stored = match request {
            Request::Write => return Ok(Memory { local, remote: local }),
            Request::Read => remote,
            Request::CompareAndSwap { compare, swap } => {
                if remote == compare {
                    swap
                } else {
                    remote
                }
            }
            Request::FetchAndAdd { add } => {
                let (_, carries) = (remote as u32).overflowing_add(add as u32);
                remote
                    .wrapping_add(add)
                    .wrapping_sub(u64::from(carries && self.loses_the_carry) << 32)
            }
        };
        Ok(Memory { local: remote, remote: stored })
    }
}
