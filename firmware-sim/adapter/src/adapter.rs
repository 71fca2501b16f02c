//! An adapter: the core's agents for each port, over a chip and its configuration space.

use core::time::Duration;

use embedded_hal::i2c::I2c;
use madcap_core::agent::{Action, Agents, Arrival, Change, Device, Discard};
use madcap_core::requester::Address;
use madcap_core::wire::{Mad, PortNumber};

use crate::{Uplink, UplinkError};

const NO_SUCH_PORT: Action = Action::Discard(Discard::NoSuchPort);

/// The management processor of one adapter. `A` holds the [`Agents`] of its ports, from port 1 on.
///
/// It is driven like those agents, and gives each MAD to the ones of its port. Whatever they do not
/// serve is [delivered](Action::Deliver) to the host.
pub struct Adapter<C, B, A = [Agents; 2]> {
    chip: C,
    bus: B,
    agents: A,
}

impl<C, B> Adapter<C, B> {
    /// An adapter with one port or two, as the chip's `NodeInfo` says.
    pub const fn new(chip: C, bus: B) -> Self {
        Self::with_agents(chip, bus, [Agents::new(PortNumber(1)), Agents::new(PortNumber(2))])
    }
}

impl<C, B, A> Adapter<C, B, A> {
    /// An adapter with any number of ports. With `[Agents; 1]`, one port takes half the memory.
    pub const fn with_agents(chip: C, bus: B, agents: A) -> Self {
        Self { chip, bus, agents }
    }

    /// The hardware.
    pub const fn chip(&self) -> &C {
        &self.chip
    }

    /// The hardware.
    pub const fn chip_mut(&mut self) -> &mut C {
        &mut self.chip
    }
}

impl<C: Device, B: I2c, A: AsRef<[Agents]> + AsMut<[Agents]>> Adapter<C, B, A> {
    /// Takes a MAD that has come in, and turns it in place into whatever goes out.
    pub fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        self.at(arrival.port, |agents, chip| agents.respond(chip, arrival, mad))
            .unwrap_or(NO_SUCH_PORT)
    }

    /// Takes a directed SMP that the host sends from `port`, and makes its first hop.
    pub fn originate(&mut self, port: PortNumber, now: Duration, mad: &mut Mad) -> Action {
        self.at(port, |agents, chip| agents.originate(chip, now, mad)).unwrap_or(NO_SUCH_PORT)
    }

    /// Applies a change at `port`, and raises its trap.
    pub fn report(&mut self, port: PortNumber, change: Change) {
        self.at(port, |agents, chip| agents.report(chip, change));
    }

    /// Ends leases. If a trap is due, it puts that in `mad`, and returns the port that sends it and
    /// where to. Call it again until it returns `None`.
    pub fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Address)> {
        (1..=u8::MAX).zip(self.agents.as_mut()).find_map(|(port, agents)| {
            Some((PortNumber(port), agents.poll_addressed(&mut self.chip, now, mad)?))
        })
    }

    /// When [`poll`](Self::poll) next has something to do. It may be in the past.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.agents.as_ref().iter().filter_map(Agents::next_deadline).min()
    }

    /// Reads the PCI Express registers. The link can train again at any time, so nothing is kept.
    pub fn read_uplink(&mut self) -> Result<Uplink, UplinkError<B::Error>> {
        Uplink::read(&mut self.bus)
    }

    fn at<T>(
        &mut self,
        port: PortNumber,
        work: impl FnOnce(&mut Agents, &mut C) -> T,
    ) -> Option<T> {
        let agents = self.agents.as_mut().get_mut(usize::from(port.0.checked_sub(1)?))?;
        Some(work(agents, &mut self.chip))
    }
}
