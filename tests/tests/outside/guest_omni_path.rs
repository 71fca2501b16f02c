//! `opasmaquery` and `opapmaquery` judge madcap and its simulator, over a real kernel.

use std::collections::BTreeMap;
use std::fmt::Write;

use madcap_tests::{Guest, Ibsim, Scratch, items, madcap, wait_for};
use serde_json::Value;

use crate::guest_adapters::links;

const DEMO_TOPOLOGY: &str = include_str!("../../../firmware-sim/fabric/demo/opa-demo.net");

/// Each counter by our name, and by those of `opapmaquery`. They are in the order of the clear bits
/// in its help, from bit 31 down.
const COUNTERS: [(&str, &[&str]); 27] = [
    ("PortXmitData", &["Xmit Data"]),
    ("PortRcvData", &["Rcv Data"]),
    ("PortXmitPkts", &["Xmit Pkts"]),
    ("PortRcvPkts", &["Rcv Pkts"]),
    ("PortMulticastXmitPkts", &["MC Xmt Pkts", "MC Xmit Pkts"]),
    ("PortMulticastRcvPkts", &["MC Rcv Pkts"]),
    ("PortXmitWait", &["Xmit Wait"]),
    ("SwPortCongestion", &["Congestion Discards"]),
    ("PortRcvFECN", &["Rcv FECN"]),
    ("PortRcvBECN", &["Rcv BECN"]),
    ("PortXmitTimeCong", &["Xmit Time Congestion", "Xmit Time Cong"]),
    ("PortXmitWastedBW", &["Xmit Wasted BW"]),
    ("PortXmitWaitData", &["Xmit Wait Data"]),
    ("PortRcvBubble", &["Rcv Bubble"]),
    ("PortMarkFECN", &["Mark FECN"]),
    ("PortRcvConstraintErrors", &["Rcv Constraint", "Rcv Constraint Errors"]),
    ("PortRcvSwitchRelayErrors", &["Rcv Sw Relay Err", "Rcv Switch Relay"]),
    ("PortXmitDiscards", &["Xmit Discards"]),
    ("PortXmitConstraintErrors", &["Xmit Constraint", "Xmit Constraint Errors"]),
    ("PortRcvRemotePhysicalErrors", &["Rcv Rmt Phys Err", "Rcv Rmt Phys. Errors"]),
    ("LocalLinkIntegrityErrors", &["Local Link Integ Err", "Local Link Integrity"]),
    ("PortRcvErrors", &["Rcv Errors"]),
    ("ExcessiveBufferOverrunErrors", &["Exc. Buffer Overrun"]),
    ("FMConfigErrors", &["FM Config Errors"]),
    ("LinkErrorRecoveryCounter", &["Link Error Recovery"]),
    ("LinkDownedCounter", &["Link Downed"]),
    ("UncorrectableErrors", &["Uncorrectable Errors"]),
];
const QUALITIES: [&str; 5] = ["bad", "poor", "good", "very good", "excellent"];

/// Our fields whose names are not the end of theirs.
const RENAMED: [(&str, &str); 9] = [
    ("VLCap", "VL.s2.Cap"),
    ("M_KeyViolations", "Violations.M_Key"),
    ("P_KeyViolations", "Violations.P_Key"),
    ("Q_KeyViolations", "Violations.Q_Key"),
    ("NeighborMTUVL0", "MTUActive[00].STL_VL_TO_MTU.s.VL0_to_MTU"),
    ("NeighborNodeType", "PortNeighborMode.NeighborNodeType (0=FI,1=SW,>1=Unknown)"),
    ("AdaptiveRoutingEnable", "AdaptiveRouting.s.Enable"),
    ("CapabilityMask", "CapabilityMask.AsReg"),
    ("CapabilityMask3", "CapabilityMask3.AsReg"),
];
/// We hide the key, and they leave out the capacity.
const NOT_COMPARED: [&str; 2] = ["M_Key", "LinearFDBCap"];

type Counters = BTreeMap<String, u64>;

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
        .ok()
}

fn lid_of(scan: &Value, name: &str) -> u64 {
    let node = items(&scan["nodes"]).iter().find(|node| node["description"] == name).unwrap();
    node["ports"][0]["lid"].as_u64().unwrap()
}

