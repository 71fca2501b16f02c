//! Whole datagrams, of up to 2,048 bytes.

use core::fmt;

use zerocopy::{FromBytes, FromZeros, IntoBytes};

use super::Lid;
use crate::wire::{AttributeId, Class, DirectedRoute, Header, Key, Layout, Method, Smp, Status};

const HEADER_SIZE: usize = size_of::<Header>();
const INITIAL_PATH: usize = 40;
const RETURN_PATH: usize = 104;
const LID_ROUTED_DATA: usize = 32;
const DIRECTED_DATA: usize = 176;

layout! {
    /// What follows the common header in a directed SMP. A LID-routed one has only the key.
    pub struct DirectedHeader[16] as "SMPHeader" {
        m_key, set_m_key: Key = 0, 64, "M_Key";
        dr_slid, set_dr_slid: Lid = 64, 32, "DrSLID";
        dr_dlid, set_dr_dlid: Lid = 96, 32, "DrDLID";
    }
}

/// Why bytes do not hold what they should.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The base version is not Omni-Path's.
    NotOmniPath,
    /// They end before a header or an attribute does.
    TooShort,
    /// They do not fit in one MAD.
    TooLong,
    /// A count or a port's number disagrees with the mask that selects the ports.
    Inconsistent,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotOmniPath => "not an Omni-Path MAD",
            Self::TooShort => "the MAD ends too soon",
            Self::TooLong => "more than fits in a MAD",
            Self::Inconsistent => "the ports in the MAD are not those that it selects",
        })
    }
}

impl core::error::Error for Error {}

/// A management datagram of any class. Its `Debug` form shows the header alone.
#[derive(Clone, PartialEq, Eq)]
pub struct Mad(heapless::Vec<u8, { Mad::MAX_SIZE }>);

impl Mad {
    /// The largest size on the wire.
    pub const MAX_SIZE: usize = 2048;
    /// Both the base version and the version of each class.
    pub const VERSION: u8 = 0x80;

