//! One read or write of one node, among shared LIDs, namesakes and loss.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use madcap_tests::{Run, Scratch, items, requests};
use serde_json::Value;

use crate::audit::index_of;
use crate::twin::{self, State};
use crate::world::{COUNTERS, Port, World};

/// What the writes of congestion settings put there.
const NEW_VALUE: u16 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Read,
    Done,
    NotDone,
    Unknown,
    LedElsewhere,
    HiddenNamesake,
    NothingShown,
}

pub const ENDINGS: usize = 7;

#[derive(Clone, Copy, PartialEq)]
enum Job {
    Read,
    Clear,
    Set,
    StockRead,
    StockClear,
    StockSet,
}

struct Case {
    world: World,
    /// The cable end at the node that is meant.
    aim: Port,
    /// Other nodes that the target fits too, and whether it then fits none.
    rivals: Vec<usize>,
    is_ambiguous: bool,
    job: Job,
    before: BTreeMap<Port, State>,
    after: BTreeMap<Port, State>,
}

fn losses(world: &World, aim: usize, random: &mut Rng) -> String {
    let mut text = String::new();
    for _ in 0..random.usize(..3) {
        let node = if random.bool() { aim } else { random.usize(1..world.nodes.len()) };
        let share = [0.2, 0.5, 0.7, 0.8, 1.0][random.usize(..5)];
        let narrowed = ["", "class = 'subnet'", "class = 'performance'", "class = 'congestion'"];
        writeln!(
            text,
            "[[faults]]\nnode = 'n{node}'\nloss = {share}\n{}",
            narrowed[random.usize(..4)]
        )
        .unwrap();
    }
    text
}

pub fn run_one(scratch: &Scratch, seed: u64) -> Ending {
    let mut random = Rng::with_seed(seed);
    let world = World::new(&mut random);
    let ends = Vec::from_iter(world.reachable().into_iter().filter(|end| end.0 != 0));
    let Some(&aim) = random.choice(&ends) else { return Ending::NothingShown };
    let others = Vec::from_iter(ends.iter().copied().filter(|end| end.0 != aim.0));
    let mut scenario = format!("seed = {seed}\n{}", world.scenario());
    scenario += &losses(&world, aim.0, &mut random);

    // Either of the two may be the one that the tables lead to.
    let sharer = random.choice(&others).copied().filter(|_| random.bool());
    let (claimant, owner) =
        if random.u8(..3) > 0 { (Some(aim), sharer) } else { (sharer, Some(aim)) };
    let mut lid = world.lid(aim);
    if let (Some((node, port)), Some(owner)) = (claimant, owner) {
        lid = world.lid(owner);
        let port = if world.nodes[node].is_switch { 0 } else { port };
        writeln!(scenario, "[[ports]]\nnode = 'n{node}'\nport = {port}\nlid = {lid}").unwrap();
    }
    let namesake = random.choice(&others).map(|end| end.0).filter(|_| random.u8(..3) == 0);
    for node in namesake.into_iter().chain([aim.0]) {
        writeln!(scenario, "[[nodes]]\nnode = 'n{node}'\ndescription = 'target card{node}'")
            .unwrap();
    }

    let jobs = [
        Job::Read,
        Job::Clear,
        Job::Clear,
        Job::Set,
        Job::StockRead,
        Job::StockClear,
        Job::StockSet,
    ];
    let job = jobs[random.usize(..if world.is_omni_path { 3 } else { jobs.len() })];
    let (is_switch, guid) = (world.nodes[aim.0].is_switch, World::guid(aim.0));
    let is_stock = matches!(job, Job::StockRead | Job::StockClear | Job::StockSet);
    let (target, rivals, is_ambiguous) = match random.u8(..4) {
        _ if is_stock => {
            (format!("{:#x}", guid + if is_switch { 0 } else { aim.1.into() }), None, false)
        }
        0 => (lid.to_string(), sharer.map(|it| it.0), false),
        1 => (format!("{guid:#018x}"), None, false),
        _ => ("target".into(), namesake, namesake.is_some()),
    };
    let command = match (job, is_switch) {
        (Job::Read, _) => format!("counters {target} --json"),
        (Job::Clear, _) => format!("counters {target} --clear --json"),
        (Job::Set, true) => format!("cc set {target} --threshold {NEW_VALUE} --json"),
        (Job::Set, false) => format!("cc set {target} --sl 0 --ccti-timer {NEW_VALUE} --json"),
        (Job::StockRead, _) => format!("perfquery -G {target} {}", aim.1),
        (Job::StockClear, _) => format!("perfquery -R -G {target} {}", aim.1),
        (Job::StockSet, true) => format!("ibccconfig -G SS {target} 4 0 0 {NEW_VALUE} 0 0 0:0 0"),
        (Job::StockSet, false) => format!("ibccconfig -G CS {target} 0 1 {NEW_VALUE} 0 0 0"),
    };
    scratch.write("fabric.net", world.net_file());
    let path = scratch.write("scenario.toml", format!("{scenario}# {command}\n"));
    let run = scratch.sim(&format!("--record run.pcap --trace {command}"));
    // Where no SMP is answered, a front end goes by the administrator's word, as the stock tool does.
    if is_stock && sharer.is_some() && !run.stderr.contains("< GetResp NodeInfo") {
        return Ending::NothingShown;
    }
    let [before, after] = [Vec::new(), requests(&scratch.path().join("run.pcap"))]
        .map(|sent| twin::after(&world, &path, &sent));
    Case { world, aim, rivals: Vec::from_iter(rivals), is_ambiguous, job, before, after }
        .audit(&run)
}

