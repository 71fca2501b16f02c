//! The subnet administrator over a real kernel: OpenSM's and the stand-in's, asked by both `saquery`s.

use std::collections::{BTreeMap, BTreeSet};

use madcap_tests::{Guest, Ibsim, Scratch, compile, items, wait_for};
use serde_json::Value;

use crate::guest_adapters::links;

/// OpenSM runs on the first adapter, and is asked from the second, across three switches.
const GUEST: &str = "--attach host-1 --attach host-40 fat-tree:54";

/// Each kind of record, whole or by a filter, and each option.
const QUERIES: &[&str] = &[
    "CPI",
    "NR",
    "NR host-7",
    "PIR 55",
    "PIR 55/3/128",
    "SL2VL 55/1",
    "SL2VL 3",
    "--smkey 1 PKTR",
    "--smkey 1 PKTR 3/1/1",
    "PKTR",
    "VLAR",
    "IIR",
    "LR",
    "LR 55/2",
    "SR",
    "PR --slid 2",
    "MCMR",
    "--smkey 1 MCMR --mlid 0xc000",
    "LFTR",
    "MFTR",
    "GIR",
    "SWIR",
    "SMIR",
    "-N leaf-1",
    "-D",
    "-L host-9",
    "-l host-9",
    "-G host-9",
    "-O 7",
    "-U 0x0200000100000011",
    "-s",
    "-g",
    "--smkey 1 -m",
    "--smkey 1 -m 0xc000",
    "-x",
    "-c",
    "-S",
    "-I",
    "--src-to-dst host-2:30",
    "--sgid-to-dgid fe80::200:1:0:11-fe80::200:1:0:21",
    "NR nobody",
    "-p --slid 2 --dlid 9 -r 1 -n 1 --pkey 0xffff --sl 0 -Q 0 -M 0x43 -R 0x50 --pkt_lifetime 0x93 -T 0 -F 0 -H 0 --service_id 0",
    "MCMR --mgid ff12:401b:ffff::ffff:ffff -q 0xb1b --scope 2 -J 0 -X 0",
];

/// Those that the stand-in answers as OpenSM does, but for the fields that are named.
const ALIKE: &[(&str, &str)] = &[
    ("NR", "port_num"),
    ("LR", ""),
    ("GIR", ""),
    ("--smkey 1 PKTR 3", ""),
    ("PR --slid 2", ""),
    ("SWIR", "LifeTime MulticastFDBTop"),
    ("SMIR", "ActCount"),
    ("-s", ""),
    ("PIR 3", "LocalPhysErr OverrunErr OperVLs VLHighLimit"),
    ("SR", ""),
];

/// Runs them all in one step, since each step is slow. Gives each one's output, with its status.
fn answers(guest: &Guest, program: &str, queries: &[&str]) -> Vec<String> {
    let each = |query: &&str| format!("{program} -C sim1 {query}; echo \"status $?\"; echo @@; ");
    let output = guest.sh(&String::from_iter(queries.iter().map(each))).stdout;
    let steady =
        output.lines().filter(|line| !line.contains("ActCount")).map(|it| format!("{it}\n"));
    String::from_iter(steady).split_terminator("@@\n").map(Into::into).collect()
}

/// Its records in any order, without the lines that have one of the `ignored` words.
fn records(text: &str, ignored: &str) -> BTreeSet<String> {
    let kept = text.lines().filter(|it| !ignored.split_whitespace().any(|word| it.contains(word)));
    let lines = Vec::from_iter(kept.filter(|line| !line.starts_with("status")));
    lines
        .chunk_by(|_, next| next.starts_with('\t') || next.is_empty())
        .map(|it| it.join("\n"))
        .collect()
}

fn nodes(scan: &Value) -> BTreeMap<String, String> {
    items(&scan["nodes"])
        .iter()
        .map(|it| (it["guid"].to_string(), it["description"].to_string()))
        .collect()
}

