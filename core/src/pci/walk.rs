//! The two capability lists. Each offset is visited once at most, so every walk ends.

use super::space::dword;
use super::{ConfigSpace, Error, Header};

const FIRST_STANDARD: u16 = 0x40;
const FIRST_EXTENDED: u16 = 0x100;

/// An entry of a capability list. The two lists have ids of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Capability {
    /// What kind it is.
    pub id: u16,
    /// Where it starts.
    pub offset: u16,
}

/// The standard capabilities. An error is the last item.
pub fn capabilities<S: ConfigSpace + ?Sized>(
    space: &S,
) -> impl Iterator<Item = Result<Capability, Error>> {
    let first = Header::read(space).and_then(|header| match header {
        Header { has_capabilities: false, .. } => Ok(0),
        // A CardBus bridge keeps the pointer elsewhere.
        Header { layout, .. } => {
            dword(space, if layout == 2 { 0x14 } else { 0x34 }, 0).map(|it| it as u16 & 0xFC)
        }
    });
    walk(space, first, FIRST_STANDARD, |head| (head as u16 & 0xFF, (head >> 8) as u16 & 0xFC))
}

/// The extended capabilities, which only a PCI Express or PCI-X function has. On another, this
/// part of the space may mirror the header. An error is the last item.
pub fn extended_capabilities<S: ConfigSpace + ?Sized>(
    space: &S,
) -> impl Iterator<Item = Result<Capability, Error>> {
    // All ones here means that the platform offers no extended space.
    let first = dword(space, FIRST_EXTENDED, 0)
        .map(|head| if matches!(head, 0 | u32::MAX) { 0 } else { FIRST_EXTENDED });
    walk(space, first, FIRST_EXTENDED, |head| (head as u16, (head >> 20) as u16 & 0xFFC))
}

/// `split` takes a capability's first register apart into its id and the next offset.
fn walk<S: ConfigSpace + ?Sized>(
    space: &S,
    mut next: Result<u16, Error>,
    lowest: u16,
    split: fn(u32) -> (u16, u16),
) -> impl Iterator<Item = Result<Capability, Error>> {
    let mut seen = [0_u32; 32];
    core::iter::from_fn(move || {
        let current = core::mem::replace(&mut next, Ok(0));
        (current != Ok(0)).then(|| {
            let offset = current?;
            let (word, bit) = (seen.get_mut(usize::from(offset / 128)), 1 << (offset / 4 % 32));
            let word = word.filter(|_| offset >= lowest).ok_or(Error::BadPointer(offset))?;
            if *word & bit != 0 {
                return Err(Error::Loop(offset));
            }
            *word |= bit;
            let head = Some(dword(space, offset, 0)?).filter(|&head| head != u32::MAX);
            let (id, following) = split(head.ok_or(Error::BadPointer(offset))?);
            next = Ok(following);
            Ok(Capability { id, offset })
        })
    })
}
