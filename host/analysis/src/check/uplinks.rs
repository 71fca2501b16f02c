//! How evenly the uplinks of a switch share the routes between adapters.

use madcap_core::wire::PortNumber;
use serde::Serialize;

use super::{Code, Ends, Facts, Judge};
use crate::routing::{Channel, Graph, NextHop};

/// The LIDs that an uplink carries, at the switch where they differ most.
#[derive(Clone, Copy, Serialize)]
pub struct Uplinks {
    pub least: u32,
    pub most: u32,
    pub mean: f64,
}

impl Judge<'_> {
    pub(super) fn uplinks(&mut self, graph: &Graph<'_>, loads: &[Vec<u32>]) -> Option<Uplinks> {
        let mut spreads: Vec<(Uplinks, Channel)> = Vec::new();
        for ((vertex, loads), switch) in graph.switches.iter().zip(loads).zip(0..) {
            let leads_up = |exit: &NextHop| matches!(exit, NextHop::Switch(next) if graph.vertex(next.switch).tier > vertex.tier);
            let up: Vec<(u32, u8)> = (vertex.exits.iter().zip(loads).zip(0..))
                .filter(|it| leads_up(it.0.0))
                .map(|it| (*it.0.1, it.1))
                .collect();
            if let (2.., Some(&(least, _)), Some(&(most @ 1.., port))) =
                (up.len(), up.iter().min(), up.iter().max())
            {
                let mean = up.iter().map(|it| f64::from(it.0)).sum::<f64>() / up.len() as f64;
                spreads.push((
                    Uplinks { least, most, mean },
                    Channel { switch, port: PortNumber(port) },
                ));
            }
        }
        // A route or two more than the mean is what whole numbers come to.
        let excess = |it: &Uplinks| (f64::from(it.most) - 1.0) / it.mean.ceil();
        spreads.sort_by(|a, b| excess(&b.0).total_cmp(&excess(&a.0)));
        let worst = spreads.first()?.0;
        let uneven = spreads.iter().take_while(|it| excess(&it.0) > self.policy.uplink_imbalance);
        let places: Vec<Ends> = uneven.map(|it| self.labels.ends(graph.id(it.1))).collect();
        if !places.is_empty() {
            let facts = Facts::UnevenUplinks {
                most_lids: worst.most,
                mean_lids: worst.mean,
                switches: places.len(),
            };
            self.raise(Code::UplinksUneven, places, facts);
        }
        Some(worst)
    }
}
