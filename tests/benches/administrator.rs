//! Finds the nodes and links of 648 hosts in a guest, by SMPs and from OpenSM's tables. Run it with
//! `cargo bench --bench administrator`, once `.ci/run` has installed the programs.

use std::time::Duration;

use madcap_tests::{Guest, Scratch, items};
use serde_json::{Value, json};

fn main() {
    let guest =
        Guest::boot(Scratch::default(), "--cold --attach host-1 --attach host-600 fat-tree:648");
    guest.start_opensm("--sweep 0");
    for command in ["links", "scan"] {
        let found = ["smp", "sa"].map(|way| {
            let run = || {
                guest.sh(&format!("madcap -C sim1 {command} --via {way} --json")).exits(0).json()
            };
            let mut runs = [run(), run(), run()];
            runs.sort_by_key(|it| it["stats"]["microseconds"].as_u64());
            let time = |run: &Value| {
                Duration::from_micros(run["stats"]["microseconds"].as_u64().expect("a time"))
            };
            let ([least, median, most], sent) =
                (runs.each_ref().map(time), &runs[1]["stats"]["mads_sent"]);
            println!(
                "{command} --via {way}: {median:.2?} ({least:.2?} to {most:.2?}), {sent} requests"
            );
            Vec::from_iter(
                items(&runs[1]["links"]).iter().map(|it| json!([it["a"], it["b"], it["rate"]])),
            )
        });
        assert!(found[0] == found[1] && found[0].len() == 1296);
    }
}
