//! Faults of the port that madcap sends from.

use madcap_tests::items;

use crate::{codes, tree};

#[test]
fn a_local_port_that_is_down_is_named_as_the_cause() {
    let fabric = tree("subnet_manager = 'host-20'\nports = [{ node = 'host-1', state = 'Down' }]");
    for command in ["scan -o saved.json", "links", "counters", "routes"] {
        fabric.sim(command).exits(3).shows("the local port is down");
    }
    for source in ["--sim scenario.toml", "--from saved.json"] {
        let check =
            fabric.madcap(&format!("{source} check")).exits(3).shows("the local port is down");
        check.never("subnet manager has configured").never("Start a subnet manager");
    }
    for target in ["5", "host-5", "0,1"] {
        fabric.sim(&format!("counters {target}")).exits(3).says("the local port is down");
    }
}

#[test]
fn a_local_cable_that_is_pulled_at_any_moment_blames_no_switch() {
    for fabric in ["infiniband", "omni-path"] {
        let pulled = |outages: &str| {
            let rest = format!(
                "fabric = '{fabric}'\nports = [{{ node = 'host-1', outages = [{outages}] }}]"
            );
            tree(&rest).sim("check --json")
        };
        let end = pulled("").exits(0).json()["stats"]["microseconds"].as_u64().unwrap();
        for time in (5..end - 20).step_by(end as usize / 15) {
            let report = pulled(&format!("['{time}us', '1h']")).exits(3).json();
            assert!(codes(&report).is_empty() && report["complete"] == false);
            for failure in items(&report["failed"]) {
                assert_eq!(failure["cause"], "local_port_down", "at {time} µs");
            }
            assert!(
                report["stats"]["microseconds"].as_u64() < Some(3_000_000),
                "it does not wait for each"
            );
        }
    }
}

#[test]
fn a_virtual_function_says_that_it_cannot_send_smps() {
    let fabric = tree("nodes = [{ node = 'host-1', profile = 'virtual-function' }]");
    let live = fabric.sim("scan --record run.pcap").exits(2).never("M_Key");
    let live = live.says("virtual function, which cannot send").says("physical function");
    assert_eq!(fabric.madcap("scan --from run.pcap").exits(2).stderr, live.stderr);
    fabric.sim("perfquery 2 1").exits(0).shows("PortXmitData");
}
