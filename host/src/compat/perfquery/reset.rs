//! `perfquery -r` and `-R`.

use std::io::Write;

use futures_util::future::join_all;
use madcap_collect::{Count, Reset, performance_request};
use madcap_core::wire::{
    Counter, CounterAttribute, CounterGroup, CounterSet, Mad, Method, PortCounters,
    PortCountersExtended, PortNumber,
};

use super::Query;
use crate::compat::{OrFail, Outcome};

impl Query<'_> {
    /// The low 16 bits of a mask are CounterSelect, and the rest CounterSelect2.
    pub fn clear(
        &self,
        out: &mut dyn Write,
        ports: &[PortNumber],
        mask: Option<u64>,
    ) -> Outcome<()> {
        if !self.is_wide {
            let set = |port| {
                let mut set = PortCounters::request(port, self.plan.narrow());
                if let Some(mask) = mask {
                    set.set_counter_select(mask as u16);
                    set.set_counter_select2((mask >> 16) as u8);
                }
                set
            };
            return self.clear_attribute(out, ports, set, self.plan.narrow(), "perf reset");
        }
        let valid = self.plan.wide().into_result().unwrap_or(self.plan.counters());
        let set = |port| {
            let mut set = PortCountersExtended::request(port, valid);
            if let Some(mask) = mask {
                set.set_counter_select(mask as u16);
                set.set_counter_select2((mask >> 16) as u32);
            }
            set
        };
        self.clear_attribute(out, ports, set, valid.without(self.garbled()), "perf ext reset")
    }

    /// `ibsim-run` garbles the last three wide counters.
    pub(super) fn garbled(&self) -> CounterSet {
        match self.backend.intact_data() < size_of::<PortCountersExtended>() {
            true => CounterSet::of(&[Counter::Vl15Dropped, Counter::XmitWait, Counter::Qp1Dropped]),
            false => CounterSet::EMPTY,
        }
    }

    /// Only the `readable` counters can show whether it worked.
    fn clear_attribute<A: CounterAttribute>(
        &self,
        out: &mut dyn Write,
        ports: &[PortNumber],
        set: impl Fn(PortNumber) -> A,
        readable: CounterSet,
        failure: &str,
    ) -> Outcome<()> {
        let judged = set(ports[0]).selected() & readable;
        let counts = move |reply: &Mad| {
            let reply: A = reply.data();
            let count =
                |it: Counter| Some(Count { value: reply.counter(it)?, is_error: it.is_error() });
            judged.iter().filter_map(count).collect()
        };
        let requests = |port| {
            let get = A::request(port, CounterSet::EMPTY);
            [performance_request(Method::SET, &set(port)), performance_request(Method::GET, &get)]
        };
        self.reset(out, ports, requests, counts, failure)
    }

    pub fn clear_group(
        &self,
        out: &mut dyn Write,
        group: CounterGroup,
        port: PortNumber,
        mask: u64,
    ) -> Outcome<()> {
        let counts = move |reply: &Mad| {
            // The bits select the counters in their order, but for this group's, which vary.
            let is_selected = |bit: usize| match group == CounterGroup::EXTENDED_SPEEDS {
                true => mask == u64::MAX,
                false => mask >> bit & 1 != 0,
            };
            let selected = group.counters(reply).enumerate().filter(|it| is_selected(it.0));
            selected.map(|it| Count { value: it.1.value, is_error: false }).collect()
        };
        let requests =
            |port| [group.request(Method::SET, port, mask), group.request(Method::GET, port, 0)];
        self.reset(out, &[port], requests, counts, &format!("cannot reset {}", group.name()))
    }

    /// `requests` gives a port's Set, and the Get that shows its effect.
    fn reset(
        &self,
        out: &mut dyn Write,
        ports: &[PortNumber],
        requests: impl Fn(PortNumber) -> [Mad; 2],
        counts: impl Fn(&Mad) -> Vec<Count> + Copy,
        failure: &str,
    ) -> Outcome<()> {
        let pma = self.pma.as_ref().or_fail(failure)?;
        let reset = async |&port: &PortNumber| {
            let [set, get] = requests(port);
            (
                format!("the reset of {} port {port}", self.to),
                Reset::new(pma, set, get, counts).await,
            )
        };
        let resets = self.backend.wait(join_all(ports.iter().map(reset))).or_fail(failure)?;
        self.backend.write(out, self.to, resets, failure)
    }
}
