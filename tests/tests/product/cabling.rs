//! `check --expect`.

use madcap_tests::Run;

use crate::{codes, net};

/// A plan as someone would type it: no GUIDs, and host names alone.
const PLAN: &str = r#"Ca 1 "a"
[1] "leaf"[1]
Ca 1 "b"
[1] "leaf"[2]
Ca 1 "c"
[1] "edge"[1]
Ca 1 "d"
[1] "edge"[2]
Switch 8 "leaf"
[7] "edge"[7]
[8] "edge"[8]
Switch 8 "edge"
"#;

/// Checks the fabric that is built with these changes against the plan.
fn built(changes: &[(&str, &str)], rest: &str) -> Run {
    let named = PLAN.replace("Ca 1 \"b\"", "Ca 1 \"b\" # \"b mlx5_0\"");
    let fabric = net(
        changes
            .iter()
            .fold(format!("caguid=0x500\nswitchguid=0x900\n{named}"), |text, (from, to)| {
                text.replace(from, to)
            }),
        rest,
    );
    fabric.write("plan.net", PLAN);
    fabric.sim("check --expect plan.net --json")
}

#[track_caller]
fn only_finding(run: Run, code: &str) -> String {
    let report = run.exits(1).json();
    assert_eq!(codes(&report), [code]);
    report["findings"][0]["evidence"].as_str().unwrap().to_owned()
}

#[test]
fn a_fabric_that_is_built_to_plan_has_no_finding() {
    built(&[], "").exits(0).never("\"cabling\"");
}

#[test]
fn missing_and_extra_cables() {
    only_finding(built(&[("[8] \"edge\"[8]\n", "")], ""), "cable_missing");
    only_finding(
        built(&[("[8] \"edge\"[8]\n", "[8] \"edge\"[8]\n[6] \"edge\"[6]\n")], ""),
        "cable_extra",
    );
    assert_eq!(
        only_finding(
            built(&[("Switch 8 \"leaf\"", "Ca 1 \"e\"\n[1] \"leaf\"[3]\nSwitch 8 \"leaf\"")], ""),
            "cable_extra"
        ),
        "the fabric has e and its 1 cable, but the plan does not"
    );
}

#[test]
fn swapped_and_moved_cables_are_one_finding() {
    let swapped = built(
        &[("[7] \"edge\"[7]", "[7] \"edge\"[8]"), ("[8] \"edge\"[8]", "[8] \"edge\"[7]")],
        "",
    );
    assert_eq!(
        only_finding(swapped, "cable_swapped"),
        "leaf port 7 should lead to edge port 7, leaf port 8 should lead to edge port 8"
    );
    assert_eq!(
        only_finding(built(&[("\"leaf\"[2]", "\"leaf\"[5]")], ""), "cable_swapped"),
        "leaf port 2 should lead to b mlx5_0 port 1"
    );
}

#[test]
fn a_switch_that_is_off_is_one_finding_and_a_silent_one_is_none() {
    let off = built(&[], "ports = [{ node = 'edge', state = 'Down' }]");
    assert_eq!(
        only_finding(off, "cable_missing"),
        "the plan has edge, c, d and their 4 cables, but the fabric does not"
    );
    let silent = built(&[], "faults = [{ node = 'edge', silent = true }]").exits(3).json();
    assert!(
        silent["not_judged"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["area"] == "cabling" && it["count"] == 4)
    );
}
