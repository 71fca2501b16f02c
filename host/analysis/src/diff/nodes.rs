//! What differs in a node that both snapshots have.

use std::collections::BTreeSet;

use madcap_core::policy::Skip;
use madcap_core::wire::{CapabilityMask, PerformanceMask, PerformanceMask2};
use madcap_model::text::{grouped, safe};
use madcap_model::{CounterChange, Gap, Node, PerFabric, Port, Reading};

use super::{ChangeKind, Comparer, Subject};

/// The names of the bits that are set. IsSM says where a manager runs, and is no capability.
fn bits(masks: &[String]) -> BTreeSet<String> {
    masks
        .iter()
        .flat_map(|text| text.split(' '))
        .filter(|name| !["none", "IsSM"].contains(name))
        .map(Into::into)
        .collect()
}

fn of_port(port: &Port) -> Reading<BTreeSet<String>> {
    Ok(match port.attribute()? {
        PerFabric::InfiniBand(info)
            if info.capability_mask().contains(CapabilityMask::CAPABILITY_MASK_2) =>
        {
            bits(&[info.capability_mask().to_string(), info.capability_mask2().to_string()])
        }
        PerFabric::InfiniBand(info) => bits(&[info.capability_mask().to_string()]),
        PerFabric::OmniPath(info) => bits(&[
            CapabilityMask(info.capability_mask()).to_string(),
            format!("CapabilityMask3={:#06x}", info.capability_mask3()),
        ]),
    })
}

fn of_agent(port: &Port) -> Reading<BTreeSet<String>> {
    Ok(match port.performance_agent.get()? {
        PerFabric::InfiniBand(info) => bits(&[
            PerformanceMask(info.capability_mask()).to_string(),
            PerformanceMask2(info.capability_mask2()).to_string(),
        ]),
        PerFabric::OmniPath(info) => {
            bits(&[format!("ClassPortInfo:CapabilityMask={:#06x}", info.capability_mask())])
        }
    })
}

fn lids(port: &Port) -> Reading<String> {
    match (port.lid, port.attribute()) {
        (Some(lid), _) => Ok(lid.to_string()),
        (None, Err(gap)) => Err(gap),
        (None, Ok(_)) => Ok("none".into()),
    }
}

impl Comparer<'_> {
    pub(super) fn node(&mut self, before: &Node, after: &Node) {
        let labels = self.labels;
        let name = |node: &Node| {
            node.description
                .as_deref()
                .map(|text| format!("\"{}\"", safe(text)))
                .map_err(|&gap| gap)
        };
        self.value(
            Subject::Description,
            || vec![labels.name_node(after.guid)],
            name(before),
            name(after),
        );
        for (old, new) in before.ports.iter().filter_map(|old| Some((old, after.port(old.number)?)))
        {
            let at = after.id(new.number);
            // The planes of a port share its LIDs and capabilities, so the first speaks for all.
            let is_repeat = before
                .planes(old)
                .take_while(|it| it.number < old.number)
                .any(|first| after.planes(new).any(|it| it.number == first.number));
            if after.lid_port(new.number) == new.number && !is_repeat {
                self.value(Subject::Lid, || vec![labels.name_port(at)], lids(old), lids(new));
                // Not every file has LMCs, so only ranges from a PortInfo are compared.
                let range = |port: &Port| port.attribute().ok().and(port.lids());
                if let (Some(old), Some(new)) = (range(old), range(new))
                    && old.start() == new.start()
                    && old != new
                {
                    let text = format!(
                        "its LID range ended at {}, and now ends at {}",
                        old.end(),
                        new.end()
                    );
                    self.add(Subject::Lid, ChangeKind::Changed, vec![labels.name_port(at)], text);
                }

                for read in [of_port, of_agent] {
                    let Some((old, new)) = self.both(Subject::Capability, read(old), read(new))
                    else {
                        continue;
                    };
                    let lost = old.difference(&new).map(|name| format!("lost {name}"));
                    let texts: Vec<String> = lost
                        .chain(new.difference(&old).map(|name| format!("gained {name}")))
                        .collect();
                    if !texts.is_empty() {
                        self.add(
                            Subject::Capability,
                            ChangeKind::Changed,
                            vec![labels.name_port(at)],
                            texts.join(", "),
                        );
                    }
                }
            }
            if new.sample().is_err_and(|gap| gap == Gap::from(Skip::BasePort0)) {
                continue;
            }
            let Some((old, new)) = self.both(Subject::Errors, old.sample(), new.sample()) else {
                continue;
            };
            let (mut texts, mut growth) = (Vec::new(), 0);
            for counter in (old.read() | new.read()).iter().filter(|counter| counter.is_error()) {
                let Some((before, now)) =
                    self.both(Subject::Errors, old.get(counter), new.get(counter))
                else {
                    continue;
                };
                growth = now.saturating_sub(before).max(growth);
                match new.change_since(old, counter) {
                    Ok(CounterChange::Grew { by: by @ 1.., .. }) => {
                        texts.push(format!("{counter} +{}", grouped(by)))
                    }
                    Ok(CounterChange::Reset) => texts.push(format!("{counter} reset")),
                    Ok(CounterChange::Saturated) if now > before => {
                        texts.push(format!("{counter} saturated"))
                    }
                    Ok(CounterChange::Saturated) => {
                        *self
                            .result
                            .not_compared
                            .entry((Subject::Errors, "on both sides, saturated".into()))
                            .or_default() += 1
                    }
                    _ => {}
                }
            }
            if !texts.is_empty() {
                self.add(Subject::Errors, ChangeKind::Changed, labels.ends(at), texts.join(", "))
                    .growth = growth;
            }
        }
    }
}
