//! The tests that send Sets. Each changes one harmless field, and puts it back.

use std::cell::RefCell;
use std::io;

use madcap_core::wire::{
    AttributeId, Block, Class, Layout, Lid, LinearBlock, Mad, NodeInfo, PhysicalState, PortInfo,
    PortState, SwitchInfo,
};
use madcap_model::{AttributeRef, Outcome, Reading};

use super::rules::{self, Rule};
use super::verdict::{Refusal, answered, holds, refused, why};
use super::{Shortfall, Subject, Verdict, Writes};
use crate::agent::{Path, Sma};
use crate::write::{Permit, Sent};
use crate::{Batch, Change, Error, Result};

/// One field of an attribute.
#[derive(Clone, Copy)]
struct Field {
    name: &'static str,
    attribute: AttributeId,
    modifier: u32,
    get: fn(&Mad) -> u16,
    /// Turns what was read into a Set that changes this field alone.
    set: fn(&mut Mad, u16),
}

fn edit<A: Layout>(mad: &mut Mad, change: impl FnOnce(&mut A)) {
    let mut value = mad.data();
    change(&mut value);
    mad.set_data(&value);
}

fn edit_switch(mad: &mut Mad, change: impl FnOnce(&mut SwitchInfo)) {
    edit(mad, |info: &mut SwitchInfo| {
        // A 1 would clear it, and hide a link's change from the manager.
        info.set_port_state_change(false);
        change(info);
    });
}

const SUBNET_TIMEOUT: Field = Field {
    name: "SubnetTimeOut",
    attribute: AttributeId::PORT_INFO,
    modifier: 0,
    get: |mad| mad.data::<PortInfo>().subnet_timeout().into(),
    set: |mad, value| {
        edit(mad, |info: &mut PortInfo| {
            info.set_state(PortState::NO_CHANGE);
            info.set_physical_state(PhysicalState::NO_CHANGE);
            info.set_client_reregister(false);
            info.set_subnet_timeout(value as u8);
        })
    },
};

const LIFE_TIME: Field = Field {
    name: "LifeTimeValue",
    attribute: AttributeId::SWITCH_INFO,
    modifier: 0,
    get: |mad| mad.data::<SwitchInfo>().life_time_value().into(),
    set: |mad, value| edit_switch(mad, |info| info.set_life_time_value(value as u8)),
};

const LINEAR_TOP: Field = Field {
    name: "LinearFDBTop",
    get: |mad| mad.data::<SwitchInfo>().linear_fdb_top().0,
    set: |mad, value| edit_switch(mad, |info| info.set_linear_fdb_top(Lid(value))),
    ..LIFE_TIME
};

const UNUSED_ROUTE: Field = Field {
    name: "the first entry of the last unicast block",
    attribute: AttributeId::LINEAR_FORWARDING_TABLE,
    modifier: 0,
    get: |mad| mad.smp().data[0].into(),
    set: |mad, value| mad.smp_mut().data[0] = value as u8,
};

const DEVICE_ID: Field = Field {
    name: "DeviceID",
    attribute: AttributeId::NODE_INFO,
    modifier: 0,
    get: |mad| mad.data::<NodeInfo>().device_id(),
    set: |mad, value| edit(mad, |info: &mut NodeInfo| info.set_device_id(value)),
};

struct Trial<'s> {
    sma: Sma<'s>,
    field: Field,
    old: u16,
    new: u16,
    /// How the Set must be refused, if it must.
    refusal: Option<Refusal>,
    /// What became of the first Set.
    verdict: RefCell<Verdict>,
}

impl Trial<'_> {
    async fn read(&self) -> Reading<Mad> {
        self.sma.get_with_keys(self.field.attribute, self.field.modifier).await
    }

    async fn value(&self) -> Reading<u16> {
        Ok((self.field.get)(&self.read().await?))
    }

    /// `mad` has been read just before, so that the Set undoes nothing of a manager's.
    async fn write(&self, permit: &Permit, mut mad: Mad, value: u16) -> Reading<()> {
        (self.field.set)(&mut mad, value);
        self.sma.set(permit, self.field.attribute, self.field.modifier, mad.smp().data).await
    }

    fn judge(&self, answer: Reading<()>, after: Reading<u16>) -> Verdict {
        let (name, request) =
            (self.field.name, format!("a Set of {} to {}", self.field.name, self.new));
        let expected = match self.refusal {
            Some(refusal) => refused(&request, answer, refusal).map(|()| self.old)?,
            None => answered(&request, answer).map(|()| self.new)?,
        };
        let after = answered(format!("reading {name} back"), after)?;
        holds(after == expected, || format!("after {request}, it reads back as {after}"))
    }
}

