//! What each end of a cable measures: bit errors, light, temperature and voltage.

use madcap_core::policy::Skip;
use madcap_model::text::{error_rate, period};
use madcap_model::{
    BerStage, Cable, Gap, Link, Measured, Medium, Module, Port, PortId, Quantity, Selection,
    SourceKind, dbm,
};

use super::{Area, Code, Facts, Judge};

/// A lane with half the light of the others stands out. Healthy ones lie within about 2 dB.
const WEAKER_BY_DB: f64 = 3.0;
/// A limit means something only over a time in which it allows a few errors.
const ERRORS_TO_JUDGE_BY: f64 = 3.0;

const SLOW_CABLE: &str = "A link is slow because its cable is made for less";
const SLOW_CABLE_NEXT_STEP: &str = "Replace the cable with one for the ports' speed. If this one is meant, accept this finding in a policy.";

/// The weakest lane, and the middle one of the others, if they are far apart.
fn weak_lane(lanes: &[Measured]) -> Option<(Measured, f64)> {
    let mut lanes = lanes.to_vec();
    lanes.sort_by(|a, b| a.value.total_cmp(&b.value));
    let (weakest, others) = lanes.split_first()?;
    let usual = others.get(others.len() / 2)?.value;
    (dbm(usual) - dbm(weakest.value) >= WEAKER_BY_DB).then_some((*weakest, usual))
}

