//! Testing whether one device's agents keep the rules.

mod congestion;
mod performance;
mod routes;
pub mod rules;
mod subnet;
mod tables;
mod verdict;
mod writes;

use std::io;

use madcap_core::policy::Capabilities;
use madcap_core::wire::{Lid, NodeInfo, PortInfo, PortNumber, SwitchInfo};
use madcap_model::{PortId, Reading, Selection};
use rules::Rule;
use verdict::answered;
pub use verdict::{Shortfall, Verdict};

use crate::agent::Sma;
use crate::{Error, Result, Survey};

pub struct Test {
    pub rule: &'static Rule,
    pub verdict: Verdict,
}

/// Whether the tests that send Sets are run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    No,
    DryRun,
    Yes,
}

pub struct Conformance {
    pub tests: Vec<Test>,
    /// What ended the writes early. Pass it on after the tests.
    pub error: Option<Error>,
}

/// The device under test, with what it says of itself.
struct Subject<'a, 's> {
    survey: &'a Survey<'s>,
    /// The LID port by which it was reached.
    at: PortId,
    sma: Sma<'s>,
    node: NodeInfo,
    switch: Option<SwitchInfo>,
    lid_port: PortInfo,
}

impl Subject<'_, '_> {
    fn capabilities(&self) -> Capabilities {
        Capabilities::of(&self.lid_port)
    }

    /// The ports that the agents behind its LID answer for, apart from port 0.
    fn ports(&self) -> impl Iterator<Item = PortNumber> + use<> {
        let own = self.at.port.0;
        if self.node.is_switch() { 1..=self.node.port_count() } else { own..=own }.map(PortNumber)
    }

    fn port_past_the_last(&self) -> Verdict<PortNumber> {
        let port = Some(self.node.port_count().saturating_add(1)).filter(|&port| port < 255);
        port.map(PortNumber).ok_or(Shortfall::skipped("the node has every port number"))
    }

    fn switch(&self) -> Verdict<SwitchInfo> {
        self.switch.ok_or(Shortfall::skipped("the node is not a switch"))
    }

    /// Its LID, once that is known to lead to it.
    async fn lid(&self) -> Reading<Lid> {
        let addressee = self.survey.addressee(self.at)?;
        self.survey.confirm(addressee).await.map(|()| addressee.lid)
    }

    async fn read_all(&self) -> Vec<(&'static Rule, Verdict)> {
        let mut tests = self.test_subnet().await;
        tests.extend(self.test_tables().await);
        let reading = self.lid().await;
        let lid = reading
            .map_err(|gap| Shortfall::skipped(format!("it cannot be asked by LID: {}", gap.why())));
        // The tests that need its LID are skipped, so one must fail.
        let by_lid = match reading {
            Err(gap) if gap.is_silence() => Err(Shortfall::Failed(
                "no reply with the request's transaction id comes from its LID; `madcap check` tells whether a route leads there".into(),
            )),
            _ => lid.clone(),
        };
        tests.extend(self.test_routes(&by_lid).await);
        tests.extend(self.test_performance(&lid).await);
        tests.extend(self.test_congestion(&lid).await);
        tests
    }
}

impl<'s> Survey<'s> {
    /// Tests the selected node. Before any Set, `write_out` gets a line for each value that will change.
    pub fn conform(
        &self,
        selection: Selection,
        writes: Writes,
        write_out: impl FnOnce(&[String]) -> io::Result<()>,
    ) -> Result<Conformance> {
        let mut reached: Vec<PortId> = self.paths.borrow().keys().copied().collect();
        reached.retain(|at| {
            Some(at.guid) == selection.node()
                && (at.port == PortNumber::MANAGEMENT || selection.has_port(at.port))
        });
        let subject = match reached.into_iter().min() {
            Some(at) => self.session.run(self.subject(at))?,
            None => Err(Shortfall::Failed("the port cannot be reached".into())),
        };
        let subject = match subject {
            Ok(subject) => subject,
            Err(shortfall) => {
                let tests = vec![Test { rule: &rules::ANSWERS, verdict: Err(shortfall) }];
                return Ok(Conformance { tests, error: None });
            }
        };
        let mut tests = vec![(&rules::ANSWERS, Ok(()))];
        tests.extend(self.session.run(subject.read_all())?);
        let (written, error) = subject.test_writes(writes, write_out)?;
        let tests = tests.into_iter().chain(written).map(|(rule, verdict)| Test { rule, verdict });
        Ok(Conformance { tests: tests.collect(), error })
    }

    async fn subject(&self, at: PortId) -> Verdict<Subject<'_, 's>> {
        let sma = self.sma(at);
        let node: NodeInfo = answered("NodeInfo", sma.get(0).await)?;
        let lid_port = answered("PortInfo", sma.get(at.port.0.into()).await)?;
        let switch = match node.is_switch() {
            true => Some(answered("SwitchInfo", sma.get(0).await)?),
            false => None,
        };
        Ok(Subject { survey: self, at, sma, node, switch, lid_port })
    }
}
