//! The tests that send Sets. Each changes one harmless field, and puts it back.

use std::cell::{Cell, RefCell};
use std::io;

use madcap_core::wire::{
    AttributeId, Block, Class, Key, Layout, Lid, LinearBlock, Mad, NodeInfo, PhysicalState,
    PortInfo, PortState, SwitchInfo,
};
use madcap_model::{AttributeRef, Gap, Outcome, Reading};

use super::rules::{self, Rule};
use super::verdict::{Refusal, answered, holds, refused, why};
use super::{Shortfall, Subject, Verdict, Writes};
use crate::agent::{Path, Sma};
use crate::write::{Permit, Sent};
use crate::{Batch, Change, Error, Result};

const NOT_RESTORED: &str = "NOT RESTORED";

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
    is_left_alone: Cell<bool>,
}

impl Trial<'_> {
    /// Putting the old value back would undo someone else's work.
    fn leave_to_the_manager(&self) {
        let why = format!("something else changed {} just then; run it again", self.field.name);
        *self.verdict.borrow_mut() = Err(Shortfall::skipped(why));
        self.is_left_alone.set(true);
    }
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
        if (self.field.get)(&before) != self.old {
            self.leave_to_the_manager();
            return Ok(());
        }
        let answer = self.write(permit, before.clone(), self.new).await;
        let after = self.read().await;
        let value = after.as_ref().map(self.field.get).map_err(|&gap| gap);
        *self.verdict.borrow_mut() = self.judge(answer, value);
        match value {
            Ok(value) if value == self.old => Ok(()),
            Ok(value) if value != self.new && answer.is_err_and(Gap::is_refusal) => {
                self.leave_to_the_manager();
                Ok(())
            }
            _ => self.write(permit, after.unwrap_or(before), self.old).await,
        }
    }

    async fn read_back(&self, _: Sent) -> Verdict {
        match self.value().await {
            Ok(value) if value == self.old || self.is_left_alone.get() => {
                self.verdict.replace(Ok(()))
            }
            Ok(value) => Err(Shortfall::Failed(format!(
                "{NOT_RESTORED}: {} was {}, and is now {value}",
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
                "PERHAPS {NOT_RESTORED}: {} was {}, and cannot be read now: {}",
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
        let to = match to {
            Ok(to) => self.survey.session.run(self.has_key())?.and(Ok(to)),
            skipped => skipped,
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
                // A switch that accepts a wrong top may forward nothing by LID until that is put back.
                let sma = self.sma_by(match field.name == LINEAR_TOP.name {
                    true => Path::Directed(self.route()?),
                    false => Path::Lid(to.lid),
                });
                let read = self.sma.get_with_keys(field.attribute, field.modifier).await;
                let old = (field.get)(&read.map_err(|gap| {
                    Shortfall::skipped(format!("{} cannot be read: {}", field.name, why(gap)))
                })?);
                let is_route = field.attribute == AttributeId::LINEAR_FORWARDING_TABLE;
                // A longer time does no harm, and 31 is the longest. A route must name a port that exists.
                let new = new.unwrap_or(match old {
                    _ if is_route => u16::from(old != 1),
                    31.. => old - 1,
                    _ => old + 1,
                });
                let (verdict, is_left_alone) = (Ok(()).into(), false.into());
                let trial = Trial { sma, field, old, new, refusal, verdict, is_left_alone };
                Ok(Batch { to, changes: vec![trial] })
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
        let (mut error, mut is_changed) = (None, false);
        // One after the other, since two of them share an attribute.
        for (batch, test) in batches.iter().zip(tests.iter_mut().filter(|it| it.1.is_ok())) {
            if is_changed {
                test.1 =
                    Err(Shortfall::skipped("an earlier test may have left the device changed"));
                continue;
            }
            let first = || write_out.take().map_or(Ok(()), |write_out| write_out());
            let written =
                self.survey.write(std::slice::from_ref(batch), writes == Writes::DryRun, first)?;
            test.1 = written.reports.into_iter().collect();
            is_changed =
                matches!(&test.1, Err(Shortfall::Failed(text)) if text.contains(NOT_RESTORED));
            error = error.or(written.error);
        }
        Ok((tests, error))
    }

    /// A Set with a wrong key would count as a violation, and start the lease that ends the protection.
    async fn has_key(&self) -> Verdict {
        let shown = self.sma.get_with_keys(AttributeId::PORT_INFO, self.at.port.0.into()).await;
        let own = self.survey.keys.of(Some(self.node.port_guid()));
        let admits = |info: PortInfo| match info.m_key() {
            Key::NONE => info.m_key_protect_bits() == 0,
            key => key == own,
        };
        match shown.is_ok_and(|mad| admits(mad.data())) {
            true => Ok(()),
            false => Err(Shortfall::skipped("it needs the port's M_Key; give --m-key")),
        }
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
