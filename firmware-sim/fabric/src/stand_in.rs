//! What the console can have the stand-in for a subnet manager do.

use std::time::Duration;

use madcap_core::wire::{CapabilityMask, Lid, SmState};
use madcap_topology::End;

use crate::Fabric;

impl Fabric {
    /// Gives each of two ports the other's LID and LMC.
    pub(crate) fn swap_lids(&mut self, now: Duration, ends: [End; 2]) -> Result<(), String> {
        self.needs_stand_in()?;
        if ends[0] == ends[1] {
            return Err("swap-lids needs two different nodes".into());
        }
        if let Some(end) = ends.iter().find(|&&end| !self.info(end).lid().is_unicast()) {
            return Err(format!("{} has no LID", self.name(end.node)));
        }
        let [first, second] = ends.map(|end| (self.info(end).lid(), self.info(end).lmc()));
        for (end, old, new) in [(ends[0], first, second), (ends[1], second, first)] {
            self.scenario.moved_lids.insert(end, new);
            // The planes of an adapter share their LID.
            let ports = self.devices[end.node].hardware_mut().ports.iter_mut();
            for port in ports.filter(|port| port.info.lid() == old.0) {
                port.info.set_lid(new.0);
                port.info.set_lmc(new.1);
            }
        }
        // A saved fabric's tables would still lead to the former owners.
        let has_moved = |lid: Lid| [first, second].iter().any(|it| it.0.covers(it.1, lid));
        for (_, entries) in &mut self.scenario.unicast {
            entries.retain(|entry| !has_moved(entry.0));
        }
        self.sweep(now);
        Ok(())
    }

    /// Has `port` show a manager in this state, or none.
    pub(crate) fn show_manager(
        &mut self,
        now: Duration,
        port: End,
        state: Option<SmState>,
    ) -> Result<(), String> {
        self.needs_stand_in()?;
        // The master so far stays one until it is told otherwise.
        let former = self.scenario.subnet_manager;
        let former_state = self.manager_state(former.node);
        self.shown_managers.entry(former.node).or_insert((former.port, Some(former_state)));
        self.shown_managers.insert(port.node, (port.port, state));

        let is_master = |end: &End| self.manager_state(end.node) == SmState::MASTER;
        let others = self.shown_managers.iter().map(|(&node, &(port, _))| End { node, port });
        let master = [port, former].into_iter().chain(others).find(is_master);
        self.scenario.subnet_manager = master.unwrap_or(former);
        self.sweep(now);
        Ok(())
    }

    /// Sets IsSM as the console has asked, or clears it on those nodes once a real manager runs.
    pub(crate) fn mark_shown_managers(&mut self) {
        for (&node, &(at, state)) in &self.shown_managers {
            let ports = self.devices[node].hardware_mut().ports.iter_mut();
            for (port, number) in ports.zip(0..=u8::MAX) {
                let runs = self.manages_itself && state.is_some() && number == at.0;
                let mask = port.info.capability_mask().with(CapabilityMask::IS_SM, runs);
                port.info.set_capability_mask(mask);
            }
        }
    }

    /// What the stand-in says that it is on this node.
    pub(crate) fn manager_state(&self, node: usize) -> SmState {
        if let Some((_, state)) = self.shown_managers.get(&node) {
            return state.unwrap_or(SmState::NOT_ACTIVE);
        }
        let given = self.scenario.profiles_of(node).filter_map(|profile| profile.sm_state);
        given.last().map_or(SmState::MASTER, |state| state.0)
    }

    fn needs_stand_in(&self) -> Result<(), String> {
        let cause = "this needs the stand-in manager, which does not run on a cold fabric or after a real one";
        if self.manages_itself { Ok(()) } else { Err(cause.into()) }
    }
}
