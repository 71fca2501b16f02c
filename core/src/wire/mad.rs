//! Whole datagrams.

use core::fmt;

use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{
    AttributeId, Class, CongestionHeader, DirectedRoute, Header, Key, Layout, Lid, Method,
};

/// The bytes between a MAD's header and its data.
const CLASS_HEADER_SIZE: usize = 40;
const DATA_SIZE: usize = 192;
const LOG_SIZE: usize = 224;

/// A management datagram of any class.
///
/// Its `Debug` and `defmt` forms show the header alone, since the rest may hold keys.
#[derive(Clone, PartialEq, Eq, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Mad {
    /// The header common to all classes.
    pub header: Header,
    class_header: [u8; CLASS_HEADER_SIZE],
    data: [u8; DATA_SIZE],
}

impl Mad {
    /// The size on the wire.
    pub const SIZE: usize = 256;

    /// Views a receive buffer as a MAD, without copying it.
    pub fn from_array_mut(bytes: &mut [u8; Self::SIZE]) -> &mut Self {
        zerocopy::transmute_mut!(bytes)
    }

    /// A request with empty data. [`Requester`](crate::requester::Requester) gives it its id.
    pub fn request(class: Class, method: Method, attribute: AttributeId, modifier: u32) -> Self {
        let mut mad = Self::new_zeroed();
        mad.header.set_base_version(Header::BASE_VERSION);
        mad.header.set_class(class);
        mad.header.set_class_version(class.version());
        mad.header.set_method(method);
        mad.header.set_attribute_id(attribute);
        mad.header.set_modifier(modifier);
        mad
    }

    /// An SMP that follows `route` all the way, and so needs no LIDs.
    pub fn directed(
        route: &DirectedRoute,
        method: Method,
        attribute: AttributeId,
        modifier: u32,
    ) -> Self {
        let mut mad = Self::request(Class::SUBNET_DIRECTED, method, attribute, modifier);
        let smp = mad.smp_mut();
        smp.header.set_hop_count(route.hop_count());
        smp.subnet.set_dr_slid(Lid::PERMISSIVE);
        smp.subnet.set_dr_dlid(Lid::PERMISSIVE);
        smp.initial_path = route.initial_path();
        mad
    }

    /// The data, read as `A`.
    #[inline]
    pub fn data<A: Layout>(&self) -> A {
        const { assert!(size_of::<A>() <= DATA_SIZE) };
        A::read_from_prefix(&self.data).map_or_else(|_| A::new_zeroed(), |(data, _)| data)
    }

    /// Replaces the data with `data`, padded with zeros. An SMP's paths are kept.
    #[inline]
    pub fn set_data<A: Layout>(&mut self, data: &A) {
        const { assert!(size_of::<A>() <= DATA_SIZE) };
        self.clear_data();
        // The assertion above rules out the only error.
        let _ = data.write_to_prefix(&mut self.data);
    }

    /// The bytes from which [`data`](Self::data) reads.
    pub fn payload(&self) -> &[u8] {
        &self.data
    }

    /// The same, to be changed.
    pub fn payload_mut(&mut self) -> &mut [u8] {
        &mut self.data
    }

    /// Sets the data to zeros. An SMP's paths are kept.
    pub fn clear_data(&mut self) {
        if self.header.class().is_subnet() {
            self.smp_mut().data.zero();
        } else {
            self.data.zero();
        }
    }

    /// The key of a congestion control MAD.
    pub fn cc_key(&self) -> Key {
        let mad: &CongestionMad = zerocopy::transmute_ref!(self);
        mad.congestion.cc_key()
    }

    /// Sets the key of a congestion control MAD.
    pub fn set_cc_key(&mut self, key: Key) {
        let mad: &mut CongestionMad = zerocopy::transmute_mut!(self);
        mad.congestion.set_cc_key(key);
    }

    /// The congestion log, which alone starts right after the key.
    pub fn log<A: Layout>(&self) -> A {
        const { assert!(size_of::<A>() == LOG_SIZE) };
        let mad: &CongestionMad = zerocopy::transmute_ref!(self);
        A::read_from_bytes(&mad.log).unwrap_or_else(|_| A::new_zeroed())
    }

    /// Replaces the congestion log.
    pub fn set_log<A: Layout>(&mut self, log: &A) {
        const { assert!(size_of::<A>() == LOG_SIZE) };
        let mad: &mut CongestionMad = zerocopy::transmute_mut!(self);
        let _ = log.write_to(&mut mad.log);
    }

    /// The same bytes, seen as an SMP.
    #[inline]
    pub fn smp(&self) -> &Smp {
        zerocopy::transmute_ref!(self)
    }

    /// The same bytes, seen as an SMP.
    #[inline]
    pub fn smp_mut(&mut self) -> &mut Smp {
        zerocopy::transmute_mut!(self)
    }
}

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct CongestionMad {
    header: Header,
    congestion: CongestionHeader,
    log: [u8; LOG_SIZE],
}

impl AsRef<[u8]> for Mad {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl AsMut<[u8]> for Mad {
    #[inline]
    fn as_mut(&mut self) -> &mut [u8] {
        self.as_mut_bytes()
    }
}

impl fmt::Debug for Mad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.header.fmt(f)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Mad {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.header.format(f);
    }
}

layout! {
    /// What follows the common header in an SMP.
    pub struct SmpHeader[40] as "SMPHeader" {
        m_key, set_m_key: Key = 0, 64, "M_Key";
        /// Permissive unless the route begins with a LID-routed part.
        dr_slid, set_dr_slid: Lid = 64, 16, "DrSLID";
        /// Permissive unless the route ends with a LID-routed part.
        dr_dlid, set_dr_dlid: Lid = 80, 16, "DrDLID";
    }
}

/// A subnet management packet. A LID-routed one leaves the paths and the `Dr` LIDs at zero.
#[derive(Clone, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Smp {
    /// The header common to all classes.
    pub header: Header,
    /// The key and the ends of the directed part.
    pub subnet: SmpHeader,
    /// The attribute.
    pub data: [u8; 64],
    /// The port to leave by at each hop, from index 1.
    pub initial_path: [u8; 64],
    /// The port of arrival at each hop, from index 1, filled in on the way out.
    pub return_path: [u8; 64],
}

impl Smp {
    /// The directed route. `None` if the hop count is too high.
    pub fn route(&self) -> Option<DirectedRoute> {
        DirectedRoute::from_path(&self.initial_path, self.header.hop_count())
    }
}
