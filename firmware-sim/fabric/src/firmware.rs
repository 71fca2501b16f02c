//! Putting a firmware image in the place of a simulated node. It needs the `qemu` feature.

#[cfg(feature = "qemu")]
use {
    crate::emulated::{Emulated, FirmwareError},
    crate::scenario::names,
    std::path::Path,
};

use crate::Fabric;
use crate::device::Device;

impl Fabric {
    /// Runs `image` under QEMU in place of the node called `name`, until the fabric is dropped.
    ///
    /// With an `eeprom_folder`, a switch's EEPROM is a file there, which outlasts the run.
    #[cfg(feature = "qemu")]
    pub fn run_firmware(
        &mut self,
        name: &str,
        image: &Path,
        eeprom_folder: Option<&Path>,
    ) -> Result<(), FirmwareError> {
        let node =
            names::one_port(&self.scenario.topology, name).map_err(FirmwareError::Node)?.node;
        match self.devices[node] {
            Device::Switch(_) | Device::Adapter(_) => {}
            Device::Emulated(_) => {
                return Err(FirmwareError::Node(format!("{name:?} already runs an image")));
            }
            Device::Attached(_) => {
                return Err(FirmwareError::Node(format!("{name:?} is an attached device already")));
            }
        }
        let guid = self.scenario.topology.nodes()[node].guid;
        let eeprom = eeprom_folder.map(|folder| folder.join(format!("{:016x}.eeprom", guid.0)));
        let switch =
            Emulated::boot(self.devices[node].hardware().clone(), image, eeprom.as_deref())?;
        self.devices[node] = Device::Emulated(Box::new(switch));
        self.emulated.push(node);
        self.watch(node);
        Ok(())
    }

    /// The lines that firmware images have logged since the last call, and news of any image or
    /// attached device that has ended, or made a mistake for the first time.
    pub fn take_log(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for node in self.attached.clone() {
            if let Device::Attached(attached) = &mut self.devices[node] {
                let news = attached.take_news();
                lines.extend(news.iter().map(|news| format!("{}: {news}", self.name(node))));
            }
        }
        #[cfg(feature = "qemu")]
        for index in 0..self.emulated.len() {
            let node = self.emulated[index];
            if let Device::Emulated(switch) = &mut self.devices[node] {
                lines.extend(
                    switch.take_log().iter().map(|line| format!("{}: {line}", self.name(node))),
                );
            }
        }
        lines
    }
}
