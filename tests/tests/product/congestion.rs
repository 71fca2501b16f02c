//! `cc` and `cc set`.

use std::time::Duration;

use madcap_core::wire::*;
use madcap_fabric::{Fabric, Packet, Scenario};
use madcap_tests::{Run, Scratch, items};
use serde_json::{Value, json};
use zerocopy::IntoBytes;

use crate::{named, net, tree};

const EDGES: [u8; 6] = [0, 31, 32, 47, 48, 254];

/// A switch of 254 ports with LID 2, whose port 0 has a setting too.
fn large(size: u8, rest: &str) -> Scratch {
    net(
        "Hca 1 \"host\"\n[1] \"big\"[1]\n\nSwitch 254 \"big\"\n",
        &format!(
            "nodes = [{{ node = 'big', cc_block = {size}, enhanced_port0 = true, advertise = ['EnhancedPort0CC'] }}]\n{rest}"
        ),
    )
}

fn settings(run: Run) -> Value {
    run.exits(0).json()["agents"][0]["congestion"]["read"].take()
}

fn sets(run: &Run) -> Vec<(String, u32)> {
    run.sent()
        .into_iter()
        .filter(|mad| mad.method == "Set")
        .map(|mad| (mad.attribute, mad.modifier))
        .collect()
}

#[test]
fn the_agent_has_each_port_at_its_place_in_both_block_sizes() {
    for size in [32, 48] {
        let rules = EDGES.map(|port| format!("[[ports]]\nnode = 'big'\nport = {port}\ncongestion = {{ threshold = 9, packet_size = {port} }}\n"));
        let scratch = large(size, &rules.concat());
        let mut fabric =
            Fabric::new(Scenario::load(&scratch.path().join("scenario.toml")).unwrap()).unwrap();
        let mut ask = |method, block: u8, fill| {
            let mut mad = Mad::request(Class::CONGESTION, method, AttributeId(0x15), block.into());
            mad.as_mut_bytes()[64..].fill(fill);
            fabric
                .send(Duration::ZERO, fabric.attachment(), Packet::new(Lid(2), 1, mad))
                .unwrap()
                .packet
                .mad
        };
        for port in EDGES {
            let start = 64 + 4 * usize::from(port % size);
            assert_eq!(
                ask(Method::GET, port / size, 0).as_bytes()[start..start + 4],
                [0x89, port, 0, 0],
                "port {port} of {size}"
            );
        }
        let (last, in_use) = (254 / size, 4 * usize::from(254 % size + 1));
        let reply = ask(Method::SET, last, 0x81);
        let (ports, beyond) = reply.as_bytes()[64..].split_at(in_use);
        assert!(ports.iter().all(|&byte| byte == 0x81) && beyond.iter().all(|&byte| byte == 0));
        assert_eq!(ask(Method::GET, last + 1, 0).header.status(), Status::BAD_VALUE);

        let whole = settings(scratch.sim(&format!("cc big --cc-block {size} --json")));
        assert_eq!(items(&whole["ports"]).len(), 255);
        let valid =
            items(&whole["ports"]).iter().filter(|it| it["setting"]["read"]["valid"] == true);
        assert_eq!(
            valid
                .map(|it| [&it["port"], &it["setting"]["read"]["packet_size"]])
                .collect::<Vec<_>>(),
            EDGES.map(|port| [port; 2])
        );
    }
}

#[test]
fn one_port_costs_one_block_to_read_and_one_to_write() {
    for (size, port) in [32, 48].into_iter().flat_map(|size| EDGES.map(|port| (size, port))) {
        let scratch = large(size, "");
        let block = u32::from(port / size);
        let read = scratch.sim(&format!("cc big {port} --cc-block {size} --trace --json"));
        assert_eq!(
            read.sent_for("SwitchPortCongestionSetting")
                .iter()
                .map(|mad| mad.modifier)
                .collect::<Vec<_>>(),
            [block]
        );
        assert_eq!(sets(&read), []);
        assert_eq!(items(&settings(read)["ports"]).len(), 1);

        let write = scratch
            .sim(&format!("cc set big {port} --cc-block {size} --threshold 6 --trace --json"))
            .exits(0);
        assert_eq!(sets(&write), [("SwitchPortCongestionSetting".into(), block)]);
        let changes = json!([{"field": "valid", "before": false, "after": true}, {"field": "threshold", "before": 0, "after": 6}]);
        assert_eq!(write.json()["writes"][0]["changes"]["read"], changes);
    }
}

#[test]
fn port_0_is_a_setting_only_when_enhanced_and_advertised() {
    let cases = [
        ("enhanced_port0 = false, advertise = ['EnhancedPort0CC']", "base_port_0"),
        ("enhanced_port0 = true", "no_enhanced_port_0_cc"),
    ];
    for (profile, reason) in cases {
        let scratch = tree(&format!("nodes = [{{ node = 'leaf-1', {profile} }}]"));
        assert_eq!(
            settings(scratch.sim("cc leaf-1 0 --json"))["ports"][0]["setting"]["skipped"],
            reason
        );
        let write = scratch
            .sim("cc set leaf-1 0 --threshold 1 --trace")
            .exits(2)
            .says("nothing was changed");
        assert_eq!(sets(&write), []);
    }
}

