//! Each command: what it gathers, and the view that shows it.

use madcap_core::policy::multicast::Extent;
use madcap_core::policy::performance::Scope;
use madcap_core::wire::{AttributeId, Class};

use super::Exit;
use super::args::{self, Aim};
use super::settle::sweep_settled;
use crate::collect::{CongestionDetail, PortDetail, Sweep, Tables, Wants};
use crate::error::{Error, Result};
use crate::render::{self, Caps, Links, Overview, Query, Routes, Scene, View, WriteView};
use crate::save;
use crate::snapshot::{
    Answer, AnyLid, Document, Envelope, Gap, Gaps, Selection, Snapshot, Technology, Topic,
};
use crate::source::{Gathered, Global, Plan, gather};

pub fn scan(global: &Global, args: &args::Scan) -> Result<Exit> {
    args.output.as_deref().map(save::check_writable).transpose()?;
    let sweep = Sweep {
        scope: args.agents.scope(),
        tables: args.routes.then(|| extent(args.all_multicast)),
        congestion: args.cc,
        block_size: args.cc_block,
    };
    let Gathered { snapshot, selection, .. } =
        gather(global, Plan::for_sweep(sweep), |survey, _| sweep_settled(survey, sweep))?;
    let gaps = sweep.gaps(&snapshot);
    let document = Envelope::new(&snapshot, &gaps, Document::new(&snapshot));
    // The overview is printed even if saving fails, so that the scan is not lost altogether.
    let saved = args.output.as_deref().map(|path| save::save(path, &document)).transpose();
    let exit = show(global, &Overview, &snapshot, selection, &gaps);
    saved?;
    exit
}

pub fn links(global: &Global, args: &args::Links) -> Result<Exit> {
    let Gathered { snapshot, selection, .. } =
        gather(global, reading(&args.aim, Wants::LINKS), |survey, selection| {
            survey.session().run(survey.read_link_quality(selection, args.agents.scope()))
        })?;
    let mut gaps = Gaps::of(&snapshot, selection, &[Topic::Fdr10, Topic::LinkQuality]);
    gaps.add_far_ends(&snapshot, selection);
    show(global, &Links, &snapshot, selection, &gaps)
}

pub fn routes(global: &Global, args: &args::Routes) -> Result<Exit> {
    let lids = args.lids.clone().unwrap_or(AnyLid::ALL);

    let tables = Tables {
        unicast: !args.multicast,
        multicast: args.multicast.then(|| extent(args.all)),
        lids: lids.clone(),
    };
    // Across the fabric, each LID's owner is named too.
    let ports = if args.target.is_none() && !args.multicast {
        PortDetail::Governing
    } else {
        PortDetail::None
    };
    let wants = Wants { switch_info: true, ports, ..Wants::NAME };
    let plan = Plan { target: args.target.as_ref(), ..Plan::of(wants) };
    let Gathered { mut snapshot, selection, .. } = gather(global, plan, |survey, selection| {
        survey.session().run(survey.read_routes(selection, &tables))
    })?;
    if let Some(target) =
        args.target.as_ref().filter(|_| !selection.nodes(&snapshot)[0].is_switch())
    {
        return Err(Error::Usage(format!(
            "the node with {target} is not a switch, so it has no forwarding table"
        )));
    }
    let first_multicast = snapshot.technology().first_multicast_lid();
    if !args.multicast && *lids.start() >= first_multicast {
        return Err(Error::Usage(format!(
            "LIDs from {first_multicast} up are multicast LIDs; add --multicast"
        )));
    }
    snapshot.keep_unknown_routes_within(&lids);
    let topic = if args.multicast { Topic::MulticastTable } else { Topic::UnicastTable };
    let gaps = Gaps::of(&snapshot, selection, &[topic]);
    show(
        global,
        &Routes { multicast: args.multicast, all: args.all, lids },
        &snapshot,
        selection,
        &gaps,
    )
}

