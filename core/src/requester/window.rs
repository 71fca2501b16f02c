//! How many requests may be on the wire at once.

/// The bounds on requests in flight, for SMPs or for the other classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Limits {
    /// The window at the start, and the least that loss shrinks it to.
    pub initial: u8,
    /// The most that it grows to.
    pub maximum: u8,
    /// The most for any one LID or directed route.
    pub per_destination: u8,
    /// Whether a loss also keeps the window from growing back to the size that caused it.
    pub remembers_loss: bool,
    /// Only the replay of a capture from before `Window::on_repeated_loss` turns this off.
    #[doc(hidden)]
    pub passes_the_dead: bool,
}

/// Grows by one for each full window that is answered, and halves on loss.
#[derive(Debug)]
pub(super) struct Window {
    limits: Limits,
    size: u8,
    answered: u8,
    /// Changes at each shrink, so that a burst of losses counts once.
    round: u8,
}

impl Limits {
    pub(super) const fn new(initial: u8, maximum: u8, per_destination: u8) -> Self {
        Self { initial, maximum, per_destination, remembers_loss: true, passes_the_dead: true }
    }
}

impl Window {
    pub fn new(limits: Limits) -> Self {
        let initial = limits.initial.max(1);
        let limits = Limits {
            initial,
            maximum: limits.maximum.max(initial),
            per_destination: limits.per_destination.max(1),
            ..limits
        };
        Self { limits, size: initial, answered: 0, round: 0 }
    }

    pub fn size(&self) -> usize {
        self.size.into()
    }

    pub fn per_destination(&self) -> usize {
        self.limits.per_destination.into()
    }

    pub fn round(&self) -> u8 {
        self.round
    }

    pub fn on_reply(&mut self) {
        self.answered = self.answered.saturating_add(1);
        if self.answered >= self.size {
            self.answered = 0;
            self.size = self.size.saturating_add(1).min(self.limits.maximum);
        }
    }

    /// Takes note of a request that was lost with this many in flight, and answered when repeated.
    /// Unlike a dead or slow destination, that points to a full queue.
    pub fn on_drop(&mut self, in_flight: u8) {
        if self.limits.remembers_loss {
            self.limits.maximum = self.limits.maximum.min(in_flight / 2).max(self.limits.initial);
            self.size = self.size.min(self.limits.maximum);
        }
    }

    /// A request that is lost again is most likely for a dead destination, and fills no queue. So it
    /// gives its place to another, within the bound that real drops have set.
    pub fn on_repeated_loss(&mut self) {
        if self.limits.passes_the_dead {
            self.size = self.size.saturating_add(1).min(self.limits.maximum);
        }
    }

    pub fn on_loss(&mut self, sent_in_round: u8) {
        self.answered = 0;
        if sent_in_round == self.round {
            self.round = self.round.wrapping_add(1);
            self.size = (self.size / 2).max(self.limits.initial);
        }
    }
}
