//! The state of the simulator after a run.
//!
//! The simulator is deterministic, so a second one that gets the run's requests at the same times
//! ends up the same. That each recorded reply comes again shows that it has.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::{
    AdapterCongestionSetting, Attribute, Class, Counter, CounterAttribute, CounterFields,
    CounterSet, DirectedRoute, Lid, Mad, Method, PhysicalState, PortCounters, PortCountersExtended,
    PortInfo, PortNumber, SwitchCongestionSetting, omni_path,
};
use madcap_fabric::{Fabric, Scenario};
use madcap_tests::Request;
use madcap_topology::End;
use zerocopy::FromBytes;

use crate::world::{COUNTERS, Port, World};

/// What a write can change at one port.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    pub counters: [u64; COUNTERS.len()],
    /// A switch's threshold, which all its ports show, or an adapter's first timer.
    pub setting: u16,
}

pub fn after(world: &World, scenario: &Path, requests: &[Request]) -> BTreeMap<Port, State> {
    let mut fabric = replayed(scenario, requests);
    world.cables.keys().map(|&at| (at, state(world, &mut fabric, at))).collect()
}

/// The cable ends that are disabled.
pub fn disabled(world: &World, scenario: &Path, requests: &[Request]) -> Vec<Port> {
    let mut fabric = replayed(scenario, requests);
    let is_disabled = |&(node, port): &Port| {
        let own =
            End { node, port: PortNumber(if world.nodes[node].is_switch { 0 } else { port }) };
        let request = Mad::directed(&DirectedRoute::LOCAL, Method::GET, PortInfo::ID, port.into());
        let reply = fabric.exchange(LATER, own, Address::DIRECTED, request.as_ref()).remove(0).1;
        let info: PortInfo = Mad::read_from_bytes(&reply).unwrap().data();
        info.physical_state() == PhysicalState::DISABLED
    };
    world.cables.keys().copied().filter(is_disabled).collect()
}

fn replayed(scenario: &Path, requests: &[Request]) -> Fabric {
    let mut fabric = Fabric::new(Scenario::load(scenario).unwrap()).unwrap();
    for request in requests {
        let mut to = Address::new(Class::PERFORMANCE, Lid(request.lid));
        to.queue_pair = request.queue_pair;
        let replies = fabric.exchange(request.time, fabric.attachment(), to, &request.mad);
        let came_again = |recorded: &Vec<u8>| replies.iter().any(|it| it.1 == *recorded);
        assert!(request.replies.iter().all(came_again), "the twin differs at {:?}", request.time);
    }
    fabric.command(LATER, "heal *").unwrap();
    fabric
}

const LATER: Duration = Duration::from_secs(3600);

/// Asks from the node itself, so that no table and no other owner of its LID comes into it.
fn state(world: &World, fabric: &mut Fabric, (node, port): Port) -> State {
    let (is_switch, port) = (world.nodes[node].is_switch, PortNumber(port));
    let own = End { node, port: if is_switch { PortNumber::MANAGEMENT } else { port } };
    let to = Address::new(Class::PERFORMANCE, fabric.port_info(own).lid());
    let mut ask = |request: &[u8]| fabric.exchange(LATER, own, to, request).remove(0).1;
    let counters = COUNTERS.map(|name| Counter::from_name(name).unwrap());
    if world.is_omni_path {
        let reply = ask(omni_path::Mad::status_request(port, 0).as_ref());
        let status = omni_path::Mad::from_bytes(&reply).unwrap().port_status().unwrap().0;
        return State { counters: counters.map(|it| status.counter(it).unwrap()), setting: 0 };
    }
    let narrow = get(&mut ask, Class::PERFORMANCE, PortCounters::request(port, CounterSet::EMPTY));
    let wide =
        get(&mut ask, Class::PERFORMANCE, PortCountersExtended::request(port, CounterSet::EMPTY));
    State {
        counters: counters.map(|it| narrow.counter(it).max(wide.counter(it)).unwrap()),
        setting: match is_switch {
            true => get(&mut ask, Class::CONGESTION, SwitchCongestionSetting::default())
                .threshold()
                .into(),
            false => {
                let setting = get(&mut ask, Class::CONGESTION, AdapterCongestionSetting::default());
                setting.get(0).unwrap().ccti_timer()
            }
        },
    }
}

fn get<A: Attribute>(ask: &mut impl FnMut(&[u8]) -> Vec<u8>, class: Class, data: A) -> A {
    let mut request = Mad::request(class, Method::GET, A::ID, 0);
    request.set_data(&data);
    Mad::read_from_bytes(&ask(request.as_ref())).unwrap().data()
}
