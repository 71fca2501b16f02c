//! `iblinkinfo --diff`.

use std::io::{self, Write};

use madcap_core::wire::PortNumber;
use madcap_model::Node;

use super::Lines;
use crate::compat::cache::{Check, NEW, OLD};
use crate::compat::port_text::{guid, lid, switch_lid};

pub struct Diff<'a> {
    pub checks: &'a [Check],
    pub old: Lines<'a>,
    pub new: Lines<'a>,
}

impl Diff<'_> {
    pub fn print(&self, out: &mut dyn Write, is_wanted: impl Fn(&Node) -> bool) -> io::Result<()> {
        for node in self.old.order.nodes(self.old.snapshot).filter(|node| is_wanted(node)) {
            match self.new.find(node) {
                Some(now) => self.node(out, node, now)?,
                None => self.old.node(out, node, OLD)?,
            }
        }
        self.new
            .order
            .nodes(self.new.snapshot)
            .filter(|node| is_wanted(node) && self.old.find(node).is_none())
            .try_for_each(|node| self.new.node(out, node, NEW))
    }

    pub fn print_one(&self, out: &mut dyn Write, node: &Node) -> io::Result<()> {
        match self.old.find(node) {
            Some(before) => self.node(out, before, node),
            None => self.new.node(out, node, NEW),
        }
    }

    fn has(&self, check: Check) -> bool {
        self.checks.contains(&check)
    }

    fn node(&self, out: &mut dyn Write, old: &Node, new: &Node) -> io::Result<()> {
        let mut has_title = (self.has(Check::Lids) && switch_lid(old) != switch_lid(new))
            || (self.has(Check::Descriptions) && old.description != new.description);
        if has_title {
            self.old.title(out, old, OLD)?;
            self.new.title(out, new, NEW)?;
        }
        let mut start = |out: &mut dyn Write| match std::mem::replace(&mut has_title, true) {
            true => Ok(()),
            false => self.old.title(out, old, ""),
        };
        if old.port_count != new.port_count && !self.checks.is_empty() {
            start(out)?;
            let (before, now) = (old.port_count, new.port_count);
            return writeln!(out, "{OLD}numports = {before}\n{NEW}numports = {now}");
        }
        for number in (1..=old.port_count).map(PortNumber).filter(|&it| self.differs(old, new, it))
        {
            start(out)?;
            self.old.port(out, old, number, OLD)?;
            self.new.port(out, new, number, NEW)?;
        }
        Ok(())
    }

    fn differs(&self, old: &Node, new: &Node, number: PortNumber) -> bool {
        let (before, now) = match (self.old.read(old, number), self.new.read(new, number)) {
            (Some(before), Some(now)) => (before, now),
            (None, None) => return false,
            _ => return self.has(Check::Cables),
        };
        let has_other_neighbour = match (self.old.peer(old, before.0), self.new.peer(new, now.0)) {
            (Some((old, old_port)), Some((new, new_port))) => {
                guid(old, old_port) != guid(new, new_port)
                    || (self.has(Check::Lids) && lid(old, old_port).0 != lid(new, new_port).0)
                    || (self.has(Check::Descriptions) && old.description != new.description)
            }
            (before, now) => before.is_some() != now.is_some(),
        };
        (self.has(Check::Cables) && has_other_neighbour)
            || (self.has(Check::States) && before.1.state() != now.1.state())
    }
}
