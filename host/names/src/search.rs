//! Finding nodes by a name, a host list or a pattern.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use wildmatch::WildMatch;

use crate::{AdapterName, host_list, host_name, short_name};

/// All that a node with this description may be called, in small letters.
pub fn spellings(description: &[u8]) -> impl Iterator<Item = String> {
    let whole = description.trim_ascii();
    let host = AdapterName::of(whole).map(|it| it.host.as_bytes().into());
    let all = [whole.into(), short_name(whole), host_name(whole).into()];
    all.into_iter().chain(host).map(|name| name.to_str_lossy().to_lowercase())
}

pub struct Found<Id> {
    pub nodes: BTreeSet<Id>,
    /// The names of a list that no node has.
    pub unmatched: Vec<String>,
}

/// The nodes that `text` names. `nodes` may list one several times, once for each of its names.
///
/// A whole name wins over a host's. Only a text that is no node's name is read as a list.
pub fn search<'a, Id: Copy + Ord>(
    text: &str,
    nodes: impl Iterator<Item = (Id, &'a [u8])>,
) -> Result<Found<Id>, String> {
    let mut exact: FxHashMap<&[u8], Vec<Id>> = FxHashMap::default();
    let mut loose: FxHashMap<String, Vec<Id>> = FxHashMap::default();
    for (id, name) in nodes {
        exact.entry(name.trim_ascii()).or_default().push(id);
        spellings(name).for_each(|name| loose.entry(name).or_default().push(id));
    }
    let called =
        |name: &str| exact.get(name.as_bytes()).or_else(|| loose.get(&name.to_lowercase()));
    let mut found = Found { nodes: BTreeSet::new(), unmatched: Vec::new() };
    let text = text.trim();
    for name in called(text).map_or_else(|| host_list::expand(text), |_| Ok(vec![text.into()]))? {
        let matches: Vec<Id> = match called(&name) {
            None if name.contains('*') => {
                let pattern = WildMatch::new(&name.to_lowercase());
                loose
                    .iter()
                    .filter(|it| pattern.matches(it.0))
                    .flat_map(|it| it.1)
                    .copied()
                    .collect()
            }
            ids => ids.cloned().unwrap_or_default(),
        };
        found.unmatched.extend(matches.is_empty().then_some(name));
        found.nodes.extend(matches);
    }
    Ok(found)
}

/// A name, a host list or a pattern, to hold against one name at a time.
#[derive(Clone)]
pub struct NamePattern {
    names: FxHashSet<String>,
    wildcards: Vec<WildMatch>,
}

impl NamePattern {
    /// A text that is no sound list stands for itself.
    pub fn new(text: &str) -> Self {
        let text = text.trim().to_lowercase();
        let names = host_list::expand(&text).unwrap_or_default().into_iter().chain([text]);
        let (wild, names): (FxHashSet<_>, _) = names.partition(|name| name.contains(['*', '?']));
        Self { names, wildcards: wild.iter().map(|it| WildMatch::new(it)).collect() }
    }

    /// How many names and patterns its list adds to its own text.
    pub fn listed(&self) -> usize {
        self.names.len() + self.wildcards.len() - 1
    }

    pub fn matches(&self, description: &[u8]) -> bool {
        spellings(description).any(|name| {
            self.names.contains(&name) || self.wildcards.iter().any(|it| it.matches(&name))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> (Vec<usize>, Vec<String>) {
        let names =
            ["gpu1 mlx5_0", "gpu1", "gpu2 mlx5_0", "gpu2 mlx5_1", "MF0;leaf-1:QM9700/U1", "a,b"];
        let found = search(text, names.iter().map(|it| it.as_bytes()).enumerate()).unwrap();
        (found.nodes.into_iter().collect(), found.unmatched)
    }

    #[test]
    fn a_whole_name_wins_over_a_host_and_over_a_list() {
        assert_eq!(found("gpu1").0, [1]);
        assert_eq!(found("GPU2").0, [2, 3]);
        assert_eq!(found("a,b").0, [5]);
    }

    #[test]
    fn a_list_names_what_it_lacks() {
        assert_eq!(found("gpu[2-3],leaf-*"), (vec![2, 3, 4], vec!["gpu3".into()]));
        assert_eq!(found("gpu[1-2] mlx5_0").0, [0, 2]);
    }
}
