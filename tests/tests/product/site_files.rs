//! The files that sites have: ibdiagnet's, OpenSM's and `iblinkinfo`'s, alone, in folders and packed.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use madcap_tests::{Scratch, items, madcap};
use serde_json::{Value, json};

use crate::{case, codes, layout, named};

fn ibdiagnet(extension: &str) -> String {
    std::fs::read_to_string(case(&format!("ibdiagnet/ibdiagnet2.{extension}"))).unwrap()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn from_text(text: impl AsRef<[u8]>, args: &str) -> madcap_tests::Run {
    let scratch = Scratch::default();
    scratch.write("file", text);
    scratch.madcap(&format!("--from file {args}"))
}

fn counters(scan: &Value, host: &str) -> Value {
    named(&scan["nodes"], host)["ports"][0]["counters"]["read"].clone()
}

#[test]
fn each_file_of_a_run_gives_the_same_fabric_to_read_and_to_simulate() {
    let links = |scan: &Value| {
        scan["links"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["a"], it["b"], it["rate"]]))
            .collect::<Vec<_>>()
    };
    let all = madcap(&format!("--from {} scan --json", case("ibdiagnet")))
        .exits(0)
        .never("passed over")
        .json();
    for extension in ["db_csv", "lst", "net_dump", "ibnetdiscover"] {
        let path = case(&format!("ibdiagnet/ibdiagnet2.{extension}"));
        for source in ["--from", "--sim"] {
            madcap(&format!("{source} {path} scan"))
                .shows("2 switches, 4 adapters, 1 aggregation node")
                .shows("6 at 4x NDR");
        }
        assert_eq!(
            links(&madcap(&format!("--from {path} scan --json")).json()),
            links(&all),
            "{extension}"
        );
    }
}

#[test]
fn a_db_csv_keeps_all_that_it_has_but_its_keys() {
    let text = ibdiagnet("db_csv")
        .replace(",0,0x0000000000000000,0xfe80", ",0,0x00000000005ec2e7,0xfe80")
        .replace("0x0000000000000001,4202301", "0x00000000005ec2e7,4202301");
    assert!(text.matches("5ec2e7").count() > 2);
    let saved = from_text(text, "scan --json").exits(0).never("5ec2e7").stdout;
    let scan = from_text(&saved, "scan --json").exits(0).json();
    assert_eq!(counters(&scan, "gpu01 mlx5_0")["values"]["SymbolErrorCounter"], 11_160);
    assert_eq!(counters(&scan, "gpu02 mlx5_0")["saturated"], json!(["SymbolErrorCounter"]));
    let (spine, host) =
        (named(&scan["nodes"], "MF0;spine-1:MQM9700/U1"), named(&scan["nodes"], "gpu01 mlx5_0"));
    let found = [&spine["firmware"], &host["firmware"], &spine["psid"], &spine["temperature"]]
        .map(|it| &it["read"]);
    assert_eq!(json!(found), json!(["31.2012.1024", "28.40.1000", "MT_0000000577", 46]));
    assert_eq!(
        host["ports"][0]["listed"],
        json!({"label": "B9D0F0/0/0/1", "p_keys": [0xFFFF], "fec": "RS(544,514)"})
    );
    assert!(
        items(&scan["links"])
            .iter()
            .all(|link| link["verdict"]["read"] == "full" && link["state"]["read"] == "Active")
    );
    from_text(&saved, "scan")
        .shows("master on spine-1 (priority 12)")
        .shows("at 2025-01-02T03:04:18Z");
}

#[test]
fn a_column_that_is_missing_is_never_zero() {
    let text = ibdiagnet("db_csv")
        .replace(",SymbolErrorCounter", ",Other")
        .replace(",LinkWidthSup,", ",Other,");
    let scan = from_text(&text, "scan --json").exits(0).json();
    assert!(counters(&scan, "gpu01 mlx5_0")["values"].get("SymbolErrorCounter").is_none());
    let link = &scan["links"][0];
    assert_eq!(
        json!([link["verdict"], link["rate"], link["state"]]),
        json!([{"skipped": "not_in_file"}, {"read": "4x NDR"}, {"read": "Active"}])
    );
}

#[test]
fn files_of_one_run_complete_each_other() {
    let [text, dump] =
        ["ibnetdiscover", "net_dump"].map(|it| case(&format!("ibdiagnet/ibdiagnet2.{it}")));
    madcap(&format!("--from {text} links spine-1 5/1")).never("Down");
    madcap(&format!("--from {text} --from {dump} links spine-1 5/1")).exits(0).shows("Down");
    madcap(&format!("--from {text} --from {} scan", case("files/topo.txt")))
        .exits(2)
        .says("different fabrics");
}

