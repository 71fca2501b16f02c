//! The offset and width of every field, against libibmad and OpenSM's header.

use std::fmt::Write;
use std::mem::offset_of;

use madcap_core::wire::*;
use madcap_tests::{Scratch, run};

use crate::compile;

const NAMES: &str = include_str!("../../data/layouts.txt");
const TESTING_PAGE: &str = include_str!("../../../docs/testing.md");

macro_rules! layouts {
    ($($layout:ty),*) => { [$((<$layout>::NAME, <$layout>::FIELDS)),*] };
}

const LAYOUTS: [(&str, &[Field]); 34] = layouts![
    Header,
    SmpHeader,
    NodeDescription,
    NodeInfo,
    SwitchInfo,
    PortInfo,
    PortInfoExtended,
    VendorPortInfo,
    SmInfo,
    Notice,
    LinkStateTrap,
    LocalChangeTrap,
    BadKeyTrap,
    PortErrorTrap,
    SystemGuidTrap,
    BadPacketKeyTrap,
    SwitchPKeyTrap,
    ClassPortInfo,
    PortCounters,
    PortCountersExtended,
    CongestionHeader,
    CongestionInfo,
    CongestionKeyInfo,
    SwitchCongestionSetting,
    PortCongestion,
    AdapterCongestionSetting,
    ServiceLevelCongestion,
    ControlTableBlock,
    InjectionDelay,
    Timestamp,
    SwitchCongestionLog,
    SwitchCongestionEvent,
    AdapterCongestionLog,
    AdapterCongestionEvent
];

/// Prints the first bit and the width of a field, found by trying which bits change its value.
const LIBIBMAD_PROBE: &str = r#"
#include <infiniband/mad.h>
#include <string.h>
static void probe(enum MAD_FIELDS field) {
    int first = -1, last = -1;
    for (int bit = 0; bit < 4096; bit++) {
        uint8_t buffer[512] = {0}, value[256] = {0}, zero[256] = {0};
        buffer[bit / 8] = 0x80 >> bit % 8;
        mad_decode_field(buffer, field, value);
        if (memcmp(value, zero, sizeof value)) last = bit, first = first < 0 ? bit : first;
    }
    printf("%d %d\n", first, last - first + 1);
}
"#;

const OPENSM_PROBE: &str = r#"
#include <iba/ib_types.h>
#include <stddef.h>
#include <stdio.h>
#define probe(type, member) printf("%zu %zu\n", 8 * offsetof(type, member), 8 * sizeof(((type *)0)->member))
"#;

/// A place where another program should, or is known not to, have one of our fields.
struct Claim {
    ours: String,
    place: (usize, usize),
    theirs: String,
    is_known_bug: bool,
}

/// The claims about libibmad, those about OpenSM, and the fields that neither confirms.
fn claims() -> (Vec<Claim>, Vec<Claim>, Vec<&'static str>) {
    let (mut libibmad, mut opensm, mut unconfirmed) = (Vec::new(), Vec::new(), Vec::new());
    for (layout, fields) in LAYOUTS {
        let section =
            NAMES.split("\n\n").find_map(|section| section.strip_prefix(&format!("{layout}:")));
        let mut words =
            section.unwrap_or_else(|| panic!("layouts.txt lacks {layout}")).split_whitespace();
        let (prefix, start) =
            (words.next().unwrap(), words.next().unwrap().parse::<usize>().unwrap());
        let pairs: Vec<_> = words.map(|word| word.split_once('=').unwrap()).collect();
        assert!(
            pairs.iter().map(|pair| pair.0).eq(fields.iter().map(Field::name)),
            "layouts.txt must list each field of {layout}"
        );
        for (field, theirs) in fields
            .iter()
            .zip(pairs)
            .flat_map(|(field, pair)| pair.1.split('+').map(move |it| (field, it)))
        {
            let claim = |name: String| Claim {
                ours: format!("{layout}:{}", field.name()),
                place: (start + field.bit_offset(), field.bit_width()),
                theirs: name,
                is_known_bug: theirs.starts_with('!'),
            };
            match (theirs.trim_start_matches('!'), theirs.strip_prefix('/')) {
                ("?", _) => unconfirmed.push(field.name()),
                (member, _) if member.contains('.') => {
                    opensm.push(claim(member.replacen('.', ", ", 1)))
                }
                (_, Some(name)) => libibmad.push(claim(format!("IB_{name}_F"))),
                (name, None) => libibmad.push(claim(format!("IB_{prefix}{name}_F"))),
            }
        }
    }
    (libibmad, opensm, unconfirmed)
}

fn output_of(
    prelude: &str,
    statements: impl Iterator<Item = String>,
    options: &str,
) -> Vec<String> {
    let scratch = Scratch::default();
    let source = statements
        .fold(format!("{prelude}int main(void) {{\n"), |source, it| source + &it + ";\n")
        + "}\n";
    let output = run(&mut scratch.command(compile(&scratch, &source, options))).exits(0).stdout;
    output.lines().map(str::to_owned).collect()
}

