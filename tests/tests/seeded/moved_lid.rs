//! Clearing a host's counters, when LIDs change hands between the reading and the Set.

use madcap_collect::{Survey, Sweep, Wants};
use madcap_core::wire::{Counter, PortNumber};
use madcap_model::{NameMap, Outcome, Selection};
use madcap_tests::Scratch;

use crate::shared::World;

const SCENARIO: &str =
    "topology = 'fabric.net'\nports = [{ node = 'host-*', counters = { SymbolErrorCounter = 9 } }]";

fn read(survey: &Survey<'_>) {
    let all = async {
        survey.walk(Wants::EVERYTHING).await.unwrap();
        survey.sweep(Sweep::default()).await;
    };
    survey.session().run(all).unwrap();
}

/// Returns whether the counters were cleared.
pub fn run_one(scratch: &Scratch, seed: u64) -> bool {
    let host = |n| format!("Ca 1 \"host-{n}\"\n[1] \"s\"[{n}]\n");
    scratch.write("fabric.net", String::from_iter((1..=5).map(host)) + "Switch 5 \"s\"\n");
    let (world, live) = World::open(&scratch.write("scenario.toml", SCENARIO));
    let (mut random, names) = (fastrand::Rng::with_seed(seed), NameMap::default());
    let [aim, first] = [(); 2].map(|()| random.u8(2..=4));
    let second = random.u8(first + 1..=5);

    let survey = live.survey(&names);
    read(&survey);
    let name = format!("host-{aim}").into_bytes();
    let guid = survey.snapshot().nodes().iter().find(|it| it.name() == Some(&name)).unwrap().guid;
    let swap = || {
        world.borrow_mut().tell(&format!("swap-lids host-{first} host-{second}"));
        Ok(())
    };
    let written = survey.write(&survey.plan_clearing(Selection::of(guid, None)), false, swap);
    let is_done = written.unwrap().reports[0][0].1.outcome == Outcome::Done;
    assert_eq!(is_done, ![first, second].contains(&aim));

    let after = live.survey(&names);
    read(&after);
    for node in after.snapshot().nodes().iter().filter(|it| !it.is_switch()) {
        let errors = node.port(PortNumber(1)).unwrap().sample().unwrap().get(Counter::SymbolErrors);
        assert_eq!(errors, Ok(if is_done && node.guid == guid { 0 } else { 9 }));
    }
    is_done
}
