//! Our captures in tshark, and the files of Wireshark's tools in `decode`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use madcap_tests::{Ibsim, Run, Scratch, items, run};
use madcap_topology::fat_tree;
use serde_json::Value;

/// Each attribute that both know, and tshark's name for its fields.
const ATTRIBUTES: [(&str, &str); 8] = [
    ("NodeInfo", "nodeinfo"),
    ("SwitchInfo", "switchinfo"),
    ("PortInfo", "portinfo"),
    ("SMInfo", "sminfo"),
    ("Notice", "notice"),
    ("ClassPortInfo", "classportinfo"),
    ("PortCounters", "portcounters"),
    ("PortCountersExtended", "portcounters_ext"),
];

/// tshark's names that are not ours in small letters.
const RENAMED: [(&str, &str); 4] = [
    ("notice.producertypevendorid", "ProducerType"),
    ("notice.trapnumberdeviceid", "TrapNumber"),
    ("portinfo.guid", "GIDPrefix"),
    ("switchinfo.enhancedportzero", "EnhancedPort0"),
];

/// The record's header, ERF's, and the three of the packet.
const BEFORE_MAD: usize = 16 + 16 + 28;

fn tool(scratch: &Scratch, line: &str) -> Run {
    let mut words = line.split(' ');
    run(scratch.command(words.next().unwrap()).args(words)).exits(0)
}

pub fn assert_well_formed(scratch: &Scratch, file: &str) {
    let faults =
        tool(scratch, &format!("tshark -r {file} -Y _ws.malformed||_ws.expert.severity>=warning"));
    assert_eq!(faults.stdout, "");
}

pub fn mads(scratch: &Scratch, file: &str) -> Vec<Value> {
    items(&scratch.madcap(&format!("decode {file} --json")).exits(0).json()["mads"]).to_vec()
}

/// For each MAD, tshark's fields with all their values.
pub fn dissected(
    scratch: &Scratch,
    file: &str,
    protocol: &str,
) -> Vec<BTreeMap<String, Vec<String>>> {
    let text = tool(scratch, &format!("tshark -r {file} -Y {protocol}.mad.method -T pdml")).stdout;
    let fields = |packet: &str| {
        let mut fields = BTreeMap::<_, Vec<_>>::new();
        for field in packet.split(&format!("<field name=\"{protocol}.")).skip(1) {
            let quoted = |text: &str| text.split('"').next().unwrap().to_owned();
            fields.entry(quoted(field)).or_default().extend({
                let attribute = |name: &str| field.split(name).nth(1).map(quoted);
                // A list of ports stands only in the label.
                let label = || Some(attribute(" showname=\"")?.split_once(": ")?.1.to_owned());
                attribute(" show=\"").filter(|text| !text.is_empty()).or_else(label)
            });
        }
        fields
    };
    text.split("<packet>").skip(1).map(fields).collect()
}

pub fn number(text: &str) -> Option<u128> {
    match text.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16).ok(),
        None => {
            text.parse().ok().or_else(|| text.parse::<std::net::Ipv6Addr>().ok().map(u128::from))
        }
    }
}

pub fn ours(field: &Value) -> Option<u128> {
    field["number"].as_u64().map(u128::from).or_else(|| number(field["text"].as_str()?))
}

/// Gives every reply's attribute seeded bytes, so that no two fields agree by chance.
fn scramble(capture: &mut [u8], random: &mut fastrand::Rng) {
    let mut rest = &mut capture[24..];
    while !rest.is_empty() {
        let size = 16 + u32::from_ne_bytes(rest[8..12].try_into().unwrap()) as usize;
        let record;
        (record, rest) = rest.split_at_mut(size);
        if record[24] == 21 && record[BEFORE_MAD + 3] == 0x81 {
            let mad = &mut record[BEFORE_MAD..];
            let end = if mad[1] & 0x7F == 1 { 128 } else { 256 };
            mad[64..end].iter_mut().for_each(|byte| *byte = random.u8(1..));
            // No agent here was asked for a Notice, so each SMInfo stands in for one by turns.
            if mad[16..18] == [0, 0x20] && random.bool() {
                mad[17] = 2;
            }
        }
    }
}

