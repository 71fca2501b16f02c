//! `perfquery`.

mod reset;

use std::io::Write;

use madcap_collect::{Pma, performance_request};
use madcap_core::policy::performance::{self, Plan};
use madcap_core::policy::{Capabilities, Decision};
use madcap_core::wire::{
    Attribute, ClassPortInfo, Counter, CounterAttribute, CounterFields, CounterGroup, CounterSet,
    Mad, Method, NodeInfo, PerformanceMask, PortCounters, PortCountersExtended, PortInfo,
    PortNumber, SamplesControl, SwitchInfo,
};
use madcap_model::{Counters, Reading};

use super::fields::{dump, hexadecimal, line};
use super::flag::Flag;
use super::options::{Call, argument};
use super::remote::{Asked, Backend, Destination};
use super::{OrFail, Outcome, Stop, Tool, warn};

pub const TOOL: Tool = Tool {
    name: "perfquery",
    arguments: "[DESTINATION [PORTS [RESET_MASK]]]",
    flags: &[
        Flag::Extended.switch('x', "the 64-bit counters"),
        Flag::Xmtsl.switch('X', "data sent, by service level"),
        Flag::Rcvsl.switch('S', "data received, by service level"),
        Flag::Xmtdisc.switch('D', "discards, by cause"),
        Flag::Rcverr.switch('E', "receive errors, by cause"),
        Flag::ExtendedSpeeds.switch('T', "error correction, by lane"),
        Flag::Oprcvcounters.switch(' ', "what was received with one opcode"),
        Flag::Flowctlcounters.switch(' ', "flow control packets"),
        Flag::Vloppackets.switch(' ', "packets of one opcode, by virtual lane"),
        Flag::Vlopdata.switch(' ', "data of one opcode, by virtual lane"),
        Flag::Vlxmitflowctlerrors.switch(' ', "flow control errors, by virtual lane"),
        Flag::Vlxmitcounters.switch(' ', "ticks of waiting, by virtual lane"),
        Flag::Swportvlcong.switch(' ', "a switch port's congestion, by virtual lane"),
        Flag::Rcvcc.switch(' ', "congestion notices received"),
        Flag::Slrcvfecn.switch(' ', "forward notices, by service level"),
        Flag::Slrcvbecn.switch(' ', "backward notices, by service level"),
        Flag::Xmitcc.switch(' ', "time spent congested"),
        Flag::Vlxmittimecc.switch(' ', "the same, by virtual lane"),
        Flag::Smplctl.switch('c', "the sampling settings"),
        Flag::AllPorts.switch('a', "add the ports up"),
        Flag::LoopPorts.switch('l', "show each port"),
        Flag::ResetAfterRead.switch('r', "clear the counters afterwards"),
        Flag::ResetOnly.switch('R', "only clear them"),
    ],
    lacks: "DK",
    run,
};

/// Of several that are given, the first in this order counts.
const GROUPS: [(Flag, CounterGroup); 17] = [
    (Flag::Xmtsl, CounterGroup::XMIT_DATA_SL),
    (Flag::Rcvsl, CounterGroup::RCV_DATA_SL),
    (Flag::Xmtdisc, CounterGroup::XMIT_DISCARD_DETAILS),
    (Flag::Rcverr, CounterGroup::RCV_ERROR_DETAILS),
    (Flag::ExtendedSpeeds, CounterGroup::EXTENDED_SPEEDS),
    (Flag::Oprcvcounters, CounterGroup::OP_RCV),
    (Flag::Flowctlcounters, CounterGroup::FLOW_CONTROL),
    (Flag::Vloppackets, CounterGroup::VL_OP_PACKETS),
    (Flag::Vlopdata, CounterGroup::VL_OP_DATA),
    (Flag::Vlxmitflowctlerrors, CounterGroup::VL_FLOW_CONTROL_ERRORS),
    (Flag::Vlxmitcounters, CounterGroup::VL_XMIT_WAIT),
    (Flag::Swportvlcong, CounterGroup::VL_CONGESTION),
    (Flag::Rcvcc, CounterGroup::RCV_CONGESTION),
    (Flag::Slrcvfecn, CounterGroup::SL_RCV_FECN),
    (Flag::Slrcvbecn, CounterGroup::SL_RCV_BECN),
    (Flag::Xmitcc, CounterGroup::XMIT_CONGESTION),
    (Flag::Vlxmittimecc, CounterGroup::VL_XMIT_TIME_CONGESTED),
];

