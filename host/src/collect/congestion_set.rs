//! Changing congestion settings: read, change what was named, write, and read back.

use std::cell::RefCell;

use futures_util::{StreamExt, stream};
use madcap_core::policy::congestion::{self, BlockSize};
use madcap_core::wire::{
    AdapterCongestionSetting, Attribute, PortCongestion, PortCongestionBlock, PortNumber, PortSet,
    ServiceLevelCongestion, SwitchCongestionSetting, SwitchControlMap,
};

use super::agent::Cca;
use super::congestion::failure;
use super::{NODES_AT_ONCE, Survey};
use crate::snapshot::{Cause, Gap, PortId, Reading, Rewritten, Selection, decided};

/// The values to write to a switch. With a port, they are for that port's own setting.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct SwitchEdit {
    pub threshold: Option<u8>,
    pub packet_size: Option<u8>,
    pub marking_rate: Option<u16>,
    pub victim_mask: Option<PortSet>,
    pub credit_mask: Option<PortSet>,
    pub starvation_threshold: Option<u8>,
    pub return_delay: Option<u16>,
    pub is_valid: Option<bool>,
    pub is_starvation: Option<bool>,
}

/// The values to write to an adapter's port, or to a port 0 that slows its own flows.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct AdapterEdit {
    pub port_control: Option<u16>,
    /// One bit for each service level that the other values are for.
    pub levels: u16,
    pub ccti_timer: Option<u16>,
    pub ccti_increase: Option<u8>,
    pub trigger_threshold: Option<u8>,
    pub ccti_min: Option<u8>,
}

pub struct Edit {
    pub switch: Option<SwitchEdit>,
    pub adapter: Option<AdapterEdit>,
    pub block_size: BlockSize,
    pub is_dry_run: bool,
}

fn put<T>(value: Option<T>, setter: impl FnOnce(T)) -> bool {
    value.map(setter).is_some()
}

impl SwitchEdit {
    /// One mask may be given for switches of several sizes.
    fn within(self, port_count: u8) -> Self {
        let existing = |mask: PortSet| mask.iter().filter(|port| port.0 <= port_count).collect();
        Self {
            victim_mask: self.victim_mask.map(existing),
            credit_mask: self.credit_mask.map(existing),
            ..self
        }
    }

    fn apply(&self, setting: &mut SwitchCongestionSetting) -> SwitchControlMap {
        let named = [
            (
                SwitchControlMap::VICTIM_MASK,
                put(self.victim_mask, |it| setting.set_victim_mask(it)),
            ),
            (
                SwitchControlMap::CREDIT_MASK,
                put(self.credit_mask, |it| setting.set_credit_mask(it)),
            ),
            (
                SwitchControlMap::THRESHOLD_AND_SIZE,
                put(self.threshold, |it| setting.set_threshold(it)),
            ),
            (
                SwitchControlMap::THRESHOLD_AND_SIZE,
                put(self.packet_size, |it| setting.set_packet_size(it)),
            ),
            (
                SwitchControlMap::STARVATION,
                put(self.starvation_threshold, |it| setting.set_starvation_threshold(it)),
            ),
            (
                SwitchControlMap::STARVATION,
                put(self.return_delay, |it| setting.set_return_delay(it)),
            ),
            (
                SwitchControlMap::MARKING_RATE,
                put(self.marking_rate, |it| setting.set_marking_rate(it)),
            ),
        ];
        named
            .into_iter()
            .filter(|part| part.1)
            .fold(setting.control_map(), |map, part| map | part.0)
    }

    fn apply_to_port(&self, element: &mut PortCongestion) {
        // A switch ignores the values of an element that is not valid.
        element.set_is_valid(self.is_valid.unwrap_or(true));
        put(self.is_starvation, |it| element.set_is_starvation(it));
        put(self.threshold, |it| element.set_threshold(it));
        put(self.packet_size, |it| element.set_packet_size(it));
        put(self.marking_rate, |it| element.set_parameter(it));
    }
}

impl AdapterEdit {
    fn apply(&self, setting: &mut AdapterCongestionSetting) {
        put(self.port_control, |it| setting.set_port_control(it));
        for level in
            (0..AdapterCongestionSetting::LEN).filter(|level| self.levels >> level & 1 != 0)
        {
            let mut entry: ServiceLevelCongestion = setting.get(level).unwrap_or_default();
            put(self.ccti_timer, |it| entry.set_ccti_timer(it));
            put(self.ccti_increase, |it| entry.set_ccti_increase(it));
            put(self.trigger_threshold, |it| entry.set_trigger_threshold(it));
            put(self.ccti_min, |it| entry.set_ccti_min(it));
            setting.set(level, entry);
        }
    }
}

