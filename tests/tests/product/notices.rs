//! The odd one out, with no plan.

use std::fmt::Write;

use madcap_tests::{Scratch, corpus, items, madcap};
use serde_json::{Value, json};

use crate::{case, codes, net, notices, pod};

fn report(fabric: &Scratch, options: &str) -> Value {
    fabric.sim(&format!("check --no-routes --json {options}")).json()
}

/// The short names at all places of the notices with this code.
fn places(report: &Value, code: &str) -> Vec<String> {
    let alike = items(&report["notices"]).iter().filter(|it| it["code"] == code);
    let places = alike.flat_map(|it| [&it["ends"]].into_iter().chain(items(&it["also_at"])));
    places
        .map(|it| it[0]["short_name"].as_str().or(it[0]["label"].as_str()).unwrap().into())
        .collect()
}

#[test]
fn a_pod_gives_three_of_its_four_mistakes_and_still_passes() {
    let check = format!("--sim {} check --json", case("pod/as-built.net"));
    let found = madcap(&check).exits(0).json();
    assert_eq!(notices(&found), ["host_adapters_differ", "wrong_rail", "uplinks_missing"]);
    assert_eq!(found["notices"][0]["facts"]["missing"], json!(["mlx5_9"]));
    assert_eq!(
        found["notices"][1]["next_step"],
        "Swap the cables in gpu017 mlx5_4 and gpu017 mlx5_5."
    );
    assert_eq!(found["notices"][2]["facts"]["empty_ports"][0]["port"], 44);
    madcap(&format!("{check} --fail-on notice")).exits(1);
}

/// Switches that are joined as `links` says, each with as many hosts as `hosts` says.
fn graph(
    switches: usize,
    hosts: impl Fn(usize) -> usize,
    links: impl Iterator<Item = [usize; 2]>,
) -> Scratch {
    let (mut text, mut lines, mut used) =
        (String::new(), vec![String::new(); switches], vec![0; switches]);
    let mut next = |switch: usize| {
        used[switch] += 1;
        used[switch]
    };
    for (switch, host) in (0..switches).flat_map(|it| (0..hosts(it)).map(move |host| (it, host))) {
        writeln!(text, "Ca 1 \"n{switch}-{host} mlx5_0\"\n[1] \"s{switch}\"[{}]", next(switch))
            .unwrap();
    }
    for [a, b] in links {
        writeln!(lines[a], "[{}] \"s{b}\"[{}]", next(a), next(b)).unwrap();
    }
    lines
        .iter()
        .enumerate()
        .for_each(|(switch, lines)| write!(text, "Switch 36 \"s{switch}\"\n{lines}").unwrap());
    net(text, "")
}

#[test]
fn healthy_fabrics_of_every_shape_give_none() {
    let trees = [1, 19, 37, 100, 130, 648, 650, 700, 1000].map(|hosts| format!("fat-tree:{hosts}"));
    for spec in trees.into_iter().chain([1, 2, 3, 33, 70, 257].map(|hosts| format!("pod:{hosts}")))
    {
        assert_eq!(
            madcap(&format!("--sim {spec} check --no-routes --json")).exits(0).json()["notices"],
            json!([]),
            "{spec}"
        );
    }
    let torus = |sides: [usize; 3]| {
        let steps = [1, sides[0], sides[0] * sides[1]];
        let each = (0..sides.iter().product())
            .flat_map(move |it: usize| (0..3).map(move |axis| (it, steps[axis], sides[axis])));
        each.filter(|it| it.2 > 1).map(|(it, step, side)| {
            [it, it - it / step % side * step + (it / step + 1) % side * step]
        })
    };
    // Five groups of four, each whole, with one link between each two groups.
    let pairs = |count: usize| (0..count).flat_map(move |a| (a + 1..count).map(move |b| (a, b)));
    let dragonfly = || {
        let local = (0..5)
            .flat_map(move |group| pairs(4).map(move |(a, b)| [4 * group + a, 4 * group + b]));
        local.chain(pairs(5).map(|(a, b)| [4 * a + b - 1, 4 * b + a]))
    };
    let fillings: [fn(usize) -> usize; 4] = [
        |_| 4,
        |it| 1 + it % 3,
        |it| if it < 15 { 4 } else { 0 },
        |it| if it % 7 == 3 { 0 } else { 6 },
    ];
    for (index, hosts) in fillings.into_iter().enumerate() {
        for fabric in [
            graph(16, hosts, torus([4, 4, 1])),
            graph(27, hosts, torus([3, 3, 3])),
            graph(20, hosts, dragonfly()),
        ] {
            assert_eq!(report(&fabric, "")["notices"], json!([]), "{index}");
        }
    }
}

#[test]
fn a_switch_that_is_off_is_one_notice() {
    let off = |node: &str| pod(&format!("ports = [{{ node = '{node}', state = 'Down' }}]"));
    let found = report(&off("leaf-su2-r3"), "");
    assert_eq!(
        (notices(&found), places(&found, "host_adapters_differ").len()),
        (vec!["host_adapters_differ"], 32)
    );

    let fabric = off("leaf-su2-r3");
    fabric.madcap("--sim pod:64 scan -o before.json").exits(0);
    let found = report(&fabric, "--since before.json");
    assert_eq!(
        (notices(&found), &found["notices"][0]["facts"]["adapters"]),
        (vec!["switch_gone"], &json!(32))
    );

    let tree = Scratch::with_scenario(
        "topology = 'fat-tree:972'\nports = [{ node = 'spine-20', state = 'Down' }]",
    );
    assert_eq!(notices(&report(&tree, "")), ["uplinks_missing"]);
}

