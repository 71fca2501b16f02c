//! A switch: the core's agents over a chip, an EEPROM and an LED.

use core::time::Duration;

use embedded_hal::digital::OutputPin;
use embedded_hal::i2c::I2c;
use madcap_core::agent::{Action, Agents, Arrival, Change, Discard};
use madcap_core::policy::Capabilities;
use madcap_core::requester::Address;
use madcap_core::wire::{Lid, Mad, Method, PortNumber, Status};

use crate::record::Settings;
use crate::{Boot, Chip, Guids, eeprom};

const PORT: PortNumber = PortNumber::MANAGEMENT;

/// The management processor of one switch. Up to `TRAPS` traps can wait to be repressed.
///
/// It is driven like [`Agents`]. A change of its identity or keys is in the EEPROM before the
/// call that made it returns. The LED is lit while the switch has a LID.
pub struct Switch<C, E, L, const TRAPS: usize = 4> {
    chip: C,
    eeprom: E,
    led: L,
    agents: Agents<TRAPS>,
    boot: Boot,
    /// What the next boot would find.
    stored: Settings,
    lid: Lid,
    drops: [u32; Discard::ALL.len()],
}

impl<C: Chip, E: I2c, L: OutputPin, const TRAPS: usize> Switch<C, E, L, TRAPS> {
    /// Gives the chip the identity and keys of the EEPROM at address 0x50, if it has them.
    pub fn boot(mut chip: C, mut eeprom: E, mut led: L) -> Self {
        let record = eeprom::load(&mut eeprom);
        record.iter().for_each(|settings| settings.apply(&mut chip));
        let boot = record.err().unwrap_or(Boot::FromRecord);
        match boot {
            Boot::FromRecord => log!(info, "identity and keys restored from the EEPROM"),
            Boot::Blank => log!(warn, "the EEPROM is blank; using defaults"),
            Boot::Corrupt => log!(warn, "the EEPROM is corrupt; using defaults"),
            Boot::UnknownVersion => {
                log!(warn, "the EEPROM is from a later release; using defaults")
            }
            Boot::Unreadable => log!(error, "the EEPROM does not answer; using defaults"),
        }
        let node = chip.node_info(PORT);
        log!(
            info,
            "switch {=u64:#018x} is up, with {=u8} ports",
            node.node_guid().0,
            node.port_count()
        );
        let _ = led.set_low();
        let (agents, stored) = (Agents::new(PORT), Settings::of(&chip));
        let mut switch = Self {
            chip,
            eeprom,
            led,
            agents,
            boot,
            stored,
            lid: Lid(0),
            drops: Default::default(),
        };
        switch.settle();
        switch
    }

    /// Where its identity and keys came from.
    pub const fn booted(&self) -> Boot {
        self.boot
    }

    /// The hardware.
    pub const fn chip(&self) -> &C {
        &self.chip
    }

    /// The hardware.
    pub const fn chip_mut(&mut self) -> &mut C {
        &mut self.chip
    }

    /// Gives back what [`boot`](Self::boot) took.
    pub fn release(self) -> (C, E, L) {
        (self.chip, self.eeprom, self.led)
    }

    /// How many MADs it has dropped for this reason since it booted.
    pub fn drops(&self, reason: Discard) -> u32 {
        self.drops.get(reason as usize).copied().unwrap_or(0)
    }

    /// Takes a MAD that has come in, and turns it in place into whatever goes out.
    ///
    /// Only replies are delivered, and what is meant for a subnet manager while one runs here. A
    /// chip that serves a class of its own gets those MADs in its `answer_custom`.
    pub fn receive(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        self.handle(mad, |agents, chip, mad| agents.respond(chip, arrival, mad))
    }

    /// Takes a directed SMP from the software on this switch, and makes its first hop.
    pub fn originate(&mut self, now: Duration, mad: &mut Mad) -> Action {
        self.handle(mad, |agents, chip, mad| agents.originate(chip, now, mad))
    }

    /// Applies a change, and raises its trap.
    pub fn report(&mut self, change: Change) {
        if matches!(change, Change::Link) {
            log!(debug, "a link changed its state");
        }
        self.agents.report(&mut self.chip, change);
        self.settle();
    }

    /// Gives the switch its own GUIDs, as a factory does.
    pub fn set_guids(&mut self, guids: Guids) {
        self.chip.set_guids(guids);
        self.settle();
    }

    /// Ends leases. If a trap is due, it puts that in `mad`, and returns the LID to send it to.
    pub fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<Lid> {
        self.poll_addressed(now, mad).map(|address| address.lid)
    }

    /// Like [`poll`](Self::poll), and returns the whole address of the subnet manager.
    pub fn poll_addressed(&mut self, now: Duration, mad: &mut Mad) -> Option<Address> {
        let manager = self.agents.poll_addressed(&mut self.chip, now, mad);
        self.settle();
        manager
    }

    /// When [`poll`](Self::poll) next has something to do. It may be in the past.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.agents.next_deadline()
    }

    fn handle(
        &mut self,
        mad: &mut Mad,
        work: impl FnOnce(&mut Agents<TRAPS>, &mut C, &mut Mad) -> Action,
    ) -> Action {
        // Besides a Set, a lease that has run out can change a key's settings.
        let may_change = mad.header.method() == Method::SET || self.next_deadline().is_some();
        let action = match work(&mut self.agents, &mut self.chip, mad) {
            Action::Deliver if !mad.header.method().is_response() => self.unless_unclaimed(mad),
            action => action,
        };
        if let Action::Discard(reason) = action
            && let Some(count) = self.drops.get_mut(reason as usize)
        {
            *count = count.saturating_add(1);
            // Ever more rarely, so that a flood of packets is not one of log lines too.
            if count.is_power_of_two() {
                log!(warn, "dropped a MAD: {} ({=u32} so far)", reason, *count);
            }
        }
        if may_change {
            self.settle();
        }
        action
    }

    fn unless_unclaimed(&self, mad: &mut Mad) -> Action {
        match mad.header.method() {
            _ if Capabilities::of(&self.chip.port_info(PORT)).sm_info().is_run() => Action::Deliver,
            Method::GET | Method::SET if !mad.header.class().is_subnet() => {
                mad.header.answer(Status::UNSUPPORTED_ATTRIBUTE);
                Action::Reply
            }
            _ => Action::Discard(Discard::NoReceiver),
        }
    }

    /// Brings the EEPROM and the LED up to date with the chip.
    fn settle(&mut self) {
        let (settings, lid) = (Settings::of(&self.chip), self.chip.port_info(PORT).lid());
        // Keys that could not be read must not replace the stored ones.
        if self.chip.fault().is_some() {
            return;
        }
        if settings != self.stored {
            if eeprom::save(&mut self.eeprom, settings).is_some() {
                self.stored = settings;
                log!(info, "identity and keys saved to the EEPROM");
            } else {
                log!(error, "cannot write the EEPROM; the next change tries again");
            }
        }
        if lid != self.lid {
            self.lid = lid;
            let _ = self.led.set_state(lid.is_unicast().into());
            log!(info, "LID is now {=u16}", lid.0);
        }
    }
}
