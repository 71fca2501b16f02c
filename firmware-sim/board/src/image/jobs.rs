//! The main loop: one job for each ring of the doorbell.

use core::time::Duration;

use madcap_board::job;
use madcap_core::agent::{Action, Arrival, Change, Discard};
use madcap_core::wire::{Lid, Mad, PortNumber};

use crate::board::{self, with_shared};

/// What an image does with its jobs.
pub trait Firmware {
    fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action;
    fn originate(&mut self, port: PortNumber, now: Duration, mad: &mut Mad) -> Action;
    fn report(&mut self, port: PortNumber, change: Change);
    fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)>;
    fn next_deadline(&self) -> Option<Duration>;

    fn drops(&self, _reason: Discard) -> u32 {
        0
    }
}

pub fn serve(mut firmware: impl Firmware) -> ! {
    loop {
        let deadline = firmware.next_deadline().map_or(u64::MAX, |time| time.as_nanos() as u64);
        with_shared(|shared| {
            shared.mailbox.deadline = deadline.into();
            for (count, &reason) in shared.mailbox.drops.iter_mut().zip(Discard::ALL) {
                *count = firmware.drops(reason).into();
            }
        });
        board::end_turn();

        let (job, arrival, mut mad) = with_shared(|shared| {
            let mailbox = &shared.mailbox;
            let time = duration(mailbox.now.get());
            let arrival = Arrival::new(PortNumber(mailbox.port), Lid(mailbox.source.get()), time);
            (mailbox.job, arrival, mailbox.mad.clone())
        });
        let started = board::instructions();
        let action = run(&mut firmware, job, arrival, &mut mad);
        let instructions = board::instructions().wrapping_sub(started);
        with_shared(|shared| {
            shared.mailbox.mad = mad;
            shared.mailbox.set_action(action);
            shared.mailbox.instructions = instructions.into();
        });
    }
}

fn run(firmware: &mut impl Firmware, job: u8, arrival: Arrival, mad: &mut Mad) -> Action {
    let change = match job {
        job::RECEIVE => return firmware.receive(arrival, mad),
        job::ORIGINATE => return firmware.originate(arrival.port, arrival.time, mad),
        job::POLL => {
            let Some((port, manager)) = firmware.poll(arrival.time, mad) else {
                return Action::Done;
            };
            with_shared(|shared| shared.mailbox.port = port.0);
            return Action::Route(manager);
        }
        job::LINK_CHANGED => Change::Link,
        job::MANAGER_STARTED => Change::Manager(true),
        job::MANAGER_STOPPED => Change::Manager(false),
        job::RENAME => Change::Description(mad.data()),
        job::RESET => board::reset(),
        job::MEASURE_STACK => {
            let bytes = board::stack_high_water();
            with_shared(|shared| shared.mailbox.stack_bytes = bytes.into());
            return Action::Done;
        }
        _ => {
            defmt::error!("job {=u8} is unknown", job);
            return Action::Done;
        }
    };
    firmware.report(arrival.port, change);
    Action::Done
}
/// `Duration::from_nanos` by long division. The library's takes 1.4 KB on a Cortex-M0.
fn duration(nanoseconds: u64) -> Duration {
    const SECOND: u32 = 1_000_000_000;
    let (mut seconds, mut rest) = (nanoseconds, 0);
    for _ in 0..u64::BITS {
        (seconds, rest) = (seconds << 1, rest << 1 | (seconds >> 63) as u32);
        if rest >= SECOND {
            (seconds, rest) = (seconds | 1, rest - SECOND);
        }
    }
    Duration::new(seconds, rest.min(SECOND - 1))
}
