//! A loopback connection on a real adapter.

mod abi;
mod calls;

use std::net::{Ipv6Addr, SocketAddr};
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::{Duration, Instant};

use abi::*;
use calls::{Connection, Pair, Verbs};
use madcap_core::policy::atomics::{Operation, Support};
use madcap_core::wire::PortNumber;
use nix::ifaddrs::{InterfaceAddress, getifaddrs};
use zerocopy::{FromZeros, IntoBytes, transmute};

use super::selftest::{Loopback, Memory, Obstacle, Request};

struct Connected {
    _connection: Option<Connection>,
    pair: Pair,
    support: Support,
}

/// The error is one that keeps any adapter from being tested.
pub fn connect(
    name: &str,
    port: PortNumber,
    patience: Duration,
) -> Result<Result<Box<dyn Loopback>, Obstacle>, String> {
    Ok(Verbs::open(name)?
        .map_err(Obstacle::Failed)
        .and_then(|verbs| connect_with(verbs, port.0, patience)))
}

impl From<String> for Obstacle {
    fn from(cause: String) -> Self {
        Self::Failed(cause)
    }
}

fn connect_with(
    verbs: Verbs,
    number: u8,
    patience: Duration,
) -> Result<Box<dyn Loopback>, Obstacle> {
    let (support, port) = (Support::from_verbs(verbs.device()?.atomic_cap), verbs.port(number)?);
    if port.state != PORT_ACTIVE {
        return Err(Obstacle::port_not_active());
    }
    let has_atomics = [Operation::CompareAndSwap, Operation::FetchAndAdd]
        .iter()
        .any(|&it| support.decide(it).is_run());
    let access = ACCESS_PLAIN | if has_atomics { ACCESS_REMOTE_ATOMIC } else { 0 };
    let no_address =
        || Obstacle::Unsupported("no_address", "its network interface has no IP address".into());
    let is_iwarp = verbs.is_iwarp;
    let address = if is_iwarp {
        Some(own_address(verbs.gid(number, 0)?).ok_or_else(no_address)?)
    } else {
        None
    };

    let mut attributes = QueuePairAttributes::new_zeroed();
    (attributes.port_num, attributes.qp_access_flags, attributes.path_mtu) =
        (number, access, port.active_mtu);
    (attributes.max_rd_atomic, attributes.max_dest_rd_atomic) = (1, 1);
    // Each of four tries waits 67 ms.
    (attributes.timeout, attributes.retry_cnt, attributes.min_rnr_timer) = (14, 3, 12);
    if port.link_layer != LINK_LAYER_ETHERNET {
        attributes.pkey_index = full_membership(&verbs, number)?;
    }
    let path = &mut attributes.ah_attr;
    (path.port_num, path.dlid) = (number, port.lid);
    if port.link_layer == LINK_LAYER_ETHERNET && !is_iwarp {
        let gids = (0..=u8::MAX)
            .take(port.gid_tbl_len as usize)
            .filter_map(|index| Some((index, verbs.gid(number, index).ok()?)));
        // IPv4 is the most likely to be routed, and link-local the least. Of two entries for one
        // address, the later is for RoCE v2.
        let rank = |&(index, gid): &(u8, [u64; 2])| {
            let address = Ipv6Addr::from_octets(transmute!(gid));
            match address.is_unicast_link_local() {
                true => (0, !index),
                false => (1 + u8::from(address.to_ipv4_mapped().is_some()), index),
            }
        };
        (path.sgid_index, path.dgid) =
            gids.filter(|gid| gid.1[1] != 0).max_by_key(rank).ok_or_else(no_address)?;
        (path.is_global, path.hop_limit) = (1, 64);
    } else if port.flags & PORT_NEEDS_GRH != 0 {
        // Virtual functions share a LID, and are told apart by their GIDs.
        (path.is_global, path.hop_limit, path.dgid) = (1, 1, verbs.gid(number, 0)?);
    }

    let pair = verbs.into_pair(access)?;
    let steps = [(QPS_INIT, MASK_TO_INIT), (QPS_RTR, MASK_TO_RTR), (QPS_RTS, MASK_TO_RTS)];
    // On iWARP, only the connection manager can take the last two.
    for (state, mask) in steps.into_iter().take(if is_iwarp { 1 } else { 3 }) {
        for index in [0, 1] {
            (attributes.qp_state, attributes.dest_qp_num) = (state, pair.numbers[1 - index]);
            pair.modify(index, &mut attributes, mask)?;
        }
    }

    let _connection =
        address.map(|address| Connection::make(address, pair.numbers, patience)).transpose()?;
    Ok(Box::new(Connected { _connection, pair, support }))
}

