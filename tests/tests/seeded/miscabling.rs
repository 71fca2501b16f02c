//! Random cabling mistakes in pods. With the plan each is found once, and without it each that breaks the pattern.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use madcap_core::wire::PortNumber;
use madcap_tests::{Scratch, items};
use madcap_topology::{End, Node, Topology, pod};
use serde_json::Value;

const RAILS: usize = 8;

struct Site {
    nodes: Vec<Node>,
    /// The hosts and switches that have a mistake already. Two at one place could be told as one.
    taken: BTreeSet<usize>,
}

/// The ports of a mistake, and the notice that it should give with no plan.
type Mistake = (Vec<End>, Option<&'static str>);

impl Site {
    fn peer(&self, end: End) -> End {
        self.nodes[end.node].port(end.port).unwrap().peer.unwrap()
    }

    fn join(&mut self, a: End, b: End) {
        self.nodes[a.node].port_entry(a.port).peer = Some(b);
        self.nodes[b.node].port_entry(b.port).peer = Some(a);
    }

    fn swap(&mut self, a: End, b: End) -> Vec<End> {
        let (far_a, far_b) = (self.peer(a), self.peer(b));
        self.join(a, far_b);
        self.join(b, far_a);
        vec![a, b, far_a, far_b]
    }

    fn pull(&mut self, end: End) -> Vec<End> {
        let ends = [end, self.peer(end)];
        ends.iter()
            .for_each(|end| self.nodes[end.node].ports.retain(|port| port.number != end.port));
        ends.into()
    }

    fn claim(&mut self, places: &[usize]) -> Option<()> {
        places.iter().all(|&place| self.taken.insert(place)).then_some(())
    }

    /// At least half of the leaves must stay as they are, to show the pattern.
    fn claim_leaves(&mut self, all: Range<usize>, leaves: &[usize]) -> Option<()> {
        self.claim(leaves)?;
        (2 * self.taken.range(all.clone()).count() <= all.len()).then_some(())
    }

    fn plant(&mut self, hosts: usize, random: &mut Rng) -> Option<Mistake> {
        let adapter = |host, rail| End { node: host * RAILS + rail, port: PortNumber(1) };
        let (host, other, rail) =
            (random.usize(..hosts), random.usize(..hosts), random.usize(..RAILS));
        let leaves = hosts.div_ceil(32) * RAILS;
        let leaves = hosts * RAILS..hosts * RAILS + leaves;
        let uplink = |random: &mut Rng| End {
            node: random.usize(leaves.clone()),
            port: PortNumber(random.u8(33..=64)),
        };
        Some(match random.u8(..5) {
            0 => {
                self.claim(&[host, other])?;
                (
                    self.swap(adapter(host, rail), adapter(other, rail)),
                    (host / 32 != other / 32).then_some("wrong_rail"),
                )
            }
            1 => {
                let other = if random.bool() { host } else { other };
                self.claim(&Vec::from_iter(BTreeSet::from([host, other])))?;
                (
                    self.swap(
                        adapter(host, rail),
                        adapter(other, (rail + random.usize(1..RAILS)) % RAILS),
                    ),
                    Some("wrong_rail"),
                )
            }
            2 => {
                self.claim(&[host])?;
                (self.pull(adapter(host, rail)), Some("host_adapters_differ"))
            }
            3 => {
                let end = uplink(random);
                self.claim_leaves(leaves, &[end.node])?;
                (self.pull(end), Some("uplinks_missing"))
            }
            _ => {
                let (a, b) = (uplink(random), uplink(random));
                self.claim_leaves(leaves.clone(), &[a.node, b.node])?;
                // With one link to each spine of its own group, a leaf's spread cannot tell.
                (leaves.len() <= 64).then_some(())?;
                let spines = [a, b].map(|end| self.peer(end).node);
                self.claim(&Vec::from_iter(BTreeSet::from(spines)))?;
                (self.swap(a, b), (spines[0] != spines[1]).then_some("uplinks_missing"))
            }
        })
    }
}

/// As an installer has it: hosts' adapters by name, and switches' ports by label.
fn plan(topology: &Topology) -> String {
    let end = |end: End| {
        let name = String::from_utf8_lossy(&topology.nodes()[end.node].description).into_owned();
        match name.split([';', ':']).nth(1) {
            Some(switch) => format!("{switch},{}/{}", end.port.0.div_ceil(2), 2 - end.port.0 % 2),
            None => name.replace(' ', ","),
        }
    };
    let rows =
        topology.links().map(|[a, b]| format!("{}-{},{},{}\n", a.node, a.port, end(a), end(b)));
    "Cable ID,From,From Port,To,To Port\n".to_owned() + &String::from_iter(rows)
}

fn run(scratch: &Scratch, seed: u64) {
    let mut random = Rng::with_seed(seed);
    let hosts = if seed % 30 == 29 { 288 } else { [8, 16, 32, 48, 64, 96][random.usize(..6)] };
    let healthy = pod(hosts).unwrap();
    let mut site = Site { nodes: healthy.nodes().into(), taken: BTreeSet::new() };
    let mistakes = Vec::from_iter(
        (0..random.usize(1..=(hosts / 8).min(6))).filter_map(|_| site.plant(hosts, &mut random)),
    );
    let mut text = Vec::new();
    Topology::of_nodes(site.nodes).write(&mut text).unwrap();
    // An adapter without a cable is not found.
    let text = String::from_utf8(text).unwrap();
    scratch.write(
        "built.txt",
        Vec::from_iter(text.split("\n\n").filter(|it| it.contains('['))).join("\n\n") + "\n",
    );
    scratch.write("plan.csv", plan(&healthy));

    let report = scratch.madcap("--from built.txt check --json --expect plan.csv").json();
    let ids = |finding: &Value| {
        BTreeSet::from_iter(
            items(&finding["facts"]["rows"]).iter().map(|it| it["id"].as_str().unwrap().to_owned()),
        )
    };
    let is_first_end =
        |end: &&End| healthy.nodes()[end.node].port(end.port).unwrap().peer > Some(**end);
    let planted = mistakes.iter().map(|it| {
        BTreeSet::from_iter(
            it.0.iter().filter(is_first_end).map(|end| format!("{}-{}", end.node, end.port)),
        )
    });
    assert_eq!(sorted(items(&report["findings"]).iter().map(ids)), sorted(planted), "seed {seed}");
    assert_eq!(report["notices"].to_string(), "[]", "seed {seed}");

    let report = scratch.madcap("--from built.txt check --json").exits(0).json();
    let notices = items(&report["notices"]);
    assert_eq!(
        sorted(notices.iter().map(|it| it["code"].as_str().unwrap())),
        sorted(mistakes.iter().filter_map(|it| it.1)),
        "seed {seed}"
    );
    for (ends, code) in mistakes.iter().filter(|it| it.1.is_some()) {
        let name = String::from_utf8_lossy(&healthy.nodes()[ends[0].node].description);
        let is_it = |it: &Value| {
            it["code"].as_str() == *code
                && format!("{}{}", it["ends"], it["also_at"])
                    .contains(name.split(' ').next().unwrap())
        };
        assert!(notices.iter().any(is_it), "seed {seed}: no {code:?} names {name}");
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

#[test]
fn uplinks_that_are_swapped_on_half_of_the_leaves_are_still_found() {
    run(&Scratch::default(), 1385);
}

#[test]
fn each_mistake_is_found_once() {
    // Each run takes as long as five of the other tests'.
    let (scratch, seeds) = (Scratch::default(), crate::chosen_seeds().unwrap_or(0..300));
    (seeds.start / 5..seeds.end.div_ceil(5)).for_each(|seed| run(&scratch, seed));
}
