//! `ibnetdiscover --diff`.

use std::io::{self, Write};

use madcap_core::wire::PortNumber;
use madcap_model::{Node, Snapshot};

use super::record::Records;
use crate::compat::cache::{Cached, Check, NEW, OLD};
use crate::compat::kinds::{ADAPTER, ROUTER, SWITCH, words};
use crate::compat::options::Call;
use crate::compat::order::Order;
use crate::compat::port_text::{guid, lid, switch_lid};

struct Diff<'a> {
    checks: &'a [Check],
    old: Records<'a>,
    new: Records<'a>,
}

pub fn print(
    out: &mut dyn Write,
    call: &Call,
    checks: &[Check],
    earlier: &Cached,
    (snapshot, order): (&Snapshot, &Order),
) -> io::Result<()> {
    let old = Records { call, snapshot: &earlier.snapshot, is_grouped: false, mark: OLD };
    let diff = Diff { checks, old, new: Records { snapshot, mark: NEW, ..old } };
    let kinds =
        [(Check::Switches, &SWITCH), (Check::Adapters, &ADAPTER), (Check::Routers, &ROUTER)];
    for (_, kind) in kinds.into_iter().filter(|it| checks.contains(&it.0)) {
        for node in earlier.order.nodes(old.snapshot).filter(|node| words(node) == kind) {
            match snapshot.find(node.guid) {
                Some(now) => diff.node(out, node, now)?,
                None => old.record(out, node, None)?,
            }
        }
        order
            .nodes(snapshot)
            .filter(|node| words(node) == kind && old.snapshot.find(node.guid).is_none())
            .try_for_each(|node| diff.new.record(out, node, None))?;
    }
    Ok(())
}

impl Diff<'_> {
    fn has(&self, check: Check) -> bool {
        self.checks.contains(&check)
    }

    fn node(&self, out: &mut dyn Write, old: &Node, new: &Node) -> io::Result<()> {
        if ![Check::Cables, Check::Lids, Check::Descriptions].into_iter().any(|it| self.has(it)) {
            return Ok(());
        }
        let plain = Records { mark: "", ..self.old };
        let mut has_title = (self.has(Check::Lids) && switch_lid(old) != switch_lid(new))
            || (self.has(Check::Descriptions) && old.description != new.description);
        if has_title {
            plain.ids(out, old, None)?;
            self.old.title(out, old)?;
            self.new.title(out, new)?;
        }
        let mut start = |out: &mut dyn Write| match std::mem::replace(&mut has_title, true) {
            true => Ok(()),
            false => plain.ids(out, old, None).and_then(|()| plain.title(out, old)),
        };
        if old.port_count != new.port_count {
            start(out)?;
            let (before, now) = (old.port_count, new.port_count);
            return writeln!(out, "{OLD}numports = {before}\n{NEW}numports = {now}");
        }
        for number in (1..=old.port_count).map(PortNumber).filter(|&it| self.differs(old, new, it))
        {
            start(out)?;
            for (records, node) in [(self.old, old), (self.new, new)] {
                node.port(number).map_or(Ok(()), |port| records.cable(out, node, port))?;
            }
        }
        Ok(())
    }

    fn differs(&self, old: &Node, new: &Node, number: PortNumber) -> bool {
        let before = old.port(number).and_then(|port| self.old.snapshot.link(old, port));
        let now = new.port(number).and_then(|port| self.new.snapshot.link(new, port));
        let (before, now) = match (before, now) {
            (Some(before), Some(now)) => (before.ends, now.ends),
            (None, None) => return false,
            _ => return self.has(Check::Cables),
        };
        let is_moved =
            |end: usize| guid(before[end].0, before[end].1) != guid(now[end].0, now[end].1);
        let is_renumbered = |end: usize| {
            self.has(Check::Lids)
                && lid(before[end].0, before[end].1).0 != lid(now[end].0, now[end].1).0
        };
        let is_renamed =
            self.has(Check::Descriptions) && before[1].0.description != now[1].0.description;
        is_renumbered(0)
            || (self.has(Check::Cables)
                && (is_moved(0) || is_moved(1) || is_renumbered(1) || is_renamed))
    }
}