#[track_caller]
fn fields_agree(guest: &Guest, attribute: &str, their_name: &str, lid: u64, port: Option<u8>) {
    let [ours, theirs] =
        port.map_or_else(Default::default, |port| [port.to_string(), format!("-m {port}")]);
    let answer = guest.sh(&format!("madcap query {attribute} {lid} {ours} --json")).exits(0).json();
    let shown = guest.output(&format!("opasmaquery -g -o {their_name} -l {lid} {theirs}"));
    let lines = shown.lines().filter_map(|line| line.split_once(" : "));
    let theirs: Vec<(&str, &str)> =
        lines.map(|(name, value)| (name.trim().trim_end_matches('.'), value)).collect();
    let fields = answer["answers"][0]["fields"]["read"].as_object().unwrap();
    for (name, field) in fields.iter().filter(|field| !NOT_COMPARED.contains(&field.0.as_str())) {
        let is_it = |theirs: &str| match RENAMED.iter().find(|pair| pair.0 == name) {
            Some(pair) => theirs.starts_with(pair.1),
            None => theirs.replace('.', "") == *name || theirs.rsplit('.').next() == Some(name),
        };
        let found = theirs
            .iter()
            .find(|line| is_it(line.0))
            .unwrap_or_else(|| panic!("no {name} in {shown}"));
        let ours = field["number"].as_u64().or_else(|| number(field["text"].as_str()?));
        let theirs = match found.1 {
            "FI" => 1,
            "SW" => 2,
            text => number(text).unwrap_or_else(|| panic!("{found:?}")),
        };
        assert_eq!(Some(theirs), ours, "{attribute} {name} at LID {lid}");
    }
}

/// Returns the routes that both have read: unicast ones, and each port of each group.
#[track_caller]
fn tables_agree(guest: &Guest, lid: u64) -> [Vec<(u64, u64)>; 2] {
    let ours = |option: &str, key: &str| {
        guest.sh(&format!("madcap routes {lid} {option} --json")).exits(0).json()["switches"][0]
            [key]
            .take()
    };
    let route = |lid: &Value, port: &Value| (lid.as_u64().unwrap(), port.as_u64().unwrap());
    let unicast: Vec<_> =
        items(&ours("", "unicast")).iter().map(|it| route(&it["lid"], &it["port"])).collect();
    let groups = ours("--multicast", "multicast");
    let multicast: Vec<_> = (items(&groups).iter())
        .flat_map(|group| items(&group["ports"]).iter().map(|port| route(&group["lid"], port)))
        .collect();

    let (mut their_unicast, mut their_multicast, mut first_port) = (Vec::new(), Vec::new(), 0);
    for line in guest
        .output(&format!("opasmaquery -l {lid} -o linfdb; opasmaquery -l {lid} -o mcfdb"))
        .lines()
    {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["LID", lid, "->", "Port", port] => {
                their_unicast.push((number(lid).unwrap(), number(port).unwrap()))
            }
            ["Position", _, "(ports", range] => {
                first_port = number(range.split('-').next().unwrap()).unwrap()
            }
            ["LID", lid, "->", "PortMask", mask] => {
                let bits = (0..64).filter(|bit| number(mask).unwrap() >> bit & 1 == 1);
                their_multicast.extend(bits.map(|bit| (number(lid).unwrap(), first_port + bit)));
            }
            _ => {}
        }
    }
    their_multicast.sort();
    assert_eq!(unicast, their_unicast);
    assert_eq!(multicast, their_multicast);
    [unicast, multicast]
}

/// The counters in what `opapmaquery` printed about one port or one virtual lane, by our names.
fn their_counters(shown: &str) -> Counters {
    let counter = |line: &str| {
        let (label, value) = line.trim().split_once("  ")?;
        let name = COUNTERS.iter().find(|counter| counter.1.contains(&label))?.0;
        // Data is shown as "12 MB (1500000 Flits)".
        Some((name.to_owned(), number(value.rsplit('(').next()?.split_whitespace().next()?)?))
    };
    shown.lines().filter_map(counter).collect()
}

fn their_port(guest: &Guest, lid: u64, port: usize) -> Counters {
    their_counters(&guest.output(&format!("opapmaquery -o getportstatus -l {lid} -m {port}")))
}

fn our_counters(reading: &Value) -> Counters {
    serde_json::from_value(reading["values"].clone()).unwrap()
}

fn our_ports(guest: &Guest, target: &str) -> Vec<Value> {
    let read = guest.sh(&format!("madcap counters {target} --json")).exits(0).json();
    items(&read["ports"]).iter().map(|port| port["counters"]["read"].clone()).collect()
}

