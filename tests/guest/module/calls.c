/* What a driver asks of its firmware, and waits for. Here the bridge answers. */
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>

#include "module.h"

/* The bridge reports a lost request at once, so only a fault's delay or a dead bridge takes long. */
#define PATIENCE (30 * HZ)

struct call {
	struct list_head link;
	u32 serial;
	bool is_answered;
	enum result result;
	struct kvec *reply;
};

static LIST_HEAD(calls);
static DEFINE_MUTEX(calls_lock);
static DECLARE_WAIT_QUEUE_HEAD(answered);
static u32 last_serial;

/* `reply` gives the room for the answer, and then its length. */
static enum result call_bridge(struct adapter *adapter, enum message_kind kind, u32 port,
			       struct kvec request, struct kvec *reply)
{
	struct call call = { .result = RESULT_FAILED, .reply = reply };
	struct message head = { .kind = kind, .device = adapter->number, .port = port };

	mutex_lock(&calls_lock);
	head.serial = call.serial = ++last_serial;
	list_add(&call.link, &calls);
	mutex_unlock(&calls_lock);

	if (!READ_ONCE(adapter->is_gone) && stream_send(head, &request, 1))
		wait_event_timeout(answered, READ_ONCE(call.is_answered) || READ_ONCE(adapter->is_gone),
				   PATIENCE);

	mutex_lock(&calls_lock);
	list_del(&call.link);
	mutex_unlock(&calls_lock);
	return call.result;
}

void calls_answer(const struct whole_message *answer)
{
	struct call *call;

	mutex_lock(&calls_lock);
	list_for_each_entry(call, &calls, link) {
		if (call->serial != answer->head.serial || call->is_answered)
			continue;
		if (call->reply) {
			call->reply->iov_len = min_t(size_t, call->reply->iov_len, answer->head.length);
			memcpy(call->reply->iov_base, answer->body, call->reply->iov_len);
		}
		call->result = answer->head.result;
		WRITE_ONCE(call->is_answered, true);
	}
	mutex_unlock(&calls_lock);
	calls_wake();
}

void calls_wake(void)
{
	wake_up_all(&answered);
}

static bool is_zero_hop_request(const struct ib_mad *mad)
{
	const struct ib_smp *smp = (const struct ib_smp *)mad;

	return smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && smp->hop_cnt == 0 &&
	       !ib_response_mad(&mad->mad_hdr);
}

/* The kernel offers this each MAD that arrives too, but the simulated agents have seen those. */
static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *arrival,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_p_key_index)
{
	struct adapter *adapter = adapter_of(ib);
	struct kvec request = { (void *)in, IB_MAD_BYTES }, reply = { out, *out_size };
	/* Only sysfs asks with no work completion. */
	enum message_kind kind = arrival ? MESSAGE_LOCAL_SMP : MESSAGE_COUNTERS;

	if (arrival) {
		*out_p_key_index = arrival->pkey_index;
		if (!is_zero_hop_request(in))
			return IB_MAD_RESULT_SUCCESS;
		if (adapter->state.is_omni_path && in->mad_hdr.base_version == OPA_MGMT_BASE_VERSION)
			request.iov_len = arrival->byte_len - sizeof(struct ib_grh);
	}
	switch (call_bridge(adapter, kind, port, request, &reply)) {
	case RESULT_DONE:
		out->mad_hdr.tid = in->mad_hdr.tid;
		*out_size = reply.iov_len;
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	case RESULT_PASS_ON:
		return IB_MAD_RESULT_SUCCESS;
	default:
		return IB_MAD_RESULT_FAILURE;
	}
}

/* Opening and closing issmN come here. The simulated port keeps its other capability bits. */
static int modify_port(struct ib_device *ib, u32 port, int mask, struct ib_port_modify *change)
{
	bool starts = change->set_port_cap_mask & IB_PORT_SM;
	enum message_kind kind = starts ? MESSAGE_MANAGER_STARTS : MESSAGE_MANAGER_STOPS;

	if (!starts && !(change->clr_port_cap_mask & IB_PORT_SM))
		return 0;
	return call_bridge(adapter_of(ib), kind, port, (struct kvec){}, NULL) == RESULT_DONE ? 0 : -EIO;
}

const struct ib_device_ops call_ops = {
	.process_mad = process_mad,
	.modify_port = modify_port,
};
