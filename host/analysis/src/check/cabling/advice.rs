//! Which plugs to move, in the words of someone at the rack.

use madcap_model::PortId;
use rustc_hash::FxHashSet;

use crate::check::Judge;

/// More than these are easier to do from the plan.
const MOST_MOVES: usize = 4;

impl Judge<'_> {
    /// How to get from the cables that are there to those `planned`, by moving one plug of each.
    pub(super) fn moves(&self, planned: &[[PortId; 2]]) -> Option<String> {
        let (mut used, mut moves) = (FxHashSet::default(), Vec::new());
        for &[a, b] in Some(planned).filter(|it| it.len() <= MOST_MOVES)? {
            let choices = [(a, b), (b, a)].into_iter().filter(|it| !used.contains(&it.0));
            let choices = choices.filter_map(|(stays, to)| Some((stays, self.actual(stays)?, to)));
            let (stays, from, to) = choices.min_by_key(|&(_, from, to)| {
                (
                    self.distance(from, to),
                    self.snapshot.node(to.guid).kind,
                    self.tiers.get(to.guid),
                    to,
                )
            })?;
            used.extend([stays, from]);
            moves.push([from, to]);
        }
        match moves[..] {
            [[a, b], [c, d]] if (a, b) == (d, c) => Some(self.swap(a, b)),
            _ => {
                let each =
                    moves.iter().map(|&[from, to]| format!("from {}", self.both(from, "to", to)));
                Some(format!("Move the cable {}.", Vec::from_iter(each).join(", and the one ")))
            }
        }
    }

    pub(in crate::check) fn swap(&self, a: PortId, b: PortId) -> String {
        let [a, b] = [a.min(b), a.max(b)];
        let [first, second] = [a, b].map(|at| self.labels.name_port(at));
        match a.guid == b.guid {
            true => format!(
                "Swap the cables in ports {} and {} of {}.",
                first.panel_name(),
                second.panel_name(),
                first.name()
            ),
            false => format!("Swap the cables in {}.", self.both(a, "and", b)),
        }
    }

    fn both(&self, a: PortId, word: &str, b: PortId) -> String {
        match a.guid == b.guid {
            true => {
                format!("port {} {word} {}", self.labels.name_port(a).panel_name(), self.socket(b))
            }
            false => format!("{} {word} {}", self.socket(a), self.socket(b)),
        }
    }

    fn socket(&self, at: PortId) -> String {
        let place = self.labels.name_port(at);
        match self.snapshot.node(at.guid).port_count {
            1 if at.port.0 == 1 => place.name().into(),
            _ => format!("port {} of {}", place.panel_name(), place.name()),
        }
    }

    /// 0 on one node, 1 on one host, and 2 otherwise.
    fn distance(&self, a: PortId, b: PortId) -> u8 {
        let [a_host, b_host] =
            [a, b].map(|at| self.snapshot.node(at.guid).adapter_name().map(|it| it.host));
        u8::from(a.guid != b.guid)
            + u8::from(a.guid != b.guid && (a_host.is_none() || a_host != b_host))
    }
}
