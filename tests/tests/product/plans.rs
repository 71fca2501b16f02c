//! `check --expect` with a table of cables.

use madcap_tests::{Run, Scratch, corpus, items, madcap};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Value, json};

use crate::{case, codes, notices, pod};

fn plan() -> String {
    std::fs::read_to_string(case("pod/plan.csv")).unwrap()
}

fn rows() -> Vec<Vec<String>> {
    plan().lines().skip(1).map(|line| line.split(',').map(Into::into).collect()).collect()
}

fn against(plan: impl AsRef<[u8]>, options: &str) -> Run {
    let scratch = Scratch::default();
    scratch.write("plan", plan);
    scratch.madcap(&format!("--from {} check --expect plan {options}", case("pod/as-built.net")))
}

/// The values under `key` of the rows that each finding quotes.
fn quoted(report: &Value, key: &str) -> Value {
    let of = |finding: &Value| {
        finding["facts"]["rows"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| it[key].clone())
            .collect::<Value>()
    };
    items(&report["findings"]).iter().map(of).collect()
}

fn all_four() -> Value {
    json!([["C0840"], ["C0556"], ["C0069", "C0070"], ["C0145", "C0209"]])
}

#[test]
fn each_mistake_is_found_once_by_its_cable_with_what_to_do() {
    let report = against(plan(), "--json").exits(1).json();
    assert_eq!((quoted(&report, "id"), notices(&report)), (all_four(), vec![]));
    assert_eq!(report["findings"][0]["ends"][0]["guid"], Value::Null);
    against(plan(), "")
        .shows("Swap the cables in ports 3/1 and 3/2 of leaf-su1-r2.")
        .shows("leaf-su2-r1 port 44 (22/2)")
        .shows("cable C0556 in row 557");
}

#[test]
fn a_plan_as_people_save_it_gives_the_same() {
    let with = |heading: &str, row: fn(&[String]) -> String| {
        heading.to_owned() + &String::from_iter(rows().iter().map(|it| row(it)))
    };
    let utf16 = |text: String| {
        Vec::from_iter([0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes))
    };
    for text in [
        with(
            "\u{feff}Pod 1, as ordered;;;;\r\n;;;;\r\nTo Port;To;Cable #;From;From Port\r\n",
            |it| format!("{};{};{};{};{}\r\n", it[4], it[3], it[0], it[1], it[2]),
        )
        .into_bytes(),
        utf16(with("ID\tA-Node Name\tA-Port\tZ-Node Name\tZ-Port\n", |it| {
            format!("{}\t{} \t{}\t{}\t1/{}\n", it[0], it[1].to_uppercase(), it[2], it[3], it[4])
        })),
        with("Label,#StartDevice,StartPort,EndDevice,EndPort\n", |it| {
            let port = if it[2].starts_with("mlx") {
                format!("{} {}", it[1], it[2])
            } else {
                format!("Port {}", it[2])
            };
            format!("{},{},{port},{},=\"{}\"\n,,,,\n", it[0], it[1], it[3], it[4])
        })
        .into_bytes(),
    ] {
        assert_eq!(quoted(&against(text, "--json").exits(1).json(), "id"), all_four());
    }
}

#[test]
fn a_port_may_be_a_whole_number_with_a_point() {
    let plan = "From,From port,To,To port\nleaf-su1-r1,1.0,gpu001,mlx5_0\n";
    against(plan, "").shows("1 of 1 cable");
}

#[test]
fn a_workbook_may_have_several_sheets() {
    let mut workbook = Workbook::new();
    workbook
        .add_worksheet()
        .set_name("Notes")
        .unwrap()
        .write(1_000_000, 16_000, "far away")
        .unwrap()
        .write(0, 0, "Rev 3")
        .unwrap();
    for (name, start) in [("Hosts", "gpu"), ("Uplinks", "leaf")] {
        let sheet = workbook.add_worksheet().set_name(name).unwrap();
        sheet
            .write(0, 1, name)
            .unwrap()
            .write_row(2, 1, ["Cable ID", "Name", "HCA/Port", "Name", "Port"])
            .unwrap();
        for (row, number) in rows().iter().filter(|it| it[1].starts_with(start)).zip(3..) {
            sheet.write_row(number, 1, &row[..5]).unwrap();
        }
    }
    let report =
        against(workbook.save_to_buffer().unwrap(), "--json").exits(1).says("Notes").json();
    assert_eq!(
        (quoted(&report, "id"), &quoted(&report, "sheet")[1]),
        (all_four(), &json!(["Uplinks"]))
    );

    let (date, format) =
        (ExcelDateTime::from_ymd(2026, 3, 1).unwrap(), Format::new().set_num_format("d-mmm"));
    workbook.worksheet_from_name("Hosts").unwrap().write_with_format(7, 5, &date, &format).unwrap();
    against(workbook.save_to_buffer().unwrap(), "")
        .exits(2)
        .says("row 8 of sheet Hosts")
        .says("into a date");
    // This one counts a host's adapters from 1.
    against(std::fs::read(case("pod/plan.xlsx")).unwrap(), "")
        .exits(0)
        .shows("8 of 8 cables in place");
}