#[test]
fn a_link_that_a_list_shows_in_init_is_a_finding() {
    let report = from_text(ibdiagnet("lst").replacen("LOG=ACT", "LOG=INI", 1), "check --json")
        .exits(1)
        .json();
    assert_eq!(codes(&report), ["link_not_active"]);
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for (extension, last) in
        [("db_csv", "END_PORTS"), ("lst", "SPD=100"), ("net_dump", "\"MF0;spine-1:MQM9700/U1\", ")]
    {
        let text = ibdiagnet(extension);
        from_text(&text[..text.rfind(last).unwrap()], "scan").exits(2).says("cut short");
    }
}

#[test]
fn tarballs_and_gzip_files_are_read_in_memory() {
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all("var/tmp/ibdiagnet2", case("ibdiagnet")).unwrap();
    let tar = tar.into_inner().unwrap();
    let folder = madcap(&format!("--from {} scan --json", case("ibdiagnet")));
    for packed in [tar.clone(), gzipped(&tar), gzipped(folder.stdout.as_bytes())] {
        assert_eq!(
            from_text(&packed, "scan --json").exits(0).json()["nodes"],
            folder.json()["nodes"]
        );
        from_text(&packed[..packed.len() * 2 / 3], "scan").exits(2);
    }
    from_text(&tar, "cables").shows("OSFP-SR8-800G");
}

