//! The adapter's firmware and the C library judge a PCIe function as `madcap pci` does.

#![allow(unsafe_code, reason = "it calls the C interface")]

use std::collections::HashMap;
use std::ffi::c_void;

use embedded_hal::i2c::{self, ErrorKind, I2c, Operation};
use madcap_adapter::{Adapter, Uplink, UplinkError};
use madcap_c::*;
use madcap_core::agent::{CongestionAgent, PerformanceAgent, SubnetAgent};
use madcap_core::pci::{Function, PortType};
use madcap_core::policy::atomics::Path;
use madcap_core::policy::pcie::{End, Verdict};
use madcap_core::wire::{NodeDescription, NodeInfo, PortInfo, PortNumber};
use madcap_tests::{corpus, items};
use serde_json::Value;

use crate::pci::{behind_a_switch, from_text, function, in_slot, text_of};

/// A configuration space. Reads from `breaks_at` on fail.
struct Space {
    bytes: Vec<u8>,
    breaks_at: u16,
}

impl Space {
    fn register(&self, offset: u16) -> Option<[u8; 4]> {
        let bytes = self.bytes.get(offset.into()..).and_then(<[u8]>::first_chunk);
        (offset < self.breaks_at).then(|| bytes.copied().unwrap_or_default())
    }

    fn for_c(&self) -> madcap_pci_space {
        unsafe extern "C" fn read(space: *mut c_void, offset: u16, value: *mut u32) -> u8 {
            let Some(bytes) = unsafe { &*space.cast::<Space>() }.register(offset) else {
                return MADCAP_BUSY;
            };
            unsafe { value.write(u32::from_le_bytes(bytes)) };
            MADCAP_OK
        }
        madcap_pci_space { context: std::ptr::from_ref(self).cast_mut().cast(), read: Some(read) }
    }

    fn by_adapter(&self) -> Result<Uplink, UplinkError<ErrorKind>> {
        Adapter::new(NoChip, self).read_uplink()
    }

    fn by_c(&self, other: Option<&Self>) -> Result<madcap_pcie_link, madcap_result> {
        let (mut link, other) = (madcap_pcie_link::default(), other.map(Self::for_c));
        match unsafe { madcap_pcie_judge(&self.for_c(), other.as_ref(), &mut link) } {
            MADCAP_OK => Ok(link),
            error => Err(error),
        }
    }
}

impl i2c::ErrorType for &Space {
    type Error = ErrorKind;
}

