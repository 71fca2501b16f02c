//! Sending the requests of `madcap query`.

use futures_util::{StreamExt, stream};
use madcap_core::catalogue::{self, Gate};
use madcap_core::policy::omni_path::COMMON_LANES;
use madcap_core::policy::tables::Table;
use madcap_core::wire::omni_path::{self, DataCounters, ErrorCounters, PortRecord, PortStatus};
use madcap_core::wire::{Attribute, AttributeId, Class, PortNumber};
use madcap_model::{Answer, AttributeRef, Gap, PortId, Reading, Technology};

use super::{NODES_AT_ONCE, PortDetail, REQUESTS_PER_NODE, Survey, Wants};

impl Wants {
    /// What the gates must know before `subject` is asked for.
    pub fn for_query(subject: AttributeRef) -> Self {
        let (switch_info, ports) = match subject.any_entry().map(|entry| entry.gate) {
            Some(Gate::Switch | Gate::UnicastTable | Gate::MulticastTable) => {
                (true, PortDetail::None)
            }
            Some(Gate::Capability(_) | Gate::Manager | Gate::PerformanceAgent) => {
                (false, PortDetail::LidPorts)
            }
            Some(Gate::Table(Table::VlArbitration)) => (true, PortDetail::Each),
            Some(Gate::Table(_) | Gate::PortCounters | Gate::AdvertisedCounters(_)) => {
                (true, PortDetail::LidPorts)
            }
            _ => (false, PortDetail::None),
        };
        Self { switch_info, ports, ..Self::NAME }
    }
}

impl Survey<'_> {
    /// Fills in the answers that are still open. The snapshot has no keys, so `with_keys` asks
    /// again for what it already holds.
    pub async fn answer(&self, subject: AttributeRef, answers: &mut [Answer], with_keys: bool) {
        let is_open = |answer: &&mut Answer| {
            answer.data == Err(Gap::NOT_REQUESTED) || (with_keys && answer.data.is_ok())
        };
        let lid_port = |answer: &Answer| {
            let snapshot = self.snapshot();
            let node = snapshot.node(answer.node);
            let any = || {
                node.ports
                    .iter()
                    .find(|port| self.paths.borrow().contains_key(&node.id(port.number)))
            };
            node.id(node.lid_port(
                answer.port.or_else(|| any().map(|port| port.number)).unwrap_or_default(),
            ))
        };
        let by_agent = answers.chunk_by_mut(|a, b| lid_port(a) == lid_port(b));
        let each = async |answers: &mut [Answer]| {
            let at: PortId = lid_port(&answers[0]);
            let (sma, pma) = (self.sma(at), self.answering_pma(at));
            let ask = async |answer: &Answer| -> Reading<Vec<u8>> {
                let payload = |reply: &omni_path::Mad| {
                    is_whole(reply, answer).then(|| reply.payload().to_vec())
                };
                if subject.class == Class::SUBNET
                    && self.session.technology() == Technology::OmniPath
                {
                    return sma.omni_path(subject.id, answer.modifier, payload).await;
                }
                if subject.class == Class::SUBNET {
                    return Ok(sma
                        .get_with_keys(subject.id, answer.modifier)
                        .await?
                        .smp()
                        .data
                        .to_vec());
                }
                let (pma, port) =
                    (pma.as_ref().map_err(|&gap| gap)?, answer.port.unwrap_or_default());
                match (subject.entry(self.session.technology()).map(|it| it.technology), subject.id)
                {
                    // It holds no key, so the snapshot's copy is whole.
                    (_, AttributeId::CLASS_PORT_INFO) => answer.data.clone(),
                    (Some(Technology::InfiniBand), id) => {
                        let intact = self.session.intact_data();
                        pma.of_port(id, port, |reply| {
                            reply.payload().iter().copied().take(intact).collect()
                        })
                        .await
                    }
                    (_, PortStatus::ID) => {
                        pma.omni_path(omni_path::Mad::status_request(port, COMMON_LANES), payload)
                            .await
                    }
                    (_, DataCounters::ID) => {
                        pma.omni_path(records_of::<DataCounters>(port), payload).await
                    }
                    (_, ErrorCounters::ID) => {
                        pma.omni_path(records_of::<ErrorCounters>(port), payload).await
                    }
                    _ => answer.data.clone(),
                }
            };
            let fill = async |answer: &mut Answer| {
                answer.data = ask(answer).await.map_err(Gap::unless_refused)
            };
            stream::iter(answers.iter_mut().filter(is_open))
                .for_each_concurrent(REQUESTS_PER_NODE, |it| fill(it))
                .await;
        };
        stream::iter(by_agent).for_each_concurrent(NODES_AT_ONCE, |answers| each(answers)).await;
    }
}

fn records_of<P: PortRecord>(port: PortNumber) -> omni_path::Mad {
    omni_path::Mad::records_request::<P>([port].into_iter().collect(), COMMON_LANES)
}

/// Whether an Omni-Path reply has all that was asked for, as far as its layout is known.
fn is_whole(reply: &omni_path::Mad, answer: &Answer) -> bool {
    let is_about_port = || reply.selected_ports().iter().eq(answer.port);
    let size = catalogue::of_header(&reply.header()).and_then(|entry| entry.size);
    match (reply.header().class().is_subnet(), reply.header().attribute_id()) {
        (true, AttributeId::LINEAR_FORWARDING_TABLE) => reply.linear_entries().is_ok(),
        (true, AttributeId::MULTICAST_FORWARDING_TABLE) => reply.multicast_entries().is_ok(),
        (false, PortStatus::ID) => reply.port_status().is_ok() && is_about_port(),
        (false, DataCounters::ID) => {
            reply.port_records::<DataCounters>().is_ok() && is_about_port()
        }
        (false, ErrorCounters::ID) => {
            reply.port_records::<ErrorCounters>().is_ok() && is_about_port()
        }
        _ => reply.payload().len() >= size.unwrap_or(0),
    }
}
