//! The monitor, through random outages, restarts, LID changes and manager failures.

use std::collections::{BTreeMap, BTreeSet};

use madcap_analysis::check::Policy;
use madcap_collect::{Monitor, Round, Sweep};
use madcap_core::wire::{Counter, PortState};
use madcap_fabric::Fabric;
use madcap_model::NameMap;
use madcap_tests::{Scratch, items};
use madcap_topology::{End, Topology};

use crate::shared::World;

const SWEEPS: usize = 12;
pub const KINDS_OF_EVENT: usize = 9;

/// Each host's adapters, by their leaves. Managers run on the first two, and spine-1 never fails.
const HOSTS: [(&str, &[u8]); 7] = [
    ("sm1", &[1]),
    ("sm2", &[1]),
    ("a", &[1, 2]),
    ("b", &[1, 2]),
    ("c", &[2]),
    ("d", &[3]),
    ("e", &[3]),
];

fn net_file() -> String {
    let mut text = String::new();
    for ((host, leaves), port) in HOSTS.iter().zip(1..) {
        for (rail, leaf) in leaves.iter().enumerate() {
            text += &format!("Ca 1 \"{host} mlx5_{rail}\"\n[1] \"leaf-{leaf}\"[{port}]\n");
        }
    }
    for leaf in 1..=3 {
        text += &format!("Switch 11 \"leaf-{leaf}\"\n[9] \"spine-1\"[{leaf}]\n");
        text += &format!("[10] \"spine-2\"[{leaf}]\n[11] \"spine-2\"[{}]\n", leaf + 3);
    }
    text + "Switch 6 \"spine-1\"\nSwitch 6 \"spine-2\"\n"
}

/// Something that can happen. Two with a part in common do not overlap.
struct Incident {
    parts: &'static [&'static str],
    /// Console lines, and the one event that they must give, with a name that is in its text.
    start: (&'static [&'static str], &'static str, &'static str),
    end: Option<(&'static [&'static str], &'static str, &'static str)>,
}

const fn brief(
    parts: &'static [&'static str],
    start: (&'static [&'static str], &'static str, &'static str),
) -> Incident {
    Incident { parts, start, end: None }
}

#[rustfmt::skip]
const INCIDENTS: &[Incident] = &[
    Incident { parts: &["uplink 1"], start: (&["down leaf-1 10"], "link_down", "leaf-1 port 10"), end: Some((&["up leaf-1 10"], "link_up", "leaf-1 port 10")) },
    Incident { parts: &["c"], start: (&["down 'c *'"], "link_down", "c mlx5_0"), end: Some((&["up 'c *'"], "link_up", "c mlx5_0")) },
    Incident { parts: &["c"], start: (&["silence 'c *'"], "node_silent", "c mlx5_0"), end: Some((&["heal 'c *'"], "node_back", "c mlx5_0")) },
    Incident { parts: &["a"], start: (&["down 'a *'"], "node_gone", "a (2"), end: Some((&["reset 'a *'", "up 'a *'"], "node_back", "a (2")) },
    Incident { parts: &["b"], start: (&["down 'b mlx5_1'"], "link_down", "b mlx5_1"), end: Some((&["up 'b mlx5_1'"], "link_up", "b mlx5_1")) },
    Incident { parts: &["uplink 1", "uplink 2", "leaf-3"], start: (&["down spine-2"], "node_gone", "spine-2"), end: Some((&["up spine-2"], "node_back", "spine-2")) },
    Incident { parts: &["leaf-3"], start: (&["down leaf-3"], "node_gone", "leaf-3"), end: Some((&["up leaf-3"], "node_back", "leaf-3")) },
    Incident { parts: &["leaf-3"], start: (&["silence leaf-3"], "node_silent", "leaf-3"), end: Some((&["heal leaf-3"], "node_back", "leaf-3")) },
    Incident { parts: &["managers"], start: (&["manager 'sm1 *' off"], "manager_changed", "master none"), end: Some((&["manager 'sm1 *' master"], "manager_changed", "master sm1")) },
    Incident { parts: &["managers"], start: (&["manager 'sm2 *' master", "manager 'sm1 *' standby"], "manager_changed", "master sm2"), end: Some((&["manager 'sm1 *' master", "manager 'sm2 *' off"], "manager_changed", "master sm1")) },
    brief(&["uplink 2"], (&["down leaf-2 11", "up leaf-2 11"], "link_retrained", "leaf-2 port 11")),
    brief(&["b"], (&["down 'b mlx5_0'", "up 'b mlx5_0'"], "link_retrained", "b mlx5_0")),
    brief(&["b"], (&["reset 'b *'"], "node_restarted", "b (2")),
    brief(&["c"], (&["reset 'c *'"], "node_restarted", "c mlx5_0")),
    brief(&["leaf-3"], (&["reset leaf-3"], "node_restarted", "leaf-3")),
    brief(&["uplink 1", "uplink 2", "leaf-3"], (&["reset spine-2"], "node_restarted", "spine-2")),
    brief(&["a", "c"], (&["swap-lids 'a mlx5_0' 'c mlx5_0'"], "lid_changed", "c mlx5_0")),
];

