//! The fuzz targets, which `tests/fuzz/run` builds and runs. `MADCAP_FUZZ` names the one that gets
//! the input. A refusal is fine; a panic or a hang is a find.

#![no_main]

use std::io::sink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, process};

use madcap::render::local::{self, Functions, LocalView, Origin};
use madcap::render::{self, Decoded, Links, Overview, Scene, export};
use madcap_analysis::check::{Criteria, Policy, check};
use madcap_collect::Keys;
use madcap_collect::transport::{Replay, header_of};
use madcap_core::requester::Address;
use madcap_core::wire::Lid;
use madcap_fabric::{Fabric, Scenario};
use madcap_formats::capture::Capture;
use madcap_formats::{load, load_name_map, load_plan};
use madcap_local::pci::Tree;
use madcap_model::{CablePlan, Gaps, Selection, Snapshot, Topic};

static TARGET: LazyLock<String> = LazyLock::new(|| env::var("MADCAP_FUZZ").expect("a target"));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let file = |extension: &str| -> PathBuf {
        let path = env::temp_dir().join(format!("input-{}.{extension}", process::id()));
        fs::write(&path, data).expect("room for the input");
        path
    };
    match &**TARGET {
        "plans" => plan(&file("csv")),
        "topology" | "snapshot" | "db_csv" | "lists" | "archives" => {
            drop(load(&[file("txt")]).map(|it| use_fully(&it)))
        }
        "tables" | "opensm_tables" => {
            drop(load(&["fabric.txt".into(), file("txt")]).map(|it| use_fully(&it)))
        }
        "captures" => capture(&file("pcap")),
        "pci" | "lspci_text" => pci(&file("txt")),
        "settings" => settings(&file("toml"), data),
        "agents" => agents(data),
        other => panic!("{other} is no target"),
    }
});

fn use_fully(snapshot: &Snapshot) {
    let gaps = Gaps::of(snapshot, Selection::FABRIC, &[Topic::Counters, Topic::UnicastTable]);
    let scene = Scene { snapshot, selection: Selection::FABRIC, gaps: &gaps };
    let (policy, earlier) = (Policy::default(), snapshot.samples());
    let plan = CablePlan::Fabric(snapshot.clone().into());
    let criteria =
        Criteria { earlier: Some(&earlier), since: Some(snapshot), ..criteria(&policy, &plan) };
    let report = check(snapshot, criteria);
    assert!(madcap_analysis::diff::compare(snapshot, snapshot).differences.is_empty());
    let shown = [
        render::show(&Overview, &scene, true),
        render::show(&Overview, &scene, false),
        render::show(&Links, &scene, true),
        render::show(&report, &scene, false),
        export::html(&mut sink(), &scene, &report),
        export::prometheus(&mut sink(), &scene, &report),
        export::slurm(&mut sink(), &scene, &Default::default()),
        export::slurm(
            &mut sink(),
            &scene,
            &export::SlurmOptions { merges_rails: true, ..Default::default() },
        ),
        export::dot(&mut sink(), &scene),
    ];
    assert!(shown.iter().all(Result::is_ok));
}

fn criteria<'a>(policy: &'a Policy, plan: &'a CablePlan) -> Criteria<'a> {
    Criteria {
        policy,
        earlier: None,
        since: None,
        selection: Selection::FABRIC,
        plan: Some(plan),
        host: None,
    }
}

fn plan(path: &Path) {
    static POD: LazyLock<Snapshot> = LazyLock::new(|| load(&["pod.txt"]).expect("the pod"));
    if let Ok(plan) = load_plan(path, None) {
        let (report, gaps) = (check(&POD, criteria(&Policy::default(), &plan)), Gaps::default());
        render::show(
            &report,
            &Scene { snapshot: &POD, selection: Selection::FABRIC, gaps: &gaps },
            false,
        )
        .expect("output");
    }
}

fn capture(path: &Path) {
    if let Ok(capture) = Capture::load(path) {
        Decoded::new(&capture, false).show(true).expect("output");
        drop(Replay::new(path, capture));
    }
}

fn pci(path: &Path) {
    if let Ok((tree, _)) = Tree::parse_dump(path, &fs::read(path).expect("the input")) {
        let view =
            Functions { tree: &tree, uplinks: tree.devices().map(|it| tree.uplink(it)).collect() };
        local::show(&view, &view.notes(), &Origin { kind: "file", name: String::new() }, true)
            .expect("output");
    }
}

fn settings(path: &Path, data: &[u8]) {
    drop((
        Policy::parse(&String::from_utf8_lossy(data)),
        load_name_map(path),
        Keys::new(None, Some(path)),
    ));
    // Any other topology would be a large tree, or whatever file the input happens to name.
    if ["topology = \"demo\"\n", "topology = \"opa-demo\"\n"]
        .iter()
        .any(|start| data.starts_with(start.as_bytes()))
    {
        drop(Scenario::load(path).and_then(Fabric::new));
    }
}

/// The first byte chooses the fabric. The rest is requests, each a LID and 256 bytes.
fn agents(data: &[u8]) {
    let Some((kind, requests)) = data.split_first() else { return };
    let scenario = Scenario::load(Path::new(if kind % 2 == 0 { "demo" } else { "opa-demo" }));
    let mut fabric = scenario.and_then(Fabric::new).expect("the demo");
    for (request, second) in requests.chunks_exact(258).zip(0..) {
        let (lid, mad) = (Lid(u16::from_be_bytes([request[0], request[1]])), &request[2..]);
        let now = Duration::from_secs(second);
        fabric.exchange(now, fabric.attachment(), Address::new(header_of(mad).class(), lid), mad);
        fabric.poll(now);
    }
}
