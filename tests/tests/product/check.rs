//! Each finding, from a scenario that raises it and from a near miss that does not.

use madcap_tests::{Scratch, items, madcap};
use serde_json::{Value, json};

use crate::{codes, net, tree};

mod destinations;
mod half_rate;
mod planes;
mod worst_first;

/// Each row is a finding, the options of `check`, the scenario that raises just that finding, and
/// a change to it that raises none. The fabric is `fat-tree:54`: hosts with LIDs 1 to 54 on ports 1
/// to 18 of three leaves, whose odd uplinks lead to spine-1 and even ones to spine-2.
const CASES: &[(&str, &str, &str, [&str; 2])] = &[
    ("link_degraded", "", "ports = [{ node = 'host-2', rate = '1xEDR' }]", ["rate", "enabled"]),
    ("link_degraded", "", "ports = [{ node = 'host-2', rate = '4xFDR' }]", ["rate", "supported"]),
    ("link_not_active", "", "ports = [{ node = 'host-2', state = 'Init' }]", ["Init", "Down"]),
    (
        "link_not_active",
        "",
        "ports = [{ node = 'leaf-1', port = 20, state = 'Armed' }]",
        ["Armed", "Active"],
    ),
    (
        "mtu_mismatch",
        "",
        "ports = [{ node = 'host-2', mtu = 2048 }, { node = 'leaf-1', port = 2, mtu = 1024 }]",
        ["1024", "2048"],
    ),
    (
        "vl_mismatch",
        "",
        "ports = [{ node = 'host-2', vls = 'VL0' }, { node = 'leaf-1', port = 2, vls = 'VL0-3' }]",
        ["VL0-3", "VL0"],
    ),
    (
        "duplicate_guid",
        "--no-routes",
        "nodes = [{ node = 'host-3', guid = 0x0200000100000020 }]",
        ["00000020", "00001020"],
    ),
    ("duplicate_lid", "", "ports = [{ node = 'host-3', lid = 2 }]", ["lid = 2", "lid = 3"]),
    ("overlapping_lids", "", "ports = [{ node = 'host-2', lmc = 1 }]", ["lmc = 1", "lmc = 0"]),
    ("missing_lid", "", "ports = [{ node = 'host-3', lid = 0 }]", ["lid = 0", "lid = 3"]),
    ("no_master_sm", "", "cold = true", ["true", "false"]),
    (
        "no_master_sm",
        "",
        "nodes = [{ node = 'host-1', sm_state = 'standby' }]",
        ["standby", "master"],
    ),
    (
        "several_master_sms",
        "",
        "nodes = [{ node = 'host-9', advertise = ['IsSM'], sm_state = 'master' }]",
        ["master", "standby"],
    ),
    (
        "errors_above_threshold",
        "",
        "ports = [{ node = 'host-2', counters = { PortRcvErrors = 11 } }]",
        ["11", "10"],
    ),
    (
        "errors_rising",
        "--interval 2",
        "ports = [{ node = 'host-2', per_second = { PortRcvErrors = 1 } }]",
        ["per_second", "counters"],
    ),
    ("route_dead_end", "", "routes = [{ node = 'leaf-2', lid = 5, ports = [] }]", ["[]", "[30]"]),
    (
        "route_dead_end",
        "",
        "ports = [{ node = 'leaf-2', port = 30, state = 'Down' }]\nroutes = [{ node = 'leaf-2', lid = 5, ports = [30] }]",
        ["[30]", "[31]"],
    ),
    ("route_loop", "", "routes = [{ node = 'leaf-1', lid = 5, ports = [20] }]", ["[20]", "[5]"]),
    (
        "route_wrong_delivery",
        "",
        "routes = [{ node = 'leaf-1', lid = 5, ports = [6] }]",
        ["[6]", "[5]"],
    ),
    (
        "route_detour",
        "",
        "routes = [{ node = 'leaf-2', lid = 5, ports = [20] }, { node = 'spine-1', lid = 5, ports = [10] }]",
        ["[10]", "[9]"],
    ),
    (
        "multicast_top_illegal",
        "",
        "nodes = [{ node = 'spine-*', multicast_fdb_top = 0xBFFE }]",
        ["BFFE", "BFFF"],
    ),
    (
        "multicast_loop",
        "",
        "multicast = [{ lid = 0xC001, members = ['host-1', 'host-19'] }]\nroutes = [{ node = 'leaf-1', lid = 0xC001, ports = [1, 19, 21] }]",
        [", 21]", "]"],
    ),
    (
        "multicast_split",
        "",
        "multicast = [{ lid = 0xC001, members = ['host-1', 'host-19'] }]\nroutes = [{ node = 'spine-1', lid = 0xC001, ports = [1] }]",
        ["[1]", "[1, 10]"],
    ),
    (
        "multicast_above_top",
        "--all-multicast",
        "multicast = [{ lid = 0xC001, members = ['host-1'] }]\nroutes = [{ node = 'leaf-1', lid = 0xC020, ports = [1] }]",
        ["C020", "C01F"],
    ),
    (
        "congestion_differs",
        "--cc",
        "nodes = [{ node = 'leaf-*', congestion = { threshold = 8 } }, { node = 'leaf-2', congestion = { threshold = 9 } }]",
        ["9", "8"],
    ),
];

