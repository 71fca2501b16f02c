//! `ibqueryerrors`.

mod cached;
mod rules;

use std::fmt::Write as _;
use std::io::{self, Write};

use madcap_collect::{Checked, Exceptions, Survey, Wants};
use madcap_core::policy::performance::Plan;
use madcap_core::wire::{Counter, CounterSet, Guid, PortNumber};
use madcap_model::{Counters, Gap, Node, Port, Snapshot, SourceKind};
use rules::{Rules, errors, traffic};
use rustc_hash::FxHashMap;

use super::cache::Cached;
use super::discovery::WANTS;
use super::flag::Flag;
use super::kinds::{ADAPTER, ROUTER, SWITCH, words};
use super::options::{Call, LOAD_CACHE, NAME_MAP, WINDOW};
use super::order::Order;
use super::port_text::{NO_FAR_END, far_end, guid, lid, link_state, name, numbers};
use super::remote::Backend;
use super::write::{Reporter, write_out};
use super::{FAILED, Outcome, Stop, Tool, warn};

pub const TOOL: Tool = Tool {
    name: "ibqueryerrors",
    arguments: "",
    flags: &[
        Flag::Suppress.switch('s', "leave these counters out").taking("NAME,..."),
        Flag::SuppressCommon.switch('c', "leave PortRcvSwitchRelayErrors out"),
        NAME_MAP,
        Flag::PortGuid.switch('G', "only the node with this port GUID").taking("GUID"),
        Flag::NodeGuid.switch('S', "the same").taking("GUID"),
        Flag::Direct.switch('D', "only the node at the end of this route").taking("ROUTE"),
        Flag::SkipSl.switch(' ', "do not ask for service levels, which madcap never does"),
        Flag::ReportPort.switch('r', "describe each port's link"),
        Flag::ThresholdFile.switch(' ', "report only counters above these values").taking("FILE"),
        Flag::Gndn.switch('R', "does nothing, as in the stock tool"),
        Flag::Data.switch(' ', "add the traffic of ports that have errors"),
        Flag::Switch.switch(' ', "only switches"),
        Flag::OnlyAdapters.switch(' ', "only adapters"),
        Flag::Router.switch(' ', "only routers"),
        Flag::Details.switch(' ', "add the causes of discards and receive errors"),
        Flag::Counters.switch(' ', "show the traffic of every port instead"),
        Flag::ClearErrors.switch('k', "clear the error counters afterwards"),
        Flag::ClearCounts.switch('K', "clear the traffic counters afterwards"),
        LOAD_CACHE,
        WINDOW,
    ],
    lacks: "DGKLs",
    run,
};

#[derive(Default)]
struct Report {
    nodes: usize,
    bad_nodes: usize,
    ports: usize,
    bad_ports: usize,
    failures: usize,
}

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let rules = Rules::new(call)?;
    let sets = [(Flag::ClearErrors, errors()), (Flag::ClearCounts, traffic())];
    let clear =
        sets.into_iter().filter(|it| call.has(it.0)).fold(CounterSet::EMPTY, |all, it| all | it.1);
    let mut cache = Cached::in_place_of_discovery(call, FAILED)?;
    let opened = call.open(!clear.is_empty())?;
    let backend = Backend::new(&opened, call);
    let notable = |counters: &Counters| rules.notable(counters);
    let wanted = Exceptions {
        notable: (!call.has(Flag::Counters)).then_some(&notable),
        details: call.has(Flag::Details),
        will_clear: !clear.is_empty(),
    };
    let (nodes, checked) = find_and_check(call, &backend, cache.as_mut(), &wanted)?;
    let (mut report, unchecked) = (Report::default(), Checked::default());
    let nodes: Vec<_> =
        nodes.into_iter().map(|guid| (guid, checked.get(&guid).unwrap_or(&unchecked))).collect();
    for &(guid, checked) in &nodes {
        let known = backend.known();
        let snapshot = cache.as_ref().map_or(&*known, |it| &it.snapshot);
        report.node(out, call, &rules, snapshot, snapshot.node(guid), checked)?;
    }
    report.summary(out, &rules)?;
    if let Some(survey) = backend.survey().ok().filter(|_| wanted.will_clear) {
        let plan = |&(guid, checked)| survey.plan_clearing_of(guid, checked, clear, wanted.details);
        let batches: Vec<_> = nodes
            .iter()
            .filter(|it| survey.snapshot().find(it.0).is_some())
            .flat_map(plan)
            .collect();
        let written = survey.write(&batches, false, || write_out(out))?;
        let (reporter, snapshot) = (Reporter::of(&written), survey.snapshot());
        for (at, cleared) in written.reports.into_iter().flatten() {
            let named = cache.as_ref().map_or(&*snapshot, |it| &it.snapshot);
            let what = format!("clearing \"{}\" port {}", name(named.node(at.guid)), at.port);
            reporter.tell(&what, cleared.outcome, cleared);
        }
        written.error.map_or(Ok(()), Err)?;
    }
    Ok((report.bad_ports > 0).into())
}

