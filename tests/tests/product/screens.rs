//! The whole output of each command on the two demos, beside the files in `tests/screens`.
//!
//! `UPDATE_EXPECT=1 cargo test --test product screens` writes them anew. Read the difference.

use std::fmt::Write;
use std::path::Path;

use expect_test::expect_file;
use madcap_tests::{Exporter, Run, Scratch, binary, madcap};
use serde_json::Value;

/// Each file's name, and its command lines. `SWITCH`, `SPINE` and `HOST` stand for nodes of the demo.
const COMMANDS: &[(&str, &[&str])] = &[
    ("scan", &["scan --routes"]),
    ("links", &["links", "links SWITCH 3"]),
    (
        "counters",
        &[
            "counters --errors",
            "counters SWITCH",
            "counters HOST 1 --interval 1",
            "counters HOST --vls",
            "counters --errors --details",
            "counters HOST --clear --dry-run",
            "counters HOST --clear",
        ],
    ),
    ("cables", &["cables SWITCH", "cables SPINE 1", "cables --serial C002"]),
    ("inventory", &["inventory", "inventory SWITCH", "inventory HOST"]),
    ("routes", &["routes SWITCH", "routes --multicast"]),
    ("trace", &["trace HOST SPINE", "trace 1 3 --route-only"]),
    ("drain", &["drain SPINE", "drain SWITCH:3"]),
    ("port", &["port reset SWITCH 3", "port disable HOST 1"]),
    ("partitions", &["partitions HOST"]),
    ("groups", &["groups"]),
    ("cc", &["cc SWITCH 3", "cc HOST --log", "cc set SWITCH --threshold 8"]),
    ("conform", &["conform SWITCH --writes", "conform HOST --rules"]),
    ("caps", &["caps SWITCH", "caps HOST"]),
    (
        "query",
        &[
            "query NodeDescription SWITCH",
            "query NodeInfo SWITCH",
            "query SwitchInfo SWITCH",
            "query SwitchInfo HOST",
            "query PortInfo HOST",
            "query PortInfoExtended HOST",
            "query MlnxExtPortInfo HOST",
            "query GUIDInfo HOST",
            "query P_KeyTable SWITCH 0",
            "query SLtoVLMappingTable HOST",
            "query VLArbitrationTable HOST",
            "query SMInfo",
            "query LinearForwardingTable SWITCH",
            "query MulticastForwardingTable SWITCH",
            "query Notice SWITCH",
            "query ClassPortInfo SWITCH",
            "query PortCounters HOST",
            "query PortCountersExtended HOST",
            "query PortRcvErrorDetails SWITCH 3",
            "query PortStatus HOST",
            "query DataPortCounters HOST",
            "query ErrorPortCounters HOST",
            "query 0xff00 SWITCH --modifier 1",
        ],
    ),
    (
        "check",
        &["check", "check --cables", "check --interval 1 --all-multicast --expect other.json"],
    ),
    ("diff", &["diff same.json", "diff other.json"]),
    ("export", &["export dot", "export csv", "export slurm", "export html -o report.html"]),
    ("top", &["top --once -n 6", "top HOST --once"]),
    ("adapter", &["adapter"]),
    ("pci", &["pci", "pci 03:00.0"]),
    ("selftest", &["selftest --all"]),
];

struct Demo {
    name: &'static str,
    switch: &'static str,
    host: &'static str,
    /// A switch whose port 1 is taken down, so that there is something to compare with.
    outage: &'static str,
}

const DEMOS: [Demo; 2] = [
    Demo { name: "demo", switch: "leaf-hdr", host: "node02", outage: "spine-1" },
    Demo { name: "opa-demo", switch: "edge-1", host: "fm01", outage: "core-1" },
];

impl Demo {
    fn with_names(&self, line: &str) -> String {
        line.replace("SWITCH", self.switch).replace("SPINE", self.outage).replace("HOST", self.host)
    }

    fn run(&self, scratch: &Scratch, line: &str) -> Run {
        scratch.madcap(&format!("--sim {} {}", self.name, self.with_names(line)))
    }

    /// Compares the text, and then the JSON, of `lines`.
    fn compare(&self, file: &str, lines: &[&str], run: impl Fn(&str) -> Run) {
        for (extension, flag) in [("txt", ""), ("json.txt", " --json")] {
            let screens = lines.iter().map(|line| {
                let line = format!("{line}{flag}");
                screen(&self.with_names(&line), &run(&line))
            });
            self.expect(&format!("{file}.{extension}"), &screens.collect::<Vec<_>>().join("\n"));
        }
    }