/// The same, for what only Omni-Path has, or has in another way.
const OMNI_PATH_CASES: &[(&str, &str, &str, [&str; 2])] = &[
    ("link_degraded", "", "ports = [{ node = 'host-2', downgraded_to = '3x' }]", ["3x", "4x"]),
    (
        "link_quality_poor",
        "",
        "ports = [{ node = 'host-2', link_quality = 'poor' }]",
        ["poor", "good"],
    ),
    ("mtu_mismatch", "", "ports = [{ node = 'host-2', mtu = 10240 }]", ["10240", "8192"]),
    // A host shows fewer VLs than its switch port does, and that is no fault.
    ("vl_mismatch", "", "ports = [{ node = 'leaf-1', port = 20, vls = 'VL0' }]", ["20", "2"]),
    (
        "errors_rising",
        "--interval 2",
        "ports = [{ node = 'host-2', per_second = { FMConfigErrors = 1 } }]",
        ["FMConfigErrors", "LocalLinkIntegrityErrors"],
    ),
    (
        "multicast_split",
        "",
        "multicast = [{ lid = 0xF0000001, members = ['host-1', 'host-19'] }]\nroutes = [{ node = 'spine-1', lid = 0xF0000001, ports = [1] }]",
        ["[1]", "[1, 10]"],
    ),
];

/// A scenario among the suite's files, as the option that simulates it.
fn case(name: &str) -> String {
    format!("--sim {}/data/cases/devices/{name}.toml", env!("CARGO_MANIFEST_DIR"))
}

fn three_leaves(rest: &str) -> Scratch {
    Scratch::with_scenario(&format!("topology = 'fat-tree:54'\n{rest}"))
}

fn report(scratch: &Scratch, options: &str) -> Value {
    scratch.sim(&format!("check --json {options}")).json()
}

#[test]
fn each_finding_has_a_scenario_and_a_near_miss() {
    let is_shared = |case: &&(&str, _, _, _)| {
        case.0.starts_with("route_") || case.0.ends_with("_lid") || case.0.contains("master")
    };
    let omni_path = OMNI_PATH_CASES
        .iter()
        .chain(CASES.iter().filter(is_shared))
        .map(|case| ("fabric = 'omni-path'\n", case));
    for (fabric, &(code, options, scenario, [from, to])) in
        CASES.iter().map(|case| ("", case)).chain(omni_path)
    {
        let raised = three_leaves(&format!("{fabric}{scenario}"))
            .sim(&format!("check --json {options}"))
            .exits(1)
            .json();
        assert_eq!(codes(&raised), [code], "{fabric}{scenario}");
        let finding = &raised["findings"][0];
        assert!(
            ["evidence", "next_step", "severity"]
                .iter()
                .all(|key| finding[key].as_str().is_some_and(|text| !text.is_empty()))
        );
        assert!(scenario.contains(from));
        let missed = three_leaves(&format!("{fabric}{}", scenario.replace(from, to)))
            .sim(&format!("check --json {options}"));
        assert_eq!(codes(&missed.json()), [""; 0], "{fabric}{scenario}, with {to}");
        missed.exits(0);
    }
}