outside_tests! {
    fn both_administrators_and_both_clients_agree() {
        let scratch = Scratch::default();
        compile(&scratch, include_str!("../../c/administrator.c"), "-Wall -Wextra -Werror -libumad");
        let guest = Guest::boot(scratch, GUEST);
        let alike = Vec::from_iter(ALIKE.iter().map(|it| it.0));
        let stand_in = answers(&guest, "saquery -t 60000", &alike);
        let scan = guest.sh("madcap -C sim1 scan --json").exits(0).json();
        assert_eq!(links(&guest.sh("madcap -C sim1 --via sa scan --no-adapters --json").exits(0).json()), links(&scan));

        guest.start_opensm("--sweep 0 --qos --retries 9");
        let opensm = answers(&guest, "saquery -t 60000", &alike);
        for (((query, ignored), ours), theirs) in ALIKE.iter().zip(stand_in).zip(opensm) {
            let (ours, theirs) = (records(&ours, ignored), records(&theirs, ignored));
            let [only_ours, only_theirs] = [(&ours, &theirs), (&theirs, &ours)].map(|it| it.0.difference(it.1).next().cloned().unwrap_or_default());
            assert!(ours == theirs, "{query}\nthe stand-in:\n{only_ours}\nOpenSM:\n{only_theirs}");
        }

        guest.output("./compiled sim0 fill; ./compiled sim1 fill");
        let run = guest.sh("madcap -C sim1 --via sa scan --routes --json --trace --record sa.pcap").exits(0);
        assert!(run.sent().iter().all(|mad| mad.queue_pair == Some(1)));
        assert_eq!((nodes(&run.json()), links(&run.json())), (nodes(&scan), links(&scan)));
        let replay = guest.scratch.madcap("--from sa.pcap --via sa scan --routes --json").exits(0);
        assert_eq!(replay.json()["nodes"], run.json()["nodes"]);
        guest.sh("madcap -C sim1 --via sa --sa-key 1 partitions").exits(0).shows("full 59 host-[1-54]; 5 switches");
        guest.sh("madcap -C sim1 --sa-key 1 groups").exits(0).shows("ff12:401b:ffff::ffff:ffff 0x7fff 2048 10 2 host-[1,40]");

        let theirs = answers(&guest, "saquery -t 60000", QUERIES);
        guest.output("simctl loss leaf-1 2%");
        let ours = answers(&guest, "madcap saquery", QUERIES);
        for ((query, ours), theirs) in QUERIES.iter().zip(ours).zip(&theirs) {
            let difference = ours.lines().zip(theirs.lines()).find(|it| it.0 != it.1);
            assert!(ours == *theirs, "saquery {query}: {difference:?}");
        }
        let count = |query, title| theirs[QUERIES.iter().position(|it| *it == query).unwrap()].matches(title).count();
        assert!([("SR", "ServiceID"), ("IIR", "SubscriberGID"), ("MFTR", "Position")].iter().all(|it| count(it.0, it.1) > 0));
        // Each takes 72 of a segment's 200 bytes.
        assert!(count("VLAR", "Block") * 72 / 200 > 300);

        guest.output("simctl loss leaf-1 0%");
        for (server, client) in [("madcap ibping --record ping.pcap", "ibping"), ("ibping", "madcap ibping")] {
            guest.output(&format!("{server} -S -C sim0 > /dev/null 2>&1 & echo $! > /dev/shm/ping"));
            guest.wait_until(&format!("{client} -C sim1 -f -c 1 1 | grep -q '1 received'"));
            let name = guest.output("hostname");
            guest.sh(&format!("{client} -C sim1 -c 1 1")).exits(0).shows(&format!("Pong from {name}")).shows("1 received, 0% packet loss");
            guest.output("kill $(< /dev/shm/ping)");
        }
        guest.scratch.madcap("ibping -S --from ping.pcap --trace").exits(0).says("< Get 0x0000").says("> GetResp 0x0000");
    }

    fn a_subscriber_gets_opensms_reports() {
        let sim = Ibsim::serve(Scratch::default(), "fat-tree:36 --cold");
        let _opensm = sim.start_opensm("");
        let program = compile(&sim.scratch, include_str!("../../c/administrator.c"), "-Wall -Wextra -Werror -libumad");
        let log = std::fs::File::create(sim.scratch.path().join("reports")).unwrap();
        let mut command = sim.command(program);
        let _subscriber = madcap_tests::Background::start(command.args(["ibsim0", "listen"]).env("SIM_HOST", "host-2").stdout(log));
        wait_for("the subscription", || sim.scratch.read("reports").contains("subscribed"));
        sim.tell("down host-30");
        wait_for("a port that is out of service", || sim.scratch.read("reports").contains("trap 65"));
    }

    fn without_rmpp_each_record_is_asked_for_by_itself() {
        let sim = Ibsim::serve(Scratch::default(), "fat-tree:36");
        let by_smp = links(&sim.madcap("scan --json").exits(0).json());
        assert_eq!(links(&sim.madcap("--via sa scan --json").exits(0).json()), by_smp);
        let _opensm = sim.start_opensm("");
        assert_eq!(links(&sim.madcap("--via sa scan --json").exits(0).json()), by_smp);
        sim.madcap("--via sa --sa-key 1 partitions").exits(0).shows("full 39 host-[1-36]; 3 switches");
        sim.madcap("saquery NR").exits(5).says("ibsim-run passes on only the first");
    }
}
