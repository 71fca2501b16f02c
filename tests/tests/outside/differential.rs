//! Each front end against the stock tool, on the command lines of `data/differential.txt`.

mod director;
mod ports;
mod scripts;

use std::collections::BTreeSet;
use std::fmt::Write;

use madcap_tests::{CORPUS_TOPOLOGIES, Ibsim, Run, Scratch, binary, items, run};
use madcap_topology::{Topology, fat_tree};
use serde_json::Value;

const LINES: [&str; 2] =
    [include_str!("../../data/differential.txt"), include_str!("differential/lines.txt")];

/// Lines whose value may differ. `docs/infiniband-diags.md` gives the reasons.
const MASKED: [&str; 10] = [
    "# Topology file: generated on",
    "# Total MADs used:",
    "Timestamp:",
    "CurrentTimeStamp:",
    "Timestamp_CN_Entry:",
    // The stock library reads these from the wrong place.
    "QP1Dropped:",
    "HDRFECModeSupported:",
    "HDRFECModeEnabled:",
    "NDRFECModeSupported:",
    "NDRFECModeEnabled:",
];

fn lines_of(fabric: &str) -> impl Iterator<Item = &'static str> {
    let heading = format!("\n[{fabric}]\n");
    let sections: Vec<_> = LINES.iter().filter_map(|file| file.split_once(&heading)).collect();
    assert!(!sections.is_empty(), "{fabric}");
    sections.into_iter().flat_map(|it| it.1.lines().take_while(|line| !line.is_empty()))
}

struct Bed {
    sim: Ibsim,
    scan: Value,
    is_stock: bool,
}

impl Bed {
    fn new(sim: Ibsim, is_stock: bool) -> Self {
        sim.scratch.madcap("install-links links").exits(0);
        let scan = sim.madcap("scan --json --m-key 0x77").json();
        let bed = Self { sim, scan, is_stock };
        let files = &bed.sim.scratch;
        let names = items(&bed.scan["nodes"]).iter().step_by(2).map(|node| {
            format!("{} \"alias of {}\"\n", node["guid"].as_str().unwrap(), node["port_count"])
        });
        files.write("names", format!("# a comment\n\n{}", names.collect::<String>()));
        files.write("ibdiag.conf", "# a comment\nCA=ibsim0\nPort=1\ntimeout=300\nMLX_EPI=false\n");
        let ports = items(&bed.scan["nodes"]).iter().flat_map(|node| items(&node["ports"]));
        let lids: Vec<_> = ports.filter_map(|port| port["lid"].as_u64()).collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut lid = || random.choice(&lids).unwrap();
        files.write("pairs", (0..50).map(|_| format!("{} {}\n", lid(), lid())).collect::<String>());
        files.write("keyed.conf", "m_key=0x77\n");
        files.write("thresholds", "# a comment\nSymbolErrorCounter=100\nPortRcvErrors=0x2\n");
        bed
    }

    fn filled(&self, line: &str) -> String {
        let mut parts = line.split(['{', '}']);
        let mut text = parts.next().unwrap().to_owned();
        while let Some((what, name)) = parts.next().and_then(|it| it.split_once(' ')) {
            let node = items(&self.scan["nodes"])
                .iter()
                .find(|node| node["description"] == name)
                .expect(name);
            let value = if what == "route" { &node["route"] } else { &node["ports"][0][what] };
            text = text + value.to_string().trim_matches('"') + parts.next().unwrap();
        }
        text
    }

    fn outcome(&self, line: &str, is_ours: bool) -> (Option<i32>, Vec<String>) {
        let (line, console) = line.split_once(" <= ").unwrap_or((line, ""));
        let (line, check) = line.split_once(" => ").unwrap_or((line, ""));
        console.split_terminator(';').for_each(|line| self.sim.tell(line));
        // The preload library can hang a program for good.
        let mut command = self.sim.in_environment("timeout", "60");
        command.arg("ibsim-run");
        if is_ours {
            command.env(
                "PATH",
                format!(
                    "{}/links:{}",
                    self.sim.scratch.path().display(),
                    std::env::var("PATH").unwrap()
                ),
            );
        }
        let Run { status, mut stdout, .. } = run(command.args(line.split(' ')));
        if !check.is_empty() {
            stdout += &self.sim.stock(check).exits(0).stdout;
        }
        let has_wide_errors = stdout.contains("CapMask2: 0x0000002");
        let mask = |line: &str| {
            // OpenSM counts each query as activity.
            if let Some((start, rest)) = line.split_once("activity count ") {
                return format!("{start}{}", rest.trim_start_matches(|c: char| c.is_ascii_digit()));
            }
            // A second may pass between the two runs. The upper digits still show the field's place.
            if line.starts_with("hw_uptime:") {
                return line[..line.len() - 3].to_owned();
            }
            // ibsim counts MADs as traffic, so each run adds to these.
            let traffic =
                ["PortXmitData:", "PortRcvData:", "PortXmitPkts:", "PortRcvPkts:", "PortUnicast"]
                    .iter()
                    .filter(|_| self.is_stock);
            // The preload library garbles these for the stock tool.
            let garbled = ["VL15Dropped:", "PortXmitWait:"].iter().filter(|_| has_wide_errors);
            MASKED
                .iter()
                .chain(traffic)
                .chain(garbled)
                .find(|&start| line.starts_with(start))
                .unwrap_or(&line)
                .to_string()
        };
        (status, stdout.split('\n').map(mask).collect())
    }

