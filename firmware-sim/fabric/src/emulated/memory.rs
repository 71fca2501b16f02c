//! Copying the chip's state to and from the memory that the board shares.

use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use madcap_board::{
    AdapterPort, ChipRegisters, Mailbox, PortRegisters, SIZE, Shared, adapter_table_place,
    table_place,
};
use madcap_core::agent::{PerformanceAgent, SubnetAgent};
use madcap_core::wire::{Block, Counter, LinearBlock, MulticastBlock, PhysicalState, PortNumber};
use tempfile::{NamedTempFile, TempPath};
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use crate::hardware::Hardware;

const CHIP: u64 = offset_of!(Shared, chip) as u64;
const PORTS: u64 = offset_of!(Shared, ports) as u64;
const ADAPTER_PORTS: u64 = offset_of!(Shared, adapter_ports) as u64;
const TABLES: u64 = offset_of!(Shared, tables) as u64;

pub struct Memory(File);

impl Memory {
    /// Also returns the name by which QEMU can open it, which goes when it is dropped.
    pub fn create() -> io::Result<(Self, TempPath)> {
        let (file, path) = NamedTempFile::new()?.into_parts();
        file.set_len(SIZE as u64)?;
        Ok((Self(file), path))
    }

    fn read<T: FromBytes + IntoBytes>(&self, offset: u64) -> io::Result<T> {
        let mut value = T::new_zeroed();
        self.0.read_exact_at(value.as_mut_bytes(), offset).map(|()| value)
    }

    pub fn read_mailbox(&self) -> io::Result<Mailbox> {
        self.read(offset_of!(Shared, mailbox) as u64)
    }

    pub fn write_mailbox(&self, mailbox: &Mailbox) -> io::Result<()> {
        self.0.write_all_at(mailbox.as_bytes(), offset_of!(Shared, mailbox) as u64)
    }

    pub fn write_registers(&self, hardware: &Hardware) -> io::Result<()> {
        let support = hardware.congestion_support.unwrap_or_default();
        let congestion = hardware.congestion(PortNumber::MANAGEMENT);
        let chip = ChipRegisters {
            node: hardware.node_info(PortNumber::MANAGEMENT),
            description: hardware.description,
            switch: hardware.switch_info,
            performance: hardware.performance.unwrap_or_default(),
            congestion: support.class,
            congestion_info: support.info,
            ports_per_block: support.block_size.ports(),
            cc_key: congestion.key,
            switch_congestion: congestion.switch,
            port0_congestion: congestion.adapter,
            control_table: congestion.table,
            log: congestion.switch_log,
        };
        let port = |number| PortRegisters {
            info: hardware.port(number).info,
            extended: hardware.port_info_extended(number).unwrap_or_default(),
            vendor: hardware.port(number).vendor_info,
            congestion: hardware.port(number).congestion,
            counters: std::array::from_fn(|index| {
                hardware.counter(number, Counter::INFINIBAND[index]).into()
            }),
            clear: 0.into(),
            restart: 0,
        };
        let adapter_port = |number| {
            let congestion = hardware.congestion(number);
            AdapterPort {
                guid: hardware.port(number).guid.0.into(),
                cc_key: congestion.key,
                congestion: congestion.adapter,
                control_table: congestion.table,
                log: congestion.adapter_log,
            }
        };
        let adapter_ports: Vec<_> = adapter_ports(hardware).map(adapter_port).collect();
        self.0.write_all_at(adapter_ports.as_bytes(), ADAPTER_PORTS)?;
        self.0.write_all_at(chip.as_bytes(), CHIP)?;
        self.0.write_all_at(ports(hardware).map(port).collect::<Vec<_>>().as_bytes(), PORTS)
    }

