//! The registers that tell of the module in a port.

use super::Version;
use crate::module::{self, Form, Kind, Limits, Module, Monitor, Span, text};
use crate::wire::Key;

layout! {
    /// Which lanes of which module a port uses. Two ports may share a module.
    pub struct LaneMap[36] as "PMLP" {
        /// Whether the lanes that receive are given apart from those that send.
        has_rx_lanes, set_has_rx_lanes: bool = 0, 1, "RxTx";
        width, set_width: u8 = 24, 8, "Width";
        table, set_table: [u8; 32] = 32, 256, "Lanes";
    }
}

impl LaneMap {
    fn rows(&self) -> impl Iterator<Item = &[u8; 4]> {
        self.0.as_chunks().0.iter().skip(1).take(self.width().into())
    }

    /// The module, counted from 0. `None` for a port without lanes.
    pub fn module(&self) -> Option<u8> {
        self.rows().next().map(|&[.., module]| module)
    }

    /// For each lane of the port, the module's lane that receives and the one that sends, from 0.
    pub fn lanes(&self) -> impl Iterator<Item = [u8; 2]> {
        let is_apart = self.has_rx_lanes();
        self.rows().map(move |&[rx, tx, ..]| [if is_apart { rx } else { tx } & 0xF, tx & 0xF])
    }

    /// Gives the port `width` lanes of `module`, from lane `first`.
    pub fn set_lanes(&mut self, module: u8, first: u8, width: u8) {
        self.set_width(width);
        let rows = self.0.as_chunks_mut().0.iter_mut().skip(1).take(width.into());
        rows.zip(first..16).for_each(|(row, lane)| *row = [0, lane, 0, module]);
    }
}

layout! {
    /// Some bytes of a module's own memory.
    pub struct ModuleAccess[148] as "MCIA" {
        module, set_module: u8 = 8, 8, "Module";
        status, set_status: u8 = 24, 8, "Status";
        bus_address, set_bus_address: u8 = 32, 8, "I2CAddress" hex;
        page, set_page: u8 = 40, 8, "Page" hex;
        address, set_address: u16 = 48, 16, "Address";
        bank, set_bank: u8 = 72, 8, "Bank";
        size, set_size: u16 = 80, 16, "Size";
        password, set_password: Key = 96, 32, "Password";
        data, set_data: [u8; 128] = 128, 1024, "Data";
        password_high, set_password_high: Key = 1152, 32, "PasswordMsb";
    }
}

impl ModuleAccess {
    /// The status for a cage without a module.
    pub const ABSENT: u8 = 3;
    /// The status when the bus to the module has failed.
    pub const BUS_ERROR: u8 = 9;

    /// The bytes that are meant. `None` if no page has them all.
    pub fn span(&self) -> Option<Span> {
        Span::new(self.page(), self.address().try_into().ok()?, self.size().try_into().ok()?)
    }

    /// Says which bytes are meant.
    pub fn set_span(&mut self, span: Span) {
        self.set_bus_address(module::BUS_ADDRESS);
        self.set_page(span.page());
        self.set_address(span.address().into());
        self.set_size(span.length().into());
    }
}