impl Survey<'_> {
    /// Carries out `edit` on each selected agent that it is for, and says what came of it where.
    pub async fn edit_congestion(
        &self,
        selection: Selection,
        edit: &Edit,
    ) -> Vec<(PortId, Reading<Rewritten>)> {
        let (lid_of, outcomes) = (self.agent_lids(), RefCell::new(Vec::new()));
        let each = async |at: PortId| {
            let is_switch = self.look(at, |node| node.is_switch());
            // A node that was named is told why nothing applies to it. In a fabric that is no news.
            let is_named = selection.node.is_some();
            let switch = edit.switch.filter(|_| is_switch || is_named);
            let adapter = edit.adapter.filter(|_| !is_switch || is_named);
            if switch.is_none() && adapter.is_none() {
                return;
            }
            let agent = async { self.congestion_agent(lid_of(at)?).await }.await;
            let agent = agent.as_ref().map_err(|&gap| gap);
            let port = PortId { port: selection.port.unwrap_or(at.port), ..at };
            if let Some(values) = switch {
                let outcome = async {
                    let node = self.look(at, |node| node.info)?;
                    decided(congestion::switch_setting(&node))?;
                    let (cca, agent) = agent?;
                    if selection.port.is_none() {
                        return edit_switch(cca, edit, values.within(node.port_count())).await;
                    }
                    self.has_port_setting(agent, port)?;
                    // The other ports' elements are written back as they were read.
                    self.is_intact(elements_in_use(edit, port.port, node.port_count()) - 1)?;
                    edit_port(cca, edit, values, port.port, node.port_count()).await
                }
                .await;
                outcomes.borrow_mut().push((port, outcome));
            }
            if let Some(values) = adapter {
                let outcome = async {
                    let (cca, agent) = agent?;
                    self.has_adapter_setting(agent, at)?;
                    edit_adapter(cca, edit, values).await
                }
                .await;
                outcomes.borrow_mut().push((at, outcome));
            }
        };
        stream::iter(self.agents(selection)).for_each_concurrent(NODES_AT_ONCE, each).await;
        let mut outcomes = outcomes.into_inner();
        outcomes.sort_by_key(|outcome| outcome.0);
        outcomes
    }
}

async fn edit_switch(cca: &Cca<'_>, edit: &Edit, values: SwitchEdit) -> Reading<Rewritten> {
    let prepare = |setting: &mut SwitchCongestionSetting| {
        let map = values.apply(setting);
        setting.set_control_map(map);
    };
    rewrite(cca, edit, 0, prepare, |setting| {
        values.apply(setting);
    })
    .await
    .map(Rewritten::Switch)
}

/// How many elements of the block of `port` may belong to a port. Block 0 is taken to be large,
/// so that a wrong `--cc-block` cannot erase ports 32 to 47.
fn elements_in_use(edit: &Edit, port: PortNumber, port_count: u8) -> usize {
    match edit.block_size.locate(port).0 {
        0 => BlockSize::Ports48.ports_in(0, port_count).count(),
        block => edit.block_size.ports_in(block, port_count).count(),
    }
}

async fn edit_port(
    cca: &Cca<'_>,
    edit: &Edit,
    values: SwitchEdit,
    port: PortNumber,
    port_count: u8,
) -> Reading<Rewritten> {
    let (modifier, index) = edit.block_size.locate(port);
    let apply = |block: &mut PortCongestionBlock| {
        let mut element = block.get(index).unwrap_or_default();
        values.apply_to_port(&mut element);
        block.set(index, element);
    };
    let prepare = |block: &mut PortCongestionBlock| {
        apply(block);
        // What was read beyond the last port is no setting, and must not be written as one.
        let in_use = elements_in_use(edit, port, port_count);
        (in_use..PortCongestionBlock::LEN)
            .for_each(|index| block.set(index, PortCongestion::default()));
    };
    let blocks = rewrite(cca, edit, modifier, prepare, apply).await?;
    Ok(Rewritten::Port(blocks.map(|block| block.get(index).unwrap_or_default())))
}

async fn edit_adapter(cca: &Cca<'_>, edit: &Edit, values: AdapterEdit) -> Reading<Rewritten> {
    let prepare = |setting: &mut AdapterCongestionSetting| {
        values.apply(setting);
        setting.set_control_map(setting.control_map() | values.levels);
    };
    rewrite(cca, edit, 0, prepare, |setting| values.apply(setting)).await.map(Rewritten::Adapter)
}

/// `prepare` turns what was read into what is written. The write has held if `apply`, which sets
/// only the named values, finds nothing to change in what is read back.
async fn rewrite<A: Attribute + Copy + PartialEq>(
    cca: &Cca<'_>,
    edit: &Edit,
    modifier: u32,
    prepare: impl Fn(&mut A),
    apply: impl Fn(&mut A),
) -> Reading<[A; 2]> {
    let before: A = cca.get(modifier).await.map_err(Gap::unless_refused)?;
    let mut wanted = before;
    prepare(&mut wanted);
    if edit.is_dry_run {
        return Ok([before, wanted]);
    }
    cca.set(modifier, &wanted).await.map_err(|gap| match gap.failure() {
        // The Get was just answered, and an agent drops a Set that has the wrong key.
        Some(failed) if failed.cause == Cause::Timeout => failure(A::ID, Cause::PerhapsProtected),
        _ => gap,
    })?;
    let after: A = cca.get(modifier).await?;
    let mut expected = after;
    apply(&mut expected);
    if expected == after { Ok([before, after]) } else { Err(failure(A::ID, Cause::NotKept)) }
}
