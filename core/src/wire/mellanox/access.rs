//! Reading a register, in the one form of access that is a true Get.

use core::marker::PhantomData;
use core::num::NonZeroU8;

use zerocopy::{FromBytes, IntoBytes};

use super::{
    Advice, FanFaults, FanSpeed, Fans, Histogram, HistogramBins, LaneMap, LinkDown, LinkOperation,
    LinkStatistics, ModuleAccess, ModuleInfo, PageSelect, PcieInfo, PortNumbering, Sensor,
    SystemInfo,
};
use crate::module::Span;
use crate::wire::{Attribute, Class, Field, Key, Layout, Mad, Method};

code! {
    /// Names a register. It is the modifier of a request.
    pub struct RegisterId(u16) {
        PMLP = 0x5002, "PMLP";
        PPCNT = 0x5008, "PPCNT";
        PLIB = 0x500A, "PLIB";
        PDDR = 0x5031, "PDDR";
        PPHCR = 0x503E, "PPHCR";
        MFCR = 0x9001, "MFCR";
        MFSM = 0x9003, "MFSM";
        FORE = 0x9007, "FORE";
        MTMP = 0x900A, "MTMP";
        MCIA = 0x9014, "MCIA";
        MGIR = 0x9020, "MGIR";
        MSGI = 0x9021, "MSGI";
        MPEIN = 0x9050, "MPEIN";
    }
}

layout! {
    /// What comes before the register in a MAD.
    pub struct AccessHeader[4] as "AccessRegister" = 0x0051 {
        /// Which 220 bytes of the register are meant.
        block, set_block: u16 = 0, 16, "Block";
    }
}

impl AccessHeader {
    /// How many bytes of a register fit into one MAD.
    pub const BLOCK_SIZE: usize = 220;
    /// Where in the MAD they start.
    pub const BLOCK_START: usize = 36;
}

/// The number by which a chip knows a port. On a switch, [`PortNumbering`] gives InfiniBand's for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct LocalPort(pub u16);

/// A register, or one page of a register that has several.
pub trait Register: Layout + Default {
    /// The register's id.
    const REGISTER: RegisterId;
    /// A page follows a [`PageSelect`].
    const PAGE: Option<u8>;
}

/// One that each port has.
pub trait PortRegister: Register {}

macro_rules! registers {
    ($($name:ty = $id:ident $(page $page:literal)? $(: $port:ident)?;)*) => {
        $(impl Register for $name {
            const REGISTER: RegisterId = RegisterId::$id;
            const PAGE: Option<u8> = registers!(@page $($page)?);
        }
        $(impl $port for $name {})?)*

        /// The fields of the register that starts with `bytes`, with where in it they start.
        pub fn fields_of(id: RegisterId, bytes: &[u8]) -> Option<(&'static [Field], usize)> {
            let page = PageSelect::read_from_prefix(bytes).ok()?.0.page_of(id);
            $(if (id, page) == (<$name>::REGISTER, <$name>::PAGE) {
                return Some((<$name>::FIELDS, start::<$name>()));
            })*
            None
        }
    };
    (@page) => { None };
    (@page $page:literal) => { Some($page) };
}

registers! {
    SystemInfo = MSGI;
    Sensor = MTMP;
    Fans = MFCR;
    FanSpeed = MFSM;
    FanFaults = FORE;
    PcieInfo = MPEIN;
    ModuleAccess = MCIA;
    PortNumbering = PLIB: PortRegister;
    LaneMap = PMLP: PortRegister;
    HistogramBins = PPHCR: PortRegister;
    LinkOperation = PDDR page 0: PortRegister;
    Advice = PDDR page 1: PortRegister;
    ModuleInfo = PDDR page 3: PortRegister;
    LinkDown = PDDR page 6: PortRegister;
    LinkStatistics = PPCNT page 0x16: PortRegister;
    Histogram = PPCNT page 0x23: PortRegister;
}

const fn start<R: Register>() -> usize {
    if R::PAGE.is_some() { size_of::<PageSelect>() } else { 0 }
}

/// A read of one register. It can hold indexes alone, so it cannot clear a counter.
#[derive(Clone, Copy, Debug)]
pub struct Query<R> {
    indexes: [u8; 12],
    port: Option<LocalPort>,
    register: PhantomData<R>,
}

