//! Whether switches can route adaptively.

use futures_util::{StreamExt, stream};
use madcap_core::policy::mellanox;
use madcap_core::wire::PortNumber;
use madcap_core::wire::mellanox::SmpCapabilities;
use madcap_formats::capture::Addition;
use madcap_model::{Gap, Node, PortId, Reason, Selection};

use crate::{NODES_AT_ONCE, Survey};

/// No bit announces the attribute, and some simulators drop it. If this many switches in a row do
/// that from the start, the rest are not kept waiting for.
const SILENCES_BEFORE_GIVING_UP: usize = 2;

impl Survey<'_> {
    pub async fn read_adaptive_routing(&self, selection: Selection) {
        let is_asked = |node: &&Node| {
            node.info.is_ok_and(|info| mellanox::adaptive_routing_query(&info).is_run())
                && self.session.may_ask(Addition::VendorGates).is_ok()
        };
        let switches = selection
            .nodes(&self.snapshot())
            .filter(is_asked)
            .map(|node| node.id(PortNumber::MANAGEMENT))
            .collect::<Vec<_>>();
        let mut switches = switches.into_iter();
        for at in switches.by_ref().take(SILENCES_BEFORE_GIVING_UP) {
            if self.ask_adaptive_routing(at).await {
                let ask = async |at| _ = self.ask_adaptive_routing(at).await;
                return stream::iter(switches).for_each_concurrent(NODES_AT_ONCE, ask).await;
            }
        }
        switches.for_each(|at| {
            self.note(at, |node| node.adaptive_routing = Err(Reason::Unanswered.into()).into())
        });
    }

    /// Says whether any answer came.
    async fn ask_adaptive_routing(&self, at: PortId) -> bool {
        let info = self.sma(at).asked_once().get(SmpCapabilities::MODIFIER).await;
        let has = info.map(|it| mellanox::has_adaptive_routing(&it)).map_err(|gap| {
            match gap.is_refusal() {
                true => Gap::Skipped(Reason::Refused),
                false => Gap::Skipped(Reason::Unanswered),
            }
        });
        self.note(at, |node| node.adaptive_routing = has.into());
        has != Err(Gap::Skipped(Reason::Unanswered))
    }
}
