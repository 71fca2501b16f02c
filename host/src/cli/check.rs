//! `madcap check`.

use madcap_model::Selection;

use super::exit::{Exit, show};
pub use super::judge::CheckOptions as Args;
use super::judge::{Judged, judge};
use crate::error::Result;
use crate::source::Global;

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let Judged { snapshot, gaps, report } = judge(global, args)?;
    Ok(show(global, &report, &snapshot, Selection::FABRIC, &gaps)?
        .or_findings(!report.findings.is_empty()))
}