impl Judge<'_> {
    /// No flag makes another tool's file tell more.
    pub(super) fn needs_cables(&self) -> &'static str {
        if self.snapshot.source.kind == SourceKind::TopologyFile {
            "a live run with --cables"
        } else {
            "--cables"
        }
    }

    pub(super) fn modules(&mut self) {
        let snapshot = self.snapshot;
        if !snapshot.has_cables() {
            self.not_asked(Area::BitErrors, "they were not read", self.needs_cables());
            return self.not_asked(Area::Modules, "they were not read", self.needs_cables());
        }
        let has_links = snapshot.links().next().is_some();
        for cable in snapshot.cables(if self.selection.port.is_some() {
            self.selection
        } else {
            Selection::FABRIC
        }) {
            let link = cable.link();
            for (node, port) in
                cable.ends().filter(|end| self.covers(end.0.id(end.1.number))).collect::<Vec<_>>()
            {
                let at = node.id(port.number);
                link.iter().for_each(|link| self.bit_errors(at, port, link));
                match port.module() {
                    Ok(module) => {
                        // Without a link, darkness is no fault. A file may not say whether there is one.
                        let unlinked = if !has_links && port.peer == Err(Gap::NOT_IN_FILE) {
                            u8::MAX
                        } else {
                            0
                        };
                        self.module(at, module, link.as_ref().map_or(unlinked, Link::lanes_in_use));
                    }
                    Err(gap) if link.is_none() && !gap.is_failure() => {}
                    Err(gap) if gap == Skip::NoCage.into() => {}
                    Err(gap) => self.cannot_judge_unread(Area::Modules, "port", gap),
                }
            }
        }
    }

    fn bit_errors(&mut self, at: PortId, port: &Port, link: &Link<'_>) {
        let (ber, rate) = match port.of_cable(|it| &it.ber).and_then(|ber| Ok((ber, link.rate()?)))
        {
            Ok(both) => both,
            Err(gap) => return self.cannot_judge_unread(Area::BitErrors, "port", gap),
        };
        let bits = ber.seconds * f64::from(rate.data_mbps().unwrap_or(0)) * 1e6;
        let limited = BerStage::ALL.into_iter().filter_map(|stage| {
            Some((stage, ber.rate(stage)?, self.policy.ber_limit(stage, ber.symbol.is_some())?))
        });
        let (judged, too_short): (Vec<_>, Vec<_>) =
            limited.partition(|&(.., limit)| bits * limit >= ERRORS_TO_JUDGE_BY);
        if let Some(&(stage, rate, limit)) = judged.iter().find(|(_, rate, limit)| rate > limit) {
            let facts = Facts::BitErrors { stage, rate, limit, seconds: ber.seconds };
            let places = vec![self.labels.ends(at)];
            self.raise(Code::BitErrorsHigh, places, facts).weight = (rate / limit) as u64;
        } else if !too_short.is_empty() {
            let mut why = "measured over too short a time for its limit".to_owned();
            if let Some((stage, rate, _)) = too_short.iter().find(|(_, rate, limit)| rate > limit) {
                let (port, time) = (self.labels.port(at.guid, at.port), period(ber.seconds));
                why += &format!(
                    "; so far {port} has a {} rate of {} in {time}, so look again later",
                    stage.name(),
                    error_rate(*rate)
                );
            }
            self.cannot_judge_some(Area::BitErrors, 1, "port", why);
        } else if judged.is_empty() {
            self.cannot_judge_some(
                Area::BitErrors,
                1,
                "port",
                "the device gives no rate that has a limit",
            );
        }
    }

    /// Only the first `lanes` are judged.
    fn module(&mut self, at: PortId, module: &Module, lanes: u8) {
        let of = |quantity| {
            Vec::from_iter(module.measured(quantity).filter(|it| it.lane <= Some(lanes)))
        };
        let all = Quantity::ALL.map(of).concat();
        let is_optical = matches!(module.kind, Medium::OpticalCable | Medium::Transceiver);
        if is_optical && lanes > 0 && of(Quantity::RxPower).is_empty() {
            self.cannot_judge_some(Area::Modules, 1, "port", "the module does not tell its light");
        } else if all.iter().any(|it| it.limits.is_none()) {
            self.cannot_judge_some(
                Area::Modules,
                1,
                "port",
                "the module's own limits are not known",
            );
        }
        let (light, rest): (Vec<Measured>, _) =
            all.iter().filter(|it| it.broken_limit().is_some()).partition(|it| it.lane.is_some());
        let has_light_finding = !light.is_empty();
        for (code, readings) in
            [(Code::LightOutsideLimits, light), (Code::ModuleOutsideLimits, rest)]
        {
            if !readings.is_empty() {
                let (places, weight) = (vec![self.labels.ends(at)], readings.len() as u64);
                self.raise(code, places, Facts::OutsideLimits { readings }).weight = weight;
            }
        }
        let weak =
            [Quantity::TxPower, Quantity::RxPower].into_iter().find_map(|it| weak_lane(&of(it)));
        if let Some((reading, usual)) = weak.filter(|_| !has_light_finding) {
            let places = vec![self.labels.ends(at)];
            self.raise(Code::WeakLane, places, Facts::WeakLane { reading, usual }).weight =
                ((dbm(usual) - dbm(reading.value)) * 10.0) as u64;
        }
    }

    /// Gives each finding about a link the labels of its cable.
    pub(super) fn name_cables(&mut self) {
        for finding in &mut self.findings {
            let ends = finding.places.first().into_iter().flatten().filter_map(|end| end.id());
            let ends = Vec::from_iter(ends);
            let cable = ends.first().and_then(|&at| self.snapshot.cable_at(at));
            let is_about_it = |cable: &Cable<'_>| cable.ids().eq(ends.iter().copied());
            if finding.code.is_about_cables() {
                finding.cable = cable.filter(is_about_it).map(Cable::labels).unwrap_or_default();
            }
            if let Facts::SlowLink { cable_rating: Some(_), .. } = finding.facts {
                (finding.title, finding.next_step) = (SLOW_CABLE, SLOW_CABLE_NEXT_STEP);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_is_weak_only_beside_the_others() {
        let weakest = |milliwatts: &[f64]| {
            let lane = |(lane, &value)| Measured {
                quantity: Quantity::RxPower,
                lane: Some(lane),
                value,
                limits: None,
            };
            weak_lane(&Vec::from_iter((1..).zip(milliwatts).map(lane))).and_then(|it| it.0.lane)
        };
        assert_eq!(weakest(&[1.0, 0.4, 1.1, 0.9]), Some(2));
        assert_eq!(weakest(&[1.0, 1.0, 0.0, 1.0]), Some(3));
        assert_eq!(weakest(&[1.0, 0.6, 1.1, 0.9]), None);
        assert_eq!(weakest(&[0.3, 0.3, 0.3, 1.0]), None);
        assert_eq!(weakest(&[0.0; 4]), None);
        assert_eq!(weakest(&[0.1]), None);
    }
}
