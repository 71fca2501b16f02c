//! Links in a normal mode at half the rate, apart from those that have lost lanes.

use madcap_tests::{Scratch, corpus, items, madcap, metric};

use super::case;
use crate::{codes, tree};

const LIMIT: &str = "the card or cable is the likely limit";

#[test]
fn a_normal_mode_at_half_the_rate_is_a_warning_and_any_other_an_error() {
    for (fabric, ports, rate, severity) in [
        ("infiniband", "4xHDR", "2xHDR", "warning"),
        ("infiniband", "4xHDR", "4xEDR", "warning"),
        ("infiniband", "4xNDR", "2xNDR", "warning"),
        ("infiniband", "4xNDR", "4xHDR", "warning"),
        ("infiniband", "4xXDR", "2xXDR", "warning"),
        ("infiniband", "4xEDR", "4xFDR", "warning"),
        ("infiniband", "4xHDR", "1xHDR", "error"),
        ("infiniband", "2xHDR", "1xHDR", "error"),
        ("infiniband", "4xHDR", "2xEDR", "error"),
        ("infiniband", "4xEDR", "2xEDR", "error"),
        ("infiniband", "4xHDR", "4xFDR", "error"),
        ("infiniband", "4xDDR", "4xSDR", "error"),
        ("omni-path", "4x100G", "4x50G", "warning"),
        ("omni-path", "4x100G", "2x100G", "error"),
        ("omni-path", "4x25G", "4x12.5G", "error"),
    ] {
        let scratch = tree(&format!(
            "fabric = '{fabric}'\nports = [{{ node = '*', supported = '{ports}' }}, {{ node = 'host-2', rate = '{rate}' }}]"
        ));
        let report = scratch.sim("check --json").exits(1).json();
        let finding = &report["findings"][0];
        assert_eq!(codes(&report), ["link_degraded"], "{rate} on {ports}");
        assert_eq!(finding["severity"], severity, "{rate} on {ports}");
        assert_eq!(finding["evidence"].as_str().unwrap().contains(LIMIT), severity == "warning");
    }
}

#[test]
fn every_view_says_the_same_of_them() {
    let scratch = Scratch::default();
    scratch.madcap(&format!("{} scan --routes -o saved.json", case("hdr100"))).exits(0);
    for source in [&case("hdr100"), "--from saved.json"] {
        let run = |command: &str| scratch.madcap(&format!("{source} {command}"));
        run("export html").shows(LIMIT).shows("0 errors and 2 warnings");
        for command in ["check", "scan", "links", "export dot"] {
            assert_eq!(run(command).stdout.matches(LIMIT).count(), 2, "{command}");
        }
        run("check").exits(1).shows("0 errors and 2 warnings").shows("nothing is broken");
        run("export dot").never("color=red");
        let links = run("links --json").json();
        let degraded =
            items(&links["links"]).iter().filter(|it| it["verdict"]["read"] == "degraded");
        assert_eq!(degraded.count(), 2);
    }
    scratch.write("policy.toml", "[[accept]]\ncode = 'link_degraded'");
    scratch.madcap("check --from saved.json --policy policy.toml").exits(0);
}

#[test]
fn the_metrics_count_them_as_warnings() {
    for (source, counts) in [(&*case("hdr100"), [0.0, 2.0]), ("--sim fat-tree:36", [0.0, 0.0])] {
        let text = madcap(&format!("{source} export prometheus")).exits(0).stdout;
        let found = ["error", "warning"]
            .map(|severity| metric(&text, "madcap_findings", &["link_degraded", severity]));
        assert_eq!(found, counts.map(Some));
    }
}

#[test]
fn between_switches_there_is_no_card_to_name() {
    tree("ports = [{ node = '*', supported = '4xHDR' }, { node = 'leaf-1', port = 20, rate = '4xEDR' }]")
        .sim("check")
        .shows("; the cable is the likely limit");
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: needs MADCAP_CORPUS")]
fn the_edr_links_of_a_real_hdr_cluster_are_warnings() {
    let file = corpus("topology/hdr-edr-2021.txt");
    let report =
        madcap(&format!("--sim {} --real-devices check --json", file.display())).exits(1).json();
    let findings = items(&report["findings"]);
    assert!(findings.iter().all(|it| it["code"] == "link_degraded" && it["severity"] == "warning"));
    assert_eq!(findings.iter().map(|it| 1 + items(&it["also_at"]).len()).sum::<usize>(), 320);
}
