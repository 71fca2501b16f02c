//! `sminfo`.

use std::io::Write;

use madcap_collect::Path;
use madcap_core::wire::SmInfo;

use super::flag::Flag;
use super::options::{Call, argument};
use super::remote::{Asked, Backend, Destination};
use super::{OrFail, Outcome, Tool, refusal};

pub const TOOL: Tool = Tool {
    name: "sminfo",
    arguments: "[DESTINATION]",
    flags: &[
        Flag::State.refused('s').taking("N"),
        Flag::Priority.refused('p').taking("N"),
        Flag::Activity.refused('a').taking("N"),
    ],
    lacks: "sK",
    run,
};

const STATES: [&str; 4] = ["SMINFO_NOTACT", "SMINFO_DISCOVER", "SMINFO_STANDBY", "SMINFO_MASTER"];

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    if call.arguments.get(1).map_or(Ok(0), |text| argument::<u32>(text, "a modifier"))? != 0 {
        return Err(refusal("a modifier, which changes the manager's state,"));
    }
    let opened = call.open(false)?;
    let backend = Backend::new(&opened, call);
    let to = match call.arguments.first() {
        Some(text) => backend.destination(call, text, "destination port")?,
        None => master(&backend).or_fail("query")?,
    };
    let info: SmInfo = backend.get(to, 0).or_fail("query")?;
    writeln!(
        out,
        "sminfo: sm lid {} sm guid {:#x}, activity count {} priority {} state {} {}",
        to.lid().0,
        info.guid().0,
        info.activity_count(),
        info.priority(),
        info.state().0,
        STATES.get(usize::from(info.state().0)).unwrap_or(&"???")
    )?;
    Ok(0)
}

/// Where the local port was told that its manager is.
fn master(backend: &Backend<'_>) -> Asked<Destination> {
    let lid = match backend {
        Backend::Live(survey) => Some(survey.session().port().addresses.manager),
        Backend::File(snapshot) => {
            let info = snapshot.local.and_then(|at| snapshot.port(at)?.infiniband().ok());
            info.map(|info| info.master_sm_lid())
        }
    };
    let lid =
        lid.filter(|lid| lid.is_unicast()).ok_or("the local port knows of no subnet manager")?;
    Ok(Destination::new(Path::Lid(lid)))
}