const NARROW: &str = "PortSelect CounterSelect:x SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors
    PortRcvRemotePhysicalErrors PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors PortRcvConstraintErrors
    CounterSelect2:x LocalLinkIntegrityErrors ExcessiveBufferOverrunErrors QP1Dropped VL15Dropped PortXmitData PortRcvData
    PortXmitPkts PortRcvPkts PortXmitWait";
const WIDE: &str = "PortSelect CounterSelect:x PortXmitData PortRcvData PortXmitPkts PortRcvPkts";
const WIDE_BY_KIND: &str =
    "PortUnicastXmitPkts PortUnicastRcvPkts PortMulticastXmitPkts PortMulticastRcvPkts";
const WIDE_ERRORS: &str = "CounterSelect2:x SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors
    PortRcvRemotePhysicalErrors PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors PortRcvConstraintErrors
    LocalLinkIntegrityErrors ExcessiveBufferOverrunErrors VL15Dropped PortXmitWait QP1Dropped";
const SAMPLES: &str =
    "OpCode:x PortSelect Tick:x CounterWidth CounterMask0:x CounterMasks1to9:x CounterMasks10to14:x
    SampleMechanisms SampleStatus OptionMask:x VendorMask:x SampleStart SampleInterval Tag:x";

struct Query<'a> {
    backend: &'a Backend<'a>,
    to: Destination,
    /// A file has none.
    pma: Asked<Pma<'a>>,
    agent: ClassPortInfo,
    plan: Plan,
    is_wide: bool,
}

fn port_list(text: &str) -> Outcome<Vec<PortNumber>> {
    let port = |text| argument(text, "a port");
    let numbers: Vec<u8> = match text.split_once('-').filter(|_| !text.contains(',')) {
        Some((first, last)) if port(first)? >= port(last)? => {
            return Err(Stop::Failed("max port must be greater than min port in range".into()));
        }
        Some((first, last)) => (port(first)?..=port(last)?).collect(),
        None => text
            .split(',')
            .filter(|part| !part.is_empty() || !text.contains(|c| c != ','))
            .map(port)
            .collect::<Outcome<_>>()?,
    };
    Ok(numbers.into_iter().map(PortNumber).collect())
}

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let (adds_up, loops) = (call.has(Flag::AllPorts), call.has(Flag::LoopPorts));
    let (reads, clears) =
        (!call.has(Flag::ResetOnly), call.has(Flag::ResetOnly) || call.has(Flag::ResetAfterRead));
    let mut ports = call
        .arguments
        .get(1)
        .map_or(Ok(vec![if adds_up { PortNumber::ALL } else { PortNumber(0) }]), |text| {
            port_list(text)
        })?;
    let mask: Option<u64> =
        call.arguments.get(2).map(|text| argument(text, "a mask")).transpose()?;
    // 0 stands for all.
    let mask = mask.filter(|&mask| mask != 0);
    let opened = call.open(clears)?;
    let backend = Backend::new(&opened, call);
    let to = match call.arguments.first() {
        Some(text) => backend.destination(call, text, "destination port")?,
        None => backend
            .own()
            .map(|(to, port)| {
                ports = vec![port];
                to
            })
            .or_fail("can't resolve self port")?,
    };
    let query = Query::new(&backend, to, call.has(Flag::Extended))?;
    let (first, can_add_up) = (ports[0], query.plan.all_port_select().is_run());
    if first == PortNumber::ALL && !can_add_up && !adds_up {
        return Err(Stop::Failed("AllPortSelect not supported".into()));
    }
    if let Some(&(_, group)) = GROUPS.iter().find(|group| call.has(group.0)) {
        if reads {
            query.group(out, group, first)?;
        }
        if clears {
            query.clear_group(out, group, first, mask.unwrap_or(u64::MAX))?;
        }
        return Ok(0);
    }
    if call.has(Flag::Smplctl) {
        return query.samples(out, first).map(|()| 0);
    }
    let emulates = first == PortNumber::ALL && (!can_add_up || query.pma.is_err());
    if emulates || (loops && (adds_up || first == PortNumber::ALL)) {
        ports = query.all_ports()?;
    }
    if reads && adds_up && !loops && (emulates || ports.len() > 1) {
        query.show(out, &ports, PortNumber::ALL)?;
    } else if reads {
        ports.iter().try_for_each(|&port| query.show(out, &[port], port))?;
    }
    if clears {
        query.clear(out, &ports, mask)?;
    }
    Ok(0)
}

