//! MADs on their way between clients and the fabric.

use std::time::Duration;

use madcap_core::wire::{Lid, Method};
use zerocopy::{FromZeros, IntoBytes};

use super::Server;
use super::protocol::{Frame, TIMED_OUT};
use crate::fault::Mishap;
use crate::{Delivery, Packet};

/// So that one busy client leaves turns for the others.
const BATCH: usize = 64;
/// A shorter wait than this cannot be kept, and the socket takes about as long anyway.
const AT_ONCE: Duration = Duration::from_micros(20);
const TAG_SHIFT: u32 = 48;

impl Server {
    pub(super) fn serve_client(&mut self, slot: usize) {
        for _ in 0..BATCH {
            let Some(client) = self.clients.get(&slot) else { return };
            let mut frame = Frame::new_zeroed();
            match client.socket.recv(frame.as_mut_bytes()) {
                Ok(length) if length == size_of::<Frame>() => {}
                Ok(_) => continue,
                Err(_) => return,
            }
            let (port, tag) = (client.port, client.tag);
            let mut packet = Packet::new(
                Lid(frame.destination.get()),
                frame.destination_queue_pair.get(),
                frame.mad.clone(),
            );
            let header = &mut packet.mad.header;
            let wants_reply = !header.method().is_response()
                && ![Method::TRAP, Method::SEND].contains(&header.method());
            if wants_reply {
                header.set_transaction_id(
                    header.transaction_id() & !(u64::MAX << TAG_SHIFT)
                        | u64::from(tag) << TAG_SHIFT,
                );
            }
            let now = self.started.elapsed();
            match self.fabric.send(now, port, packet) {
                Some(delivery) => self.deliver(now, delivery),
                // The preload library has no timers, so it relies on getting a lost request back.
                None if wants_reply => {
                    frame.status = TIMED_OUT.into();
                    (frame.source, frame.source_queue_pair) =
                        (frame.destination, frame.destination_queue_pair);
                    self.schedule(now, self.drop_delay, tag, frame);
                }
                None => {}
            }
        }
    }

    pub(super) fn deliver(
        &mut self,
        now: Duration,
        Delivery { port, delay, packet, mishap }: Delivery,
    ) {
        let header = packet.mad.header;
        let mut on_port = self.clients.values().filter(|client| client.port == port);
        let (receiver, source_queue_pair) = if header.method().is_response() {
            let tag = (header.transaction_id() >> TAG_SHIFT) as u16;
            (on_port.find(|client| client.tag == tag), packet.queue_pair)
        } else {
            (on_port.find(|client| client.is_manager), u32::from(!header.class().is_subnet()))
        };
        let Some(tag) = receiver.map(|client| client.tag) else { return };
        let frame = Frame {
            destination: packet.destination.0.into(),
            source: packet.source.0.into(),
            destination_queue_pair: u32::from(!header.class().is_subnet()).into(),
            source_queue_pair: source_queue_pair.into(),

            mad: packet.mad,
            ..Frame::new_zeroed()
        };
        for bytes in Mishap::befall(mishap, frame.mad.as_bytes().to_vec()) {
            let mut frame =
                Frame { length: (bytes.len() as u64).into(), mad: frame.mad.clone(), ..frame };
            frame.mad.as_mut_bytes()[..bytes.len()].copy_from_slice(&bytes);
            self.schedule(now, delay, tag, frame);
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

    fn hand_over(&mut self, tag: u16, frame: Frame) {
        if let Some(client) = self.clients.values_mut().find(|client| client.tag == tag) {
            client.send(frame);
        }
    }
}
