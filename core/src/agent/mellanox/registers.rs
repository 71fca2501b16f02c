//! Filling in the register that a request names.

use zerocopy::{FromBytes, IntoBytes};

use super::{ModuleError, VendorAgent};
use crate::agent::{allowed, valid};
use crate::module::{BUS_ADDRESS, Memory};
use crate::policy::mellanox;
use crate::wire::mellanox::{
    AccessHeader, Advice, FanSpeed, Histogram, LaneMap, LinkDown, LinkOperation, LinkStatistics,
    ModuleAccess, ModuleInfo, PageSelect, PortNumbering, Register, RegisterId, Sensor,
};
use crate::wire::{Layout, PortNumber, Status};

/// No register here is longer than two blocks.
type Buffer = [u8; 2 * AccessHeader::BLOCK_SIZE];

/// Turns the data of a request into that of its reply.
pub fn read(
    device: &mut (impl VendorAgent + ?Sized),
    arrival: PortNumber,
    modifier: u32,
    data: &mut [u8],
) -> Result<(), Status> {
    allowed(mellanox::registers(&device.general_info()))?;
    let id = RegisterId(modifier.try_into().or(Err(Status::UNKNOWN_REGISTER))?);
    let (header, block) = AccessHeader::mut_from_prefix(data).or(Err(Status::BAD_VALUE))?;
    let mut whole: Buffer = [0; _];
    copy(block, &mut whole);
    fill(device, arrival, id, &mut whole)?;
    let wanted = whole.chunks(AccessHeader::BLOCK_SIZE).nth(header.block().into());
    copy(wanted.ok_or(Status::BAD_VALUE)?, block);
    Ok(())
}

fn copy(from: &[u8], to: &mut [u8]) {
    to.iter_mut().zip(from).for_each(|(place, byte)| *place = *byte);
}

fn indexes<R: Layout>(whole: &Buffer) -> R {
    R::read_from_prefix(whole).map_or_else(|_| R::new_zeroed(), |it| it.0)
}

/// Puts a register into the buffer, or a page behind its indexes.
fn put<R: Register>(whole: &mut Buffer, register: Option<R>) -> Result<(), Status> {
    let (start, refusal) = match R::PAGE {
        Some(_) => (size_of::<PageSelect>(), Status::BAD_VALUE),
        None => (0, Status::UNKNOWN_REGISTER),
    };
    let place = whole.get_mut(start..).unwrap_or_default();
    place.fill(0);
    copy(register.ok_or(refusal)?.as_bytes(), place);
    Ok(())
}

fn fill(
    device: &mut (impl VendorAgent + ?Sized),
    arrival: PortNumber,
    id: RegisterId,
    whole: &mut Buffer,
) -> Result<(), Status> {
    match id {
        RegisterId::MGIR => {
            whole.fill(0);
            copy(device.general_info().as_bytes().get(..128).unwrap_or_default(), whole);
            device.other_register(id, whole).or(Ok(()))
        }
        RegisterId::MSGI => put(whole, device.system_info()),
        RegisterId::MFCR => put(whole, device.fans().map(|it| it.0)),
        RegisterId::FORE => put(whole, device.fans().map(|it| it.1)),
        RegisterId::MPEIN => put(whole, device.pcie()),
        RegisterId::MTMP => {
            let index = indexes::<Sensor>(whole).index();
            let mut sensor = device.sensor(index).ok_or(Status::BAD_VALUE)?;
            sensor.set_index(index);
            put(whole, Some(sensor))
        }
        RegisterId::MFSM => {
            let mut fan: FanSpeed = indexes(whole);
            fan.set_rpm(device.fan_rpm(fan.tachometer()).ok_or(Status::BAD_VALUE)?);
            put(whole, Some(fan))
        }
        RegisterId::MCIA => {
            let access = module_bytes(device, indexes(whole))?;
            put(whole, Some(access))
        }
        RegisterId::PLIB
        | RegisterId::PMLP
        | RegisterId::PPHCR
        | RegisterId::PDDR
        | RegisterId::PPCNT => of_port(device, arrival, id, whole),
        _ => device.other_register(id, whole),
    }
}

fn module_bytes(
    device: &mut (impl VendorAgent + ?Sized),
    mut access: ModuleAccess,
) -> Result<ModuleAccess, Status> {
    valid(access.bus_address() == BUS_ADDRESS && access.bank() == 0)?;
    let (span, mut data) = (access.span().ok_or(Status::BAD_VALUE)?, [0; 128]);
    let bytes = data.get_mut(..span.length().into()).unwrap_or_default();
    let result = device.read_module(access.module(), span, bytes);
    access.set_data(if result.is_ok() { data } else { [0; 128] });
    access.set_status(match result {
        Ok(()) => 0,
        Err(ModuleError::Absent) => ModuleAccess::ABSENT,
        Err(ModuleError::Bus) => ModuleAccess::BUS_ERROR,
    });
    Ok(access)
}

