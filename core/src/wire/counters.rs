//! The two attributes that hold a port's counters.

use super::{Attribute, Counter, CounterSet, Layout, PortNumber};

layout! {
    /// A port's narrow counters. Each stops at its maximum. A Set clears the selected ones.
    pub struct PortCounters[44] as "PortCounters" = PORT_COUNTERS {
        port_select, set_port_select: PortNumber = 8, 8, "PortSelect";
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect" hex;
        symbol_errors, set_symbol_errors: u16 = 32, 16, "SymbolErrorCounter";
        link_recoveries, set_link_recoveries: u8 = 48, 8, "LinkErrorRecoveryCounter";
        link_downed, set_link_downed: u8 = 56, 8, "LinkDownedCounter";
        rcv_errors, set_rcv_errors: u16 = 64, 16, "PortRcvErrors";
        rcv_remote_errors, set_rcv_remote_errors: u16 = 80, 16, "PortRcvRemotePhysicalErrors";
        rcv_relay_errors, set_rcv_relay_errors: u16 = 96, 16, "PortRcvSwitchRelayErrors";
        xmit_discards, set_xmit_discards: u16 = 112, 16, "PortXmitDiscards";
        xmit_constraint_errors, set_xmit_constraint_errors: u8 = 128, 8, "PortXmitConstraintErrors";
        rcv_constraint_errors, set_rcv_constraint_errors: u8 = 136, 8, "PortRcvConstraintErrors";
        counter_select2, set_counter_select2: u8 = 144, 8, "CounterSelect2" hex;
        integrity_errors, set_integrity_errors: u8 = 152, 4, "LocalLinkIntegrityErrors";
        buffer_overruns, set_buffer_overruns: u8 = 156, 4, "ExcessiveBufferOverrunErrors";
        qp1_dropped, set_qp1_dropped: u16 = 160, 16, "QP1Dropped";
        vl15_dropped, set_vl15_dropped: u16 = 176, 16, "VL15Dropped";
        xmit_data, set_xmit_data: u32 = 192, 32, "PortXmitData";
        rcv_data, set_rcv_data: u32 = 224, 32, "PortRcvData";
        xmit_packets, set_xmit_packets: u32 = 256, 32, "PortXmitPkts";
        rcv_packets, set_rcv_packets: u32 = 288, 32, "PortRcvPkts";
        xmit_wait, set_xmit_wait: u32 = 320, 32, "PortXmitWait";
    }
}

layout! {
    /// A port's 64-bit counters. [`policy::performance`](crate::policy::performance) says which exist.
    pub struct PortCountersExtended[184] as "PortCountersExtended" = PORT_COUNTERS_EXTENDED {
        port_select, set_port_select: PortNumber = 8, 8, "PortSelect";
        counter_select, set_counter_select: u16 = 16, 16, "CounterSelect" hex;
        counter_select2, set_counter_select2: u32 = 32, 32, "CounterSelect2" hex;
        xmit_data, set_xmit_data: u64 = 64, 64, "PortXmitData";
        rcv_data, set_rcv_data: u64 = 128, 64, "PortRcvData";
        xmit_packets, set_xmit_packets: u64 = 192, 64, "PortXmitPkts";
        rcv_packets, set_rcv_packets: u64 = 256, 64, "PortRcvPkts";
        unicast_xmit_packets, set_unicast_xmit_packets: u64 = 320, 64, "PortUnicastXmitPkts";
        unicast_rcv_packets, set_unicast_rcv_packets: u64 = 384, 64, "PortUnicastRcvPkts";
        multicast_xmit_packets, set_multicast_xmit_packets: u64 = 448, 64, "PortMulticastXmitPkts";
        multicast_rcv_packets, set_multicast_rcv_packets: u64 = 512, 64, "PortMulticastRcvPkts";
        symbol_errors, set_symbol_errors: u64 = 576, 64, "SymbolErrorCounter";
        link_recoveries, set_link_recoveries: u64 = 640, 64, "LinkErrorRecoveryCounter";
        link_downed, set_link_downed: u64 = 704, 64, "LinkDownedCounter";
        rcv_errors, set_rcv_errors: u64 = 768, 64, "PortRcvErrors";
        rcv_remote_errors, set_rcv_remote_errors: u64 = 832, 64, "PortRcvRemotePhysicalErrors";
        rcv_relay_errors, set_rcv_relay_errors: u64 = 896, 64, "PortRcvSwitchRelayErrors";
        xmit_discards, set_xmit_discards: u64 = 960, 64, "PortXmitDiscards";
        xmit_constraint_errors, set_xmit_constraint_errors: u64 =
            1024, 64, "PortXmitConstraintErrors";
        rcv_constraint_errors, set_rcv_constraint_errors: u64 = 1088, 64, "PortRcvConstraintErrors";
        integrity_errors, set_integrity_errors: u64 = 1152, 64, "LocalLinkIntegrityErrors";
        buffer_overruns, set_buffer_overruns: u64 = 1216, 64, "ExcessiveBufferOverrunErrors";
        vl15_dropped, set_vl15_dropped: u64 = 1280, 64, "VL15Dropped";
        xmit_wait, set_xmit_wait: u64 = 1344, 64, "PortXmitWait";
        qp1_dropped, set_qp1_dropped: u64 = 1408, 64, "QP1Dropped";
    }
}

