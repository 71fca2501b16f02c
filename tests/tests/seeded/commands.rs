//! Cables, inventory, the administrator's view, traces and `port`, among real devices' habits,
//! a shared LID and faults.

use std::fmt::Write;

use fastrand::Rng;
use madcap_tests::{Scratch, items, requests};
use serde_json::Value;

use crate::audit::index_of;
use crate::world::{Port, World};
use crate::{faults, twin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Command {
    Cables,
    Inventory,
    ViaAdministrator,
    Trace,
    Disable,
}

pub const COMMANDS: [Command; 5] = [
    Command::Cables,
    Command::Inventory,
    Command::ViaAdministrator,
    Command::Trace,
    Command::Disable,
];

/// Each module and board has its own, so that one shown for another would be seen.
fn serial((node, port): Port) -> String {
    format!("S{node}P{port}")
}

fn place(end: &Value) -> Port {
    (index_of(&end["guid"]), end["port"].as_u64().unwrap() as u8)
}

fn equipment(world: &World, random: &mut Rng) -> String {
    let mut text = String::new();
    for (index, node) in world.nodes.iter().enumerate().filter(|_| !world.is_omni_path) {
        let models = match node.is_switch {
            true => ["quantum", "quantum-2", "quantum-3"],
            false => ["connectx-6", "connectx-7", "hdr100"],
        };
        let profile = models.get(random.usize(..6)).map(|it| format!("profile = '{it}'"));
        let (profile, serial) = (profile.unwrap_or_default(), serial((index, 0)));
        writeln!(
            text,
            "[[nodes]]\nnode = 'n{index}'\n{profile}\nboard = {{ serial = '{serial}' }}"
        )
        .unwrap();
    }
    for &at in world.cables.keys() {
        let module = format!("module = {{ serial = '{}' }}", serial(at));
        writeln!(text, "[[ports]]\nnode = 'n{}'\nport = {}\n{module}", at.0, at.1).unwrap();
    }
    text
}

/// Returns the command, and whether it showed anything that could be held against the truth.
pub fn run_one(scratch: &Scratch, seed: u64) -> (Command, bool) {
    let mut random = Rng::with_seed(seed);
    let world = World::new(&mut random);
    let command = COMMANDS[seed as usize % COMMANDS.len()];
    let ends = Vec::from_iter(world.reachable());
    let lacks_it = world.is_omni_path && !matches!(command, Command::Cables | Command::Trace);
    let Some([aim, other]) =
        (!ends.is_empty() && !lacks_it).then(|| [(); 2].map(|()| ends[random.usize(..ends.len())]))
    else {
        return (command, false);
    };
    let mut faults = faults::choose(&world, &mut random);
    // The twin could not tell which request a mangled reply belongs to.
    while command == Command::Disable
        && ["mismatch", "truncate"].iter().any(|it| faults.scenario.contains(it))
    {
        faults = faults::choose(&world, &mut random);
    }
    let mut scenario = format!(
        "seed = {seed}\n{}{}{}",
        world.scenario(),
        equipment(&world, &mut random),
        faults.scenario
    );
    // The administrator's records go by LID, so it cannot tell such ports apart itself.
    let may_share = aim.0 != other.0 && aim.0 != 0 && command != Command::ViaAdministrator;
    // Here a link is Active as soon as it is back, with no manager to mend a shared LID behind it first.
    if may_share && random.u8(..3) == 0 && faults.flapping.is_none() {
        let port = if world.nodes[aim.0].is_switch { 0 } else { aim.1 };
        writeln!(
            scenario,
            "[[ports]]\nnode = 'n{}'\nport = {port}\nlid = {}",
            aim.0,
            world.lid(other)
        )
        .unwrap();
    }
    let [first, second] = [aim, other].map(|at| format!("{:#018x}", World::guid(at.0)));
    let line = match command {
        Command::Cables if random.bool() => "cables".into(),
        Command::Cables => format!("cables {first}"),
        Command::Inventory if random.bool() => "inventory".into(),
        Command::Inventory => format!("inventory {first}"),
        Command::ViaAdministrator => "links --via sa".into(),
        Command::Trace => format!("trace {first} {second}"),
        Command::Disable => format!("port disable {first} {} --force", aim.1),
    };
    scratch.write("fabric.net", world.net_file());
    let path = scratch.write("scenario.toml", format!("{scenario}# {line}\n"));
    let run = scratch.sim(&format!("--record run.pcap --trace --json {line}"));
    assert!(
        matches!(run.status, Some(0..=3)) && !run.stderr.contains("panicked"),
        "{}",
        run.stderr
    );
    assert!(command == Command::Disable || !run.stderr.contains("> Set"), "a read sent a Set");
    let report = if run.stdout.is_empty() { Value::Null } else { run.json() };
    let list = |key: &str| report.get(key).map_or(&[][..], items);
    let held = match command {
        Command::Cables => list("cables").iter().map(|it| audit_cable(&world, it)).sum(),
        Command::Inventory => list("nodes").iter().map(audit_board).sum(),
        Command::ViaAdministrator => {
            list("links").iter().inspect(|it| audit_link(&world, it)).count()
        }
        Command::Trace => list("paths").iter().map(|it| audit_path(&world, it)).sum(),
        Command::Disable => {
            let disabled =
                twin::disabled(&world, &path, &requests(&scratch.path().join("run.pcap")));
            match list("writes").first().and_then(|it| it["result"].as_str()) {
                Some("done") => assert_eq!(disabled, [aim]),
                Some("unknown") => assert!(disabled.iter().all(|&it| it == aim), "{disabled:?}"),
                _ => assert_eq!(disabled, []),
            }
            list("writes").len()
        }
    };
    (command, held > 0)
}

fn audit_link(world: &World, link: &Value) {
    let [a, b] = ["a", "b"].map(|end| place(&link[end]));
    assert_eq!(world.cables.get(&a).map(|it| it.0), Some(b), "there is no such cable");
}

/// Returns how many modules were read.
fn audit_cable(world: &World, cable: &Value) -> usize {
    audit_link(world, cable);
    let modules =
        ["a", "b"].map(|end| Some((place(&cable[end]), cable[end]["module"].get("read")?)));
    modules
        .into_iter()
        .flatten()
        .inspect(|(at, module)| assert_eq!(module["serial"], serial(*at)))
        .count()
}

fn audit_board(node: &Value) -> usize {
    let own = serial((index_of(&node["guid"]), 0));
    node["board"].get("read").into_iter().inspect(|board| assert_eq!(board["serial"], own)).count()
}

/// Returns 1 for a path that is said to be delivered. Its hops must then join its ends.
fn audit_path(world: &World, path: &Value) -> usize {
    items(&path["links"]).iter().for_each(|link| audit_link(world, link));
    let mut at = place(&path["from"]);
    for hop in items(&path["hops"]) {
        let port = |key: &str| hop[key].as_u64().map(|port| (index_of(&hop["guid"]), port as u8));
        // A switch that sends has it come in by its port 0.
        let arrival = if at.1 == 0 { at } else { world.cables[&at].0 };
        assert!(port("in_port").is_none_or(|it| it == arrival), "{at:?} does not lead to {hop}");
        at = port("out_port").unwrap_or(arrival);
    }
    if path["result"] != "delivered" {
        return 0;
    }
    let to = place(&path["to"]);
    assert!(
        at == to || world.cables.get(&at).is_some_and(|it| it.0 == to),
        "{at:?} does not lead to {to:?}"
    );
    1
}