pub fn caps(global: &Global, args: &args::Caps) -> Result<Exit> {
    let plan =
        reading(&args.aim, Wants { switch_info: true, ports: PortDetail::Each, ..Wants::NAME });
    let Gathered { snapshot, selection, .. } = gather(global, plan, |survey, selection| {
        survey.session().run(async {
            survey.read_performance_agents(selection, args.agents.scope()).await;
            if survey.session().technology() == Technology::InfiniBand {
                survey
                    .read_congestion(
                        selection,
                        |node| args.agents.include(node),
                        CongestionDetail::Support,
                    )
                    .await;
            }
        })
    })?;
    show(
        global,
        &Caps,
        &snapshot,
        selection,
        &Gaps::of(&snapshot, selection, &[Topic::PerformanceAgent]),
    )
}

pub fn query(global: &Global, args: &args::Query) -> Result<Exit> {
    let subject = args.attribute;
    if args.show_keys && global.from().is_some() {
        return Err(Error::Usage(
            "--show-keys needs a fabric: keys are never saved in a file".into(),
        ));
    }
    let planned = |snapshot: &Snapshot, selection: Selection| -> Result<Vec<Answer>> {
        check_modifier(args, snapshot.technology())?;
        let nodes = selection.nodes(snapshot).iter();
        Ok(nodes
            .flat_map(|node| subject.plan(node, selection, args.modifier.unwrap_or(0)))
            .collect())
    };
    let name = subject.name();
    let plan = Plan {
        only_on: subject.only_on().map(|it| (it, &*name)),
        ..reading(&args.aim, Wants::for_query(subject))
    };
    let Gathered { snapshot, selection, more } = gather(global, plan, |survey, selection| {
        if subject.class == Class::PERFORMANCE {
            survey.session().run(survey.read_performance_agents(selection, Scope::Everything))?;
        }
        let mut answers = planned(&survey.snapshot(), selection)?;
        survey.session().run(survey.answer(subject, &mut answers, args.show_keys))?;
        answers.sort_by_key(|answer| answer.node);
        Ok(answers)
    })?;
    let mut answers = more.map_or_else(|| planned(&snapshot, selection), Ok)?;
    let mut gaps = Gaps::of(&snapshot, selection, &[]);
    for answer in &mut answers {
        if answer.data == Err(Gap::NOT_REQUESTED) {
            answer.data = Err(Gap::NOT_IN_FILE);
        }
        if let Err(gap) = answer.data {
            gaps.add(answer.node, answer.port, Topic::Attribute, gap);
        }
    }
    show(
        global,
        &Query { subject, answers, show_keys: args.show_keys },
        &snapshot,
        selection,
        &gaps,
    )
}

fn check_modifier(args: &args::Query, technology: Technology) -> Result<()> {
    let (subject, name) = (args.attribute, args.attribute.name());
    Err(Error::Usage(match (subject.has_layout(technology), args.modifier) {
        (true, Some(_)) => format!(
            "{name} needs no --modifier: give a port, and madcap asks for each block that exists"
        ),
        (false, None) if subject.known_name().is_some() => format!(
            "madcap has no {technology} layout for {name}; give --modifier to see its bytes"
        ),
        (false, _) if subject.id == AttributeId::NOTICE && !args.show_keys => {
            "the bytes of a Notice may hold a key; add --show-keys".into()
        }
        _ => return Ok(()),
    }))
}

pub fn extent(is_all: bool) -> Extent {
    if is_all { Extent::All } else { Extent::UpToTop }
}

pub fn reading(aim: &Aim, wants: Wants) -> Plan<'_> {
    Plan { target: aim.target.as_ref(), port: aim.port, ..Plan::of(wants) }
}

pub fn show(
    global: &Global,
    view: &impl View,
    snapshot: &Snapshot,
    selection: Selection,
    gaps: &Gaps,
) -> Result<Exit> {
    let written = render::show(view, &Scene { snapshot, selection, gaps }, global.json);
    Exit::after(written, gaps.is_complete())
}

/// Shows the end of a write, which `error` may have cut short.
pub fn conclude(
    global: &Global,
    view: &impl WriteView,
    scene: &Scene<'_>,
    error: Option<Error>,
) -> Result<Exit> {
    let shown = render::show_after(view, scene, global.json);
    error.map_or(Ok(()), Err).and_then(|()| Exit::after(shown, scene.gaps.is_complete())).map_err(
        // The status of bad input would tell a script that nothing has changed.
        |error| if view.may_have_changed() { Error::Unreachable(error.to_string()) } else { error },
    )
}
