use embedded_hal::i2c::I2c;
use madcap_adapter::Adapter;
use madcap_core::policy::pcie::Verdict;

use crate::Card;

/// `None` if the bus fails, or what it gives is not the configuration space of a PCIe function.
pub fn runs_at_its_best(adapter: &mut Adapter<Card, impl I2c>) -> Option<bool> {
    Some(adapter.read_uplink().ok()?.verdict(None) == Verdict::Full)
}
