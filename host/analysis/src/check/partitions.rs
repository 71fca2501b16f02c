//! Ports that their partition keys leave alone.

use madcap_model::{Gap, Kind, Selection};

use super::{Area, Code, Facts, Judge};

impl Judge<'_> {
    pub(super) fn partitions(&mut self) {
        let adapters =
            Selection::FABRIC.agents(self.snapshot).filter(|it| it.0.kind == Kind::Adapter);
        let tables = Vec::from_iter(adapters.map(|it| it.1.partition_keys()));
        for gap in tables.iter().filter_map(|it| it.as_ref().err()) {
            if *gap != Gap::NOT_REQUESTED {
                self.cannot_judge_unread(Area::Partitions, "port", *gap);
            }
        }
        // A partner may be in a part of a table that was not read.
        if tables.iter().flatten().any(|it| !it.is_whole) {
            return;
        }
        let mut ports = self.snapshot.isolated_ports();
        ports.retain(|at| self.selection.has_node(self.snapshot, at.guid));
        if !ports.is_empty() {
            let facts = Facts::Isolated { ports: ports.len(), names: self.labels.list(&ports) };
            let places = ports.iter().map(|&at| vec![self.labels.name_port(at)]).collect();
            self.raise(Code::PortIsolated, places, facts);
        }
    }
}