/// Gives each port a count of packets that no other has. It grows until its node is reset.
fn mark_ports(world: &mut World, topology: &Topology, ages: &[u64]) -> BTreeMap<End, u64> {
    let mut marks = BTreeMap::new();
    for ((node, index), age) in topology.nodes().iter().zip(0..).zip(ages) {
        for port in node.ports.iter().filter(|port| port.peer.is_some()) {
            let mark =
                (1000 * age + 20 * index as u64 + u64::from(port.number.0)) * u64::from(*age > 0);
            let name = String::from_utf8_lossy(&node.description);
            world.tell(&format!("counter '{name}' {} PortRcvPkts {mark}", port.number));
            marks.insert(End { node: index, port: port.number }, mark);
        }
    }
    marks
}

/// `was_steady` is false if LIDs changed during the sweep.
fn audit(
    round: &Round<'_>,
    fabric: &Fabric,
    topology: &Topology,
    marks: &BTreeMap<End, u64>,
    was_steady: bool,
) {
    let is_complete = round.gaps().is_complete();
    let is_xdr =
        round.snapshot.nodes()[0].device_id.is_some_and(|id| [0x1023, 0xd2f4].contains(&id));
    let rate = if is_xdr { "4x XDR" } else { "4x SDR" };
    for (&end, &mark) in marks {
        let (name, truth) = (&topology.nodes()[end.node].description, fabric.port_info(end));
        let peer = topology.nodes()[end.node]
            .ports
            .iter()
            .find(|it| it.number == end.port)
            .and_then(|it| it.peer)
            .unwrap();
        let Some(node) = round.snapshot.nodes().iter().find(|it| it.name() == Some(name)) else {
            // Nothing leads to it, or the sweep says what did not answer.
            let is_adapter_up =
                !topology.nodes()[end.node].is_switch() && truth.state() != PortState::DOWN;
            assert!(!is_adapter_up || !is_complete, "{end:?} is left out without a word");
            continue;
        };
        let port = node.port(end.port).unwrap();
        let adapter_end = [end, peer].into_iter().find(|it| !topology.nodes()[it.node].is_switch());
        if let Some(adapter) = adapter_end {
            assert_eq!(port.state(), Some(fabric.port_info(adapter).state()), "{end:?}");
        }
        assert_eq!(
            port.rate.ok().map(|it| it.to_string()),
            (port.state() != Some(PortState::DOWN)).then(|| rate.into())
        );
        if let Ok(far) = port.peer {
            assert_eq!(
                (round.snapshot.node(far.guid).name().unwrap(), far.port),
                (&*topology.nodes()[peer.node].description, peer.port)
            );
        }
        assert!(
            !was_steady || node.lid(end.port) == Some(truth.lid().into()),
            "the LID of {end:?}"
        );
        let own = node.port_info(node.lid_port(end.port)).unwrap();
        assert_eq!(own.capability_mask(), truth.capability_mask(), "IsSM of {end:?}");
        match port.sample() {
            Ok(sample) => {
                assert_eq!(sample.get(Counter::RcvPackets), Ok(mark), "the counters of {end:?}")
            }
            Err(gap) => {
                assert!(!was_steady || (gap.is_failure() && !is_complete), "{end:?}: {gap}")
            }
        }
    }
}