    /// A copy of what was received.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (header, _) = Header::read_from_prefix(bytes).map_err(|_| Error::TooShort)?;
        match header.base_version() {
            Self::VERSION if bytes.len() < data_offset(header.class()) => Err(Error::TooShort),
            Self::VERSION => heapless::Vec::from_slice(bytes).map(Self).map_err(|_| Error::TooLong),
            _ => Err(Error::NotOmniPath),
        }
    }

    /// A request with no data yet.
    pub fn request(class: Class, method: Method, attribute: AttributeId, modifier: u32) -> Self {
        let mut header = crate::wire::Mad::request(class, method, attribute, modifier).header;
        header.set_base_version(Self::VERSION);
        header.set_class_version(Self::VERSION);
        let mut mad = Self(core::iter::repeat_n(0, data_offset(class)).collect());
        mad.put(0, header.as_bytes());
        mad
    }

    /// An SMP that follows `route` all the way.
    pub fn directed(
        route: &DirectedRoute,
        method: Method,
        attribute: AttributeId,
        modifier: u32,
    ) -> Self {
        let mut mad = Self::request(Class::SUBNET_DIRECTED, method, attribute, modifier);
        let (mut header, mut ends) = (mad.header(), DirectedHeader::default());
        header.set_hop_count(route.hop_count());
        ends.set_dr_slid(Lid::PERMISSIVE);
        ends.set_dr_dlid(Lid::PERMISSIVE);
        mad.put(0, header.as_bytes());
        mad.put(HEADER_SIZE, ends.as_bytes());
        mad.put(INITIAL_PATH, &route.initial_path());
        mad
    }

    /// The header common to all classes.
    pub fn header(&self) -> Header {
        Header::read_from_prefix(&self.0).map(|(header, _)| header).unwrap_or_default()
    }

    /// The M_Key of an SMP.
    pub fn m_key(&self) -> Key {
        let bytes = self.0.get(HEADER_SIZE..).and_then(<[u8]>::first_chunk);
        bytes
            .filter(|_| self.header().class().is_subnet())
            .map_or(Key::NONE, |&key| Key(u64::from_be_bytes(key)))
    }

    /// Sets the M_Key of an SMP. Other classes have none, and stay as they are.
    pub fn set_m_key(&mut self, key: Key) {
        if self.header().class().is_subnet() {
            self.put(HEADER_SIZE, &key.0.to_be_bytes());
        }
    }

    /// The reply to this request, with no data yet.
    #[must_use]
    pub fn reply(&self, status: Status) -> Self {
        let (mut reply, mut header) = (self.clone(), self.header());
        header.answer(status);
        reply.0.truncate(data_offset(header.class()));
        reply.put(0, header.as_bytes());
        reply
    }

    /// Adds zeros up to a whole number of flits, and to the 36 bytes below which Linux refuses a MAD.
    pub fn pad(&mut self) {
        // The largest size is a whole number of flits, so this always fits.
        let _ = self.0.resize(self.0.len().max(36).next_multiple_of(8), 0);
    }

    /// The route of a directed SMP.
    pub fn route(&self) -> Option<DirectedRoute> {
        let header = Some(self.header()).filter(|it| it.class() == Class::SUBNET_DIRECTED)?;
        DirectedRoute::from_path(Self::initial_path(&self.0)?, header.hop_count())
    }

    pub(crate) fn initial_path(bytes: &[u8]) -> Option<&[u8; 64]> {
        bytes.get(INITIAL_PATH..)?.first_chunk()
    }

    /// How many blocks or ports the modifier asks for.
    pub fn count(&self) -> u8 {
        let [count, ..] = self.header().modifier().to_be_bytes();
        count
    }

    /// The bytes of the attribute, with any padding.
    pub fn payload(&self) -> &[u8] {
        self.0.get(data_offset(self.header().class())..).unwrap_or_default()
    }

    /// The start of the data, read as `A`.
    pub fn data<A: Layout>(&self) -> Result<A, Error> {
        A::read_from_prefix(self.payload()).map(|(data, _)| data).map_err(|_| Error::TooShort)
    }

    /// Adds to the end of the data. What does not fit changes nothing.
    pub fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.0.extend_from_slice(bytes).map_err(|_| Error::TooLong)
    }

    /// A directed SMP's header and paths, in the form that InfiniBand gives them, since both fabrics
    /// route alike. `None` if a LID at one of its ends has more than 16 bits.
    pub(crate) fn routing(&self) -> Option<Smp> {
        let (ends, _) = DirectedHeader::read_from_prefix(self.0.get(HEADER_SIZE..)?).ok()?;
        let narrow = |lid: Lid| match lid {
            Lid::PERMISSIVE => Some(crate::wire::Lid::PERMISSIVE),
            lid => lid.narrow(),
        };
        let mut smp = Smp::new_zeroed();
        smp.header = self.header();
        smp.subnet.set_dr_slid(narrow(ends.dr_slid())?);
        smp.subnet.set_dr_dlid(narrow(ends.dr_dlid())?);
        smp.initial_path = *Self::initial_path(&self.0)?;
        smp.return_path = *self.0.get(RETURN_PATH..)?.first_chunk()?;
        Some(smp)
    }

    /// Takes back what a hop has changed in the [`routing`](Self::routing).
    pub(crate) fn set_routing(&mut self, smp: &Smp) {
        self.put(0, smp.header.as_bytes());
        self.put(RETURN_PATH, &smp.return_path);
    }

    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.0.iter_mut().skip(offset).zip(bytes).for_each(|(place, byte)| *place = *byte);
    }
}

const fn data_offset(class: Class) -> usize {
    match class {
        Class::SUBNET => LID_ROUTED_DATA,
        Class::SUBNET_DIRECTED => DIRECTED_DATA,
        _ => HEADER_SIZE,
    }
}

impl AsRef<[u8]> for Mad {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl AsMut<[u8]> for Mad {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl fmt::Debug for Mad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.header().fmt(f)
    }
}
