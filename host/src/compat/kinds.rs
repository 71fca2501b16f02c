//! What the stock tools call each kind of node.

use madcap_model::{Kind, Node};

/// The words for one kind of node.
#[derive(PartialEq)]
pub struct KindNames {
    pub code: u64,
    pub letter: char,
    pub short: &'static str,
    pub record: &'static str,
    pub guid_key: &'static str,
    pub listed: &'static str,
}

pub const ADAPTER: KindNames =
    KindNames { code: 1, letter: 'H', short: "CA", record: "Ca", guid_key: "ca", listed: "Ca" };
pub const SWITCH: KindNames = KindNames {
    code: 2,
    letter: 'S',
    short: "SW",
    record: "Switch",
    guid_key: "switch",
    listed: "Switch",
};
pub const ROUTER: KindNames =
    KindNames { code: 3, letter: 'R', short: "RT", record: "Rt", guid_key: "rt", listed: "Router" };

pub fn words(node: &Node) -> &'static KindNames {
    match node.kind {
        Kind::Switch => &SWITCH,
        Kind::Router => &ROUTER,
        Kind::Adapter | Kind::Aggregation => &ADAPTER,
    }
}
