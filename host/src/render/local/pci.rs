//! `pci`: a table of functions, or all about one.

use std::io;

use madcap_local::HostGap;
use madcap_local::pci::{Device, Tree, Uplink};
use serde::Serialize;

use super::{LocalView, Notes, Sheet, pci_json, plain, uplink};
use crate::render::out::{Column, Out, Tone, cell};

pub struct Functions<'a> {
    pub tree: &'a Tree,
    pub uplinks: Vec<Uplink<'a>>,
}

fn ids(device: &Device) -> String {
    // A virtual function has none of its own.
    let header = device.header().filter(|header| header.vendor_id != u16::MAX);
    header.map(|it| format!("{:04x}:{:04x}", it.vendor_id, it.device_id)).unwrap_or_default()
}

fn kind(uplink: &Uplink<'_>) -> String {
    match (&uplink.express, uplink.device.header()) {
        _ if uplink.physical.is_some() => "virtual function".into(),
        (Ok(Some(express)), _) => express.flags.port_type().to_string(),
        (_, Some(header)) => if header.layout == 0 { "device" } else { "bridge" }.into(),
        (_, None) => String::new(),
    }
}

impl LocalView for Functions<'_> {
    fn notes(&self) -> Notes {
        let mut notes = Notes::default();
        self.uplinks.iter().for_each(|it| uplink::note(&mut notes, self.tree, it));
        notes
    }

    fn text(&self, out: &mut Out) -> io::Result<()> {
        if let [only] = &self.uplinks[..] {
            let address = if self.tree.lacks_addresses {
                String::new()
            } else {
                only.device.address.to_string()
            };
            let parts = [
                address,
                kind(only),
                ids(only.device),
                only.device.name.clone().unwrap_or_default(),
            ];
            let mut sheet = Sheet::default();
            uplink::describe(&mut sheet, self.tree, only);
            return sheet.write(
                out,
                &parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  "),
            );
        }
        let rows = self.uplinks.iter().map(|it| {
            let mut row = vec![cell(it.device.address), cell(ids(it.device)), cell(kind(it))];
            match uplink::bus(it) {
                Ok(columns) => {
                    row.extend(columns.map(cell));
                    row.extend(
                        it.link.iter().map(uplink::verdict).map(|(tone, text)| tone.cell(text)),
                    );
                }
                Err(HostGap::Skipped(_)) => row.push(Tone::Skipped.cell("-")),
                Err(HostGap::Failed(error)) => row
                    .extend(["?", "", "", &plain(&error.text)].map(|text| Tone::Failed.cell(text))),
            }
            row
        });
        let columns = ["Address", "Id", "Type", "Bus", "Running", "Capable"].map(Column::Short);
        out.table(&[&columns[..], &[Column::Text("Verdict")]].concat(), rows)
    }

    fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Form<F> {
            functions: Vec<F>,
        }
        Form {
            functions: self.uplinks.iter().map(|it| pci_json::function(self.tree, it)).collect(),
        }
    }
}
