//! A device in C, behind the core's traits.

use core::cell::Cell;
use core::ffi::c_void;

use madcap_core::agent::{
    CongestionAgent, CongestionSupport, CustomAnswer, CustomRequest, Fault, PerformanceAgent,
    SubnetAgent,
};
use madcap_core::policy::congestion::BlockSize;
use madcap_core::wire::*;
use zerocopy::big_endian::U64;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::items::*;

/// How a read or a write went: MADCAP_OK, or one of the three after it.
pub type madcap_result = u8;
/// Done.
pub const MADCAP_OK: madcap_result = 0;
/// The device has no such thing. A Get of it is answered with "unsupported".
pub const MADCAP_ABSENT: madcap_result = 1;
/// It may work soon. The request gets the status "busy", and nothing more is written for it.
pub const MADCAP_BUSY: madcap_result = 2;
/// It did not work. The request gets the status 0x1C, and nothing more is written for it.
pub const MADCAP_FAILED: madcap_result = 3;

/// From `custom`: the request is not the device's either.
pub const MADCAP_UNCLAIMED: i32 = -1;
/// From `custom`: send no reply.
pub const MADCAP_SILENT: i32 = -2;
/// From `custom`: reply with success. Any other MAD status may be returned too.
pub const MADCAP_STATUS_OK: i32 = 0;
/// From `custom`: reply "busy".
pub const MADCAP_STATUS_BUSY: i32 = 0x01;
/// From `custom`: reply that the method and attribute are not supported together.
pub const MADCAP_STATUS_UNSUPPORTED: i32 = 0x0C;
/// From `custom`: reply that a value or the modifier is invalid, or that the device has failed.
pub const MADCAP_STATUS_INVALID: i32 = 0x1C;

/// What a device lends to its agents. They check each request first, so a function gets only ports and
/// blocks that the device advertises, and values that are legal.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct madcap_device {
    /// Yours. It is passed to each function.
    pub context: *mut c_void,
    /// Fills in `data`, which comes as `size` zeros.
    pub read: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            item: madcap_item,
            data: *mut u8,
            size: usize,
        ) -> madcap_result,
    >,
    /// Stores `data`.
    pub write: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            item: madcap_item,
            data: *const u8,
            size: usize,
        ) -> madcap_result,
    >,
    /// May be NULL. Answers an attribute or a class that the agents do not know; an SMP gets here only
    /// once it has passed the M_Key check. `request` is all 256 bytes. `data` is its attribute, which
    /// you turn into that of the reply. Returns MADCAP_STATUS_*, MADCAP_UNCLAIMED or MADCAP_SILENT, and
    /// never a madcap_result.
    pub custom: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            request: *const u8,
            data: *mut u8,
            size: usize,
        ) -> i32,
    >,
}

/// A device, for the length of one call.
pub(crate) struct Registers<'a> {
    device: &'a madcap_device,
    fault: Cell<Option<Fault>>,
}

impl<'a> Registers<'a> {
    pub(crate) const fn of(device: &'a madcap_device) -> Self {
        Self { device, fault: Cell::new(None) }
    }

    /// Notes the first fault, and returns whether all went well.
    fn heed(&self, result: madcap_result, is_required: bool) -> bool {
        let fault = match result {
            MADCAP_OK => None,
            MADCAP_ABSENT if !is_required => None,
            MADCAP_BUSY => Some(Fault::Busy),
            _ => Some(Fault::Failed),
        };
        self.fault.set(self.fault.get().or(fault));
        result == MADCAP_OK
    }

    fn fill(&self, item: madcap_item, data: &mut [u8], is_required: bool) -> bool {
        // SAFETY: the caller of this library vouches for the function, and the bytes are ours to lend.
        let result = self
            .device
            .read
            .map(|read| unsafe { read(self.device.context, item, data.as_mut_ptr(), data.len()) });
        self.heed(result.unwrap_or(MADCAP_ABSENT), is_required)
    }

    fn read<T: FromBytes + IntoBytes>(&self, item: madcap_item) -> Option<T> {
        let mut value = T::new_zeroed();
        self.fill(item, value.as_mut_bytes(), false).then_some(value)
    }

