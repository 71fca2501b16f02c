//! `--record`, and `--from` with a capture.

use std::fs;
use std::process::Stdio;

use madcap_tests::{Background, Scratch, binary, items, wait_for};

use crate::{layout, tree};

const FAULTS: &str = "faults = [
    { node = 'leaf-2', loss = 0.2 },
    { node = 'host-7', silent = true },
    { node = 'host-8', delay = '250ms', times = 2 },
    { node = 'host-9', class = 'performance', status = 1, times = 2 },
    { node = 'host-10', class = 'performance', redirect_qp = 5 },
]";

#[test]
fn a_replay_gives_the_same_output_and_status_with_no_fabric() {
    let scratch = tree(FAULTS);
    for command in [
        "scan --routes --cc --json",
        "links",
        "counters leaf-1 --interval 2s",
        "counters 0,1 3 --clear",
        "cc leaf-1 --log",
        "cc set 0x0200000200010001 --threshold 5",
        "query P_KeyTable host-3",
        "ibnetdiscover --ports",
        "ibqueryerrors",
    ] {
        let live = scratch.sim(&format!("{command} --record run.pcap"));
        let plain = scratch.sim(command);
        let replayed = scratch.madcap(&format!("{command} --from run.pcap"));
        assert!(live.status != Some(2) && !live.stdout.is_empty(), "{command}: {}", live.stderr);
        for other in [plain, replayed] {
            assert_eq!((other.status, &other.stdout), (live.status, &live.stdout), "{command}");
        }
    }
}

#[test]
fn another_command_gets_what_was_recorded_and_nothing_else() {
    let scratch = tree("faults = [{ node = 'host-7', silent = true }]");
    scratch.sim("scan --record run.pcap").exits(3);
    let links =
        |source| scratch.madcap(&format!("{source} links --json")).exits(3).json()["links"].take();
    assert_eq!(links("--from run.pcap"), links("--sim scenario.toml"));
    scratch.madcap("--from run.pcap counters 0,1 3").exits(0).shows("PortXmitData");

    // Only where something is silent does a scan read tables.
    let scratch = tree("");
    scratch.sim("scan --record run.pcap").exits(0);
    let routes = scratch.madcap("--from run.pcap routes 0,1 --json").exits(3).json();
    assert_eq!(routes["failed"][0]["cause"], "not_recorded");
    assert!(items(&routes["switches"][0]["unicast"]).is_empty());
    for command in ["counters 0,1 3 --interval 1s", "counters 0,1 3 --clear"] {
        scratch.madcap(&format!("--from run.pcap {command}")).exits(3).shows("not recorded");
    }
}

