//! Reaching the fields of the performance class by [`Counter`].

use zerocopy::IntoBytes;

use super::{
    CounterSelect, DataCounters, ErrorCounters, LaneDataCounters, LaneErrorCounters, LaneStatus,
    PortStatus,
};
use crate::wire::field::{Span, find_span};
use crate::wire::{Counter, CounterFields, CounterSet, Field, Layout};

/// Each counter, its bit in a [`CounterSelect`], and the name of its field for one virtual lane.
/// The bit's name is that of its field for a port.
const PLACES: [(Counter, CounterSelect, &str); 27] = {
    use Counter::*;
    [
        (XmitData, CounterSelect::XMIT_DATA, "PortVLXmitData"),
        (RcvData, CounterSelect::RCV_DATA, "PortVLRcvData"),
        (XmitPackets, CounterSelect::XMIT_PKTS, "PortVLXmitPkts"),
        (RcvPackets, CounterSelect::RCV_PKTS, "PortVLRcvPkts"),
        (MulticastXmitPackets, CounterSelect::MULTICAST_XMIT_PKTS, ""),
        (MulticastRcvPackets, CounterSelect::MULTICAST_RCV_PKTS, ""),
        (XmitWait, CounterSelect::XMIT_WAIT, "PortVLXmitWait"),
        (CongestionDiscards, CounterSelect::CONGESTION, "SwPortVLCongestion"),
        (RcvFecn, CounterSelect::RCV_FECN, "PortVLRcvFECN"),
        (RcvBecn, CounterSelect::RCV_BECN, "PortVLRcvBECN"),
        (XmitTimeCongested, CounterSelect::XMIT_TIME_CONG, "PortVLXmitTimeCong"),
        (XmitWastedBandwidth, CounterSelect::XMIT_WASTED_BW, "PortVLXmitWastedBW"),
        (XmitWaitData, CounterSelect::XMIT_WAIT_DATA, "PortVLXmitWaitData"),
        (RcvBubble, CounterSelect::RCV_BUBBLE, "PortVLRcvBubble"),
        (MarkFecn, CounterSelect::MARK_FECN, "PortVLMarkFECN"),
        (RcvConstraintErrors, CounterSelect::RCV_CONSTRAINT_ERRORS, ""),
        (RcvRelayErrors, CounterSelect::RCV_SWITCH_RELAY_ERRORS, ""),
        (XmitDiscards, CounterSelect::XMIT_DISCARDS, "PortVLXmitDiscards"),
        (XmitConstraintErrors, CounterSelect::XMIT_CONSTRAINT_ERRORS, ""),
        (RcvRemoteErrors, CounterSelect::RCV_REMOTE_PHYSICAL_ERRORS, ""),
        (IntegrityErrors, CounterSelect::LOCAL_LINK_INTEGRITY_ERRORS, ""),
        (RcvErrors, CounterSelect::RCV_ERRORS, ""),
        (BufferOverruns, CounterSelect::EXCESSIVE_BUFFER_OVERRUNS, ""),
        (FmConfigErrors, CounterSelect::FM_CONFIG_ERRORS, ""),
        (LinkRecoveries, CounterSelect::LINK_ERROR_RECOVERY, ""),
        (LinkDowned, CounterSelect::LINK_DOWNED, ""),
        (UncorrectableErrors, CounterSelect::UNCORRECTABLE_ERRORS, ""),
    ]
};

impl CounterSelect {
    /// The bits of those of `counters` that Omni-Path has.
    pub fn of(counters: CounterSet) -> Self {
        let chosen = PLACES.iter().filter(|place| counters.contains(place.0));
        chosen.fold(Self(0), |select, place| select | place.1)
    }

    /// The counters whose bits are set.
    pub fn counters(self) -> CounterSet {
        PLACES.iter().filter(|place| self.contains(place.1)).map(|place| place.0).collect()
    }
}

type Spans = [Option<Span>; Counter::ALL.len()];

/// The counters among `fields`, and the place of each. It runs at compile time only.
#[allow(clippy::indexing_slicing, clippy::arithmetic_side_effects)]
const fn locate(fields: &[Field]) -> (CounterSet, Spans) {
    let (mut found, mut spans) = (CounterSet::ALL, [None; Counter::ALL.len()]);
    let mut index = 0;
    while index < PLACES.len() {
        let (counter, _, of_lane) = PLACES[index];
        spans[counter as usize] = match find_span(fields, CounterSelect::NAMES[index].1) {
            None => find_span(fields, of_lane),
            of_port => of_port,
        };
        assert!(PLACES[index].1.0 == CounterSelect::NAMES[index].0.0, "the rows are out of order");
        index += 1;
    }
    index = 0;
    while index < spans.len() {
        if spans[index].is_none() {
            found = found.without(CounterSet::of(&[Counter::ALL[index]]));
        }
        index += 1;
    }
    (found, spans)
}

macro_rules! counter_fields {
    ($($record:ident),*) => {$(
        const _: () = {
            const LOCATED: (CounterSet, Spans) = locate($record::FIELDS);
            static SPANS: Spans = LOCATED.1;

            impl CounterFields for $record {
                const COUNTERS: CounterSet = LOCATED.0;

                fn limit(counter: Counter) -> Option<u64> {
                    SPANS.get(counter as usize)?.map(Span::max)
                }

                fn counter(&self, counter: Counter) -> Option<u64> {
                    SPANS.get(counter as usize)?.map(|span| span.read(self.as_bytes()))
                }

                fn set_counter(&mut self, counter: Counter, value: u64) {
                    if let Some(Some(span)) = SPANS.get(counter as usize) {
                        span.write(self.as_mut_bytes(), value.min(span.max()));
                    }
                }
            }
        };
    )*};
}

counter_fields!(PortStatus, DataCounters, ErrorCounters);
counter_fields!(LaneStatus, LaneDataCounters, LaneErrorCounters);
