//! `caps`: each gate, its decision and the field that decided it.

use std::io;

use comfy_table::Cell;
use madcap_model::text::{grouped, ranges};
use madcap_model::{Failure, Gap, Gate, Node, NodeRef, gates};
use serde::Serialize;

use super::out::{Column, Out, Tone, cell, gap_cell};
use super::{Labels, Scene, Streamed, View};

pub struct Caps;

fn decision(gate: &Gate) -> Cell {
    match &gate.plan {
        Ok(plan) => cell(format!("run: {plan}")),
        Err(Gap::Skipped(reason)) => Tone::Skipped.cell(format!("skip: {reason}")),
        Err(gap) => gap_cell(*gap),
    }
}

/// With a space after the attribute's name, where a narrow terminal can break the line.
fn field(gate: &Gate) -> Cell {
    cell(gate.decided_by.replace(": ", ":").replace(':', ": "))
}

fn one_node(out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>, node: &Node) -> io::Result<()> {
    out.line(Tone::Heading, labels.title(node))?;
    let rows = gates(node, scene.selection).into_iter();
    let rows = rows.map(|gate| {
        vec![cell(gate.name), cell(ranges(&gate.ports)), decision(&gate), field(&gate)]
    });
    out.table(
        &[
            Column::Short("Gate"),
            Column::Text("Ports"),
            Column::Text("Decision"),
            Column::Text("Decided by"),
        ],
        rows,
    )
}

/// Thousands of nodes come in a few models, so equal decisions are counted, with an example.
fn fabric(out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
    let mut kinds: Vec<(Gate, &Node, usize)> = Vec::new();
    for node in labels.in_order(scene.selection) {
        for gate in gates(node, scene.selection) {
            let is_same = |other: &Gate| {
                (other.name, &other.plan, &other.decided_by)
                    == (gate.name, &gate.plan, &gate.decided_by)
            };
            match kinds.iter_mut().find(|kind| is_same(&kind.0)) {
                Some(kind) => kind.2 += 1,
                None => {
                    let after = kinds.iter().rposition(|kind| kind.0.name == gate.name);
                    kinds.insert(after.map_or(kinds.len(), |index| index + 1), (gate, node, 1));
                }
            }
        }
    }
    let rows = kinds.iter().map(|(gate, example, nodes)| {
        vec![
            cell(gate.name),
            decision(gate),
            field(gate),
            cell(grouped(nodes)),
            cell(labels.node(example.guid)),
        ]
    });
    let columns = [
        Column::Short("Gate"),
        Column::Text("Decision"),
        Column::Text("Decided by"),
        Column::Number("Nodes"),
        Column::Text("Such as"),
    ];
    out.table(&columns, rows)
}

impl View for Caps {
    fn text(&self, out: &mut Out, scene: &Scene<'_>, labels: &Labels<'_>) -> io::Result<()> {
        match scene.selection.node() {
            Some(guid) => one_node(out, scene, labels, scene.snapshot.node(guid)),
            None => fabric(out, scene, labels),
        }
    }

    fn json<'a>(&'a self, scene: &'a Scene<'a>) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<N> {
            nodes: N,
        }
        #[derive(Serialize)]
        struct Entry<'a> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            gates: Vec<GateForm>,
        }
        #[derive(Serialize)]
        struct GateForm {
            gate: &'static str,
            ports: Vec<u8>,
            #[serde(flatten)]
            decision: DecisionForm,
            decided_by: Option<String>,
        }
        #[derive(Serialize)]
        #[serde(tag = "decision", rename_all = "snake_case")]
        enum DecisionForm {
            Run { plan: String },
            Skip { reason: &'static str },
            Failed { failure: Failure },
        }
        let form = |gate: Gate| GateForm {
            gate: gate.name,
            ports: gate.ports.iter().map(|port| port.0).collect(),
            decision: match gate.plan {
                Ok(plan) => DecisionForm::Run { plan },
                Err(Gap::Skipped(reason)) => DecisionForm::Skip { reason: reason.code() },
                Err(Gap::Failed(failure)) => DecisionForm::Failed { failure },
            },
            decided_by: Some(gate.decided_by).filter(|field| !field.is_empty()),
        };
        let entry = move |node: &'a Node| Entry {
            node: node.node_ref(),
            gates: gates(node, scene.selection).into_iter().map(form).collect(),
        };
        Form { nodes: Streamed(move || scene.selection.nodes(scene.snapshot).map(entry)) }
    }
}
