//! The structures of `infiniband/verbs.h` and `rdma/rdma_cma.h`, as far as they are used.
//!
//! Fields have the names that they have in C, and a test checks each against those headers. A
//! structure that only the library makes ends after its last field in use.

use std::ffi::{c_char, c_int, c_void};

use zerocopy::FromZeros;

pub type Handle = *mut c_void;

pub const QPT_RC: c_int = 2;
pub const QPS_INIT: c_int = 1;
pub const QPS_RTR: c_int = 2;
pub const QPS_RTS: c_int = 3;
pub const PORT_ACTIVE: c_int = 4;
pub const LINK_LAYER_ETHERNET: u8 = 2;
pub const PORT_NEEDS_GRH: u8 = 1;
pub const TRANSPORT_IWARP: c_int = 1;
pub const SEND_SIGNALED: u32 = 2;
pub const WR_RDMA_WRITE: c_int = 0;
pub const WR_RDMA_READ: c_int = 4;
pub const WR_ATOMIC_CMP_AND_SWP: c_int = 5;
pub const WR_ATOMIC_FETCH_AND_ADD: c_int = 6;
/// Local write, remote write and remote read.
pub const ACCESS_PLAIN: c_int = 0b111;
pub const ACCESS_REMOTE_ATOMIC: c_int = 8;
/// The attributes that each step of an RC queue pair requires.
pub const MASK_TO_INIT: c_int = 0x39;
pub const MASK_TO_RTR: c_int = 0x12_9181;
pub const MASK_TO_RTS: c_int = 0x1_2E01;
pub const PS_TCP: c_int = 0x106;
pub const EVENT_ADDR_RESOLVED: c_int = 0;
pub const EVENT_ROUTE_RESOLVED: c_int = 2;
pub const EVENT_CONNECT_REQUEST: c_int = 4;
pub const EVENT_ESTABLISHED: c_int = 9;

#[repr(C)]
pub struct Device {
    _ops: [Handle; 2],
    _node_type: c_int,
    pub transport_type: c_int,
    pub name: [c_char; 64],
}

#[repr(C)]
pub struct Context {
    _device: Handle,
    _before: [Handle; 11],
    pub poll_cq: unsafe extern "C" fn(Handle, c_int, *mut Completion) -> c_int,
    _between: [Handle; 13],
    pub post_send: unsafe extern "C" fn(*mut QueuePair, *mut SendRequest, *mut Handle) -> c_int,
}

#[derive(FromZeros)]
#[repr(C)]
pub struct DeviceAttributes {
    _identity: [u64; 12],
    _limits: [c_int; 17],
    pub atomic_cap: u32,
    _rest: [c_int; 15],
}

#[derive(FromZeros)]
#[repr(C)]
pub struct PortAttributes {
    pub state: c_int,
    _max_mtu: c_int,
    pub active_mtu: c_int,
    pub gid_tbl_len: c_int,
    _counts: [u16; 9],
    pub lid: u16,
    _link: [u8; 10],
    pub link_layer: u8,
    pub flags: u8,
    /// More than the header has, since it grows at this end.
    _rest: [u8; 32],
}

#[repr(C)]
pub struct MemoryRegion {
    _owner: [Handle; 4],
    _handle: u32,
    pub lkey: u32,
    pub rkey: u32,
}

#[repr(C)]
pub struct QueuePair {
    _owner: [Handle; 6],
    _handle: u32,
    pub qp_num: u32,
}

#[derive(FromZeros)]
#[repr(C)]
pub struct QueuePairInit {
    _qp_context: usize,
    pub send_cq: Handle,
    pub recv_cq: Handle,
    _srq: usize,
    /// The most send and receive requests, their most parts, and the most inline bytes.
    pub cap: [u32; 5],
    pub qp_type: c_int,
    _sq_sig_all: c_int,
}

#[derive(FromZeros)]
#[repr(C)]
pub struct AddressAttributes {
    pub dgid: [u64; 2],
    _flow_label: u32,
    pub sgid_index: u8,
    pub hop_limit: u8,
    _traffic_class: [u8; 2],
    pub dlid: u16,
    _path: [u8; 3],
    pub is_global: u8,
    pub port_num: u8,
}

#[derive(FromZeros)]
#[repr(C)]
pub struct QueuePairAttributes {
    pub qp_state: c_int,
    _cur_qp_state: c_int,
    pub path_mtu: c_int,
    _sequence: [u32; 4],
    pub dest_qp_num: u32,
    pub qp_access_flags: c_int,
    _cap: [u32; 5],
    pub ah_attr: AddressAttributes,
    _alt_ah_attr: AddressAttributes,
    pub pkey_index: u16,
    _alt_p_key_and_draining: [u8; 4],
    pub max_rd_atomic: u8,
    pub max_dest_rd_atomic: u8,
    pub min_rnr_timer: u8,
    pub port_num: u8,
    pub timeout: u8,
    pub retry_cnt: u8,
    _rest: [u32; 2],
}

#[repr(C)]
pub struct Part {
    pub addr: u64,
    pub length: u32,
    pub lkey: u32,
}

#[derive(FromZeros)]
#[repr(C)]
pub struct SendRequest {
    _wr_id: u64,
    _next: usize,
    pub sg_list: *const Part,
    pub num_sge: c_int,
    pub opcode: c_int,
    pub send_flags: u32,
    _imm_data: u32,
    pub remote_addr: u64,
    /// For a read or a write, its first four bytes are the remote key.
    pub compare_add: u64,
    pub swap: u64,
    pub rkey: u32,
    _rest: [u64; 7],
}

#[derive(FromZeros)]
#[repr(C)]
pub struct Completion {
    _wr_id: u64,
    pub status: c_int,
    _rest: [u32; 9],
}

#[repr(C)]
pub struct EventChannel {
    pub fd: c_int,
}

#[repr(C)]
pub struct Event {
    pub id: Handle,
    _listen_id: Handle,
    pub event: c_int,
    pub status: c_int,
}

#[derive(FromZeros)]
#[repr(C)]
pub struct ConnectionParameters {
    _private_data: usize,
    _private_data_len: u8,
    pub responder_resources: u8,
    pub initiator_depth: u8,
    _retries: [u8; 4],
    pub qp_num: u32,
}
