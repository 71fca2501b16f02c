//! The tests of the congestion agent. Its log is left alone, since reading that resets it.

use madcap_core::policy::congestion;
use madcap_core::wire::{
    AdapterCongestionSetting, ClassPortInfo, CongestionInfo, ControlTableBlock, Lid,
    PortCongestionBlock, SwitchCongestionSetting,
};

use super::rules::{self, Rule};
use super::verdict::{Refusal, answered, applies, refused, why};
use super::{Shortfall, Subject, Verdict};
use crate::Cca;

impl Subject<'_, '_> {
    pub(super) async fn test_congestion(
        &self,
        lid: &Verdict<Lid>,
    ) -> Vec<(&'static Rule, Verdict)> {
        let agent = async {
            let cca = Cca::new(self.survey.session, lid.clone()?, self.survey.keys.cc);
            // No bit says whether there is an agent, and a wrong CC_Key gets no reply.
            let class = cca.get::<ClassPortInfo>(0).await;
            let class = class.map_err(|gap| {
                Shortfall::skipped(format!("no congestion agent answers: {}", why(gap)))
            })?;
            Ok((
                self.congestion_settings(&cca, &class).await,
                self.control_table(&cca, &class).await,
            ))
        };
        let (settings, table) =
            agent.await.unwrap_or_else(|it: Shortfall| (Err(it.clone()), Err(it)));
        vec![(&rules::CONGESTION_SETTINGS, settings), (&rules::CONGESTION_TABLE, table)]
    }

    async fn congestion_settings(&self, cca: &Cca<'_>, class: &ClassPortInfo) -> Verdict {
        answered("CongestionInfo", cca.get::<CongestionInfo>(0).await)?;
        if self.node.is_switch() {
            answered("SwitchCongestionSetting", cca.get::<SwitchCongestionSetting>(0).await)?;
            answered("SwitchPortCongestionSetting", cca.get::<PortCongestionBlock>(0).await)?;
        }
        if congestion::adapter_setting(class, &self.node, self.switch.as_ref()).is_run() {
            answered("CACongestionSetting", cca.get::<AdapterCongestionSetting>(0).await)?;
        }
        Ok(())
    }

    async fn control_table(&self, cca: &Cca<'_>, class: &ClassPortInfo) -> Verdict {
        applies(congestion::adapter_setting(class, &self.node, self.switch.as_ref()))?;
        let info: CongestionInfo = answered("CongestionInfo", cca.get(0).await)?;
        applies(congestion::control_table(&info))?;
        let (count, name) = (info.control_table_cap().into(), |block| {
            format!("block {block} of CongestionControlTable")
        });
        for block in 0..count {
            answered(name(block), cca.get::<ControlTableBlock>(block).await)?;
        }
        refused(name(count), cca.get::<ControlTableBlock>(count).await, Refusal::BadValue)
    }
}