outside_tests! {
    fn tshark_reads_our_captures_and_agrees_on_each_header() {
        let scratch = Scratch::default();
        scratch.madcap("--sim demo scan --routes --cc --record run.pcap");
        assert_well_formed(&scratch, "run.pcap");
        let (theirs, ours) = (dissected(&scratch, "run.pcap", "infiniband"), mads(&scratch, "run.pcap"));
        assert!(theirs.len() == ours.len() && ours.len() > 1000);
        for (theirs, ours) in theirs.iter().zip(&ours) {
            for (name, key) in [("lrh.slid", "source_lid"), ("lrh.dlid", "destination_lid"), ("mad.mgmtclass", "class"),
                ("mad.method", "method"), ("mad.attributeid", "attribute"), ("mad.attributemodifier", "modifier")] {
                assert_eq!(number(&theirs[name][0]), ours[key].as_u64().map(u128::from), "{name} of {ours}");
            }
            if let Some(text) = theirs.get("nodedescription.nodestring").filter(|_| ours["method"] == 0x81) {
                assert!(!text[0].is_ascii() || ours["fields"]["NodeString"]["text"] == text[0], "{text:?} in {ours}");
            }
        }
    }

    fn tshark_agrees_on_each_field_that_it_knows() {
        let (scratch, mut random) = (Scratch::default(), fastrand::Rng::with_seed(197));
        let mut all = Vec::new();
        let queries = ["SMInfo 0"; 8].into_iter().chain(["GUIDInfo", "P_KeyTable", "sl2vl 0,1 2", "vlarb 0,1 2", "mft 0,1"]);
        for command in queries.map(|it| format!("query {it}")).chain(["scan --routes".into()]) {
            scratch.madcap(&format!("--sim demo {command} --record part.pcap"));
            let part = fs::read(scratch.path().join("part.pcap")).unwrap();
            all.extend(&part[if all.is_empty() { 0 } else { 24 }..]);
        }
        scramble(&mut all, &mut random);
        scratch.write("all.pcap", all);

        let (mut compared, mut differing) = (BTreeSet::new(), BTreeSet::new());
        for (theirs, mad) in dissected(&scratch, "all.pcap", "infiniband").iter().zip(mads(&scratch, "all.pcap")) {
            if mad["method"] != 0x81 || mad["status"] != 0 {
                continue;
            }
            let Some(fields) = mad["fields"].as_object() else { continue };
            let attribute = mad["attribute_name"].as_str().unwrap();
            if let Some((_, prefix)) = ATTRIBUTES.iter().find(|it| it.0 == attribute) {
                for (name, values) in theirs {
                    let Some(short) = name.strip_prefix(&format!("{prefix}.")).filter(|it| !it.contains('.') && *it != "reserved") else { continue };
                    let short = RENAMED.iter().find(|it| it.0 == name).map_or(short, |it| it.1).replace('_', "");
                    let field = fields.iter().find(|it| it.0.replace('_', "").eq_ignore_ascii_case(&short)).map(|it| it.1);
                    if field.is_some_and(|field| field["text"] == "hidden") {
                        continue;
                    }
                    compared.insert(name.clone());
                    if field.and_then(ours).is_none_or(|value| Some(value) != number(&values[0])) {
                        differing.insert(name.clone());
                    }
                }
            } else if let Some((name, their_entries)) = table(attribute, theirs) {
                let mut entries: Vec<_> = fields.iter().filter_map(|(name, field)| Some((number(name.split_once(' ')?.1)?, field))).collect();
                entries.sort_by_key(|entry| entry.0);
                let entry = |field: &Value| ours(field).map_or_else(|| digits(field["text"].as_str().unwrap()), |it| vec![it]);
                compared.insert(name.into());
                // tshark shows only the first half of a multicast block.
                let shown = if name == "multicast" { 16 } else { usize::MAX };
                if entries.iter().flat_map(|it| entry(it.1)).take(shown).ne(their_entries) {
                    differing.insert(name.into());
                }
            }
        }
        assert_eq!(Vec::from_iter(differing), [""; 0]);
        assert!(compared.len() >= 140, "only these were compared: {compared:?}");
    }

    fn decode_reads_what_other_tools_wrote() {
        let scratch = Scratch::default();
        scratch.madcap("--sim fat-tree:2 scan --record run.pcap").exits(0);
        let fields = |file| Vec::from_iter(mads(&scratch, file).into_iter().map(|mad| (mad["header"].clone(), mad["fields"].clone())));
        let expected = fields("run.pcap");
        scratch.write("frame.txt", format!("0000 {}\n", "5a ".repeat(60)));
        tool(&scratch, "text2pcap frame.txt ethernet.pcapng");
        tool(&scratch, "mergecap -a -w mixed.pcapng ethernet.pcapng run.pcap");
        tool(&scratch, "editcap -F pcap run.pcap micro.pcap");
        scratch.write("tshark.txt", tool(&scratch, "tshark -r run.pcap -Y infiniband.mad -x").stdout);
        for file in ["mixed.pcapng", "micro.pcap", "tshark.txt"] {
            assert!(fields(file) == expected, "{file}");
        }
        scratch.madcap("decode mixed.pcapng").shows("passed over");

        let capture = fs::read(scratch.path().join("run.pcap")).unwrap();
        let start = capture.windows(4).position(|it| it == [1, 0x81, 1, 0x81]).unwrap();
        scratch.write("mad", &capture[start..start + 256]);
        for line in ["od -Ax -tx1z mad", "busybox hexdump -C mad", "busybox xxd mad", "busybox xxd -p mad"] {
            scratch.write("dump", tool(&scratch, line).stdout);
            assert_eq!(fields("dump"), expected[1..2], "{line}");
        }
    }

    fn a_lossy_scan_of_stock_ibsim_replays_to_the_same_snapshot() {
        let mut ibsim = Ibsim::of(&fat_tree(108).unwrap());
        ibsim.bring_up("");
        ibsim.console("Error \"S-0200000200020001\" 10");
        ibsim.console("Error \"H-0200000100000050\" 100");
        let live = ibsim.madcap("scan --routes --json --record run.pcap").exits(3).json();
        assert!(live["stats"]["timeouts"].as_u64().unwrap() > 4);
        assert_well_formed(&ibsim.scratch, "run.pcap");
        let replayed = ibsim.scratch.madcap("scan --routes --json --from run.pcap").exits(3).json();
        for key in live.as_object().unwrap().keys() {
            assert!(live[key] == replayed[key], "{key} differs");
        }

        let log = ibsim.stock("smpquery -ddd nodedesc -D 0,1");
        ibsim.scratch.write("log", log.stderr);
        ibsim.scratch.madcap("decode log").exits(0).shows("GetResp NodeDescription").shows("leaf-1").shows("Get NodeDescription");
    }
}

