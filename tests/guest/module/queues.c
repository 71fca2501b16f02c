/* As much of the verbs as the kernel's MAD layer uses: QP0, QP1 and their completion queue. */
#include <linux/kfifo.h>

#include "module.h"

/* Each receive buffer begins with room for a GRH, which is counted even if there is none. */
#define GRH_BYTES sizeof(struct ib_grh)

struct completion_queue {
	struct ib_cq ib;
	spinlock_t lock;
	bool is_armed;
	DECLARE_KFIFO_PTR(entries, struct ib_wc);
};

struct buffer {
	struct ib_cqe *cqe;
	u8 *bytes;
	u32 size;
};

struct queue_pair {
	struct ib_qp ib;
	DECLARE_KFIFO_PTR(buffers, struct buffer);
};

struct address {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

struct domain {
	struct ib_pd ib;
};

static DECLARE_WAIT_QUEUE_HEAD(buffer_posted);

#define completion_queue_of(cq) container_of(cq, struct completion_queue, ib)
#define queue_pair_of(qp) container_of(qp, struct queue_pair, ib)
#define address_of(ah) container_of(ah, struct address, ib)

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	struct completion_queue *queue = completion_queue_of(ib);

	if (udata)
		return -EOPNOTSUPP;
	spin_lock_init(&queue->lock);
	ib->cqe = attr->cqe;
	return kfifo_alloc(&queue->entries, attr->cqe, GFP_KERNEL);
}

static int destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	kfifo_free(&completion_queue_of(ib)->entries);
	return 0;
}

static int poll_cq(struct ib_cq *ib, int most, struct ib_wc *entries)
{
	struct completion_queue *queue = completion_queue_of(ib);

	return kfifo_out_spinlocked(&queue->entries, entries, most, &queue->lock);
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags how)
{
	struct completion_queue *queue = completion_queue_of(ib);
	unsigned long flags;
	bool has_missed;

	spin_lock_irqsave(&queue->lock, flags);
	queue->is_armed = true;
	has_missed = !kfifo_is_empty(&queue->entries);
	spin_unlock_irqrestore(&queue->lock, flags);
	return has_missed && (how & IB_CQ_REPORT_MISSED_EVENTS);
}

static void complete_work(struct ib_cq *ib, struct ib_wc entry)
{
	struct completion_queue *queue = completion_queue_of(ib);
	unsigned long flags;
	bool was_armed;

	spin_lock_irqsave(&queue->lock, flags);
	/* The MAD layer makes it as large as all of its work queues. */
	WARN_ON_ONCE(!kfifo_put(&queue->entries, entry));
	was_armed = queue->is_armed;
	queue->is_armed = false;
	spin_unlock_irqrestore(&queue->lock, flags);
	if (was_armed)
		ib->comp_handler(ib, ib->cq_context);
}

