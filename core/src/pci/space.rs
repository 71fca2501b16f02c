//! Getting at a function's configuration space.

use core::cell::Cell;
use core::fmt;

/// One function's configuration space. Nothing in this crate writes to it.
pub trait ConfigSpace {
    /// The register at `offset`, which is a multiple of 4 below 4096. `None` if it is out of reach.
    fn read(&self, offset: u16) -> Option<u32>;
}

/// As much of a space as has been copied, from its start.
impl ConfigSpace for [u8] {
    fn read(&self, offset: u16) -> Option<u32> {
        self.get(offset.into()..)?.first_chunk().copied().map(u32::from_le_bytes)
    }
}

/// Lends `work` a space that is read over a bus, which may need `&mut` and may fail.
///
/// `read` gets an offset, which is a multiple of 4 below 4096. After its first error it is not called
/// again, and that error takes the place of whatever `work` made of the rest.
///
/// ```
/// use madcap_core::pci::{Function, over_bus};
///
/// let mut reads = 0;
/// let bus = |offset| {
///     reads += 1;
///     if offset < 8 { Ok(0x1021_15B3) } else { Err("no acknowledge") }
/// };
/// assert_eq!(over_bus(bus, |space| Function::read(space)).err(), Some("no acknowledge"));
/// assert!(reads <= 3);
/// ```
pub fn over_bus<T, E>(
    mut read: impl FnMut(u16) -> Result<u32, E>,
    work: impl FnOnce(&dyn ConfigSpace) -> T,
) -> Result<T, E> {
    /// The bus while it works, and then its error. It is empty only during a read.
    struct Bus<'a, F, E>(Cell<Option<Result<&'a mut F, E>>>);

    impl<F: FnMut(u16) -> Result<u32, E>, E> ConfigSpace for Bus<'_, F, E> {
        fn read(&self, offset: u16) -> Option<u32> {
            let mut value = None;
            let bus = self.0.take()?.and_then(|read| {
                value = Some(read(offset)?);
                Ok(read)
            });
            self.0.set(Some(bus));
            value
        }
    }

    let bus = Bus(Cell::new(Some(Ok(&mut read))));
    let result = work(&bus);
    bus.0.into_inner().transpose().map(|_| result)
}

/// Why a configuration space cannot be read, or read on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// It reads as all ones, as a function does that is gone or has no power.
    Unreachable,
    /// The register at this offset lies beyond what can be read.
    OutOfReach(u16),
    /// A capability list comes back to this offset.
    Loop(u16),
    /// The capability list points to this offset, where no capability can be.
    BadPointer(u16),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable => {
                f.write_str("unreachable: its configuration space reads as all ones")
            }
            Self::OutOfReach(offset) => {
                write!(f, "offset {offset:#x} lies beyond the readable bytes")
            }
            Self::Loop(offset) => write!(f, "the capability list loops back to offset {offset:#x}"),
            Self::BadPointer(offset) => {
                write!(f, "the capability list points to offset {offset:#x}, where none can be")
            }
        }
    }
}

impl core::error::Error for Error {}

/// The register that lies `distance` bytes after `base`.
pub(super) fn dword(
    space: &(impl ConfigSpace + ?Sized),
    base: u16,
    distance: u16,
) -> Result<u32, Error> {
    let offset = base.saturating_add(distance);
    Some(offset)
        .filter(|&offset| offset < 4096)
        .and_then(|offset| space.read(offset))
        .ok_or(Error::OutOfReach(offset))
}

/// The two 16-bit registers there.
pub(super) fn words(
    space: &(impl ConfigSpace + ?Sized),
    base: u16,
    distance: u16,
) -> Result<(u16, u16), Error> {
    dword(space, base, distance).map(|dword| (dword as u16, (dword >> 16) as u16))
}

/// Writes each part at its offset. If one does not fit, nothing is written.
pub(super) fn put(bytes: &mut [u8], parts: &[(u16, &[u8])]) -> Result<(), Error> {
    let fits = |(offset, part): &&(u16, &[u8])| {
        bytes.get(usize::from(*offset)..).is_some_and(|rest| rest.len() >= part.len())
    };
    if let Some(&(offset, _)) = parts.iter().find(|part| !fits(part)) {
        return Err(Error::OutOfReach(offset));
    }
    for &(offset, part) in parts {
        bytes.iter_mut().skip(offset.into()).zip(part).for_each(|(place, byte)| *place = *byte);
    }
    Ok(())
}