impl Case {
    fn changed(&self) -> impl Iterator<Item = Port> {
        self.before.keys().copied().filter(|at| self.before[at] != self.after[at])
    }

    fn audit(&self, run: &Run) -> Ending {
        assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
        let is_reading = matches!(self.job, Job::Read | Job::StockRead);
        for at in self.changed() {
            let is_meant = at.0 == self.aim.0 || self.rivals.contains(&at.0);
            assert!(is_meant && !is_reading && !self.is_ambiguous, "{at:?} was changed");
        }
        let results = match self.job {
            Job::Read | Job::Clear | Job::Set if run.stdout.is_empty() => Vec::new(),
            Job::Read | Job::Clear => self.audit_counters(&run.json()),
            Job::Set => self.audit_settings(&run.json()),
            _ => self.audit_stock(run),
        };
        for at in self.changed() {
            let is_told = |it: &(Port, Ending, bool)| {
                it.0.0 == at.0
                    && (it.0.1 == at.1 || it.0.1 == 0)
                    && (it.1 != Ending::NotDone || it.2)
            };
            assert!(results.iter().any(is_told), "{at:?} was changed, and the report hides it");
        }
        let said = |text| run.stdout.contains(text) || run.stderr.contains(text);
        if said("leads to another node") {
            Ending::LedElsewhere
        } else if said("name it by its GUID") {
            Ending::HiddenNamesake
        } else {
            results.iter().map(|it| it.1).max().unwrap_or(Ending::NothingShown)
        }
    }

    /// Each port that was reported, with its result and whether that admits to a part being done.
    fn audit_counters(&self, report: &Value) -> Vec<(Port, Ending, bool)> {
        let saved = report.get("before").map_or(&[][..], items);
        for entry in saved.iter().chain(items(&report["ports"])) {
            for (index, name) in COUNTERS.iter().enumerate() {
                let (at, shown) =
                    (place(entry), entry["counters"]["read"]["values"][name].as_u64());
                let truth = self.before.get(&at).map_or(0, |it| it.counters[index]);
                assert!(shown.is_none_or(|it| it == truth), "{at:?} shows {name} {shown:?}");
            }
        }
        for at in self.changed() {
            let values =
                saved.iter().find(|it| place(it) == at).map(|it| &it["counters"]["read"]["values"]);
            for (index, name) in COUNTERS.iter().enumerate() {
                let is_kept = self.before[&at].counters[index] == self.after[&at].counters[index];
                assert!(
                    is_kept || values.is_some_and(|it| it[name].is_u64()),
                    "{name} of {at:?} is lost"
                );
            }
        }
        let judge = |entry: &Value| {
            let (at, ending) = (place(entry), ending(entry));
            let is_clear = self.after.get(&at).map(|it| it.counters == [0; COUNTERS.len()]);
            let is_partial =
                entry["result_text"].as_str().is_some_and(|it| it.contains("the rest were"));
            assert!(ending != Ending::Done || is_clear != Some(false), "{at:?} is not cleared");
            assert!(
                ending != Ending::NotDone || is_partial || is_clear != Some(true),
                "{at:?} is cleared"
            );
            (at, ending, is_partial)
        };
        items(&report["ports"])
            .iter()
            .filter(|it| it["counters"]["read"].is_object())
            .map(judge)
            .collect()
    }

    fn audit_settings(&self, report: &Value) -> Vec<(Port, Ending, bool)> {
        // A LID may lead to a node of the other kind, which skips the values.
        let writes =
            items(&report["writes"]).iter().filter(|it| it["changes"].get("skipped").is_none());
        writes.map(|entry| self.audit_setting(place(entry), ending(entry))).collect()
    }

    fn audit_setting(&self, at: Port, ending: Ending) -> (Port, Ending, bool) {
        let is_switch = self.world.nodes[at.0].is_switch;
        let state =
            self.after.iter().find(|it| it.0.0 == at.0 && (is_switch || it.0.1 == at.1)).unwrap().1;
        let is_set = state.setting == NEW_VALUE;
        assert!(
            ending == Ending::Unknown || is_set == (ending == Ending::Done),
            "{at:?} is {ending:?}"
        );
        ((at.0, if is_switch { 0 } else { at.1 }), ending, false)
    }

    fn audit_stock(&self, run: &Run) -> Vec<(Port, Ending, bool)> {
        let ending = match run.status {
            _ if run.stderr.contains(": unknown:") => Ending::Unknown,
            _ if run.stderr.contains(": not done:") => Ending::NotDone,
            Some(0) => Ending::Done,
            _ => return Vec::new(),
        };
        match self.job {
            Job::StockRead => {
                let truth = self.before[&self.aim].counters.map(|it| it.to_string());
                assert_eq!(COUNTERS.map(|name| run.fields(name)[0]), truth);
                vec![(self.aim, Ending::Read, false)]
            }
            Job::StockClear => {
                let is_clear = self.after[&self.aim].counters[0] == 0;
                assert!(ending == Ending::Unknown || is_clear == (ending == Ending::Done));
                vec![(self.aim, ending, false)]
            }
            _ => vec![self.audit_setting(self.aim, ending)],
        }
    }
}

fn place(entry: &Value) -> Port {
    (index_of(&entry["guid"]), entry["port"].as_u64().unwrap() as u8)
}

fn ending(entry: &Value) -> Ending {
    match entry["result"].as_str() {
        None => Ending::Read,
        Some("done") => Ending::Done,
        Some("not_done") => Ending::NotDone,
        Some(_) => Ending::Unknown,
    }
}
