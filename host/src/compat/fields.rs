//! Attributes as libibmad prints them: `Name:....value`, one field to a line.

use std::fmt::Display;
use std::io::{self, Write};

use madcap_core::wire::{Field, Layout};

/// Stands for a value that did not arrive whole.
pub const NOT_READ: &str = "<not read>";

const PORT_MASK: &str = "- IsSM IsNoticeSupported IsTrapSupported IsOptionalIPDSupported IsAutomaticMigrationSupported \
    IsSLMappingSupported IsMKeyNVRAM IsPKeyNVRAM IsLedInfoSupported IsSMdisabled IsSystemImageGUIDsupported \
    IsPkeySwitchExternalPortTrapSupported - IsExtendedSpeedsSupported IsCapabilityMask2Supported \
    IsCommunicatonManagementSupported IsSNMPTunnelingSupported IsReinitSupported IsDeviceManagementSupported \
    IsVendorClassSupported IsDRNoticeSupported IsCapabilityMaskNoticeSupported IsBootManagementSupported \
    IsLinkRoundTripLatencySupported IsClientRegistrationSupported IsOtherLocalChangesNoticeSupported \
    IsLinkSpeedWidthPairsTableSupported IsVendorSpecificMadsTableSupported IsMcastPkeyTrapSuppressionSupported \
    IsMulticastFDBTopSupported IsHierarchyInfoSupported";
const PORT_MASK_2: &str = "IsSetNodeDescriptionSupported IsPortInfoExtendedSupported IsVirtualizationSupported \
    IsSwitchPortStateTableSupported IsLinkWidth2xSupported IsLinkSpeedHDRSupported IsMKeyProtectBitsExtSupported \
    IsEnhancedTrap128Supported IsPartitionTopSupported IsEnhancedQoSArbiterSupported IsLinkSpeedNDRSupported";

/// These are by bit.
const WIDTHS: &[&str] = &["1X", "4X", "8X", "12X", "2X"];
const SPEEDS: &[&str] = &["2.5 Gbps", "5.0 Gbps", "10.0 Gbps"];
const EXTENDED_SPEEDS: &[&str] = &["14.0625 Gbps", "25.78125 Gbps", "53.125 Gbps", "106.25 Gbps"];
const EXTENDED_SPEEDS_2: &[&str] = &["212.5 Gbps"];

pub fn line(out: &mut dyn Write, name: &str, value: impl Display) -> io::Result<()> {
    writeln!(out, "{:.<33}{value}", format!("{name}:"))
}

/// Prints the fields that `spec` lists. Each is `Ours`, or `Ours=Theirs` if the stock name differs,
/// and then `:style` unless it is a decimal number.
pub fn dump<A: Layout>(out: &mut dyn Write, attribute: &A, spec: &str) -> io::Result<()> {
    for word in spec.split_whitespace() {
        let (names, style) = word.split_once(':').unwrap_or((word, ""));
        let (ours, theirs) = names.split_once('=').unwrap_or((names, names));
        let field =
            A::FIELDS.iter().find(|field| field.name() == ours).expect("the spec names a field");
        line(out, theirs, text(field, attribute.as_bytes(), style))?;
    }
    Ok(())
}

fn text(field: &Field, data: &[u8], style: &str) -> String {
    match (style, field.number(data)) {
        ("unread", _) => NOT_READ.into(),
        ("hidden", _) => "<not displayed>".into(),
        ("bytes", _) | (_, None) => {
            hex::encode(&data[field.bit_offset() / 8..][..field.bit_width() / 8])
        }
        ("x", Some(value)) => hexadecimal(value, field.bit_width()),
        (style, Some(value)) => styled(style, value),
    }
}

pub fn hexadecimal(value: u64, bits: usize) -> String {
    format!("0x{value:0digits$x}", digits = 2 * bits.div_ceil(8))
}

pub fn styled(style: &str, value: u64) -> String {
    let by_code = |names: &str| {
        let name = names.split('|').nth(value as usize).filter(|name| !name.is_empty());
        name.map_or_else(
            || format!("?({value}){}", if style == "type" { "?" } else { "" }),
            Into::into,
        )
    };
    let one = |names: &[&str], none: Option<&str>| {
        let name = if value.is_power_of_two() {
            names.get(value.ilog2() as usize).copied()
        } else {
            none.filter(|_| value == 0)
        };
        name.map_or_else(|| format!("undefined ({value})"), Into::into)
    };
    let any = |names: &[&str]| {
        let set = names
            .iter()
            .enumerate()
            .filter(|(bit, _)| value >> bit & 1 != 0)
            .map(|it| it.1.to_string());
        let undefined =
            (value == 0 || value >> names.len() != 0).then(|| format!("undefined ({value})"));
        set.chain(undefined).collect::<Vec<_>>().join(" or ")
    };
    // A set of widths or speeds that the specification does not list.
    let extension = |names: &[&str], listed: &[u64]| {
        any(names)
            + if listed.contains(&value) || value >> names.len() != 0 {
                ""
            } else {
                " (IBA extension)"
            }
    };
    let mask = |names: &str| {
        let set = names
            .split_whitespace()
            .enumerate()
            .filter(|&(bit, name)| value >> bit & 1 != 0 && name != "-");
        set.fold(format!("{value:#x}"), |text, (_, name)| text + "\n\t\t\t\t" + name)
    };
    match style {
        "type" => by_code("|Channel Adapter|Switch|Router"),
        "state" => by_code("NoChange|Down|Initialize|Armed|Active"),
        "physical" => by_code(
            "NoChange|Sleep|Polling|Disabled|PortConfigurationTraining|LinkUp|LinkErrorRecovery|PhyTest",
        ),
        "default" => by_code("NoChange|Sleep|Polling"),
        "mtu" => by_code("|256|512|1024|2048|4096"),
        "lanes" => by_code("|VL0|VL0-1|VL0-3|VL0-7|VL0-14"),
        "lanes0" => by_code("No change|VL0|VL0-1|VL0-3|VL0-7|VL0-14"),
        "width" => one(WIDTHS, None),
        "widths" => any(WIDTHS),
        "widths+" => extension(WIDTHS, &[1, 3, 7, 11, 15, 17, 19, 23, 27, 31]),
        "speed" => one(SPEEDS, Some("Extended speed")),
        "speeds" => extension(SPEEDS, &[1, 3, 5, 7]),
        "fast" => one(EXTENDED_SPEEDS, Some("No Extended Speed")),
        "faster" => one(EXTENDED_SPEEDS_2, Some("No Extended Speed 2")),
        "fasts" if value == 30 => "Extended link speeds disabled".into(),
        "fasts" if value != 0 => any(EXTENDED_SPEEDS),
        "fasters" if value != 0 => any(EXTENDED_SPEEDS_2),
        "mask" => mask(PORT_MASK),
        "mask2" => mask(PORT_MASK_2),
        _ => value.to_string(),
    }
}