impl<'a> Query<'a> {
    fn new(backend: &'a Backend<'a>, to: Destination, is_wide: bool) -> Outcome<Self> {
        let pma = backend.performance_agent(to);
        let agent = match &pma {
            Ok(pma) => backend.wait(pma.get()),
            Err(_) => backend.find(&to.target()).map(|(_, port)| port.infiniband_agent().copied()),
        };
        let agent: ClassPortInfo = agent
            .and_then(|agent| agent.map_err(|gap| format!("{to} {gap}")))
            .or_fail("classportinfo query")?;
        Ok(Self { backend, to, pma, agent, plan: Plan::new(&agent), is_wide })
    }

    fn send(&self, request: Mad) -> Asked<Mad> {
        self.backend
            .wait(self.pma.as_ref()?.send(request))?
            .map_err(|gap| format!("{} {gap}", self.to))
    }

    fn get<A: Attribute>(&self, data: &A) -> Asked<A> {
        Ok(self.send(performance_request(Method::GET, data))?.data())
    }

    fn counters<A: CounterAttribute>(&self, port: PortNumber) -> Asked<A> {
        let mut attribute = A::request(port, CounterSet::EMPTY);
        if self.pma.is_ok() {
            return self.get(&attribute);
        }
        let (node, _) = self.backend.find(&self.to.target())?;
        let saved: Reading<&Counters> = node
            .port(port)
            .ok_or("the file does not have that port")?
            .counters
            .as_deref()
            .map_err(|&gap| gap);
        let saved =
            saved.and_then(|it| it.gap().map_or(Ok(it), Err)).map_err(|gap| gap.to_string())?;
        if self.is_wide {
            self.plan.wide().into_result().map_err(|reason| reason.to_string())?;
        }
        saved.read().iter().for_each(|counter| {
            attribute.set_counter(counter, saved.get(counter).unwrap_or_default())
        });
        Ok(attribute)
    }

    fn all_ports(&self) -> Outcome<Vec<PortNumber>> {
        const FAILURE: &str = "smp query nodeinfo failed";
        let node: NodeInfo = self.backend.get(self.to, 0).or_fail(FAILURE)?;
        let switch: Option<SwitchInfo> =
            node.is_switch().then(|| self.backend.get(self.to, 0)).transpose().or_fail(FAILURE)?;
        let has_counters = |&port: &PortNumber| {
            performance::port_agent(Decision::Run(()), &node, switch.as_ref(), port).is_run()
        };
        Ok((0..=node.port_count()).map(PortNumber).filter(has_counters).collect())
    }

    /// The sum over `ports`, each counter stopping at its limit.
    fn sum<A: CounterAttribute>(
        &self,
        ports: &[PortNumber],
        mend: impl Fn(&mut A, PortNumber) -> Asked<()>,
    ) -> Asked<A> {
        let mut sum: Option<A> = None;
        for &port in ports {
            let mut next = self.counters::<A>(port)?;
            mend(&mut next, port)?;
            for (counter, earlier) in Counter::INFINIBAND
                .iter()
                .filter_map(|&counter| Some((counter, sum?.counter(counter)?)))
            {
                next.set_counter(
                    counter,
                    next.counter(counter).unwrap_or(0).saturating_add(earlier),
                );
            }
            sum = Some(next);
        }
        sum.ok_or("the node has no ports".into())
    }

