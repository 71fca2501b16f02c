//! The switch's EEPROM record, on a part that can lose its power.

use std::convert::Infallible;
use std::time::Duration;

use embedded_hal::digital::{self, OutputPin};
use embedded_hal::i2c::{self, ErrorKind, I2c, Operation};
use madcap_core::agent::{
    Action, Arrival, Change, CongestionAgent, Discard, PerformanceAgent, SubnetAgent,
};
use madcap_core::wire::*;
use madcap_switch::{Boot, Chip, Guids, Switch};

const VERSION_1: &[u8; 256] = include_bytes!("../../data/eeprom-version-1.bin");

#[derive(Default)]
struct Registers {
    node: NodeInfo,
    description: NodeDescription,
    port: PortInfo,
    cc_key: CongestionKeyInfo,
}

impl SubnetAgent for Registers {
    fn node_info(&self, _: PortNumber) -> NodeInfo {
        let mut node = self.node;
        node.set_node_type(NodeType::SWITCH);
        node.set_port_count(1);
        node
    }
    fn node_description(&self) -> NodeDescription {
        self.description
    }
    fn set_node_description(&mut self, description: &NodeDescription) {
        self.description = *description;
    }
    fn port_info(&self, _: PortNumber) -> PortInfo {
        self.port
    }
    fn set_port_info(&mut self, _: PortNumber, info: &PortInfo) {
        self.port = *info;
    }
    fn switch_info(&self) -> Option<SwitchInfo> {
        Some(SwitchInfo::default())
    }
}

impl PerformanceAgent for Registers {}

impl CongestionAgent for Registers {
    fn cc_key(&self, _: PortNumber) -> Option<CongestionKeyInfo> {
        Some(self.cc_key)
    }
    fn set_cc_key(&mut self, _: PortNumber, key: &CongestionKeyInfo) {
        self.cc_key = *key;
    }
}

impl Chip for Registers {
    fn set_guids(&mut self, guids: Guids) {
        self.node.set_node_guid(guids.node);
        self.node.set_port_guid(guids.port);
        self.node.set_system_image_guid(guids.system);
    }
}

/// Like a real part, it wraps within a page, and is busy after each write.
struct Part {
    bytes: [u8; 256],
    /// How many more bytes it stores. The next one is garbled, and then it is dead.
    power: Option<usize>,
    is_busy: bool,
}

impl i2c::ErrorType for Part {
    type Error = ErrorKind;
}