layout! {
    /// A module as the firmware has decoded it. [`module`](Self::module) gives the fields their meaning.
    pub struct ModuleInfo[160] as "PDDR module" {
        technology, set_technology: u8 = 0, 8, "CableTechnology" hex;
        kind, set_kind: Kind = 32, 4, "CableType";
        length, set_length: u8 = 40, 8, "CableLength";
        form, set_form: Form = 48, 8, "CableIdentifier";
        vendor, set_vendor: [u8; 16] = 160, 128, "VendorName";
        part, set_part: [u8; 16] = 288, 128, "VendorPN";
        revision, set_revision: [u8; 4] = 416, 32, "VendorRev";
        firmware, set_firmware: u32 = 448, 32, "FWVersion" hex;
        serial, set_serial: [u8; 16] = 480, 128, "VendorSN";
        temperature, set_temperature: [u8; 2] = 608, 16, "Temperature";
        voltage, set_voltage: [u8; 2] = 624, 16, "Voltage";
        rx_power, set_rx_power: [u8; 16] = 640, 128, "RxPower";
        tx_power, set_tx_power: [u8; 16] = 768, 128, "TxPower";
        bias, set_bias: [u8; 16] = 896, 128, "TxBias";
        temperature_limits, set_temperature_limits: [u8; 4] = 1024, 32, "TemperatureLimits";
        voltage_limits, set_voltage_limits: [u8; 4] = 1056, 32, "VoltageLimits";
        rx_limits, set_rx_limits: [u8; 4] = 1088, 32, "RxPowerLimits";
        tx_limits, set_tx_limits: [u8; 4] = 1120, 32, "TxPowerLimits";
        bias_limits, set_bias_limits: [u8; 4] = 1152, 32, "TxBiasLimits";
        wavelength, set_wavelength: u16 = 1200, 16, "Wavelength";
        bias_scale, set_bias_scale: u8 = 1236, 2, "TxBiasScalingFactor";
        rating, set_rating: u16 = 1238, 10, "IBComplianceCode" hex;
        /// From bit 0: temperature, voltage, light sent, light received and bias.
        monitors, set_monitors: u8 = 1264, 8, "MonitorCapMask" hex;
    }
}

/// Microwatts, in the tenths of one that a module counts in.
const POWER_UNIT: i32 = 10;

impl ModuleInfo {
    /// The module, from the reply to a [`Query`](super::Query). `None` for an empty cage.
    pub fn module(&self) -> Option<Module> {
        let (form, kind) = (self.form(), self.kind());
        if kind == Kind::UNPLUGGED {
            return None;
        }
        let [major, minor, high, low] = self.firmware().to_be_bytes();
        let version = Version([major.into(), minor.into(), u16::from_be_bytes([high, low]).into()]);
        // Older firmware has no mask, and leaves at zero what the module does not measure.
        let has = |bit: u8, values: &[u8], limits: [u8; 4]| match self.monitors() {
            0 => values.iter().chain(&limits).any(|&byte| byte != 0),
            mask => mask & bit != 0,
        };
        let (technology, rating) = match form.is_cmis() {
            true => (self.technology(), self.rating()),
            false => (self.technology() >> 4, module::sff_8636_rating(self.rating() as u8)),
        };
        let read = |values: &[u8], limits: [u8; 4], unit| Monitor::read(values, &limits, unit);
        // Such firmware also gives whole dBm, whatever was asked. No low limit lies above 32 mW, and all lie below 0 dBm.
        let is_in_dbm =
            [self.rx_limits(), self.tx_limits()].iter().any(|&[_, _, low, _]| low >= 0x80);
        let light = |values: &[u8], limits: [u8; 4]| match is_in_dbm {
            true => Monitor::read_dbm(values, &limits),
            false => read(values, limits, POWER_UNIT),
        };
        let bias_unit = module::bias_unit(self.bias_scale());
        let module = Module {
            form,
            kind,
            // The small forms have other codes.
            technology: (form.is_cmis() || form.is_sff_8636()).then_some(technology),
            vendor: self.vendor(),
            part: self.part(),
            serial: self.serial(),
            revision: self.revision(),
            firmware: (self.firmware() != 0).then_some(version),
            decimetres: module::decimetres(form, self.length()),
            wavelength: Some(self.wavelength()),
            rating,
            temperature: has(1, &self.temperature(), self.temperature_limits())
                .then(|| Monitor::read_signed(&self.temperature(), &self.temperature_limits())),
            voltage: has(2, &self.voltage(), self.voltage_limits())
                .then(|| read(&self.voltage(), self.voltage_limits(), 1)),
            tx_power: has(4, &self.tx_power(), self.tx_limits())
                .then(|| light(&self.tx_power(), self.tx_limits())),
            rx_power: has(8, &self.rx_power(), self.rx_limits())
                .then(|| light(&self.rx_power(), self.rx_limits())),
            bias: has(16, &self.bias(), self.bias_limits())
                .then(|| read(&self.bias(), self.bias_limits(), bias_unit)),
        };
        Some(module.without_what_it_lacks())
    }

