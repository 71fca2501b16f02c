/* Adapters whose QP0 and QP1 lead to the bridge. Load this only in a guest. */
#ifndef MODULE_H
#define MODULE_H

#include <rdma/ib_verbs.h>

#include "../message.h"

struct queue_pair;

struct adapter {
	struct ib_device ib;
	u8 number;
	bool is_registered;
	/* Set on removal, which ends every wait for the bridge. */
	bool is_gone;
	/* Guards what follows, and the receive queues. */
	spinlock_t lock;
	struct device_state state;
	struct queue_pair *queue_pairs[MAX_PORTS][2];
};

static inline struct adapter *adapter_of(struct ib_device *ib)
{
	return container_of(ib, struct adapter, ib);
}

/* adapter.c. Only the stream's one writer calls these. */
int adapters_start(void);
struct adapter *adapter_find(u8 number);
int adapter_update(u8 number, const struct device_state *state);
int adapter_remove(u8 number);
int adapters_sync(u32 serial);

/* queues.c */
extern const struct ib_device_ops queue_ops;
void queues_receive(struct adapter *adapter, const struct whole_message *message);

/* calls.c */
extern const struct ib_device_ops call_ops;
void calls_answer(const struct whole_message *answer);
void calls_wake(void);

/* stream.c. It never sleeps, and returns false if there is no room. */
bool stream_send(struct message head, const struct kvec *parts, int count);

#endif
