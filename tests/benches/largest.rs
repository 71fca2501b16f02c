//! The largest subnet, from files: `cargo bench --bench largest [OTHER]`, where `OTHER` is another build of
//! madcap to run beside this one. It takes 7 GB of disk.

use std::path::PathBuf;

use madcap_tests::{Runs, Scratch, binary};

fn main() {
    let other = std::env::args().skip(1).find(|it| !it.starts_with('-')).map(PathBuf::from);
    let scratch = Scratch::default();
    let time = |program: &PathBuf, args: &str| {
        let mut runs = Runs::default();
        runs.add(&scratch, scratch.command(program).args(args.split(' ')), "output");
        let processor = runs.processor_seconds();
        println!("{} {args}\n  {runs}, {processor:.1} s of processor time", program.display());
        scratch.read("output")
    };
    let own = binary().to_owned();
    let scanned = time(&own, "--sim fat-tree:40824 scan --routes --record run.pcap -o saved.json");
    assert!(scanned.contains("Complete") && time(&own, "--from run.pcap scan --routes") == scanned);
    for (what, reader) in [("its first line", "head -n 1"), ("all", "wc -l")] {
        let line = format!("{} decode run.pcap | {reader}", own.display());
        let mut runs = Runs::default();
        runs.add(&scratch, scratch.command("sh").args(["-c", &line]), "output");
        println!("decode, {what}: {}\n  {runs}", scratch.read("output").trim());
    }
    time(&own, "--from saved.json scan -o saved.json.gz");
    for name in ["run.pcap", "saved.json", "saved.json.gz"] {
        let size = scratch.path().join(name).metadata().unwrap().len();
        println!("{name}: {:.0} MB", size as f64 / 1e6);
    }
    for program in [&own].into_iter().chain(&other) {
        assert!(
            time(program, "--from saved.json check").contains("1,666,558,152 of 1,666,558,152")
        );
        assert!(time(program, "diff saved.json saved.json").contains("No differences"));
    }
}
