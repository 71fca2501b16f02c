//! `ibaddr`.

use std::io::Write;
use std::net::Ipv6Addr;

use madcap_core::wire::{NodeInfo, PortInfo, PortNumber};

use super::flag::Flag;
use super::options::{Call, argument};
use super::remote::Backend;
use super::{OrFail, Outcome, Tool};

pub const TOOL: Tool = Tool {
    name: "ibaddr",
    arguments: "[DESTINATION [PORT]]",
    flags: &[
        Flag::GidShow.switch('g', "show the GID"),
        Flag::LidShow.switch('l', "show the LIDs"),
        Flag::LidShowDecimal.switch('L', "show the LIDs in decimal"),
    ],
    lacks: "KL",
    run,
};

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let port = PortNumber(call.arguments.get(1).map_or(Ok(0), |text| argument(text, "a port"))?);
    let opened = call.open(false)?;
    let backend = Backend::new(&opened, call);
    let (to, port) = match call.arguments.first() {
        Some(text) => (backend.destination(call, text, "destination port")?, port),
        None => backend.own_by_route().or_fail("can't resolve self port (null)")?,
    };
    let failure = "can't resolve requested address";
    let node: NodeInfo = backend.get(to, 0).or_fail(failure)?;
    let info: PortInfo = backend.get(to, port.0.into()).or_fail(failure)?;
    let shows_both = call.last_of(&[Flag::GidShow, Flag::LidShow, Flag::LidShowDecimal]).is_none();
    if shows_both || call.has(Flag::GidShow) {
        let gid = u128::from(info.gid_prefix()) << 64 | u128::from(node.port_guid().0);
        write!(out, "GID {} ", Ipv6Addr::from(gid))?;
    }
    let first = u32::from(info.lid().0);
    let last = first + (1 << info.lmc()) - 1;
    if call.has(Flag::LidShowDecimal) {
        write!(out, "LID start {first} end {last}")?;
    } else if shows_both || call.has(Flag::LidShow) {
        write!(out, "LID start {first:#x} end {last:#x}")?;
    }
    writeln!(out)?;
    Ok(0)
}