impl I2c for Part {
    fn transaction(
        &mut self,
        address: u8,
        operations: &mut [Operation<'_>],
    ) -> Result<(), ErrorKind> {
        if address != 0x50 || self.power.is_none() || std::mem::take(&mut self.is_busy) {
            return Err(ErrorKind::Other);
        }
        match operations {
            [Operation::Write([0, start]), Operation::Read(buffer)] => {
                buffer.copy_from_slice(&self.bytes[(*start).into()..][..buffer.len()])
            }
            [Operation::Write([0, start]), Operation::Write(data)] => {
                for (offset, byte) in (0..).zip(*data) {
                    let place =
                        &mut self.bytes[usize::from(start & !31 | start.wrapping_add(offset) & 31)];
                    self.power = self.power.ok_or(ErrorKind::Other)?.checked_sub(1);
                    *place = if self.power.is_some() { *byte } else { !byte };
                }
                self.is_busy = true;
            }
            _ => panic!("a 24C32 has no such transaction"),
        }
        Ok(())
    }
}

struct Led(bool);

impl digital::ErrorType for Led {
    type Error = Infallible;
}

impl OutputPin for Led {
    fn set_low(&mut self) -> Result<(), Infallible> {
        self.0 = false;
        Ok(())
    }
    fn set_high(&mut self) -> Result<(), Infallible> {
        self.0 = true;
        Ok(())
    }
}

fn boot(bytes: [u8; 256], power: usize) -> Switch<Registers, Part, Led> {
    let chip = Registers { description: NodeDescription::new(b"default"), ..Registers::default() };
    Switch::boot(chip, Part { bytes, power: Some(power), is_busy: false }, Led(true))
}

fn renamed(bytes: [u8; 256], name: &str, power: usize) -> [u8; 256] {
    let mut switch = boot(bytes, power);
    switch.report(Change::Description(NodeDescription::new(name.as_bytes())));
    switch.release().1.bytes
}

#[test]
fn power_lost_at_any_byte_leaves_the_old_record_or_the_new() {
    let (mut bytes, mut old) = ([0xFF; 256], "default");
    for new in ["first", "second", "third", "fourth"] {
        for power in 0..=128 {
            let found = boot(renamed(bytes, new, power), 0).chip().description;
            assert_eq!(
                found,
                NodeDescription::new(if power < 128 { old } else { new }.as_bytes()),
                "{new} at byte {power}"
            );
        }
        // A second loss of power must not spoil the record that the first one left.
        assert_eq!(
            boot(renamed(renamed(bytes, new, 50), new, 90), 0).chip().description,
            NodeDescription::new(old.as_bytes())
        );
        (bytes, old) = (renamed(bytes, new, usize::MAX), new);
    }
}

#[test]
fn guids_given_at_the_factory_outlast_a_restart() {
    let mut switch = boot([0xFF; 256], usize::MAX);
    switch.set_guids(Guids { node: Guid(0x21), port: Guid(0x22), system: Guid(0x23) });
    let node = boot(switch.release().1.bytes, 0).chip().node;
    assert_eq!(
        [node.node_guid(), node.port_guid(), node.system_image_guid()],
        [0x21, 0x22, 0x23].map(Guid)
    );
}

#[test]
fn a_version_1_record_opens_whole() {
    let switch = boot(*VERSION_1, 0);
    let Registers { node, description, port, cc_key } = switch.chip();
    assert_eq!(switch.booted(), Boot::FromRecord);
    assert_eq!(
        [node.node_guid(), node.port_guid(), node.system_image_guid()],
        [0x11, 0x12, 0x13].map(|low| Guid(2 << 56 | low))
    );
    assert_eq!(*description, NodeDescription::new(b"frozen switch"));
    assert_eq!(
        (port.m_key().0, port.m_key_lease_period(), port.m_key_protect_bits()),
        (0xA1A2, 60, 2)
    );
    assert_eq!(
        (cc_key.cc_key().0, cc_key.lease_period(), cc_key.is_protected()),
        (0xC1C2, 30, true)
    );
}

#[test]
fn a_blank_or_corrupt_part_boots_with_defaults_and_says_so() {
    assert_eq!(boot([0xFF; 256], 0).booted(), Boot::Blank);
    for bit in 128 * 8..256 * 8 {
        let mut bytes = *VERSION_1;
        bytes[bit / 8] ^= 1 << (bit % 8);
        let switch = boot(bytes, 0);
        assert_eq!(
            (switch.booted(), switch.chip().description),
            (Boot::Corrupt, NodeDescription::new(b"default"))
        );
    }
    let dead = Part { bytes: *VERSION_1, power: None, is_busy: false };
    assert_eq!(
        Switch::<_, _, _>::boot(Registers::default(), dead, Led(true)).booted(),
        Boot::Unreadable
    );
}

#[test]
fn a_set_stores_the_key_and_lights_the_led_and_drops_are_counted() {
    let mut switch = boot([0xFF; 256], usize::MAX);
    let mut info = PortInfo::default();
    info.set_lid(Lid(5));
    info.set_m_key(Key(9));
    let mut set = Mad::request(Class::SUBNET, Method::SET, PortInfo::ID, 0);
    set.set_data(&info);
    let arrival = Arrival::new(PortNumber(1), Lid(1), Duration::ZERO);
    assert_eq!(switch.receive(arrival, &mut set.clone()), Action::Reply);
    assert_eq!(switch.receive(arrival, &mut set), Action::Discard(Discard::BadKey));
    assert_eq!([Discard::BadKey, Discard::BadRoute].map(|reason| switch.drops(reason)), [1, 0]);

    let (_, part, led) = switch.release();
    assert!(led.0);
    let (chip, _, led) = boot(part.bytes, 0).release();
    assert_eq!((chip.port.m_key().0, chip.port.lid(), led.0), (9, Lid(0), false));
}
