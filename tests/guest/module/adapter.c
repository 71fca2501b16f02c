/* Adapters come and go, and answer queries from the state that the bridge last sent. */
#include <linux/module.h>

#include "module.h"

static struct adapter *adapters[MAX_DEVICES];

/* Registering asks the bridge for counters, so it must not hold up the stream that brings the
 * answer. Jobs run in order, which also keeps a device's events between its coming and going. */
static struct workqueue_struct *jobs;
static bool has_failed;

struct job {
	struct work_struct work;
	struct adapter *adapter;
	/* A port and its events as bits, or the serial of a sync. */
	u32 number;
	unsigned long events;
};

static struct port_state port_of(struct ib_device *ib, u32 number)
{
	struct adapter *adapter = adapter_of(ib);
	struct port_state port;
	unsigned long flags;

	spin_lock_irqsave(&adapter->lock, flags);
	port = adapter->state.ports[number - 1];
	spin_unlock_irqrestore(&adapter->lock, flags);
	return port;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	const struct device_state *state = &adapter_of(ib)->state;

	*attr = (struct ib_device_attr){
		.sys_image_guid = state->system_guid,
		.vendor_id = state->vendor_id,
		.vendor_part_id = state->device_id,
		.hw_ver = state->revision,
		.device_cap_flags = IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_PORT_ACTIVE_EVENT,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_pkeys = P_KEYS,
	};
	return 0;
}

static int query_port(struct ib_device *ib, u32 number, struct ib_port_attr *attr)
{
	struct port_state port = port_of(ib, number);

	*attr = (struct ib_port_attr){
		.subnet_prefix = be64_to_cpu(port.prefix),
		.state = port.state,
		.phys_state = port.physical_state,
		.max_mtu = port.max_mtu,
		.active_mtu = port.mtu,
		.gid_tbl_len = 1,
		.pkey_tbl_len = P_KEYS,
		.port_cap_flags = port.capabilities,
		.port_cap_flags2 = port.capabilities2,
		.bad_pkey_cntr = port.p_key_violations,
		.qkey_viol_cntr = port.q_key_violations,
		.lid = port.lid,
		.lmc = port.lmc,
		.sm_lid = port.sm_lid,
		.sm_sl = port.sm_sl,
		.max_vl_num = port.max_vls,
		.subnet_timeout = port.subnet_timeout,
		.active_width = port.width,
		.active_speed = port.speed,
	};
	return 0;
}

static int query_gid(struct ib_device *ib, u32 number, int index, union ib_gid *gid)
{
	struct port_state port = port_of(ib, number);

	gid->global.subnet_prefix = port.prefix;
	gid->global.interface_id = port.guid;
	return index == 0 ? 0 : -EINVAL;
}

static int query_pkey(struct ib_device *ib, u32 number, u16 index, u16 *key)
{
	if (index >= P_KEYS)
		return -EINVAL;
	*key = port_of(ib, number).p_keys[index];
	return 0;
}

static int get_port_immutable(struct ib_device *ib, u32 number, struct ib_port_immutable *port)
{
	const struct device_state *state = &adapter_of(ib)->state;

	port->pkey_tbl_len = P_KEYS;
	port->gid_tbl_len = 1;
	port->max_mad_size = state->is_omni_path ? MAX_MAD_BYTES : IB_MAD_BYTES;
	port->core_cap_flags = state->is_omni_path ? RDMA_CORE_PORT_INTEL_OPA | RDMA_CORE_CAP_OPA_AH
						   : RDMA_CORE_PORT_IBA_IB;
	if (!state->has_qp0)
		port->core_cap_flags &= ~RDMA_CORE_CAP_IB_SMI;
	return 0;
}

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void forget_ucontext(struct ib_ucontext *context)
{
}

struct context {
	struct ib_ucontext ib;
};

static const struct ib_device_ops adapter_ops = {
	.owner = THIS_MODULE,
	/* Omni-Path's tools open the device through libibverbs, which needs a provider. That of
	 * hfi1 asks nothing more of a driver, so it serves InfiniBand adapters too. */
	.driver_id = RDMA_DRIVER_HFI1,
	.uverbs_abi_ver = 2,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = forget_ucontext,
	/* Without this, a removal waits for every program that has the device open. */
	.disassociate_ucontext = forget_ucontext,
	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.get_port_immutable = get_port_immutable,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, context, ib),
};

static int queue_job(work_func_t run, struct adapter *adapter, u32 number, unsigned long events)
{
	struct job *job = kmalloc(sizeof(*job), GFP_KERNEL);

	if (!job)
		return -ENOMEM;
	*job = (struct job){ .adapter = adapter, .number = number, .events = events };
	INIT_WORK(&job->work, run);
	queue_work(jobs, &job->work);
	return 0;
}

static struct job take_job(struct work_struct *work)
{
	struct job *queued = container_of(work, struct job, work), job = *queued;

