//! Scans, targeted reads and writes on irregular fabrics under faults, held against the truth that they were made from.
//!
//! `MADCAP_SEEDS=0..100000 cargo test --release --test seeded` runs more of them, or one again.

mod audit;
mod faults;
mod miscabling;
mod targeted;
mod twin;
mod world;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use madcap_tests::{Scratch, binary, run};
use world::World;

const QUICK: Range<u64> = 0..300;

fn seeds() -> Range<u64> {
    let Ok(given) = std::env::var("MADCAP_SEEDS") else { return QUICK };
    let (first, end) = given.split_once("..").expect("MADCAP_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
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

/// Runs `case` with each seed, and counts what it returns.
fn tally<T: Ord + Debug>(case: fn(&Scratch, u64) -> T) -> BTreeMap<T, u64> {
    let (scratch, mut tally) = (Scratch::default(), BTreeMap::new());
    for seed in seeds() {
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
    let statuses = tally(scan);
    assert!(
        seeds() != QUICK || statuses.values().filter(|&&scans| scans > 50).count() == 2,
        "the faults are too weak or too strong"
    );
}

#[test]
fn only_the_named_device_is_read_or_changed_and_every_report_is_true() {
    let endings = tally(targeted::run_one);
    assert!(seeds() != QUICK || endings.len() == targeted::ENDINGS, "some ending never came up");
}
