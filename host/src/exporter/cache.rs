//! Where the sweeps leave their results for the server.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::render::export::Metrics;

#[derive(Clone, Default)]
pub struct MetricsCache(Arc<Mutex<Latest>>);

#[derive(Clone, Default)]
struct Latest {
    /// `None` before the first sweep, and after one that failed: stale values would pass for fresh.
    metrics: Option<Arc<Metrics>>,
    /// When the last good sweep ended, and how long it took.
    timing: Option<(Instant, Duration)>,
    sweeps: u64,
    discoveries: u64,
    failures: u64,
}

impl MetricsCache {
    fn latest(&self) -> MutexGuard<'_, Latest> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn publish(&self, metrics: Metrics, duration: Duration, is_discovery: bool) {
        let mut latest = self.latest();
        (latest.metrics, latest.timing) =
            (Some(Arc::new(metrics)), Some((Instant::now(), duration)));
        latest.sweeps += 1;
        latest.discoveries += u64::from(is_discovery);
    }

    pub fn fail(&self) {
        let mut latest = self.latest();
        latest.metrics = None;
        latest.failures += 1;
    }

    /// Writes the exporter's own metrics, and those of the fabric.
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Latest { metrics, timing, sweeps, discoveries, failures } = self.latest().clone();
        let own = [
            (
                "up",
                "gauge",
                "Whether the last sweep gave a result.",
                Some(f64::from(u8::from(metrics.is_some()))),
            ),
            (
                "sweep_age_seconds",
                "gauge",
                "Time since the last good sweep ended.",
                timing.map(|it| it.0.elapsed().as_secs_f64()),
            ),
            (
                "sweep_duration_seconds",
                "gauge",
                "Time that the last good sweep took.",
                timing.map(|it| it.1.as_secs_f64()),
            ),
            ("sweeps_total", "counter", "Sweeps that gave a result.", Some(sweeps as f64)),
            (
                "discoveries_total",
                "counter",
                "Sweeps that discovered the fabric afresh.",
                Some(discoveries as f64),
            ),
            (
                "sweep_failures_total",
                "counter",
                "Sweeps that gave no result.",
                Some(failures as f64),
            ),
        ];
        for (name, kind, help, value) in own {
            if let Some(value) = value {
                writeln!(
                    out,
                    "# HELP madcap_{name} {help}\n# TYPE madcap_{name} {kind}\nmadcap_{name} {value}"
                )?;
            }
        }
        metrics.map_or(Ok(()), |metrics| metrics.write(out))
    }
}
