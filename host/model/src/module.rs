//! The module at one end of a cable. The field names are keys of the snapshot format.

use std::fmt;

use madcap_core::module::{self as raw, Kind, Monitor};
use madcap_core::policy::Speed;
use serde::{Deserialize, Serialize};

use crate::text::safe;

/// What it does not have, or does not measure, is `None`. Its text is not yet safe to print.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Module {
    pub vendor: Option<String>,
    pub part: Option<String>,
    pub serial: Option<String>,
    pub revision: Option<String>,
    /// Such as `OSFP`.
    pub form: Option<String>,
    pub kind: Medium,
    pub length_m: Option<f64>,
    pub firmware: Option<String>,
    pub wavelength_nm: Option<u16>,
    /// The highest speed that it is made for, such as `HDR`.
    pub rating: Option<String>,
    pub temperature_c: Option<Gauge<f64>>,
    pub voltage_v: Option<Gauge<f64>>,
    pub rx_power_mw: Option<Gauge<Lanes>>,
    pub tx_power_mw: Option<Gauge<Lanes>>,
    pub bias_ma: Option<Gauge<Lanes>>,
}

/// For each lane of the port. A file may lack some.
pub type Lanes = Vec<Option<f64>>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Gauge<Value> {
    pub value: Value,
    /// The module's own alarm limits, the low one first.
    pub limits: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Medium {
    PassiveCopper,
    ActiveCopper,
    OpticalCable,
    Transceiver,
    #[default]
    #[serde(other)]
    Other,
}

impl fmt::Display for Medium {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PassiveCopper => "passive copper",
            Self::ActiveCopper => "active copper",
            Self::OpticalCable => "optical cable",
            Self::Transceiver => "transceiver",
            Self::Other => "unidentified",
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    Temperature,
    Voltage,
    RxPower,
    TxPower,
    Bias,
}

impl Quantity {
    pub const ALL: [Self; 5] =
        [Self::Temperature, Self::Voltage, Self::RxPower, Self::TxPower, Self::Bias];

    pub fn name(self) -> &'static str {
        match self {
            Self::Temperature => "temperature",
            Self::Voltage => "voltage",
            Self::RxPower => "light received",
            Self::TxPower => "light sent",
            Self::Bias => "laser bias",
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Temperature => "°C",
            Self::Voltage => "V",
            Self::RxPower | Self::TxPower => "dBm",
            Self::Bias => "mA",
        }
    }

    /// A value as operators know it, without its unit.
    pub fn number(self, value: f64) -> String {
        match self {
            Self::Temperature => format!("{value:.0}"),
            Self::Voltage | Self::Bias => format!("{value:.2}"),
            Self::RxPower | Self::TxPower if value <= 0.0 => "dark".into(),
            Self::RxPower | Self::TxPower => {
                format!("{:.1}", (dbm(value) * 10.0).round() / 10.0 + 0.0)
            }
        }
    }

    pub fn show(self, value: f64) -> String {
        match self.number(value) {
            dark if dark == "dark" => dark,
            number => format!("{number} {}", self.unit()),
        }
    }
}

pub fn dbm(milliwatts: f64) -> f64 {
    10.0 * milliwatts.log10()
}

/// One value of one [`Gauge`], in its unit.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Measured {
    pub quantity: Quantity,
    /// From 1.
    pub lane: Option<u8>,
    pub value: f64,
    pub limits: Option<[f64; 2]>,
}

impl Measured {
    /// The limit that it is beyond, if any.
    pub fn broken_limit(&self) -> Option<f64> {
        let [low, high] = self.limits?;
        (self.value < low).then_some(low).or((self.value > high).then_some(high))
    }
}

/// A field of a device as text. `None` if it is blank.
pub fn field_text(field: &[u8]) -> Option<String> {
    let text = raw::text(field).split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii();
    (!text.is_empty()).then(|| String::from_utf8_lossy(text).into_owned())
}

