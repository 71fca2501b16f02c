//! How a fabric should be cabled.

use std::fmt;
use std::str::FromStr;

use madcap_core::policy::{Rate, Speed, Width};
use madcap_core::wire::Guid;
use serde::Serialize;

use super::Snapshot;
use crate::text::safe;

pub enum CablePlan {
    /// A snapshot or a topology file. It covers the whole fabric.
    Fabric(Box<Snapshot>),
    /// A table with a row for each cable. It may cover any part.
    Table(PlanTable),
}

#[derive(Default)]
pub struct PlanTable {
    pub cables: Vec<PlannedCable>,
    /// The rows that name a part of a cable, but not both its ends.
    pub incomplete: Vec<Row>,
    /// The sheets that have no cables.
    pub passed_over: Vec<String>,
}

pub struct PlannedCable {
    pub ends: [PlannedEnd; 2],
    /// The cell as it stands, which may be empty.
    pub rate: String,
    pub row: Row,
}

/// The cells as they stand. What they mean depends on the node.
pub struct PlannedEnd {
    pub name: String,
    pub port: String,
    pub guid: Option<Guid>,
}

/// Where a plan has a cable.
#[derive(Clone, PartialEq, Serialize)]
pub struct Row {
    /// `None` unless several sheets have cables.
    pub sheet: Option<String>,
    /// From 1, as a spreadsheet counts.
    pub row: usize,
    pub id: Option<String>,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(id) = &self.id {
            write!(f, "cable {} in ", safe(id.as_bytes()))?;
        }
        write!(f, "row {}", self.row)?;
        self.sheet.iter().try_for_each(|sheet| write!(f, " of sheet {}", safe(sheet.as_bytes())))
    }
}

/// The least that a link should run at.
#[derive(Clone, Debug, PartialEq)]
pub struct ExpectedRate {
    name: String,
    least_mbps: u32,
}

impl ExpectedRate {
    pub fn of(rate: Rate) -> Option<Self> {
        Some(Self { name: rate.to_string(), least_mbps: rate.data_mbps()? })
    }

    pub fn is_met_by(&self, data_mbps: u32) -> bool {
        data_mbps >= self.least_mbps
    }
}

impl FromStr for ExpectedRate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_uppercase();
        let of_four_lanes = |speed: Speed| Rate { width: Width::X4, speed };
        let speed = || text.parse().ok().filter(|it: &Speed| !it.is_omni_path()).map(of_four_lanes);
        // A product's name, such as HDR100, ends in its rate.
        let number = text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
        let (digits, unit) =
            number.split_at(number.find(|c: char| !c.is_ascii_digit()).unwrap_or(number.len()));
        let gbps = match (digits.parse::<u32>(), unit.trim().chars().next()) {
            (Ok(mbps @ 1000..), None | Some('M')) => Some(mbps / 1000),
            (Ok(gbps @ 1..10_000), None | Some('G')) => Some(gbps),
            _ => None,
        };
        // Up to QDR, the rate on the box counts the line coding too.
        let nominal = || {
            gbps.map(|gbps| Self {
                name: format!("{gbps} Gb/s"),
                least_mbps: gbps.saturating_mul(800),
            })
        };
        let exact = text.parse().ok().or_else(speed).and_then(Self::of);
        exact.or_else(nominal).ok_or("expected a rate such as 4xNDR, NDR or 400G")
    }
}

impl fmt::Display for ExpectedRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_met_by_its_own_kind_and_not_by_the_one_below() {
        for (text, own, below) in [
            ("4x HDR", "4xHDR", "2xHDR"),
            ("ndr", "4xNDR", "4xHDR"),
            ("HDR100", "2xHDR", "4xFDR"),
            ("200000", "4xHDR", "4xEDR"),
            ("400 Gb/s", "4xNDR", "2xNDR"),
            ("40G", "4xQDR", "4xDDR"),
            ("56Gbps", "4xFDR", "4xFDR10"),
        ] {
            let mbps = |rate: &str| rate.parse::<Rate>().unwrap().data_mbps().unwrap();
            let expected: ExpectedRate = text.parse().unwrap();
            assert!(expected.is_met_by(mbps(own)) && !expected.is_met_by(mbps(below)), "{text}");
        }
        assert!("fast".parse::<ExpectedRate>().is_err());
    }
}