/// The nodes that the options name, in the stock order, and what was found out about each.
fn find_and_check(
    call: &Call,
    backend: &Backend<'_>,
    cache: Option<&mut Cached>,
    wanted: &Exceptions<'_>,
) -> Outcome<(Vec<Guid>, FxHashMap<Guid, Checked>)> {
    let kinds: Vec<_> =
        [(Flag::Switch, &SWITCH), (Flag::OnlyAdapters, &ADAPTER), (Flag::Router, &ROUTER)]
            .into_iter()
            .filter(|it| call.has(it.0))
            .collect();
    let is_wanted =
        |node: &Node| kinds.is_empty() || kinds.iter().any(|kind| kind.1 == words(node));
    let only_wanted = |mut nodes: Vec<Guid>| {
        nodes.retain(|&guid| is_wanted(backend.known().node(guid)));
        nodes
    };
    match backend.survey() {
        Err(cause) if wanted.will_clear || wanted.details => {
            return Err(Stop::Quit(FAILED, cause));
        }
        Err(_) if backend.known().source.kind == SourceKind::TopologyFile => {
            return Err(Stop::Quit(
                FAILED,
                "a topology file has no counters; use a snapshot".into(),
            ));
        }
        _ => {}
    }
    if let Some(cache) = cache {
        let nodes: Vec<&Node> = match cache.named_node(call) {
            Some(found) => found.map_err(warn).into_iter().collect(),
            None => cache.order.nodes(&cache.snapshot).collect(),
        };
        let nodes: Vec<_> =
            nodes.into_iter().filter(|it| is_wanted(it)).map(|it| it.guid).collect();
        let checked = cached::check(backend, &mut cache.snapshot, &nodes, wanted)?;
        return Ok((nodes, checked));
    }
    match backend.named_node(call) {
        Some(Err(cause)) if call.has(Flag::Direct) => Err(Stop::Quit(0, cause)),
        Some(found) => {
            let nodes = only_wanted(found.map_err(warn).into_iter().collect());
            let read = |survey: &Survey<'_>| {
                survey.session().run(survey.read_exceptions(nodes.clone(), wanted))
            };
            let checked = backend.survey().ok().map(read).transpose()?;
            Ok((nodes, checked.unwrap_or_default()))
        }
        None => {
            let wants = Wants { one_end: !call.has(Flag::ReportPort), ..WANTS };
            let checked = backend
                .discover_by(async |survey| survey.walk_and_check(wants, is_wanted, wanted).await)
                .map_err(|cause| Stop::Quit(FAILED, format!("discover failed: {cause}")))?;
            let order = Order::of(&backend.known(), None, None, false);
            Ok((only_wanted(order.nodes.into_iter().map(|it| it.0).collect()), checked))
        }
    }
}

/// ` [Name == 1234 (1.205K)]`, in powers of 1024 and with the stock tool's single precision.
fn with_unit(counter: Counter, value: u64) -> String {
    let is_data = matches!(counter, Counter::XmitData | Counter::RcvData);
    let mut power = value.checked_ilog2().unwrap_or(0) / 10;
    let amount = value as f32 * if is_data { 4.0 } else { 1.0 };
    let scaled = |power: u32| amount / 1024_f32.powi(power as i32);
    power += u32::from(is_data && scaled(power) > 1024.0);
    let prefix = ["", "K", "M", "G", "T", "P", "E"].get(power as usize).unwrap_or(&"");
    format!(
        " [{} == {value} ({:5.3}{prefix}{})]",
        counter.name(),
        scaled(power),
        if is_data { "B" } else { "" }
    )
}

fn traffic_text(counters: &Counters, with_zeros: bool) -> String {
    let values =
        traffic().iter().filter_map(|counter| Some((counter, counters.get(counter).ok()?)));
    values
        .filter(|it| with_zeros || it.1 > 0)
        .map(|(counter, value)| with_unit(counter, value))
        .collect()
}

impl Report {
    fn fail(&mut self, node: &Node, port: PortNumber, gap: Gap) {
        self.failures += 1;
        warn(format!("the counters of \"{}\" port {port} {gap}", name(node)));
    }

    /// Exporters parse this line, and take any other for a failed run.
    fn fail_details(&mut self, node: &Node, port: PortNumber, counter: Counter) {
        self.failures += 1;
        let group = match counter {
            Counter::XmitDiscards => "PortXmitDiscardDetails",
            _ => "PortRcvErrorDetails",
        };
        let lid = node.port(port).or(node.ports.first()).map_or(0, |port| lid(node, port).0);
        let (process, name) = (std::process::id(), name(node));
        warn(format!(
            "[{process}] query_and_dump: {group} query failed on {name}, Lid {lid} port {}",
            port.0
        ));
    }

