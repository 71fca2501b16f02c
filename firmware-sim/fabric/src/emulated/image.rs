//! Checking a firmware image, and decoding its logs.

use std::path::Path;
use std::{fs, iter};

use defmt_decoder::Table;
use madcap_board::SYMBOL;
use object::{Architecture, Object};

use super::FirmwareError;

const BUILD: &str = "cargo build --release -p madcap-board --target thumbv7em-none-eabi";

pub struct Image(Table);

impl Image {
    pub fn load(path: &Path) -> Result<Self, FirmwareError> {
        let bytes = fs::read(path).map_err(|error| FirmwareError::file(path, error))?;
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
        table.map(Self).ok_or_else(|| wrong("this image has no defmt table"))
    }

    pub fn decode(&self, frames: &[u8]) -> Vec<String> {
        let mut decoder = self.0.new_stream_decoder();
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
