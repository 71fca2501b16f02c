//! Cables that were replaced, and firmware that was.

use madcap_core::policy::Skip;
use madcap_model::text::safe;
use madcap_model::{Cable, Gap, Matching, ModuleLabel, Node, Port, Reading, Selection, Snapshot};

use super::{ChangeKind, Comparer, Subject};

/// An empty cage is a reading too.
fn label(port: &Port) -> Reading<Option<ModuleLabel>> {
    match port.module() {
        Err(gap) if gap == Skip::NoModule.into() => Ok(None),
        module => module.map(|it| Some(it.label())),
    }
}

fn text(label: &Option<ModuleLabel>) -> String {
    label.as_ref().map_or("empty".into(), ModuleLabel::to_string)
}

impl Comparer<'_> {
    pub(super) fn firmware(&mut self, before: &Node, after: &Node) {
        let labels = self.labels;
        let [old, new] =
            [before, after].map(|node| node.firmware.get().map(|it| safe(it.as_bytes())));
        // What neither side was asked for, or can have, is not missed.
        if old != new || old.as_ref().is_err_and(Gap::is_failure) {
            self.value(Subject::Firmware, || vec![labels.name_node(after.guid)], old, new);
        }
        let serial = |node: &Node| node.of_inventory(|it| &it.board).ok()?.serial.clone();
        let psid = |node: &Node| node.psid.get().ok().cloned();
        for (name, old, new) in
            [("PSID", psid(before), psid(after)), ("serial number", serial(before), serial(after))]
        {
            if let Some((old, new)) = old.zip(new).filter(|(old, new)| old != new) {
                let text = safe(format!("its {name} was {old}, is {new}").as_bytes());
                self.add(
                    Subject::Node,
                    ChangeKind::Changed,
                    vec![labels.name_node(after.guid)],
                    text,
                );
            }
        }
    }

    pub(super) fn modules(&mut self, old: &Snapshot, new: &Snapshot, back: &Matching<'_>) {
        if !old.has_cables() && !new.has_cables() {
            return;
        }
        for cable in new.cables(Selection::FABRIC) {
            self.cable(cable, |node, port| old.port(back.port(node.id(port.number))?));
        }
    }

    /// A cable that was replaced is one difference, though both its ends show it.
    fn cable<'a>(&mut self, cable: Cable<'_>, earlier: impl Fn(&Node, &Port) -> Option<&'a Port>) {
        let mut changes = Vec::new();
        for (node, port) in cable.ends() {
            let Some(before) = earlier(node, port) else { continue };
            if cable.far.is_none() && (label(before).is_err() || label(port).is_err()) {
                continue;
            }
            let Some((was, is)) = self.both(Subject::Module, label(before), label(port)) else {
                continue;
            };
            let [old, new] = [before, port]
                .map(|it| it.module().ok()?.firmware.as_deref().map(|it| safe(it.as_bytes())));
            let change = match (old, new) {
                _ if was != is => format!("was {}; is {}", text(&was), text(&is)),
                (Some(old), Some(new)) if old != new => format!("its firmware was {old}, is {new}"),
                _ => continue,
            };
            changes.push((node.id(port.number), change));
        }
        changes.dedup_by(|a, b| a.1 == b.1);
        for (at, change) in changes {
            self.add(Subject::Module, ChangeKind::Changed, self.labels.ends(at), change);
        }
    }
}
