//! One node's part in a directed route.
//!
//! The hop pointer counts up on the way out, reaching `count + 1` at the responder, and down to 0
//! on the way back. Either end of the directed part may be joined to a LID-routed part, which
//! `DrSLID` and `DrDLID` then name.

use super::{Action, Discard};
use crate::wire::{DirectedRoute, Lid, NodeInfo, PortNumber, Smp};

pub(super) enum Hop {
    /// The request is for this node.
    Arrived,
    Onward(Action),
}

const BAD_ROUTE: Action = Action::Discard(Discard::BadRoute);

/// Moves an SMP that came in by `arrival` one step along its route.
pub(super) fn arrive(node: &NodeInfo, arrival: PortNumber, smp: &mut Smp) -> Hop {
    let (pointer, count) = (smp.header.hop_pointer(), smp.header.hop_count());
    if count > DirectedRoute::MAX_HOPS || pointer > count.saturating_add(1) {
        return Hop::Onward(BAD_ROUTE);
    }
    if smp.header.is_returning() {
        return Hop::Onward(if pointer > 1 && !node.is_switch() {
            Action::Discard(Discard::NotASwitch)
        } else {
            step_back(node, smp)
        });
    }
    if pointer > count {
        return Hop::Arrived;
    }
    // A sender makes the first hop itself, unless the SMP came here by LID to start from here.
    if pointer == 0 && count > 0 && smp.subnet.dr_slid() == Lid::PERMISSIVE {
        return Hop::Onward(BAD_ROUTE);
    }
    if let Some(entry) = smp.return_path.get_mut(usize::from(pointer)).filter(|_| pointer > 0) {
        *entry = arrival.0;
    }
    let next = pointer.saturating_add(1);
    smp.header.set_hop_pointer(next);
    match smp.subnet.dr_dlid() {
        Lid::PERMISSIVE if pointer == count => Hop::Arrived,
        _ if !node.is_switch() => Hop::Onward(Action::Discard(Discard::NotASwitch)),
        lid if pointer == count => Hop::Onward(Action::Route(lid)),
        _ => Hop::Onward(leave(node, &smp.initial_path, next)),
    }
}

/// Makes the first hop of a request from the software at `port`.
pub(super) fn set_out(node: &NodeInfo, port: PortNumber, smp: &mut Smp) -> Action {
    if smp.header.hop_pointer() != 0 || smp.header.hop_count() > DirectedRoute::MAX_HOPS {
        return BAD_ROUTE;
    }
    smp.header.set_hop_pointer(1);
    match leave(node, &smp.initial_path, 1) {
        Action::Forward(other) if other != port && !node.is_switch() => {
            Action::Discard(Discard::NotASwitch)
        }
        action => action,
    }
}

/// Makes the first hop of a reply.
pub(super) fn turn_back(node: &NodeInfo, smp: &mut Smp) -> Action {
    if smp.subnet.dr_dlid() == Lid::PERMISSIVE {
        step_back(node, smp)
    } else {
        // The request's last stretch was by LID, so the reply's first one is too.
        Action::Reply
    }
}

fn step_back(node: &NodeInfo, smp: &mut Smp) -> Action {
    let Some(previous) = smp.header.hop_pointer().checked_sub(1) else {
        return Action::Deliver;
    };
    smp.header.set_hop_pointer(previous);
    match (previous, smp.subnet.dr_slid()) {
        (0, Lid::PERMISSIVE) => Action::Deliver,
        (0, requester) => Action::Route(requester),
        _ => leave(node, &smp.return_path, previous),
    }
}

fn leave(node: &NodeInfo, path: &[u8; 64], index: u8) -> Action {
    match path.get(usize::from(index)) {
        Some(&port) if port > 0 && port <= node.port_count() => Action::Forward(PortNumber(port)),
        Some(_) => Action::Discard(Discard::NoSuchPort),
        None => BAD_ROUTE,
    }
}
