//! Scans, targeted reads and writes on irregular fabrics under faults, held against the truth that they were made from.
//!
//! `MADCAP_SEEDS=0..100000 cargo test --release --test seeded` runs more of them, or one again.

mod audit;
mod commands;
mod faults;
mod miscabling;
mod monitor;
mod moved_lid;
mod shared;
mod targeted;
mod twin;
mod world;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use madcap_tests::{Scratch, binary, run};
use world::World;

fn chosen_seeds() -> Option<Range<u64>> {
    let given = std::env::var("MADCAP_SEEDS").ok()?;
    let (first, end) = given.split_once("..").expect("MADCAP_SEEDS is FIRST..END");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

/// Returns the exit status.
fn scan(scratch: &Scratch, seed: u64) -> i32 {
    let mut random = fastrand::Rng::with_seed(seed);
    let world = World::new(&mut random);
    let faults = faults::choose(&world, &mut random);
    scratch.write("fabric.net", world.net_file());
    scratch
        .write("scenario.toml", format!("seed = {seed}\n{}{}", world.scenario(), faults.scenario));
    let scan = run(scratch
        .command("timeout")
        .arg("120")
        .arg(binary())
        .args("--sim scenario.toml scan --routes --json --trace".split(' ')));
    audit::audit(&world, &faults, &scan);
    scan.status.unwrap_or_default()
}

/// Runs `case` with each seed, by default the `usual` number of them, and counts what it returns.
fn tally<T: Ord + Debug>(usual: u64, case: fn(&Scratch, u64) -> T) -> BTreeMap<T, u64> {
    let (scratch, mut tally) = (Scratch::default(), BTreeMap::new());
    for seed in chosen_seeds().unwrap_or(0..usual) {
        let Ok(kind) = catch_unwind(AssertUnwindSafe(|| case(&scratch, seed))) else {
            panic!(
                "seed {seed} failed; MADCAP_SEEDS={seed}..{} runs it again\n{}\n{}",
                seed + 1,
                scratch.read("fabric.net"),
                scratch.read("scenario.toml")
            );
        };
        *tally.entry(kind).or_default() += 1;
    }
    println!("{tally:?}");
    tally
}

#[test]
fn every_value_shown_was_true_and_every_gap_is_reported() {
    let statuses = tally(300, scan);
    assert!(
        chosen_seeds().is_some() || statuses.values().filter(|&&scans| scans > 50).count() == 2,
        "the faults are too weak or too strong"
    );
}

#[test]
fn only_the_named_device_is_read_or_changed_and_every_report_is_true() {
    let endings = tally(300, targeted::run_one);
    assert!(
        chosen_seeds().is_some() || endings.len() == targeted::ENDINGS,
        "some ending never came up"
    );
}

#[test]
fn the_other_commands_show_only_what_is_true_and_change_only_what_they_say() {
    let held = tally(300, commands::run_one);
    let has_shown = |command| held.get(&(command, true)) > Some(&10);
    assert!(
        chosen_seeds().is_some() || commands::COMMANDS.into_iter().all(has_shown),
        "some showed too little"
    );
}

#[test]
fn each_sweep_of_the_monitor_is_true_and_each_change_is_reported_once() {
    let kinds =
        std::collections::BTreeSet::from_iter(tally(24, monitor::run_one).into_keys().flatten());
    assert!(
        chosen_seeds().is_some() || kinds.len() == monitor::KINDS_OF_EVENT,
        "only {kinds:?} came up"
    );
}

#[test]
fn a_lid_that_moves_just_before_a_set_gets_none() {
    assert!(tally(24, moved_lid::run_one).len() == 2 || chosen_seeds().is_some());
}