    fn expect(&self, file: &str, text: &str) {
        expect(&format!("{}/{file}", self.name), text);
    }
}

fn expect(file: &str, text: &str) {
    expect_file![Path::new(env!("CARGO_MANIFEST_DIR")).join("screens").join(file)].assert_eq(text);
}

fn screen(line: &str, run: &Run) -> String {
    let mut text = format!("$ madcap {line}\n");
    match serde_json::from_str::<Value>(&run.stdout) {
        Ok(json) => writeln!(text, "{}", outlined(&json, 0)).unwrap(),
        Err(_) => text += &run.stdout,
    }
    run.stderr.lines().for_each(|line| writeln!(text, "[stderr] {line}").unwrap());
    text + &format!("[exit {}]\n", run.status.unwrap())
}

/// JSON with each short part on a line of its own, so that a difference is easy to read.
fn outlined(value: &Value, depth: usize) -> String {
    let whole = value.to_string();
    let (brackets, parts): (_, Vec<String>) = match value {
        _ if whole.len() <= 600 && depth > 0 => return whole,
        Value::Array(items) => ("[]", items.iter().map(|it| outlined(it, depth + 1)).collect()),
        Value::Object(keys) => {
            let part = |(key, it)| format!("{key:?}: {}", outlined(it, depth + 1));
            ("{}", keys.iter().map(part).collect())
        }
        _ => return whole,
    };
    let (indent, (open, close)) = (" ".repeat(depth), brackets.split_at(1));
    format!("{open}\n{indent} {}\n{indent}{close}", parts.join(&format!(",\n{indent} ")))
}

#[test]
fn each_command_shows_what_it_did_before() {
    for demo in DEMOS {
        let scratch = Scratch::with_scenario(&format!(
            "topology = '{}'\n[[ports]]\nnode = '{}'\nport = 1\nstate = 'Down'\n",
            demo.name, demo.outage
        ));
        demo.run(&scratch, "scan --routes -o same.json").exits(0);
        scratch.sim("scan --routes -o other.json").exits(0);
        for (file, lines) in COMMANDS {
            demo.compare(file, lines, |line| demo.run(&scratch, line));
        }
    }
}

#[test]
fn a_capture_decodes_as_it_did_before() {
    for demo in DEMOS {
        let scratch = Scratch::default();
        demo.run(&scratch, "counters 0,1 1 --record counters.pcap").exits(0);
        demo.compare("decode", &["decode counters.pcap"], |line| {
            let mut run = scratch.madcap(line);
            if let Ok(mut json) = serde_json::from_str::<Value>(&run.stdout) {
                // A capture starts at the time of day.
                json["mads"]
                    .as_array_mut()
                    .unwrap()
                    .iter_mut()
                    .for_each(|mad| mad["time"] = 0.into());
                run.stdout = json.to_string();
            }
            run
        });
    }
}

#[test]
fn the_metrics_are_what_they_were_before() {
    for demo in DEMOS {
        let scratch = Scratch::default();
        let metrics = demo.run(&scratch, "export prometheus").exits(0).stdout;
        demo.expect("metrics.txt", &metrics);
        let exporter = Exporter::start(
            &scratch,
            &mut scratch.command(binary()),
            &format!("--sim {}", demo.name),
        );
        let served = exporter.scrape_when("madcap_sweeps_total", 1.0);
        // Its values follow the real clock.
        let names = served.lines().filter(|line| line.starts_with('#'));
        demo.expect("exporter.txt", &names.map(|line| format!("{line}\n")).collect::<String>());
    }
}

#[test]
fn the_help_of_each_command_is_what_it_was_before() {
    let top = madcap("--help").exits(0);
    let listed = top.stdout.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.take_while(|line| !line.is_empty()).filter(|it| !it.starts_with("   "));
    let names = names.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help");
    let mut text = screen("--help", &top);
    for name in names.chain(["cc set", "sim serve"]) {
        let help = madcap(&format!("{name} --help")).exits(0).stdout;
        // The options that all commands share stand once, above.
        let own = help.split("\n\n").filter(|part| {
            !["Source:", "Output:", "Requests:"].iter().any(|title| part.starts_with(title))
        });
        write!(text, "\n$ madcap {name} --help\n{}\n", own.collect::<Vec<_>>().join("\n\n"))
            .unwrap();
    }
    expect("help.txt", &text);
}
