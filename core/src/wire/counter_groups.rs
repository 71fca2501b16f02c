//! The optional attributes of the performance class. No bit of `ClassPortInfo` says which exist.

use super::field::Span;
use super::{AttributeId, Class, Mad, Method, PortNumber};

/// Counters of one name and width that follow one another: one for each lane, or just one.
#[derive(Debug, PartialEq, Eq)]
struct Run {
    name: &'static str,
    offset: usize,
    width: usize,
    count: u8,
}

/// An attribute that holds a port's number, a select mask and counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterGroup {
    id: AttributeId,
    name: &'static str,
    runs: &'static [Run],
}

/// One counter of a [`CounterGroup`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupCounter {
    /// Its name, without its index.
    pub name: &'static str,
    /// Its lane, virtual lane or service level, if there is one of it for each.
    pub index: Option<u8>,
    /// What it has counted.
    pub value: u64,
}

/// Each run is its name, its first bit, the width of each counter, and their number.
macro_rules! groups {
    ($($constant:ident = $id:literal, $name:literal: $($run:literal $offset:literal $width:literal $count:literal),*;)*) => {
        impl CounterGroup {$(
            #[doc = concat!("`", $name, "`")]
            pub const $constant: Self = Self {
                id: AttributeId($id),
                name: $name,
                runs: &[$(Run { name: $run, offset: $offset, width: $width, count: $count }),*],
            };
        )*
            const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

groups! {
    XMIT_DATA_SL = 0x36, "PortXmitDataSL":
        "XmtDataSL" 32 32 16;
    RCV_DATA_SL = 0x37, "PortRcvDataSL":
        "RcvDataSL" 32 32 16;
    XMIT_DISCARD_DETAILS = 0x16, "PortXmitDiscardDetails":
        "PortInactiveDiscards" 32 16 1,
        "PortNeighborMTUDiscards" 48 16 1,
        "PortSwLifetimeLimitDiscards" 64 16 1,
        "PortSwHOQLifetimeLimitDiscards" 80 16 1;
    RCV_ERROR_DETAILS = 0x15, "PortRcvErrorDetails":
        "PortLocalPhysicalErrors" 32 16 1,
        "PortMalformedPktErrors" 48 16 1,
        "PortBufferOverrunErrors" 64 16 1,
        "PortDLIDMappingErrors" 80 16 1,
        "PortVLMappingErrors" 96 16 1,
        "PortLoopingErrors" 112 16 1;
    EXTENDED_SPEEDS = 0x1F, "PortExtendedSpeedsCounters":
        "SyncHeaderErrorCounter" 128 16 1,
        "UnknownBlockCounter" 144 16 1,
        "ErrorDetectionCounterLane" 160 16 12,
        "FECCorrectableBlockCtrLane" 352 32 12,
        "FECUncorrectableBlockCtrLane" 736 32 12;
    EXTENDED_SPEEDS_RS_FEC = 0x1F, "PortExtendedSpeedsCounters":
        "SyncHeaderErrorCounter" 128 16 1,
        "UnknownBlockCounter" 144 16 1,
        "FECCorrectableSymbolCtrLane" 352 32 12,
        "PortFECCorrectableBlockCtr" 1120 32 1,
        "PortFECUncorrectableBlockCtr" 1152 32 1,
        "PortFECCorrectedSymbolCtr" 1184 32 1;
    OP_RCV = 0x17, "PortOpRcvCounters":
        "PortOpRcvPkts" 32 32 1,
        "PortOpRcvData" 64 32 1;
    FLOW_CONTROL = 0x18, "PortFlowCtlCounters":
        "PortXmitFlowPkts" 32 32 1,
        "PortRcvFlowPkts" 64 32 1;
    VL_OP_PACKETS = 0x19, "PortVLOpPackets":
        "PortVLOpPackets" 32 16 16;
    VL_OP_DATA = 0x1A, "PortVLOpData":
        "PortVLOpData" 32 32 16;
    VL_FLOW_CONTROL_ERRORS = 0x1B, "PortVLXmitFlowCtlUpdateErrors":
        "PortVLXmitFlowCtlUpdateErrors" 32 2 16;
    VL_XMIT_WAIT = 0x1C, "PortVLXmitWaitCounters":
        "PortVLXmitWait" 32 16 16;
    VL_CONGESTION = 0x30, "SwPortVLCongestion":
        "SWPortVLCongestion" 32 16 16;
    RCV_CONGESTION = 0x31, "PortRcvConCtrl":
        "PortPktRcvFECN" 32 32 1,
        "PortPktRcvBECN" 64 32 1;
    SL_RCV_FECN = 0x32, "PortSLRcvFECN":
        "PortSLRcvFECN" 32 32 16;
    SL_RCV_BECN = 0x33, "PortSLRcvBECN":
        "PortSLRcvBECN" 32 32 16;
    XMIT_CONGESTION = 0x34, "PortXmitConCtrl":
        "PortXmitTimeCong" 32 32 1;
    VL_XMIT_TIME_CONGESTED = 0x35, "PortVLXmitTimeCong":
        "PortVLXmitTimeCong" 32 32 15;
}

const PORT_SELECT: Span = Span { offset: 8, width: 8 };

impl CounterGroup {
    /// The group with this id. `None` also where the layout depends on the link's FEC mode.
    pub fn with_id(id: AttributeId) -> Option<Self> {
        Self::ALL.iter().copied().find(|group| group.id == id && id != Self::EXTENDED_SPEEDS.id)
    }

    /// The attribute's id.
    pub const fn id(self) -> AttributeId {
        self.id
    }

    /// The attribute's name.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// Whether a request names an opcode too, in its first byte.
    pub(crate) const fn needs_opcode(self) -> bool {
        let id = self.id.0;
        id == Self::OP_RCV.id.0 || id == Self::VL_OP_PACKETS.id.0 || id == Self::VL_OP_DATA.id.0
    }

    /// The size of its select mask, in bits.
    pub fn select_width(self) -> usize {
        self.select().width
    }

    fn select(self) -> Span {
        if self.id == Self::EXTENDED_SPEEDS.id {
            Span { offset: 64, width: 64 }
        } else {
            Span { offset: 16, width: 16 }
        }
    }

    /// A Get of the port's counters, or a Set that clears those in `select`.
    pub fn request(self, method: Method, port: PortNumber, select: u64) -> Mad {
        let mut mad = Mad::request(Class::PERFORMANCE, method, self.id, 0);
        PORT_SELECT.write(mad.payload_mut(), port.0.into());
        self.select().write(mad.payload_mut(), select);
        mad
    }

    /// The port and the select mask that a reply has.
    pub fn selection(self, reply: &Mad) -> (PortNumber, u64) {
        (PortNumber(PORT_SELECT.read(reply.payload()) as u8), self.select().read(reply.payload()))
    }

    /// The counters of a reply, in order.
    pub fn counters(self, reply: &Mad) -> impl Iterator<Item = GroupCounter> {
        self.places().map(|(name, index, span)| GroupCounter {
            name,
            index,
            value: span.read(reply.payload()),
        })
    }

    /// Turns a request's data into that of its reply. `value` gives each counter by its place in
    /// the order of [`counters`](Self::counters), and one that is too large stops at its maximum.
    pub(crate) fn fill(self, mad: &mut Mad, mut value: impl FnMut(usize) -> u64) {
        let (port, select) = self.selection(mad);
        mad.clear_data();
        PORT_SELECT.write(mad.payload_mut(), port.0.into());
        self.select().write(mad.payload_mut(), select);
        for (place, (_, _, span)) in self.places().enumerate() {
            span.write(mad.payload_mut(), value(place).min(span.max()));
        }
    }

    /// Each counter's name, index and bits.
    fn places(self) -> impl Iterator<Item = (&'static str, Option<u8>, Span)> {
        self.runs.iter().flat_map(|run| {
            (0..run.count).map(move |index| {
                let offset = usize::from(index).wrapping_mul(run.width).wrapping_add(run.offset);
                (run.name, (run.count > 1).then_some(index), Span { offset, width: run.width })
            })
        })
    }
}

layout! {
    /// How a port samples its counters.
    pub struct SamplesControl[80] as "PortSamplesControl" = SAMPLES_CONTROL {
        op_code, set_op_code: u8 = 0, 8, "OpCode" hex;
        port_select, set_port_select: PortNumber = 8, 8, "PortSelect";
        tick, set_tick: u8 = 16, 8, "Tick" hex;
        counter_width, set_counter_width: u8 = 29, 3, "CounterWidth";
        counter_mask0, set_counter_mask0: u8 = 34, 3, "CounterMask0" hex;
        counter_masks_1_to_9, set_counter_masks_1_to_9: u32 = 37, 27, "CounterMasks1to9" hex;
        counter_masks_10_to_14, set_counter_masks_10_to_14: u16 = 65, 15, "CounterMasks10to14" hex;
        sample_mechanisms, set_sample_mechanisms: u8 = 80, 8, "SampleMechanisms";
        sample_status, set_sample_status: u8 = 94, 2, "SampleStatus";
        option_mask, set_option_mask: u64 = 96, 64, "OptionMask" hex;
        vendor_mask, set_vendor_mask: u64 = 160, 64, "VendorMask" hex;
        sample_start, set_sample_start: u32 = 224, 32, "SampleStart";
        sample_interval, set_sample_interval: u32 = 256, 32, "SampleInterval";
        tag, set_tag: u16 = 288, 16, "Tag" hex;
        samples_only_option_mask, set_samples_only_option_mask: u64 = 576, 64, "SamplesOnlyOptionMask" hex;
    }
}

impl SamplesControl {
    /// The code of what each of the 15 sample counters counts.
    pub fn counter_selects(&self) -> impl Iterator<Item = u16> {
        (304..).step_by(16).take(15).map(|offset| Span { offset, width: 16 }.read(&self.0) as u16)
    }
}
