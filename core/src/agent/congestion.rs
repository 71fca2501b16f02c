//! The congestion control agent (CCA).

use super::fault::sound;
use super::{
    Action, Agents, Arrival, CongestionSupport, Device, Discard, Outcome, allowed, supported, valid,
};
use crate::policy::congestion;
use crate::wire::{
    AdapterCongestionSetting, AttributeId, CongestionKeyInfo, ControlTableBlock, Key, LogType, Mad,
    Method, NodeInfo, PortCongestionBlock, PortNumber, Status, SwitchCongestionSetting,
    SwitchControlMap, SwitchInfo, Timestamp,
};

impl<const TRAPS: usize> Agents<TRAPS> {
    pub(super) fn serve_congestion(
        &mut self,
        device: &mut (impl Device + ?Sized),
        arrival: Arrival,
        mad: &mut Mad,
    ) -> Outcome {
        let Some(support) = device.congestion_support() else {
            return Outcome::Answered(Err(Status::UNSUPPORTED_ATTRIBUTE));
        };
        let is_set = match mad.header.method() {
            Method::GET => false,
            Method::SET => true,
            _ => return Outcome::Answered(Err(Status::UNSUPPORTED_METHOD)),
        };
        let mut key = device.cc_key(self.port).unwrap_or_default();
        if let Err(status) = sound(device) {
            return Outcome::Answered(Err(status));
        } else if [Key::NONE, mad.cc_key()].contains(&key.cc_key()) {
            self.cc_key_lease.stop();
        } else if is_set || key.is_protected() {
            key.set_violations(key.violations().saturating_add(1));
            device.set_cc_key(self.port, &key);
            self.cc_key_lease.start(arrival.time, key.lease_period());
            return Outcome::Unanswered(Action::Discard(Discard::BadCcKey));
        }
        let node = device.node_info(self.port);
        let switch = device.switch_info().filter(|_| node.is_switch());
        if let Err(status) = sound(device) {
            return Outcome::Answered(Err(status));
        }
        let request = Request {
            support,
            node,
            switch,
            port: self.port,
            is_set,
            ticks: (arrival.time.as_nanos() / 1024) as u32,
        };
        Outcome::Answered(request.serve(device, mad))
    }
}

struct Request {
    support: CongestionSupport,
    node: NodeInfo,
    switch: Option<SwitchInfo>,
    port: PortNumber,
    is_set: bool,
    ticks: u32,
}

impl Request {
    fn serve(&self, device: &mut (impl Device + ?Sized), mad: &mut Mad) -> Result<(), Status> {
        match mad.header.attribute_id() {
            AttributeId::CONGESTION_KEY_INFO => return self.key(device, mad),
            AttributeId::SWITCH_CONGESTION_SETTING => return self.switch_setting(device, mad),
            AttributeId::PORT_CONGESTION_SETTING => return self.port_settings(device, mad),
            AttributeId::ADAPTER_CONGESTION_SETTING => return self.adapter_setting(device, mad),
            AttributeId::CONGESTION_CONTROL_TABLE => return self.control_table(device, mad),
            _ if self.is_set => return Err(Status::UNSUPPORTED_ATTRIBUTE),
            AttributeId::CLASS_PORT_INFO => mad.set_data(&self.support.class),
            AttributeId::CONGESTION_INFO => mad.set_data(&self.support.info),
            AttributeId::TIMESTAMP => {
                let mut timestamp = Timestamp::default();
                timestamp.set_ticks(self.ticks);
                mad.set_data(&timestamp);
            }
            AttributeId::CONGESTION_LOG if self.node.is_switch() => {
                let mut log = supported(sound(device)?.take_switch_log())?;
                log.set_log_type(LogType::SWITCH);
                log.set_timestamp(self.ticks);
                mad.set_log(&log);
            }
            AttributeId::CONGESTION_LOG => {
                let mut log = supported(sound(device)?.take_adapter_log(self.port))?;
                log.set_log_type(LogType::ADAPTER);
                log.set_timestamp(self.ticks);
                mad.set_log(&log);
            }
            _ => return Err(Status::UNSUPPORTED_ATTRIBUTE),
        }
        Ok(())
    }

    fn key(&self, device: &mut (impl Device + ?Sized), mad: &mut Mad) -> Result<(), Status> {
        let mut key = supported(device.cc_key(self.port))?;
        if self.is_set {
            let wanted: CongestionKeyInfo = mad.data();
            key.set_cc_key(wanted.cc_key());
            key.set_is_protected(wanted.is_protected());
            key.set_lease_period(wanted.lease_period());
            key.set_violations(if wanted.violations() == 0 { 0 } else { key.violations() });
            sound(device)?.set_cc_key(self.port, &key);
        }
        mad.set_data(&key);
        Ok(())
    }

