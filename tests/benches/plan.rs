//! Checks a pod of 35,840 cables against its plan, beside the same check with no plan, and times a node
//! health check. Run it with `cargo bench --bench plan`.

use madcap_tests::{Runs, Scratch, binary};
use rust_xlsxwriter::Workbook;
use serde_json::Value;

const CABLES: usize = 35_840;

fn main() {
    let scratch = Scratch::default();
    scratch.write("built.txt", scratch.madcap("--sim pod:1472 ibnetdiscover").exits(0).stdout);
    let links = scratch.madcap("--from built.txt links --json").json();
    let end = |end: &Value| {
        let name = end["description"].as_str().expect("a name");
        match end["port_label"].as_str() {
            Some(label) => {
                format!("{},{label}", name.split([';', ':']).nth(1).expect("a managed switch"))
            }
            None => name.replace(' ', ","),
        }
    };
    let rows = madcap_tests::items(&links["links"])
        .iter()
        .zip(1..)
        .map(|(it, id)| format!("C{id},{},{},400G", end(&it["a"]), end(&it["b"])));
    let rows = Vec::from_iter(
        ["Cable ID,From,From Port,To,To Port,Speed".to_owned()].into_iter().chain(rows),
    );
    scratch.write("plan.csv", rows.join("\n"));
    let mut workbook = Workbook::new();
    workbook
        .add_worksheet()
        .write_row_matrix(0, 0, rows.iter().map(|row| row.split(',')))
        .expect("cells");
    workbook.save(scratch.path().join("plan.xlsx")).expect("a workbook");

    for options in ["", "--expect plan.csv", "--expect plan.xlsx"] {
        let mut runs = Runs::default();
        for _ in 0..5 {
            runs.add(
                &scratch,
                scratch
                    .command(binary())
                    .args(format!("--from built.txt check --json {options}").split_whitespace()),
                "report",
            );
            let report: Value = serde_json::from_str(&scratch.read("report")).expect("JSON");
            assert!(options.is_empty() || report["plan"]["in_place"] == CABLES);
        }
        println!("check {options:20} {runs}");
    }

    for index in 0..8 {
        for (file, text) in
            [("state", "4: ACTIVE"), ("rate", "400 Gb/sec (4X NDR)"), ("link_layer", "InfiniBand")]
        {
            scratch.write(&format!("sys/class/infiniband/mlx5_{index}/ports/1/{file}"), text);
        }
    }
    let mut runs = Runs::default();
    (0..20).for_each(|_| {
        runs.add(
            &scratch,
            scratch.command(binary()).args("adapter --check --ports 8 --from sys".split(' ')),
            "line",
        )
    });
    println!("adapter --check, of 8 adapters {runs}");
}
