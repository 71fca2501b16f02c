//! A port's P_Key and SL-to-VL tables, in a line or a few.

use std::io;

use madcap_core::wire::{AttributeId, Block, PKeyBlock, PortNumber, SlToVlTable};
use madcap_model::text::ranges;
use madcap_model::{Answer, Gap, Node};
use zerocopy::FromBytes;

use super::Labels;
use super::out::{Column, Out, Tone, cell, gap_cell};

/// Each entry that is in use, after its index.
fn p_keys(blocks: &[Answer]) -> Result<String, Gap> {
    let mut entries = Vec::new();
    for answer in blocks {
        let (data, (first, count)) = (answer.data.as_deref().map_err(|&gap| gap)?, answer.entries);
        let (block, _) = PKeyBlock::read_from_prefix(data).map_err(|_| Gap::GARBLED)?;
        let keys = (first..).zip(block.entries().take(count)).filter(|it| it.1.is_valid());
        entries.extend(keys.map(|(index, key)| {
            format!("{index}: {key} ({})", if key.is_full() { "full" } else { "limited" })
        }));
    }
    Ok(if entries.is_empty() { "none".into() } else { entries.join(", ") })
}

fn lanes(answer: &Answer) -> Result<String, Gap> {
    let data = answer.data.as_deref().map_err(|&gap| gap)?;
    let (table, _) = SlToVlTable::read_from_prefix(data).map_err(|_| Gap::GARBLED)?;
    Ok(Vec::from_iter(table.entries().map(|lane| format!("{lane:2}"))).join(" "))
}

/// Ports with the same table share a row.
pub fn write<'a>(
    out: &mut Out,
    id: AttributeId,
    nodes: impl Iterator<Item = (&'a Node, &'a [Answer])>,
    labels: &Labels<'_>,
) -> io::Result<()> {
    let mut rows = Vec::new();
    for (node, answers) in nodes {
        // By input ports and text.
        let mut alike = Vec::new();
        for blocks in answers.chunk_by(|a, b| a.port == b.port) {
            let mut tables = Vec::new();
            if id == AttributeId::P_KEY_TABLE {
                tables.push((p_keys(blocks), Vec::new()));
            }
            for answer in blocks.iter().filter(|_| id == AttributeId::SL_TO_VL_TABLE) {
                let input = match Block::requested(id, answer.modifier, None) {
                    Some(Block::SlToVl { input, .. })
                        if node.is_switch() && answer.entries.1 > 0 =>
                    {
                        Some(input)
                    }
                    _ => None,
                };
                add(&mut tables, lanes(answer), input);
            }
            for (table, inputs) in tables {
                add(&mut alike, (ranges(&inputs), table), blocks[0].port);
            }
        }
        for ((inputs, table), ports) in alike {
            let mut row = vec![cell(labels.node(node.guid)), cell(ranges(&ports))];
            row.extend((id == AttributeId::SL_TO_VL_TABLE).then(|| cell(inputs)));
            row.push(table.map_or_else(gap_cell, cell));
            rows.push(row);
        }
    }
    use Column::Text;
    if id == AttributeId::P_KEY_TABLE {
        return out.table(&[Text("Node"), Text("Ports"), Text("Index: P_Key")], rows);
    }
    out.line(Tone::Heading, "The VL for each SL")?;
    let levels = Column::Short(" 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15");
    out.table(&[Text("Node"), Text("Out"), Text("In"), levels], rows)
}

fn add<Key: PartialEq>(
    groups: &mut Vec<(Key, Vec<PortNumber>)>,
    key: Key,
    port: Option<PortNumber>,
) {
    match groups.iter_mut().find(|group| group.0 == key) {
        Some(group) => group.1.extend(port),
        None => groups.push((key, Vec::from_iter(port))),
    }
}
