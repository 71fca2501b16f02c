//! Where a MAD is sent.

use zerocopy::FromBytes;

use crate::wire::{Class, ClassPortInfo, Header, Lid, Mad, PKey, omni_path};

/// The queue pair that a MAD is sent to, and what it takes to reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Address {
    /// The destination port. Permissive for a directed route.
    pub lid: Lid,
    /// 0 for SMPs, and 1 for other classes unless the agent redirects.
    pub queue_pair: u32,
    /// The queue pair's key.
    pub q_key: u32,
    /// The service level.
    pub service_level: u8,
    /// The partition, if it is not the management one.
    pub p_key: Option<PKey>,
}

impl Address {
    /// The address of an SMP that follows a directed route all the way.
    pub const DIRECTED: Self = Self::new(Class::SUBNET_DIRECTED, Lid::PERMISSIVE);

    /// The well-known address of the agent for `class` at `lid`.
    pub const fn new(class: Class, lid: Lid) -> Self {
        const GENERAL_SERVICES_Q_KEY: u32 = 0x8001_0000;
        let (queue_pair, q_key) =
            if class.is_subnet() { (0, 0) } else { (1, GENERAL_SERVICES_Q_KEY) };
        Self { lid, queue_pair, q_key, service_level: 0, p_key: None }
    }

    /// Where a redirect points. `None` if it gives no usable LID, which would take a path query.
    pub(super) fn of_redirect(reply: &[u8]) -> Option<Self> {
        let (lid, queue_pair, q_key, service_level, p_key) =
            if reply.first() == Some(&omni_path::Mad::VERSION) {
                let (to, _) =
                    omni_path::ClassPortInfo::ref_from_prefix(reply.get(size_of::<Header>()..)?)
                        .ok()?;
                (
                    to.redirect_lid().narrow()?,
                    to.redirect_queue_pair(),
                    to.redirect_q_key(),
                    to.redirect_sl(),
                    to.redirect_p_key(),
                )
            } else {
                let to: ClassPortInfo = Mad::ref_from_prefix(reply).ok()?.0.data();
                (
                    to.redirect_lid(),
                    to.redirect_queue_pair(),
                    to.redirect_q_key(),
                    to.redirect_sl(),
                    to.redirect_p_key(),
                )
            };
        let p_key = Some(p_key).filter(|&key| key != PKey(0) && key != PKey::DEFAULT_FULL);
        lid.is_unicast().then_some(Self { lid, queue_pair, q_key, service_level, p_key })
    }
}