impl I2c for &Space {
    fn transaction(&mut self, address: u8, work: &mut [Operation<'_>]) -> Result<(), ErrorKind> {
        let (0x51, [Operation::Write([high, low]), Operation::Read(bytes)]) = (address, work)
        else {
            panic!("not a read of a register");
        };
        let register = self.register(u16::from_be_bytes([*high, *low]));
        register.map(|register| bytes.copy_from_slice(&register)).ok_or(ErrorKind::Bus)
    }
}

struct NoChip;

impl SubnetAgent for NoChip {
    fn node_info(&self, _: PortNumber) -> NodeInfo {
        NodeInfo::default()
    }
    fn node_description(&self) -> NodeDescription {
        NodeDescription::default()
    }
    fn port_info(&self, _: PortNumber) -> PortInfo {
        PortInfo::default()
    }
    fn set_port_info(&mut self, _: PortNumber, _: &PortInfo) {}
}
impl PerformanceAgent for NoChip {}
impl CongestionAgent for NoChip {}

/// The functions of what `lspci -x` prints, by their whole address.
fn spaces(dump: &str) -> HashMap<String, Space> {
    let mut spaces = Vec::new();
    for (first, rest) in dump.lines().filter_map(|line| line.split_once(' ')) {
        if first.starts_with(char::is_alphanumeric) && first.contains('.') {
            let domain = if first.len() < 12 { "0000:" } else { "" };
            spaces.push((format!("{domain}{first}"), Space { bytes: vec![], breaks_at: 4096 }));
        } else if first.strip_suffix(':').is_some_and(|it| u16::from_str_radix(it, 16).is_ok()) {
            let bytes = rest.split_whitespace().map(|it| u8::from_str_radix(it, 16).unwrap());
            spaces.last_mut().unwrap().1.bytes.extend(bytes);
        }
    }
    spaces.into_iter().collect()
}

/// Returns how many links, and how many ways of AtomicOps, were compared.
fn compare(dump: &str) -> (usize, usize) {
    let (spaces, report) = (spaces(dump), from_text(dump, "--json").json());
    let at = |address: &Value| address.as_str().map(|address| &spaces[address]);
    let express = |space: &Space| Function::read(&space.bytes[..]).unwrap().express;
    let (mut links, mut ways) = (0, 0);
    for function in items(&report["functions"]) {
        let (own, link) = (at(&function["address"]).unwrap(), &function["link"]);
        if link.is_null() {
            assert!(own.by_adapter().is_err() && own.by_c(None).is_err(), "{function}");
            continue;
        }
        let other = at(&link["to"]);
        let (uplink, in_c) = (own.by_adapter().unwrap(), own.by_c(other).unwrap());
        let slot = other.and_then(|other| End::of(&express(other)?));
        let verdict = match uplink.verdict(slot.as_ref()) {
            Verdict::Full => ("full", MADCAP_PCIE_FULL),
            Verdict::Limited => ("limited", MADCAP_PCIE_LIMITED),
            Verdict::Degraded { .. } => ("degraded", MADCAP_PCIE_DEGRADED),
            _ => ("unknown", MADCAP_PCIE_UNKNOWN),
        };
        assert_eq!((link["verdict"].as_str().unwrap(), in_c.verdict), verdict, "{function}");
        assert_eq!(link["width"], in_c.running.width);
        assert_eq!(link["may_be_idle"], in_c.may_be_idle);
        let mbps = link["usable_gbps"].as_f64().map_or(0, |gbps| (gbps * 1000.0).round() as u32);
        assert_eq!(mbps, in_c.usable_mbps, "{function}");
        links += 1;

        let Some(expected) = function["atomic_path"]["read"]["verdict"].as_str() else { continue };
        let ends = items(&function["path"]).iter().flat_map(|hop| [&hop["from"], &hop["to"]]);
        let bridges: Vec<&Space> = ends.skip(1).filter_map(at).collect();
        let (for_c, mut way) =
            (bridges.iter().map(|it| it.for_c()).collect::<Vec<_>>(), Default::default());
        let result = unsafe {
            madcap_pcie_follow_atomics(&own.for_c(), for_c.as_ptr(), for_c.len() as u8, &mut way)
        };
        assert_eq!((result, way.may_send), (MADCAP_OK, uplink.may_send_atomics));
        let found = ["unknown", "open"].get(usize::from(way.path)).unwrap_or(&"blocked");
        assert_eq!(*found, expected, "{function}");
        if let Some(path) = uplink.atomics_path(bridges.iter().map(|it| express(it))) {
            assert_eq!(matches!(path, Path::Open(_)), expected == "open");
        }
        ways += 1;
    }
    (links, ways)
}

#[test]
fn every_verdict_is_the_same_in_all_three() {
    for (slot, card, now) in [(4, 4, 4), (4, 5, 4), (4, 4, 2), (9, 9, 9)] {
        assert_eq!(compare(&in_slot((slot, 16), (card, 16), (now, 16))).0, 2);
    }
    for (index, offset, byte) in [(0, 0, 0xB3), (2, 0x64, 0), (1, 0x68, 0x80), (0, 0x65, 0)] {
        let mut functions = behind_a_switch((4, 4));
        functions[index].1[offset] = byte;
        assert!(matches!(compare(&text_of(&functions)), (4, 1..)));
    }
}

#[test]
fn a_bus_that_fails_gives_its_error_and_no_verdict() {
    for breaks_at in [0, 0x34, 0x40, 0x50, 0x68] {
        let space = Space { bytes: function(PortType::ENDPOINT, 0, (4, 16), (4, 16)), breaks_at };
        assert_eq!(space.by_adapter(), Err(UplinkError::Bus(ErrorKind::Bus)));
        assert_eq!(space.by_c(None).err(), Some(MADCAP_BUSY));
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: MADCAP_CORPUS is not set")]
fn every_real_function_is_judged_the_same_in_all_three() {
    let files = std::fs::read_dir(corpus("pci")).unwrap();
    let counts = files.map(|it| compare(&std::fs::read_to_string(it.unwrap().path()).unwrap()));
    assert_eq!(counts.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1)), (24, 10));
}
