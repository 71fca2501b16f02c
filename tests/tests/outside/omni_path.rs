//! Omni-Path's layouts, against the headers of `libopamgt-dev` and against tshark.

use std::collections::BTreeSet;
use std::fmt::Write;

use madcap_core::wire::omni_path::*;
use madcap_core::wire::{Attribute, AttributeId, Class, Field, Layout, Method, PortNumber};
use madcap_tests::{Scratch, run};
use zerocopy::{FromBytes, IntoBytes};

use crate::compile;
use crate::wireshark::{assert_well_formed, dissected, mads, number, ours};

/// Each structure, with the members that are not named as our fields are.
const STRUCTURES: [(&str, usize, &[Field], &str); 4] = [
    (
        "STL_SM_INFO",
        size_of::<SmInfo>(),
        SmInfo::FIELDS,
        "GUID=PortGUID Priority=u.s.Priority ElevatedPriority=u.s.ElevatedPriority
         InitialPriority=u.s.InitialPriority SMState=u.s.SMStateCurrent",
    ),
    ("STL_NODE_INFO", size_of::<NodeInfo>(), NodeInfo::FIELDS, "LocalPortNum=u1.s.LocalPortNum VendorID=u1.s.VendorID"),
    (
        "STL_SWITCH_INFO",
        size_of::<SwitchInfo>(),
        SwitchInfo::FIELDS,
        "LifeTimeValue=u1.s.LifeTimeValue PortStateChange=u1.s.PortStateChange EnhancedPort0=u2.s.EnhancedPort0
         AdaptiveRoutingEnable=AdaptiveRouting.s.Enable CapabilityMask=CapabilityMask.AsReg16",
    ),
    (
        "STL_PORT_INFO",
        size_of::<PortInfo>(),
        PortInfo::FIELDS,
        "VLCap=VL.s2.Cap NeighborNormal=PortStates.s.NeighborNormal PortState=PortStates.s.PortState
         OfflineDisabledReason=PortStates.s.OfflineDisabledReason LMC=s1.LMC MTUCap=MTU.Cap
         PortPhysicalState=PortStates.s.PortPhysicalState PortType=PortPhysConfig.s.PortType
         M_KeyProtectBits=s1.M_KeyProtectBits MasterSMSL=s2.MasterSMSL RespTimeValue=Resp.TimeValue
         LinkInitReason=s3.LinkInitReason OperationalVL=s4.OperationalVL
         M_KeyViolations=Violations.M_Key P_KeyViolations=Violations.P_Key Q_KeyViolations=Violations.Q_Key
         LinkSpeedSupported=LinkSpeed.Supported LinkSpeedEnabled=LinkSpeed.Enabled
         LinkSpeedActive=LinkSpeed.Active LinkWidthSupported=LinkWidth.Supported
         LinkWidthEnabled=LinkWidth.Enabled LinkWidthActive=LinkWidth.Active
         LinkWidthDowngradeSupported=LinkWidthDowngrade.Supported
         LinkWidthDowngradeEnabled=LinkWidthDowngrade.Enabled
         LinkWidthDowngradeTxActive=LinkWidthDowngrade.TxActive
         LinkWidthDowngradeRxActive=LinkWidthDowngrade.RxActive
         CapabilityMask=CapabilityMask.AsReg32 CapabilityMask3=CapabilityMask3.AsReg16
         NeighborMTUVL0=NeighborMTU[0].s.VL0_to_MTU
         MgmtAllowed=PortNeighborMode.MgmtAllowed NeighborNodeType=PortNeighborMode.NeighborNodeType",
    ),
];

