//! What every write promises: the right device, the old values first, and a true report.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use madcap_tests::{Background, Run, Scratch, binary, items, run};
use serde_json::Value;

use crate::tree;

const HOST_3: &str = "0x0200000100000030";
/// Host 3 claims the LID of host 4, to which the tables lead.
const SHARED_LID: &str = "ports = [
    { node = 'host-3', lid = 4, counters = { PortRcvErrors = 7 } },
    { node = 'host-4', counters = { PortRcvErrors = 2020 } },
]";
const WRITES: [&str; 6] = [
    "counters --clear --all-nodes",
    "counters --clear --all-nodes --json",
    "cc set --all-nodes --threshold 5",
    "cc set --all-nodes --threshold 5 --json",
    "perfquery -r 2 1",
    "ibqueryerrors -k",
];

fn results(ports: &Value) -> Vec<&str> {
    items(ports).iter().map(|port| port["result"].as_str().unwrap()).collect()
}

#[test]
fn a_lid_that_leads_to_another_node_is_neither_read_nor_written() {
    for fabric in ["", "fabric = 'omni-path'"] {
        let fabric = tree(&format!("{fabric}\n{SHARED_LID}"));
        for target in ["host-3", HOST_3, "0,1,3"] {
            for options in ["", "--clear", "--interval 1s"] {
                let run = fabric.sim(&format!("counters {target} {options} --trace")).exits(3);
                run.shows("its LID leads to another node").never("2,020").never("> Set");
            }
        }
        fabric.sim("counters host-4 --clear").exits(0).shows("2,020");
    }
    let fabric = tree(SHARED_LID);
    for command in [
        "cc host-3",
        "cc set host-3 --sl 0 --ccti-timer 7",
        "caps host-3",
        "query PortCounters host-3",
    ] {
        let run = fabric.sim(&format!("{command} --trace")).exits(3).shows("leads to another node");
        assert!(run.sent().iter().all(|mad| mad.queue_pair != Some(1)), "{command}");
    }
    for command in [
        "perfquery -G _ 1",
        "perfquery -R -G _ 1",
        "ibccconfig -G CS _ 0 1 7 0 0 0",
        "smpquery -G nd _",
    ] {
        let command = command.replace('_', HOST_3);
        let run = fabric.sim(&format!("--trace {command}")).exits(255);
        run.says("leads to another node").never("> Set").never("2020");
    }
}

#[test]
fn a_lid_that_a_hidden_node_shares_is_found_out_across_the_fabric() {
    // Host 4 answers no SMP by directed route or by LID, so nothing shows that it has that LID.
    let hidden = "faults = [{ node = 'host-4', class = 'subnet', silent = true }]";
    let fabric = tree(&format!("{SHARED_LID}\n{hidden}"));
    let run = fabric.sim("counters --clear --all-nodes --trace").exits(3).never("2,020");
    assert!(run.sent().iter().all(|mad| mad.method == "Get" || mad.lid != Some(4)));
    fabric.sim("ibqueryerrors").never("2020");
}

#[test]
fn nothing_is_changed_when_the_old_values_cannot_be_written() {
    for command in WRITES {
        let fabric = tree("");
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        for output in [Stdio::from(File::create("/dev/full").unwrap()), closed.into()] {
            let mut madcap = fabric.command(binary());
            madcap.args(["--sim", "scenario.toml", "--trace"]).args(command.split(' '));
            let run = run(madcap.stdout(output)).never("> Set");
            assert!(
                run.stderr.contains("cannot write the output") && run.status != Some(0),
                "{command}"
            );
        }
        assert!(fabric.sim(&format!("--trace {command}")).exits(0).stderr.contains("> Set"));
    }
}

#[test]
fn every_value_that_a_clear_destroys_is_shown_in_full() {
    let fabric = tree(
        "ports = [{ node = 'host-2', counters = { PortXmitData = 1234567, PortXmitWait = 89 } }]",
    );
    fabric
        .sim("counters --clear --all-nodes")
        .exits(0)
        .shows("PortXmitWait 89, PortXmitData 1,234,567");
    let json = fabric.sim("counters --clear --all-nodes --json").exits(0);
    assert!(json.stdout.starts_with("{\"before\":") && json.stdout.contains("1234567"));
}

/// Runs a command on 648 hosts, and interrupts it once it has sent a Set.
fn interrupted(command: &str) -> (String, String) {
    let scratch = Scratch::default();
    let mut madcap = scratch.command(binary());
    madcap.args(["--sim", "fat-tree:648", "--trace"]).args(command.split(' '));
    let output = File::create(scratch.path().join("output")).unwrap();
    let mut running = Background::start(madcap.stdout(output).stderr(Stdio::piped()));
    // While its trace is not read, it cannot run ahead by more than the pipe holds.
    let (mut trace, mut log) = (BufReader::new(running.0.stderr.take().unwrap()), String::new());
    while !log.starts_with("> Set") {
        log.clear();
        assert!(trace.read_line(&mut log).unwrap() > 0, "no Set was sent");
    }
    assert!(!scratch.read("output").is_empty());
    run(Command::new("sh").args(["-c", &format!("kill -TERM {}", running.0.id())])).exits(0);
    trace.read_to_string(&mut log).unwrap();
    assert_eq!(running.0.wait().unwrap().signal(), Some(15));
    (scratch.read("output"), log)
}

