//! Through the C interface, with its field access and PCIe verdicts.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use madcap_c::*;
use madcap_core::wire::{Mad, PortInfo, PortNumber};
use zerocopy::{FromBytes, IntoBytes};

use crate::chip::Chip;
use crate::{Step, each_step};

pub fn run(chip: &Chip, steps: &[Step]) {
    let context = ptr::from_ref(chip).cast_mut().cast();
    let device =
        &madcap_device { context, read: Some(read), write: Some(write), custom: Some(custom) };
    let mut memory = MaybeUninit::uninit();
    let agents = memory.as_mut_ptr();
    // SAFETY: each pointer here and below is to memory of the size that the header asks for.
    unsafe { madcap_agents_init(agents, chip.node.governing_port(PortNumber(1)).0) };
    each_step(chip, steps, |step| {
        let (mut mad, microseconds) = (step.mad.clone(), step.arrival().time.as_micros() as u64);
        let bytes = mad.as_mut_bytes().as_mut_ptr();
        let arrival =
            madcap_arrival { microseconds, source: 1, port: step.port, ..Default::default() };
        let space = madcap_pci_space { context: bytes.cast(), read: Some(register) };
        // SAFETY: as above.
        unsafe {
            match step.call % 10 {
                0..4 => _ = madcap_respond(agents, device, &arrival, bytes),
                4 => _ = madcap_originate(agents, device, microseconds, bytes),
                5 => _ = madcap_poll(agents, device, madcap_next_deadline(agents), bytes),
                6 => _ = madcap_report_link(agents, device),
                7 => _ = madcap_report_name(agents, device, bytes),
                8 => {
                    madcap_pcie_judge(&space, Some(&space), &mut Default::default());
                    madcap_pcie_follow_atomics(&space, &space, 1, &mut Default::default());
                }
                _ => {
                    let (field, value, size) = (
                        step.mad.header.modifier(),
                        step.mad.header.transaction_id(),
                        step.port.into(),
                    );
                    assert!(
                        !madcap_set(bytes, size, field, value)
                            || madcap_get(bytes, size, field) == value
                    );
                    return None;
                }
            }
        }
        (mad.header.method().is_response() && !step.mad.header.method().is_response())
            .then(|| mad.header.status())
    });
}

fn port_of(item: madcap_item) -> Option<PortNumber> {
    // The agents look for a group's counters on port 1, which a node without ports lacks.
    (item.kind == MADCAP_ITEM_PORT_INFO
        || (item.port != 0 && item.kind != MADCAP_ITEM_GROUP_COUNTER))
        .then_some(PortNumber(item.port))
}

unsafe extern "C" fn read(
    context: *mut c_void,
    item: madcap_item,
    data: *mut u8,
    size: usize,
) -> madcap_result {
    // SAFETY: the context is the chip, and the library lends the bytes.
    let (chip, data) = unsafe { (&*context.cast::<Chip>(), slice::from_raw_parts_mut(data, size)) };
    match item.kind {
        MADCAP_ITEM_NODE_INFO => data.copy_from_slice(chip.node.as_bytes()),
        MADCAP_ITEM_NOTICE => chip.fill(data),
        MADCAP_ITEM_SWITCH_INFO if !chip.node.is_switch() => return MADCAP_ABSENT,
        _ if !chip.access(port_of(item)) => return MADCAP_BUSY,
        MADCAP_ITEM_PORT_INFO => data.copy_from_slice(chip.port.get().as_bytes()),
        _ => chip.fill(data),
    }
    MADCAP_OK
}

unsafe extern "C" fn write(
    context: *mut c_void,
    item: madcap_item,
    data: *const u8,
    size: usize,
) -> madcap_result {
    // SAFETY: as for a read.
    let (chip, data) = unsafe { (&*context.cast::<Chip>(), slice::from_raw_parts(data, size)) };
    if !chip.write(port_of(item)) {
        return MADCAP_FAILED;
    }
    if item.kind == MADCAP_ITEM_PORT_INFO {
        chip.port.set(PortInfo::read_from_bytes(data).expect("a whole PortInfo"));
    }
    MADCAP_OK
}

unsafe extern "C" fn custom(
    context: *mut c_void,
    request: *const u8,
    data: *mut u8,
    size: usize,
) -> i32 {
    // SAFETY: as for a read.
    let (chip, request, data) = unsafe {
        (&*context.cast::<Chip>(), &*request.cast::<Mad>(), slice::from_raw_parts_mut(data, size))
    };
    chip.check_key(request);
    chip.fill(data);
    request.header.modifier() as i32
}

/// The MAD's bytes stand for each quarter-kilobyte of a configuration space.
unsafe extern "C" fn register(context: *mut c_void, offset: u16, value: *mut u32) -> madcap_result {
    assert!(offset.is_multiple_of(4) && offset < 4096);
    // SAFETY: the context is a whole MAD, and the library lends the value.
    unsafe {
        value.write(context.cast::<u32>().add(usize::from(offset) % 256 / 4).read_unaligned())
    };
    MADCAP_OK
}
