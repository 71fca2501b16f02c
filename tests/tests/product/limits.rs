//! Input that is too large, and runs that are cut off.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use madcap_tests::{Background, Run, Scratch, binary, run, wait_for};

/// Runs madcap with 500 MB of address space and 30 s of processor time.
fn capped(scratch: &Scratch, args: &str) -> Run {
    run(scratch
        .command("sh")
        .args(["-c", &format!("ulimit -v 500000; ulimit -t 30; exec \"$0\" {args}")])
        .arg(binary()))
}

#[test]
fn a_file_past_its_limit_is_refused_unread() {
    let scratch = Scratch::default();
    File::create(scratch.path().join("huge.toml")).unwrap().set_len(3 << 30).unwrap();
    for args in [
        "--from huge.toml scan",
        "pci --from huge.toml",
        "--sim demo scan --node-name-map huge.toml",
    ] {
        capped(&scratch, args)
            .exits(2)
            .says("huge.toml: the file is larger than the limit of 2048 MiB");
    }
    capped(&scratch, "decode huge.toml").exits(2).says("limit of 256 MiB for a hex dump");
    for args in [
        "--sim huge.toml scan",
        "--sim demo check --policy huge.toml",
        "--sim demo check --policy /dev/zero",
    ] {
        capped(&scratch, args).exits(2).says("the file is larger than the limit of 16 MiB");
    }
    capped(&scratch, "sim serve demo --socket-name limits-$$ --firmware spine-1=huge.toml")
        .exits(2)
        .says("limit of 64 MiB");
    capped(&scratch, "--from /dev/zero scan").exits(2).says("/dev/zero: out of memory");
}

#[test]
fn a_fabric_past_its_limit_is_refused_before_it_is_built() {
    let scratch = Scratch::default();
    scratch.write("hosts.net", String::from_iter((0..100_001).map(|n| format!("Ca 1 \"{n}\"\n"))));
    scratch.write(
        "switches.net",
        String::from_iter((0..4000).map(|n| format!("Switch 254 \"{n}\"\n"))),
    );
    scratch.write(
        "ports.txt",
        String::from_iter((1..5000).map(|n| format!("SW 1 254 {n:#x} 4x QDR 'a'\n"))),
    );
    capped(&scratch, "--sim hosts.net scan")
        .exits(2)
        .says("hosts.net:100001: the fabric has more than the limit of 100,000 nodes");
    for args in ["--sim switches.net scan", "--from ports.txt scan"] {
        capped(&scratch, args).exits(2).says("the limit of 1,000,000 ports");
    }
}

#[test]
fn a_small_file_that_stands_for_much_is_refused_or_read_in_bounds() {
    let scratch = Scratch::default();
    let lines = |count, line: &dyn Fn(usize) -> String| String::from_iter((1..=count).map(line));
    let (headings, switch) = ("From,From port,To,To port\n", "Switch 8 \"S-0000000000000001\"\n");
    let first_row = format!("000000 01 01 01 01{}\n", " 00".repeat(12));
    let cases = [
        (
            "--sim demo check --expect",
            "rows.csv",
            headings.to_owned() + &"a\n".repeat(1_300_000),
            "20 million cells",
        ),
        ("--from", "blank.net", switch.to_owned() + &"\n".repeat(4_000_000), "4 million lines"),
        ("--sim demo --node-name-map", "names", "a\n".repeat(1_000_001), "1,000,000 entries"),
        (
            "--sim demo check --policy",
            "lists.toml",
            "[[expect]]\nnode = 'g[1-99999]'\nadapters = 1\n".repeat(1000),
            "lists.toml:32: the host lists have more than the limit of 1,000,000 names",
        ),
        ("pci --from", "lspci", "00:00.0\n".repeat(20_000), "16384 functions"),
        (
            "decode",
            "stars",
            first_row + &lines(70_000, &|n| format!("*\n{:06x} 01\n", n * 2048)),
            "128 MiB",
        ),
        (
            "--sim",
            "switches.net",
            lines(20_001, &|n| format!("Switch 2 \"s{n}\"\n")),
            "20,000 switches",
        ),
        (
            "--sim",
            "rules.toml",
            "topology = 'fat-tree:1296'\n".to_owned()
                + &"[[ports]]\nnode = '*'\nmtu = 4096\n".repeat(500),
            "4,000,000 nodes",
        ),
    ];
    for (args, name, text, cause) in cases {
        scratch.write(name, text);
        let command = if args.starts_with("--") && !args.contains("check") { "scan" } else { "" };
        capped(&scratch, &format!("{args} {name} {command}")).exits(2).says(cause);
    }

    scratch.write("wrapped.net", switch.to_owned() + &"1\n".repeat(100_000));
    capped(&scratch, "--from wrapped.net scan").exits(0).shows("1 switch");

    let long = "x".repeat(100_000);
    scratch.write("merged.csv", format!("{headings}{long},1,b,1\n{}", ",1,b,1\n".repeat(10_000)));
    let merged = capped(&scratch, "--sim demo check --expect merged.csv");
    assert!(matches!(merged.status, Some(1 | 2)), "{}", merged.stderr);

    scratch.write("damaged.xlsx", include_bytes!("../../data/missing-string.xlsx"));
    capped(&scratch, "--sim demo check --expect damaged.xlsx").exits(2).says("a damaged one");

    let mut saved = scratch.madcap("--sim fat-tree:36 scan --json").json();
    for node in saved["nodes"].as_array_mut().unwrap() {
        node["ports"][0]["lmc"] = 15.into();
    }
    scratch.write("lmc.json", saved.to_string());
    capped(&scratch, "--from lmc.json routes").exits(2).says("1,000,000 LIDs");
}

