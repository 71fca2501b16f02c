//! `madcap drain`.

use madcap_analysis::drain::{Drain, Outage};
use madcap_collect::Wants;
use madcap_model::{Gaps, Labels, PortName, Selection, Snapshot, Target, Topic};

use super::exit::{Exit, show};
use crate::error::{NotFound, Result, Usage};
use crate::message::tell;
use crate::render::DrainReport;
use crate::source::{Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    /// Switches or hosts, by LID, GUID, name or a list such as spine-[1-2]; or links, as NODE:PORT
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<String>,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let is_number = |text: &str| text.parse::<u8>().is_ok();
    if let Some([node, port]) =
        args.targets.array_windows().find(|[a, b]| !is_number(a) && is_number(b))
    {
        tell(&format!(
            "taking {port} for a LID; if you mean that port of {node}, write {node}:{port}"
        ));
    }
    let wants = Wants { subnet_managers: true, ..Wants::LINKS };
    let snapshot = gather(global, Task::of(wants), |_, _| Ok(()))?.snapshot;
    let gaps = Gaps::of(&snapshot, Selection::FABRIC, &[Topic::SubnetManager]);
    let mut outage = Outage::default();
    for text in &args.targets {
        add(&mut outage, &snapshot, text, gaps.is_complete())?;
    }
    let report = DrainReport { drain: Drain::of(&snapshot, &outage), outage };
    show(global, &report, &snapshot, Selection::FABRIC, &gaps)
}

fn add(outage: &mut Outage, snapshot: &Snapshot, text: &str, is_complete: bool) -> Result<()> {
    let find = |text: &str| -> Result<Vec<Selection>> {
        let target: Target = text.parse().map_err(Usage::BadTarget)?;
        let found = target.matches(snapshot, true)?;
        let missing = match found.unmatched.first() {
            Some(name) => Target::Name(name.clone()),
            None if found.places.is_empty() => target,
            None => return Ok(found.places),
        };
        Err(NotFound::Node { target: missing, is_complete }.into())
    };
    // A name or a GUID may have colons of its own.
    let as_link = text.rsplit_once(':').and_then(|it| Some((it.0, it.1.parse::<PortName>().ok()?)));
    let (places, port) = match (find(text), as_link) {
        (Err(_), Some((node, port))) => (find(node)?, Some(port)),
        (places, _) => (places?, None),
    };
    for place in places {
        let place = place.narrowed(snapshot, port.as_ref())?;
        for node in place.nodes(snapshot) {
            // A LID stands for the port that has it, and for the node if that has no other.
            let is_link = port.is_some() || node.lid_ports().count() > 1;
            let Some(at) = place.port.filter(|_| is_link).map(|port| node.id(port)) else {
                outage.nodes.insert(node.guid);
                continue;
            };
            if snapshot.port(at).is_none_or(|port| port.peer.is_err()) {
                return Err(NotFound::Link(Labels::new(snapshot).port(at.guid, at.port)).into());
            }
            outage.ports.insert(at);
        }
    }
    Ok(())
}