#[test]
fn a_capture_in_a_pipe_is_refused_by_name() {
    let scratch = tree("");
    scratch.sim("scan --record run.pcap").exits(0);
    let mut pipe = std::process::Command::new("sh");
    pipe.args(["-c", r#"cat run.pcap | "$0" --from /dev/stdin scan"#]).arg(binary());
    madcap_tests::run(pipe.current_dir(scratch.path())).exits(2).says("cannot come from a pipe");
}

#[test]
fn a_capture_that_is_cut_short_invents_no_timeout() {
    let scratch = tree("");
    let whole = scratch.sim("scan --json --record run.pcap").exits(0).json();
    let bytes = fs::read(scratch.path().join("run.pcap")).unwrap();
    scratch.write("cut.pcap", &bytes[..bytes.len() / 4]);
    let part = scratch.madcap("scan --json --from cut.pcap").exits(3).says("cut short").json();
    assert!(items(&part["failed"]).iter().all(|failure| failure["cause"] == "not_recorded"));
    assert!((2..layout(&whole).len()).contains(&layout(&part).len()));
    scratch
        .madcap("decode cut.pcap")
        .exits(3)
        .shows("GetResp NodeInfo")
        .says("cut short in the record at byte");
}

#[test]
fn a_run_that_is_killed_leaves_a_readable_capture() {
    let scratch = Scratch::default();
    let mut command = scratch.command(binary());
    command.args("--sim fat-tree:11664 scan --record run.pcap".split(' ')).stdout(Stdio::null());
    let running = Background::start(&mut command);
    wait_for("some MADs", || {
        fs::metadata(scratch.path().join("run.pcap")).is_ok_and(|it| it.len() > 10_000)
    });
    drop(running);
    // The kernel may end a write between two pages, so the last record can be cut.
    let decoded = scratch.madcap("decode run.pcap").shows("GetResp NodeInfo");
    assert!(matches!(decoded.status, Some(0 | 3)));
}

#[test]
fn no_key_reaches_a_capture_and_a_replay_needs_none() {
    const M_KEY: u64 = 0x1122_3344_5566_7788;
    const CC_KEY: u64 = 0x5ec2_e75e_c2e7_0a0b;
    let scratch = tree(&format!(
        "nodes = [{{ node = '*', m_key = '{M_KEY:#x}', m_key_protection = 3, cc_key = '{CC_KEY:#x}' }}]"
    ));
    let keys = format!("--m-key {M_KEY:#x} --cc-key {CC_KEY:#x}");
    let recorded = |command: &str| {
        let live = scratch.sim(&format!("{keys} --record run.pcap {command}")).exits(0);
        let bytes = fs::read(scratch.path().join("run.pcap")).unwrap();
        for key in [M_KEY, CC_KEY] {
            assert!(!bytes.windows(8).any(|it| it == key.to_be_bytes() || it == key.to_le_bytes()));
            assert!(!scratch.read("run.pcap").contains(&key.to_string()));
        }
        live
    };
    let scan = recorded("scan --cc --json");
    assert_eq!(scratch.madcap("scan --cc --json --from run.pcap").stdout, scan.stdout);

    // Here the keys are in the replies, and a blank must not pass for one of them.
    recorded("ibccquery CK 37").shows(&format!("{CC_KEY:x}"));
    scratch.madcap("ibccquery CK 37 --from run.pcap").exits(255).never("CC_Key:");
    recorded("smpquery -K pi 37 0").shows(&format!("{M_KEY:x}"));
    scratch.madcap("smpquery -K pi 37 0 --from run.pcap").shows("<not displayed>");
    let decoded = scratch.madcap("decode --show-keys run.pcap").exits(0);
    assert!(decoded.fields("M_Key").iter().all(|value| value.contains("hidden")));
}

#[test]
fn recording_overwrites_no_input_and_names_what_it_cannot_write() {
    let scratch = tree("");
    scratch.sim("scan --record ./scenario.toml").exits(2).says("is an input");
    scratch.sim("scan --record nowhere/run.pcap").exits(2).says("nowhere/run.pcap");
    scratch.madcap("--sim demo pci --record none.pcap").exits(0).says("sends no MADs");
    scratch.madcap("decode none.pcap").exits(0).shows("0 MADs");
    scratch.madcap("scan --from none.pcap").exits(2).says("made with --record");
}

#[test]
fn a_capture_of_the_first_format_still_replays() {
    let scratch = Scratch::default();
    scratch.write("run.pcap", include_bytes!("../../data/capture-version-1.pcap"));
    let replayed = scratch
        .madcap("query NodeDescription 0,1 --from run.pcap --json")
        .exits(0)
        .shows("leaf-1")
        .json();
    assert_eq!(replayed["stats"]["timeouts"], 1);
}

#[test]
fn a_whole_scan_answers_for_one_node_as_its_snapshot_does() {
    for rest in ["", "fabric = 'omni-path'", "faults = [{ node = 'host-7', silent = true }]"] {
        let scratch = tree(rest);
        scratch.sim("scan --routes --record run.pcap -o saved.json");
        let switch = ["leaf-2", "38", "0,1,19,19"].map(|target| format!("routes {target}"));
        let host = ["host-30", "30", "0x02000001000001e0"].into_iter().flat_map(|target| {
            ["counters", "links", "query PortInfo"].map(|it| format!("{it} {target}"))
        });
        for command in host.chain(switch) {
            let [saved, replayed] = ["saved.json", "run.pcap"].map(|file| {
                let mut json =
                    scratch.madcap(&format!("--from {file} {command} --json")).exits(0).json();
                json.as_object_mut()
                    .unwrap()
                    .retain(|key, _| ["ports", "links", "answers", "switches"].contains(&&**key));
                json
            });
            assert!(
                saved.as_object().unwrap().len() == 1 && saved == replayed,
                "{command}\n{saved}\n{replayed}"
            );
        }
    }
}

#[test]
fn a_capture_of_a_refused_key_ends_as_its_run_did() {
    let scratch = tree("nodes = [{ node = '*', m_key = 5, m_key_protection = 3 }]");
    for key in ["", "--m-key 6"] {
        let live = scratch.sim(&format!("scan {key} --record run.pcap"));
        let replayed = scratch.madcap("scan --from run.pcap");
        assert!(
            live.status != Some(0)
                && (replayed.status, replayed.stderr) == (live.status, live.stderr)
        );
    }
}