    /// The page for `module`, with light in microwatts.
    pub fn new(module: Option<&Module>) -> Self {
        let mut info = Self::default();
        let Some(module) = module else {
            info.set_kind(Kind::UNPLUGGED);
            return info;
        };
        let (is_cmis, technology) = (module.form.is_cmis(), module.technology.unwrap_or(0));
        info.set_form(module.form);
        info.set_kind(module.kind);
        info.set_technology(if is_cmis { technology } else { technology << 4 });
        info.set_length(module::length_code(module.form, module.decimetres.unwrap_or(0)));
        info.set_vendor(module.vendor);
        info.set_part(module.part);
        info.set_serial(module.serial);
        let mut revision = [0; 4];
        let given = text(&module.revision).iter().rev();
        revision.iter_mut().rev().zip(given).for_each(|(place, byte)| *place = *byte);
        info.set_revision(revision);
        let [major, minor, patch] = module.firmware.unwrap_or_default().0;
        info.set_firmware(major << 24 | (minor & 0xFF) << 16 | patch & 0xFFFF);
        info.set_wavelength(module.wavelength.unwrap_or(0));
        let rating = module.rating;
        info.set_rating(if is_cmis { rating } else { rating & 7 | rating >> 4 << 3 });
        let highest = module
            .bias
            .iter()
            .flat_map(|it| it.values().iter().copied().chain(it.limits.map(|it| it.high)))
            .max();
        let fits = |&scale: &u8| highest <= Some(module::bias_unit(scale).saturating_mul(0xFFFF));
        info.set_bias_scale((0..2).find(fits).unwrap_or(2));
        info.set_temperature(values(module.temperature, 1));
        info.set_temperature_limits(limits(module.temperature, 1));
        info.set_voltage(values(module.voltage, 1));
        info.set_voltage_limits(limits(module.voltage, 1));
        info.set_tx_power(values(module.tx_power, POWER_UNIT));
        info.set_tx_limits(limits(module.tx_power, POWER_UNIT));
        info.set_rx_power(values(module.rx_power, POWER_UNIT));
        info.set_rx_limits(limits(module.rx_power, POWER_UNIT));
        info.set_bias(values(module.bias, module::bias_unit(info.bias_scale())));
        info.set_bias_limits(limits(module.bias, module::bias_unit(info.bias_scale())));
        let monitors =
            [module.bias, module.rx_power, module.tx_power, module.voltage, module.temperature];
        info.set_monitors(monitors.iter().fold(0, |mask, it| mask << 1 | u8::from(it.is_some())));
        info
    }
}

fn words<const N: usize>(values: &[i32], unit: i32) -> [u8; N] {
    let mut bytes = [0; N];
    for (word, value) in bytes.as_chunks_mut().0.iter_mut().zip(values) {
        let rounded = value.saturating_add(unit / 2).checked_div(unit).unwrap_or(0);
        *word = (rounded as u16).to_be_bytes();
    }
    bytes
}

fn values<const N: usize>(monitor: Option<Monitor>, unit: i32) -> [u8; N] {
    monitor.map_or([0; N], |it| words(it.values(), unit))
}

fn limits(monitor: Option<Monitor>, unit: i32) -> [u8; 4] {
    monitor
        .and_then(|it| it.limits)
        .map_or([0; 4], |Limits { low, high }| words(&[high, low], unit))
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    #[test]
    fn older_firmware_gives_whole_dbm_and_no_mask() {
        let mut page = ModuleInfo::default();
        page.set_kind(Kind::TRANSCEIVER);
        page.set_rx_power(words(&[-2, 0, 1, -40], 1));
        page.set_rx_limits(words(&[4, -6], 1));
        let module = page.module().unwrap();
        assert_eq!(
            module.rx_power.unwrap().values().first_chunk(),
            Some(&[6309, 10_000, 12_589, 1])
        );
        assert_eq!(module.rx_power.unwrap().limits, Some(Limits { low: 2511, high: 25_119 }));
        assert_eq!((module.tx_power, module.temperature), (None, None));
    }
}
