/* MADs on their way between the guest and the simulator. */
#include <endian.h>
#include <string.h>
#include <sys/socket.h>

#include "bridge.h"

/* Places in a MAD. */
enum {
	BASE_VERSION = 0, CLASS = 1, STATUS = 4, HOP_POINTER = 6,
	TRANSACTION = 8, ATTRIBUTE = 16, HEADER_BYTES = 24, DR_SLID = 32,
};
enum { SUBNET = 0x01, PERFORMANCE = 0x04, SUBNET_DIRECTED = 0x81 };
enum { SM_INFO = 0x20, PERMISSIVE = 0xffff, RETURNING = 0x80 };

/* The upper half of the transaction id of a call. The kernel's own stay below 2^24. */
#define CALL 0xffffffffu
#define ENVELOPE_BYTES offsetof(struct frame, mad)

struct input guest_messages;
int guest_inbox;

void tell_guest(struct message head, const void *body, size_t length)
{
	struct whole_message message;

	message.head = head;
	message.head.length = length;
	if (length)
		memcpy(message.body, body, length);
	write_all(guest_inbox, &message, sizeof(head) + length);
}

static void answer(uint32_t serial, enum result result, const uint8_t *mad, size_t length)
{
	tell_guest((struct message){ .kind = MESSAGE_ANSWER, .serial = serial, .result = result }, mad, length);
}

static bool is_smp(const uint8_t *mad)
{
	return mad[CLASS] == SUBNET || mad[CLASS] == SUBNET_DIRECTED;
}

/* The kernel has taken a directed route's first step, which the simulated adapter will take again. */
static void undo_first_step(uint8_t *mad)
{
	size_t lid_bytes = mad[BASE_VERSION] == 0x80 ? 4 : 2;
	bool is_returning = mad[STATUS] & RETURNING;
	const uint8_t *own_end = mad + DR_SLID + (is_returning ? lid_bytes : 0);

	if (mad[CLASS] == SUBNET_DIRECTED && !memcmp(own_end, "\xff\xff\xff\xff", lid_bytes))
		mad[HOP_POINTER] += is_returning ? 1 : -1;
}

static void send_mad(const struct link *link, const struct whole_message *message)
{
	const struct message *head = &message->head;
	struct frame frame = {
		.destination = htobe16(head->kind == MESSAGE_MAD ? head->remote_lid : PERMISSIVE),
		.destination_qp = htobe32(head->remote_qp),
		.source_qp = htobe32(head->local_qp),
		.is_local = htobe32(head->kind == MESSAGE_COUNTERS),
		.length = htobe64(head->length),
	};

	memcpy(frame.mad, message->body, head->length);
	undo_first_step(frame.mad);
	if (head->kind != MESSAGE_MAD) {
		uint64_t transaction = htobe64((uint64_t)CALL << 32 | head->serial);

		memcpy(frame.mad + TRANSACTION, &transaction, sizeof(transaction));
	}
	write_all(link->data, &frame, ENVELOPE_BYTES + head->length);
}

static void set_manager(struct adapter *adapter, const struct message *head)
{
	bool starts = head->kind == MESSAGE_MANAGER_STARTS;
	uint8_t data[CONTROL_BYTES] = { starts };
	bool is_done = link_ask(&adapter->links[head->port - 1], ASK_SET_MANAGER, data);

	if (is_done)
		adapter->has_manager[head->port - 1] = starts;
	adapter_refresh(adapter);
	answer(head->serial, is_done ? RESULT_DONE : RESULT_FAILED, NULL, 0);
}

