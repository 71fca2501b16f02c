//! `madcap query`.

use madcap_collect::Wants;
use madcap_core::catalogue;
use madcap_core::policy::performance::Scope;
use madcap_core::wire::Class;
use madcap_model::{
    Answer, AttributeRef, Gap, Gaps, Selection, Snapshot, Technology, Topic, number,
};

use super::exit::{Exit, show};
use super::options::TargetArgs;
use crate::error::{Result, Usage};
use crate::render::Query;
use crate::source::{Gathered, Global, Task, gather};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = format!("The id of a subnet attribute, or one of {}", AttributeRef::askable_names()))]
    attribute: AttributeRef,
    #[command(flatten)]
    chosen: TargetArgs,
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
        let nodes = selection.nodes(snapshot);
        Ok(nodes
            .flat_map(|node| subject.plan(node, selection, args.modifier.unwrap_or(0)))
            .collect())
    };
    let name = subject.to_string();
    let task = Task {
        only_on: subject.only_on().map(|it| (it, &*name)),
        ..args.chosen.reading(Wants::for_query(subject))
    };
    let Gathered { snapshot, selection, more } = gather(global, task, |survey, selection| {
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
    let (subject, attribute) = (args.attribute, args.attribute.to_string());
    match (catalogue::find(fabric, subject.class, subject.id), args.modifier) {
        (Some(entry), Some(_)) if entry.has_layout() => Err(Usage::NeedsNoModifier(attribute)),
        (Some(entry), None) if entry.has_layout() => Ok(()),
        (_, None) if subject.any_entry().is_some() => {
            Err(Usage::NeedsModifier { attribute, fabric })
        }
        (Some(secret), _) if !args.show_keys => Err(Usage::NeedsShowKeys(secret.name)),
        _ => Ok(()),
    }
}
