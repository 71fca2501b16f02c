//! Topology and scenario files, as people save them and as they get them wrong.

use madcap_tests::{Scratch, items};

use crate::{SAVED, layout, tree};

fn scan(option: &str, text: impl AsRef<[u8]>) -> madcap_tests::Run {
    let scratch = Scratch::default();
    scratch.write("saved.txt", text);
    scratch.madcap(&format!("{option} saved.txt scan --json"))
}

#[test]
fn reading_and_simulating_a_file_give_the_same_fabric() {
    let read = scan("--from", SAVED).exits(0).json();
    assert_eq!((items(&read["nodes"]).len(), items(&read["links"]).len()), (5, 5));
    assert_eq!(layout(&read), layout(&scan("--sim", SAVED).exits(0).json()));
}

#[test]
fn text_shows_nothing_that_it_does_not_have() {
    let scratch = Scratch::default();
    scratch.write("saved.txt", SAVED);
    scratch
        .madcap("--from saved.txt links")
        .exits(0)
        .shows("beta HCA-1 2 2x HDR 100 -")
        .never("Active");
    for command in ["counters", "routes", "caps", "query PortInfo alpha", "scan"] {
        scratch
            .madcap(&format!("--from saved.txt {command}"))
            .exits(0)
            .shows("the file does not have it")
            .never("0 B");
    }
    scan("--from", "Hca 1 \"a\"\n[1] \"b\"[1]\nHca 1 \"b\"\n").exits(2).says("--sim");
}

#[test]
fn a_file_from_a_terminal_or_mail_gives_the_same_fabric() {
    let each_line = |change: fn(&str) -> String| {
        SAVED.lines().map(|line| change(line) + "\n").collect::<String>()
    };
    let banner =
        "Switch maintenance at 10\nCa se passe bien\n[root@head ~]# ibnetdiscover\n[1] 4242\n";
    let warning =
        "ibwarn: [911] mad_rpc: _do_madrpc failed; dport (DR path slid 0; dlid 0; 0,1,7)\n";
    let variants: [Vec<u8>; 10] = [
        format!("{banner}{SAVED}\x1b[01;32m[root@head ~]# ").into(),
        SAVED.replace("\n[", &format!("\n{warning}[")).into(),
        format!("\u{feff}{}", SAVED.replace('\n', "\r\n")).into(),
        format!("\u{feff}{SAVED}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        SAVED.replace('\t', "    ").into(),
        SAVED.replace('\t', "\u{a0}").into(),
        SAVED.replace('\t', "").into(),
        SAVED.replace("\n\n", "\n").trim_end().into(),
        each_line(|line| format!("> {line}  ")).into(),
        each_line(|line| format!("{line}\n")).into(),
    ];
    for option in ["--from", "--sim"] {
        let clean = layout(&scan(option, SAVED).json());
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(
                layout(&scan(option, variant).exits(0).json()),
                clean,
                "{option}, variant {index}"
            );
        }
    }
}

#[test]
fn a_port_list_from_a_terminal_or_word_processor_gives_the_same_fabric() {
    let list = tree("").sim("ibnetdiscover -p").exits(0).stdout;
    let clean = layout(&scan("--from", &list).exits(0).json());
    for variant in [
        list.lines().map(|line| format!("\x1b[32m{line}\x1b[0m\n")).collect(),
        list.replace("leaf", "\x1b[01;31m\x1b[Kleaf\x1b[m\x1b[K"),
        list.replace(' ', "\u{a0}"),
        list.replace(" - ", " \u{2013} "),
        list.replace(" '", " \u{2018}").replace('\'', "\u{2019}"),
    ] {
        assert_eq!(layout(&scan("--from", variant).exits(0).json()), clean);
    }
}

#[test]
fn a_snapshot_may_have_text_around_it_but_no_second_snapshot() {
    let saved = tree("").sim("scan --json").exits(0);
    let pretty = format!("{:#}", saved.json());
    for variant in [
        format!("madcap: using mlx5_0 port 1\n{}$ ", saved.stdout),
        format!("$ madcap scan --json\r\n\x1b[?2004l\r{}\x1b[?2004h$ ", saved.stdout),
        format!("\x1b[0m{}", pretty.replace(": ", "\x1b[0m: \x1b[32m")),
        format!("Monday\n{pretty}").replace('\n', "\r"),
        format!("You wrote:\n{pretty}").replace('\n', "\n> "),
        format!("{{Monday}}\r\n```json\r\n{}\r\n```\r\n", pretty.replace('\n', "\r\n")),
    ] {
        assert_eq!(scan("--from", variant).exits(0).json()["nodes"], saved.json()["nodes"]);
    }
    scan("--from", saved.stdout.repeat(2)).exits(2).says("more than one snapshot");
    scan("--from", "Monday\n\n{\n\"schema\": 1,")
        .exits(2)
        .says("saved.txt:4: the file is cut short");
}

