//! The performance management agent (PMA).

use super::fault::sound;
use super::{PerformanceAgent, SubnetAgent, allowed, supported};
use crate::policy::Decision;
use crate::policy::performance::{Plan, port_agent};
use crate::wire::{
    AttributeId, Counter, CounterAttribute, CounterGroup, CounterSet, Mad, Method, PortCounters,
    PortCountersExtended, PortNumber, Status,
};

pub(super) fn serve<D>(device: &mut D, arrival: PortNumber, mad: &mut Mad) -> Result<(), Status>
where
    D: SubnetAgent + PerformanceAgent + ?Sized,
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
        (Method::GET | Method::SET, id) => {
            let group = CounterGroup::with_id(id)
                .filter(|&it| !it.needs_opcode() && device.has_counter_group(it));
            counter_group(device, arrival, plan, supported(group)?, mad)
        }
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
    D: SubnetAgent + PerformanceAgent + ?Sized,
{
    let request: A = mad.data();
    let ports = selected_ports(device, arrival, plan, request.port())?;
    let clear = match mad.header.method() {
        Method::SET => request.selected(),
        _ => CounterSet::EMPTY,
    };

    let mut reply = A::request(request.port(), request.selected());
    for &counter in Counter::INFINIBAND.iter().filter(|&&it| advertised.contains(it)) {
        let mut sum = 0_u64;
        for port in ports.clone() {
            if clear.contains(counter) {
                sound(device)?.clear_counter(port, counter);
            }
            sum = sum.saturating_add(device.counter(port, counter));
        }
        reply.set_counter(counter, sum);
    }
    mad.set_data(&reply);
    Ok(())
}

fn counter_group<D>(
    device: &mut D,
    arrival: PortNumber,
    plan: Plan,
    group: CounterGroup,
    mad: &mut Mad,
) -> Result<(), Status>
where
    D: SubnetAgent + PerformanceAgent + ?Sized,
{
    let (port, select) = group.selection(mad);
    let ports = selected_ports(device, arrival, plan, port)?;
    // Each counter has the bit of its place.
    let clear = if mad.header.method() == Method::SET { select } else { 0 };
    group.fill(mad, |place| {
        ports.clone().fold(0, |sum: u64, port| {
            if clear.checked_shr(place as u32).is_some_and(|bits| bits & 1 != 0)
                && let Ok(device) = sound(device)
            {
                device.clear_group_counter(port, group, place);
            }
            sum.saturating_add(device.group_counter(port, group, place))
        })
    });
    Ok(())
}

/// The ports that a request's PortSelect stands for.
fn selected_ports<D: SubnetAgent + ?Sized>(
    device: &D,
    arrival: PortNumber,
    plan: Plan,
    select: PortNumber,
) -> Result<impl Iterator<Item = PortNumber> + Clone + use<D>, Status> {
    let (node, switch) = (device.node_info(arrival), device.switch_info());
    let has_counters = |port| port_agent(Decision::Run(()), &node, switch.as_ref(), port);
    let numbers = match select {
        PortNumber::ALL if plan.all_port_select().is_run() => {
            u8::from(!has_counters(PortNumber::MANAGEMENT).is_run())..=node.port_count()
        }
        PortNumber::MANAGEMENT if !node.is_switch() => arrival.0..=arrival.0,
        port => allowed(has_counters(port)).map(|()| port.0..=port.0)?,
    };
    Ok(numbers.map(PortNumber))
}