/// The LID and port of each Set in a trace.
fn places_set(log: String) -> BTreeSet<(Option<u64>, Option<u64>)> {
    let run = Run { command: String::new(), status: None, stdout: String::new(), stderr: log };
    run.sent().iter().filter(|mad| mad.method == "Set").map(|mad| (mad.lid, mad.port)).collect()
}

#[test]
fn an_interrupted_clear_says_what_it_cleared() {
    let (output, log) = interrupted("counters --clear --all-nodes --json");
    assert!(log.contains("Cleared the counters of"));
    let report: Value = serde_json::from_str(&output).unwrap();
    let count = |result| results(&report["ports"]).iter().filter(|&&it| it == result).count();
    assert_eq!([count("done"), count("unknown")], [places_set(log).len(), 0]);
    assert!(count("done") > 0 && count("not_done") > 0 && report["complete"] == false);
    assert_eq!(items(&report["before"]).len(), 2646);

    let (output, _) = interrupted("counters --clear --all-nodes");
    assert!(
        output.contains("\nDone\n")
            && output.contains("Not done: the run was stopped before it got this far")
    );
    let (output, log) = interrupted("ibqueryerrors -k");
    assert!(output.contains("## Summary") && log.contains(": done") && log.contains(": not done"));
}

#[test]
fn a_capture_that_fails_among_the_sets_still_leaves_a_report() {
    const COMMAND: &str = "counters --clear --all-nodes --json --trace --record run.pcap";
    let fabric = tree("");
    fabric.sim(COMMAND).exits(0);
    let blocks = fs::metadata(fabric.path().join("run.pcap")).unwrap().len() * 4 / 5 / 512;
    let script = format!("ulimit -f {blocks}; exec \"$0\" --sim scenario.toml {COMMAND}");
    let run = run(fabric.command("sh").args(["-c", &script]).arg(binary()));
    let run = run.exits(3).says("cannot write the capture");
    let report = run.json();
    let count = |result| results(&report["ports"]).iter().filter(|&&it| it == result).count();
    let sent = places_set(run.stderr).len();
    assert!(count("done") > 0 && count("unknown") > 0 && count("not_done") > 0);
    assert!((count("done")..=count("done") + count("unknown")).contains(&sent));
}

#[test]
fn a_name_is_not_written_to_while_part_of_the_fabric_is_hidden() {
    let fabric = tree(
        "nodes = [{ node = 'host-3', description = 'node1 mlx5_0' }, { node = 'host-30', description = 'node1 mlx5_1' }]
        faults = [{ node = 'leaf-2', silent = true }]",
    );
    for command in [
        "counters node1 --clear",
        "counters node1 --clear --dry-run",
        "cc set node1 --sl 0 --ccti-min 1",
    ] {
        fabric.sim(&format!("{command} --trace")).exits(3).says(HOST_3).never("> Set");
    }
    fabric.sim("counters node1").exits(0).says("another node may have the name");
    fabric
        .sim(&format!("counters {HOST_3} --clear"))
        .exits(0)
        .shows("Cleared the counters of 1 port");
}

#[test]
fn a_clear_that_is_only_partly_done_says_which_counters_are_left() {
    let fabric = tree(
        "ports = [{ node = 'host-7', counters = { SymbolErrorCounter = 5, PortXmitData = 1000 } }]
        faults = [{ node = 'host-7', attribute = 'PortCounters', silent = true }]",
    );
    let run = fabric.sim("counters host-7 --clear").exits(3).never("Cleared");
    run.shows("the error counters and PortXmitWait were not cleared");
    let port = &fabric.sim("counters host-7 --clear --json").json()["ports"][0];
    assert!(port["cleared"] == false && port["result"] == "not_done");
}

#[test]
fn a_set_that_is_accepted_and_ignored_is_not_done() {
    // Every request is answered with the same counters: port 1, with 5 symbol errors.
    let fabric = tree(
        "faults = [{ node = 'host-7', attribute = 'PortCounters', reply = '0001 0000 0005' }]",
    );
    fabric.sim("counters host-7 --clear").exits(3).shows("SymbolErrorCounter was not cleared");
    fabric.sim("perfquery -R 7 1").exits(0).says("not done").never("iberror");
    fabric.sim("ibqueryerrors -k").exits(1).says("clearing \"host-7\" port 1: not done");
}

