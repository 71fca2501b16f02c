//! `madcap query`.

use madcap_collect::Wants;
use madcap_core::policy::performance::Scope;
use madcap_core::wire::{AttributeId, Class};
use madcap_model::{Answer, Gap, Gaps, Selection, Snapshot, Subject, Technology, Topic, number};

use super::exit::{Exit, show};
use super::options::Aim;
use crate::error::{Result, Usage};
use crate::render::Query;
use crate::source::{Gathered, Global, Plan, gather};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = format!("The id of a subnet attribute, or one of {}", Subject::NAMES))]
    attribute: Subject,
    #[command(flatten)]
    aim: Aim,
    /// The attribute modifier, for an id that madcap has no name for
    #[arg(long, value_name = "N", value_parser = |text: &str| number::parse::<u32>(text).ok_or("expected a 32-bit number"))]
    modifier: Option<u32>,
    /// Print keys, which are otherwise hidden
    #[arg(long)]
    show_keys: bool,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    let subject = args.attribute;
    if args.show_keys && global.from().is_some() {
        return Err(Usage::KeysInFile.into());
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
        ..args.aim.reading(Wants::for_query(subject))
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

fn check_modifier(args: &Args, fabric: Technology) -> Result<(), Usage> {
    let (subject, attribute) = (args.attribute, args.attribute.name());
    match (subject.has_layout(fabric), args.modifier) {
        (true, Some(_)) => Err(Usage::NeedsNoModifier(attribute)),
        (false, None) if subject.known_name().is_some() => {
            Err(Usage::NeedsModifier { attribute, fabric })
        }
        (false, _) if subject.id == AttributeId::NOTICE && !args.show_keys => {
            Err(Usage::NeedsShowKeys("Notice"))
        }
        _ => Ok(()),
    }
}
