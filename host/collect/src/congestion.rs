//! Reading congestion settings.

use futures_util::{StreamExt, stream};
use madcap_core::policy::congestion::{self, BlockSize};
use madcap_core::wire::{
    AdapterCongestionLog, Attribute, AttributeId, Class, ClassPortInfo, ControlTableBlock, Header,
    Lid, Mad, NodeInfo, PortCongestion, PortCongestionBlock, PortNumber, SwitchCongestionLog,
};
use madcap_model::{
    AttributeRef, Cause, Congestion, ControlTable, Failure, Gap, Log, Node, PortId, PortSetting,
    Reading, Selection, decided,
};

use super::agent::Cca;
use super::{NODES_AT_ONCE, Survey};

/// How much to read from each congestion agent.
#[derive(Clone, Copy)]
pub enum CongestionDetail {
    /// Only whether there is one.
    Support,
    Settings {
        block_size: Option<BlockSize>,
        log: bool,
    },
}

impl<'s> Survey<'s> {
    /// Reads the agents of the selected nodes that are `wanted`.
    pub async fn read_congestion(
        &self,
        selection: Selection,
        wanted: impl Fn(&Node) -> bool,
        detail: CongestionDetail,
    ) {
        let lids = self.agent_lids();
        let read = async |at: PortId| {
            let (cca, agent) =
                lids.ask_first(at, async |lid| self.congestion_agent(lid).await).await?;
            let mut congestion = Congestion::new(agent);
            if let CongestionDetail::Settings { block_size, log } = detail {
                let node = self.look(at, |node| node.info)?;
                congestion.block_size = block_size;
                self.read_settings(&cca, at, &node, selection, &mut congestion).await;
                if log {
                    congestion.log =
                        read_log(&cca, &node, self.session.port().intact_bytes == Mad::SIZE)
                            .await
                            .map_err(Gap::unless_refused);
                }
            }
            Ok(congestion)
        };
        let each = async |at: PortId| {
            if self.look(at, &wanted) {
                let congestion = read(at).await;
                self.note(at, |node| node.port_mut(at.port).congestion = congestion.into());
            }
        };
        stream::iter(self.agents(selection)).for_each_concurrent(NODES_AT_ONCE, each).await;
    }

    /// Nothing else may be sent until this has succeeded. ibsim, for one, takes the class's other
    /// attributes for subnet attributes, and is corrupted by a Set of them.
    pub async fn congestion_agent(&self, lid: Lid) -> Reading<(Cca<'s>, ClassPortInfo)> {
        let cca = Cca::new(self.session, lid, self.keys.cc);
        let agent: ClassPortInfo = optional(&cca, 0).await?;
        if (agent.base_version(), agent.class_version())
            != (Header::BASE_VERSION, Class::CONGESTION.version())
        {
            return Err(failure(AttributeId::CLASS_PORT_INFO, Cause::Nonsense));
        }
        cca.heed(&agent);
        Ok((cca, agent))
    }

    /// Whether this element of a block of port settings arrives as it was sent.
    pub fn is_intact(&self, element: usize) -> Reading<()> {
        (size_of::<PortCongestion>() * (element + 1) <= self.session.intact_data())
            .then_some(())
            .ok_or(Gap::GARBLED)
    }

    pub(super) fn has_port_setting(&self, agent: &ClassPortInfo, at: PortId) -> Reading<()> {
        self.look(at, |node| {
            // Only port 0 depends on SwitchInfo, which may not have been read.
            let switch = if at.port == PortNumber::MANAGEMENT { node.switch_info()? } else { None };
            decided(congestion::port_setting(agent, &node.info?, switch.as_ref(), at.port))
        })
    }

    pub(super) fn has_adapter_setting(&self, agent: &ClassPortInfo, at: PortId) -> Reading<()> {
        self.look(at, |node| {
            decided(congestion::adapter_setting(agent, &node.info?, node.switch_info()?.as_ref()))
        })
    }

    async fn read_settings(
        &self,
        cca: &Cca<'_>,
        at: PortId,
        node: &NodeInfo,
        selection: Selection,
        into: &mut Congestion,
    ) {
        into.info = optional(cca, 0).await;
        into.key = optional(cca, 0).await;
        into.switch = async {
            decided(congestion::switch_setting(node))?;
            optional(cca, 0).await
        }
        .await;
        let size = into.block_size.unwrap_or_default();
        for modifier in (0..size.blocks(node.port_count())).filter(|_| node.is_switch()) {
            let mut block = None;
            for port in
                size.ports_in(modifier, node.port_count()).filter(|&port| selection.has_port(port))
            {
                let gate = self
                    .has_port_setting(&into.agent, PortId { port, ..at })
                    .and(self.is_intact(size.locate(port).1));
                if gate.is_ok() && block.is_none() {
                    block = Some(optional::<PortCongestionBlock>(cca, modifier).await);
                }
                let element =
                    |block: PortCongestionBlock| block.get(size.locate(port).1).unwrap_or_default();
                let setting =
                    gate.and_then(|()| block.unwrap_or(Err(Gap::NOT_REQUESTED)).map(element));
                into.ports.push(PortSetting { port, setting });
            }
        }
        if selection.has_port(at.port) {
            let gate = self.has_adapter_setting(&into.agent, at);
            into.adapter = async {
                gate?;
                optional(cca, 0).await
            }
            .await;
            into.table = async {
                gate?;
                read_table(cca, decided(congestion::control_table(&into.info?))?).await
            }
            .await;
        }
    }
}

pub(super) fn failure(attribute: AttributeId, cause: Cause) -> Gap {
    Failure { attribute: AttributeRef::new(Class::CONGESTION, attribute), cause }.into()
}

async fn optional<A: Attribute>(cca: &Cca<'_>, modifier: u32) -> Reading<A> {
    cca.get(modifier).await.map_err(Gap::unless_refused)
}

async fn read_table(cca: &Cca<'_>, capacity: u16) -> Reading<ControlTable> {
    let first: ControlTableBlock = optional(cca, 0).await?;
    if first.limit() >= capacity {
        return Err(failure(ControlTableBlock::ID, Cause::Nonsense));
    }
    let mut blocks = vec![first];
    for index in 1..=first.limit() / ControlTableBlock::LEN as u16 {
        blocks.push(cca.get(index.into()).await?);
    }
    Ok(ControlTable(blocks))
}

async fn read_log(cca: &Cca<'_>, node: &NodeInfo, is_whole: bool) -> Reading<Log> {
    // `ibsim-run` garbles the oldest entries, so those are left out.
    Ok(if node.is_switch() {
        let mut log: SwitchCongestionLog = cca.log().await?;
        (12..SwitchCongestionLog::LEN)
            .filter(|_| !is_whole)
            .for_each(|index| log.set(index, Default::default()));
        Log::Switch(log)
    } else {
        let mut log: AdapterCongestionLog = cca.log().await?;
        (11..AdapterCongestionLog::LEN)
            .filter(|_| !is_whole)
            .for_each(|index| log.set(index, Default::default()));
        Log::Adapter(log)
    })
}
