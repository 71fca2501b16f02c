//! Saving snapshots, and reading them again.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use std::process::Command;

use madcap_tests::{Scratch, binary, run};
use serde_json::Value;

/// Written by the first release, and never to be changed.
const SCHEMA_1: &str = include_str!("../../data/snapshot-schema-1.json");

fn saved_demo() -> Scratch {
    let scratch = Scratch::default();
    scratch.madcap("--sim demo scan --routes --cc --cables -o saved.json").exits(0);
    scratch
}

#[test]
fn a_snapshot_shows_what_the_fabric_showed() {
    let scratch = saved_demo();
    for command in [
        "scan --routes --cc --cables",
        "links leaf-edr",
        "routes",
        "routes --multicast",
        "caps",
        "caps leaf-fdr",
        "counters old03",
    ] {
        let [live, saved] = ["--sim demo", "--from saved.json"]
            .map(|source| scratch.madcap(&format!("{source} {command}")).exits(0));
        assert_eq!(live.stdout, saved.stdout, "{command}");
    }
    assert!(scratch.madcap("--from saved.json scan --json").stdout == scratch.read("saved.json"));
}

#[test]
fn a_name_that_ends_in_gz_gets_a_compressed_snapshot() {
    let scratch = saved_demo();
    scratch.madcap("--from saved.json scan -o saved.json.gz").exits(0);
    let plain = scratch.read("saved.json");
    assert!(run(scratch.command("zcat").arg("saved.json.gz")).stdout == plain);
    assert!(scratch.madcap("--from saved.json.gz scan --json").stdout == plain);
    let packed = fs::read(scratch.path().join("saved.json.gz")).unwrap();
    assert!(packed.len() * 10 < plain.len());
    // All the text is there, but not its checksum.
    scratch.write("cut.gz", &packed[..packed.len() - 6]);
    scratch.madcap("--from cut.gz scan").exits(2).says("cut short");
}

fn assert_kept(old: &Value, new: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), _) => {
            old.iter().for_each(|(key, old)| assert_kept(old, &new[key], &format!("{path}.{key}")))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_kept(old, new, path));
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[test]
fn the_later_samples_open_whole() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/data/later-samples");
    let madcap = |args: &str| run(Command::new(binary()).current_dir(folder).args(args.split(' ')));
    let saved = run(Command::new("zcat").arg("snapshot.json.gz").current_dir(folder)).json();
    for file in ["snapshot.json.gz", "capture.pcap"] {
        let scan =
            madcap(&format!("--from {file} scan --routes --cables --cc --partitions --json"));
        let scan = scan.exits(3).json();
        for key in ["source", "local", "nodes", "links", "stats"] {
            assert_kept(&saved[key], &scan[key], key);
        }
    }
    madcap("--sim scenario.toml check --cables --policy policy.toml")
        .shows("serial MT2401X001")
        .shows("adapters and uplinks (1 host)")
        .shows("its slot has eight lanes");
    madcap("--sim scenario.toml top --once").shows("bob mlx5_0 does not take all");
}

#[test]
fn the_first_schema_opens_whole() {
    let scratch = Scratch::default();
    scratch.write("old.json", SCHEMA_1);
    let old: Value = serde_json::from_str(SCHEMA_1).unwrap();
    let new = scratch.madcap("--from old.json scan --json").exits(3).json();
    for key in ["source", "local", "nodes", "links", "stats"] {
        assert_kept(&old[key], &new[key], key);
    }
}