static void obey(const struct whole_message *message)
{
	const struct message *head = &message->head;
	struct adapter *adapter = &adapters[head->device / 2 % MAX_ADAPTERS];
	unsigned index = head->port - 1;

	if (head->kind == MESSAGE_SYNC) {
		finish_command(head->serial, head->result);
	} else if (!adapter->is_inserted || index >= adapter->state.port_count) {
		/* It was under way when the adapter was removed. */
	} else if (head->kind == MESSAGE_MANAGER_STARTS || head->kind == MESSAGE_MANAGER_STOPS) {
		set_manager(adapter, head);
	} else if (adapter->kind == VIRTUAL_FUNCTION && is_smp(message->body)) {
		/* Its driver refuses a local SMP, and no other gets out. */
		if (head->kind == MESSAGE_LOCAL_SMP)
			answer(head->serial, RESULT_FAILED, NULL, 0);
	} else if (head->kind == MESSAGE_LOCAL_SMP && adapter->has_manager[index] &&
		   get_big_endian(message->body + ATTRIBUTE, 2) == SM_INFO) {
		answer(head->serial, RESULT_PASS_ON, NULL, 0);
	} else {
		send_mad(&adapter->links[index], message);
	}
}

void serve_guest(void)
{
	struct whole_message message;
	size_t done = 0;

	input_read(&guest_messages);
	while (guest_messages.length - done >= sizeof(message.head)) {
		memcpy(&message.head, guest_messages.bytes + done, sizeof(message.head));
		size_t size = sizeof(message.head) + message.head.length;
		if (size > sizeof(message))
			fail("the guest sent the bridge a message of %zu bytes", size);
		if (guest_messages.length - done < size)
			break;
		memcpy(&message, guest_messages.bytes + done, size);
		done += size;
		obey(&message);
	}
	input_drop(&guest_messages, done);
}

static void answer_call(struct adapter *adapter, const struct frame *frame, size_t length)
{
	const uint8_t *mad = frame->mad;
	/* sysfs would show the zeros of a refusal as counters. */
	bool has_failed = frame->status || (mad[CLASS] == PERFORMANCE && get_big_endian(mad + STATUS, 2));

	/* A reply does not say whether it answers a Set, whose effect must show in sysfs at once. */
	if (is_smp(mad))
		adapter_refresh(adapter);
	answer(get_big_endian(mad + TRANSACTION + 4, 4), has_failed ? RESULT_FAILED : RESULT_DONE, mad, length);
}

/* The simulator carries no P_Keys, so all comes in the management partition. */
static uint16_t management_key(const struct port_state *port)
{
	uint16_t limited = 0;

	for (int index = 0; index < P_KEYS; index++) {
		if (port->p_keys[index] == 0xffff)
			return index;
		if (port->p_keys[index] == 0x7fff)
			limited = index;
	}
	return limited;
}

static void pass_to_guest(const struct adapter *adapter, unsigned port, const struct frame *frame, size_t length)
{
	const struct port_state *state = &adapter->state.ports[port - 1];
	uint16_t destination = be16toh(frame->destination);
	struct message head = {
		.kind = MESSAGE_MAD,
		.device = 2 * (adapter - adapters) + (adapter->kind == SPLIT && is_smp(frame->mad)),
		.port = port,
		.local_qp = !is_smp(frame->mad),
		.remote_qp = be32toh(frame->source_qp),
		.remote_lid = be16toh(frame->source),
		.p_key_index = management_key(state),
		.path_bits = destination == PERMISSIVE ? 0 : destination & ((1 << state->lmc) - 1),
	};

	tell_guest(head, frame->mad, length);
}

void serve_link(struct adapter *adapter, unsigned port)
{
	struct frame frame;
	ssize_t size;

	while ((size = recv(adapter->links[port - 1].data, &frame, sizeof(frame), MSG_DONTWAIT)) >= 0) {
		/* No adapter hands on less than a header. */
		if ((size_t)size < ENVELOPE_BYTES + HEADER_BYTES)
			continue;
		if (get_big_endian(frame.mad + TRANSACTION, 4) == CALL)
			answer_call(adapter, &frame, size - ENVELOPE_BYTES);
		/* A lost request comes back with a status. The kernel has timers of its own. */
		else if (!frame.status)
			pass_to_guest(adapter, port, &frame, size - ENVELOPE_BYTES);
	}
}