#[test]
fn an_assumed_block_size_is_named_and_is_not_enough_for_a_write() {
    let scratch = tree("");
    scratch.sim("cc leaf-1").exits(0).shows("assuming 48 ports");
    scratch.sim("scan --cc").exits(0).shows("assuming 48 ports");
    scratch.sim("cc leaf-1 31").exits(0).never("assuming");
    scratch.sim("cc leaf-1 --cc-block 48").exits(0).never("assuming");
    assert_eq!(
        settings(scratch.sim("cc leaf-1 32 --json"))["ports"][0]["block_size_assumed"],
        true
    );
    scratch.sim("cc set leaf-1 32 --threshold 1 --trace").exits(2).says("--cc-block").never("> ");
}

#[test]
fn the_wrong_block_size_is_noticed_on_reading_back() {
    let scratch = tree("nodes = [{ node = 'leaf-1', cc_block = 32 }]");
    scratch
        .sim("cc set leaf-1 33 --cc-block 48 --threshold 1")
        .exits(3)
        .shows("reads back another (SwitchPortCongestionSetting)");
}

#[test]
fn a_write_changes_only_what_was_named() {
    let scratch = tree(
        "nodes = [{ node = 'leaf-1', congestion = { threshold = 3, packet_size = 4, marking_rate = 5 } }]",
    );
    let changes = |args| {
        scratch.sim(&format!("cc set {args} --json")).exits(0).json()["writes"][0]["changes"]["read"].take()
    };
    assert_eq!(
        changes("leaf-1 --threshold 9"),
        json!([{"field": "threshold", "before": 3, "after": 9}])
    );
    assert_eq!(
        changes("host-2 --sl 15 --ccti-min 2"),
        json!([{"field": "control_map", "before": 0, "after": 0x8000}, {"field": "ccti_min", "sl": 15, "before": 0, "after": 2}])
    );
}

#[test]
fn a_write_needs_a_target_and_a_value_and_a_dry_run_sends_no_set() {
    let scratch = tree("");
    scratch.sim("cc set --threshold 1").exits(2).says("--all-nodes");
    scratch.sim("cc set leaf-1").exits(2).says("name a value");
    scratch.sim("cc set leaf-1 --threshold 16").exits(2).says("0 to 15");
    scratch.sim("cc set leaf-1 --victim-mask 37").exits(2).says("no port above 36");
    scratch.sim("cc set host-2 --threshold 1").exits(2).says("nothing was changed");
    let dry = scratch
        .sim("cc set --all-nodes --threshold 1 --dry-run --trace")
        .exits(0)
        .shows("would write 3 settings");
    assert_eq!(sets(&dry), []);
    assert_eq!(sets(&scratch.sim("cc set --all-nodes --threshold 1 --trace").exits(0)).len(), 3);
}

#[test]
fn an_error_names_the_attribute() {
    let scratch = tree(
        "faults = [{ node = 'leaf-1', attribute = 'SwitchCongestionSetting', status = 0x1C }]",
    );
    for command in ["cc leaf-1", "cc set leaf-1 --threshold 1"] {
        scratch.sim(command).exits(3).shows("(SwitchCongestionSetting)");
    }
}

#[test]
fn the_log_is_read_only_on_request_and_to_its_last_entry() {
    let flows: String =
        (1..=16).map(|lid| format!("{{ source = {lid}, destination = 99 }},")).collect();
    let scratch = tree(&format!(
        "ports = [{{ node = 'leaf-1', port = 4, congested_flows = [{flows}] }}, {{ node = 'host-2', congested_flows = [{flows}] }}]"
    ));
    for command in ["cc", "scan --cc", "caps"] {
        assert!(scratch.sim(&format!("{command} --trace")).sent_for("CongestionLog").is_empty());
    }
    for (node, key, last) in [("leaf-1", "source_lid", 2), ("host-2", "local_lid", 4)] {
        let log = &settings(scratch.sim(&format!("cc {node} --log --json")))["log"]["read"];
        assert_eq!(log["count"], 16);
        assert_eq!(
            items(&log["events"]).iter().map(|event| &event[key]).collect::<Vec<_>>(),
            (last..=16).rev().collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_cc_key_opens_the_agent_and_is_never_shown_or_saved() {
    let scratch = tree("nodes = [{ node = 'leaf-1', cc_key = '0x5ec2e75ec2e7' }]");
    scratch.sim("cc leaf-1").exits(3);
    scratch.sim("cc leaf-1 --cc-key 0x5ec2e75ec2e7 --trace --json").exits(0).never("5ec2e7");
    scratch.sim("cc leaf-1 --cc-key 0x5ec2e7zz").exits(2).never("5ec2e7");
    scratch.sim("scan --cc --cc-key 0x5ec2e75ec2e7 -o saved.json").exits(0);
    assert!(!scratch.read("saved.json").contains("5ec2e7"));
}

#[test]
fn caps_shows_support_and_a_snapshot_keeps_the_settings() {
    let scratch = Scratch::default();
    let caps = scratch.madcap("--sim demo caps --json").exits(0).json();
    let decision = |node| {
        items(&named(&caps["nodes"], node)["gates"])
            .iter()
            .find(|gate| gate["gate"] == "congestion_control")
            .unwrap()["decision"]
            .clone()
    };
    assert_eq!([decision("spine-1"), decision("old03 qib0")], ["run", "skip"]);

    scratch.madcap("--sim demo scan --cc -o saved.json").exits(0);
    for view in ["cc", "cc leaf-hdr 3", "cc leaf-xdr 0"] {
        assert_eq!(
            scratch.madcap(&format!("--from saved.json {view}")).exits(0).stdout,
            scratch.madcap(&format!("--sim demo {view}")).stdout
        );
    }
}
