//! Performance replies, whose length depends on the ports and virtual lanes that they select.

use zerocopy::IntoBytes;

use super::{
    ClearPortStatus, CounterSelect, DataCounters, Error, ErrorCounters, LaneDataCounters,
    LaneErrorCounters, LaneStatus, Mad, PortSelection, PortStatus,
};
use crate::wire::{
    Attribute, Class, CounterFields, CounterSet, Header, Layout, Method, PortNumber, PortSet,
};

/// The room for ports in a reply.
const ROOM: usize = Mad::MAX_SIZE - size_of::<Header>() - size_of::<PortSelection>();

/// What a reply has for each port of a [`PortSelection`].
pub trait PortRecord: Attribute + CounterFields {
    /// What follows it for each selected virtual lane.
    type Lane: CounterFields;

    /// The port that it is about.
    fn number(&self) -> PortNumber;

    /// How many ports fit in one reply, with the virtual lanes of this mask.
    fn per_reply(lanes: u32) -> usize {
        ROOM.checked_div(stride::<Self>(lanes)).unwrap_or(0)
    }
}

impl PortRecord for DataCounters {
    type Lane = LaneDataCounters;

    fn number(&self) -> PortNumber {
        self.port()
    }
}

impl PortRecord for ErrorCounters {
    type Lane = LaneErrorCounters;

    fn number(&self) -> PortNumber {
        self.port()
    }
}

fn size_of_lanes<Lane>(mask: u32) -> usize {
    size_of::<Lane>().saturating_mul(mask.count_ones() as usize)
}

fn stride<P: PortRecord>(lanes: u32) -> usize {
    size_of::<P>().saturating_add(size_of_lanes::<P::Lane>(lanes))
}

/// Each virtual lane of `mask`, with its counters.
fn lanes<Lane: Layout>(mask: u32, bytes: &[u8]) -> impl Iterator<Item = (u8, Lane)> {
    let numbers = (0..32).filter(move |&lane: &u8| mask.wrapping_shr(lane.into()) & 1 != 0);
    numbers
        .zip(bytes.chunks_exact(size_of::<Lane>()).filter_map(|it| Lane::read_from_bytes(it).ok()))
}

impl Mad {
    /// The request for a [`PortRecord`] of each of `ports`, with the virtual lanes of this mask.
    pub fn records_request<P: PortRecord>(ports: PortSet, lanes: u32) -> Self {
        let mut selection = PortSelection::default();
        selection.set_ports(ports);
        selection.set_lanes(lanes);
        Self::performance::<P>(Method::GET, ports.iter().count() as u8, selection.as_bytes())
    }

    /// The request for the [`PortStatus`] of one port.
    pub fn status_request(port: PortNumber, lanes: u32) -> Self {
        let mut status = PortStatus::default();
        status.set_port(port);
        status.set_lanes(lanes);
        Self::performance::<PortStatus>(
            Method::GET,
            1,
            status.as_bytes().get(..8).unwrap_or_default(),
        )
    }

    /// The Set that clears `counters` on each of `ports`.
    pub fn clear_request(ports: PortSet, counters: CounterSet) -> Self {
        let mut clear = ClearPortStatus::default();
        clear.set_ports(ports);
        clear.set_counters(CounterSelect::of(counters));
        Self::performance::<ClearPortStatus>(Method::SET, 1, clear.as_bytes())
    }

    fn performance<A: Attribute>(method: Method, count: u8, data: &[u8]) -> Self {
        let mut mad = Self::request(Class::PERFORMANCE, method, A::ID, u32::from(count) << 24);
        // No request comes near the largest size.
        let _ = mad.append(data);
        mad
    }

    /// The ports that a performance request or reply is about.
    pub fn selected_ports(&self) -> PortSet {
        match self.header().attribute_id() {
            PortStatus::ID => {
                self.payload().first().map(|&port| PortNumber(port)).into_iter().collect()
            }
            _ => self.data::<ClearPortStatus>().map(|it| it.ports()).unwrap_or_default(),
        }
    }

    /// The counters of a port, and those of each of its selected virtual lanes.
    pub fn port_status(
        &self,
    ) -> Result<(PortStatus, impl Iterator<Item = (u8, LaneStatus)>), Error> {
        let status: PortStatus = self.data()?;
        let rest = self.payload().get(size_of::<PortStatus>()..).unwrap_or_default();
        let bytes =
            rest.get(..size_of_lanes::<LaneStatus>(status.lanes())).ok_or(Error::TooShort)?;
        Ok((status, lanes(status.lanes(), bytes)))
    }

    /// The counters of each selected port, with those of its virtual lanes. The modifier's count,
    /// the mask and each port's own number must agree.
    pub fn port_records<P: PortRecord>(
        &self,
    ) -> Result<impl Iterator<Item = (P, impl Iterator<Item = (u8, P::Lane)>)>, Error> {
        let selection: PortSelection = self.data()?;
        let (mask, stride) = (selection.lanes(), stride::<P>(selection.lanes()));
        let rest = self.payload().get(size_of::<PortSelection>()..).unwrap_or_default();
        let bytes =
            rest.get(..stride.saturating_mul(self.count().into())).ok_or(Error::TooShort)?;
        let records = bytes.chunks_exact(stride).filter_map(|it| P::read_from_prefix(it).ok());
        if records.clone().map(|(record, _)| record.number()).ne(selection.ports().iter()) {
            return Err(Error::Inconsistent);
        }
        Ok(records.map(move |(record, rest)| (record, lanes(mask, rest))))
    }
}