fn check(claims: &[Claim], prelude: &str, options: &str) {
    let places =
        output_of(prelude, claims.iter().map(|claim| format!("probe({})", claim.theirs)), options);
    assert_eq!(places.len(), claims.len());
    let mut wrong = String::new();
    for (Claim { ours, place: (offset, width), theirs, is_known_bug }, found) in
        claims.iter().zip(places)
    {
        if (found == format!("{offset} {width}")) == *is_known_bug {
            writeln!(wrong, "{ours} is at {offset} {width}, {theirs} at {found}; listed as their bug: {is_known_bug}").unwrap();
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn the_docs_name_each_field_that_no_outside_program_confirms() {
    let missing: Vec<_> = claims()
        .2
        .into_iter()
        .filter(|name| !TESTING_PAGE.contains(&format!("`{name}`")))
        .collect();
    assert_eq!(missing, [""; 0]);
}

outside_tests! {
    fn fields_lie_where_libibmad_has_them() {
        let mut claims = claims().0;
        let bits = |bytes: usize| 8 * bytes;
        let others = [("IB_DRSMP_PATH_F", bits(offset_of!(Smp, initial_path)), 512), ("IB_DRSMP_RPATH_F", bits(offset_of!(Smp, return_path)), 512)];
        claims.extend(others.map(|(theirs, offset, width)| Claim { ours: "Smp".into(), place: (offset, width), theirs: theirs.into(), is_known_bug: false }));
        check(&claims, LIBIBMAD_PROBE, "-libmad");
    }

    fn fields_that_libibmad_lacks_lie_where_opensm_has_them() {
        check(&claims().1, OPENSM_PROBE, "-I/usr/include/infiniband");
    }

    fn the_bits_that_gates_test_are_opensm_s() {
        let bits = [
            (CapabilityMask::TRAP.0, "cl_ntoh32(IB_PORT_CAP_HAS_TRAP)"),
            (CapabilityMask::M_KEY_NVRAM.0, "cl_ntoh32(IB_PORT_CAP_HAS_NV_MKEY)"),
            (CapabilityMask::CAPABILITY_MASK_NOTICE.0, "cl_ntoh32(IB_PORT_CAP_HAS_CAP_NTC)"),
            (CapabilityMask::OTHER_LOCAL_CHANGES_NOTICE.0, "cl_ntoh32(IB_PORT_CAP_HAS_OTHER_LOCAL_CHANGES_NTC)"),
            (CapabilityMask::IS_SM.0, "cl_ntoh32(IB_PORT_CAP_IS_SM)"),
            (CapabilityMask::NOTICE.0, "cl_ntoh32(IB_PORT_CAP_HAS_NOTICE)"),
            (CapabilityMask::SL_MAPPING.0, "cl_ntoh32(IB_PORT_CAP_HAS_SL_MAP)"),
            (CapabilityMask::SM_DISABLED.0, "cl_ntoh32(IB_PORT_CAP_SM_DISAB)"),
            (CapabilityMask::EXTENDED_SPEEDS.0, "cl_ntoh32(IB_PORT_CAP_HAS_EXT_SPEEDS)"),
            (CapabilityMask::CAPABILITY_MASK_2.0, "cl_ntoh32(IB_PORT_CAP_HAS_CAP_MASK2)"),
            (CapabilityMask::MULTICAST_FDB_TOP.0, "cl_ntoh32(IB_PORT_CAP_HAS_MCAST_FDB_TOP)"),
            (CapabilityMask2::PORT_INFO_EXTENDED.0.into(), "cl_ntoh16(IB_PORT_CAP2_IS_PORT_INFO_EXT_SUPPORTED)"),
            (CapabilityMask2::WIDTH_2X.0.into(), "cl_ntoh16(IB_PORT_CAP2_IS_LINK_WIDTH_2X_SUPPORTED)"),
            (CapabilityMask2::HDR.0.into(), "cl_ntoh16(IB_PORT_CAP2_IS_LINK_SPEED_HDR_SUPPORTED)"),
            (PerformanceMask::ALL_PORT_SELECT.0.into(), "cl_ntoh16(IB_PM_ALL_PORT_SELECT)"),
            (PerformanceMask::EXTENDED_WIDTH.0.into(), "cl_ntoh16(IB_PM_EXT_WIDTH_SUPPORTED)"),
            (PerformanceMask::EXTENDED_WIDTH_NO_IETF.0.into(), "cl_ntoh16(IB_PM_EXT_WIDTH_NOIETF_SUP)"),
            (PerformanceMask::XMIT_WAIT.0.into(), "cl_ntoh16(IB_PM_PC_XMIT_WAIT_SUP)"),
            (PerformanceMask::QP1_DROPPED.0.into(), "cl_ntoh16(IB_PM_IS_QP1_DROP_SUP)"),
            (PerformanceMask2::ADDITIONAL_EXTENDED.0, "cl_ntoh32(IB_PM_IS_ADDL_PORT_CTRS_EXT_SUP)"),
            (AttributeId::SM_INFO.0.into(), "cl_ntoh16(IB_MAD_ATTR_SM_INFO)"),
            (AttributeId::NOTICE.0.into(), "cl_ntoh16(IB_MAD_ATTR_NOTICE)"),
            (Status::BUSY.0.into(), "cl_ntoh16(IB_MAD_STATUS_BUSY)"),
            (Status::REDIRECT.0.into(), "cl_ntoh16(IB_MAD_STATUS_REDIRECT)"),
        ];
        let statements = bits.iter().map(|bit| format!("printf(\"%u\\n\", {})", bit.1));
        assert_eq!(output_of(OPENSM_PROBE, statements, "-I/usr/include/infiniband"), bits.map(|bit| bit.0.to_string()));
    }
}
