//! A function's way to the root, in words.

use madcap_core::pci::{AtomicSizes, CorrectableErrors, Express, UncorrectableErrors};
use madcap_core::policy::atomics::{self, Obstacle};
use madcap_core::policy::pcie::Verdict;
use madcap_local::HostGap;
use madcap_local::pci::{Address, AtomicOps, Bus, Hop, Tree, Uplink};
use madcap_model::Reason;

use super::{Notes, Sheet, gbps};
use crate::render::out::Tone;

pub fn verdict(hop: &Hop<'_>) -> (Tone, String) {
    match (hop.verdict, &hop.other) {
        (Verdict::Full, _) => (Tone::Plain, "full".into()),
        (Verdict::Limited, Some((_, other))) => {
            let by = if hop.faces_down { "the device" } else { "the slot" };
            (Tone::Plain, format!("limited by {by}, which can do {}", other.capable))
        }
        (Verdict::Degraded { expected, may_be_idle }, _) => {
            let (tone, why) = match hop.held_at() {
                Some(speed) => (
                    Tone::Warning,
                    format!("; its target speed is set to {speed}, by firmware or to save power"),
                ),
                None if may_be_idle => (
                    Tone::Warning,
                    "; it may have slowed to save power, so look again under load".into(),
                ),
                None => (Tone::Failed, String::new()),
            };
            (tone, format!("degraded: both ends can do {expected}{why}"))
        }
        _ if hop.is_down => (Tone::Skipped, "unknown: it shows no link".into()),
        _ if !hop.end.running.is_known() || !hop.end.capable.is_known() => {
            (Tone::Skipped, "unknown: a speed or width is not defined".into())
        }
        _ => (Tone::Skipped, "unknown: the other end is not visible".into()),
    }
}

/// The bus, with how it runs and what the function could do.
pub fn bus(uplink: &Uplink<'_>) -> Result<[String; 3], HostGap> {
    Ok(match (uplink.bus.as_ref().map_err(Clone::clone)?, &uplink.link) {
        (Bus::Express, Some(hop)) if hop.is_down => {
            ["PCIe".into(), String::new(), hop.end.capable.to_string()]
        }
        (Bus::Express, Some(hop)) => {
            ["PCIe".into(), hop.end.running.to_string(), hop.end.capable.to_string()]
        }
        (Bus::Express, None) => ["PCIe".into(), String::new(), String::new()],
        (Bus::Pcix { is_64_bit, max_mhz, running }, _) => {
            let lines = if *is_64_bit { 64 } else { 32 };
            [
                "PCI-X".into(),
                running.map(|mode| mode.to_string()).unwrap_or_default(),
                format!("{max_mhz} MHz, {lines}-bit"),
            ]
        }
        (Bus::Conventional { max_mhz }, _) => {
            ["PCI".into(), String::new(), format!("{max_mhz} MHz")]
        }
    })
}

pub fn describe(sheet: &mut Sheet, tree: &Tree, uplink: &Uplink<'_>) {
    if let Some(parent) = uplink.physical {
        sheet.add(
            "Parent",
            Tone::Plain,
            format!("{}; this virtual function uses that device's PCIe link", parent.address),
        );
    }
    match bus(uplink) {
        Err(unread) => sheet.add_unread("Uplink", &unread),
        Ok([kind, _, capable]) if capable.is_empty() => sheet.add(
            "Uplink",
            Tone::Plain,
            format!("{kind}, built into the root complex, so without a link"),
        ),
        Ok([kind, running, capable]) if running.is_empty() => {
            let why = if uplink.link.is_some() {
                "it shows no link"
            } else {
                "its current clock speed cannot be read"
            };
            sheet.add("Uplink", Tone::Plain, format!("{kind}, capable of {capable}; {why}"));
        }
        Ok([kind, running, capable]) => sheet.add(
            "Uplink",
            Tone::Plain,
            format!("{kind} running at {running}, capable of {capable}"),
        ),
    }
    let downward = uplink.link.iter().filter(|hop| hop.faces_down);
    for hop in downward.chain(&uplink.path) {
        let (tone, verdict) = verdict(hop);
        let own = if tree.lacks_addresses {
            "this function".into()
        } else {
            hop.device.address.to_string()
        };
        let other = hop.other.map(|other| format!(" to {}", other.0.address)).unwrap_or_default();
        let rate = hop
            .end
            .running
            .usable_mbps()
            .filter(|_| !hop.is_down)
            .map(|mbps| format!(" {}, {},", hop.end.running, gbps(mbps)))
            .unwrap_or_default();
        sheet.add("Hop", tone, format!("{own}{other}:{rate} {verdict}"));
    }
    if !uplink.path.is_empty() && !uplink.reaches_root {
        sheet.add("Hop", Tone::Skipped, "no root port is visible, so more hops may follow");
    }
    if let Ok(Some(express)) = &uplink.express {
        sheet.add("Settings", Tone::Plain, settings(express));
        if uplink.device.shows_atomics {
            atomic_ops(sheet, uplink, express);
        }
    }
    for device in [uplink.physical.unwrap_or(uplink.device)].iter().chain(&uplink.bridges) {
        let Ok(aer) = device.aer() else { continue };
        let place = if tree.lacks_addresses { "it".into() } else { device.address.to_string() };
        if aer.uncorrectable != UncorrectableErrors(0) {
            sheet.add(
                "Errors",
                Tone::Warning,
                format!("{place} has recorded uncorrectable {}", aer.uncorrectable),
            );
        }
        if aer.correctable != CorrectableErrors(0) {
            sheet.add(
                "Errors",
                Tone::Plain,
                format!("{place} has recorded correctable {}", aer.correctable),
            );
        }
    }
}