impl<R: Register> Default for Query<R> {
    /// With each index at 0, which means the chip's own sensor or PCIe link.
    fn default() -> Self {
        Self { indexes: [0; 12], port: None, register: PhantomData }
    }
}

impl<R: PortRegister> Query<R> {
    /// For one port.
    pub fn of_port(port: LocalPort) -> Self {
        Self::of_plane(port, None)
    }

    /// For one plane of an XDR adapter's port, counted from 1. `None` stands for all together.
    pub fn of_plane(port: LocalPort, plane: Option<NonZeroU8>) -> Self {
        let mut select = PageSelect::default();
        select.set_local_port(port);
        match (R::REGISTER, R::PAGE) {
            (RegisterId::PPCNT, Some(group)) => select.set_group(group),
            (_, Some(page)) => {
                select.set_page(page);
                // Otherwise light is given in whole dBm.
                select.set_power_unit((R::PAGE == ModuleInfo::PAGE).into());
            }
            (_, None) => {}
        }
        select.set_plane(R::REGISTER, plane);
        Self { port: Some(port), ..Self::indexed(&select) }
    }
}

impl Query<FanSpeed> {
    /// For one of the tachometers that [`Fans`] lists.
    pub fn of_fan(tachometer: u8) -> Self {
        let mut register = FanSpeed::default();
        register.set_tachometer(tachometer);
        Self::indexed(&register)
    }
}

impl Query<ModuleAccess> {
    /// For some bytes of the module that a [`LaneMap`] names.
    pub fn of_module(module: u8, span: Span) -> Self {
        let mut register = ModuleAccess::default();
        register.set_module(module);
        register.set_span(span);
        Self::indexed(&register)
    }
}

impl<R: Register> Query<R> {
    fn indexed(head: &impl Layout) -> Self {
        let mut query = Self::default();
        query.indexes.iter_mut().zip(head.as_bytes()).for_each(|(place, byte)| *place = *byte);
        query
    }

    /// The request for one block. Only the end of an [`Advice`] lies beyond block 0.
    pub fn request(&self, key: Key, block: u16) -> Mad {
        let modifier = R::REGISTER.0.into();
        let mut mad = Mad::request(Class::MELLANOX, Method::GET, AccessHeader::ID, modifier);
        mad.set_vs_key(key);
        let mut header = AccessHeader::default();
        header.set_block(block);
        let bytes = header.as_bytes().iter().chain(&self.indexes);
        mad.vs_data_mut().iter_mut().zip(bytes).for_each(|(place, byte)| *place = *byte);
        mad
    }

    /// Puts the block that `reply` has into its place in `register`. `None` if it is about another port.
    pub fn take(&self, reply: &Mad, register: &mut R) -> Option<()> {
        let (header, bytes) = AccessHeader::read_from_prefix(reply.vs_data()).ok()?;
        let (select, _) = PageSelect::read_from_prefix(bytes).ok()?;
        if header.block() == 0 && self.port.is_some_and(|port| port != select.local_port()) {
            return None;
        }
        let first = usize::from(header.block()).saturating_mul(AccessHeader::BLOCK_SIZE);
        let places = register.as_mut_bytes().iter_mut().skip(first.saturating_sub(start::<R>()));
        let bytes = bytes.iter().skip(start::<R>().saturating_sub(first));
        places.zip(bytes).for_each(|(place, byte)| *place = *byte);
        Some(())
    }
}

impl Mad {
    /// The VS_Key of a MAD of [`Class::MELLANOX`].
    pub fn vs_key(&self) -> Key {
        self.smp().subnet.m_key()
    }

    /// Sets that key.
    pub fn set_vs_key(&mut self, key: Key) {
        self.smp_mut().subnet.set_m_key(key);
    }

    /// The 224 bytes that follow that key.
    pub fn vs_data(&self) -> &[u8] {
        self.as_bytes().get(32..).unwrap_or_default()
    }

    /// The same, to be changed.
    pub fn vs_data_mut(&mut self) -> &mut [u8] {
        self.as_mut_bytes().get_mut(32..).unwrap_or_default()
    }
}
