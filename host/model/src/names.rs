//! The names that a user gives to nodes, in place of their own descriptions.

use madcap_core::wire::Guid;
use rustc_hash::FxHashMap;

use super::Node;

#[derive(Clone, Default)]
pub struct NameMap(FxHashMap<Guid, String>);

impl NameMap {
    /// As in the stock tools, the first name for a GUID wins.
    pub fn add(&mut self, guid: Guid, name: &str) {
        self.0.entry(guid).or_insert_with(|| name.to_owned());
    }

    pub fn of(&self, guid: Guid) -> Option<&str> {
        self.0.get(&guid).map(String::as_str)
    }

    pub fn apply(&self, node: &mut Node) {
        node.alias = self.0.get(&node.guid).cloned();
    }
}
