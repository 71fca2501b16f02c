//! Whole commands, against a simulator.

use std::fs;
use std::process::Command;
use std::time::Instant;

use madcap_core::requester::Config;
use madcap_tests::{Ibsim, Runs, Scratch, binary, compile, items, run};
use madcap_topology::fat_tree;

use crate::RUNS;

fn words(line: &str) -> impl Iterator<Item = &std::ffi::OsStr> {
    line.split(' ').map(|word| if word == "madcap" { binary().as_os_str() } else { word.as_ref() })
}

pub fn command(sim: &Ibsim, line: &str) -> Command {
    let mut words = words(line);
    let mut command = sim.command(words.next().unwrap());
    command.args(words);
    command
}

/// The MADs that a command sends, and those that get no answer. This run is not timed.
fn count(sim: &Ibsim, line: &str) -> [u64; 2] {
    let counter = compile(&sim.scratch, include_str!("../../c/count.c"), "-O2 -shared -fPIC");
    let script = format!(r#"LD_PRELOAD="$LD_PRELOAD {}" exec "$@""#, counter.display());
    let said = run(sim.command("sh").args(["-c", &script, "sh"]).args(words(line))).stderr;
    let mut counts = said.rsplit_once("counted ").expect("the counter's line").1.split_whitespace();
    [(); 2].map(|()| counts.next().unwrap().parse().unwrap())
}

/// Runs the commands in turns, the peer's first. Each one's output stays in a file named by its index.
/// A replay takes its turn too: a client that sends the last command's MADs, and does nothing else.
fn race<const N: usize>(sim: &Ibsim, lines: [&str; N]) {
    let sent = lines.map(|line| count(sim, line)[0]);
    let mut bare =
        sim.command(compile(&sim.scratch, include_str!("../../c/replay.c"), "-O2 -libumad"));
    let Config { subnet, general, .. } = Config::default();
    bare.args([subnet.maximum, general.maximum].map(|window| window.to_string()));
    run(&mut bare).exits(0);
    let (mut runs, mut replay) = (lines.map(|_| Runs::default()), Runs::default());
    for _ in 0..RUNS {
        for (index, line) in lines.iter().enumerate() {
            runs[index].add(&sim.scratch, &command(sim, line), &index.to_string());
        }
        replay.add(&sim.scratch, &bare, "replay");
    }
    let rows = lines.into_iter().zip(&runs).zip(sent);
    for ((line, own), sent) in rows.chain([(("a bare replay", &replay), sent[N - 1])]) {
        let ratio = runs[0].median().div_duration_f64(own.median());
        let busy = own.processor_seconds();
        println!("  {line:<32}{own}, {busy:.2} s busy, {sent} MADs, {ratio:.1} times as fast");
    }
}

fn cables(scratch: &Scratch, file: &str) -> Vec<String> {
    let scan = scratch.madcap(&format!("--from {file} scan --json")).json();
    let cables = Vec::from_iter(
        items(&scan["links"])
            .iter()
            .map(|link| format!("{} {} {}", link["a"], link["b"], link["rate"])),
    );
    assert!(!cables.is_empty());
    cables
}

/// The order of switches is that in which they answered, so lines are compared in any order.
fn assert_same_lines(scratch: &Scratch, least: usize) {
    let [theirs, ours] = ["0", "1"].map(|file| {
        let mut lines = Vec::from_iter(scratch.read(file).lines().map(String::from));
        lines.sort();
        lines
    });
    assert!(ours.len() >= least);
    assert_eq!(ours.iter().zip(&theirs).find(|it| it.0 != it.1), None);
    assert_eq!(ours.len(), theirs.len());
}

pub fn discovery() {
    let sim = Ibsim::of(&fat_tree(11_664).unwrap());
    race(&sim, ["ibnetdiscover", "madcap scan", "ibnetdiscover -o 16", "madcap ibnetdiscover"]);
    sim.madcap("scan -o scan.json").exits(0);
    let theirs = cables(&sim.scratch, "0");
    assert!(theirs == cables(&sim.scratch, "3") && theirs == cables(&sim.scratch, "scan.json"));
}

/// Here the time goes to waiting for replies, as it does on hardware.
pub fn discovery_at_latency() {
    let scenario = Scratch::with_scenario("topology = 'fat-tree:11664'\nlatency = '50us'");
    let sim = Ibsim::serve(scenario, "scenario.toml");
    race(&sim, ["ibnetdiscover", "ibnetdiscover -o 16", "madcap ibnetdiscover"]);
    assert!(cables(&sim.scratch, "0") == cables(&sim.scratch, "2"));
}

pub fn tables() {
    let sim = Ibsim::of(&fat_tree(1944).unwrap());
    sim.bring_up("-R ftree");
    race(&sim, ["dump_fts", "madcap dump_fts"]);
    assert_same_lines(&sim.scratch, 500_000);
}

pub fn errors() {
    let scenario = "topology = 'fat-tree:1944'\nlatency = '200us'\nports = [{ node = 'host-19*', counters = { SymbolErrorCounter = 70 } }, { node = 'leaf-7', port = 20, counters = { PortRcvErrors = 90 } }]";
    let sim = Ibsim::serve(Scratch::with_scenario(scenario), "scenario.toml");
    race(&sim, ["ibqueryerrors --skip-sl", "madcap ibqueryerrors --skip-sl"]);
    assert_same_lines(&sim.scratch, 100);
}

/// The first spine is the worst to lose, since the routes to all other leaves go through it.
/// The peer's timeouts are counted on a server that reports each loss at once.
pub fn dead_spine() {
    let serve = |options: &str| {
        let scenario = "topology = 'fat-tree:648'\nfaults = [{ node = 'spine-1', silent = true }]";
        Ibsim::serve(Scratch::with_scenario(scenario), &format!("scenario.toml {options}"))
    };
    let (slow, quick, mut runs) = (serve("--drop-delay 200ms"), serve(""), Runs::default());
    (0..3).for_each(|_| runs.add(&slow.scratch, &command(&slow, "madcap scan --json"), "ours"));
    quick.scratch.write("theirs", quick.stock("ibnetdiscover").stdout);
    assert!(cables(&slow.scratch, "ours") == cables(&quick.scratch, "theirs"));
    let stats =
        &serde_json::from_str::<serde_json::Value>(&slow.scratch.read("ours")).unwrap()["stats"];
    println!("  madcap scan {runs}, {} MADs, {} timeouts", stats["mads_sent"], stats["timeouts"]);
    let [sent, timeouts] = count(&quick, "ibqueryerrors --skip-sl");
    println!("  ibqueryerrors --skip-sl: {sent} MADs, {timeouts} timeouts");
}

pub fn load() {
    let (mut text, mut runs, mut found) =
        (Vec::new(), [Runs::default(), Runs::default()], Vec::new());
    fat_tree(11_664).unwrap().write(&mut text).unwrap();
    let serve = |text: &[u8]| {
        let scratch = Scratch::default();
        fs::write(scratch.path().join("fabric.net"), text).unwrap();
        Ibsim::serve(scratch, "fabric.net --cold")
    };
    binary();
    for round in 0..RUNS {
        for (start, runs) in [Ibsim::start as fn(&[u8]) -> Ibsim, serve].iter().zip(&mut runs) {
            let started = Instant::now();
            let sim = start(&text);
            runs.record(started.elapsed(), sim.server.kilobytes("VmHWM"));
            if round == 0 {
                sim.madcap("scan -o scan.json").exits(0);
                found.push(cables(&sim.scratch, "scan.json"));
            }
        }
    }
    assert!(found[0] == found[1]);
    let [theirs, ours] = runs;
    println!(
        "  ibsim            {theirs}\n  madcap sim serve {ours}, {:.1} times as fast",
        theirs.median().div_duration_f64(ours.median())
    );
}
