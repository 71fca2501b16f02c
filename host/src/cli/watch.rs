//! `madcap watch`.

use std::thread;
use std::time::{Duration, Instant};

use madcap_collect::{Live, Monitor, Round, Subscription, Sweep, interrupt};
use madcap_model::text::count;
use madcap_model::{NameMap, Target, Technology};

use super::exit::Exit;
use super::judge::PolicyArgs;
use super::options::AgentArgs;
use crate::error::{Error, Result, Usage};
use crate::message::{Complaints, tell};
use crate::render::events;
use crate::source::{self, Global, time};

/// After a Report, the time that a subnet manager gets to bring a link up and route again.
const SETTLING: Duration = Duration::from_millis(500);
/// How often a wait for Reports looks whether the program has been asked to stop.
const GLANCE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// Watch only these nodes, such as gpu[001-032], and the links on the routes between them [default: the whole fabric]
    target: Option<Target>,
    /// Start a sweep this often; a bare number is in seconds
    #[arg(long, value_name = "TIME", default_value = "10", value_parser = |text: &str| time(text, "s"))]
    interval: Duration,
    /// Have the subnet administrator report changes too, so that they show at once; InfiniBand only
    #[arg(long)]
    subscribe: bool,
    /// End after this many sweeps [default: never]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    agents: AgentArgs,
}

struct Watcher<'a> {
    global: &'a Global,
    args: &'a Args,
    names: &'a NameMap,
    monitor: Monitor<'a>,
    sweeps: u64,
    complaints: Complaints,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let (policy, names) = (args.policy.load(global)?, &source::names(global)?);
    let sweep = Sweep { scope: args.agents.scope(), ..Sweep::default() };
    let monitor = Monitor::new(sweep, &policy, args.target.as_ref());
    let mut watcher =
        Watcher { global, args, names, monitor, sweeps: 0, complaints: Complaints::default() };
    while !interrupt::is_deferred() {
        match source::open_live(global, names, "watch").and_then(|live| watcher.watch(&live)) {
            Ok(()) => break,
            Err(Error::Output(error)) => return Exit::after(Err(error), true),
            Err(error) if watcher.sweeps == 0 || args.count.is_some() => return Err(error),
            // It may mend, as when a driver is loaded again.
            Err(error) => watcher.complaints.tell(format!("{error}\nmadcap will keep trying.")),
        }
        let began = Instant::now();
        while began.elapsed() < args.interval && !interrupt::is_deferred() {
            thread::sleep(GLANCE);
        }
    }
    Ok(Exit::Complete)
}

impl Watcher<'_> {
    /// Goes on until it is to end, or the port fails.
    fn watch(&mut self, live: &Live) -> Result<()> {
        let found = live.session().technology();
        if self.args.subscribe && found != Technology::InfiniBand {
            let needed = Technology::InfiniBand;
            return Err(Usage::OtherFabric { what: "--subscribe".into(), found, needed }.into());
        }
        let subscription =
            self.args.subscribe.then(|| Subscription::new(live, self.names)).transpose()?;
        let mut refusals = Complaints::default();
        while !interrupt::is_deferred() {
            let began = live.now();
            let round = self.monitor.sweep(live, self.names)?;
            live.session().end_progress();
            if self.complaints.withdraw() {
                tell("the fabric can be read again");
            }
            events::write(&round.events, self.global.json)?;
            match subscription.as_ref().map(|it| it.renew(round.snapshot)).transpose()? {
                Some(Err(gap)) => refusals.tell(format!(
                    "cannot subscribe: {}. Changes will show only at each sweep, and madcap will keep trying",
                    gap.why()
                )),
                Some(Ok(())) if refusals.withdraw() => tell("subscribed"),
                _ => {}
            }
            self.sweeps += 1;
            if self.sweeps == 1 {
                introduce(&round, self.args.interval);
            }
            match &subscription {
                _ if self.args.count == Some(self.sweeps) => break,
                Some(subscription) => {
                    self.take_reports(live, subscription, began.wall + self.args.interval)?
                }
                None => live.rest(began, self.args.interval)?,
            }
        }
        Ok(())
    }

    /// Shows losses as they are reported, until the `next` sweep is due. A Report brings that forward.
    fn take_reports(
        &mut self,
        live: &Live,
        subscription: &Subscription<'_>,
        mut next: Instant,
    ) -> Result<()> {
        // A sweep may have outlasted the interval, and the Reports that it kept waiting need answers.
        next = next.max(Instant::now() + GLANCE);
        let mut has_looked = false;
        while let Some(left) =
            next.checked_duration_since(Instant::now()).filter(|_| !interrupt::is_deferred())
        {
            let (began, time) = (Instant::now(), left.min(GLANCE));
            if subscription.wait(time)? && !has_looked {
                let began = Instant::now();
                events::write(&self.monitor.look_for_losses(live, self.names)?, self.global.json)?;
                // However many Reports come, the fabric gets a rest.
                (next, has_looked) =
                    (next.min(Instant::now() + SETTLING.max(began.elapsed())), true);
            } else {
                thread::sleep(time.saturating_sub(began.elapsed()));
            }
        }
        Ok(())
    }
}

fn introduce(round: &Round<'_>, interval: Duration) {
    source::tell_unmatched(round.watched.map_or(&[], |it| &it.unmatched));
    let links = round
        .snapshot
        .links()
        .filter(|it| round.watched.is_none_or(|all| all.is_sampled(it.ids()[0])));
    let gaps = if round.gaps().is_complete() {
        ""
    } else {
        "; some devices do not answer, and `madcap scan` lists them"
    };
    tell(&format!(
        "watching {}, with a sweep every {}{gaps}",
        count(links.count(), "link"),
        humantime::format_duration(interval)
    ));
}