    fn require<T: FromBytes + IntoBytes>(&self, item: madcap_item) -> T {
        let mut value = T::new_zeroed();
        if !self.fill(item, value.as_mut_bytes(), true) {
            value.as_mut_bytes().fill(0);
        }
        value
    }

    fn write(&self, item: madcap_item, value: &(impl IntoBytes + Immutable)) {
        let data = value.as_bytes();
        // SAFETY: as for a read.
        let result = self
            .device
            .write
            .map(|write| unsafe { write(self.device.context, item, data.as_ptr(), data.len()) });
        self.heed(result.unwrap_or(MADCAP_ABSENT), true);
    }
}

impl SubnetAgent for Registers<'_> {
    fn node_info(&self, port: PortNumber) -> NodeInfo {
        self.require(madcap_item::of_port(MADCAP_ITEM_NODE_INFO, port))
    }

    fn node_description(&self) -> NodeDescription {
        self.require(madcap_item::of_node(MADCAP_ITEM_NODE_DESCRIPTION))
    }

    fn set_node_description(&mut self, value: &NodeDescription) {
        self.write(madcap_item::of_node(MADCAP_ITEM_NODE_DESCRIPTION), value);
    }

    fn port_info(&self, port: PortNumber) -> PortInfo {
        self.require(madcap_item::of_port(MADCAP_ITEM_PORT_INFO, port))
    }

    fn set_port_info(&mut self, port: PortNumber, value: &PortInfo) {
        self.write(madcap_item::of_port(MADCAP_ITEM_PORT_INFO, port), value);
    }

    fn restart_link(&mut self, port: PortNumber, next: PhysicalState) {
        self.write(madcap_item::of_port(MADCAP_ITEM_LINK_RESTART, port), &next.0);
    }

    fn switch_info(&self) -> Option<SwitchInfo> {
        self.read(madcap_item::of_node(MADCAP_ITEM_SWITCH_INFO))
    }

    fn set_switch_info(&mut self, value: &SwitchInfo) {
        self.write(madcap_item::of_node(MADCAP_ITEM_SWITCH_INFO), value);
    }

    fn port_info_extended(&self, port: PortNumber) -> Option<PortInfoExtended> {
        self.read(madcap_item::of_port(MADCAP_ITEM_PORT_INFO_EXTENDED, port))
    }

    fn vendor_port_info(&self, port: PortNumber) -> Option<VendorPortInfo> {
        self.read(madcap_item::of_port(MADCAP_ITEM_VENDOR_PORT_INFO, port))
    }

    fn set_vendor_port_info(&mut self, port: PortNumber, value: &VendorPortInfo) {
        self.write(madcap_item::of_port(MADCAP_ITEM_VENDOR_PORT_INFO, port), value);
    }

    fn block(&self, block: Block) -> Option<[u8; 64]> {
        self.read(madcap_item::of_block(block))
    }

    fn set_block(&mut self, block: Block, data: &[u8; 64]) {
        self.write(madcap_item::of_block(block), data);
    }

    fn answer_custom(&mut self, request: &mut CustomRequest<'_>) -> CustomAnswer {
        let Some(custom) = self.device.custom else { return CustomAnswer::Unclaimed };
        let (whole, data) = (request.mad().clone(), request.bytes());
        // SAFETY: as for a read.
        match unsafe {
            custom(self.device.context, whole.as_bytes().as_ptr(), data.as_mut_ptr(), data.len())
        } {
            MADCAP_SILENT => CustomAnswer::Silent,
            status @ 0..0x8000 => CustomAnswer::Reply(Status(status as u16)),
            _ => CustomAnswer::Unclaimed,
        }
    }

    fn take_notice(&mut self, port: PortNumber) -> Option<Notice> {
        self.read(madcap_item::of_port(MADCAP_ITEM_NOTICE, port))
    }

    fn fault(&self) -> Option<Fault> {
        self.fault.get()
    }

    fn clear_fault(&mut self) {
        self.fault.set(None);
    }
}