#[test]
fn a_full_disk_is_a_clear_error() {
    let scratch = Scratch::default();
    for args in [
        "scan > /dev/full",
        "check > /dev/full",
        "export csv > /dev/full",
        "export html -o /dev/full",
        "scan --record /dev/full",
    ] {
        capped(&scratch, &format!("--sim demo {args}")).exits(2).says("No space left on device");
    }
}

#[test]
fn a_signal_while_saving_leaves_the_old_file_and_no_other() {
    interrupt_saving("INT", 2);
    interrupt_saving("HUP", 1);
}

#[test]
fn a_capture_is_decoded_as_it_comes_and_a_wild_length_takes_no_memory() {
    let scratch = Scratch::default();
    scratch.madcap("--sim demo scan --record run.pcap").exits(0);
    let endless =
        "(cat run.pcap; while tail -c +25 run.pcap; do :; done) | \"$0\" decode - | head -n 200000";
    let piped = run(scratch
        .command("sh")
        .args(["-c", &format!("ulimit -v 500000; {endless}")])
        .arg(binary()));
    assert_eq!(piped.stdout.lines().count(), 200_000);

    let header = &fs::read(scratch.path().join("run.pcap")).unwrap()[..24];
    let file = scratch.write("wild.pcap", [header, &[0; 8], &[0x7F; 8]].concat());
    File::options().append(true).open(file).unwrap().set_len(3 << 30).unwrap();
    capped(&scratch, "decode wild.pcap").exits(3).says("a record is longer than any can be");
}

fn interrupt_saving(signal: &str, number: i32) {
    let scratch = Scratch::default();
    scratch.write("out/saved.json", "old");
    let log = File::create(scratch.path().join("log")).unwrap();
    let mut scan = Background::start(
        scratch
            .command("env")
            .arg("--default-signal")
            .arg(binary())
            .args("--sim fat-tree:1296 scan -o out/saved.json".split(' '))
            .stderr(log),
    );
    let sizes = || {
        fs::read_dir(scratch.path().join("out"))
            .unwrap()
            .flatten()
            .filter_map(|file| Some(file.metadata().ok()?.len()))
    };
    wait_for("the new file to grow", || sizes().any(|size| size > 3));
    run(Command::new("sh").args(["-c", &format!("kill -{signal} {}", scan.0.id())])).exits(0);
    let status = scan.0.wait().unwrap();
    // On a fast machine the file may be finished first, and must then be whole.
    let saved = scratch.read("out/saved.json");
    assert!(saved == "old" || serde_json::from_str::<serde_json::Value>(&saved).is_ok());
    assert!(
        status.success()
            || (status.signal() == Some(number) && scratch.read("log") == "madcap: interrupted\n")
    );
    assert_eq!(sizes().count(), 1);
}
