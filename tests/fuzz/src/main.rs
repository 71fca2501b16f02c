//! The fuzz targets, which `tests/fuzz/run` builds and runs. `MADCAP_FUZZ` names the one that gets
//! the input. A refusal is fine; a panic or a hang is a find.

#![no_main]

use std::io::sink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, process};

use madcap::render::local::{self, Functions, LocalView, Origin};
use madcap::render::{self, Cables, Decoded, InventoryReport, Links, Overview, Scene, export};
use madcap_analysis::check::{Criteria, Policy, check, check_boards, check_cables};
use madcap_collect::Keys;
use madcap_collect::transport::{Replay, Transport, header_of};
use madcap_core::module::Memory;
use madcap_core::requester::Address;
use madcap_core::wire::Lid;
use madcap_core::wire::mellanox::ModuleInfo;
use madcap_core::zerocopy::FromBytes;
use madcap_fabric::{Fabric, Scenario};
use madcap_formats::cache::{self, Cache};
use madcap_formats::capture::Capture;
use madcap_formats::{load, load_name_map, load_plan};
use madcap_local::pci::Tree;
use madcap_model::{CablePlan, Gaps, Module, Selection, Snapshot, Topic};

static TARGET: LazyLock<String> = LazyLock::new(|| env::var("MADCAP_FUZZ").expect("a target"));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let file = |extension: &str| -> PathBuf {
        let path = env::temp_dir().join(format!("input-{}.{extension}", process::id()));
        fs::write(&path, data).expect("room for the input");
        path
    };
    match &**TARGET {
        "plans" => plan(&file("csv")),
        "topology" | "snapshot" | "db_csv" | "lists" | "archives" | "cables" => {
            drop(load(&[file("txt")]).map(|it| use_fully(&it)))
        }
        "tables" | "opensm_tables" => {
            drop(load(&["fabric.txt".into(), file("txt")]).map(|it| use_fully(&it)))
        }
        "caches" => cache(&file("cache")),
        "captures" => capture(&file("pcap")),
        "pci" | "lspci_text" => pci(&file("txt")),
        "settings" => settings(&file("toml"), data),
        "agents" => agents(data),
        "modules" => module(data),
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
    let of_cables = check_cables(snapshot, &policy, Selection::FABRIC);
    let cables =
        Cables::new(snapshot, true, snapshot.cables(Selection::FABRIC).collect(), of_cables, false);
    let inventory = InventoryReport {
        report: check_boards(snapshot, &policy, Selection::FABRIC),
        lists_each: true,
    };
    let shown = [
        render::show(&cables, &scene, false),
        render::show(&inventory, &scene, false),
        export::csv(&mut sink(), &scene),
        render::show(&Overview, &scene, true),
        render::show(&Overview, &scene, false),
        render::show(&Links, &scene, true),
        render::show(&report, &scene, false),
        export::html(
            &mut sink(),
            &scene,
            &export::Subject { report: &report, name: None, since: Some(snapshot), target: None },
        ),
        export::Metrics::of(&scene, || &report, None, false).and_then(|it| it.0.write(&mut sink())),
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
    Criteria { plan: Some(plan), ..Criteria::of(policy, Selection::FABRIC) }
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

/// What was read can be written, and read again.
fn cache(path: &Path) {
    let Ok(Cache { snapshot, max_hops }) = Cache::load(path) else { return };
    let (nodes, mut bytes) = (Vec::from_iter(snapshot.nodes()), Vec::new());
    if cache::write(&mut bytes, &snapshot, &nodes, max_hops, |_, _| None).is_ok() {
        fs::write(path, bytes).expect("room for the copy");
        assert_eq!(Cache::load(path).expect("the copy").snapshot.nodes().len(), nodes.len());
    }
}

fn capture(path: &Path) {
    if let Ok(capture) = Capture::open(path) {
        Decoded::new(capture, false).show(true).expect("output");
    }
    if let Ok((mut replay, _)) = Replay::open(path, |_| ()) {
        // A wait that the recorded run did not make has it read and index the whole file.
        drop(replay.receive(Duration::ZERO));
    }
}

/// The input is a module's memory, and also the firmware's page about one.
fn module(data: &[u8]) {
    let mut memory = Memory::default();
    while let Some(span) = memory.wanted() {
        memory.store(data.get(span.address().into()..).unwrap_or_default());
    }
    let page = ModuleInfo::read_from_prefix(data).ok().and_then(|it| it.0.module());
    for module in memory.decode().into_iter().chain(page) {
        let again = ModuleInfo::new(Some(&module)).module().expect("the same module");
        assert_eq!(
            (again.serial, again.temperature, again.voltage),
            (module.serial, module.temperature, module.voltage)
        );
        drop(Module::new(&module, &[[0, 0], [7, 15]]).label().to_string());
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