/// Other values for each counter and port, which fill both halves of the wide ones.
fn preset(port: usize) -> Counters {
    let value = |index: usize| match (index as u64 + 1, port as u64) {
        (27, port) => 100 + port,
        (count @ 25.., port) => count << 20 | port,
        (count, port) => count << 40 | count << 20 | port,
    };
    COUNTERS
        .iter()
        .enumerate()
        .map(|(index, counter)| (counter.0.to_owned(), value(index)))
        .collect()
}

/// `opa-demo`'s cabling and a switch of 130 ports, with counters and with routes far into its tables.
fn wide_fabric() -> Scratch {
    let mut scenario = String::from(
        "fabric = 'omni-path'\ntopology = 'wide.net'\n\
        nodes = [{ node = 'wide', linear_fdb_top = 4100, multicast_fdb_top = 0xC123 }]\n",
    );
    let routes = [
        (63, "1"),
        (64, "2"),
        (1900, "129"),
        (4100, "4"),
        (0xF000_0007_u32, "1, 63"),
        (0xF000_0008, "64"),
        (0xF000_0123, "2, 127, 128, 130"),
    ];
    for (lid, ports) in routes {
        writeln!(scenario, "[[routes]]\nnode = 'wide'\nlid = {lid}\nports = [{ports}]").unwrap();
    }
    for port in 1..=30 {
        let values: Vec<String> =
            preset(port).iter().map(|(name, value)| format!("{name} = {value}")).collect();
        writeln!(
            scenario,
            "[[ports]]\nnode = 'edge-1'\nport = {port}\ncounters = {{ {} }}",
            values.join(", ")
        )
        .unwrap();
    }
    for (port, quality) in (1..).zip(QUALITIES) {
        writeln!(scenario, "[[ports]]\nnode = 'edge-1'\nport = {port}\nlink_quality = '{quality}'")
            .unwrap();
    }
    let scratch = Scratch::with_scenario(&scenario);
    scratch
        .write("wide.net", format!("{DEMO_TOPOLOGY}\nSwitch 130 \"wide\"\n[130] \"core-1\"[24]\n"));
    scratch
}

fn each_counter_has_its_place_in_each_attribute(guest: &Guest, lid: u64) {
    let ours = our_ports(guest, &lid.to_string());
    (1..=30).for_each(|port| assert_eq!(our_counters(&ours[port]), preset(port), "port {port}"));
    for (port, quality) in (1..).zip(QUALITIES) {
        let shown = guest.output(&format!("opapmaquery -o getportstatus -l {lid} -m {port}"));
        assert_eq!(their_counters(&shown), preset(port));
        assert!(
            shown.to_lowercase().contains(&format!("({})", quality.replace(' ', ""))),
            "{shown}"
        );
        assert_eq!(
            ours[port]["omni_path"]["link_quality"].as_str().unwrap().replace('_', " "),
            quality
        );
    }

    // Fourteen ports fill a reply of data counters almost to its 2,048 bytes.
    let mut theirs = vec![Counters::new(); 14];
    for kind in ["getdatacounters", "geterrorcounters"] {
        let shown = guest.output(&format!("opapmaquery -o {kind} -l {lid} -n 0x7ffe"));
        for (counters, record) in theirs.iter_mut().zip(shown.split("Port Number").skip(1)) {
            counters.extend(their_counters(record));
        }
    }
    assert_eq!(theirs, (1..=14).map(preset).collect::<Vec<_>>());

    let shown = guest.output(&format!("opapmaquery -o getportstatus -l {lid} -m 7 -w 1"));
    let lane = our_counters(
        &our_ports(guest, &format!("{lid} 7 --vls"))[0]["omni_path"]["vls"][0]["counters"],
    );
    assert!(
        lane.len() == 14 && lane.iter().all(|(name, value)| preset(7)[name] == *value),
        "{lane:?}"
    );
    assert_eq!(their_counters(shown.split_once("VL Number").unwrap().1), lane);
}

fn each_of_their_clear_bits_clears_one_of_our_counters(guest: &Guest, lid: u64) {
    let clear = |port: usize| {
        format!(
            "opapmaquery -o clearportstatus -l {lid} -n {:#x} -e {:#x}\n",
            1 << port,
            1_u32 << (32 - port)
        )
    };
    guest.output(&(1..=27).map(clear).collect::<String>());
    let ours = our_ports(guest, &lid.to_string());
    for (port, (name, _)) in (1..).zip(COUNTERS) {
        let mut left = preset(port);
        left.insert(name.to_owned(), 0);
        assert_eq!(our_counters(&ours[port]), left, "after clearing {name}");
    }
}

