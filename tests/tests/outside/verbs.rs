//! The self-test's structures and constants, against the C headers, and the paths that it chooses.

#[path = "../../../host/local/src/verbs/abi.rs"]
#[allow(dead_code)]
mod abi;

use std::mem::offset_of;

use abi::*;
use madcap_tests::{Run, Scratch, compile, run};

use crate::kernel::Host;

/// Runs the self-test on the stand-in library, with these settings of it.
fn selftest(settings: &[(&str, &str)]) -> Run {
    let (host, libraries) = (Host::new(), Scratch::default());
    host.add_port("mlx5_0", &[]);
    let built = compile(&libraries, include_str!("../../c/verbs.c"), "-shared -fPIC -Wall -Werror");
    std::fs::rename(built, libraries.path().join("libibverbs.so.1")).unwrap();
    run(host
        .command()
        .env("LD_LIBRARY_PATH", libraries.path())
        .envs(settings.iter().copied())
        .arg("selftest"))
}

fn width<Whole, Field>(_: fn(&Whole) -> &Field) -> usize {
    size_of::<Field>()
}

/// Conditions in C, that each field has our offset and size. A field's C name follows if it differs.
macro_rules! fields {
    ($($ours:ident = $theirs:literal: $($field:ident $($path:literal)?),*;)*) => {
        vec![$($({
            let path = [stringify!($field) $(, $path)?].last().copied().unwrap();
            let (offset, size) = (offset_of!($ours, $field), width(|it: &$ours| &it.$field));
            format!("offsetof(struct {0}, {path}) == {offset} && sizeof(((struct {0} *)0)->{path}) == {size}", $theirs)
        },)*)*]
    };
}

