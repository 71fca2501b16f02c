//! The main loop: one job for each ring of the doorbell.

use core::time::Duration;

use madcap_board::job;
use madcap_core::agent::{Action, Arrival, Change, Discard};
use madcap_core::wire::{Lid, Mad, PortNumber};
use madcap_switch::Switch;

use crate::board::{self, Led, with_shared};
use crate::chip::SharedChip;
use crate::i2c::BitBanged;

type Firmware = Switch<SharedChip, BitBanged, Led, 4>;

#[cortex_m_rt::entry]
fn main() -> ! {
    board::start();
    let mut switch = Firmware::boot(SharedChip, BitBanged, Led);
    loop {
        let deadline = switch.next_deadline().map_or(u64::MAX, |time| time.as_nanos() as u64);
        with_shared(|shared| {
            shared.mailbox.deadline = deadline.into();
            for (count, &reason) in shared.mailbox.drops.iter_mut().zip(Discard::ALL) {
                *count = switch.drops(reason).into();
            }
        });
        board::end_turn();

        let (job, arrival, mut mad) = with_shared(|shared| {
            let mailbox = &shared.mailbox;
            let time = Duration::from_nanos(mailbox.now.get());
            let arrival = Arrival::new(PortNumber(mailbox.port), Lid(mailbox.source.get()), time);
            (mailbox.job, arrival, mailbox.mad.clone())
        });
        let started = board::instructions();
        let action = run(&mut switch, job, arrival, &mut mad);
        let instructions = board::instructions().wrapping_sub(started);
        with_shared(|shared| {
            shared.mailbox.mad = mad;
            shared.mailbox.set_action(action);
            shared.mailbox.instructions = instructions.into();
        });
    }
}

fn run(switch: &mut Firmware, job: u8, arrival: Arrival, mad: &mut Mad) -> Action {
    match job {
        job::RECEIVE => return switch.receive(arrival, mad),
        job::ORIGINATE => return switch.originate(arrival.time, mad),
        job::POLL => return switch.poll(arrival.time, mad).map_or(Action::Done, Action::Route),
        job::LINK_CHANGED => switch.report(Change::Link),
        job::MANAGER_STARTED => switch.report(Change::Manager(true)),
        job::MANAGER_STOPPED => switch.report(Change::Manager(false)),
        job::RENAME => switch.report(Change::Description(mad.data())),
        job::RESET => board::reset(),
        job::MEASURE_STACK => {
            let bytes = board::stack_high_water();
            with_shared(|shared| shared.mailbox.stack_bytes = bytes.into());
        }
        _ => defmt::error!("job {=u8} is unknown", job),
    }
    Action::Done
}
