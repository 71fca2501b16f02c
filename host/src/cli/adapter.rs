//! `madcap adapter`.

use super::exit::{Exit, show_host};
use crate::error::Result;
use crate::render::local::Adapters;
use crate::source::host::Source;
use crate::source::{Global, record_nothing};

pub fn run(global: &Global) -> Result<Exit> {
    record_nothing(global)?;
    let source = Source::of(global)?;
    let (adapters, tree) = source.adapters(global, true)?;
    let is_partial = global.device.is_some() || global.device_port.is_some();
    show_host(&source, global, &Adapters { adapters: &adapters, tree: &tree, is_partial })
}
