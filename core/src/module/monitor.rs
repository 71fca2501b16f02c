//! One quantity that a module measures, with the limits that it sets for it.

/// The alarm limits. A value beyond either is outside what the module is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Limits {
    /// The lowest value that raises no alarm.
    pub low: i32,
    /// The highest.
    pub high: i32,
}

/// A value for the whole module, or one for each lane. The field of [`Module`](super::Module) that
/// holds it gives the unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Monitor {
    values: [i32; 8],
    count: usize,
    /// `None` if they were not read, or leave no room for any value.
    pub limits: Option<Limits>,
}

impl Monitor {
    /// The values, by lane.
    pub fn values(&self) -> &[i32] {
        self.values.get(..self.count).unwrap_or_default()
    }

    /// From words of 16 bits, each worth `unit`. `limits` has the high one first, and may be empty.
    pub(crate) fn read(values: &[u8], limits: &[u8], unit: i32) -> Self {
        Self::new(values, limits, |word| i32::from(u16::from_be_bytes(word)).saturating_mul(unit))
    }

    pub(crate) fn read_signed(values: &[u8], limits: &[u8]) -> Self {
        Self::new(values, limits, |word| i16::from_be_bytes(word).into())
    }

    /// Light, from signed whole dBm.
    pub(crate) fn read_dbm(values: &[u8], limits: &[u8]) -> Self {
        /// From 0 to 9 dBm.
        const DECADE: [i32; 10] =
            [10_000, 12_589, 15_849, 19_953, 25_119, 31_623, 39_811, 50_119, 63_096, 79_433];
        Self::new(values, limits, |word| {
            let dbm = i16::from_be_bytes(word).clamp(-50, 40);
            let step = DECADE.get(dbm.rem_euclid(10) as usize).copied().unwrap_or(0);
            let factor = 10_i32.saturating_pow(dbm.div_euclid(10).unsigned_abs().into());
            if dbm < 0 {
                step.checked_div(factor).unwrap_or(0)
            } else {
                step.saturating_mul(factor)
            }
        })
    }

    fn new(bytes: &[u8], limits: &[u8], value: impl Fn([u8; 2]) -> i32) -> Self {
        let (mut values, words) = ([0; 8], bytes.as_chunks().0);
        values.iter_mut().zip(words).for_each(|(place, &word)| *place = value(word));
        let limits = match *limits.as_chunks().0 {
            [high, low, ..] => Some(Limits { low: value(low), high: value(high) }),
            _ => None,
        };
        Self { values, count: words.len().min(8), limits: limits.filter(|it| it.low < it.high) }
    }
}