#[test]
fn the_demos_have_findings_and_a_healthy_tree_has_none() {
    let demo = madcap("--sim demo check --json").exits(1).json();
    let mut kinds = codes(&demo);
    kinds.dedup();
    assert_eq!(
        kinds,
        [
            "link_degraded",
            "link_not_active",
            "mtu_mismatch",
            "link_degraded",
            "errors_above_threshold",
            "counter_saturated",
            "pcie_degraded",
            "pcie_too_slow"
        ]
    );
    madcap("--sim demo check")
        .shows(
            "spine-1 port 3 (2/1) to leaf-edr port 35: runs at 1x EDR, but both ends allow 4x EDR",
        )
        .shows("mlx5_2: the link of 0000:03:00.0 runs at 16 GT/s x4")
        .never("this host's mlx5_0");
    madcap("--sim opa-demo check").exits(1).shows("link_quality_poor");
    let healthy = madcap("--sim fat-tree:648 check --json").exits(0).json();
    assert_eq!([&healthy["routing"]["pairs"], &healthy["routing"]["reachable"]], [648 * 647; 2]);
}

#[test]
fn a_wrong_entry_is_named_with_its_switch_lid_and_victims() {
    for (entry, label, pairs) in [
        ("'leaf-1', ports = [20]", "leaf-1", 53),
        ("'leaf-3', ports = []", "leaf-3", 18),
        ("'leaf-3', ports = [0]", "leaf-3", 18),
    ] {
        let report =
            report(&three_leaves(&format!("routes = [{{ lid = 5, node = {entry} }}]")), "");
        let finding = &report["findings"][0];
        assert_eq!(
            [&finding["ends"][0]["label"], &finding["lids"], &report["routing"]["broken"]],
            [&json!(label), &json!([5]), &json!(pairs)]
        );
    }
}

#[test]
fn each_lid_of_a_port_is_traced() {
    let hosts = "Ca 1 \"a\"\n[1] \"s\"[1] # lid 4 lmc 1\nCa 1 \"b\"\n[1] \"s\"[2] # lid 8 lmc 1\nSwitch 8 \"s\"\n";
    let report = report(&net(hosts, "routes = [{ node = 's', lid = 9, ports = [] }]"), "");
    assert_eq!([&report["routing"]["pairs"], &report["routing"]["reachable"]], [2, 1]);
}

#[test]
fn a_credit_loop_is_printed_hop_by_hop() {
    let host = |n: usize| format!("Ca 1 \"h{n}\"\n[1] \"s{n}\"[1]\n");
    let switch = |n: usize| format!("Switch 4 \"s{n}\"\n[2] \"s{}\"[3]\n", n % 3 + 1);
    let triangle: String = (1..=3).map(host).chain((1..=3).map(switch)).collect();
    let clockwise = |switches: &[usize]| {
        let entries = switches.iter().map(|n| {
            format!("[[routes]]\nnode = 's{n}'\nlid = {}\nports = [2]\n", (n + 1) % 3 + 1)
        });
        net(&triangle, &entries.collect::<String>())
    };
    clockwise(&[1, 2, 3])
        .sim("check")
        .exits(1)
        .shows("[credit_loop]")
        .shows("on the SLs that the administrator gives")
        .shows("1. s1 port 2 to s2 port 3")
        .shows("2. s2 port 2 to s3 port 3")
        .shows("3. s3 port 2 to s1 port 3");
    clockwise(&[1, 2]).sim("check").exits(0).shows("no credit loop");
}

#[test]
fn uneven_uplinks_are_one_finding() {
    let through_one = |lids: usize| {
        let entries = (19..19 + lids)
            .map(|lid| format!("[[routes]]\nnode = 'leaf-1'\nlid = {lid}\nports = [19]\n"));
        report(&tree(&entries.collect::<String>()), "")
    };
    assert_eq!(codes(&through_one(3)), ["uplinks_uneven"]);
    assert_eq!(through_one(3)["routing"]["uplinks"], json!({"least": 0, "most": 3, "mean": 1.0}));
    assert_eq!(codes(&through_one(2)), [""; 0]);
}

#[test]
fn a_saturated_counter_is_no_pass_and_a_reset_one_is_not_judged() {
    let narrow = |value| {
        tree(&format!(
            "ports = [{{ node = 'host-2', counters = {{ LinkDownedCounter = {value} }} }}]"
        ))
    };
    assert_eq!(codes(&report(&narrow(255), "--interval 1")), ["counter_saturated"]);
    assert_eq!(codes(&report(&narrow(254), "--interval 1")), ["errors_above_threshold"]);
    let reset =
        tree("ports = [{ node = 'host-2', counters = { PortRcvErrors = 5 }, cleared_at = '1s' }]");
    reset
        .sim("check --interval 2")
        .exits(0)
        .shows("rising errors (1 counter) it was reset between the samples");
}