    fn switch_setting(
        &self,
        device: &mut (impl Device + ?Sized),
        mad: &mut Mad,
    ) -> Result<(), Status> {
        allowed(congestion::switch_setting(&self.node))?;
        let mut setting = supported(device.switch_congestion())?;
        if self.is_set {
            let wanted: SwitchCongestionSetting = mad.data();
            let has = |part| wanted.control_map().contains(part);
            if has(SwitchControlMap::VICTIM_MASK) {
                setting.set_victim_mask(wanted.victim_mask());
            }
            if has(SwitchControlMap::CREDIT_MASK) {
                setting.set_credit_mask(wanted.credit_mask());
            }
            if has(SwitchControlMap::THRESHOLD_AND_SIZE) {
                setting.set_threshold(wanted.threshold());
                setting.set_packet_size(wanted.packet_size());
            }
            if has(SwitchControlMap::STARVATION) {
                setting.set_starvation_threshold(wanted.starvation_threshold());
                setting.set_return_delay(wanted.return_delay());
            }
            if has(SwitchControlMap::MARKING_RATE) {
                setting.set_marking_rate(wanted.marking_rate());
            }
            setting.set_control_map(
                setting.control_map() | SwitchControlMap(wanted.control_map().0 & 0x1F),
            );
            sound(device)?.set_switch_congestion(&setting);
        }
        mad.set_data(&setting);
        Ok(())
    }

    /// Elements above NumPorts, and one of port 0 that means nothing, are ignored and read as 0.
    fn port_settings(
        &self,
        device: &mut (impl Device + ?Sized),
        mad: &mut Mad,
    ) -> Result<(), Status> {
        allowed(congestion::switch_setting(&self.node))?;
        supported(device.port_congestion(PortNumber(self.node.port_count().min(1))))?;
        let (size, modifier) = (self.support.block_size, mad.header.modifier());
        valid(modifier < size.blocks(self.node.port_count()))?;
        let (wanted, mut reply) =
            (mad.data::<PortCongestionBlock>(), PortCongestionBlock::default());
        for (index, port) in size.ports_in(modifier, self.node.port_count()).enumerate() {
            if congestion::port_setting(&self.support.class, &self.node, self.switch.as_ref(), port)
                .is_run()
            {
                if let Some(element) = wanted.get(index).filter(|_| self.is_set) {
                    sound(device)?.set_port_congestion(port, element);
                }
                reply.set(index, device.port_congestion(port).unwrap_or_default());
            }
        }
        mad.set_data(&reply);
        Ok(())
    }

    fn slows_its_own_flows(&self) -> Result<(), Status> {
        let decision =
            congestion::adapter_setting(&self.support.class, &self.node, self.switch.as_ref());
        supported(decision.into_result().ok())
    }

    fn adapter_setting(
        &self,
        device: &mut (impl Device + ?Sized),
        mad: &mut Mad,
    ) -> Result<(), Status> {
        self.slows_its_own_flows()?;
        let mut setting = supported(device.adapter_congestion(self.port))?;
        if self.is_set {
            let wanted: AdapterCongestionSetting = mad.data();
            for (level, entry) in wanted.entries().enumerate() {
                if wanted.control_map() >> level & 1 != 0 {
                    setting.set(level, entry);
                }
            }
            setting.set_port_control(wanted.port_control());
            setting.set_control_map(setting.control_map() | wanted.control_map());
            sound(device)?.set_adapter_congestion(self.port, &setting);
        }
        mad.set_data(&setting);
        Ok(())
    }

    fn control_table(
        &self,
        device: &mut (impl Device + ?Sized),
        mad: &mut Mad,
    ) -> Result<(), Status> {
        self.slows_its_own_flows()?;
        let capacity = allowed(congestion::control_table(&self.support.info))?;
        valid(mad.header.modifier() < self.support.info.control_table_cap().into())?;
        let index = mad.header.modifier() as u8;
        let mut first = supported(device.control_table(self.port, 0))?;
        if self.is_set {
            let wanted: ControlTableBlock = mad.data();
            valid(wanted.limit() < capacity)?;
            first.set_limit(wanted.limit());
            sound(device)?.set_control_table(self.port, 0, &first);
            sound(device)?.set_control_table(self.port, index, &wanted);
        }
        let mut block = supported(device.control_table(self.port, index))?;
        block.set_limit(first.limit());
        mad.set_data(&block);
        Ok(())
    }
}
