//! `madcap groups`.

use madcap_collect::{Administrator, PortDetail, Survey, Tables, Wants};
use madcap_core::policy::multicast::Extent;
use madcap_core::wire::administration::{MemberRecord, Query};
use madcap_model::{
    AnyLid, Cause, Gap, Gaps, Reading, Reason, Selection, Target, Technology, Topic,
};
use rustc_hash::FxHashSet;

use super::exit::{Exit, show};
use crate::error::{NotFound, Result};
use crate::render::Groups;
use crate::source::{Gathered, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    /// List only the groups that these nodes are in, as in gpu[001-032] [default: all groups]
    target: Option<Target>,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let wants = Wants { switch_info: true, ports: PortDetail::LidPorts, ..Wants::NAME };
    let task = Task::of(wants).picking(args.target.as_ref());
    let Gathered { snapshot, selection, more } =
        gather(global, task, |survey, _| Ok(survey.session().run(read(survey))?))?;
    let mut switches = snapshot.nodes().iter().filter_map(|node| node.switch.as_ref());
    if more.is_none()
        && switches.all(|it| matches!(it.multicast, Err(Gap::NOT_REQUESTED | Gap::NOT_IN_FILE)))
    {
        return Err(NotFound::GroupsInFile.into());
    }
    let mut gaps = Gaps::of(&snapshot, Selection::FABRIC, &[Topic::MulticastTable]);
    let records = more.unwrap_or(Err(Gap::NOT_IN_FILE));
    if let Some((&gap, node)) = records.as_ref().err().zip(snapshot.nodes().first()) {
        gaps.add(snapshot.local.map_or(node.guid, |at| at.guid), None, Topic::Groups, gap);
    }
    let mut groups = snapshot.memberships(&records.unwrap_or_default());
    if let Some(at) = snapshot.local.filter(|_| groups.iter().any(|group| !group.is_known)) {
        gaps.add(at.guid, None, Topic::Members, Reason::NeedsSaKey.into());
    }
    groups.retain(|group| {
        let mut members = group.receivers.iter().chain(&group.senders);
        selection.is_fabric()
            || !group.is_known
            || members.any(|at| selection.has_node(&snapshot, at.guid))
    });
    show(global, &Groups(groups), &snapshot, selection, &gaps)
}

async fn read(survey: &Survey<'_>) -> Reading<Vec<MemberRecord>> {
    let tables = Tables { unicast: false, multicast: Some(Extent::UpToTop), lids: AnyLid::ALL };
    survey.read_routes(Selection::FABRIC, &tables).await;
    if survey.session().technology() == Technology::OmniPath {
        return Err(madcap_core::policy::Skip::NotOnOmniPath.into());
    }
    let mut members = records(survey, survey.administrator()).await?;
    // With the key, it leaves out the groups that have no member.
    if let Some(untrusted) = survey.administrator().untrusted() {
        let joined = FxHashSet::from_iter(members.iter().map(MemberRecord::group));
        let groups = records(survey, untrusted).await?;
        members.extend(groups.into_iter().filter(|it| !joined.contains(&it.group())));
    }
    Ok(members)
}

async fn records(
    survey: &Survey<'_>,
    administrator: Administrator<'_>,
) -> Reading<Vec<MemberRecord>> {
    match administrator.table(Query::all()).await {
        Err(gap) if gap.cause() == Some(Cause::TableCut) => {
            let (lids, mut records) = (survey.snapshot().multicast_receivers(), Vec::new());
            for lid in lids.into_keys() {
                let group = Query::all().with(|it: &mut MemberRecord| it.set_lid(lid.clamped()));
                records.extend(administrator.table(group).await?);
            }
            Ok(records)
        }
        records => records,
    }
}