#[test]
fn an_archive_that_unpacks_past_the_limit_is_refused_and_leaves_nothing() {
    let mut header = tar::Header::new_gnu();
    header.set_path("huge").unwrap();
    header.set_size(3 << 30);
    header.set_cksum();
    let zeros = gzipped(&vec![0; 1 << 24]).repeat(192);
    for archive in [[gzipped(header.as_bytes()), zeros.clone()].concat(), zeros] {
        let scratch = Scratch::default();
        scratch.write("file", archive);
        scratch.madcap("--from file scan").exits(2).says("limit of 2 GiB");
        assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_file_of_another_kind_is_named_for_what_it_is() {
    for (path, kind) in [("pod/plan.xlsx", "spreadsheet"), ("pod/plan.csv", "--expect")] {
        for source in ["--from", "--sim"] {
            madcap(&format!("{source} {} scan", case(path))).exits(2).says(kind);
        }
    }
    from_text(b"# This database file was automatically generated by IBDIAG\n", "scan")
        .exits(2)
        .says(".db_csv");
    from_text(b"\xFD7zXZ\0\0\0", "scan").exits(2).says(".xz archive");
}

#[test]
fn the_text_of_iblinkinfo_gives_each_link_with_its_state() {
    let rows = |run: madcap_tests::Run| {
        let links = run.json();
        let end = |it: &Value| format!("{} {}", it["description"], it["port"]);
        let rows = items(&links["links"]).iter().map(|it| {
            (
                [end(&it["a"]), end(&it["b"])].into_iter().collect(),
                format!("{} {}", it["rate"], it["state"]),
            )
        });
        rows.collect::<std::collections::BTreeSet<(std::collections::BTreeSet<_>, _)>>()
    };
    for flags in ["", "--line", "-p"] {
        let text = madcap(&format!("--sim demo iblinkinfo {flags}")).stdout;
        assert_eq!(
            rows(from_text(&text, "links --json")),
            rows(madcap("--sim demo links --json")),
            "{flags}"
        );
    }
}

#[test]
fn opensms_table_ends_in_its_top_and_a_repeated_lid_is_unknown() {
    let check = |tables| {
        madcap(&format!("--from {} --from {} check", case("files/topo.txt"), case(tables)))
    };
    check("files/opensm-lfts.dump").exits(0).shows("2 of 2 adapter pairs reachable");
    check("files/repeated-lid.txt")
        .exits(3)
        .says("repeated-lid.txt:6: line 5 gives LID 100")
        .never("error:");
}

#[test]
fn a_table_without_an_end_may_have_been_cut() {
    let scratch = Scratch::default();
    let check = |rows: &str| {
        scratch.write("fdbs", format!("dump_ucast_routes: Switch 0x0002c90400000010\n0x0001 : 000 : 00 : yes\n0x0064 : 001 : 01 : yes\n{rows}"));
        scratch.madcap(&format!("--from {} --from fdbs check", case("files/topo.txt")))
    };
    check("0x0065 : 002 : 01 : yes\n").exits(0).shows("2 of 2");
    check("0x0065 : UNREACHABLE\n").exits(1).shows("1 broken");
    check("").exits(3).shows("1 unknown");
}

#[test]
fn ends_that_disagree_give_one_answer_everywhere() {
    for command in ["--from FILE scan", "--from FILE links", "--sim FILE scan", "--sim FILE links"]
    {
        let run = madcap(&command.replace("FILE", &case("files/ends-disagree.txt")));
        assert!(!run.exits(0).shows("1x QDR").says("disagree").stdout.contains("4x QDR"));
    }
}

#[test]
fn the_simulator_takes_a_snapshot_with_its_tables_and_faults() {
    let scratch = crate::tree(
        "routes = [{ node = 'leaf-2', lid = 3, ports = [] }]\nmulticast = [{ lid = 0xc001, members = ['host-1', 'host-30'] }]\n\
         ports = [{ node = 'host-5', rate = '1xEDR', counters = { SymbolErrorCounter = 70 } }, { node = 'host-6', state = 'Init' }]",
    );
    scratch.sim("scan --routes -o saved.json --record run.pcap");
    scratch.write("more.toml", "topology = 'saved.json'");
    let seen = |source: &str| {
        ["check", "routes", "routes --multicast"].map(|command| {
            let it = scratch.madcap(&format!("{source} {command} --json")).json();
            let entries = |it: &Value| json!([it["guid"], it["unicast"], it["multicast"]]);
            json!([
                it["findings"],
                it["switches"].as_array().map(|it| Vec::from_iter(it.iter().map(entries)))
            ])
        })
    };
    assert_eq!(items(&seen("--from saved.json")[0][0]).len(), 4);
    for source in ["saved.json", "run.pcap", "more.toml"] {
        assert_eq!(seen(&format!("--sim {source}")), seen("--from saved.json"), "{source}");
    }
    scratch.madcap("--sim opa-demo scan --routes -o opa.json");
    let [copy, saved] =
        ["--sim", "--from"].map(|it| scratch.madcap(&format!("{it} opa.json scan --json")).json());
    assert_eq!((&copy["fabric"], layout(&copy).len()), (&saved["fabric"], layout(&saved).len()));
}

#[test]
fn the_simulator_says_what_cannot_be_reached() {
    madcap(&format!("--sim {} scan", case("files/ports.txt")))
        .exits(0)
        .shows("1 switch, 2 adapters");
    madcap(&format!("--sim {} scan", case("files/islands.txt"))).exits(0).says("\"swB\"");
}

#[test]
fn a_port_that_is_up_without_a_neighbour_did_not_answer() {
    let scratch = Scratch::default();
    let whole = ibdiagnet("net_dump");
    let down = whole.lines().find(|line| line.contains("DOWN")).unwrap();
    scratch.write("dump", whole.replacen(down, &down.replacen("DOWN", "INI ", 1), 1));
    scratch.madcap("--from dump check").exits(3).shows("silent, though the link is up");
}

#[test]
fn iblinkinfo_text_from_before_any_manager_or_name_is_read() {
    let scratch = Scratch::default();
    let text = madcap("--sim fat-tree:4 iblinkinfo").exits(0).stdout;
    let unnamed = (1..=4).fold(text, |text, host| {
        text.replace(&format!("host-{host}"), "MT4123 ConnectX6")
            .replace(&format!("    {host}    1[  ]"), "    0    1[  ]")
    });
    assert!(
        !unnamed.contains("host-") && unnamed.matches("  0    1[  ]").count() == 8,
        "{unnamed}"
    );
    scratch.write("links", unnamed);
    scratch.madcap("--from links scan").exits(0).shows("4 adapters");
}

#[test]
fn opensms_tables_are_whole_without_their_top_lid_or_a_last_line_end() {
    let scratch = Scratch::default();
    let switch = "0x0002c90400000010";
    scratch.write("lfts", format!("Unicast lids [0-128] of switch Lid 1 guid {switch} ('leaf1'):\n0x0001 000 # a\n128 lids dumped\n"));
    let routes = |options: &str| {
        scratch.madcap(&format!("routes --from {} {options}", case("files/topo.txt")))
    };
    routes("--from lfts").exits(0);
    for (row, status) in [("0x001 0x002", 0), ("0x001 0x0", 3)] {
        scratch.write("mcfdbs", format!("Switch {switch}\nLID    : Out Port(s)\n0xC000 : {row}"));
        routes("--from mcfdbs --multicast").exits(status);
    }
}
