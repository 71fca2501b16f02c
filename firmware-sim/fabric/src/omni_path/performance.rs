//! The answers of an Omni-Path performance agent. All traffic is counted on VL0.

use std::time::Duration;

use madcap_core::agent::PerformanceAgent;
use madcap_core::policy::omni_path::port_agent;
use madcap_core::policy::{Decision, link};
use madcap_core::wire::omni_path::{
    ClassPortInfo, ClearPortStatus, DataCounters, ErrorCounters, LaneStatus, LinkQuality, Mad,
    PortRecord, PortSelection, PortStatus,
};
use madcap_core::wire::{Attribute, CounterFields, Method, Status};
use madcap_topology::End;
use zerocopy::IntoBytes;

use crate::Fabric;

pub const TOO_LARGE: Status = Status(0x0100);
const COUNT_INCONSISTENT: Status = Status(0x0200);

/// A request has only the start of the attribute.
fn status_request(request: &Mad) -> PortStatus {
    let mut status = PortStatus::default();
    status
        .as_mut_bytes()
        .iter_mut()
        .zip(request.payload())
        .take(8)
        .for_each(|(place, byte)| *place = *byte);
    status
}

impl Fabric {
    pub(super) fn answer_performance(
        &mut self,
        now: Duration,
        at: End,
        request: &Mad,
    ) -> Result<Vec<u8>, Status> {
        let (header, hardware) = (request.header(), self.devices[at.node].hardware());
        hardware.performance.ok_or(Status::UNSUPPORTED_ATTRIBUTE)?;
        if (header.method(), header.attribute_id()) == (Method::GET, ClassPortInfo::ID) {
            let mut info = ClassPortInfo::default();
            info.set_base_version(Mad::VERSION);
            info.set_class_version(Mad::VERSION);
            info.set_response_time(18);
            return Ok(info.as_bytes().to_vec());
        }
        let ends: Vec<End> =
            request.selected_ports().iter().map(|port| End { port, ..at }).collect();
        let is_served = |end: &End| {
            port_agent(Decision::Run(()), &hardware.node, end.port).is_run()
                && (hardware.is_switch() || *end == at)
        };
        let are_served = Some(())
            .filter(|()| !ends.is_empty() && ends.iter().all(is_served))
            .ok_or(Status::BAD_VALUE);
        match (header.method(), header.attribute_id()) {
            (Method::GET, PortStatus::ID) => {
                are_served?;
                let mut status = status_request(request);
                self.fill(&mut status, ends[0], now);
                status.set_link_quality(self.link_quality(ends[0]));
                Ok([status.as_bytes(), &self.lanes::<LaneStatus>(status.lanes(), ends[0], now)]
                    .concat())
            }
            (Method::GET, DataCounters::ID) => are_served.and_then(|()| {
                self.records(request, &ends, now, |record: &mut DataCounters, end| {
                    let mut errors = ErrorCounters::default();
                    self.fill(&mut errors, end, now);
                    let each = ErrorCounters::COUNTERS
                        .iter()
                        .filter_map(|counter| errors.counter(counter));
                    record.set_port(end.port);
                    record.set_link_quality(self.link_quality(end));
                    record.set_error_summary(each.fold(0, u64::wrapping_add));
                })
            }),
            (Method::GET, ErrorCounters::ID) => are_served.and_then(|()| {
                self.records(request, &ends, now, |record: &mut ErrorCounters, end| {
                    record.set_port(end.port)
                })
            }),
            (Method::SET, ClearPortStatus::ID) => {
                are_served?;
                let clear: ClearPortStatus = request.data().map_err(|_| Status::BAD_VALUE)?;
                let hardware = self.devices[at.node].hardware_mut();
                for end in ends {
                    clear
                        .counters()
                        .counters()
                        .iter()
                        .for_each(|it| hardware.clear_counter(end.port, it));
                }
                Ok(clear.as_bytes().to_vec())
            }
            _ => Err(Status::UNSUPPORTED_ATTRIBUTE),
        }
    }

    fn records<P: PortRecord>(
        &self,
        request: &Mad,
        ends: &[End],
        now: Duration,
        finish: impl Fn(&mut P, End),
    ) -> Result<Vec<u8>, Status> {
        let selection: PortSelection = request.data().map_err(|_| Status::BAD_VALUE)?;
        if ends.len() != usize::from(request.count()) {
            return Err(COUNT_INCONSISTENT);
        }
        let mut data = selection.as_bytes().to_vec();
        for &end in ends {
            let mut record = P::default();
            self.fill(&mut record, end, now);
            finish(&mut record, end);
            data.extend(record.as_bytes());
            data.extend(self.lanes::<P::Lane>(selection.lanes(), end, now));
        }
        Ok(data)
    }

    fn lanes<Lane: CounterFields>(&self, mask: u32, end: End, now: Duration) -> Vec<u8> {
        let mut lanes = vec![Lane::default(); mask.count_ones() as usize];
        if mask & 1 != 0 {
            self.fill(&mut lanes[0], end, now);
        }
        lanes.as_bytes().to_vec()
    }

    fn fill<A: CounterFields>(&self, record: &mut A, end: End, now: Duration) {
        let port = self.port(end);
        A::COUNTERS
            .iter()
            .for_each(|counter| record.set_counter(counter, port.counter(counter, now)));
    }

    fn link_quality(&self, end: End) -> LinkQuality {
        let given = self.scenario.rules_of(end).filter_map(|rule| rule.link_quality).last();
        match link::is_up(self.info(end)) {
            Decision::Run(()) => given.map_or(LinkQuality::EXCELLENT, |quality| quality.0),
            Decision::Skip(_) => LinkQuality::DOWN,
        }
    }
}