/// Returns the kinds of event that came up.
pub fn run_one(scratch: &Scratch, seed: u64) -> BTreeSet<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let topology = Topology::load(&scratch.write("fabric.net", net_file())).unwrap();
    let settings = if seed % 4 == 3 {
        "nodes = [{ node = '* mlx5_*', profile = 'connectx-8' }, { node = 'leaf-*,spine-*', profile = 'quantum-3' }]"
    } else {
        ""
    };
    let scenario = scratch.write("scenario.toml", format!("topology = 'fabric.net'\n{settings}"));
    let (world, live) = World::open(&scenario);
    let (names, policy) = (NameMap::default(), Policy::default());
    let mut monitor = Monitor::new(Sweep::default(), &policy, None);

    let (mut standing, mut ages, mut kinds) =
        (Vec::<&Incident>::new(), vec![1; topology.nodes().len()], BTreeSet::new());
    let mut late_lids = Vec::new();
    for sweep in 0..SWEEPS {
        let mut busy = Vec::from_iter(standing.iter().flat_map(|it| it.parts));
        let mut happenings =
            Vec::from_iter(standing.extract_if(.., |_| random.bool()).flat_map(|it| it.end));
        // Two swaps in a row would be one event, or none.
        busy.extend(if late_lids.is_empty() { &[][..] } else { &["a", "c"] });
        for _ in 0..random.usize(0..3) * usize::from(sweep > 0) {
            let incident = random.choice(INCIDENTS).unwrap();
            if !incident.parts.iter().any(|part| busy.contains(&part)) {
                busy.extend(incident.parts);
                happenings.push(incident.start);
                standing.extend(incident.end.map(|_| incident));
            }
        }
        let mut state = world.borrow_mut();
        for line in happenings.iter().flat_map(|it| it.0) {
            state.tell(line);
            let name = line.strip_prefix("reset ").map(|it| it.trim_matches(['\'', '*']));
            for (node, age) in topology.nodes().iter().zip(&mut ages) {
                *age *= u64::from(
                    name.is_none_or(|name| !node.description.starts_with(name.as_bytes())),
                );
            }
        }
        let marks = mark_ports(&mut state, &topology, &ages);
        ages.iter_mut().for_each(|age| *age += 1);
        let is_steady = sweep == 0
            || sweep + 1 == SWEEPS
            || busy.contains(&&"a")
            || busy.contains(&&"c")
            || random.bool();
        state.pending =
            (!is_steady).then(|| ("swap-lids 'a mlx5_1' 'c mlx5_0'", random.usize(0..220)));
        drop(state);

        let round = monitor.sweep(&live, &names).unwrap();
        let mut state = world.borrow_mut();
        assert_eq!(state.sets, 0);
        state.pending.take().into_iter().for_each(|(line, _)| state.tell(line));
        audit(&round, state.simulator.fabric_mut(), &topology, &marks, is_steady);

        let mut events = Vec::from_iter(
            round.events.iter().map(|it| (serde_json::to_value(it).unwrap(), it.to_string())),
        );
        kinds.extend(events.iter().map(|it| it.0["event"].as_str().unwrap().to_owned()));
        for (_, kind, name) in happenings {
            let found = events.iter().position(|it| it.0["event"] == kind && it.1.contains(name));
            events.remove(
                found.unwrap_or_else(|| {
                    panic!("sweep {sweep} has no {kind} of {name}: {events:#?}")
                }),
            );
        }
        // A LID that changes during a sweep shows in that one or in the next.
        late_lids
            .extend(if is_steady { &[][..] } else { &["a mlx5_1", "c mlx5_0"] }.iter().copied());
        for (event, text) in events {
            assert_eq!(event["event"], "lid_changed", "sweep {sweep}: {text}");
            for end in items(&event["ends"]) {
                late_lids.remove(
                    late_lids.iter().position(|it| end["description"] == *it).expect(&text),
                );
            }
        }
        assert!(!is_steady || late_lids.is_empty(), "{late_lids:?} went unreported");
    }
    kinds
}
