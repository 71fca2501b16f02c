//! Cases in which a plain reading of the data gives the wrong finding, or too many.

use madcap_tests::{Scratch, items};
use serde_json::Value;

use crate::{codes, tree};

fn evidence(report: &Value) -> &str {
    items(&report["findings"])[0]["evidence"].as_str().unwrap()
}

#[test]
fn a_branch_into_a_switch_without_the_group_is_reported() {
    let fabric = tree(
        "multicast = [{ lid = 0xC001, members = ['host-1', 'host-2', 'host-30'] }]\nroutes = [{ node = 'leaf-2', lid = 0xC001, ports = [] }]",
    );
    let report = fabric.sim("check --json").json();
    assert_eq!(codes(&report), ["multicast_split"]);
    assert!(evidence(&report).contains("hear nothing"));
}

#[test]
fn a_counter_that_saturates_between_the_samples_is_rising() {
    let fabric = tree(
        "ports = [{ node = 'leaf-1', port = 20, per_second = { LocalLinkIntegrityErrors = 1 } }]",
    );
    assert_eq!(codes(&fabric.sim("check --json --interval 60").exits(1).json()), ["errors_rising"]);
}

#[test]
fn a_switch_that_restarted_is_one_finding() {
    let fabric = tree("ports = [{ node = 'leaf-1', counters = { LinkDownedCounter = 1 } }]");
    fabric.madcap("--sim fat-tree:36 scan -o before.json").exits(0);
    let report = fabric.sim("check --json --since before.json").exits(1).json();
    assert_eq!(codes(&report), ["errors_rising"]);
    assert!(evidence(&report).ends_with("on 36 links of leaf-1"), "{report}");
}

#[test]
fn a_check_that_was_not_made_has_no_zero() {
    let zero = "madcap_findings{code=\"multicast_loop\"";
    tree("").sim("export prometheus").shows(zero);
    tree("").sim("export prometheus --no-routes").never(zero);
    tree("").sim("export dot --policy none.toml").exits(2).says("this format shows no findings");
}

#[test]
fn a_block_that_dump_fts_could_not_read_is_unknown() {
    let fabric = tree("");
    fabric.write("saved/fabric", fabric.sim("ibnetdiscover").exits(0).stdout);
    let tables = fabric.sim("dump_fts").exits(0).stdout;
    let guid = tables.split_whitespace().skip_while(|&word| word != "guid").nth(1).unwrap();
    let wrong =
        |complaint: &str| tables.replacen("0x0003 021", &format!("0x0003 0{complaint}04"), 1);
    fabric.write("saved/tables", wrong(""));
    fabric.madcap("check --from saved").exits(1);
    fabric.write("saved/tables", wrong(&format!("SubnGet(LFT) failed on switch 'x' DR path slid 0; dlid 0; 0,1 Node GUID {guid} SMA LID 55; MAD status 0x1c AM 0x0\n")));
    let report = fabric.madcap("check --json --from saved").json();
    assert!(codes(&report).is_empty() && report["routing"]["unknown"] != 0, "{report}");
}

fn small(more: &str) -> Scratch {
    let scratch = Scratch::default();
    scratch.write("lab.net", format!("Ca 1 \"a\"\n[1] \"leaf\"[1]\nSwitch 4 \"leaf\"\n[2] \"spine\"[1]\nCa 1 \"b\"\n[1] \"other\"[1]\nSwitch 4 \"other\"\n[2] \"spine\"[2]\nSwitch 4 \"spine\"\n{more}"));
    scratch
}

#[test]
fn a_leaf_without_hosts_does_not_stand_above_the_spines() {
    let lab = small("Switch 4 \"empty\"\n[1] \"spine\"[3]\nCa 1 \"mlx5_0\"\n[1] \"leaf\"[3]\n");
    lab.madcap("--sim lab.net export slurm")
        .exits(0)
        .shows("SwitchName=spine")
        .never("empty")
        .never("mlx5_0");
}

#[test]
fn an_adapter_with_two_ports_is_the_same_in_a_port_list() {
    let lab = small("Ca 2 \"both\"\n[1] \"leaf\"[3]\n[2] \"other\"[3]\n");
    lab.write("whole", lab.madcap("--sim lab.net ibnetdiscover").exits(0).stdout);
    lab.write("ports", lab.madcap("--sim lab.net ibnetdiscover -p").exits(0).stdout);
    for files in ["whole ports", "ports whole"] {
        lab.madcap(&format!("diff {files}")).exits(0);
    }
}

#[test]
fn a_change_of_lmc_is_a_difference() {
    let fabric = tree("ports = [{ node = 'host-2', lmc = 1 }]");
    fabric.madcap("--sim fat-tree:36 scan -o before.json").exits(0);
    fabric.sim("diff before.json").exits(1).shows("ended at 2, and now ends at 3");
}

#[test]
fn rows_whose_heading_is_not_understood_are_refused() {
    let fabric = tree("");
    fabric.write("fabric", fabric.sim("ibnetdiscover").exits(0).stdout);
    fabric.write(
        "tables",
        fabric.sim("dump_fts").exits(0).stdout.replacen("Unicast", "- Unicast", 1),
    );
    fabric
        .madcap("check --from fabric --from tables")
        .exits(2)
        .says("tables:4: this row has no heading");
}

#[test]
fn a_pair_is_cut_off_once_however_many_lids_it_has() {
    let fabric = tree(
        "ports = [{ node = 'host-36', lid = 64, lmc = 1 }]\nroutes = [{ node = 'leaf-2', lid = 64, ports = [] }, { node = 'leaf-2', lid = 65, ports = [] }]",
    );
    let report = fabric.sim("check --json").exits(1).json();
    assert_eq!(report["routing"]["broken"], 35);
    assert!(evidence(&report).ends_with("cuts off 35 adapter pairs"), "{report}");
}