#[test]
fn a_link_or_a_host_that_has_gone_is_one_notice() {
    let fabric = pod(
        "ports = [{ node = 'gpu009', state = 'Down' }, { node = 'spine-2', port = 7, state = 'Down' }]",
    );
    fabric.madcap("--sim pod:64 scan -o before.json").exits(0);
    assert_eq!(notices(&report(&fabric, "--since before.json")), ["link_gone"; 2]);
}

#[test]
fn what_did_not_answer_is_not_called_missing() {
    let fabric = pod(
        "faults = [{ node = 'gpu009 mlx5_3', silent = true }, { node = 'spine-2', silent = true }]",
    );
    fabric.madcap("--sim pod:64 scan -o before.json").exits(0);
    for options in ["", "--since before.json"] {
        assert_eq!(report(&fabric, options)["notices"], json!([]));
    }
}

#[test]
fn a_slow_link_or_a_small_mtu_is_noticed_unless_it_has_a_finding() {
    let fabric = pod(
        "ports = [{ node = 'gpu003 mlx5_1', supported = '4xHDR' }, { node = 'gpu004 mlx5_1', rate = '1xNDR' },\n\
         { node = 'gpu005 mlx5_0', mtu = 2048 }, { node = 'leaf-su1-r1', port = 5, mtu = 2048 }, { node = 'gpu* mlx5_7', supported = '4xEDR' }]",
    );
    let found = report(&fabric, "");
    assert_eq!(
        (codes(&found), notices(&found)),
        (vec!["link_degraded"], vec!["rate_differs", "mtu_differs"])
    );
    assert_eq!(found["notices"][0]["evidence"], "runs at 4x HDR, but 62 like it have 4x NDR");
}

#[test]
fn factory_names_and_odd_firmware_are_one_notice_each() {
    let fabric = pod(
        "nodes = [{ node = 'gpu[001-009]', description = 'MT4129 ConnectX7 Mellanox Technologies' }]",
    );
    let found = report(&fabric, "");
    assert_eq!(
        (notices(&found), &found["notices"][0]["facts"]["adapters"]),
        (vec!["factory_names"], &json!(72))
    );

    let text = std::fs::read_to_string(case("ibdiagnet/ibdiagnet2.db_csv")).unwrap();
    let older = |line: &str| {
        if line.starts_with("0x0200000700000400") {
            line.replace("0x000003e8", "0x000003e7")
        } else {
            line.into()
        }
    };
    fabric.write("run.db_csv", Vec::from_iter(text.lines().map(older)).join("\n"));
    fabric
        .madcap("--from run.db_csv check")
        .shows("gpu02 mlx5_0: has 28.40.0999, but 3 like it have 28.40.1000");
}

#[test]
fn a_policy_makes_findings_of_what_it_expects() {
    let scratch = Scratch::default();
    let with = |policy: &str| {
        scratch.write("policy.toml", policy);
        scratch.madcap(&format!(
            "--from {} check --json --policy policy.toml",
            case("pod/as-built.net")
        ))
    };
    let found = with("[[expect]]\nadapters = 8\nuplinks = 32\nrate = 'NDR'").exits(1).json();
    assert_eq!(
        (codes(&found), notices(&found)),
        (vec!["host_adapters_differ", "uplinks_missing"], vec!["wrong_rail"])
    );
    let found = with("[[expect]]\nadapters = 8\n[[expect]]\nnode = 'gpu[040-041]'\nadapters = 7\n[[accept]]\ncode = 'wrong_rail'").exits(0).json();
    assert_eq!(notices(&found), ["uplinks_missing"]);
    assert_eq!(codes(&with("[[expect]]\nrate = '800G'").exits(1).json()), ["rate_differs"]);
    with("[[expect]]\nrate = 'fast'").exits(2).says("policy.toml:2");
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: MADCAP_CORPUS is not set")]
fn real_fabrics_have_the_notices_that_their_files_bear_out() {
    let codes =
        ["host_adapters_differ", "wrong_rail", "uplinks_missing", "rate_differs", "factory_names"];
    for (file, expected) in [
        ("topology/ndr-2025.txt", [11, 2, 12, 0, 69]),
        ("topology/hdr-edr-2021.txt", [0, 0, 7, 0, 1]),
        ("topology/mixed-2021.txt", [0; 5]),
        ("topology/qdr-2014.txt", [0, 0, 1, 0, 0]),
        ("routes/avakas", [0, 0, 0, 1, 0]),
        ("plan/ibnetdiscover_director.txt", [3, 0, 5, 0, 103]),
    ] {
        let found = madcap(&format!("--from {} check --json", corpus(file).display())).json();
        assert_eq!(codes.map(|code| places(&found, code).len()), expected, "{file}");
        assert!(notices(&found).iter().all(|code| codes.contains(code)));
    }
}

#[test]
fn a_host_that_a_policy_or_a_target_names_must_be_there() {
    let scratch = Scratch::default();
    scratch.write(
        "site.toml",
        "[[expect]]\nnode = 'gpu[001-006]'\nadapters = 9\n[[expect]]\nnode = 'cpu*'\nadapters = 1",
    );
    let check = |options: &str| {
        scratch.madcap(&format!("--sim pod:4 check --json {options}")).exits(1).json()
    };
    let found = check("--policy site.toml");
    assert_eq!(codes(&found), ["target_missing", "host_adapters_differ"]);
    assert_eq!(found["findings"][0]["facts"]["names"], "cpu*,gpu[005-006]");
    assert_eq!(items(&found["findings"][1]["facts"]["hosts"]).len(), 4);
    assert_eq!(codes(&check("gpu009")), ["target_missing"]);
}
