//! What differs in the forwarding tables of a switch.

use std::collections::BTreeSet;

use madcap_core::wire::PortNumber;
use madcap_model::text::{count, ranges, some_of};
use madcap_model::{AnyLid, Gap, MulticastTable, Node, Reading, UnicastTable};

use super::{ChangeKind, Comparer, Subject};

/// A table that was not read because it is empty is known all the same.
fn known<T>(table: &Reading<T>) -> Reading<Option<&T>> {
    table
        .as_ref()
        .map(Some)
        .or_else(|&gap| if gap.says_table_is_empty() { Ok(None) } else { Err(gap) })
}

fn members(table: Option<&MulticastTable>, lid: AnyLid) -> Reading<&[PortNumber]> {
    let Some(table) = table else { return Ok(&[]) };
    table
        .unknown
        .iter()
        .find(|range| range.contains(lid))
        .map_or(Ok(table.ports(lid)), |range| Err(Gap::from(range.failure)))
}

fn ports(ports: &[PortNumber]) -> String {
    match ports {
        [] => "none".into(),
        [only] => format!("port {only}"),
        _ => format!("ports {}", ranges(ports).replace(' ', "")),
    }
}

impl Comparer<'_> {
    pub(super) fn tables(&mut self, before: &Node, after: &Node) {
        let (Some(old), Some(new)) = (&before.switch, &after.switch) else { return };
        if let Some((old, new)) =
            self.both(Subject::Unicast, known(&old.unicast), known(&new.unicast))
        {
            let last =
                [old, new].into_iter().flatten().map(UnicastTable::last).max().unwrap_or_default();
            let route = |table: Option<&UnicastTable>, node: &Node, lid| {
                table.map_or(Ok(None), |it| it.route(lid, node.port_count))
            };
            let entries = AnyLid::each(AnyLid(1)..=last)
                .map(|lid| (lid, route(old, before, lid), route(new, after, lid)));
            self.entries(Subject::Unicast, after, entries, |port| ports(port.as_slice()));
        }
        if let Some((old_table, new_table)) =
            self.both(Subject::Multicast, known(&old.multicast), known(&new.multicast))
        {
            // Entries above Top are not forwarded, and only some scans read them.
            let groups = [(old_table, old), (new_table, new)].map(|(table, switch)| {
                table
                    .into_iter()
                    .flat_map(|it| &it.groups)
                    .map(|it| it.lid)
                    .filter(|&lid| lid <= switch.last_multicast_lid())
            });
            let lids: BTreeSet<AnyLid> = groups.into_iter().flatten().collect();
            let entries =
                lids.into_iter().map(|lid| (lid, members(old_table, lid), members(new_table, lid)));
            self.entries(Subject::Multicast, after, entries, |members| ports(members));
        }
    }

    fn entries<T: PartialEq>(
        &mut self,
        subject: Subject,
        switch: &Node,
        entries: impl Iterator<Item = (AnyLid, Reading<T>, Reading<T>)>,
        text: impl Fn(&T) -> String,
    ) {
        let compared =
            entries.filter_map(|(lid, old, new)| Some((lid, self.both(subject, old, new)?)));
        let changed: Vec<_> = compared.filter(|(_, (old, new))| old != new).collect();
        if !changed.is_empty() {
            let each = changed
                .iter()
                .map(|(lid, (old, new))| format!("{lid} from {} to {}", text(old), text(new)));
            let text = format!("{}: {}", count(changed.len(), "LID"), some_of(each, 4));
            self.add(subject, ChangeKind::Changed, vec![self.labels.name_node(switch.guid)], text);
        }
    }
}