    fn compare(&self, fabric: &str) {
        let mut report = String::new();
        for line in lines_of(fabric).map(|line| self.filled(line)) {
            let [mut theirs, mut ours] =
                [false, true].map(|is_ours| self.outcome(line.trim_start_matches("~ "), is_ours));
            if line.starts_with('~') {
                let shared = theirs.1.len().min(ours.1.len()) - 2;
                assert!(shared > 10, "{line}");
                [&mut theirs, &mut ours].into_iter().for_each(|it| it.1.truncate(shared));
            }
            if theirs != ours || ours.0 == Some(124) {
                let at = theirs.1.iter().zip(&ours.1).take_while(|(a, b)| a == b).count();
                writeln!(
                    report,
                    "{line}\n  status {:?} and {:?}; line {}:\n  stock {:?}\n  ours  {:?}",
                    theirs.0,
                    ours.0,
                    at + 1,
                    theirs.1.get(at),
                    ours.1.get(at)
                )
                .unwrap();
            }
        }
        assert!(report.is_empty(), "{report}");
    }
}

/// Made-up data for an attribute, in which no two neighbouring bytes are alike.
fn pattern(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..160).map(|_| format!("{:02x}", random.u8(..))).collect()
}

fn served() -> Ibsim {
    let optional = [
        0x10, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1A, 0x1B, 0x1C, 0x1F, 0x30, 0x31, 0x32, 0x33, 0x34,
        0x35, 0x36, 0x37,
    ];
    let groups = optional
        .map(|id| format!("{{ node = 'host-8', attribute = {id}, reply = '{}' }},", pattern(id)))
        .concat();
    let ports = [2, 3]
        .map(|port| {
            format!(
                "{{ node = 'host-8', attribute = 'PortInfo', modifier = {port}, reply = '{}' }},",
                &pattern(port)[..112]
            )
        })
        .concat();
    let scenario = format!("topology = 'fat-tree:72'
        multicast = [{{ lid = 0xC001, members = ['host-*'] }}, {{ lid = 0xC028, members = ['host-1*', 'host-7*'] }}]
        nodes = [
            {{ node = 'leaf-1', advertise = ['EnhancedPort0CC'], congestion = {{ threshold = 8, marking_rate = 3 }} }},
            {{ node = 'host-1', advertise = ['IsAdditionalPortCountersExtendedSupported', 'IsQP1DropSupported'] }},
            {{ node = 'leaf-2', multicast_fdb_top = 0 }},
            {{ node = 'leaf-3', multicast_fdb_top = 0xBFFF }},
            {{ node = 'leaf-4', description = 'plain', multicast_fdb_top = 0x1234, enhanced_port0 = false,
               withhold = ['AllPortSelect', 'IsExtendedWidthSupported'], advertise = ['IsExtendedWidthSupportedNoIETF'] }},
            {{ node = 'spine-1', multicast_fdb_top = 0xC025 }},
            {{ node = 'host-8', description = 'odd' }},
            {{ node = 'host-9', description = 'fec', advertise = ['IsRSFECCountersSupported'] }},
            {{ node = 'host-10', description = 'locked', m_key = 0x77, m_key_protection = 1, cc_key = 0x99 }},
        ]
        ports = [
            {{ node = 'leaf-1', port = 2, rate = '1xDDR', counters = {{ SymbolErrorCounter = 70000, PortRcvErrors = 3, PortXmitData = 5000000000000, PortRcvPkts = 1025 }} }},
            {{ node = 'leaf-1', port = 3, congestion = {{ threshold = 5 }}, counters = {{ SymbolErrorCounter = 4, PortRcvSwitchRelayErrors = 1, PortXmitWait = 9, PortRcvData = 300 }} }},
            {{ node = 'leaf-4', counters = {{ LinkDownedCounter = 20, PortXmitPkts = 7 }} }},
            {{ node = 'host-1', counters = {{ SymbolErrorCounter = 70000, LinkDownedCounter = 1 }} }},
            {{ node = 'host-6', counters = {{ PortXmitConstraintErrors = 2 }} }},
            {{ node = 'host-7', state = 'Down' }},
        ]
        faults = [{groups}{ports}{{ node = 'host-9', attribute = 0x1F, reply = '{}' }}]", pattern(1));
    Ibsim::serve(Scratch::with_scenario(&scenario), "scenario.toml")
}

#[test]
fn there_are_enough_lines_and_they_have_every_supported_flag() {
    let lines: Vec<_> =
        ["generated", "managed", "silent", "lmc", "corpus", "served", "director", "recabled"]
            .into_iter()
            .flat_map(lines_of)
            .map(|line| line.trim_start_matches("~ "))
            .collect();
    assert!(lines.len() >= 150);
    let tools: BTreeSet<_> = lines.iter().filter_map(|line| line.split(' ').next()).collect();
    let mut missing = BTreeSet::new();
    for tool in tools {
        let help = run(std::process::Command::new(binary()).args([tool, "--help"])).exits(2).stderr;
        let flags = help
            .lines()
            .filter(|line| line.starts_with("  --") && !line.ends_with("not supported"));
        // The options that the tools share are one piece of code, so one use of each is enough.
        let mut is_common = false;
        for flag in flags.map(|line| {
            line.split([' ', ',']).filter(|word| word.starts_with('-')).take(2).collect::<Vec<_>>()
        }) {
            is_common |= flag[0] == "--config";
            let mut words = lines
                .iter()
                .filter(|line| is_common || line.starts_with(tool))
                .flat_map(|line| line.split(' '));
            let letter = flag.get(1).filter(|it| it.len() == 2).map(|it| &it[1..]);
            let is_it = |word: &str| match word.strip_prefix("--") {
                Some(_) => flag[0].starts_with(word.split('=').next().unwrap()),
                None => word.starts_with('-') && letter.is_some_and(|letter| word.contains(letter)),
            };
            if !words.any(is_it)
                && (tool, flag[0]) != ("ibportstate", "--force")
                && ![
                    "--sim",
                    "--from",
                    "--trace",
                    "--record",
                    "--cc-block",
                    "--real-devices",
                    "--pkey-idx",
                ]
                .contains(&flag[0])
            {
                missing.insert(format!("{tool} {}", flag[0]));
            }
        }
    }
    assert_eq!(missing, BTreeSet::new());
}

#[test]
#[cfg_attr(
    not(all(outside, corpus)),
    ignore = "did not run: needs outside programs and the corpus"
)]
fn on_real_topologies() {
    for topology in &CORPUS_TOPOLOGIES[2..] {
        let sim = Ibsim::of(&Topology::load(&topology.path()).unwrap());
        sim.bring_up("");
        Bed::new(sim, true).compare("corpus");
    }
}

