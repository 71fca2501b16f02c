/* What a driver knows of its node and ports, from NodeInfo and PortInfo. This takes no SMP, so
 * neither an M_Key nor a fault is in the way. */
#include <string.h>

#include "bridge.h"

static void ask(const struct link *link, enum request request, void *answer)
{
	memset(answer, 0, CONTROL_BYTES);
	if (!link_ask(link, request, answer))
		fail("the simulator refuses request %d of the bridge", request);
}

void read_node(const struct link *link, struct device_state *state)
{
	uint8_t info[CONTROL_BYTES];

	ask(link, ASK_DESCRIPTION, state->description);
	ask(link, ASK_NODE_INFO, info);
	state->is_omni_path = info[0] == 0x80;
	state->port_count = info[3];
	memcpy(&state->system_guid, info + 4, 8);
	memcpy(&state->guid, info + 12, 8);
	state->device_id = get_big_endian(info + 30, 2);
	state->revision = get_big_endian(info + 32, 4);
	state->vendor_id = get_big_endian(info + 37, 3);
}

/* The kernel's bits are PortInfo's, with the extended speeds above the others. It knows no XDR,
 * and such a port has NDR in this field. */
static uint16_t speed(const uint8_t *port_info)
{
	uint8_t extended = port_info[62] >> 4;

	return extended ? extended << 4 : port_info[35] >> 4;
}

void read_port(const struct link *link, struct port_state *port)
{
	uint8_t info[CONTROL_BYTES];

	ask(link, ASK_NODE_INFO, info);
	memcpy(&port->guid, info + 20, 8);

	ask(link, ASK_PORT_INFO, info);
	memcpy(&port->prefix, info + 8, 8);
	port->lid = get_big_endian(info + 16, 2);
	port->sm_lid = get_big_endian(info + 18, 2);
	port->capabilities = get_big_endian(info + 20, 4);
	port->width = info[31];
	port->state = info[32] & 15;
	port->physical_state = info[33] >> 4;
	port->lmc = info[34] & 7;
	port->speed = speed(info);
	/* The verbs know no MTU above 4,096, which is code 5. */
	port->mtu = info[36] >> 4 < 5 ? info[36] >> 4 : 5;
	port->sm_sl = info[36] & 15;
	port->max_vls = info[37] >> 4;
	port->max_mtu = info[41] & 15;
	port->p_key_violations = get_big_endian(info + 46, 2);
	port->q_key_violations = get_big_endian(info + 48, 2);
	port->subnet_timeout = info[51] & 31;
	port->capabilities2 = get_big_endian(info + 60, 2);

	ask(link, ASK_P_KEYS, info);
	for (int index = 0; index < P_KEYS; index++)
		port->p_keys[index] = get_big_endian(info + 2 * index, 2);
}
