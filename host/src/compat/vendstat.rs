//! `vendstat`.

use std::io::{self, Write};

use madcap_collect::Effort;
use madcap_core::requester::Address;
use madcap_core::wire::mellanox::GeneralInfo;
use madcap_core::wire::{Attribute, AttributeId, Class, Key, Mad, Method, NodeDescription};
use madcap_model::text::safe;
use madcap_model::{AttributeRef, Cause, Failure};
use zerocopy::{FromBytes, IntoBytes};

use super::flag::Flag;
use super::options::{Call, number};
use super::remote::{Asked, Backend, Destination};
use super::{OrFail, Outcome, Stop, Tool};

pub const TOOL: Tool = Tool {
    name: "vendstat",
    arguments: "[DESTINATION]",
    flags: &[
        Flag::General.switch('N', "show the hardware, firmware and software"),
        Flag::XmitWait.refused('w'),
        Flag::CounterGroups.refused('i'),
        Flag::SetCounterGroups.refused('c').taking("N,N"),
        Flag::Read.refused('R').taking("ADDRESS,MASK"),
        Flag::Write.refused('W').taking("ADDRESS,VALUE,MASK"),
    ],
    lacks: "DKy",
    run,
};

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let opened = call.open(false)?;
    let backend = Backend::new(&opened, call);
    let to = match call.arguments.first() {
        Some(text) => backend.destination(call, text, "destination port")?,
        None => backend.own().or_fail("can't resolve self port (null)")?.0,
    };
    if !call.has(Flag::General) {
        return Err(Stop::Failed("at least one of -N and -w must be specified".into()));
    }
    let key = call.global.vs_key.as_deref().and_then(number).map_or(Key::NONE, Key);
    // Other vendors use this class too, so the agent must first show that it is there.
    get(&backend, to, key, AttributeId::CLASS_PORT_INFO).or_fail("classportinfo query")?;
    let reply = get(&backend, to, key, GeneralInfo::ID).or_fail("generalinfo query")?;
    print(out, &GeneralInfo::read_from_prefix(reply.vs_data()).map(|it| it.0).unwrap_or_default())?;
    Ok(0)
}

fn get(backend: &Backend<'_>, to: Destination, key: Key, id: AttributeId) -> Asked<Mad> {
    let mut request = Mad::request(Class::MELLANOX, Method::GET, id, 0);
    request.set_vs_key(key);
    let mut address = Address::new(Class::MELLANOX, to.lid());
    address.service_level = to.service_level;
    let session = backend.survey()?.session();
    let reply =
        backend.wait(session.exchange(address, request.as_bytes().into(), Effort::USUAL))?.reply;
    let whole =
        |bytes: Vec<u8>| Mad::read_from_prefix(&bytes).map(|it| it.0).map_err(|_| Cause::Nonsense);
    let attribute = AttributeRef::new(Class::MELLANOX, id);
    reply.and_then(whole).map_err(|cause| format!("{to}: {}", Failure { attribute, cause }))
}

fn print(out: &mut dyn Write, info: &GeneralInfo) -> io::Result<()> {
    let word =
        |at: usize| u32::from_be_bytes(std::array::from_fn(|index| info.as_bytes()[at + index]));
    let version = |[major, minor, patch]: [u32; 3]| format!("{major:02}.{minor:02}.{patch:02}");
    let packed = |at| [16, 8, 0].map(|shift| word(at) >> shift & 0xFF);
    // The oldest devices have their software's version where the others have the extended major.
    let (firmware, software) = match info.major() {
        1..=0xFF => ([info.major(), info.minor(), info.patch()], packed(96)),
        _ => (packed(32), packed(68)),
    };
    let [month, day, century, year] = word(40).to_be_bytes();
    let lines = [
        ("hw_dev_rev:", format!("{:#06x}", info.hardware_revision())),
        ("hw_dev_id:", format!("{:#06x}", info.device_id())),
        ("hw_uptime:", format!("{:#010x}", info.uptime())),
        ("fw_version:", version(firmware)),
        ("fw_build_id:", format!("{:#06x}", word(36))),
        ("fw_date:", format!("{month:02x}/{day:02x}/{century:02x}{year:02x}")),
        ("fw_psid:", format!("'{}'", safe(NodeDescription::new(&info.psid()).text()))),
        ("fw_ini_ver:", (word(64) as i32).to_string()),
        ("sw_version:", version(software)),
    ];
    lines.iter().try_for_each(|(label, value)| writeln!(out, "{label:13}{value}"))
}
