//! The answers of the performance agent.

use zerocopy::IntoBytes;

use super::Device;
use crate::agent::{supported, valid};
use crate::wire::omni_path::{
    ClassPortInfo, ClearPortStatus, DataCounters, ErrorCounters, LaneStatus, Mad, PortRecord,
    PortSelection, PortStatus,
};
use crate::wire::{Attribute, Counter, CounterFields, Method, NodeInfo, PortNumber, Status};

const TOO_LARGE: Status = Status(0x0100);
const COUNT_INCONSISTENT: Status = Status(0x0200);

pub(super) fn serve(
    device: &mut (impl Device + ?Sized),
    node: &NodeInfo,
    arrival: PortNumber,
    request: &Mad,
    reply: &mut Mad,
) -> Result<(), Status> {
    let (info, header) = (supported(device.performance_info())?, request.header());
    let ports = request.selected_ports();
    // A host interface counts only for the port that it was asked by.
    let is_served = |port| node.has_port(port) && (node.is_switch() || port == arrival);
    let first =
        ports.iter().next().filter(|_| ports.iter().all(is_served)).ok_or(Status::BAD_VALUE);
    match (header.method(), header.attribute_id()) {
        (Method::GET, ClassPortInfo::ID) => add(reply, info.as_bytes()),
        (Method::GET, PortStatus::ID) => {
            let (port, mut status) = (first?, PortStatus::default());
            // A request has only the start of the attribute.
            let start = status.as_mut_bytes().iter_mut().zip(request.payload()).take(8);
            start.for_each(|(place, byte)| *place = *byte);
            fill(&mut status, |counter| device.counter(port, counter));
            status.set_link_quality(device.link_quality(port));
            add(reply, status.as_bytes())?;
            add_lanes::<LaneStatus>(device, port, status.lanes(), reply)
        }
        (Method::GET, DataCounters::ID) => {
            first?;
            add_records(device, request, reply, |record: &mut DataCounters, port| {
                let mut errors = ErrorCounters::default();
                fill(&mut errors, |counter| device.counter(port, counter));
                let each = ErrorCounters::COUNTERS.iter().filter_map(|it| errors.counter(it));
                record.set_port(port);
                record.set_link_quality(device.link_quality(port));
                record.set_error_summary(each.fold(0, u64::wrapping_add));
            })
        }
        (Method::GET, ErrorCounters::ID) => {
            first.and_then(|_| add_records(device, request, reply, ErrorCounters::set_port))
        }
        (Method::SET, ClearPortStatus::ID) => {
            first?;
            let clear: ClearPortStatus = request.data().map_err(|_| Status::BAD_VALUE)?;
            for port in ports.iter() {
                for counter in clear.counters().counters().iter() {
                    valid(device.fault().is_none())?;
                    device.clear_counter(port, counter);
                }
            }
            add(reply, clear.as_bytes())
        }
        _ => Err(Status::UNSUPPORTED_ATTRIBUTE),
    }
}

fn add_records<P: PortRecord>(
    device: &(impl Device + ?Sized),
    request: &Mad,
    reply: &mut Mad,
    finish: impl Fn(&mut P, PortNumber),
) -> Result<(), Status> {
    let selection: PortSelection = request.data().map_err(|_| Status::BAD_VALUE)?;
    if selection.ports().iter().count() != usize::from(request.count()) {
        return Err(COUNT_INCONSISTENT);
    }
    add(reply, selection.as_bytes())?;
    for port in selection.ports().iter() {
        let mut record = P::default();
        fill(&mut record, |counter| device.counter(port, counter));
        finish(&mut record, port);
        add(reply, record.as_bytes())?;
        add_lanes::<P::Lane>(device, port, selection.lanes(), reply)?;
    }
    Ok(())
}

fn add_lanes<Lane: CounterFields>(
    device: &(impl Device + ?Sized),
    port: PortNumber,
    mask: u32,
    reply: &mut Mad,
) -> Result<(), Status> {
    (0..32).filter(|&lane: &u8| mask.wrapping_shr(lane.into()) & 1 != 0).try_for_each(|lane| {
        let mut record = Lane::default();
        fill(&mut record, |counter| device.lane_counter(port, lane, counter));
        add(reply, record.as_bytes())
    })
}

fn fill<A: CounterFields>(record: &mut A, value: impl Fn(Counter) -> u64) {
    A::COUNTERS.iter().for_each(|counter| record.set_counter(counter, value(counter)));
}

fn add(reply: &mut Mad, bytes: &[u8]) -> Result<(), Status> {
    reply.append(bytes).map_err(|_| TOO_LARGE)
}