fn of_port(
    device: &mut (impl VendorAgent + ?Sized),
    arrival: PortNumber,
    id: RegisterId,
    whole: &mut Buffer,
) -> Result<(), Status> {
    let select: PageSelect = indexes(whole);
    let port = match (select.numbering(), select.plane_of(id)) {
        (0, None) => device.port_of(select.local_port()),
        (0, Some(plane)) => device.port_of_plane(select.local_port(), plane),
        (1, None) => select.local_port().0.try_into().ok().map(PortNumber),
        _ => return device.other_register(id, whole),
    };
    let node = device.node_info(arrival);
    let port = port.filter(|&port| port != PortNumber::MANAGEMENT && node.has_port(port));
    if id == RegisterId::PLIB {
        let mut numbering: PortNumbering = indexes(whole);
        numbering.set_port(port.map_or(0, |port| port.0.into()));
        return put(whole, Some(numbering));
    }
    let port = port.ok_or(Status::BAD_VALUE)?;
    match (id, select.page_of(id)) {
        (RegisterId::PMLP, _) => {
            let mut map: LaneMap = indexes(whole);
            let cage = device.cage(port).ok_or(Status::BAD_VALUE)?;
            map.set_lanes(cage.module, cage.first_lane, cage.lanes);
            put(whole, Some(map))
        }
        (RegisterId::PPHCR, _) => {
            put(whole, device.histogram(port).map(|it| it.0))?;
            // The bytes that name the port.
            copy(
                select.as_bytes().get(1..3).unwrap_or_default(),
                whole.get_mut(1..).unwrap_or_default(),
            );
            Ok(())
        }
        // Only the device could clear them, and a reply would say that it had.
        (RegisterId::PPCNT, _) if select.clears() => device.other_register(id, whole),
        (RegisterId::PPCNT, LinkStatistics::PAGE) => put(whole, device.link_statistics(port)),
        (RegisterId::PPCNT, Histogram::PAGE) => put(whole, device.histogram(port).map(|it| it.1)),
        (RegisterId::PDDR, LinkOperation::PAGE) => put(whole, device.link_operation(port)),
        (RegisterId::PDDR, Advice::PAGE) => put(whole, device.advice(port)),
        (RegisterId::PDDR, LinkDown::PAGE) => put(whole, device.link_down(port)),
        (RegisterId::PDDR, ModuleInfo::PAGE) => {
            let mut info = module_info(device, port)?;
            if select.power_unit() == 0 {
                in_whole_dbm(&mut info);
            }
            put(whole, Some(info))
        }
        _ => device.other_register(id, whole),
    }
}

fn module_info(
    device: &mut (impl VendorAgent + ?Sized),
    port: PortNumber,
) -> Result<ModuleInfo, Status> {
    let cage = device.cage(port).ok_or(Status::BAD_VALUE)?;
    match Memory::read(|span, bytes| device.read_module(cage.module, span, bytes)) {
        Ok(memory) => Ok(memory.decode().map(|it| ModuleInfo::new(Some(&it))).unwrap_or_default()),
        Err(ModuleError::Absent) => Ok(ModuleInfo::new(None)),
        Err(ModuleError::Bus) => Err(Status::BAD_VALUE),
    }
}

/// For a requester that does not ask for microwatts.
fn in_whole_dbm(info: &mut ModuleInfo) {
    fn convert<const N: usize>(mut bytes: [u8; N]) -> [u8; N] {
        for word in bytes.as_chunks_mut().0 {
            // Each step is one decibel, from half a one above -30 dBm, in nanowatts.
            let steps = core::iter::successors(Some(1122_u64), |it| {
                it.checked_mul(125_893).map(|it| it / 100_000)
            });
            let nanowatts = u64::from(u16::from_be_bytes(*word)).saturating_mul(1000);
            let decibels = steps.take_while(|&step| step <= nanowatts).count() as i16;
            *word = decibels.saturating_sub(30).to_be_bytes();
        }
        bytes
    }
    info.set_rx_power(convert(info.rx_power()));
    info.set_tx_power(convert(info.tx_power()));
    info.set_rx_limits(convert(info.rx_limits()));
    info.set_tx_limits(convert(info.tx_limits()));
}