fn our_clear_leaves_them_zeros_on_that_port_alone(guest: &Guest, lid: u64) {
    guest.output(&format!("madcap counters {lid} 29 --clear"));
    assert_eq!(their_port(guest, lid, 29), preset(29).into_keys().map(|name| (name, 0)).collect());
    for port in [28, 30] {
        assert_eq!(their_port(guest, lid, port), preset(port));
    }
}

outside_tests! {
    fn omni_path_s_tools_read_opa_demo_as_madcap_does() {
        let guest = Guest::boot(Scratch::default(), "opa-demo");
        let scan = guest.sh("madcap scan --json").exits(0).json();
        assert_eq!(links(&scan), links(&madcap("--sim opa-demo scan --json").json()));
        let lid = |name| lid_of(&scan, name);
        for name in ["fm01 hfi1_0", "oss01 hfi1_0", "core-2"] {
            fields_agree(&guest, "NodeInfo", "nodeinfo", lid(name), None);
            assert_eq!(guest.output(&format!("opasmaquery -o nodedesc -l {}", lid(name))), name);
        }
        // The manager's port, a slow one, a port 0, a downgraded one and one without a cable.
        for (name, port) in [("fm01 hfi1_0", 1), ("oss01 hfi1_0", 1), ("edge-1", 0), ("edge-1", 46), ("edge-1", 20)] {
            fields_agree(&guest, "PortInfo", "portinfo", lid(name), Some(port));
        }
        guest.sh(&format!("opasmaquery -o portinfo -l {}", lid("oss01 hfi1_0"))).shows("LinkSpeed Act: 12.5Gb En: 12.5Gb,25Gb");
        guest.sh(&format!("opasmaquery -o portinfo -l {} -m 46", lid("edge-1"))).shows("ActTx: 3 Rx: 4");
        for name in ["edge-1", "edge-2", "core-1", "core-2"] {
            fields_agree(&guest, "SwitchInfo", "swinfo", lid(name), None);
            let [unicast, multicast] = tables_agree(&guest, lid(name));
            assert_eq!((unicast.len(), multicast.is_empty()), (16, name == "core-2"));
        }
        // A route that is directed all the way, and one that begins by LID.
        assert_eq!(guest.output("opasmaquery -o nodedesc 1 45"), "core-1");
        assert_eq!(guest.output(&format!("opasmaquery -o nodedesc -l {} 47", lid("edge-2"))), "core-2");

        // These counters keep rising, so theirs must lie between two readings of ours.
        for (name, port) in [("edge-2", 3), ("cn03 hfi1_0", 1)] {
            let read = || our_counters(&our_ports(&guest, &format!("{} {port}", lid(name)))[0]);
            let (before, theirs, after) = (read(), their_port(&guest, lid(name), port), read());
            assert!(before != after && theirs.len() == 27);
            assert!(theirs.iter().all(|(name, value)| (before[name]..=after[name]).contains(value)), "{before:?} {theirs:?} {after:?}");
        }
    }

    fn they_agree_on_each_counter_clear_bit_and_block_of_a_table() {
        let guest = Guest::boot(wide_fabric(), "scenario.toml");
        let scan = guest.sh("madcap scan --json").exits(0).json();
        let [unicast, multicast] = tables_agree(&guest, lid_of(&scan, "wide"));
        assert!(unicast.ends_with(&[(63, 1), (64, 2), (1900, 129), (4100, 4)]), "{unicast:?}");
        let groups = [(7, 1), (7, 63), (8, 64), (0x123, 2), (0x123, 127), (0x123, 128), (0x123, 130)];
        assert_eq!(multicast, groups.map(|(group, port)| (0xF000_0000 + group, port)));

        let edge = lid_of(&scan, "edge-1");
        each_counter_has_its_place_in_each_attribute(&guest, edge);
        each_of_their_clear_bits_clears_one_of_our_counters(&guest, edge);
        our_clear_leaves_them_zeros_on_that_port_alone(&guest, edge);
    }

    fn a_program_under_ibsim_run_is_refused_with_the_reason() {
        let sim = Ibsim::serve(Scratch::default(), "opa-demo");
        assert_ne!(sim.stock("ibnetdiscover").status, Some(0));
        wait_for("the reason", || sim.scratch.read("serve.log").contains("Omni-Path, whose MADs do not fit ibsim-run"));
    }
}
