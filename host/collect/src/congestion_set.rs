//! Changing the named values of congestion settings, and no others.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use futures_util::{StreamExt, stream};
use madcap_core::policy::congestion::{self, BlockSize};
use madcap_core::wire::{
    AdapterCongestionSetting, Attribute, Mad, PortCongestion, PortCongestionBlock, PortNumber,
    PortSet, ServiceLevelCongestion, SwitchCongestionSetting, SwitchControlMap,
};
use madcap_model::{Edited, Gap, Outcome, PortId, Reading, Rewritten, Selection, decided};

use super::agent::Cca;
use super::setting::{ReadBack, Setting};
use super::{Batch, NODES_AT_ONCE, Survey, Written};
use crate::error::Result;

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

/// One setting that has been read, with the Set that would change it.
struct Rewrite<'s> {
    setting: Setting<'s>,
    /// The old values beside those of a reply.
    compare: Box<dyn Fn(&Mad) -> Rewritten>,
}

impl<'s> Survey<'s> {
    /// Carries out `edit` on each selected agent that it is for, and says what came of it where.
    /// Before any Set, `write_out` is given the old values beside the intended ones.
    pub fn edit_congestion(
        &self,
        selection: Selection,
        edit: &Edit,
        is_dry_run: bool,
        write_out: impl FnOnce(&[Edited]) -> io::Result<()>,
    ) -> Result<Written<Edited>> {
        let rewrites = self.session.run(self.plan_rewrites(selection, edit))?;
        let (mut edits, mut batches, mut comparisons) = (Vec::new(), Vec::new(), Vec::new());
        for (at, rewrite) in rewrites {
            let to = self.addressee(self.lid_port(at));
            match rewrite.and_then(|rewrite| Ok((rewrite, to?))) {
                Ok((Rewrite { setting, compare }, to)) => {
                    let values = Some(compare(setting.request()));
                    comparisons.push((edits.len(), compare));
                    edits.push(Edited {
                        at,
                        outcome: Outcome::NotDone(Gap::NOT_REQUESTED),
                        values,
                    });
                    batches.push(Batch { to, changes: vec![setting] });
                }
                Err(gap) => edits.push(Edited { at, outcome: Outcome::NotDone(gap), values: None }),
            }
        }
        let Written { reports, are_accepted, error } =
            self.write(&batches, is_dry_run, || write_out(&edits))?;
        for ((index, compare), ReadBack(outcome, after)) in comparisons.into_iter().zip(reports) {
            let edited = &mut edits[index];
            edited.outcome = outcome;
            edited.values = after.map(|after| compare(&after)).or(edited.values.take());
        }
        Ok(Written { reports: edits, are_accepted, error })
    }

    async fn plan_rewrites(
        &self,
        selection: Selection,
        edit: &Edit,
    ) -> Vec<(PortId, Reading<Rewrite<'s>>)> {
        let (lids, rewrites) = (self.agent_lids(), RefCell::new(Vec::new()));
        let each = async |at: PortId| {
            let is_switch = self.look(at, |node| node.is_switch());
            // A node that was named is told why nothing applies to it. In a fabric that is no news.
            let is_named = !selection.is_fabric();
            let switch = edit.switch.filter(|_| is_switch || is_named);
            let adapter = edit.adapter.filter(|_| !is_switch || is_named);
            if switch.is_none() && adapter.is_none() {
                return;
            }
            let agent = lids.ask_first(at, async |lid| self.congestion_agent(lid).await).await;
            let agent = agent.map(|(cca, agent)| (Rc::new(cca), agent));
            let agent = agent.as_ref().map_err(|&gap| gap);
            let port = PortId { port: selection.port.unwrap_or(at.port), ..at };
            if let Some(values) = switch {
                let rewrite = async {
                    let node = self.look(at, |node| node.info)?;
                    decided(congestion::switch_setting(&node))?;
                    let (cca, agent) = agent?;
                    if selection.port.is_none() {
                        return edit_switch(cca, values.within(node.port_count())).await;
                    }
                    self.has_port_setting(agent, port)?;
                    // The other ports' elements are written back as they were read.
                    self.is_intact(elements_in_use(edit, port.port, node.port_count()) - 1)?;
                    edit_port(cca, edit, values, port.port, node.port_count()).await
                }
                .await;
                rewrites.borrow_mut().push((port, rewrite));
            }
            if let Some(values) = adapter {
                let rewrite = async {
                    let (cca, agent) = agent?;
                    self.has_adapter_setting(agent, at)?;
                    edit_adapter(cca, values).await
                }
                .await;
                rewrites.borrow_mut().push((at, rewrite));
            }
        };
        stream::iter(self.agents(selection)).for_each_concurrent(NODES_AT_ONCE, each).await;
        let mut rewrites = rewrites.into_inner();
        rewrites.sort_by_key(|rewrite| rewrite.0);
        rewrites
    }
}

async fn edit_switch<'s>(cca: &Rc<Cca<'s>>, values: SwitchEdit) -> Reading<Rewrite<'s>> {
    let prepare = |setting: &mut SwitchCongestionSetting| {
        let map = values.apply(setting);
        setting.set_control_map(map);
    };
    rewrite(cca, 0, prepare, move |setting| _ = values.apply(setting), Rewritten::Switch).await
}

/// How many elements of the block of `port` may belong to a port. Block 0 is taken to be large,
/// so that a wrong `--cc-block` cannot erase ports 32 to 47.
fn elements_in_use(edit: &Edit, port: PortNumber, port_count: u8) -> usize {
    match edit.block_size.locate(port).0 {
        0 => BlockSize::Ports48.ports_in(0, port_count).count(),
        block => edit.block_size.ports_in(block, port_count).count(),
    }
}

async fn edit_port<'s>(
    cca: &Rc<Cca<'s>>,
    edit: &Edit,
    values: SwitchEdit,
    port: PortNumber,
    port_count: u8,
) -> Reading<Rewrite<'s>> {
    let (modifier, index) = edit.block_size.locate(port);
    let apply = move |block: &mut PortCongestionBlock| {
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
    let elements = move |blocks: [PortCongestionBlock; 2]| {
        Rewritten::Port(blocks.map(|block| block.get(index).unwrap_or_default()))
    };
    rewrite(cca, modifier, prepare, apply, elements).await
}

async fn edit_adapter<'s>(cca: &Rc<Cca<'s>>, values: AdapterEdit) -> Reading<Rewrite<'s>> {
    let prepare = |setting: &mut AdapterCongestionSetting| {
        values.apply(setting);
        setting.set_control_map(setting.control_map() | values.levels);
    };
    rewrite(cca, 0, prepare, move |setting| values.apply(setting), Rewritten::Adapter).await
}

/// `prepare` turns what was read into what is written. The write has held if `apply`, which sets
/// only the named values, finds nothing to change in what is read back.
async fn rewrite<'s, A: Attribute + Copy + PartialEq + 'static>(
    cca: &Rc<Cca<'s>>,
    modifier: u32,
    prepare: impl Fn(&mut A),
    apply: impl Fn(&mut A) + 'static,
    pair: impl Fn([A; 2]) -> Rewritten + 'static,
) -> Reading<Rewrite<'s>> {
    let before: A = cca.get(modifier).await.map_err(Gap::unless_refused)?;
    let mut wanted = before;
    prepare(&mut wanted);
    let holds = move |after: &A| {
        let mut expected = *after;
        apply(&mut expected);
        (expected == *after).into()
    };
    Ok(Rewrite {
        setting: Setting::new(Rc::clone(cca), modifier, &wanted, holds),
        compare: Box::new(move |after| pair([before, after.data()])),
    })
}