static void set_queue_pair(struct ib_qp *ib, struct queue_pair *pair)
{
	struct adapter *adapter = adapter_of(ib->device);

	spin_lock_irq(&adapter->lock);
	adapter->queue_pairs[ib->port - 1][ib->qp_num] = pair;
	spin_unlock_irq(&adapter->lock);
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct queue_pair *pair = queue_pair_of(ib);

	if (udata || (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI))
		return -EOPNOTSUPP;
	if (kfifo_alloc(&pair->buffers, attr->cap.max_recv_wr, GFP_KERNEL))
		return -ENOMEM;
	ib->qp_num = attr->qp_type == IB_QPT_GSI;
	set_queue_pair(ib, pair);
	return 0;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	set_queue_pair(ib, NULL);
	kfifo_free(&queue_pair_of(ib)->buffers);
	return 0;
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *work, const struct ib_send_wr **bad)
{
	struct adapter *adapter = adapter_of(ib->device);

	for (; work; work = work->next) {
		struct message head = {
			.kind = MESSAGE_MAD,
			.device = adapter->number,
			.port = ib->port,
			.local_qp = ib->qp_num,
			.remote_qp = ud_wr(work)->remote_qpn,
			.remote_lid = rdma_ah_get_dlid(&address_of(ud_wr(work)->ah)->attr),
		};
		struct kvec parts[2];

		if (work->num_sge > ARRAY_SIZE(parts)) {
			*bad = work;
			return -EINVAL;
		}
		for (int index = 0; index < work->num_sge; index++) {
			parts[index].iov_base = (void *)(uintptr_t)work->sg_list[index].addr;
			parts[index].iov_len = work->sg_list[index].length;
		}
		/* A datagram that is lost completes like any other. */
		if (!READ_ONCE(adapter->is_gone))
			stream_send(head, parts, work->num_sge);
		complete_work(ib->send_cq, (struct ib_wc){
			.wr_cqe = work->wr_cqe, .opcode = IB_WC_SEND, .qp = ib, .port_num = ib->port });
	}
	return 0;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *work, const struct ib_recv_wr **bad)
{
	for (; work; work = work->next) {
		struct buffer buffer = {
			work->wr_cqe, (u8 *)(uintptr_t)work->sg_list->addr, work->sg_list->length };

		if (!kfifo_in_spinlocked(&queue_pair_of(ib)->buffers, &buffer, 1,
					 &adapter_of(ib->device)->lock)) {
			*bad = work;
			return -ENOMEM;
		}
	}
	wake_up(&buffer_posted);
	return 0;
}

/* Returns false if the MAD has to wait for a buffer. */
static bool try_receive(struct adapter *adapter, const struct whole_message *message)
{
	const struct message *head = &message->head;
	struct queue_pair *pair;
	struct buffer buffer;
	bool has_buffer;

	spin_lock_irq(&adapter->lock);
	pair = adapter->queue_pairs[head->port - 1][head->local_qp];
	has_buffer = pair && kfifo_get(&pair->buffers, &buffer);
	if (has_buffer) {
		u32 length = min_t(u32, head->length, buffer.size - GRH_BYTES);

		memcpy_and_pad(buffer.bytes + GRH_BYTES, buffer.size - GRH_BYTES, message->body, length, 0);
		complete_work(pair->ib.recv_cq, (struct ib_wc){
			.wr_cqe = buffer.cqe,
			.opcode = IB_WC_RECV,
			.byte_len = GRH_BYTES + length,
			.qp = &pair->ib,
			.src_qp = head->remote_qp,
			.slid = head->remote_lid,
			.pkey_index = head->p_key_index,
			.dlid_path_bits = head->path_bits,
			.port_num = head->port,
		});
	}
	spin_unlock_irq(&adapter->lock);
	return has_buffer || !pair;
}

void queues_receive(struct adapter *adapter, const struct whole_message *message)
{
	const struct message *head = &message->head;

	if (!adapter || !rdma_is_port_valid(&adapter->ib, head->port) || head->local_qp > 1)
		return;
	/* An emulated processor is far slower than the fabric, so a burst waits and is not dropped. */
	wait_event_timeout(buffer_posted, try_receive(adapter, message), HZ);
}

static int create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	address_of(ib)->attr = *init->ah_attr;
	/* That reference is the caller's. */
	address_of(ib)->attr.grh.sgid_attr = NULL;
	return 0;
}

/* The MAD layer needs this to match a LID-routed reply with its request. */
static int query_ah(struct ib_ah *ib, struct rdma_ah_attr *attr)
{
	*attr = address_of(ib)->attr;
	return 0;
}

/* The rest have nothing to do, but the kernel offers umad only on a device that has them all. */

static int destroy_ah(struct ib_ah *ib, u32 flags)
{
	return 0;
}

static int accept_domain(struct ib_pd *ib, struct ib_udata *udata)
{
	return 0;
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				 struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return -EOPNOTSUPP;
}

const struct ib_device_ops queue_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
	.post_send = post_send,
	.post_recv = post_recv,
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.alloc_pd = accept_domain,
	.dealloc_pd = accept_domain,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_cq, completion_queue, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, queue_pair, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, address, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, domain, ib),
};
