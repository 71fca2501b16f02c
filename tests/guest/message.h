/* What the bridge on the host and the module in the guest say to each other, over one byte stream.
 * Both are x86-64, so numbers are in that order unless their type says otherwise. */
#ifndef MESSAGE_H
#define MESSAGE_H

#include <linux/types.h>

#define MAX_DEVICES 32
#define MAX_PORTS 8
#define P_KEYS 32
#define IB_MAD_BYTES 256
#define MAX_MAD_BYTES 2048

enum message_kind {
	/* Either way. */
	MESSAGE_MAD,
	/* To the guest, which sends it back once all that came before has taken effect. */
	MESSAGE_SYNC,

	/* To the guest. A state for a device that is not there inserts it. */
	MESSAGE_STATE,
	MESSAGE_REMOVE,
	MESSAGE_ANSWER,

	/* Calls: what a driver asks of its firmware. Each waits for the answer with its serial. */
	MESSAGE_LOCAL_SMP,
	MESSAGE_COUNTERS,
	MESSAGE_MANAGER_STARTS,
	MESSAGE_MANAGER_STOPS,
};

enum result {
	RESULT_DONE,
	RESULT_FAILED,
	/* The SMP is for the subnet manager on this port. */
	RESULT_PASS_ON,
};

struct message {
	__u8 kind, device, port, result;
	__u32 serial;
	/* The addresses of a MAD. */
	__u32 remote_qp;
	__u16 remote_lid, p_key_index;
	__u8 local_qp, path_bits;
	/* Of what follows: a MAD or a device_state. */
	__u16 length;
};

struct port_state {
	__be64 prefix, guid;
	__u32 capabilities;
	__u16 capabilities2, lid, sm_lid, speed, p_key_violations, q_key_violations;
	__u8 state, physical_state, lmc, sm_sl, width, mtu, max_mtu, max_vls, subnet_timeout;
	__u16 p_keys[P_KEYS];
};

struct device_state {
	char name[32], description[64];
	__be64 guid, system_guid;
	__u32 vendor_id, device_id, revision;
	__u8 port_count, is_omni_path, has_qp0;
	struct port_state ports[MAX_PORTS];
};

/* A message with room for what follows it. */
struct whole_message {
	struct message head;
	__u8 body[MAX_MAD_BYTES];
};

#endif
