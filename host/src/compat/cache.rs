//! Cache files, and the choice of what to compare with one.

use madcap_core::wire::Guid;
use madcap_formats::cache::{self, Cache};
use madcap_formats::save::save_with;
use madcap_model::{Node, Snapshot};

use super::chassis::panel_number;
use super::flag::Flag;
use super::options::{Call, number};
use super::order::Order;
use super::{OrFail, Outcome, Stop};

/// The fabric of a cache file.
pub struct Cached {
    pub snapshot: Snapshot,
    pub order: Order,
}

impl Cached {
    /// Loads the file that `flag` names, if it was given.
    pub fn load(call: &Call, flag: Flag) -> Result<Option<Self>, String> {
        let Some(path) = call.value(flag) else { return Ok(None) };
        let Cache { mut snapshot, max_hops } =
            Cache::load(path.as_ref()).map_err(|error| error.to_string())?;
        snapshot.nodes_mut().for_each(|node| call.names.apply(node));
        let order = Order::as_listed(&snapshot, max_hops.try_into().unwrap_or(u8::MAX));
        Ok(Some(Self { snapshot, order }))
    }

    pub fn for_diff(call: &Call) -> Outcome<Option<Self>> {
        Self::load(call, Flag::Diff).or_fail("loading cached fabric for diff failed\n")
    }

    /// The same for `--load-cache`, in a tool that has `-D` and fails with `status`.
    pub fn in_place_of_discovery(call: &Call, status: u8) -> Outcome<Option<Self>> {
        if call.has(Flag::LoadCache) && call.has(Flag::Direct) {
            return Err(Stop::Quit(
                status,
                "a cache has no routes, so -D cannot go with it".into(),
            ));
        }
        Self::load(call, Flag::LoadCache).map_err(|cause| Stop::Quit(status, cause))
    }

    /// The node that `-G` or `-S` names, if one of them was given.
    pub fn named_node(&self, call: &Call) -> Option<Result<&Node, String>> {
        let text = call.named_guid()?;
        let guid = number(text).map(Guid);
        let found = self.snapshot.ports().find(|(_, port)| guid.is_some() && port.guid == guid);
        Some(found.map(|it| it.0).ok_or(format!("no port in the cache has the GUID {text}")))
    }
}

pub fn save(path: &str, snapshot: &Snapshot, order: &Order) -> Outcome<()> {
    let nodes: Vec<_> = order.nodes(snapshot).collect();
    save_with(path.as_ref(), |out| {
        cache::write(out, snapshot, &nodes, order.farthest.into(), panel_number)
    })
    .or_fail("caching ibnetdiscover data failed\n")
}

/// What `--diffcheck` can ask for.
#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    Switches,
    Adapters,
    Routers,
    Cables,
    States,
    Lids,
    Descriptions,
}

impl Check {
    fn key(self) -> &'static str {
        match self {
            Self::Switches => "sw",
            Self::Adapters => "ca",
            Self::Routers => "router",
            Self::Cables => "port",
            Self::States => "state",
            Self::Lids => "lid",
            Self::Descriptions => "nodedesc",
        }
    }

    /// Those that were asked for, or else `usual`. Each tool also has `lid` and `nodedesc`.
    pub fn chosen(call: &Call, usual: &[Self]) -> Outcome<Vec<Self>> {
        let Some(keys) = call.value(Flag::Diffcheck) else { return Ok(usual.into()) };
        let check = |key: &str| {
            let mut known = usual.iter().copied().chain([Self::Lids, Self::Descriptions]);
            known
                .find(|check| key.eq_ignore_ascii_case(check.key()))
                .ok_or_else(|| Stop::Usage(format!("--diffcheck has no key {key:?}")))
        };
        keys.split(',').filter(|key| !key.is_empty()).map(check).collect()
    }
}

/// The marks before lines of the earlier and the later fabric.
pub const OLD: &str = "< ";
pub const NEW: &str = "> ";