/// A structure whose fields can be reached by [`Counter`].
pub trait CounterFields: Layout + Default {
    /// The counters that have a field here, whether or not a device supports them.
    const COUNTERS: CounterSet;

    /// The value at which `counter` stops, or `None` if it has no field here.
    fn limit(counter: Counter) -> Option<u64>;

    /// The value of `counter`, or `None` if it has no field here.
    fn counter(&self, counter: Counter) -> Option<u64>;

    /// Stores `value`, or the counter's limit if that is lower.
    fn set_counter(&mut self, counter: Counter, value: u64);
}

/// An InfiniBand attribute that reads and clears the counters of one port.
pub trait CounterAttribute: CounterFields + Attribute {
    /// The port that the counters belong to.
    fn port(&self) -> PortNumber;

    /// The data of a request about `port`. In a Set, the counters in `clear` are cleared.
    fn request(port: PortNumber, clear: CounterSet) -> Self;

    /// The counters that a Set of this data clears.
    fn selected(&self) -> CounterSet;
}

/// Lists an attribute's counters by their bit in `CounterSelect2 << 16 | CounterSelect`.
macro_rules! select_bits {
    ($attribute:ident { $($bit:literal => $counter:ident,)* }) => {
        const _: () = {

            use super::field::{Span, span_of};

            /// Each counter's select bit and place. The places come from the layout, by name.
            const PLACES: &[(Counter, u8, Span)] = &[$(
                (Counter::$counter, $bit, span_of($attribute::FIELDS, Counter::$counter.name())),
            )*];

            #[inline]
            fn span(counter: Counter) -> Option<Span> {
                PLACES.iter().find(|place| place.0 == counter).map(|place| place.2)
            }

            impl CounterAttribute for $attribute {
                fn port(&self) -> PortNumber {
                    self.port_select()
                }

                fn request(port: PortNumber, clear: CounterSet) -> Self {
                    let chosen = PLACES.iter().filter(|place| clear.contains(place.0));
                    let select = chosen.fold(0_u32, |select, place| select | 1 << place.1);
                    let mut data = Self::default();
                    data.set_port_select(port);
                    data.set_counter_select(select as u16);
                    data.set_counter_select2((select >> 16) as _);
                    data
                }

                fn selected(&self) -> CounterSet {
                    let select =
                        u64::from(self.counter_select2()) << 16 | u64::from(self.counter_select());
                    let chosen = PLACES.iter().filter(|place| select >> place.1 & 1 != 0);
                    chosen.map(|place| place.0).collect()
                }
            }

            impl CounterFields for $attribute {
                const COUNTERS: CounterSet = CounterSet::of(&[$(Counter::$counter),*]);

                #[inline]
                fn limit(counter: Counter) -> Option<u64> {
                    span(counter).map(Span::max)
                }

                #[inline]
                fn counter(&self, counter: Counter) -> Option<u64> {
                    span(counter).map(|span| span.read(&self.0))
                }

                fn set_counter(&mut self, counter: Counter, value: u64) {
                    if let Some(span) = span(counter) {
                        span.write(&mut self.0, value.min(span.max()));
                    }
                }
            }
        };
    };
}

select_bits!(PortCounters {
    0 => SymbolErrors,
    1 => LinkRecoveries,
    2 => LinkDowned,
    3 => RcvErrors,
    4 => RcvRemoteErrors,
    5 => RcvRelayErrors,
    6 => XmitDiscards,
    7 => XmitConstraintErrors,
    8 => RcvConstraintErrors,
    9 => IntegrityErrors,
    10 => BufferOverruns,
    11 => Vl15Dropped,
    12 => XmitData,
    13 => RcvData,
    14 => XmitPackets,
    15 => RcvPackets,
    16 => XmitWait,
    17 => Qp1Dropped,
});

select_bits!(PortCountersExtended {
    0 => XmitData,
    1 => RcvData,
    2 => XmitPackets,
    3 => RcvPackets,
    4 => UnicastXmitPackets,
    5 => UnicastRcvPackets,
    6 => MulticastXmitPackets,
    7 => MulticastRcvPackets,
    16 => SymbolErrors,
    17 => LinkRecoveries,
    18 => LinkDowned,
    19 => RcvErrors,
    20 => RcvRemoteErrors,
    21 => RcvRelayErrors,
    22 => XmitDiscards,
    23 => XmitConstraintErrors,
    24 => RcvConstraintErrors,
    25 => IntegrityErrors,
    26 => BufferOverruns,
    27 => Vl15Dropped,
    28 => XmitWait,
    29 => Qp1Dropped,
});