    fn node(
        &mut self,
        out: &mut dyn Write,
        call: &Call,
        rules: &Rules,
        snapshot: &Snapshot,
        node: &Node,
        checked: &Checked,
    ) -> io::Result<()> {
        self.nodes += 1;
        let Some(first) = node.ports.first() else { return Ok(()) };
        let agent = first.infiniband_agent();
        self.failures += usize::from(agent.is_err());
        let has_wide_errors = agent.is_ok_and(|agent| Plan::new(agent).narrow_only().is_empty());
        for &(port, counter, ..) in checked.details.iter().filter(|it| it.3.is_err()) {
            self.fail_details(node, port, counter);
        }
        let text = |port: PortNumber, counters: &Counters| {
            let mut text = String::new();
            for (counter, value) in
                rules.notable(counters).iter().filter_map(|it| Some((it, counters.get(it).ok()?)))
            {
                text += &if has_wide_errors {
                    with_unit(counter, value)
                } else {
                    format!(" [{} == {value}]", counter.name())
                };
                let details = checked.details.iter().filter(|it| (it.0, it.1) == (port, counter));
                for detail in details
                    .flat_map(|(.., group, reply)| reply.iter().flat_map(|it| group.counters(it)))
                    .filter(|it| it.value > 0)
                {
                    let _ = write!(text, " [{} == {}]", detail.name, detail.value);
                }
            }
            (!text.is_empty()).then(|| {
                if call.has(Flag::Data) { text + &traffic_text(counters, false) } else { text }
            })
        };
        let is_traffic = call.has(Flag::Counters);
        let mut heading = Some(match (is_traffic, node.is_switch()) {
            (true, _) => format!("Data Counters for {:#x} \"{}\"", node.guid.0, name(node)),
            (false, true) => format!("Errors for {:#x} \"{}\"", guid(node, first), name(node)),
            (false, false) => format!("Errors for \"{}\"", name(node)),
        });
        let mut start =
            |out: &mut dyn Write| heading.take().map_or(Ok(()), |line| writeln!(out, "{line}"));

        match checked.sum.as_ref().map(|sum| sum.as_ref().map(|sum| text(PortNumber::ALL, sum))) {
            Some(Ok(None)) => {
                self.ports += usize::from(node.port_count);
                return Ok(());
            }
            Some(Ok(Some(text))) => {
                start(out)?;
                if node.is_switch() {
                    writeln!(out, "   GUID {:#x} port ALL:{text}", guid(node, first))?;
                }
            }
            Some(Err(&gap)) => self.fail(node, PortNumber::ALL, gap),
            None => {}
        }
        for port in node.ports.iter().filter(|port| {
            port.number != PortNumber::MANAGEMENT || node.has_counters(port.number).is_ok()
        }) {
            self.ports += 1;
            let counters = match port.counters.as_deref() {
                Ok(counters) => counters,
                Err(&gap) => {
                    self.fail(node, port.number, gap);
                    continue;
                }
            };
            counters
                .failure()
                .into_iter()
                .for_each(|failure| self.fail(node, port.number, failure.into()));
            for (counter, value) in counters.implausible() {
                let place = format!("\"{}\" port {}", name(node), port.number);
                warn(format!("the 64-bit {counter} of {place} is implausible at {value}"));
            }
            let line = if is_traffic {
                Some((node.guid.0, traffic_text(counters, true)))
            } else {
                text(port.number, counters).map(|text| (guid(node, port), text))
            };
            if let Some((guid, text)) = line {
                start(out)?;
                writeln!(out, "   GUID {guid:#x} port {}:{text}", port.number)?;
                link_info(out, call, snapshot, node, port)?;
                self.bad_ports += usize::from(!is_traffic);
            }
        }
        self.bad_nodes += usize::from(heading.is_none() && !is_traffic);
        Ok(())
    }

    fn summary(&self, out: &mut dyn Write, rules: &Rules) -> io::Result<()> {
        writeln!(
            out,
            "\n## Summary: {} nodes checked, {} bad nodes found",
            self.nodes, self.bad_nodes
        )?;
        writeln!(
            out,
            "##          {} ports checked, {} ports have errors beyond threshold",
            self.ports, self.bad_ports
        )?;
        let listed = |all: &Vec<(Counter, u64)>| {
            all.iter().fold(String::from("Thresholds: "), |text, it| {
                format!("{text}[{} = {}]", it.0.name(), it.1)
            })
        };
        writeln!(out, "## {}", rules.thresholds.as_ref().map_or("(null)".into(), listed))?;
        if self.failures > 0 {
            writeln!(out, "##          {} PMA query failures", self.failures)?;
        }
        writeln!(
            out,
            "## Suppressed:{}",
            rules.suppressed.iter().map(|name| format!(" {name}")).collect::<String>()
        )
    }
}

fn link_info(
    out: &mut dyn Write,
    call: &Call,
    snapshot: &Snapshot,
    node: &Node,
    port: &Port,
) -> io::Result<()> {
    let Some(info) = port.infiniband().ok().filter(|_| call.has(Flag::ReportPort)) else {
        return Ok(());
    };
    let (state, far) =
        (link_state(call, node, port, &info), far_end(call, snapshot, node, port, true));
    writeln!(
        out,
        "       Link info: {:6}{} =={state}==>  {}",
        lid(node, port).0,
        numbers(node, port),
        far.as_deref().unwrap_or(NO_FAR_END)
    )
}
