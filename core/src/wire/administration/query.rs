//! Choosing records, and reading them from a reply.

use core::ops::Range;

use zerocopy::IntoBytes;

use super::{DATA_OFFSET, SaHeader};
use crate::wire::{Attribute, Class, Key, Mad, Method};

/// An attribute of the administration class that can be searched for.
pub trait Record: Attribute + Default {
    /// The width in bits of each *component*, in order. Bit n of a query's mask stands for the nth.
    const COMPONENTS: &'static [u16];
    /// The bytes from one record of a table to the next.
    const STRIDE: usize = size_of::<Self>().next_multiple_of(8);
}

/// A search for records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query<R> {
    /// The values to match.
    pub record: R,
    /// The components that count.
    pub mask: u64,
}

/// Each component's bit in a mask, with its bits in the record.
fn components<R: Record>() -> impl Iterator<Item = (u64, Range<usize>)> {
    R::COMPONENTS.iter().zip(0..u64::BITS).scan(0, |start: &mut usize, (&width, index)| {
        let first = core::mem::replace(start, start.saturating_add(width.into()));
        Some((1 << index, first..*start))
    })
}

/// The byte of a record that has this bit, and the bit within it.
const fn place(bit: usize) -> (usize, u8) {
    (bit / 8, 0x80 >> (bit % 8))
}

fn is_set(record: &impl Record, bit: usize) -> bool {
    let (index, bit) = place(bit);
    record.as_bytes().get(index).is_some_and(|byte| byte & bit != 0)
}

impl<R: Record> Query<R> {
    /// It matches every record.
    pub fn all() -> Self {
        Self { record: R::default(), mask: 0 }
    }

    /// Narrows it to the records that have the values which `set` writes.
    #[must_use]
    pub fn with(mut self, set: impl Fn(&mut R)) -> Self {
        let (mut zeros, mut ones) = (R::default(), R::default());
        ones.as_mut_bytes().fill(0xFF);
        [&mut zeros, &mut ones, &mut self.record].into_iter().for_each(set);
        // Only a bit that was written is now the same in both.
        for (component, mut bits) in components::<R>() {
            if bits.any(|bit| is_set(&zeros, bit) == is_set(&ones, bit)) {
                self.mask |= component;
            }
        }
        self
    }

    /// A record with every bit set that counts.
    pub fn counted_bits(&self) -> R {
        let mut all = R::default();
        let counted = components::<R>().filter(|it| self.mask & it.0 != 0).flat_map(|it| it.1);
        for (index, bit) in counted.map(place) {
            all.as_mut_bytes().get_mut(index).into_iter().for_each(|byte| *byte |= bit);
        }
        all
    }

    /// Whether each component that counts is the same in `record`.
    pub fn matches(&self, record: &R) -> bool {
        self.matcher()(record)
    }

    /// The same test, made ready for many records.
    pub fn matcher(&self) -> impl Fn(&R) -> bool + use<R> {
        let (wanted, counted) = (self.record, self.counted_bits());
        move |record| {
            let differences = wanted.as_bytes().iter().zip(record.as_bytes()).map(|(a, b)| a ^ b);
            differences
                .zip(counted.as_bytes())
                .all(|(difference, counted)| difference & counted == 0)
        }
    }

    /// The MAD that asks it. With [`Key::NONE`], the administrator keeps some things to itself.
    pub fn request(&self, method: Method, key: Key) -> Mad {
        let mut mad = Mad::request(Class::ADMINISTRATION, method, R::ID, 0);
        let mut header = SaHeader::default();
        header.set_sm_key(key);
        header.set_component_mask(self.mask);
        header.put(mad.as_mut_bytes());
        let data = mad.as_mut_bytes().get_mut(DATA_OFFSET..).unwrap_or_default();
        let _ = self.record.write_to_prefix(data);
        mad
    }

    /// What a request asks.
    pub fn of(request: &Mad) -> Self {
        let data = request.as_bytes().get(DATA_OFFSET..).unwrap_or_default();
        Self {
            record: R::read_from_prefix(data).map(|it| it.0).unwrap_or_default(),
            mask: SaHeader::of(request.as_bytes()).component_mask(),
        }
    }
}

/// The records of a whole reply to `Get` or `GetTable`. `None` if it cannot hold whole records of this kind.
pub fn records_of<R: Record>(reply: &[u8]) -> Option<impl Iterator<Item = R>> {
    let data = reply.get(DATA_OFFSET..)?;
    let (data, stride) = match usize::from(SaHeader::of(reply).record_stride()).saturating_mul(8) {
        _ if reply.get(3) == Some(&Method::GET_RESPONSE.0) => {
            (data.get(..size_of::<R>())?, size_of::<R>())
        }
        0 => (&[][..], R::STRIDE),
        stride => (data, stride),
    };
    let records = (stride >= size_of::<R>().max(1)).then(|| data.chunks_exact(stride))?;
    Some(records.filter_map(|bytes| Some(R::read_from_prefix(bytes).ok()?.0)))
}
