//! A device in this process, behind the core's agents.

use std::any::Any;
use std::time::Duration;

use madcap_core::agent::{Action, Agents, Arrival, Change, Device};
use madcap_core::wire::{AttributeId, Block, Lid, Mad, PortNumber};
use zerocopy::{FromZeros, transmute};

use super::Firmware;

pub struct InProcess<D> {
    device: D,
    /// By LID port.
    agents: Vec<(PortNumber, Agents)>,
    /// Whether the device may have queued a notice that its agents have not asked for.
    has_news: bool,
}

impl<D: Device> InProcess<D> {
    pub fn new(device: D) -> Self {
        let node = device.node_info(PortNumber(1));
        let ports = if node.is_switch() { 0..=0 } else { 1..=node.port_count() };
        let agents = ports.map(PortNumber).map(|port| (port, Agents::new(port))).collect();
        Self { device, agents, has_news: true }
    }

    pub fn lend(&mut self) -> &mut D {
        self.has_news = true;
        &mut self.device
    }

    fn at<T>(&mut self, port: PortNumber, work: impl FnOnce(&mut Agents, &mut D) -> T) -> T {
        let index = self.agents.iter().position(|it| it.0 == port).unwrap_or(0);
        work(&mut self.agents[index].1, &mut self.device)
    }
}

impl<D: Device + Any + Send> Firmware for InProcess<D> {
    fn respond(&mut self, arrival: Arrival, mad: &mut Mad) -> Action {
        self.at(arrival.port, |agents, device| agents.respond(device, arrival, mad))
    }

    fn originate(&mut self, port: PortNumber, now: Duration, mad: &mut Mad) -> Action {
        self.at(port, |agents, device| agents.originate(device, now, mad))
    }

    fn report(&mut self, port: PortNumber, change: Change) {
        self.at(port, |agents, device| agents.report(device, change));
    }

    fn poll(&mut self, now: Duration, mad: &mut Mad) -> Option<(PortNumber, Lid)> {
        let mut all = self.agents.iter_mut();
        let trap =
            all.find_map(|(port, agents)| Some((*port, agents.poll(&mut self.device, now, mad)?)));
        // Once one port has a trap, the later ones have not been asked.
        self.has_news &= trap.is_some();
        trap
    }

    fn next_deadline(&self) -> Option<Duration> {
        let deadlines = self.agents.iter().filter_map(|it| it.1.next_deadline());
        deadlines.chain(self.has_news.then_some(Duration::ZERO)).min()
    }

    fn read(&mut self, id: AttributeId, port: PortNumber) -> Option<[u8; 64]> {
        let (device, mut mad) = (&mut self.device, Mad::new_zeroed());
        device.clear_fault();
        match id {
            AttributeId::NODE_INFO => mad.set_data(&device.node_info(port)),
            AttributeId::NODE_DESCRIPTION => mad.set_data(&device.node_description()),
            AttributeId::PORT_INFO => mad.set_data(&device.port_info(port)),
            _ => mad.set_data(&device.switch_info()?),
        }
        device.fault().is_none().then_some(mad.smp().data)
    }

    fn write(&mut self, id: AttributeId, modifier: u32, data: &[u8; 64]) -> Option<()> {
        let device = &mut self.device;
        device.clear_fault();
        match id {
            AttributeId::PORT_INFO => {
                device.set_port_info(PortNumber(modifier as u8), &transmute!(*data))
            }
            AttributeId::SWITCH_INFO => device.set_switch_info(&transmute!(*data)),
            _ => device.set_block(Block::requested(id, modifier, None)?, data),
        }
        device.fault().is_none().then_some(())
    }
}