impl Change for Trial<'_> {
    type Report = Verdict;

    fn attribute(&self) -> AttributeRef {
        AttributeRef::new(Class::SUBNET, self.field.attribute)
    }

    async fn send(&self, permit: &Permit) -> Reading<()> {
        let before = self.read().await?;
        let answer = self.write(permit, before.clone(), self.new).await;
        let after = self.read().await;
        *self.verdict.borrow_mut() =
            self.judge(answer, after.as_ref().map(self.field.get).map_err(|&gap| gap));
        match after {
            Ok(after) if (self.field.get)(&after) == self.old => Ok(()),
            after => self.write(permit, after.unwrap_or(before), self.old).await,
        }
    }

    async fn read_back(&self, _: Sent) -> Verdict {
        match self.value().await {
            Ok(value) if value == self.old => self.verdict.replace(Ok(())),
            Ok(value) => Err(Shortfall::Failed(format!(
                "NOT RESTORED: {} was {}, and is now {value}",
                self.field.name, self.old
            ))),
            Err(gap) => self.report(Outcome::Unknown(gap)),
        }
    }

    fn report(&self, outcome: Outcome) -> Verdict {
        match outcome {
            Outcome::Done => Ok(()),
            Outcome::NotDone(gap) => {
                Err(Shortfall::skipped(format!("no Set was sent: {}", why(gap))))
            }
            Outcome::Unknown(gap) => Err(Shortfall::Failed(format!(
                "PERHAPS NOT RESTORED: {} was {}, and cannot be read now: {}",
                self.field.name,
                self.old,
                why(gap)
            ))),
        }
    }
}

type Tests = Vec<(&'static Rule, Verdict)>;

impl<'s> Subject<'_, 's> {
    pub(super) fn test_writes(
        &self,
        writes: Writes,
        write_out: impl FnOnce(&[String]) -> io::Result<()>,
    ) -> Result<(Tests, Option<Error>)> {
        let to = match self.survey.addressee(self.at) {
            _ if writes == Writes::No => Err(Shortfall::skipped("it needs --writes")),
            to => to.map_err(|gap| {
                Shortfall::skipped(format!("no Set can be sent by LID: {}", why(gap)))
            }),
        };
        let past_end = self.linear_end().map(|end| end.0 + 1);
        let planned = [
            (&rules::SET_PORT_INFO, Ok(SUBNET_TIMEOUT), None, None),
            (&rules::SET_SWITCH_INFO, self.switch().and(Ok(LIFE_TIME)), None, None),
            (&rules::SET_LINEAR_TABLE, self.unused_route(), None, None),
            (
                &rules::SET_LINEAR_TOP_PAST_END,
                past_end.clone().and(Ok(LINEAR_TOP)),
                past_end.ok(),
                Some(Refusal::BadValue),
            ),
            (&rules::SET_NODE_INFO, Ok(DEVICE_ID), None, Some(Refusal::Unsupported)),
        ];
        let (mut tests, mut batches) = (Tests::new(), Vec::new());
        for (rule, field, new, refusal) in planned {
            let batch = self.survey.session.run(async {
                let (to, field) = (to.clone()?, field?);
                let sma = self.sma_by(Path::Lid(to.lid));
                let read = self.sma.get_with_keys(field.attribute, field.modifier).await;
                let old = (field.get)(&read.map_err(|gap| {
                    Shortfall::skipped(format!("{} cannot be read: {}", field.name, why(gap)))
                })?);
                let is_route = field.attribute == AttributeId::LINEAR_FORWARDING_TABLE;
                // The neighbouring value fits any field, but a route must name a port that exists.
                let new = new.unwrap_or(if is_route && old > 1 { 1 } else { old ^ 1 });
                Ok(Batch {
                    to,
                    changes: vec![Trial { sma, field, old, new, refusal, verdict: Ok(()).into() }],
                })
            })?;
            tests.push((rule, batch.as_ref().map(drop).map_err(Clone::clone)));
            batches.extend(batch);
        }
        let lines: Vec<String> = batches
            .iter()
            .flat_map(|it| &it.changes)
            .map(|it| {
                format!("{} is {}, and is set to {} for a moment", it.field.name, it.old, it.new)
            })
            .collect();
        let mut write_out = Some(|| write_out(&lines));
        let mut error = None;
        // One after the other, since two of them share an attribute.
        for (batch, test) in batches.iter().zip(tests.iter_mut().filter(|it| it.1.is_ok())) {
            let first = || write_out.take().map_or(Ok(()), |write_out| write_out());
            let written =
                self.survey.write(std::slice::from_ref(batch), writes == Writes::DryRun, first)?;
            test.1 = written.reports.into_iter().collect();
            error = error.or(written.error);
        }
        Ok((tests, error))
    }

    /// An entry that no packet follows, since it lies above the top.
    fn unused_route(&self) -> Verdict<Field> {
        let index = self.linear_end()?.0 / LinearBlock::LEN as u16;
        match index > self.switch()?.linear_fdb_top().0 / LinearBlock::LEN as u16 {
            true => Ok(Field { modifier: Block::Linear { index }.modifier(), ..UNUSED_ROUTE }),
            false => Err(Shortfall::skipped("every block of the table is in use")),
        }
    }
}
