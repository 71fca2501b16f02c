//! A running `madcap exporter`, and requests to servers on this machine.

use std::fs::File;
use std::process::Command;

use crate::{Background, Scratch, wait_for};

pub struct Exporter {
    pub process: Background,
    pub url: String,
}

/// An HTTP client that goes by no proxy, and takes any status for an answer.
pub fn http() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

/// The body of the answer, if a server gives one.
pub fn get(url: &str) -> Option<String> {
    http().get(url).call().ok()?.body_mut().with_config().read_to_string().ok()
}

/// The value of the first series that starts with `series` and has each of `labels`.
pub fn metric(metrics: &str, series: &str, labels: &[&str]) -> Option<f64> {
    let is_it = |line: &&str| {
        line.split(['{', ' ']).next() == Some(series)
            && labels.iter().all(|label| line.contains(label))
    };
    metrics.lines().find(is_it)?.rsplit(' ').next()?.parse().ok()
}

impl Exporter {
    /// Adds `exporter` and the words of `args` to a command that runs madcap. Its standard error
    /// goes to `exporter.log`.
    pub fn start(scratch: &Scratch, madcap: &mut Command, args: &str) -> Self {
        let [out, log] = ["exporter.out", "exporter.log"]
            .map(|name| File::create(scratch.path().join(name)).expect("a log file"));
        madcap.args(["exporter", "--listen", "127.0.0.1:0"]).args(args.split_whitespace());
        let mut process = Background::start(madcap.stdout(out).stderr(log));
        wait_for("the exporter", || {
            assert!(
                process.0.try_wait().is_ok_and(|exit| exit.is_none()),
                "{}",
                scratch.read("exporter.log")
            );
            scratch.read("exporter.out").ends_with('\n')
        });
        Self {
            process,
            url: scratch.read("exporter.out").trim().trim_start_matches("serving ").to_owned(),
        }
    }

    pub fn address(&self) -> &str {
        self.url.split('/').nth(2).expect("a URL with a host")
    }

    /// The first scrape in which an unlabelled metric has reached `least`.
    #[track_caller]
    pub fn scrape_when(&self, series: &str, least: f64) -> String {
        let mut metrics = String::new();
        wait_for(series, || {
            metrics = get(&self.url).unwrap_or_default();
            metric(&metrics, series, &[]) >= Some(least)
        });
        metrics
    }
}
