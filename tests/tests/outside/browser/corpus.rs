//! Every reading command and every export, on each real topology.

use std::fs;

use madcap_tests::{Browser, Scratch, corpus, items};

use super::{assert_drawn, open};

const SOURCES: [&str; 3] = ["--from", "--sim", "--real-devices --sim"];

/// `SWITCH` and `HOST` stand for the GUID of one of each.
const COMMANDS: [&str; 17] = [
    "scan --routes --all-multicast --cc",
    "links",
    "links SWITCH",
    "links HOST",
    "counters",
    "counters --errors",
    "counters SWITCH 1",
    "routes",
    "routes --multicast",
    "cc",
    "caps",
    "caps HOST",
    "query NodeInfo",
    "query PortInfo SWITCH 1",
    "check",
    "check --cc --expect fabric.txt",
    "diff fabric.txt",
];

/// The formats that `export` lists when it is given another.
fn formats(scratch: &Scratch) -> Vec<String> {
    let refusal = scratch.madcap("export none").exits(2).stderr;
    let list = refusal.split_once("possible values: ").unwrap().1.split_once(']').unwrap().0;
    list.split(", ").map(Into::into).collect()
}

outside_tests! {
    #[cfg_attr(all(outside, not(corpus)), ignore = "did not run: needs MADCAP_CORPUS")]
    fn every_command_and_export_works_on_every_real_topology() {
        let scratch = Scratch::default();
        let (browser, formats) = (Browser::start(&scratch), formats(&scratch));
        let files = Vec::from_iter(fs::read_dir(corpus("topology")).unwrap().map(|it| it.unwrap().path()));
        assert!(!files.is_empty() && formats.contains(&"html".into()));
        for (file, option) in files.iter().flat_map(|file| SOURCES.map(|option| (file, option))) {
            // Shown if the test fails.
            println!("{option} {}", file.display());
            scratch.write("fabric.txt", fs::read(file).unwrap());
            let source = format!("{option} fabric.txt");
            let run = |command: &str| scratch.madcap(&format!("{source} {command}"));
            let scan = run("scan --json").exits(0).json();
            let nodes = items(&scan["nodes"]);
            let guid = |kind: &str| nodes.iter().find(|it| it["kind"] == kind).unwrap()["guid"].as_str().unwrap();

            for command in COMMANDS.map(|it| it.replace("SWITCH", guid("switch")).replace("HOST", guid("adapter"))) {
                let json = run(&format!("{command} --json"));
                let answer = json.json();
                assert_eq!(answer["complete"], true, "{}", json.command);
                // These clusters were at work, so an error would be a false one.
                let findings = answer["findings"].as_array().map_or(&[][..], |it| it);
                assert!(findings.iter().all(|it| it["severity"] == "warning"), "{findings:?}");
                let status = i32::from(!findings.is_empty());
                json.exits(status);
                let text = run(&command).exits(status);
                assert!(!text.stdout.trim().is_empty(), "{}", text.command);
            }
            for format in &formats {
                let export = run(&format!("export {format}")).exits(0);
                assert!(export.stdout.lines().count() > 1, "{}", export.command);
            }
            open(&browser, &scratch, &format!("{source} export html"), 0);
            assert_drawn(&browser, &source);
        }
    }
}
