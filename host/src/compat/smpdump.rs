//! `smpdump`.

use std::io::Write;

use madcap_collect::Path;
use madcap_core::catalogue::blank_keys;
use madcap_core::wire::{AttributeId, NodeDescription};
use madcap_model::Cause;
use madcap_model::text::safe;
use zerocopy::IntoBytes;

use super::flag::Flag;
use super::options::{Call, argument};
use super::remote::Backend;
use super::{FAILED, Outcome, Stop, Tool, warn};

pub const TOOL: Tool = Tool {
    name: "smpdump",
    arguments: "DESTINATION ATTRIBUTE_ID [MODIFIER]",
    flags: &[Flag::Text.switch('s', "show the data as text")],
    lacks: "Gs",
    run,
};

/// In the status of a directed SMP, it marks the reply.
const DIRECTION: u16 = 0x8000;

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let [text, id, rest @ ..] = &call.arguments[..] else { return Err(Stop::Usage(String::new())) };
    let id = AttributeId(argument(id, "an attribute's id")?);
    let modifier = rest.first().map_or(Ok(0), |text| argument(text, "a modifier"))?;
    let opened = call.open(false)?;
    let backend = Backend::new(&opened, call);
    let failed = |cause| Stop::Quit(FAILED, cause);
    let to = backend.resolve(call, call.addressing, text).map_err(failed)?;
    let status = match backend.reply(to, id, modifier).map_err(failed)? {
        Ok(mut reply) => {
            let whole = reply.smp().data;
            if !call.has(Flag::ShowKeys) {
                blank_keys(reply.as_mut_bytes());
            }
            let data = reply.smp().data;
            if data != whole {
                warn("keys are shown as zeros; -K shows them");
            }
            if call.has(Flag::Text) {
                writeln!(out, "{}", safe(NodeDescription::new(&data).text()))?;
            } else {
                for row in data.chunks(16) {
                    writeln!(
                        out,
                        "{}",
                        row.chunks(2).map(hex::encode).collect::<Vec<_>>().join(" ")
                    )?;
                }
            }
            0
        }
        Err(gap) => match gap.cause() {
            Some(Cause::Status { status }) => status,
            _ => return Err(failed(format!("{to} {gap}"))),
        },
    };
    let status = status | if matches!(to.path, Path::Directed(_)) { DIRECTION } else { 0 };
    if status != 0 {
        writeln!(out, "SMP status: {status:#x}")?;
    }
    Ok(0)
}
