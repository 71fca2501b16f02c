//! Checking a firmware image, and decoding its logs.

use std::io::Read;
use std::path::Path;
use std::{fs, iter};

use defmt_decoder::Table;
use madcap_board::{ADAPTER_SYMBOL, SYMBOL};
use madcap_core::wire::NodeInfo;
use object::{Architecture, Object};

use super::FirmwareError;

const LARGEST: u64 = 64 << 20;

const BUILD: &str = "cargo build --release -p madcap-board --target thumbv7em-none-eabi";

pub struct Image {
    table: Table,
    is_adapter: bool,
}

impl Image {
    pub fn load(path: &Path) -> Result<Self, FirmwareError> {
        let mut bytes = Vec::new();
        fs::File::open(path)
            .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
            .map_err(|error| FirmwareError::file(path, error))?;
        if bytes.len() as u64 > LARGEST {
            return Err(FirmwareError::file(path, "the file is larger than the limit of 64 MiB"));
        }
        let wrong = |cause: &str| {
            FirmwareError::file(path, format!("{cause}; build the firmware with `{BUILD}`"))
        };
        let elf =
            object::File::parse(&*bytes).map_err(|_| wrong("this is not a whole ELF image"))?;
        if elf.architecture() != Architecture::Arm {
            return Err(wrong(&format!(
                "this program is for {:?}, not for a Cortex-M4",
                elf.architecture()
            )));
        }
        if elf.symbol_by_name(SYMBOL).is_none() {
            return Err(wrong(
                "this image is stripped, or is not the madcap-board of this release",
            ));
        }
        let table = Table::parse(&bytes).map_err(|error| wrong(&error.to_string()))?;
        let table = table.ok_or_else(|| wrong("this image has no defmt table"))?;
        Ok(Self { table, is_adapter: elf.symbol_by_name(ADAPTER_SYMBOL).is_some() })
    }

    pub fn check_fits(&self, node: &NodeInfo) -> Result<(), &'static str> {
        match (self.is_adapter, node.is_switch()) {
            (false, false) => Err(
                "this is a switch's image, and the node is not a switch; an adapter's is madcap-board-adapter",
            ),
            (true, true) => Err(
                "this is an adapter's image, and the node is a switch; a switch's is madcap-board",
            ),
            (true, false) if node.port_count() > 2 => {
                Err("this image has two ports at most, and the node has more")
            }
            _ => Ok(()),
        }
    }

    pub fn decode(&self, frames: &[u8]) -> Vec<String> {
        let mut decoder = self.table.new_stream_decoder();
        decoder.received(frames);
        iter::from_fn(|| {
            let frame = decoder.decode().ok()?;
            let level = frame.level().map_or("log", |level| level.as_str());
            Some(format!(
                "{level}: {}",
                frame.display_message().to_string().replace(char::is_control, " ")
            ))
        })
        .collect()
    }
}