    pub fn read_registers(&self, hardware: &mut Hardware) -> io::Result<()> {
        let chip: ChipRegisters = self.read(CHIP)?;
        hardware.node.set_node_guid(chip.node.node_guid());
        hardware.node.set_system_image_guid(chip.node.system_image_guid());
        hardware.port_mut(PortNumber::MANAGEMENT).guid = chip.node.port_guid();
        (hardware.description, hardware.switch_info) = (chip.description, chip.switch);
        let congestion = hardware.congestion_mut(PortNumber::MANAGEMENT);
        (congestion.key, congestion.switch) = (chip.cc_key, chip.switch_congestion);
        (congestion.adapter, congestion.table) = (chip.port0_congestion, chip.control_table);
        congestion.switch_log = chip.log;

        for (number, port) in
            adapter_ports(hardware).zip(self.read::<[AdapterPort; 2]>(ADAPTER_PORTS)?)
        {
            let congestion = hardware.congestion_mut(number);
            (congestion.key, congestion.adapter) = (port.cc_key, port.congestion);
            (congestion.table, congestion.adapter_log) = (port.control_table, port.log);
        }

        let mut all: Vec<_> = ports(hardware).map(|_| PortRegisters::new_zeroed()).collect();
        self.0.read_exact_at(all.as_mut_bytes(), PORTS)?;
        for (number, registers) in ports(hardware).zip(all) {
            let port = hardware.port_mut(number);
            (port.info, port.vendor_info) = (registers.info, registers.vendor);
            port.congestion = registers.congestion;
            for &counter in
                Counter::INFINIBAND.iter().filter(|&&it| registers.clear.get() >> it as u8 & 1 != 0)
            {
                hardware.clear_counter(number, counter);
            }
            if registers.restart != 0 {
                hardware.restarts.push((number, PhysicalState(registers.restart)));
            }
        }
        Ok(())
    }

    pub fn write_tables(&self, hardware: &Hardware) -> io::Result<()> {
        let mut tables = Vec::new();
        for block in blocks(hardware) {
            let place = place_of(block, hardware);
            if let Some((place, data)) = place.zip(hardware.block(block)) {
                tables.resize(place.end.max(tables.len()), 0);
                tables[place.clone()].copy_from_slice(&data[..place.len()]);
            }
        }
        self.0.write_all_at(&tables, TABLES)
    }

    pub fn read_block(&self, block: Block, hardware: &mut Hardware) -> io::Result<()> {
        let place = place_of(block, hardware);
        if let Some(place) = place.filter(|_| blocks(hardware).any(|it| it == block)) {
            let mut data = [0; 64];
            self.0.read_exact_at(&mut data[..place.len()], TABLES + place.start as u64)?;
            hardware.set_block(block, &data);
        }
        Ok(())
    }
}

fn ports(hardware: &Hardware) -> impl Iterator<Item = PortNumber> + Clone + use<> {
    (0..=hardware.node.port_count()).map(PortNumber)
}

fn adapter_ports(hardware: &Hardware) -> impl Iterator<Item = PortNumber> + use<> {
    ports(hardware).skip(1).take(if hardware.is_switch() { 0 } else { 2 })
}

fn place_of(block: Block, hardware: &Hardware) -> Option<Range<usize>> {
    if hardware.is_switch() {
        table_place(block, hardware.node.port_count())
    } else {
        adapter_table_place(block)
    }
}

/// Every block of every table.
fn blocks(hardware: &Hardware) -> impl Iterator<Item = Block> + use<> {
    let of_adapter = adapter_ports(hardware).flat_map(|port| {
        let guids = (0..32).map(move |index| Block::Guids { port, index });
        let p_keys = (0..64).map(move |index| Block::PKeys { port, index });
        let arbitration = (1..=4).map(move |part| Block::VlArbitration { port, part });
        guids.chain(p_keys).chain(arbitration).chain([Block::SlToVl { input: port, output: port }])
    });
    of_adapter.chain(hardware.is_switch().then(|| switch_blocks(hardware)).into_iter().flatten())
}

fn switch_blocks(hardware: &Hardware) -> impl Iterator<Item = Block> + use<> {
    let (switch, ports) = (hardware.switch_info, ports(hardware));
    let linear = (0..switch.linear_fdb_cap().div_ceil(LinearBlock::LEN as u16))
        .map(|index| Block::Linear { index });
    let positions = 0..=MulticastBlock::locate(PortNumber(hardware.node.port_count())).0;
    let multicast = (0..switch.multicast_fdb_cap().div_ceil(MulticastBlock::LEN as u16)).flat_map(
        move |index| positions.clone().map(move |position| Block::Multicast { index, position }),
    );
    let of_ports = ports.clone().flat_map(move |port| {
        let arbitration = (1..=4).map(move |part| Block::VlArbitration { port, part });
        let lanes = ports.clone().map(move |input| Block::SlToVl { input, output: port });
        arbitration.chain(lanes).chain([Block::PKeys { port, index: 0 }])
    });
    linear
        .chain(multicast)
        .chain(of_ports)
        .chain([Block::Guids { port: PortNumber::MANAGEMENT, index: 0 }])
}
