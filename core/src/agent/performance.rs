//! The performance management agent (PMA).

use super::SubnetAgent;
use super::subnet::{allowed, supported};
use crate::policy::Decision;
use crate::policy::performance::{Plan, port_agent};
use crate::wire::{
    AttributeId, ClassPortInfo, Counter, CounterAttribute, CounterSet, Mad, Method, PortCounters,
    PortCountersExtended, PortNumber, Status,
};

/// The counters behind a node's performance agent. The defaults describe a node that has none.
///
/// The device keeps one 64-bit value for each counter. The agent stops it at the width of the
/// attribute that was asked for.
pub trait PerformanceAgent {
    /// The agent's capability masks, or `None` if there is no agent.
    fn performance_info(&self) -> Option<ClassPortInfo> {
        None
    }

    /// The value of one counter that the masks advertise.
    fn counter(&self, _port: PortNumber, _counter: Counter) -> u64 {
        0
    }

    /// Sets one counter that the masks advertise to zero.
    fn clear_counter(&mut self, _port: PortNumber, _counter: Counter) {}
}

pub(super) fn serve<D>(device: &mut D, arrival: PortNumber, mad: &mut Mad) -> Result<(), Status>
where
    D: SubnetAgent + PerformanceAgent,
{
    let info = supported(device.performance_info())?;
    let plan = Plan::new(&info);
    match (mad.header.method(), mad.header.attribute_id()) {
        (Method::GET, AttributeId::CLASS_PORT_INFO) => {
            mad.set_data(&info);
            Ok(())
        }
        (Method::GET | Method::SET, AttributeId::PORT_COUNTERS) => {
            counters::<PortCounters, D>(device, arrival, plan, plan.narrow(), mad)
        }
        (Method::GET | Method::SET, AttributeId::PORT_COUNTERS_EXTENDED) => {
            counters::<PortCountersExtended, D>(device, arrival, plan, allowed(plan.wide())?, mad)
        }
        (Method::GET | Method::SET, _) => Err(Status::UNSUPPORTED_ATTRIBUTE),
        _ => Err(Status::UNSUPPORTED_METHOD),
    }
}

fn counters<A, D>(
    device: &mut D,
    arrival: PortNumber,
    plan: Plan,
    advertised: CounterSet,
    mad: &mut Mad,
) -> Result<(), Status>
where
    A: CounterAttribute,
    D: SubnetAgent + PerformanceAgent,
{
    let (node, switch) = (device.node_info(arrival), device.switch_info());
    let has_counters = |port| port_agent(Decision::Run(()), &node, switch.as_ref(), port);
    let request: A = mad.data();
    let numbers = match request.port() {
        PortNumber::ALL if plan.all_port_select().is_run() => 0..=node.port_count(),
        PortNumber::MANAGEMENT if !node.is_switch() => arrival.0..=arrival.0,
        port => allowed(has_counters(port)).map(|()| port.0..=port.0)?,
    };
    let ports = numbers.map(PortNumber).filter(|&port| has_counters(port).is_run());
    let clear = match mad.header.method() {
        Method::SET => request.selected(),
        _ => CounterSet::EMPTY,
    };

    let mut reply = A::request(request.port(), request.selected());
    for counter in advertised.iter() {
        let mut sum = 0_u64;
        for port in ports.clone() {
            if clear.contains(counter) {
                device.clear_counter(port, counter);
            }
            sum = sum.saturating_add(device.counter(port, counter));
        }
        reply.set_counter(counter, sum);
    }
    mad.set_data(&reply);
    Ok(())
}
