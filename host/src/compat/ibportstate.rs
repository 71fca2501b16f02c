//! `ibportstate`.

use std::io::Write;

use madcap_collect::{EnabledRates, Path, PortAction, Wants};
use madcap_core::policy::{Capabilities, link};
use madcap_core::wire::{
    DirectedRoute, NodeInfo, PhysicalState, PortInfo, PortNumber, PortState, VendorPortInfo,
};
use madcap_model::PortId;

use super::fields::dump;
use super::flag::Flag;
use super::options::{Call, argument};
use super::remote::{Backend, Destination};
use super::smpquery::VENDOR_PORT_INFO;
use super::{OrFail, Outcome, Stop, Tool, refusal, warn};

pub const TOOL: Tool = Tool {
    name: "ibportstate",
    arguments: "DESTINATION PORT [query | enable | on | disable | off | reset] [speed N] [espeed N] [width N]",
    flags: &[Flag::Force.switch(' ', "disable even the port that the request comes in by")],
    lacks: "",
    run,
};

const REFUSED: &str = "fdr10 down arm active vls mtu lid smlid lmc mkey mkeylease mkeyprot";

const LINK: &str = "PortState=LinkState:state PortPhysicalState=PhysLinkState:physical LID=Lid MasterSMLID=SMLid LMC
    LinkWidthSupported:widths+ LinkWidthEnabled:widths LinkWidthActive:width
    LinkSpeedSupported:speeds LinkSpeedEnabled:speeds LinkSpeedActive:speed";
const EXTENDED: &str =
    "LinkSpeedExtSupported:fasts LinkSpeedExtEnabled:fasts LinkSpeedExtActive:fast";
const XDR: &str =
    "LinkSpeedExtSupported2:fasters LinkSpeedExtEnabled2:fasters LinkSpeedExtActive2:faster";
const PROTECTION: &str = "M_KeyLeasePeriod=MkeyLeasePeriod M_KeyProtectBits=ProtectBits";

const SET_FAILED: &str = "smp set portinfo failed";

/// One port, and the way to its node.
struct Subject<'a> {
    call: &'a Call,
    backend: &'a Backend<'a>,
    to: Destination,
    node: NodeInfo,
    port: PortNumber,
}

/// With neither an action nor a rate, it is a query.
fn operations(words: &[String]) -> Outcome<(Option<PortAction>, EnabledRates)> {
    let (mut chosen, mut rates, mut words) = (None, EnabledRates::default(), words.iter());
    while let Some(word) = words.next() {
        let rate = match &**word {
            "speed" => Some((&mut rates.speeds.0, "speed", 15)),
            "espeed" => Some((&mut rates.extended_speeds.0, "extended speed", 31)),
            "width" => Some((&mut rates.widths.0, "width", 31)),
            _ => None,
        };
        if let Some((code, name, most)) = rate {
            let missing = || Stop::Failed(format!("{word} requires an additional parameter"));
            let value: u64 = argument(words.next().ok_or_else(missing)?, "a number")?;
            let is_valid = value <= most || (word == "width" && value == 255);
            *code = is_valid
                .then_some(value as u8)
                .ok_or_else(|| Stop::Failed(format!("invalid {name} value {value}")))?;
            continue;
        }
        let action = match &**word {
            "query" => None,
            "enable" | "on" => Some(PortAction::Enable),
            "disable" | "off" => Some(PortAction::Disable),
            "reset" => Some(PortAction::Reset),
            _ if REFUSED.split(' ').any(|it| it == word) => return Err(refusal(word)),
            _ => return Err(Stop::Failed(format!("invalid operation: {word}"))),
        };
        if chosen.replace(action).is_some() {
            let all = "query, enable, disable, reset, down, arm, active";
            return Err(Stop::Failed(format!("{word} only one of: {all}, can be specified")));
        }
    }
    Ok((chosen.flatten(), rates))
}

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let [text, port, words @ ..] = &call.arguments[..] else {
        return Err(Stop::Usage(String::new()));
    };
    let (port, (action, rates)) = (PortNumber(argument(port, "a port")?), operations(words)?);
    let writes = action.is_some() || rates != EnabledRates::default();
    let opened = call.open(writes)?;
    let backend = &Backend::new(&opened, call);
    let to = backend.destination(call, text, "destination port")?;
    let node: NodeInfo = backend.get(to, 0).or_fail("smp query nodeinfo failed")?;
    let subject = Subject { call, backend, to, node, port };
    let kind = if node.is_switch() { "Switch" } else { "CA/RT" };
    writeln!(out, "{}{kind} PortInfo:", if writes { "Initial " } else { "" })?;
    let (info, capabilities) = subject.read()?;
    subject.show(out, &info, capabilities)?;
    subject.show_vendor_info(out)?;
    let has_peer =
        node.is_switch() && port != PortNumber::MANAGEMENT && info.state() == PortState::ACTIVE;
    let is_disabled = info.physical_state() == PhysicalState::DISABLED;
    if words.iter().any(|word| word == "on") && !is_disabled {
        writeln!(out, "Port is already in enable state")?;
    } else if writes {
        subject.change(out, (action, rates), is_disabled)?;
    } else if has_peer && backend.survey().is_ok() {
        subject.show_peer(out)?;
    }
    Ok(0)
}