fn digits(text: &str) -> Vec<u128> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|word| word.parse().ok()).collect()
}

/// The numbers of a table's entries, as tshark has them.
fn table(
    attribute: &str,
    fields: &BTreeMap<String, Vec<String>>,
) -> Option<(&'static str, Vec<u128>)> {
    let column =
        |name: &str| fields[name].iter().map(|text| number(text).unwrap()).collect::<Vec<_>>();
    let pairs = |first, second| column(first).into_iter().zip(column(second));
    Some(match attribute {
        "GUIDInfo" => ("guids", column("switchinfo.guid")),
        "LinearForwardingTable" => ("linear", column("linearforwardingtable.port")),
        "MulticastForwardingTable" => ("multicast", column("multicastforwardingtable.portmask")),
        "P_KeyTable" => (
            "p_keys",
            pairs("p_keytable.membershiptype", "p_keytable.p_keybase")
                .map(|it| it.0 << 15 | it.1)
                .collect(),
        ),
        "SLtoVLMappingTable" => (
            "sl_to_vl",
            pairs("sltovlmappingtable.sltovlhighbits", "sltovlmappingtable.sltovllowbits")
                .flat_map(<[_; 2]>::from)
                .collect(),
        ),
        "VLArbitrationTable" => (
            "arbitration",
            pairs("vlarbitrationtable.vl", "vlarbitrationtable.weight")
                .flat_map(<[_; 2]>::from)
                .collect(),
        ),
        _ => return None,
    })
}
