//! The requests that `madcap query` makes of a node, and their answers.

use std::str::FromStr;

use madcap_core::policy::multicast::{self, Extent};
use madcap_core::policy::performance::Plan;
use madcap_core::policy::tables::{self, Owner, Table};
use madcap_core::policy::{Skip, link, unicast};
use madcap_core::wire::{
    Attribute, AttributeId, Block, Class, CounterSet, Guid, Lid, NodeDescription, PortNumber,
    omni_path,
};
use zerocopy::{Immutable, IntoBytes};

use super::{
    AnyLid, Either, Gap, Node, Port, Reading, Selection, Technology, decided, omni_path_blocks,
};
use crate::number;

/// An attribute that can be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject {
    pub class: Class,
    pub id: AttributeId,
}

/// The shorter names that `smpquery` and its manual use.
const NICKNAMES: [(&str, &str); 12] = [
    ("nodedesc", "NodeDescription"),
    ("guids", "GUIDInfo"),
    ("pkeys", "P_KeyTable"),
    ("sl2vl", "SLtoVLMappingTable"),
    ("sl2vltable", "SLtoVLMappingTable"),
    ("sltovl", "SLtoVLMappingTable"),
    ("vlarb", "VLArbitrationTable"),
    ("vlarbitration", "VLArbitrationTable"),
    ("lft", "LinearForwardingTable"),
    ("mft", "MulticastForwardingTable"),
    ("mepi", "MlnxExtPortInfo"),
    ("cpi", "ClassPortInfo"),
];

impl Subject {
    pub const NAMES: &str = "NodeDescription, NodeInfo, SwitchInfo, PortInfo, PortInfoExtended, \
        MlnxExtPortInfo, GUIDInfo, P_KeyTable, SLtoVLMappingTable, VLArbitrationTable, SMInfo, \
        LinearForwardingTable, MulticastForwardingTable, Notice, ClassPortInfo, PortCounters, \
        PortCountersExtended; on Omni-Path, PortStatus, DataPortCounters, ErrorPortCounters";

    fn new(class: Class, id: AttributeId) -> Self {
        Self {
            class: if id == AttributeId::CLASS_PORT_INFO { Class::PERFORMANCE } else { class },
            id,
        }
    }

    pub fn known_name(self) -> Option<&'static str> {
        self.id.name(self.class).or(omni_path::attribute_name(self.class, self.id))
    }

    pub fn name(self) -> String {
        self.known_name().map_or_else(|| self.id.to_string(), str::to_owned)
    }

    /// The fabric that alone has this performance attribute, if only one does.
    pub fn only_on(self) -> Option<Technology> {
        match [Technology::InfiniBand, Technology::OmniPath].map(|it| self.has_layout(it)) {
            _ if self.class == Class::SUBNET => None,
            [true, false] => Some(Technology::InfiniBand),
            [false, true] => Some(Technology::OmniPath),
            _ => None,
        }
    }

    /// Without one, it can be asked for only with a modifier, and shown only as bytes.
    pub fn has_layout(self, technology: Technology) -> bool {
        match technology {
            Technology::InfiniBand => self.id.name(self.class).is_some(),
            Technology::OmniPath => omni_path::attribute_name(self.class, self.id).is_some(),
        }
    }
}

impl FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = text.replace(['-', '_'], "").to_ascii_lowercase();
        let name = NICKNAMES.iter().find(|row| row.0 == plain).map_or(&*plain, |row| row.1);
        let mut classes = [Class::SUBNET, Class::PERFORMANCE].into_iter();
        classes
            .find_map(|class| Some(Self::new(class, AttributeId::from_name(class, name)?)))
            .or_else(|| {
                let id = omni_path::performance_attribute(name)
                    .filter(|&id| id != omni_path::ClearPortStatus::ID)?;
                Some(Self::new(Class::PERFORMANCE, id))
            })
            .or_else(|| number::parse(text).map(|id| Self::new(Class::SUBNET, AttributeId(id))))
            .ok_or_else(|| {
                format!("expected the id of a subnet attribute, or one of {}", Self::NAMES)
            })
    }
}