impl Subject<'_> {
    fn read(&self) -> Outcome<(PortInfo, Capabilities)> {
        let of_switch = self.node.is_switch().then(|| self.backend.get::<PortInfo>(self.to, 0));
        let of_switch = of_switch.transpose().or_fail("smp query port 0 portinfo failed")?;
        let info =
            self.backend.get(self.to, self.port.0.into()).or_fail("smp query portinfo failed")?;
        Ok((info, Capabilities::of(&of_switch.unwrap_or(info))))
    }

    fn show(
        &self,
        out: &mut dyn Write,
        info: &PortInfo,
        capabilities: Capabilities,
    ) -> Outcome<()> {
        writeln!(out, "# Port info: {} port {}", self.to, self.port)?;
        let has_key = self.node.governing_port(self.port) == self.port;
        let shows_key = self.call.has(Flag::ShowKeys) && self.call.global.from().is_none();
        let parts = [
            (LINK, true),
            (EXTENDED, link::extended_speeds(capabilities).is_run()),
            (XDR, link::extended_speeds2(capabilities).is_run()),
            (if shows_key { "M_Key=Mkey:x" } else { "M_Key=Mkey:hidden" }, has_key),
            (PROTECTION, has_key),
        ];
        Ok(parts.iter().filter(|it| it.1).try_for_each(|it| dump(out, info, it.0))?)
    }

    fn show_vendor_info(&self, out: &mut dyn Write) -> Outcome<()> {
        if self.call.knows_fdr10 && link::vendor_port_info(&self.node).is_run() {
            let info = self.backend.get::<VendorPortInfo>(self.to, self.port.0.into());
            // A snapshot has it only for links at QDR.
            if info.is_err() && self.backend.survey().is_err() {
                return Ok(());
            }
            let info = info.or_fail("smp query ext portinfo failed")?;
            writeln!(out, "# MLNX ext Port info: {} port {}", self.to, self.port)?;
            dump(out, &info, VENDOR_PORT_INFO)?;
        }
        Ok(())
    }

    fn show_peer(&self, out: &mut dyn Write) -> Outcome<()> {
        let to = self.backend.beyond(self.to, self.port).or_fail("Too many hops")?;
        let node: NodeInfo = self.backend.get(to, 0).or_fail("smp query nodeinfo failed")?;
        let peer = Subject { to, node, port: node.local_port(), ..*self };
        writeln!(out, "Peer PortInfo:")?;
        let (info, capabilities) = peer.read()?;
        peer.show(out, &info, capabilities)?;
        peer.show_vendor_info(out)
    }

    fn change(
        mut self,
        out: &mut dyn Write,
        (action, rates): (Option<PortAction>, EnabledRates),
        is_disabled: bool,
    ) -> Outcome<()> {
        let (backend, arrival) = (self.backend, self.node.local_port());
        let survey = backend.survey().or_fail(SET_FAILED)?;
        // An adapter takes port 0 for the port that the request came in by.
        let port = match self.port {
            PortNumber::MANAGEMENT if self.node.is_switch() => {
                return Err("port 0 of a switch has no link").or_fail(SET_FAILED);
            }
            PortNumber::MANAGEMENT => arrival,
            port => port,
        };
        let (shown_as, is_local) =
            (self.to, survey.session().port().guid == Some(self.node.port_guid()));
        if is_local {
            // Its LID leads nowhere while its link is down.
            self.to = Destination::new(Path::Directed(DirectedRoute::LOCAL));
        }
        if action == Some(PortAction::Disable) {
            if port == arrival && !is_local && !self.call.has(Flag::Force) {
                let why = "this request comes in by that port, so no later one could enable it this way; disable the other end of its cable, or add --force";
                return Err(why).or_fail(SET_FAILED);
            }
            writeln!(out, "Disable may be irreversible")?;
        }
        match (action.filter(|_| rates == EnabledRates::default()), is_disabled) {
            (Some(PortAction::Disable), true) => {
                warn("the port is disabled already, so nothing was sent")
            }
            (Some(PortAction::Enable), false) => {
                warn("the port is enabled already, so nothing was sent")
            }
            _ => self.write(out, port, (action, rates))?,
        }
        // The change is made, so a node that is now out of reach is no failure.
        if let Ok((info, capabilities)) = self.read() {
            writeln!(out, "\nAfter PortInfo set:")?;
            Subject { to: shown_as, ..self }.show(out, &info, capabilities)?;
        }
        Ok(())
    }

    fn write(
        &self,
        out: &mut dyn Write,
        port: PortNumber,
        (action, rates): (Option<PortAction>, EnabledRates),
    ) -> Outcome<()> {
        let survey = self.backend.survey().or_fail(SET_FAILED)?;
        let at = PortId { guid: self.node.node_guid(), port };
        // This finds a directed route to a LID that answers no SMP.
        let found = self.backend.examine_at(self.to, Wants::NAME).or_fail(SET_FAILED)?;
        let is_reached = self.node.is_switch()
            || self.backend.known().port(at).is_some_and(|it| it.guid.is_some());
        let change = match found == at.guid && is_reached {
            true => survey.port_change(at, action),
            false => survey.port_change_at(self.to.path, Some(self.node.port_guid()), at, action),
        };
        let name = format!("{} port {port}", self.to);
        self.backend.write(out, self.to, vec![(name, change.with_rates(rates))], SET_FAILED)
    }
}