outside_tests! {
    fn the_self_test_takes_a_partition_and_an_address_that_can_reach_themselves() {
        selftest(&[("FAKE_P_KEYS", "7fff 8000 8012")]).exits(1).says("P_Key 2, GRH 0");
        selftest(&[("FAKE_P_KEYS", "ffff"), ("FAKE_GIDS", "fe80::1")]).says("P_Key 0, GRH 1, GID 0");
        let gids = "fe80::1 fe80::1 ::ffff:192.0.2.1 ::ffff:192.0.2.1 2001:db8::1 2001:db8::1";
        selftest(&[("FAKE_GIDS", gids)]).says("GRH 1, GID 3");
    }

    fn a_port_that_cannot_connect_to_itself_is_skipped_and_not_failed() {
        selftest(&[("FAKE_P_KEYS", "7fff")]).exits(0).shows("not a full member");
        selftest(&[("FAKE_P_KEYS", "ffff"), ("FAKE_NO_RC", "1")]).exits(0).shows("no reliable connections");
    }

    fn the_verbs_layouts_are_those_of_the_c_headers() {
        let mut claims = fields! {
            Device = "ibv_device": transport_type, name;
            Context = "ibv_context": poll_cq "ops.poll_cq", post_send "ops.post_send";
            DeviceAttributes = "ibv_device_attr": atomic_cap;
            PortAttributes = "ibv_port_attr": state, active_mtu, gid_tbl_len, lid, link_layer, flags;
            MemoryRegion = "ibv_mr": lkey, rkey;
            QueuePair = "ibv_qp": qp_num;
            QueuePairInit = "ibv_qp_init_attr": send_cq, recv_cq, cap, qp_type;
            AddressAttributes = "ibv_ah_attr": dgid "grh.dgid", sgid_index "grh.sgid_index", hop_limit "grh.hop_limit", dlid, is_global, port_num;
            QueuePairAttributes = "ibv_qp_attr": qp_state, path_mtu, dest_qp_num, qp_access_flags, ah_attr, pkey_index, max_rd_atomic, max_dest_rd_atomic, min_rnr_timer, port_num, timeout, retry_cnt;
            Part = "ibv_sge": addr, length, lkey;
            SendRequest = "ibv_send_wr": sg_list, num_sge, opcode, send_flags, remote_addr "wr.rdma.remote_addr", remote_addr "wr.atomic.remote_addr", compare_add "wr.atomic.compare_add", swap "wr.atomic.swap", rkey "wr.atomic.rkey";
            Completion = "ibv_wc": status;
            EventChannel = "rdma_event_channel": fd;
            Event = "rdma_cm_event": id, event, status;
            ConnectionParameters = "rdma_conn_param": responder_resources, initiator_depth, qp_num;
        };
        claims.push(format!("offsetof(struct ibv_send_wr, wr.rdma.rkey) == {}", offset_of!(SendRequest, compare_add)));
        // What we make, the library may fill to its end.
        let sizes = [(size_of::<DeviceAttributes>(), "ibv_device_attr"),
            (size_of::<PortAttributes>(), "ibv_port_attr"),
            (size_of::<QueuePairInit>(), "ibv_qp_init_attr"),
            (size_of::<AddressAttributes>(), "ibv_ah_attr"),
            (size_of::<QueuePairAttributes>(), "ibv_qp_attr"),
            (size_of::<Part>(), "ibv_sge"),
            (size_of::<SendRequest>(), "ibv_send_wr"),
            (size_of::<Completion>(), "ibv_wc"),
            (size_of::<ConnectionParameters>(), "rdma_conn_param")];
        claims.extend(sizes.map(|(size, name)| format!("sizeof(struct {name}) <= {size}")));
        let constants = [
            (QPT_RC, "IBV_QPT_RC"), (QPS_INIT, "IBV_QPS_INIT"), (QPS_RTR, "IBV_QPS_RTR"), (QPS_RTS, "IBV_QPS_RTS"),
            (PORT_ACTIVE, "IBV_PORT_ACTIVE"), (LINK_LAYER_ETHERNET.into(), "IBV_LINK_LAYER_ETHERNET"),
            (PORT_NEEDS_GRH.into(), "IBV_QPF_GRH_REQUIRED"),
            (TRANSPORT_IWARP, "IBV_TRANSPORT_IWARP"), (SEND_SIGNALED as i32, "IBV_SEND_SIGNALED"),
            (WR_RDMA_WRITE, "IBV_WR_RDMA_WRITE"), (WR_RDMA_READ, "IBV_WR_RDMA_READ"),
            (WR_ATOMIC_CMP_AND_SWP, "IBV_WR_ATOMIC_CMP_AND_SWP"), (WR_ATOMIC_FETCH_AND_ADD, "IBV_WR_ATOMIC_FETCH_AND_ADD"),
            (ACCESS_PLAIN, "IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ"),
            (ACCESS_REMOTE_ATOMIC, "IBV_ACCESS_REMOTE_ATOMIC"),
            (MASK_TO_INIT, "IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS"),
            (MASK_TO_RTR, "IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN
                | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER"),
            (MASK_TO_RTS, "IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY
                | IBV_QP_MAX_QP_RD_ATOMIC"),
            (PS_TCP, "RDMA_PS_TCP"), (EVENT_ADDR_RESOLVED, "RDMA_CM_EVENT_ADDR_RESOLVED"),
            (EVENT_ROUTE_RESOLVED, "RDMA_CM_EVENT_ROUTE_RESOLVED"), (EVENT_CONNECT_REQUEST, "RDMA_CM_EVENT_CONNECT_REQUEST"),
            (EVENT_ESTABLISHED, "RDMA_CM_EVENT_ESTABLISHED"),
        ];
        claims.extend(constants.map(|(ours, theirs)| format!("({theirs}) == {ours}")));
        let checks: String = claims.iter().map(|claim| format!("_Static_assert({claim}, \"\");\n")).collect();
        compile(&Scratch::default(), &format!("#include <rdma/rdma_cma.h>\n#include <stddef.h>\n{checks}"), "-c");
    }
}