/// `offsetof` cannot take a bit field. So this has gcc lay the structures out in wire order, fills
/// one member, and prints the first bit that is set and how many are.
const PROBE: &str = r#"
#include <stdio.h>
#include <string.h>
#include <endian.h>
#undef __BYTE_ORDER
#define __BYTE_ORDER __BIG_ENDIAN
#pragma scalar_storage_order big-endian
#include <opamgt/iba/stl_sm_types.h>
static void show(const unsigned char *bytes, int size) {
    int first = -1, count = 0;
    for (int bit = 8 * size - 1; bit >= 0; bit--)
        if (bytes[bit / 8] & 0x80 >> bit % 8) first = bit, count++;
    printf(" %d %d of %d\n", first, count, size);
}
#define probe(type, member) { type it; memset(&it, 0, sizeof it); it.member--; \
    printf(#member); show((void *)&it, sizeof it); }
"#;

/// Our fields that tshark names otherwise, when case and punctuation are left aside.
const RENAMED: &str =
    "ClassPortInfo:CapabilityMask=CapMask CapabilityMask2=CapMask2 MasterSMSL=MasterSML
    PortRcvFECN=PortRecvFECN PortRcvBECN=PortRecvBECN SwPortVLCongestion=VLSwCongestion
    ErrorPortCounters:PortVLXmitDiscards=PortVLXmitDiscards EnhancedPort0=EnhancedPortZero
    SwitchInfo:CapabilityMask=SwitchCapabilityMask LinearForwardingTable:LID=Port
    MulticastForwardingTable:LID=PortMask";

/// A reply of each attribute, with seeded bytes wherever any value is allowed.
fn replies() -> Vec<Mad> {
    let mut random = fastrand::Rng::with_seed(29);
    let mut bytes = |size| Vec::from_iter((0..size).map(|_| random.u8(1..)));
    let reply = |class, id, modifier, data: &[u8]| {
        let mut mad = match class {
            Class::SUBNET_DIRECTED => {
                Mad::directed(&"0,1,5".parse().unwrap(), Method::GET_RESPONSE, id, modifier)
            }
            _ => Mad::request(class, Method::GET_RESPONSE, id, modifier),
        };
        mad.append(data).unwrap();
        mad.append(&vec![0; data.len().next_multiple_of(8) - data.len()]).unwrap();
        mad
    };
    let mut all = Vec::new();
    for class in [Class::SUBNET, Class::SUBNET_DIRECTED].repeat(4) {
        all.extend([
            reply(class, NodeInfo::ID, 0, &bytes(44)),
            reply(class, SwitchInfo::ID, 0, &bytes(84)),
            reply(class, SmInfo::ID, 0, &bytes(26)),
            reply(class, PortInfo::ID, 1 << 24 | 7, &bytes(242)),
            reply(class, AttributeId::LINEAR_FORWARDING_TABLE, 2 << 24 | 3, &bytes(128)),
            reply(class, AttributeId::MULTICAST_FORWARDING_TABLE, 1 << 24 | 3, &bytes(64)),
        ]);
    }
    let lanes = 1 << 15 | 1 << 2;
    let mut status = bytes(216 + 2 * 112);
    PortStatus::mut_from_prefix(&mut status).unwrap().0.set_lanes(lanes);
    let mut selection = PortSelection::default();
    selection.set_ports([3, 40].map(PortNumber).into_iter().collect());
    selection.set_lanes(lanes);
    let mut ports = |size: usize| {
        [selection.as_bytes(), &[3], &bytes(size - 1), &[40], &bytes(size - 1)].concat()
    };
    let (data, errors) = (ports(136 + 2 * 104), ports(96 + 2 * 8));
    all.extend([
        reply(Class::PERFORMANCE, ClassPortInfo::ID, 0, &bytes(80)),
        reply(Class::PERFORMANCE, PortStatus::ID, 1 << 24, &status),
        reply(
            Class::PERFORMANCE,
            ClearPortStatus::ID,
            1 << 24,
            &[&selection.as_bytes()[..32], &bytes(4)].concat(),
        ),
        reply(Class::PERFORMANCE, DataCounters::ID, 2 << 24, &data),
        reply(Class::PERFORMANCE, ErrorCounters::ID, 2 << 24, &errors),
    ]);
    all
}

/// A pcap file of ERF records, each a 9B packet from LID 2 to LID 1.
fn capture(mads: &[Mad]) -> Vec<u8> {
    let mut file =
        [0xA1B2_C3D4_u32, 0x0004_0002, 0, 0, 0xFFFF, 197].map(u32::to_le).as_bytes().to_vec();
    for mad in mads {
        let queue_pair = u32::from(!mad.header().class().is_subnet());
        let size = 28 + mad.as_ref().len() as u32 + 4;
        file.extend([0, 0, size + 16, size + 16, 0, 0].map(u32::to_le).as_bytes());
        let erf = [29 << 24 | 4 << 16 | (size + 16), size];
        let headers =
            [0xF002_0001, (size / 4) << 16 | 2, 0x6400_FFFF, queue_pair, 0, 0, queue_pair];
        file.extend(erf.into_iter().chain(headers).flat_map(u32::to_be_bytes));
        file.extend(mad.as_ref().iter().chain(&[0; 4]));
    }
    file
}

fn plain(name: &str) -> String {
    name.replace(['_', '.'], "").to_lowercase()
}

outside_tests! {
    fn subnet_attributes_match_the_c_headers() {
        let (mut program, mut expected) = (format!("{PROBE}int main(void) {{\n"), String::new());
        for (structure, size, fields, renamed) in STRUCTURES {
            for field in fields {
                let prefix = format!("{}=", field.name());
                let member = renamed.split_whitespace().find_map(|it| it.strip_prefix(&prefix)).unwrap_or(field.name());
                writeln!(program, "probe({structure}, {member})").unwrap();
                writeln!(expected, "{member} {} {} of {size}", field.bit_offset(), field.bit_width()).unwrap();
            }
        }
        let scratch = Scratch::default();
        let probe = compile(&scratch, &(program + "}\n"), "-w -I/usr/include/opamgt");
        let found = run(&mut scratch.command(probe)).exits(0).stdout;
        assert_eq!(found.lines().count(), expected.lines().count());
        assert_eq!(Vec::from_iter(found.lines().zip(expected.lines()).filter(|(a, b)| a != b)), []);
    }

    fn tshark_agrees_on_each_field() {
        let scratch = Scratch::default();
        scratch.write("made.pcap", capture(&replies()));
        assert_eq!(compare(&scratch, "made.pcap"), replies().len());
    }

    fn tshark_agrees_on_our_own_captures() {
        let scratch = Scratch::default();
        for command in ["scan --routes", "counters edge-2 --vls --clear", "query PortStatus 2", "query PortInfo 13"] {
            scratch.madcap(&format!("--sim opa-demo {command} --record run.pcap")).exits(0);
            assert!(compare(&scratch, "run.pcap") >= 4, "{command}");
        }
    }
}

/// Checks each field that `decode` finds in a capture against tshark. Returns the number of MADs.
fn compare(scratch: &Scratch, file: &str) -> usize {
    assert_well_formed(scratch, file);
    let (theirs, decoded) = (dissected(scratch, file, "opa"), mads(scratch, file));
    assert_eq!(theirs.len(), decoded.len());
    let mut differing = BTreeSet::new();
    for (theirs, mad) in theirs.iter().zip(&decoded) {
        assert_eq!(
            number(&theirs["mad.attributemodifier"][0]),
            mad["modifier"].as_u64().map(u128::from)
        );
        if let Some(route) = mad["route"].as_str().filter(|&route| route != "0") {
            let path = theirs["sm.dr.initialpath"][0].split(':').take(route.split(',').count());
            let path = path.map(|hop| u8::from_str_radix(hop, 16).unwrap().to_string());
            assert_eq!(Vec::from_iter(path).join(","), route);
        }
        let attribute = mad["attribute_name"].as_str().unwrap();
        // A field of several ports, lanes or LIDs is compared as the list of its values.
        let mut fields: Vec<_> = mad["fields"]
            .as_object()
            .unwrap()
            .iter()
            // tshark does not know the MTUs of the virtual lanes. The C headers do.
            .filter(|it| it.1["text"] != "hidden" && it.0 != "NeighborMTUVL0")
            .collect();
        fields.sort_by_key(|it| {
            Vec::from_iter(
                it.0.split(' ').skip(1).map(|word| number(word.trim_start_matches("VL"))),
            )
        });
        let stem = |name: &str| name.split(' ').next().unwrap().to_owned();
        for name in fields.iter().map(|it| stem(it.0)).collect::<BTreeSet<_>>() {
            let values = fields.iter().filter(|it| stem(it.0) == name).map(|it| ours(it.1));
            let renamed =
                [format!("{attribute}:{name}="), format!("{name}=")].into_iter().find_map(
                    |prefix| RENAMED.split_whitespace().find_map(|it| it.strip_prefix(&prefix)),
                );
            let wanted = plain(renamed.unwrap_or(&name.replace("PortVL", "VL")));
            let is_it = |their: &str| {
                !their.starts_with("mad.")
                    && their != "sm.lid"
                    && their.match_indices('.').any(|(at, _)| plain(&their[at..]) == wanted)
            };
            let found =
                theirs.iter().filter(|it| is_it(it.0)).min_by_key(|it| it.0.len()).map(|it| it.1);
            let text = &mad["fields"][&name]["text"];
            let agrees =
                found.is_some_and(|found| match (values.collect::<Option<Vec<_>>>(), &*name) {
                    (None, "PortSelectMask") => text.as_str().unwrap().replace(' ', "") == found[0],
                    (None, "NodeString") => *text == found[0],
                    (values, _) => {
                        values.is_some()
                            && values == found.iter().map(|text| number(text)).collect()
                    }
                });
            if !agrees {
                differing.insert(format!(
                    "{attribute}:{name}{}",
                    if found.is_none() { "?" } else { "" }
                ));
            }
        }
    }
    assert_eq!(Vec::from_iter(differing), [""; 0]);
    decoded.len()
}