/// One request, and what is known of its reply.
#[derive(Clone)]
pub struct Answer {
    pub node: Guid,
    pub port: Option<PortNumber>,
    pub modifier: u32,
    /// For a table: the number of its first entry, and how many entries exist.
    pub entries: (u32, usize),
    /// For counters: those that exist.
    pub counters: CounterSet,
    /// [`Gap::NOT_REQUESTED`] until the request has been sent.
    pub data: Reading<Vec<u8>>,
}

impl Subject {
    /// The requests that the gates allow, with the replies that the snapshot already has.
    /// Where a gate says no, there is one answer that holds its reason.
    pub fn plan(self, node: &Node, selection: Selection, modifier: u32) -> Vec<Answer> {
        let blank = |port| Answer {
            node: node.guid,
            port,
            modifier: 0,
            entries: (0, 0),
            counters: CounterSet::ALL,
            data: Err(Gap::NOT_REQUESTED),
        };
        let or_gap = |port, answers: Reading<Vec<Answer>>| {
            answers.unwrap_or_else(|gap| vec![Answer { data: Err(gap), ..blank(port) }])
        };
        if let Some(answers) = self.of_node(node, blank(None), modifier) {
            return or_gap(None, answers);
        }
        let is_one_per_lid = [
            AttributeId::GUID_INFO,
            AttributeId::SM_INFO,
            AttributeId::NOTICE,
            AttributeId::CLASS_PORT_INFO,
        ]
        .contains(&self.id);
        let ports = node.ports.iter().filter(|port| match selection.port {
            Some(only) if is_one_per_lid => port.number == node.governing(only),
            Some(only) => port.number == only,
            None => !is_one_per_lid || port.number == node.governing(port.number),
        });
        ports
            .flat_map(|port| {
                or_gap(Some(port.number), self.of_port(node, port, blank(Some(port.number))))
            })
            .collect()
    }

    /// `None` if the attribute belongs to ports.
    fn of_node(self, node: &Node, blank: Answer, modifier: u32) -> Option<Reading<Vec<Answer>>> {
        let attribute = || node.switch_attribute()?.ok_or(Gap::from(Skip::NotASwitch));
        let switch = || attribute()?.infiniband().copied();
        let is_omni_path = node.technology() == Technology::OmniPath;
        let saved = |data| Ok(vec![Answer { data, ..blank.clone() }]);
        let block = |block: Block, first: Lid, last: Lid| Answer {
            modifier: block.modifier(),
            entries: (first.0.into(), usize::from(last.0 - first.0) + 1),
            ..blank.clone()
        };
        Some(match self.id {
            _ if self.class != Class::SUBNET => return None,
            AttributeId::NODE_INFO if is_omni_path => {
                saved(bytes(node.info.map(omni_path::NodeInfo::from).as_ref()))
            }
            AttributeId::NODE_INFO => saved(bytes(node.info.as_ref())),
            AttributeId::NODE_DESCRIPTION => saved(bytes(
                node.description.as_deref().map(NodeDescription::new).as_ref().map_err(|gap| *gap),
            )),
            AttributeId::SWITCH_INFO => saved(attribute().map(|info| info.bytes().to_vec())),
            AttributeId::LINEAR_FORWARDING_TABLE | AttributeId::MULTICAST_FORWARDING_TABLE
                if is_omni_path =>
            {
                attribute().and_then(|info| {
                    let extent = (self.id == AttributeId::MULTICAST_FORWARDING_TABLE)
                        .then_some(Extent::UpToTop);
                    let lids = info.table_lids(extent, &AnyLid::ALL)?;
                    let runs = omni_path_blocks(&lids, extent.map(|_| node.port_count));
                    Ok(runs
                        .into_iter()
                        .map(|run| Answer {
                            modifier: run.modifier(),
                            entries: (
                                run.lids().start,
                                (lids.end().0 - run.lids().start) as usize + 1,
                            ),
                            ..blank.clone()
                        })
                        .collect())
                })
            }
            AttributeId::LINEAR_FORWARDING_TABLE => switch().and_then(|info| {
                let plan = decided(unicast::plan(&info, Lid::ALL))?;
                Ok(plan.blocks().map(|(it, first)| block(it, first, *plan.lids().end())).collect())
            }),
            AttributeId::MULTICAST_FORWARDING_TABLE => switch().and_then(|info| {
                let plan =
                    decided(multicast::plan(&info, node.port_count, Extent::UpToTop, Lid::ALL))?;
                Ok(plan.blocks().map(|(it, first)| block(it, first, *plan.lids().end())).collect())
            }),
            _ if !self.has_layout(node.technology()) => {
                Ok(vec![Answer { modifier, ..blank.clone() }])
            }
            _ => return None,
        })
    }