#[test]
fn what_only_a_later_release_knows_is_passed_over_and_counted() {
    let scratch = saved_demo();
    let good = scratch.read("saved.json");
    let failure = r#""peer":{"failed":{"attribute":"LaterInfo","cause":"sunspots","flare":9}}"#;
    let changes = [
        (r#""values":{"#, r#""values":{"PortFutureErrors":7,"#, 3, "counter", "PortFutureErrors"),
        (r#""saturated":[]"#, r#""saturated":["PortLaterPkts"]"#, 2, "counter", "PortLaterPkts"),
        (r#""skipped":"base_port_0""#, r#""skipped":"asleep""#, 1, "skip_reason", "asleep"),
        (r#""kind":"simulator""#, r#""kind":"administrator""#, 1, "source_kind", "administrator"),
        (r#""kind":"router""#, r#""kind":"gateway""#, 1, "node_kind", "gateway"),
        (r#""kind":"switch""#, r#""kind":"director""#, 1, "node_kind", "director"),
        (r#"{"read":"4x HDR"}"#, r#"{"read":"4x GDR"}"#, 1, "rate", "4x GDR"),
        (r#""peer":{"skipped":"link_down"}"#, failure, 1, "attribute", "LaterInfo"),
        (r#""peer":{"skipped":"link_down"}"#, failure, 1, "failure_cause", "sunspots"),
    ];
    let before = scratch.madcap("--from saved.json scan --json").exits(0).never("passed").json();
    for (old, new, count, what, name) in changes {
        scratch.write("later.json", good.replacen(old, new, count));
        let run = scratch.madcap("--from later.json scan --json");
        let status = if new == failure { 3 } else { 0 };
        let after = run.exits(status).says(&format!(" {name:?} ({count} time")).json();
        let expected = serde_json::json!({ "what": what, "name": name, "count": count });
        assert!(madcap_tests::items(&after["passed_over"]).contains(&expected), "{name}");
        assert_eq!(crate::layout(&after), crate::layout(&before), "{name}");
    }
}

#[test]
fn what_a_snapshot_lacks_is_said() {
    let scratch = saved_demo();
    scratch
        .madcap("--from saved.json routes --multicast --all spine-1")
        .exits(0)
        .shows("the saved scan stopped at 0xc03f");
    scratch.madcap("--from saved.json counters --interval 1").exits(2).says("needs a fabric");
    scratch
        .madcap("--from saved.json counters --clear --all-nodes")
        .exits(2)
        .says("needs a fabric");
    scratch.madcap("--sim demo scan -o saved.json").exits(0);
    scratch
        .madcap("--from saved.json routes")
        .exits(0)
        .shows("unicast table of 6 switches not asked for");
}

#[test]
fn a_damaged_snapshot_is_refused_with_its_cause() {
    let scratch = saved_demo();
    let good = scratch.read("saved.json");
    let damaged = [
        (good[..good.len() / 2].to_owned(), "bad.json:1: the file is cut short"),
        (good.replacen("\"schema\":1", "\"schema\":2", 1), "schema 2 snapshot"),
        (good.replacen("\"0x02", "\"0xZ2", 1), "is not a GUID"),
        (
            good.replacen("{\"read\":{\"guid\":\"0x02", "{\"read\":{\"guid\":\"0x03", 1),
            "does not name it in return",
        ),
        (good.replacen("\"port_count\":1,", "\"port_count\":0,", 1), "out of range"),
        (scratch.madcap("--sim demo links --json").stdout, "not a snapshot of `madcap scan`"),
    ];
    for (text, message) in damaged {
        scratch.write("bad.json", text);
        scratch.madcap("--from bad.json links").exits(2).says(message);
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_whole() {
    let scratch = Scratch::default();
    scratch.write("saved.json", "old");
    // The shell caps the size of any file that madcap writes.
    let script = "ulimit -f 8; exec \"$0\" --sim demo scan -o saved.json";
    run(scratch.command("sh").args(["-c", script]).arg(binary()))
        .exits(2)
        .says("saved.json: cannot save")
        .shows("6 switches");
    assert_eq!(scratch.read("saved.json"), "old");
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 1, "no temporary file is left");
    scratch
        .madcap("--sim demo --trace scan -o missing/saved.json")
        .exits(2)
        .says("the folder does not exist")
        .never("NodeInfo");
}

#[test]
fn saving_keeps_a_file_s_mode_and_follows_a_link() {
    let scratch = Scratch::default();
    let real = scratch.write("real.json", "old");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.json", scratch.path().join("link.json")).unwrap();
    scratch.madcap("--sim demo scan -o link.json").exits(0);
    assert!(scratch.read("real.json").starts_with("{\"schema\":1"));
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
}