	kfree(queued);
	return job;
}

static void register_adapter(struct work_struct *work)
{
	struct adapter *adapter = take_job(work).adapter;
	/* With no DMA device, the address of each buffer is a pointer. */
	int error = ib_register_device(&adapter->ib, adapter->state.name, NULL);

	adapter->is_registered = !error;
	if (error) {
		pr_err("cannot register %s: error %d\n", adapter->state.name, error);
		has_failed = true;
	}
}

static void unregister_adapter(struct work_struct *work)
{
	struct adapter *adapter = take_job(work).adapter;

	if (adapter->is_registered)
		ib_unregister_device(&adapter->ib);
	ib_dealloc_device(&adapter->ib);
}

static void dispatch_events(struct work_struct *work)
{
	struct job job = take_job(work);
	struct ib_event event = { .device = &job.adapter->ib, .element.port_num = job.number };
	unsigned int kind;

	if (!job.adapter->is_registered)
		return;
	for_each_set_bit(kind, &job.events, BITS_PER_LONG) {
		event.event = kind;
		ib_dispatch_event(&event);
	}
	/* The kernel refreshes its cache of GIDs and P_Keys there. */
	flush_workqueue(ib_wq);
}

static void answer_sync(struct work_struct *work)
{
	struct message sync = { .kind = MESSAGE_SYNC, .serial = take_job(work).number };

	sync.result = has_failed ? RESULT_FAILED : RESULT_DONE;
	has_failed = false;
	while (!stream_send(sync, NULL, 0))
		schedule_timeout_uninterruptible(1);
}

static unsigned long events_between(const struct port_state *old, const struct port_state *new)
{
	unsigned long events = 0;

	if ((old->state == IB_PORT_ACTIVE) != (new->state == IB_PORT_ACTIVE))
		events |= BIT(new->state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	if (old->lid != new->lid || old->lmc != new->lmc)
		events |= BIT(IB_EVENT_LID_CHANGE);
	if (old->sm_lid != new->sm_lid || old->sm_sl != new->sm_sl)
		events |= BIT(IB_EVENT_SM_CHANGE);
	if (old->prefix != new->prefix)
		events |= BIT(IB_EVENT_GID_CHANGE);
	if (memcmp(old->p_keys, new->p_keys, sizeof(old->p_keys)))
		events |= BIT(IB_EVENT_PKEY_CHANGE);
	return events;
}

static int insert(u8 number, const struct device_state *state)
{
	struct adapter *adapter = ib_alloc_device(adapter, ib);

	if (!adapter)
		return -ENOMEM;
	spin_lock_init(&adapter->lock);
	adapter->number = number;
	adapter->state = *state;
	adapter->ib.node_type = RDMA_NODE_IB_CA;
	adapter->ib.node_guid = state->guid;
	adapter->ib.phys_port_cnt = state->port_count;
	adapter->ib.num_comp_vectors = 1;
	memcpy(adapter->ib.node_desc, state->description, sizeof(state->description));
	ib_set_device_ops(&adapter->ib, &adapter_ops);
	ib_set_device_ops(&adapter->ib, &queue_ops);
	ib_set_device_ops(&adapter->ib, &call_ops);
	adapters[number] = adapter;
	return queue_job(register_adapter, adapter, 0, 0);
}

struct adapter *adapter_find(u8 number)
{
	return number < MAX_DEVICES ? adapters[number] : NULL;
}

int adapter_update(u8 number, const struct device_state *state)
{
	struct adapter *adapter = adapter_find(number);
	int error = 0;

	if (number >= MAX_DEVICES || !state->port_count || state->port_count > MAX_PORTS)
		return -EINVAL;
	if (!adapter)
		return insert(number, state);
	memcpy(adapter->ib.node_desc, state->description, sizeof(state->description));
	for (int index = 0; index < adapter->state.port_count && !error; index++) {
		unsigned long events = events_between(&adapter->state.ports[index], &state->ports[index]);

		spin_lock_irq(&adapter->lock);
		adapter->state.ports[index] = state->ports[index];
		spin_unlock_irq(&adapter->lock);
		if (events)
			error = queue_job(dispatch_events, adapter, index + 1, events);
	}
	return error;
}

int adapter_remove(u8 number)
{
	struct adapter *adapter = adapter_find(number);

	if (!adapter)
		return -EINVAL;
	adapters[number] = NULL;
	WRITE_ONCE(adapter->is_gone, true);
	calls_wake();
	return queue_job(unregister_adapter, adapter, 0, 0);
}

int adapters_sync(u32 serial)
{
	return queue_job(answer_sync, NULL, serial, 0);
}

int adapters_start(void)
{
	jobs = alloc_ordered_workqueue(KBUILD_MODNAME, 0);
	return jobs ? 0 : -ENOMEM;
}
