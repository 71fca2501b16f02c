//! The time and memory of whole commands, for the benchmarks.

use std::fmt;
use std::fs::File;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::{Scratch, run};

#[derive(Default)]
pub struct Runs {
    /// In order.
    times: Vec<Duration>,
    /// The seconds of processor time, in order too.
    busy: Vec<f64>,
    peak_kilobytes: u64,
}

impl Runs {
    /// Runs `command` under GNU time, in `scratch`. Its output goes to the file `output` there.
    pub fn add(&mut self, scratch: &Scratch, command: &Command, output: &str) {
        let mut timed = scratch.command("time");
        timed
            .args(["--quiet", "--format=%M %U %S", "--output=peak"])
            .arg(command.get_program())
            .args(command.get_args());
        timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        timed.stdout(File::create(scratch.path().join(output)).expect("a file for the output"));
        let started = Instant::now();
        run(&mut timed);
        let time = started.elapsed();
        let figures: Vec<f64> = scratch
            .read("peak")
            .split_whitespace()
            .map(|it| it.parse().expect("GNU time's figure"))
            .collect();
        self.record(time, figures[0] as u64);
        self.busy.push(figures[1] + figures[2]);
        self.busy.sort_by(f64::total_cmp);
    }

    pub fn record(&mut self, time: Duration, peak_kilobytes: u64) {
        self.times.push(time);
        self.times.sort();
        self.peak_kilobytes = self.peak_kilobytes.max(peak_kilobytes);
    }

    pub fn processor_seconds(&self) -> f64 {
        self.busy[self.busy.len() / 2]
    }

    pub fn median(&self) -> Duration {
        self.times[self.times.len() / 2]
    }

    pub fn megabytes(&self) -> f64 {
        self.peak_kilobytes as f64 * 1.024 / 1000.0
    }
}

impl fmt::Display for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (fastest, slowest) = (self.times[0], self.times[self.times.len() - 1]);
        write!(
            f,
            "{:>8.2?} ({fastest:.2?} to {slowest:.2?}), {:.1} MB",
            self.median(),
            self.megabytes()
        )
    }
}
