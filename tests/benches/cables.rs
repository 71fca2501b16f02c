//! Reads all cables of 648 hosts on `sim serve`, beside mstlink on 20 of the ports. Run it with
//! `cargo bench --bench cables`, once `.ci/run` has installed the programs.

use madcap_tests::{Ibsim, Runs, Scratch, binary, items, labelled, mstflint};
use serde_json::Value;

const SAMPLED_PORTS: usize = 20;

fn main() {
    let server = Ibsim::serve(Scratch::default(), "fat-tree:648");
    let mut ours = Runs::default();
    for _ in 0..5 {
        ours.add(&server.scratch, server.command(binary()).args(["cables", "--json"]), "cables");
    }
    let report: Value = serde_json::from_str(&server.scratch.read("cables")).expect("JSON");
    let ends = Vec::from_iter(items(&report["cables"]).iter().flat_map(|it| [&it["a"], &it["b"]]));
    assert!(report["complete"] == true && ends.iter().all(|end| end["ber"]["read"].is_object()));
    println!("madcap, {} ports in {} MADs: {ours}", ends.len(), report["stats"]["mads_sent"]);

    let mut theirs = Runs::default();
    // An odd step takes both kinds of end.
    for end in ends.iter().step_by((ends.len() / SAMPLED_PORTS) | 1).take(SAMPLED_PORTS) {
        let name = end["description"].as_str().expect("a name");
        let port =
            if name.starts_with("host") { String::new() } else { format!("-p {}", end["port"]) };
        let args = format!("-d lid-{} {port} -m -c", server.lid(name));
        theirs.add(
            &server.scratch,
            server.command(mstflint("mstlink")).args(args.split_whitespace()),
            "port",
        );
        let shown = madcap_tests::Run {
            command: args,
            status: None,
            stdout: server.scratch.read("port"),
            stderr: String::new(),
        };
        assert_eq!(labelled(&shown, "Vendor Serial Number"), end["module"]["read"]["serial"]);
    }
    let scaled = theirs.median() * ends.len() as u32;
    println!("mstlink, one port: {theirs}");
    println!(
        "scaled to all: {scaled:.0?}, or {:.0} times madcap's time",
        scaled.div_duration_f64(ours.median())
    );
}
