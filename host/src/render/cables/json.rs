//! The JSON of `cables`.

use madcap_analysis::check::Report;
use madcap_core::policy::Rate;
use madcap_core::wire::PortNumber;
use madcap_model::{Advice, Bin, BitErrors, Cable, LastDown, Module, Node, NodeRef, Port, Tagged};
use serde::Serialize;

use crate::render::Streamed;
use crate::render::check::Verdicts;

#[derive(Serialize)]
struct End<'a> {
    #[serde(flatten)]
    node: NodeRef<'a>,
    port: PortNumber,
    #[serde(skip_serializing_if = "Option::is_none")]
    port_label: Option<String>,
    state: Option<String>,
    module: Tagged<&'a Module>,
    fec: Tagged<&'a String>,
    ber: Tagged<&'a BitErrors>,
    last_down: Tagged<&'a Option<LastDown>>,
    advice: Tagged<&'a Advice>,
    histogram: Tagged<&'a Vec<Bin>>,
}

fn end<'a>((node, port): (&'a Node, &'a Port)) -> End<'a> {
    End {
        node: node.node_ref(),
        port: port.number,
        port_label: node.port_label(port.number),
        state: port.state().map(|it| it.to_string()),
        module: port.module().into(),
        fec: port.of_cable(|it| &it.fec).into(),
        ber: port.of_cable(|it| &it.ber).into(),
        last_down: port.of_cable(|it| &it.last_down).into(),
        advice: port.of_cable(|it| &it.advice).into(),
        histogram: port.of_cable(|it| &it.histogram).into(),
    }
}

pub fn document<'a>(
    links: &'a [Cable<'a>],
    unlinked: &'a [Cable<'a>],
    report: &'a Report,
) -> impl Serialize {
    #[derive(Serialize)]
    struct Form<'a, Cables, Ports> {
        cables: Cables,
        unlinked_ports: Ports,
        #[serde(flatten)]
        verdicts: Verdicts<'a>,
    }
    #[derive(Serialize)]
    struct CableForm<'a> {
        a: End<'a>,
        b: End<'a>,
        rate: Tagged<Rate>,
    }
    let cables = || {
        let links = links.iter().filter_map(|cable| cable.link());
        links.map(|link| CableForm {
            a: end(link.ends[0]),
            b: end(link.ends[1]),
            rate: link.rate().into(),
        })
    };
    Form {
        cables: Streamed(cables),
        unlinked_ports: Streamed(|| unlinked.iter().map(|it| end(it.near))),
        verdicts: report.into(),
    }
}
