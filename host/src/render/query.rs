//! `query`: one attribute, field by field.

use std::io::{self, Write};

use madcap_core::catalogue::Entry;
use madcap_core::wire::{AttributeId, Class, Guid};
use madcap_model::{Answer, AttributeRef, NodeRef, Reading, Tagged, Technology};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::fields::{self, ByName, Context, Fields};
use super::omni_path_fields::of_answer;
use super::out::{Column, Out, Tone, cell, gap_cell};
use super::{Labels, Scene, Streamed, View};

pub struct Query {
    pub subject: AttributeRef,
    pub answers: Vec<Answer>,
    pub show_keys: bool,
}

impl Query {
    fn fields(&self, scene: &Scene<'_>, answer: &Answer) -> Reading<Fields> {
        let data = answer.data.as_deref().map_err(|&gap| gap)?;
        let Answer { modifier, entries, counters, .. } = *answer;
        let context = Context { modifier, entries, counters };
        let decode = |entry: &Entry| match entry.technology {
            Technology::InfiniBand => fields::decode(entry, context, data, self.show_keys),
            Technology::OmniPath => of_answer(entry, answer, data, self.show_keys),
        };
        let entry = self.subject.entry(scene.snapshot.technology());
        Ok(entry.and_then(decode).unwrap_or_else(|| fields::as_bytes(data)))
    }
}

impl View for Query {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        let by_node = self.answers.chunk_by(|a, b| a.node == b.node);
        let by_node: FxHashMap<Guid, &[Answer]> =
            by_node.map(|answers| (answers[0].node, answers)).collect();
        let nodes = labels.in_order(scene.selection);
        let Self { subject: AttributeRef { class, id, .. }, .. } = *self;
        if class == Class::SUBNET
            && [AttributeId::P_KEY_TABLE, AttributeId::SL_TO_VL_TABLE].contains(&id)
            && scene.snapshot.technology() == Technology::InfiniBand
        {
            let nodes = nodes.iter().filter_map(|&node| Some((node, *by_node.get(&node.guid)?)));
            return super::port_tables::write(out, id, nodes, labels);
        }
        let answers = nodes.iter().flat_map(|&node| {
            by_node.get(&node.guid).into_iter().flat_map(|it| *it).map(move |it| (node, it))
        });
        // Across a fabric, the closing summary is a better place for thousands of equal skips.
        let is_skip =
            |answer: &Answer| answer.data.as_ref().is_err_and(|gap| gap.failure().is_none());
        for (index, (node, answer)) in
            answers.filter(|it| !scene.selection.is_fabric() || !is_skip(it.1)).enumerate()
        {
            if index > 0 {
                writeln!(out)?;
            }
            let port = answer.port.map(|port| format!(" port {port}")).unwrap_or_default();
            let part = fields::part(self.subject, answer, node)
                .map(|part| format!(", {part}"))
                .unwrap_or_default();
            out.line(
                Tone::Heading,
                format!("{} of {}{port}{part}", self.subject, labels.title(node)),
            )?;
            match self.fields(scene, answer) {
                Ok(fields) => {
                    let rows = fields.into_iter().map(|(name, value)| {
                        vec![
                            cell(format!("  {name}")),
                            value.map_or_else(gap_cell, |value| cell(value.text)),
                        ]
                    });
                    out.table(&[Column::Short(""), Column::Text("")], rows)?;
                }
                Err(gap) => out.line(Tone::of(gap), format!("  {gap}"))?,
            }
        }
        Ok(())
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<A> {
            attribute: String,
            answers: A,
        }
        #[derive(Serialize)]
        struct Entry<'a> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            port: Option<u8>,
            modifier: u32,
            fields: Tagged<ByName>,
        }
        let entry = move |answer: &'a Answer| Entry {
            node: scene.snapshot.node(answer.node).node_ref(),
            port: answer.port.map(|port| port.0),
            modifier: answer.modifier,
            fields: self.fields(scene, answer).map(ByName).into(),
        };
        Form {
            attribute: self.subject.to_string(),
            answers: Streamed(move || self.answers.iter().map(entry)),
        }
    }
}
