//! Picking values out of the stock tools' output, without madcap's own parser.

use std::collections::{BTreeMap, BTreeSet};

use madcap_tests::items;
use serde_json::Value;

/// One line for each end of each link: its LID, port, GUID and rate, and the peer's GUID and port.
pub fn ends_in_ibnetdiscover(ports_report: &str) -> BTreeSet<String> {
    let lines = ports_report.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let linked = lines.filter(|words| words.get(6) == Some(&"-"));
    linked.map(|words| [1, 2, 3, 4, 5, 8, 9, 10].map(|index| words[index]).join(" ")).collect()
}

/// The same lines, from the JSON of a scan.
pub fn ends_in_scan(scan: &Value) -> BTreeSet<String> {
    let nodes: BTreeMap<_, _> =
        items(&scan["nodes"]).iter().map(|node| (node["guid"].as_str(), node)).collect();
    let name = |node: &Value, number: &Value| {
        let is_own = |port: &&Value| node["kind"] == "switch" || port["number"] == *number;
        let port = items(&node["ports"]).iter().find(is_own).unwrap();
        format!("{} {number} {}", port["lid"].as_u64().unwrap_or(0), port["guid"].as_str().unwrap())
    };
    let ports =
        nodes.values().flat_map(|node| items(&node["ports"]).iter().map(move |port| (node, port)));
    let ends = ports.filter_map(|(node, port)| {
        let (peer, rate) = (port["peer"].get("read")?, port["rate"]["read"].as_str().unwrap());
        Some(format!(
            "{} {rate} {}",
            name(node, &port["number"]),
            name(nodes[&peer["guid"].as_str()], &peer["port"])
        ))
    });
    ends.collect()
}

/// The `Name:....value` lines of `smpquery` and `perfquery`.
pub fn fields(output: &str) -> BTreeMap<&str, &str> {
    let pairs = output.lines().filter_map(|line| line.split_once(':'));
    pairs
        .filter(|pair| pair.1.starts_with('.'))
        .map(|(name, value)| (name, value.trim_start_matches('.')))
        .collect()
}

/// Each LID and port in the output of `ibroute -n`.
pub fn unicast(output: &str) -> Vec<(u64, u64)> {
    let entry = |line: &str| {
        let (lid, port) = line.strip_prefix("0x")?.split_once(' ')?;
        Some((u64::from_str_radix(lid, 16).ok()?, port.trim().parse().ok()?))
    };
    output.lines().filter_map(entry).collect()
}

/// Each LID with its ports in the output of `ibroute -M`, which has an `x` under each port.
pub fn multicast(output: &str) -> Vec<(u64, Vec<u64>)> {
    let port0_column =
        output.lines().find_map(|line| Some(line.find("Ports: ")? + "Ports: ".len())).unwrap();
    let entry = |line: &str| {
        let lid = u64::from_str_radix(line.strip_prefix("0x")?.get(..4)?, 16).ok()?;
        let marks = line.match_indices('x').skip(1);
        Some((lid, marks.map(|(column, _)| ((column - port0_column) / 2) as u64).collect()))
    };
    output.lines().filter_map(entry).collect()
}