    fn show(&self, out: &mut dyn Write, ports: &[PortNumber], shown_as: PortNumber) -> Outcome<()> {
        let (to, mask) = (self.to, self.agent.capability_mask());
        if !self.is_wide {
            let mend = |it: &mut PortCounters, _| {
                if !self.plan.narrow().contains(Counter::XmitWait) {
                    it.set_xmit_wait(0);
                }
                Ok(())
            };
            let mut counters = self.sum(ports, mend).or_fail("perfquery")?;
            if ports != [shown_as] {
                counters.set_port_select(shown_as);
            }
            writeln!(out, "# Port counters: {to} port {shown_as} (CapMask: 0x{mask:02X})")?;
            return Ok(dump(out, &counters, NARROW)?);
        }
        if !self.plan.wide().is_run() {
            warn(format!("{to} does not advertise extended counters"));
        }
        let has_errors = self.plan.narrow_only().is_empty();
        // What arrives garbled is read at 32 bits or less.
        let mend = |it: &mut PortCountersExtended, port| {
            if has_errors && !self.garbled().is_empty() {
                let narrow: PortCounters = self.counters(port)?;
                self.garbled().iter().for_each(|counter| {
                    it.set_counter(counter, narrow.counter(counter).unwrap_or(0))
                });
            }
            Ok(())
        };
        let mut counters = self.sum(ports, mend).or_fail("perfextquery")?;
        if ports != [shown_as] {
            counters.set_port_select(shown_as);
        }
        writeln!(
            out,
            "# Port extended counters: {to} port {shown_as} (CapMask: 0x{mask:02X} CapMask2: 0x{:07X})",
            self.agent.capability_mask2()
        )?;
        let parts = [
            (true, WIDE),
            (PerformanceMask(mask).contains(PerformanceMask::EXTENDED_WIDTH), WIDE_BY_KIND),
            (has_errors, WIDE_ERRORS),
        ];
        Ok(parts.iter().filter(|part| part.0).try_for_each(|part| dump(out, &counters, part.1))?)
    }

    fn group(&self, out: &mut dyn Write, mut group: CounterGroup, port: PortNumber) -> Outcome<()> {
        if group == CounterGroup::EXTENDED_SPEEDS
            && performance::has_rs_fec_counters(&self.agent).is_run()
        {
            let node: NodeInfo = self.backend.get(self.to, 0).or_fail("node info query failed")?;
            let lid_port: PortInfo = self
                .backend
                .get(self.to, node.governing_port(port).0.into())
                .or_fail("port info query failed")?;
            if Capabilities::of(&lid_port).port_info_extended().is_run() {
                group = performance::extended_speeds_group(
                    &self
                        .backend
                        .get(self.to, port.0.into())
                        .or_fail("smp query portinfo extended failed")?,
                );
            }
        }
        let name = format!(
            "{}{}",
            group.name(),
            if group == CounterGroup::EXTENDED_SPEEDS_RS_FEC { " with RS-FEC Active" } else { "" }
        );
        let reply = self
            .send(group.request(Method::GET, port, 0))
            .or_fail(format!("cannot query {name}"))?;
        writeln!(out, "# {name} counters: {} port {port}", self.to)?;
        let (selected, select) = group.selection(&reply);
        line(out, "PortSelect", selected)?;
        line(out, "CounterSelect", hexadecimal(select, group.select_width()))?;
        for counter in group.counters(&reply) {
            line(
                out,
                &format!(
                    "{}{}",
                    counter.name,
                    counter.index.map(|index| index.to_string()).unwrap_or_default()
                ),
                counter.value,
            )?;
        }
        Ok(())
    }

    fn samples(&self, out: &mut dyn Write, port: PortNumber) -> Outcome<()> {
        let mut request = SamplesControl::default();
        request.set_port_select(port);
        let control = self.get(&request).or_fail("sampctlquery")?;
        writeln!(out, "# PortSamplesControl: {} port {port}", self.to)?;
        dump(out, &control, SAMPLES)?;
        for (index, code) in control.counter_selects().enumerate() {
            line(out, &format!("CounterSelect{index}"), hexadecimal(code.into(), 16))?;
        }
        Ok(dump(out, &control, "SamplesOnlyOptionMask:x")?)
    }
}