#[test]
fn a_folder_may_hold_dead_links_and_huge_files_of_other_kinds() {
    let scratch = Scratch::default();
    scratch.write("saved.txt", SAVED);
    std::os::unix::fs::symlink("gone", scratch.path().join("latest")).unwrap();
    std::fs::File::create(scratch.path().join("core")).unwrap().set_len(3 << 30).unwrap();
    let clean = layout(&scan("--from", SAVED).exits(0).json());
    assert_eq!(layout(&scratch.madcap("--from . scan --json").exits(0).json()), clean);
}

#[test]
fn a_mistyped_built_in_fabric_is_met_with_their_list() {
    Scratch::default()
        .madcap("--sim dmeo scan")
        .exits(2)
        .says("demo, opa-demo, fat-tree:HOSTS and pod:HOSTS");
}

#[test]
fn unusable_lids_are_unknown_in_a_file_and_replaced_in_the_simulator() {
    let text = SAVED
        .replace("lid 3 ", "lid 0 ")
        .replace("lid 7 ", "lid 65535 ")
        .replace("lid 12 ", "lid 9 ");
    let lids = |option| {
        let scan = scan(option, &text).exits(0).json();
        let ports = items(&scan["nodes"]).iter().flat_map(|node| items(&node["ports"]));
        ports.filter_map(|port| port["lid"].as_u64()).collect::<Vec<_>>()
    };
    assert_eq!(lids("--from"), [5, 9, 20, 9]);
    assert_eq!(lids("--sim"), [3, 5, 2, 20, 1, 9]);
}

#[test]
fn a_file_cut_short_says_so() {
    for option in ["--from", "--sim"] {
        scan(option, &SAVED[..SAVED.find("vendid=0x2c9\ndevid=0x101b").unwrap()])
            .exits(2)
            .says("saved.txt:11: ")
            .says("cut short");
        scan(option, &SAVED[..SAVED.len() - 4])
            .exits(2)
            .says("saved.txt:44: the file is cut short");
        scan(option, "\n").exits(2).says("saved.txt: the file is empty");
        scan(option, "Monday\n").exits(2).says("saved.txt: no Switch, Ca, Hca or Rt record");
    }
}

#[test]
fn a_wrong_scenario_is_refused_with_its_line() {
    let wrong = [
        ("colde = true", "2: unknown field `colde`"),
        ("version = 2\nnew_key = 1", "2: this is a version 2 scenario"),
        ("latency = 'soon'", "2: \"soon\" is not a time"),
        ("attach = 'leaf-*'", "2: \"leaf-*\" matches 2 nodes"),
        ("[[nodes]]\nnode = 'leaf-3'", "3: no node of the topology matches \"leaf-3\""),
        ("[[nodes]]\nnode = '*'\nprofile = 'old'", "4: there is no [profiles.old]"),
        ("[[nodes]]\nnode = '*'\nadvertise = ['Magic']", "4: \"Magic\" is not a capability bit"),
        ("[[ports]]\nnode = 'leaf-1'\nport = 37", "2: \"leaf-1\" has no port 37"),
        ("[[ports]]\nnode = 'leaf-1'\ncounters = { Errors = 1 }", "4: \"Errors\" is not a counter"),
        ("[[multicast]]\nlid = 5\nmembers = []", "2: a multicast LID lies from"),
        ("[[faults]]\nnode = '*'\nloss = 5", "2: a chance or a loss is a share from 0 to 1"),
        ("[[faults]]\nnode = '*'", "2: a fault needs exactly one of"),
    ];
    for (rest, message) in wrong {
        tree(rest).sim("scan").exits(2).says(&format!("scenario.toml:{message}"));
    }
    Scratch::with_scenario("topology = 'gone.net'")
        .sim("scan")
        .exits(2)
        .says("scenario.toml:1: gone.net: No such file");
}

#[test]
fn the_first_scenario_version_opens_whole() {
    let scratch = Scratch::with_scenario(include_str!("../../data/scenario-version-1.toml"));
    scratch.write("saved.txt", SAVED);
    scratch
        .sim("scan --routes --m-key 7")
        .exits(3)
        .shows("seen from alpha HCA-1")
        .shows("master on edge-a")
        .shows("runs at 1x HDR, not 2x HDR")
        .shows("SymbolErrorCounter 5")
        .shows("1 multicast group")
        .shows("no answer (PortCounters): renamed port 4");
}
