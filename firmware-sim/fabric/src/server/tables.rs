//! Sending the stand-in administrator's tables to a kernel, by RMPP.
//!
//! These segments go straight to the client, so none is lost and none is sent again.

use std::collections::VecDeque;

use madcap_core::wire::Mad;
use madcap_core::wire::administration::{RmppType, SaHeader, segments};
use zerocopy::IntoBytes;

use super::Server;
use super::protocol::Envelope;

/// One that a client never finishes is dropped once this many others have begun.
const MOST_TRANSFERS: usize = 64;

pub struct Transfer {
    tag: u16,
    id: u64,
    envelope: Envelope,
    unsent: VecDeque<Mad>,
}

impl Server {
    /// Returns the first segment. The rest wait for its ack.
    pub(super) fn start_transfer(&mut self, tag: u16, envelope: Envelope, table: &[u8]) -> Mad {
        let mut unsent = VecDeque::from_iter(segments(table));
        let first = unsent.pop_front().expect("even an empty table has a segment");
        self.transfers.truncate(MOST_TRANSFERS);
        self.transfers.push_front(Transfer {
            tag,
            id: first.header.transaction_id(),
            envelope,
            unsent,
        });
        first
    }

    /// Sends what an ack allows, and says whether `mad` was about a transfer.
    pub(super) fn continue_transfer(&mut self, tag: u16, mad: &Mad) -> bool {
        let is_it = |it: &Transfer| (it.tag, it.id) == (tag, mad.header.transaction_id());
        let header = SaHeader::of(mad.as_bytes());
        let Some(index) = self.transfers.iter().position(is_it).filter(|_| header.is_active())
        else {
            return false;
        };
        let Transfer { envelope, unsent, .. } = &mut self.transfers[index];
        let is_over = header.rmpp_type() != RmppType::ACK || unsent.is_empty();
        let allowed =
            unsent.partition_point(|it| SaHeader::of(it.as_bytes()).segment() <= header.length());
        let frames =
            Vec::from_iter(unsent.drain(..allowed).map(|it| envelope.around(it.as_bytes())));
        if is_over {
            self.transfers.remove(index);
        } else {
            frames.into_iter().for_each(|frame| self.hand_over(tag, frame));
        }
        true
    }
}
