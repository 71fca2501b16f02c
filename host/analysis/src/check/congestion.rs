//! Congestion settings that differ from those of their peers: the switches of a tier, or all adapters.

use std::collections::BTreeMap;

use madcap_core::wire::{Field, Layout, ServiceLevelCongestion, SwitchCongestionSetting};
use madcap_model::{Congestion, Gap, Kind, Reading, Reason, Selection, Technology};
use zerocopy::IntoBytes;

use super::facts::{Facts, SettingFacts};
use super::{Area, Code, Ends, Judge};

/// Each value by its name.
type Settings = Vec<(String, u64)>;

/// The port masks are left out: they have over 64 bits, and follow each switch's own cabling.
fn numbers(fields: &'static [Field], bytes: &[u8], suffix: &str) -> Settings {
    fields
        .iter()
        .filter_map(|field| Some((format!("{}{suffix}", field.name()), field.number(bytes)?)))
        .collect()
}

fn settings(congestion: &Congestion, kind: Kind) -> Reading<Settings> {
    if kind == Kind::Switch {
        return Ok(numbers(SwitchCongestionSetting::FIELDS, congestion.switch?.as_bytes(), ""));
    }
    let adapter = congestion.adapter?;
    let levels = adapter.entries().zip(0..).flat_map(|(entry, level)| {
        numbers(ServiceLevelCongestion::FIELDS, entry.as_bytes(), &format!(" of SL {level}"))
    });
    let controls = [
        ("Port_Control".into(), adapter.port_control().into()),
        ("Control_Map".into(), adapter.control_map().into()),
    ];
    Ok(controls.into_iter().chain(levels).collect())
}

impl Judge<'_> {
    pub(super) fn congestion(&mut self) {
        if self.snapshot.technology() == Technology::OmniPath {
            return self.cannot_judge(Area::Congestion, "madcap does not read those of Omni-Path");
        } else if !self.snapshot.has_congestion() {
            return self.not_asked(Area::Congestion, "not read; give --cc", "--cc");
        }
        let mut peers: BTreeMap<(Kind, usize), BTreeMap<Settings, Vec<Ends>>> = BTreeMap::new();
        for (node, port) in Selection::FABRIC
            .agents(self.snapshot)
            .filter(|it| matches!(it.0.kind, Kind::Switch | Kind::Adapter))
        {
            match port.congestion.get().and_then(|it| settings(it, node.kind)) {
                Ok(settings) => {
                    let place = if node.is_switch() {
                        vec![self.labels.name_node(node.guid)]
                    } else {
                        self.labels.ends(node.id(port.number))
                    };
                    peers
                        .entry((node.kind, self.tiers.get(node.guid)))
                        .or_default()
                        .entry(settings)
                        .or_default()
                        .push(place);
                }
                Err(Gap::Skipped(Reason::Refused)) => {}
                Err(gap) => self.cannot_judge_unread(Area::Congestion, "agent", gap),
            }
        }
        for variants in peers.into_values() {
            let Some((usual, most)) = variants.iter().max_by_key(|it| it.1.len()) else { continue };
            for (odd, places) in variants.iter().filter(|it| it.0 != usual) {
                let differing = odd.iter().zip(usual).filter(|(own, usual)| own != usual);
                let settings = differing.map(|((name, value), (_, usual))| SettingFacts {
                    name: name.clone(),
                    value: *value,
                    usual: *usual,
                });
                let facts =
                    Facts::CongestionDiffers { settings: settings.collect(), peers: most.len() };
                self.raise(Code::CongestionDiffers, places.clone(), facts);
            }
        }
    }
}
