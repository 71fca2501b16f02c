//! Discovers 11,664 hosts on stock ibsim with `madcap scan` and with stock `ibnetdiscover`.
//!
//! No subnet manager has run, so neither reads counters and both do the same work. It needs the
//! programs that `.ci/run` installs. Run it with `cargo bench --bench discovery`.

use std::ffi::OsStr;
use std::fs::File;
use std::time::{Duration, Instant};

use madcap_tests::{Ibsim, binary, items, run};
use madcap_topology::fat_tree;

const HOSTS: usize = 11_664;
const RUNS: usize = 5;

struct Measurement {
    time: Duration,
    peak_kilobytes: u64,
}

/// Runs `program` once, with its output going to the file `output`.
fn measure(ibsim: &Ibsim, program: &OsStr, args: &[&str]) -> Measurement {
    let mut command = ibsim.in_environment("time", "--format=%M");
    command.args(["--output=peak", "ibsim-run"]).arg(program).args(args);
    command
        .stdout(File::create(ibsim.scratch.path().join("output")).expect("a file for the output"));
    let started = Instant::now();
    run(&mut command).exits(0);
    let time = started.elapsed();
    Measurement {
        time,
        peak_kilobytes: ibsim.scratch.read("peak").trim().parse().expect("GNU time's figure"),
    }
}

fn report(name: &str, runs: &mut [Measurement], mads: &str) -> Duration {
    runs.sort_by_key(|run| run.time);
    let [fastest, median, slowest] =
        [0, runs.len() / 2, runs.len() - 1].map(|index| runs[index].time);
    let peak = runs.iter().map(|run| run.peak_kilobytes).max().unwrap_or(0) as f64 / 1000.0;
    println!(
        "{name:<14} {median:>6.2?} ({fastest:.2?} to {slowest:.2?})  {mads:>7} MADs  {peak:>5.1} MB"
    );
    median
}

fn main() {
    let ibsim = Ibsim::of(&fat_tree(HOSTS).expect("a size that fits"));
    let scan = ibsim.madcap("scan --json").exits(0).json();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        ours.push(measure(&ibsim, binary().as_os_str(), &["scan"]));
        theirs.push(measure(&ibsim, "ibnetdiscover".as_ref(), &[]));
    }

    let stock = ibsim.scratch.madcap("--from output scan --json").exits(0).json();
    let cables = |scan: &serde_json::Value| -> Vec<String> {
        items(&scan["links"])
            .iter()
            .map(|link| format!("{} {} {}", link["a"], link["b"], link["rate"]))
            .collect()
    };
    assert!(cables(&scan) == cables(&stock), "the two found different fabrics");
    let counted = ibsim.stock("ibnetdiscover --max_hops").exits(0).stdout;
    let stock_mads =
        counted.lines().find_map(|line| line.strip_prefix("# Total MADs used: ")).unwrap_or("?");

    println!(
        "{} nodes and {} links; median of {RUNS} runs each, taken in turns",
        items(&scan["nodes"]).len(),
        cables(&scan).len()
    );
    let ours = report("madcap scan", &mut ours, &scan["stats"]["mads_sent"].to_string());
    let theirs = report("ibnetdiscover", &mut theirs, stock_mads);
    println!("madcap is {:.1} times as fast", theirs.as_secs_f64() / ours.as_secs_f64());
}
