//! How long an agent may take to answer.

use core::time::Duration;

/// The highest value that is taken at its word, which is 17 s. The field can say over two hours.
const LONGEST: u8 = 22;

/// The time that a `RespTimeValue` stands for: 4.096 µs times 2 to its power.
pub fn response_time(value: u8) -> Duration {
    Duration::from_nanos(4096_u64.wrapping_shl(value.min(LONGEST).into()))
}
