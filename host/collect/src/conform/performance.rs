//! The tests of the performance agent. None of them clears a counter.

use madcap_core::policy::performance::Plan;
use madcap_core::requester::Address;
use madcap_core::wire::{
    Class, ClassPortInfo, CounterAttribute, CounterFields, Lid, Mad, Method, PortCounters,
    PortCountersExtended, PortNumber,
};
use madcap_model::Reading;

use super::rules::{self, Rule};
use super::subnet::UNKNOWN_ATTRIBUTE;
use super::verdict::{Refusal, answered, as_advertised, holds, refused};
use super::{Shortfall, Subject, Verdict};
use crate::{Pma, performance_request};

/// An agent that has answered, with what it advertises.
type Agent<'s> = Verdict<(Pma<'s>, Plan)>;

async fn counters<A: CounterAttribute>(pma: &Pma<'_>, port: PortNumber) -> Reading<A> {
    let request = performance_request(Method::GET, &A::request(port, Default::default()));
    Ok(pma.send(request).await?.data())
}

impl Subject<'_, '_> {
    pub(super) async fn test_performance(
        &self,
        lid: &Verdict<Lid>,
    ) -> Vec<(&'static Rule, Verdict)> {
        let pma = lid
            .clone()
            .map(|lid| Pma::new(self.survey.session, Address::new(Class::PERFORMANCE, lid)));
        let info = match &pma {
            Ok(pma) => match pma.get::<ClassPortInfo>().await {
                Err(gap) if gap.unless_refused().failure().is_none() => {
                    Err(Shortfall::skipped("the node has no performance agent"))
                }
                reply => answered("ClassPortInfo", reply),
            },
            Err(shortfall) => Err(shortfall.clone()),
        };
        let versions = info.clone().and_then(|info| {
            let (base, class) = (info.base_version(), info.class_version());
            holds((base, class) == (1, 1), || {
                format!("BaseVersion is {base}, and ClassVersion {class}")
            })
        });
        let agent = &match info {
            Err(Shortfall::Failed(_)) => {
                Err(Shortfall::skipped("its ClassPortInfo cannot be read"))
            }
            info => info.and_then(|info| Ok((pma?, Plan::new(&info)))),
        };
        // First, since a device that clears on reading has nothing left to lose after the others.
        let kept = self.counters_keep(agent).await;
        vec![
            (&rules::PERFORMANCE_AGENT, versions),
            (&rules::PORT_COUNTERS, of_ports(agent, self.ports()).await),
            (&rules::PORT_COUNTERS_PORT_0, self.counters_of_port_0(agent).await),
            (&rules::PORT_COUNTERS_PAST_LAST_PORT, self.counters_past_the_last(agent).await),
            (&rules::PORT_COUNTERS_ALL_PORTS, all_ports(agent).await),
            (&rules::PORT_COUNTERS_KEEP, kept),
            (&rules::PORT_COUNTERS_EXTENDED, self.extended(agent).await),
            (&rules::PERFORMANCE_UNKNOWN_ATTRIBUTE, unknown_attribute(agent).await),
        ]
    }

    async fn counters_of_port_0(&self, agent: &Agent<'_>) -> Verdict {
        match self.switch()?.enhanced_port0() {
            true => of_ports(agent, [PortNumber::MANAGEMENT]).await,
            false => Err(Shortfall::skipped("port 0 is a base one")),
        }
    }

    async fn counters_past_the_last(&self, agent: &Agent<'_>) -> Verdict {
        let ((pma, _), port) = (agent.as_ref().map_err(Clone::clone)?, self.port_past_the_last()?);
        refused(
            format!("PortCounters of port {port}"),
            counters::<PortCounters>(pma, port).await,
            Refusal::BadValue,
        )
    }

    async fn counters_keep(&self, agent: &Agent<'_>) -> Verdict {
        let ((pma, plan), port) = (agent.as_ref().map_err(Clone::clone)?, self.node.local_port());
        let read = async || {
            counters::<PortCounters>(pma, port)
                .await
                .map_err(|_| Shortfall::skipped("its counters cannot be read"))
        };
        let (first, second) = (read().await?, read().await?);
        if plan.narrow().iter().all(|it| first.counter(it).unwrap_or(0) == 0) {
            return Err(Shortfall::skipped(format!("every counter of port {port} is 0")));
        }
        plan.narrow().iter().try_for_each(|counter| {
            let [first, second] = [first, second].map(|it| it.counter(counter).unwrap_or(0));
            holds(second >= first, || format!("{} of port {port} fell from {first} to {second}, unless another tool cleared it just then", counter.name()))
        })
    }

    async fn extended(&self, agent: &Agent<'_>) -> Verdict {
        let (pma, plan) = agent.as_ref().map_err(Clone::clone)?;
        let reply =
            counters::<PortCountersExtended>(pma, self.ports().next().unwrap_or_default()).await;
        as_advertised("PortCountersExtended", reply, plan.wide().is_run())
    }
}

async fn of_ports(agent: &Agent<'_>, ports: impl IntoIterator<Item = PortNumber>) -> Verdict {
    let (pma, _) = agent.as_ref().map_err(Clone::clone)?;
    for port in ports {
        let reply: PortCounters =
            answered(format!("PortCounters of port {port}"), counters(pma, port).await)?;
        holds(reply.port() == port, || {
            format!("the reply for port {port} has PortSelect {}", reply.port())
        })?;
    }
    Ok(())
}

async fn all_ports(agent: &Agent<'_>) -> Verdict {
    let (pma, plan) = agent.as_ref().map_err(Clone::clone)?;
    let reply = counters::<PortCounters>(pma, PortNumber::ALL).await;
    match plan.all_port_select().is_run() {
        true => as_advertised("PortCounters of all ports", reply, true),
        false => refused("PortCounters of all ports (not advertised)", reply, Refusal::BadValue),
    }
}

async fn unknown_attribute(agent: &Agent<'_>) -> Verdict {
    let (pma, _) = agent.as_ref().map_err(Clone::clone)?;
    let request = Mad::request(Class::PERFORMANCE, Method::GET, UNKNOWN_ATTRIBUTE, 0);
    refused("attribute 0xfefe", pma.send(request).await, Refusal::Unsupported)
}