    fn of_port(self, node: &Node, port: &Port, blank: Answer) -> Reading<Vec<Answer>> {
        if self.class == Class::PERFORMANCE {
            return Ok(vec![self.of_performance_agent(node, port, blank)?]);
        }
        let capabilities = || node.capabilities(port.number);
        let about_port =
            |data| Ok(vec![Answer { modifier: port.number.0.into(), data, ..blank.clone() }]);
        let table = match self.id {
            AttributeId::PORT_INFO if node.technology() == Technology::OmniPath => {
                let data = port.attribute().and_then(|info| bytes(Ok(&**info.omni_path()?)));
                return Ok(vec![Answer {
                    modifier: omni_path::PortInfo::modifier(port.number),
                    data,
                    ..blank
                }]);
            }
            AttributeId::PORT_INFO => return about_port(bytes(port.infiniband().as_ref())),
            AttributeId::PORT_INFO_EXTENDED => {
                decided(capabilities()?.port_info_extended())?;
                return about_port(Err(Gap::NOT_REQUESTED));
            }
            AttributeId::VENDOR_PORT_INFO => {
                decided(link::vendor_port_info(&node.info?))?;
                return about_port(bytes(port.vendor_info.get().or(Err(&Gap::NOT_REQUESTED))));
            }
            AttributeId::SM_INFO => {
                if !node.port_attribute(node.governing(port.number))?.has_manager() {
                    return Err(Skip::NoSubnetManager.into());
                }
                let data = port.subnet_manager.get().map(|it| it.bytes().to_vec());
                return Ok(vec![Answer { data, ..blank }]);
            }
            AttributeId::NOTICE => return decided(capabilities()?.notice()).map(|()| vec![blank]),
            AttributeId::GUID_INFO => Table::Guids,
            AttributeId::P_KEY_TABLE => Table::PKeys,
            AttributeId::SL_TO_VL_TABLE => Table::SlToVl,
            _ => Table::VlArbitration,
        };
        let switch = node.switch_info()?;
        // Only the arbitration table's size is in a cabled port's own PortInfo.
        let holder =
            if table == Table::VlArbitration { port.number } else { node.governing(port.number) };
        let (node_info, capabilities, info) =
            (node.info?, capabilities()?, node.port_info(holder)?);
        let owner = Owner::new(&node_info, switch.as_ref(), capabilities, port.number, &info);
        let mut first = 0;
        let blocks = decided(tables::plan(table, &owner))?.blocks().map(|(block, count)| {
            let entries = (first, count);
            first += if matches!(table, Table::Guids | Table::PKeys) { count as u32 } else { 0 };
            Answer { modifier: block.modifier(), entries, ..blank.clone() }
        });
        Ok(blocks.collect())
    }

    fn of_performance_agent(self, node: &Node, port: &Port, blank: Answer) -> Reading<Answer> {
        let governing = node.port(node.governing(port.number)).ok_or(Gap::NOT_IN_FILE)?;
        let agent = governing
            .performance_agent
            .get()
            .map_err(|gap| governing.attribute().err().unwrap_or(gap))?;
        if self.id == AttributeId::CLASS_PORT_INFO {
            return Ok(Answer { data: Ok(agent.bytes().to_vec()), ..blank });
        }
        node.has_counters(port.number)?;
        let Either::InfiniBand(agent) = agent else {
            return Ok(Answer { modifier: 1 << 24, ..blank });
        };
        let plan = Plan::new(agent);
        let counters = if self.id == AttributeId::PORT_COUNTERS {
            plan.narrow()
        } else {
            decided(plan.wide())?
        };
        Ok(Answer { counters, ..blank })
    }
}

fn bytes<A: IntoBytes + Immutable>(reading: Result<&A, &Gap>) -> Reading<Vec<u8>> {
    reading.map(|attribute| attribute.as_bytes().to_vec()).map_err(|&gap| gap)
}