#[test]
fn errors_rise_since_an_earlier_snapshot() {
    let fabric = tree("ports = [{ node = 'host-2', counters = { PortRcvErrors = 3 } }]");
    fabric.madcap("--sim fat-tree:36 scan -o before.json");
    fabric.sim("scan -o after.json");
    fabric
        .madcap("check --from after.json --since before.json")
        .exits(1)
        .shows("host-2 port 1 to leaf-1 port 2: PortRcvErrors 3 (up by 3)");
    fabric.sim("check --since after.json").exits(0);
}

#[test]
fn one_cause_gives_one_finding() {
    for (scenario, code, sites) in [
        ("ports = [{ node = 'leaf-2', rate = '4xSDR' }]", "link_degraded", 36),
        ("ports = [{ node = '*', rate = '4xSDR' }]", "link_degraded", 108),
        (
            "routes = [{ node = '*', lid = 5, ports = [] }, { node = '*', lid = 40, ports = [] }]",
            "route_dead_end",
            2,
        ),
        ("nodes = [{ node = 'leaf-3', linear_fdb_top = 0 }]", "route_dead_end", 1),
        (
            "ports = [{ node = 'host-2', counters = { PortRcvErrors = 50 } }, { node = 'leaf-1', port = 2, counters = { LinkDownedCounter = 50 } }]",
            "errors_above_threshold",
            1,
        ),
    ] {
        let report = report(&three_leaves(scenario), "");
        assert_eq!(codes(&report), [code], "{scenario}");
        assert_eq!(items(&report["findings"][0]["also_at"]).len() + 1, sites, "{scenario}");
    }
    let apart = three_leaves(
        "ports = [{ node = 'host-2', rate = '1xEDR' }, { node = 'host-3', rate = '1xEDR' }]",
    );
    assert_eq!(codes(&report(&apart, "")), ["link_degraded"; 2]);
}

#[test]
fn what_was_not_read_is_neither_broken_nor_a_pass() {
    let unread = three_leaves(
        "faults = [{ node = 'spine-1', attribute = 'LinearForwardingTable', silent = true }]",
    );
    let report = unread.sim("check --json").exits(3).json();
    assert_eq!(
        report["routing"],
        json!({
            "pairs": 2862, "reachable": 1890, "broken": 0, "unknown": 972, "credit_loops": null,
            "uplinks": report["routing"]["uplinks"], "credit_loops_assume": report["routing"]["credit_loops_assume"],
        })
    );
    unread
        .sim("check")
        .shows("unicast routes (972 pairs)")
        .shows("credit loops none is among the known routes")
        .never("no credit loop");
    let manager_unseen =
        three_leaves("subnet_manager = 'host-9'\nfaults = [{ node = 'host-9', silent = true }]");
    manager_unseen.sim("check").exits(3).shows("subnet managers silent").never("no_master_sm");
    three_leaves("ports = [{ node = 'host-2', rate = '1xEDR' }]\nfaults = [{ node = 'host-9', silent = true }]").sim("check").exits(1).shows("Incomplete");
}

#[test]
fn a_snapshot_is_judged_as_its_fabric_was() {
    for fabric in ["demo", "opa-demo"] {
        let scratch = Scratch::with_scenario(if fabric == "demo" {
            include_str!("../../../firmware-sim/fabric/demo/demo.toml")
        } else {
            include_str!("../../../firmware-sim/fabric/demo/opa-demo.toml")
        });
        scratch.sim("scan --routes --all-multicast -o saved.json").exits(0);
        let live = scratch.sim("check --all-multicast --json --trace").exits(1);
        assert!(live.sent().iter().all(|mad| mad.method == "Get"));
        let saved = scratch.madcap("check --json --from saved.json").exits(1).json();
        assert!(
            ["findings", "not_judged", "routing"].iter().all(|key| saved[key] == live.json()[key])
        );
    }
}

#[test]
fn ports_that_share_a_lid_are_not_given_each_other_s_counters() {
    three_leaves("ports = [{ node = 'host-3', lid = 2 }]")
        .sim("scan")
        .shows("counters of 2 ports another port has the same LID");
}