impl PerformanceAgent for Registers<'_> {
    fn performance_info(&self) -> Option<ClassPortInfo> {
        cfg!(feature = "performance")
            .then(|| self.read(madcap_item::of_node(MADCAP_ITEM_PERFORMANCE_INFO)))?
    }

    fn counter(&self, port: PortNumber, counter: Counter) -> u64 {
        self.require::<U64>(madcap_item::new(MADCAP_ITEM_COUNTER, port, counter as u16, 0)).get()
    }

    fn clear_counter(&mut self, port: PortNumber, counter: Counter) {
        self.write(madcap_item::new(MADCAP_ITEM_COUNTER, port, counter as u16, 0), &0_u64);
    }

    fn has_counter_group(&self, group: CounterGroup) -> bool {
        self.read::<U64>(group_item(PortNumber(1), group, 0)).is_some()
    }

    fn group_counter(&self, port: PortNumber, group: CounterGroup, place: usize) -> u64 {
        self.require::<U64>(group_item(port, group, place)).get()
    }

    fn clear_group_counter(&mut self, port: PortNumber, group: CounterGroup, place: usize) {
        self.write(group_item(port, group, place), &0_u64);
    }
}

const fn group_item(port: PortNumber, group: CounterGroup, place: usize) -> madcap_item {
    madcap_item::new(MADCAP_ITEM_GROUP_COUNTER, port, group.id().0, place as u16)
}

impl CongestionAgent for Registers<'_> {
    fn congestion_support(&self) -> Option<CongestionSupport> {
        let mut support = cfg!(feature = "congestion").then(CongestionSupport::default)?;
        support.class = self.read(madcap_item::of_node(MADCAP_ITEM_CONGESTION_CLASS_INFO))?;
        support.info = self.require(madcap_item::of_node(MADCAP_ITEM_CONGESTION_INFO));
        let ports = self.read(madcap_item::of_node(MADCAP_ITEM_CONGESTION_BLOCK_PORTS));
        support.block_size = ports.and_then(BlockSize::from_ports).unwrap_or_default();
        Some(support)
    }

    fn cc_key(&self, port: PortNumber) -> Option<CongestionKeyInfo> {
        self.read(madcap_item::of_port(MADCAP_ITEM_CC_KEY, port))
    }

    fn set_cc_key(&mut self, port: PortNumber, value: &CongestionKeyInfo) {
        self.write(madcap_item::of_port(MADCAP_ITEM_CC_KEY, port), value);
    }

    fn switch_congestion(&self) -> Option<SwitchCongestionSetting> {
        self.read(madcap_item::of_node(MADCAP_ITEM_SWITCH_CONGESTION))
    }

    fn set_switch_congestion(&mut self, value: &SwitchCongestionSetting) {
        self.write(madcap_item::of_node(MADCAP_ITEM_SWITCH_CONGESTION), value);
    }

    fn port_congestion(&self, port: PortNumber) -> Option<PortCongestion> {
        self.read(madcap_item::of_port(MADCAP_ITEM_PORT_CONGESTION, port))
    }

    fn set_port_congestion(&mut self, port: PortNumber, value: PortCongestion) {
        self.write(madcap_item::of_port(MADCAP_ITEM_PORT_CONGESTION, port), &value);
    }

    fn adapter_congestion(&self, port: PortNumber) -> Option<AdapterCongestionSetting> {
        self.read(madcap_item::of_port(MADCAP_ITEM_ADAPTER_CONGESTION, port))
    }

    fn set_adapter_congestion(&mut self, port: PortNumber, value: &AdapterCongestionSetting) {
        self.write(madcap_item::of_port(MADCAP_ITEM_ADAPTER_CONGESTION, port), value);
    }

    fn control_table(&self, port: PortNumber, index: u8) -> Option<ControlTableBlock> {
        self.read(madcap_item::new(MADCAP_ITEM_CONTROL_TABLE, port, index.into(), 0))
    }

    fn set_control_table(&mut self, port: PortNumber, index: u8, block: &ControlTableBlock) {
        self.write(madcap_item::new(MADCAP_ITEM_CONTROL_TABLE, port, index.into(), 0), block);
    }

    fn take_switch_log(&mut self) -> Option<SwitchCongestionLog> {
        self.read(madcap_item::of_node(MADCAP_ITEM_SWITCH_LOG))
    }

    fn take_adapter_log(&mut self, port: PortNumber) -> Option<AdapterCongestionLog> {
        self.read(madcap_item::of_port(MADCAP_ITEM_ADAPTER_LOG, port))
    }
}
