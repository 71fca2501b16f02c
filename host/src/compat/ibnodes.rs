//! `ibhosts`, `ibswitches`, `ibrouters` and `ibnodes`: the title of each node's record.

use std::io::{self, Write};

use bstr::ByteSlice;
use madcap_model::text::safe;
use madcap_topology::read_file;

use super::ibnetdiscover::record::summary;
use super::ibnetdiscover::with_fabric;
use super::kinds::{ADAPTER, KindNames, ROUTER, SWITCH, words};
use super::options::Call;
use super::{Outcome, Stop, Tool};

pub const IBHOSTS: Tool = Tool {
    name: "ibhosts",
    arguments: "[TOPOLOGY_FILE]",
    flags: &[],
    lacks: "DGKLs",
    run: |call, out| run(call, out, &[&ADAPTER]),
};
pub const IBSWITCHES: Tool =
    Tool { name: "ibswitches", run: |call, out| run(call, out, &[&SWITCH]), ..IBHOSTS };
pub const IBROUTERS: Tool =
    Tool { name: "ibrouters", run: |call, out| run(call, out, &[&ROUTER]), ..IBHOSTS };
pub const IBNODES: Tool =
    Tool { name: "ibnodes", run: |call, out| run(call, out, &[&ADAPTER, &SWITCH]), ..IBHOSTS };

fn run(call: &Call, out: &mut dyn Write, kinds: &[&KindNames]) -> Outcome<u8> {
    match &call.arguments[..] {
        [] => with_fabric(call, |snapshot, order, _| {
            for &kind in kinds {
                for node in order.nodes(snapshot).filter(|node| words(node) == kind) {
                    let (guid, ports) = (node.guid, node.port_count);
                    writeln!(out, "{}\t: {guid} ports {ports} {}", kind.record, summary(node))?;
                }
            }
            Ok(0)
        }),
        [path] => {
            let text = read_file(path.as_ref()).map_err(|it| Stop::Quit(1, it.to_string()))?;
            kinds.iter().try_for_each(|kind| titles(out, &text, kind))?;
            Ok(0)
        }
        _ => Err(Stop::Usage(String::new())),
    }
}

/// Goes by lines alone, as the stock scripts do, so that the file's order stays and a part of a
/// file will do.
fn titles(out: &mut dyn Write, text: &[u8], kind: &KindNames) -> io::Result<()> {
    for line in text.lines() {
        let (start, comment) = line.split_once_str("#").unwrap_or((line, b""));
        if let [first, ports, id, ..] =
            start.fields_with(char::is_whitespace).collect::<Vec<_>>()[..]
            && first == kind.record.as_bytes()
        {
            let guid: Vec<u8> = id.iter().copied().skip(3).take(16).collect();
            let [guid, ports, comment] = [&guid, ports, comment.trim_ascii_start()].map(safe);
            writeln!(out, "{}\t: 0x{guid} ports {ports} {comment}", kind.record)?;
        }
    }
    Ok(())
}
