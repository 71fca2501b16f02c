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