outside_tests! {
    fn on_stock_ibsim_with_opensm() {
        let mut sim = Ibsim::of(&fat_tree(70).unwrap());
        let _opensm = sim.start_opensm("--sweep 0");
        let leaf = sim.stock("ibnetdiscover -S").stdout.lines().find(|line| line.ends_with("\"leaf-2\"")).unwrap().split(' ').nth(2).unwrap()[2..].to_owned();
        for counter in ["PortCounters.SymbolErrorCounter=7", "PortCounters.PortXmitDiscards=3", "PortXmitDiscardDetails.PortInactiveDiscards=2"] {
            sim.console(&format!("PerformanceSet \"S-{leaf}\"[3] {counter}"));
        }
        Bed::new(sim, true).compare("generated");
    }

    fn on_sim_serve_with_opensm() {
        let sim = Ibsim::serve(Scratch::default(), "fat-tree:70 --cold");
        let _opensm = sim.start_opensm("--sweep 0");
        sim.tell("counter leaf-2 3 SymbolErrorCounter 7");
        Bed::new(sim, false).compare("managed");
    }

    fn with_a_silent_host() {
        let sim = Ibsim::of(&fat_tree(36).unwrap());
        sim.bring_up("");
        let mut bed = Bed::new(sim, true);
        let guid = bed.filled("{guid host-5}");
        let node = items(&bed.scan["nodes"]).iter().find(|node| node["ports"][0]["guid"] == guid).unwrap()["guid"].clone();
        bed.sim.console(&format!("Error \"H-{}\" 100", &node.as_str().unwrap()[2..]));
        bed.compare("silent");
    }

    fn with_several_lids_to_a_port() {
        let sim = Ibsim::of(&fat_tree(8).unwrap());
        sim.bring_up("--lmc 2 --reassign_lids");
        Bed::new(sim, true).compare("lmc");
    }

    fn on_sim_serve() {
        Bed::new(served(), false).compare("served");
    }

    fn what_our_ibnetdiscover_prints_loads_in_stock_ibsim() {
        let ours = Scratch::default().madcap("ibnetdiscover --sim fat-tree:100").exits(0).stdout;
        let theirs = Ibsim::start(ours.as_bytes()).stock("ibnetdiscover").exits(0).stdout;
        let links = |text: &str| {
            let topology = Topology::parse("".as_ref(), text.as_bytes()).unwrap();
            let end = |end: madcap_topology::End| (topology.nodes()[end.node].guid, topology.nodes()[end.node].description.clone(), end.port);
            topology.links().map(|ends| BTreeSet::from(ends.map(end))).collect::<BTreeSet<_>>()
        };
        assert!(links(&ours).len() >= 200 && links(&ours) == links(&theirs));
    }
}