#[test]
fn columns_that_are_ambiguous_can_be_named() {
    let text = plan().replace(
        "Source Device,Source Port,Dest Device,Dest Port,Length",
        "Host,Port,Leaf,Leaf port,Spine",
    );
    against(&text, "").exits(2).says("B (Host), C (Port), D (Leaf)").says("--columns");
    for columns in ["B,C,D,E,A", "host,C,leaf,e,a"] {
        assert_eq!(
            quoted(&against(&text, &format!("--json --columns {columns}")).json(), "id"),
            all_four()
        );
    }
    against(plan().split_once('\n').unwrap().1, "").exits(2).says("--columns");
}

#[test]
fn a_plan_may_cover_a_part() {
    for count in [1, 20, 60] {
        let text = Vec::from_iter(plan().lines().take(1 + count)).join("\n");
        against(text, "").exits(0).shows("does not cover");
    }
    let without_one = plan().replace("C0002,gpu002,mlx5_0,leaf-su1-r1,1/2,20m", "");
    assert_eq!(codes(&against(without_one, "--json").json())[4..], ["cable_extra"]);
}

#[test]
fn rates_are_checked_and_our_own_export_is_a_plan() {
    let fabric = pod("ports = [{ node = 'gpu007 mlx5_2', supported = '4xHDR' }]");
    fabric.madcap("--sim pod:64 export csv -o plan.csv").exits(0);
    fabric.madcap("--sim pod:64 check --expect plan.csv").exits(0).shows("1,024 of 1,024");
    let report = fabric.sim("check --expect plan.csv --json").exits(1).json();
    assert_eq!((codes(&report), notices(&report)), (vec!["rate_below_plan"], vec![]));
    let [built, planned] =
        ["slow-link.txt", "slow-link-plan.txt"].map(|it| case(&format!("files/{it}")));
    madcap(&format!("--from {built} check --expect {planned}"))
        .exits(1)
        .shows("runs at 1x SDR, but the plan has 4x HDR");
}

#[test]
fn hosts_with_factory_names_are_one_line_and_no_guid_is_made_up() {
    let fabric = pod(
        "nodes = [{ node = 'gpu*', description = 'MT4129 ConnectX7 Mellanox Technologies' }]\nports = [{ node = 'gpu009 mlx5_0', state = 'Down' }]",
    );
    let ports =
        (1..=32).map(|it| format!("Ca 1 \"gpu{it:03} mlx5_0\"\n[1] \"leaf-su1-r1\"[{it}]\n"));
    fabric.write("plan.net", String::from_iter(ports) + "Switch 65 \"leaf-su1-r1\"\n");
    fabric.write("plan.csv", Vec::from_iter(plan().lines().take(33)).join("\n"));
    for plan in ["plan.csv", "plan.net"] {
        let report = fabric
            .sim(&format!("check --expect {plan} --json"))
            .exits(1)
            .never("0x0000000000")
            .json();
        assert_eq!(codes(&report).iter().filter(|it| **it == "cable_missing").count(), 1);
        let lines = items(&report["not_judged"])
            .iter()
            .filter(|it| it["text"].as_str().unwrap().contains("told apart"));
        assert_eq!(Vec::from_iter(lines.map(|it| &it["count"])), [31]);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: MADCAP_CORPUS is not set")]
fn the_real_plan_matches_and_a_changed_row_alone_is_reported() {
    let (scratch, fabric) = (Scratch::default(), corpus("plan/ibnetdiscover_director.txt"));
    let check = |text: &str| {
        scratch.write("plan.ndt", text);
        let mut report = scratch
            .madcap(&format!("--from {} check --json --expect plan.ndt", fabric.display()))
            .json();
        report["findings"].as_array_mut().unwrap().retain(|it| it["code"] != "missing_lid");
        report
    };
    let text = std::fs::read_to_string(corpus("plan/switch_to_switch_topo2.ndt")).unwrap();
    let report = check(&text);
    assert_eq!(
        (&report["plan"], codes(&report)),
        (&json!({"cables": 3195, "in_place": 3195, "rows": 6390}), vec![])
    );
    for (from, to) in [
        ("Port 22,", "Port 23,"),
        ("Port 22,", "Port 1,"),
        ("Port 22,", "Port 77,"),
        ("Blade 17_", "Blade 9_"),
        ("Blade 17_", "Blade 44_"),
        ("-01IB1-A,Blade 17", "-09IB1-A,Blade 17"),
    ] {
        assert_eq!(quoted(&check(&text.replacen(from, to, 1)), "row"), json!([[3]]), "{to}");
    }
    assert_eq!(
        check(&std::fs::read_to_string(corpus("plan/ndt.csv")).unwrap())["plan"]["rows"],
        400
    );
}

#[test]
fn a_hosts_adapters_may_be_counted_from_0_or_1_and_an_unknown_port_is_not_judged() {
    let check = |first: &str, second: &str, port: &str| {
        let scratch = Scratch::default();
        let rows = format!("gpu001,{first},leaf-su1-r1,1\ngpu001,{second},leaf-su1-r2,{port}\n");
        scratch.write("plan.csv", format!("Host,NIC,Switch,Port\n{rows}"));
        scratch.madcap("--sim pod:3 check --expect plan.csv").exits(0)
    };
    for (first, second) in [("ib0", "ib1"), ("0", "1"), ("1", "2")] {
        check(first, second, "1").shows("2 of 2 cables in place");
    }
    for port in ["OSFP1-P1", ""] {
        check("1", "2", port).shows("1 of 1").shows("neither a number nor a label");
    }
}