#[test]
fn a_set_whose_reply_is_lost_is_read_back_and_no_key_is_blamed() {
    let mut seen = BTreeSet::new();
    for seed in 0..60 {
        let fabric = tree(&format!(
            "seed = {seed}\nfaults = [{{ node = 'host-7', attribute = 'CACongestionSetting', loss = 0.75 }}]"
        ));
        let run =
            fabric.sim("cc set 7 --sl 0 --ccti-timer 7 --json --trace").never("key-protected");
        let (sets, write) = (run.stderr.contains("> Set"), &run.json()["writes"][0]);
        assert_eq!(run.status == Some(0), write["result"] == "done");
        if write["result"] == "unknown" {
            assert!(
                sets && write["result_text"].as_str().unwrap().contains("may have been applied")
            );
        }
        seen.insert(write["result"].to_string());
    }
    assert_eq!(seen.len(), 3, "{seen:?}");
}

#[test]
fn a_reset_by_a_front_end_prints_nothing_and_is_read_back() {
    let fabric = tree("ports = [{ node = 'host-2', counters = { SymbolErrorCounter = 5 } }]");
    for command in [
        "perfquery -R 2 1",
        "perfquery -R -x 2 1",
        "ibccconfig CS 2 0 1 7 0 0 0",
        "ibccconfig SS 37 0x1f 0x6 0 3 1 0 0:0 2",
    ] {
        let run = fabric.sim(&format!("--trace {command}")).exits(0).never("ibwarn");
        let [.., set, get] = &run.sent()[..] else { panic!("{command}") };
        assert_eq!((&*set.method, &*get.method, &set.attribute), ("Set", "Get", &get.attribute));
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn an_accepted_reset_that_cannot_be_proved_warns_and_keeps_the_stock_status() {
    let runs = (0..40).map(|seed| {
        let fault = "{ node = 'host-2', attribute = 'PortCounters', loss = 0.8 }";
        tree(&format!("seed = {seed}\nfaults = [{fault}]")).sim("perfquery -R 2 1 --trace")
    });
    let mut seen = BTreeSet::new();
    for run in runs.filter(|run| run.stderr.contains("port 1: unknown")) {
        let id =
            |line: &str| line.split(' ').find(|word| word.starts_with("id=")).map(str::to_owned);
        let sets = Vec::from_iter(run.stderr.lines().filter(|it| it.starts_with("> Set")).map(id));
        let is_accepted =
            run.stderr.lines().any(|it| it.starts_with('<') && sets.contains(&id(it)));
        assert_eq!(run.status, Some(if is_accepted { 0 } else { 255 }));
        seen.insert(is_accepted);
    }
    assert_eq!(seen.len(), 2);
}

#[test]
fn each_width_of_a_counter_must_be_seen_to_fall() {
    // The wide counter is cleared, and the narrow one stays at 500.
    let fabric = tree(
        "nodes = [{ node = 'host-7', advertise = ['IsAdditionalPortCountersExtendedSupported'] }]
        ports = [{ node = 'host-7', counters = { SymbolErrorCounter = 70000 } }]
        faults = [{ node = 'host-7', attribute = 'PortCounters', reply = '0001 0000 01f4' }]",
    );
    fabric.sim("counters 7 --clear").exits(3).shows("SymbolErrorCounter was not cleared");
}

#[test]
fn a_narrow_counter_that_fills_again_at_once_is_not_called_uncleared() {
    let fabric = tree(
        "latency = '500us'
        ports = [{ node = 'host-7', per_second = { LocalLinkIntegrityErrors = 100000 } }]",
    );
    fabric.sim("counters 7 --clear").exits(3).shows("Unknown: 1 port").never("Not done");
    fabric.sim("perfquery -R 7 1").exits(0).says("may be rising fast");
}

#[test]
fn a_refused_set_fails_even_where_the_values_are_already_right() {
    for (attribute, command) in
        [("CongestionControlTable", "ibccconfig CT 7 0 0"), ("PortCounters", "perfquery -R 7 1")]
    {
        let fault =
            format!("faults = [{{ node = 'host-7', attribute = '{attribute}', status = 0x1c }}]");
        tree(&fault).sim(command).exits(255).says("not done");
    }
}

#[test]
fn the_last_line_counts_every_port_that_was_left_and_no_other() {
    let fabric = tree(&format!(
        "{SHARED_LID}\nnodes = [{{ node = 'leaf-1', enhanced_port0 = false }}]
        faults = [{{ node = 'leaf-2', class = 'performance', silent = true }}]"
    ));
    let report = fabric.sim("counters --clear --all-nodes --json").exits(3).json();
    let count =
        |result: Value| items(&report["ports"]).iter().filter(|it| it["result"] == result).count();
    assert_eq!([count("not_done".into()), count(Value::Null)], [37 + 2, 1]);
    let run = fabric.sim("counters --clear --all-nodes").shows("Not done: 39 ports.");
    run.shows("host-3 port 1; host-4 port 1").shows("leaf-2 0-36 ? ? failed");
    tree("faults = [{ node = 'host-7', silent = true }]")
        .sim("cc set --all-nodes --threshold 5")
        .exits(3)
        .shows("Incomplete: part of the fabric did not answer");
}
