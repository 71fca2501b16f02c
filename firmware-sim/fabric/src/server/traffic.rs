//! MADs on their way between clients and the fabric.

use std::time::Duration;

use madcap_core::requester::Address;
use madcap_core::wire::administration::InformInfo;
use madcap_core::wire::{Attribute, Class, Header, Lid, Mad, Method};
use madcap_topology::End;
use zerocopy::{FromBytes, FromZeros, IntoBytes};

use super::Server;
use super::client::Client;
use super::protocol::{Envelope, Frame, IBSIM_FRAME, LONGEST_FRAME, TIMED_OUT};
use crate::fault::ReplyFault;
use crate::{Delivery, Packet};

/// So that one busy client leaves turns for the others.
const BATCH: usize = 64;
/// A shorter wait than this cannot be kept, and the socket takes about as long anyway.
const AT_ONCE: Duration = Duration::from_micros(20);
const TAG_SHIFT: u32 = 48;

/// The client that a MAD has come from.
#[derive(Clone, Copy)]
pub(super) struct Sender {
    pub port: End,
    pub tag: u16,
    is_driver: bool,
}

impl Server {
    pub(super) fn serve_client(&mut self, slot: usize) {
        // One byte more, so that a frame which is too long shows as such.
        let mut buffer = [0; LONGEST_FRAME + 1];
        for _ in 0..BATCH {
            let Some(client) = self.clients.get(&slot) else { return };
            let Ok(length) = client.socket.recv(&mut buffer) else { return };
            let length = if client.is_driver { length } else { length.min(IBSIM_FRAME) };
            let Ok((envelope, mad)) = Envelope::read_from_prefix(&buffer[..length]) else {
                continue;
            };
            let sender = Sender { port: client.port, tag: client.tag, is_driver: client.is_driver };
            self.serve_mad(sender, envelope, mad);
        }
    }

    fn serve_mad(&mut self, sender: Sender, envelope: Envelope, mad: &[u8]) {
        let Ok((header, _)) = Header::read_from_prefix(mad) else { return };
        let now = self.started.elapsed();
        let wants_reply = !header.method().is_response()
            && ![Method::TRAP, Method::SEND].contains(&header.method());
        let has_arrived = if sender.is_driver && envelope.is_local != 0 {
            self.answer_locally(now, sender, envelope, mad)
        } else if self.fabric.is_omni_path() {
            self.send_omni_path(now, sender, envelope, mad)
        } else {
            let Ok(mut mad) = Mad::read_from_bytes(mad) else { return };
            if header.class() == Class::ADMINISTRATION {
                if self.continue_transfer(sender.tag, &mad) {
                    return;
                }
                if (header.method(), header.attribute_id()) == (Method::SET, InformInfo::ID) {
                    self.note_subscriber(sender);
                }
            }
            // A kernel needs all of the id to find the program that asked.
            if wants_reply && !sender.is_driver {
                let own = header.transaction_id() & !(u64::MAX << TAG_SHIFT);
                mad.header.set_transaction_id(own | u64::from(sender.tag) << TAG_SHIFT);
            }
            let packet = Packet::new(
                Lid(envelope.destination.get()),
                envelope.destination_queue_pair.get(),
                mad,
            );
            let delivery = self.fabric.send(now, sender.port, packet);
            delivery.map(|delivery| self.deliver(now, delivery)).is_some()
        };
        // The preload library has no timers, so it relies on getting a lost request back.
        if wants_reply && !has_arrived {
            let envelope = Envelope { status: TIMED_OUT.into(), ..envelope.turned_back() };
            self.schedule(now, self.drop_delay, sender.tag, envelope.around(mad));
        }
    }

    fn note_subscriber(&mut self, sender: Sender) {
        self.clients.values_mut().for_each(|it| it.is_subscriber |= it.tag == sender.tag);
        let subscribers = self.clients.values().filter(|it| it.is_subscriber);
        self.fabric.subscribers = subscribers.map(|it| it.port).collect();
    }

    /// Returns whether a reply comes. Nothing else can, since Omni-Path nodes run no manager.
    fn send_omni_path(
        &mut self,
        now: Duration,
        sender: Sender,
        envelope: Envelope,
        mad: &[u8],
    ) -> bool {
        let mut to = Address::DIRECTED;
        to.lid = Lid(envelope.destination.get());
        to.queue_pair = envelope.destination_queue_pair.get();
        let replies = self.fabric.exchange(now, sender.port, to, mad);
        for (delay, reply) in &replies {
            let envelope = Envelope {
                destination: self.fabric.port_info(sender.port).lid().0.into(),
                length: (reply.len() as u64).into(),
                ..envelope.turned_back()
            };
            self.schedule(now, *delay, sender.tag, envelope.around(reply));
        }
        !replies.is_empty()
    }

    pub(super) fn deliver(
        &mut self,
        now: Duration,
        Delivery { port, delay, mut packet, reply_fault, table }: Delivery,
    ) {
        let header = packet.mad.header;
        let on_port = || self.clients.values().filter(|client| client.port == port);
        let own_queue_pair = u32::from(!header.class().is_subnet());

        let (receiver, source_queue_pair) = if header.method() == Method::REPORT {
            (on_port().find(|client| client.is_subscriber), own_queue_pair)
        } else if header.method().is_response() {
            let tag = (header.transaction_id() >> TAG_SHIFT) as u16;
            (on_port().find(|client| client.tag == tag), packet.queue_pair)
        } else {
            (on_port().find(|client| client.is_manager), own_queue_pair)
        };
        let receiver = receiver.or_else(|| on_port().find(|client| client.is_driver));
        let Some(&Client { tag, is_driver, .. }) = receiver else { return };
        let envelope = Envelope {
            destination: packet.destination.0.into(),
            source: packet.source.0.into(),
            destination_queue_pair: own_queue_pair.into(),
            source_queue_pair: source_queue_pair.into(),
            length: (Mad::SIZE as u64).into(),
            ..Envelope::new_zeroed()
        };
        let mut length = Mad::SIZE;
        match table {
            Some(table) if is_driver => packet.mad = self.start_transfer(tag, envelope, &table),
            // ibsim's library has no RMPP, so a table ends with its first MAD.
            Some(table) => length = length.min(table.len()),
            None => {}
        }
        let whole = packet.mad.as_bytes();
        for mut mad in ReplyFault::apply(reply_fault, whole[..length].to_vec()) {
            let envelope = Envelope { length: (mad.len() as u64).into(), ..envelope };
            if !is_driver {
                // ibsim's frames have one size, whatever length they state.
                mad.extend_from_slice(&whole[mad.len()..]);
            }
            self.schedule(now, delay, tag, envelope.around(&mad));
        }
    }

    fn schedule(&mut self, now: Duration, delay: Duration, tag: u16, frame: Frame) {
        if delay <= AT_ONCE {
            self.hand_over(tag, frame);
        } else {
            self.scheduled += 1;
            self.under_way.insert((now.saturating_add(delay), self.scheduled), (tag, frame));
        }
    }

    pub(super) fn hand_over_due(&mut self, now: Duration) {
        while let Some(due) = self.under_way.first_entry().filter(|entry| entry.key().0 <= now) {
            let (tag, frame) = due.remove();
            self.hand_over(tag, frame);
        }
    }

    pub(super) fn hand_over(&mut self, tag: u16, frame: Frame) {
        if let Some(client) = self.clients.values_mut().find(|client| client.tag == tag) {
            client.send(frame);
        }
    }
}