/// The index of a P_Key that can talk to itself. Two limited members cannot talk to each other.
fn full_membership(verbs: &Verbs, port: u8) -> Result<u16, Obstacle> {
    let mut keys = (0..=u16::MAX).map_while(|index| Some((index, verbs.p_key(port, index).ok()?)));
    let lacking = || {
        Obstacle::Unsupported(
            "no_full_membership",
            "it is not a full member of any partition".into(),
        )
    };
    Ok(keys.find(|(_, key)| key.0 > 0x8000).ok_or_else(lacking)?.0)
}

/// An address of the network interface behind an iWARP port, IPv4 if it has one. Such a port's
/// GID starts with that interface's hardware address.
fn own_address(gid: [u64; 2]) -> Option<SocketAddr> {
    let has_gid = |it: &InterfaceAddress| {
        it.address
            .and_then(|it| it.as_link_addr()?.addr())
            .is_some_and(|it| gid.as_bytes().starts_with(&it))
    };
    let interface = getifaddrs().ok()?.find(has_gid)?.interface_name;
    let addresses =
        getifaddrs().ok()?.filter(|it| it.interface_name == interface).filter_map(|it| {
            let address = it.address?;
            address
                .as_sockaddr_in()
                .map(|&v4| SocketAddr::from(v4))
                .or(address.as_sockaddr_in6().map(|&v6| v6.into()))
        });
    addresses.min()
}

impl Loopback for Connected {
    fn support(&self) -> Support {
        self.support
    }

    fn perform(
        &mut self,
        request: Request,
        memory: Memory,
        patience: Duration,
    ) -> Result<Memory, String> {
        let [local, remote] = self.pair.words;
        local.store(memory.local, SeqCst);
        remote.store(memory.remote, SeqCst);
        let key_alone: u64 = transmute!([self.pair.remote_key, 0]);
        let mut work = SendRequest::new_zeroed();
        (work.send_flags, work.remote_addr, work.rkey) =
            (SEND_SIGNALED, remote.as_ptr() as u64, self.pair.remote_key);
        (work.opcode, work.compare_add, work.swap) = match request {
            Request::Write => (WR_RDMA_WRITE, key_alone, 0),
            Request::Read => (WR_RDMA_READ, key_alone, 0),
            Request::CompareAndSwap { compare, swap } => (WR_ATOMIC_CMP_AND_SWP, compare, swap),
            Request::FetchAndAdd { add } => (WR_ATOMIC_FETCH_AND_ADD, add, 0),
        };
        self.pair.post(work)?;
        let deadline = Instant::now() + patience;
        let has_time = || {
            sleep(Duration::from_micros(100));
            Instant::now() < deadline
        };
        while !self.pair.is_complete()? {
            if !has_time() {
                return Err(format!("it did not complete within {patience:?}"));
            }
        }
        // A write may complete before its data is placed, on iWARP even before it has arrived.
        while matches!(request, Request::Write)
            && remote.load(SeqCst) == memory.remote
            && has_time()
        {}
        Ok(Memory { local: local.load(SeqCst), remote: remote.load(SeqCst) })
    }
}
