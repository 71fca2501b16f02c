//! A PCI function as JSON.

use madcap_core::pci::{AtomicSizes, Express, LinkSpeed};
use madcap_core::policy::atomics;
use madcap_core::policy::pcie::Verdict;
use madcap_local::ReadError;
use madcap_local::pci::{AtomicOps, Bus, Device, Hop, Tree, Uplink};
use madcap_model::Tagged;
use serde::Serialize;
use serde_json::{Value, json};

use super::uplink;

#[derive(Serialize)]
pub struct Function {
    address: Option<String>,
    name: Option<String>,
    vendor_id: Option<u16>,
    device_id: Option<u16>,
    class: Option<u16>,
    physical_function: Option<String>,
    bus: Tagged<Value, ReadError>,
    link: Option<Link>,
    path: Vec<Link>,
    reaches_root: bool,
    express: Tagged<Option<Value>, ReadError>,
    atomic_path: Option<Tagged<Value, ReadError>>,
    errors: Tagged<Value, ReadError>,
}

#[derive(Serialize)]
struct Link {
    from: Option<String>,
    to: Option<String>,
    speed: String,
    speed_gts: Option<f64>,
    width: u8,
    max_speed: String,
    max_speed_gts: Option<f64>,
    max_width: u8,
    usable_gbps: Option<f64>,
    verdict: &'static str,
    may_be_idle: bool,
    text: String,
}

pub fn function(tree: &Tree, it: &Uplink<'_>) -> Function {
    let address = |device: &Device| (!tree.lacks_addresses).then(|| device.address.to_string());
    let link = |hop: &Hop<'_>| Link {
        from: address(hop.device),
        to: hop.other.and_then(|other| address(other.0)),
        speed: hop.end.running.speed.to_string(),
        speed_gts: gigatransfers(hop.end.running.speed),
        width: hop.end.running.width,
        max_speed: hop.end.capable.speed.to_string(),
        max_speed_gts: gigatransfers(hop.end.capable.speed),
        max_width: hop.end.capable.width,
        usable_gbps: hop.end.running.usable_mbps().map(|mbps| f64::from(mbps) / 1000.0),
        verdict: match hop.verdict {
            Verdict::Full => "full",
            Verdict::Limited => "limited",
            Verdict::Degraded { .. } => "degraded",
            _ => "unknown",
        },
        may_be_idle: matches!(hop.verdict, Verdict::Degraded { may_be_idle: true, .. }),
        text: uplink::verdict(hop).1,
    };
    let header = it.device.header();
    let with_ids = header.filter(|header| header.vendor_id != u16::MAX);
    let names = |mask: String| {
        mask.split(' ').filter(|&name| name != "none").map(String::from).collect::<Vec<_>>()
    };
    let errors = it.physical.unwrap_or(it.device).aer();
    Function {
        address: address(it.device),
        name: it.device.name.clone(),
        vendor_id: with_ids.map(|header| header.vendor_id),
        device_id: with_ids.map(|header| header.device_id),
        class: it.device.class(),
        physical_function: it.physical.and_then(address),
        bus: Tagged::from(it.bus.as_ref().map(bus).map_err(Clone::clone)),
        link: it.link.as_ref().map(link),
        path: it.path.iter().map(link).collect(),
        reaches_root: it.reaches_root,
        express: Tagged::from(
            it.express
                .clone()
                .map(|found| found.map(|found| express(&found, it.physical.unwrap_or(it.device)))),
        ),
        atomic_path: it
            .atomic_ops
            .as_ref()
            .map(|path| Tagged::from(path.as_ref().map(atomic_path).map_err(Clone::clone))),
        errors: Tagged::from(errors.map(|aer| {
            json!({
                "uncorrectable": names(aer.uncorrectable.to_string()),
                "correctable": names(aer.correctable.to_string()),
            })
        })),
    }
}

fn gigatransfers(speed: LinkSpeed) -> Option<f64> {
    speed.megatransfers().map(|mega| f64::from(mega) / 1000.0)
}

fn bus(bus: &Bus) -> Value {
    match bus {
        Bus::Express => json!({ "type": "pcie" }),
        Bus::Conventional { max_mhz } => json!({ "type": "pci", "max_mhz": max_mhz }),
        Bus::Pcix { is_64_bit, max_mhz, running } => json!({
            "type": "pci-x",
            "max_mhz": max_mhz,
            "is_64_bit": is_64_bit,
            "mode": running.map(|mode| mode.to_string()),
        }),
    }
}

fn bits(sizes: AtomicSizes) -> Vec<u8> {
    let all =
        [(AtomicSizes::BITS_32, 32), (AtomicSizes::BITS_64, 64), (AtomicSizes::BITS_128, 128)];
    all.into_iter().filter(|size| sizes.contains(size.0)).map(|size| size.1).collect()
}

fn express(express: &Express, device: &Device) -> Value {
    let second = express.second.unwrap_or_default();
    json!({
        "version": express.flags.version(),
        "port_type": express.flags.port_type().to_string(),
        "max_payload": 128 << express.device_control.max_payload(),
        "max_payload_supported": 128 << express.device_capabilities.max_payload(),
        "max_read_request": 128 << express.device_control.max_read_request(),
        "flit_mode_supported": (!device.is_from_text).then(|| express.flags.supports_flit_mode()),
        "flit_mode_active": (!device.is_from_text).then(|| second.link_status.is_flit_mode()),
        "atomics": device.shows_atomics.then(|| json!({
            "completes": bits(second.device_capabilities.completes_atomics()),
            "routes": second.device_capabilities.routes_atomics(),
            "requests_enabled": atomics::is_requester(express),
            "egress_blocked": second.device_control.blocks_atomics(),
        })),
    })
}

fn atomic_path(path: &AtomicOps<'_>) -> Value {
    match path {
        AtomicOps::Open(sizes) => json!({ "verdict": "open", "sizes": bits(*sizes) }),
        AtomicOps::Blocked(at, why) => {
            json!({ "verdict": "blocked", "at": at.address.to_string(), "reason": uplink::obstacle(*why).0 })
        }
        AtomicOps::Unknown => json!({ "verdict": "unknown" }),
    }
}