fn settings(express: &Express) -> String {
    let control = express.device_control;
    let is_flit_mode = express.second.is_some_and(|second| second.link_status.is_flit_mode());
    let flit = if is_flit_mode { ", flit mode" } else { "" };
    format!(
        "payload {} bytes of {}, reads up to {} bytes{flit}",
        128 << control.max_payload(),
        128 << express.device_capabilities.max_payload(),
        128 << control.max_read_request()
    )
}

fn atomic_ops(sheet: &mut Sheet, uplink: &Uplink<'_>, express: &Express) {
    const LABEL: &str = "PCIe atomics";
    let enabled = atomics::is_requester(express);
    let requests = if enabled { "requests are enabled" } else { "requests are not enabled" };
    match &uplink.atomic_ops {
        Some(Ok(AtomicOps::Open(sizes))) => {
            sheet.add(LABEL, Tone::Plain, format!("{requests}; the root port completes {sizes}"))
        }
        Some(Ok(AtomicOps::Blocked(bridge, obstacle))) => {
            let tone = if enabled { Tone::Warning } else { Tone::Plain };
            sheet.add(
                LABEL,
                tone,
                format!(
                    "{requests}; blocked at {}, which {}",
                    bridge.address,
                    self::obstacle(*obstacle).1
                ),
            );
        }
        Some(Ok(AtomicOps::Unknown)) => sheet.add(
            LABEL,
            Tone::Skipped,
            format!("{requests}; the path is unknown, since no root port is visible"),
        ),
        Some(Err(unread)) => sheet.add_unread(LABEL, unread),
        None => {
            let abilities = express.second.unwrap_or_default().device_capabilities;
            let routes =
                if abilities.routes_atomics() { "routes them" } else { "does not route them" };
            let sizes = abilities.completes_atomics();
            sheet.add(
                LABEL,
                Tone::Plain,
                if sizes == AtomicSizes(0) {
                    routes.into()
                } else {
                    format!("{routes}; completes {sizes}")
                },
            );
        }
    }
}

/// Its code and its text.
pub fn obstacle(obstacle: Obstacle) -> (&'static str, &'static str) {
    match obstacle {
        Obstacle::EgressBlocked => ("egress_blocked", "is set to block them"),
        Obstacle::NotCompleted => ("not_completed", "cannot complete them"),
        _ => ("not_routed", "does not route them"),
    }
}

pub fn note(notes: &mut Notes, tree: &Tree, uplink: &Uplink<'_>) {
    let place = |address: Address| {
        if tree.lacks_addresses { "the function".into() } else { address.to_string() }
    };
    for (device, failure) in uplink.failures() {
        notes.add::<()>("configuration", place(device.address), &Err(failure));
    }
    let judged = uplink.physical.unwrap_or(uplink.device);
    if judged.failure().is_none() {
        let hidden = if judged.rests_on_link_files() {
            "atomics, errors and settings"
        } else {
            "capabilities"
        };
        notes.add(hidden, place(judged.address), &uplink.express);
        if judged.aer() == Err(HostGap::Skipped(Reason::NoExtendedSpace)) {
            notes.add("errors", place(judged.address), &judged.aer());
        }
    }
}