impl Module {
    /// `lanes` are those of the module that the port receives and sends on.
    pub fn new(module: &raw::Module, lanes: &[[u8; 2]]) -> Self {
        let limits = |monitor: &Monitor, per_unit: f64| {
            monitor.limits.map(|it| [it.low, it.high].map(|value| f64::from(value) / per_unit))
        };
        let whole = |monitor: Option<Monitor>, per_unit: f64| {
            let value = f64::from(*monitor.as_ref()?.values().first()?) / per_unit;
            Some(Gauge { value, limits: limits(monitor.as_ref()?, per_unit) })
        };
        let by_lane = |monitor: Option<Monitor>, way: usize, per_unit: f64| {
            let monitor = monitor.filter(|_| !lanes.is_empty())?;
            let values = lanes.iter().map(|lane| monitor.values().get(usize::from(lane[way])));
            let value = values.map(|value| Some(f64::from(*value?) / per_unit)).collect();
            Some(Gauge { value, limits: limits(&monitor, per_unit) })
        };
        Self {
            vendor: field_text(&module.vendor),
            part: field_text(&module.part),
            serial: field_text(&module.serial),
            revision: field_text(&module.revision),
            form: module
                .form
                .name()
                .filter(|_| module.kind != Kind::UNIDENTIFIED || module.form.0 != 0)
                .map(Into::into),
            kind: match module.kind {
                Kind::PASSIVE_COPPER => Medium::PassiveCopper,
                Kind::ACTIVE_CABLE if module.is_copper() => Medium::ActiveCopper,
                Kind::ACTIVE_CABLE => Medium::OpticalCable,
                Kind::TRANSCEIVER => Medium::Transceiver,
                _ => Medium::Other,
            },
            length_m: module.decimetres.map(|it| f64::from(it) / 10.0),
            firmware: module.firmware.map(|it| format!("{it:#}")),
            wavelength_nm: module.wavelength,
            rating: module.best_speed().map(|it| it.to_string()),
            temperature_c: whole(module.temperature, 256.0),
            voltage_v: whole(module.voltage, 10_000.0),
            rx_power_mw: by_lane(module.rx_power, 0, 10_000.0),
            tx_power_mw: by_lane(module.tx_power, 1, 10_000.0),
            bias_ma: by_lane(module.bias, 1, 1000.0),
        }
    }

    /// Keeps what holds for a link that is up on its first `lanes`. Such a link is not dark on all of them,
    /// so a gauge that says so measures nothing.
    pub fn narrow_to(&mut self, lanes: u8) {
        for gauge in [&mut self.rx_power_mw, &mut self.tx_power_mw, &mut self.bias_ma] {
            gauge.iter_mut().for_each(|it| it.value.truncate(lanes.into()));
            gauge.take_if(|it| it.value.iter().flatten().all(|&value| value == 0.0));
        }
    }

    pub fn rated_speed(&self) -> Option<Speed> {
        self.rating.as_ref()?.parse().ok()
    }

    pub fn lanes(&self, quantity: Quantity) -> Option<&Gauge<Lanes>> {
        match quantity {
            Quantity::RxPower => self.rx_power_mw.as_ref(),
            Quantity::TxPower => self.tx_power_mw.as_ref(),
            Quantity::Bias => self.bias_ma.as_ref(),
            Quantity::Temperature | Quantity::Voltage => None,
        }
    }

    /// Each value that it has of one quantity.
    pub fn measured(&self, quantity: Quantity) -> impl Iterator<Item = Measured> {
        let whole = match quantity {
            Quantity::Temperature => self.temperature_c.as_ref(),
            Quantity::Voltage => self.voltage_v.as_ref(),
            _ => None,
        };
        let whole =
            whole.map(|it| Measured { quantity, lane: None, value: it.value, limits: it.limits });
        let lanes = self.lanes(quantity).into_iter().flat_map(move |Gauge { value, limits }| {
            (1..=u8::MAX).zip(value).filter_map(move |(lane, value)| {
                Some(Measured { quantity, lane: Some(lane), value: (*value)?, limits: *limits })
            })
        });
        whole.into_iter().chain(lanes)
    }

    pub fn least(&self, quantity: Quantity) -> Option<f64> {
        self.measured(quantity).map(|it| it.value).reduce(f64::min)
    }

    /// Such as `20 m optical cable`.
    pub fn medium(&self) -> String {
        self.length_m.map(|it| format!("{it} m ")).unwrap_or_default() + &self.kind.to_string()
    }

    pub fn label(&self) -> ModuleLabel {
        ModuleLabel {
            vendor: self.vendor.clone(),
            part: self.part.clone(),
            serial: self.serial.clone(),
        }
    }
}

/// What is printed on a module, by which someone at the rack can find it.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct ModuleLabel {
    pub vendor: Option<String>,
    pub part: Option<String>,
    pub serial: Option<String>,
}

/// Safe to print.
impl fmt::Display for ModuleLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let serial =
            self.serial.as_ref().map_or("no serial number".into(), |it| format!("serial {it}"));
        let model =
            Vec::from_iter([&self.vendor, &self.part].into_iter().flatten().cloned()).join(" ");
        let text = if model.is_empty() { serial } else { format!("{model}, {serial}") };
        f.write_str(&safe(text.as_bytes()))
    }
}
