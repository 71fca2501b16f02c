/* Inserting and removing the guest's adapters, and keeping their state current. */
#include <endian.h>
#include <string.h>

#include "bridge.h"

struct adapter adapters[MAX_ADAPTERS];

static const char *const KINDS[] = {
	[PLAIN] = "plain", [VIRTUAL_FUNCTION] = "virtual-function", [NO_QP0] = "no-qp0", [SPLIT] = "split",
};

#define each_inserted(adapter) \
	for (struct adapter *adapter = adapters; adapter < adapters + MAX_ADAPTERS; adapter++) \
		if (adapter->is_inserted)

static void send_state(const struct adapter *adapter)
{
	int number = adapter - adapters;
	struct message head = { .kind = MESSAGE_STATE, .device = 2 * number };
	struct device_state state = adapter->state;

	state.has_qp0 = adapter->kind == PLAIN || adapter->kind == VIRTUAL_FUNCTION;
	for (int index = 0; adapter->kind != PLAIN && index < state.port_count; index++)
		state.ports[index].capabilities |= NO_SMI;
	tell_guest(head, &state, sizeof(state));

	if (adapter->kind == SPLIT) {
		state = adapter->state;
		state.has_qp0 = true;
		snprintf(state.name, sizeof(state.name), "smi%d", number);
		head.device++;
		tell_guest(head, &state, sizeof(state));
	}
}

void adapter_refresh(struct adapter *adapter)
{
	struct device_state old;

	memcpy(&old, &adapter->state, sizeof(old));
	read_node(&adapter->links[0], &adapter->state);
	for (int index = 0; index < adapter->state.port_count; index++)
		read_port(&adapter->links[index], &adapter->state.ports[index]);
	if (memcmp(&old, &adapter->state, sizeof(old)))
		send_state(adapter);
}

void adapters_refresh(void)
{
	each_inserted(adapter)
		adapter_refresh(adapter);
}

static struct adapter *find(const char *name)
{
	each_inserted(adapter)
		if (!strcmp(adapter->state.name, name))
			return adapter;
	return NULL;
}

static const char *connect_ports(struct adapter *adapter, const char *node)
{
	const char *problem;
	struct link first;

	if (strlen(node) > MAX_NODE_NAME)
		return "the node's name is too long; give its GUID";
	if ((problem = link_open(&first, node, 0)))
		return problem;
	read_node(&first, &adapter->state);
	link_close(&first);
	if (adapter->state.port_count > MAX_PORTS)
		return "an adapter in the guest has at most 8 ports";
	for (int index = 0; index < adapter->state.port_count; index++) {
		if ((problem = link_open(&adapter->links[index], node, index + 1))) {
			while (index--)
				link_close(&adapter->links[index]);
			return problem;
		}
	}
	return NULL;
}

static const char *check_name(const char *name)
{
	static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

	/* libibumad cuts longer ones. */
	if (strlen(name) > 18 || name[strspn(name, LETTERS)])
		return "a device's name has up to 18 letters, digits, _ and -";
	if (!strncmp(name, "smi", 3))
		return "names that begin with smi are kept for SMI devices";
	return find(name) ? "there is a device of that name already" : NULL;
}

const char *adapter_insert(const char *kind, const char *name, const char *node)
{
	struct adapter new = { .is_inserted = true }, *place = adapters;
	const char *problem = check_name(name);

	while (strcmp(KINDS[new.kind], kind))
		if (++new.kind > SPLIT)
			return "the kinds of adapter are plain, virtual-function, no-qp0 and split";
	while (place->is_inserted)
		if (++place == adapters + MAX_ADAPTERS)
			return "a guest has at most 16 adapters";
	if (problem || (problem = connect_ports(&new, node)))
		return problem;

	strcpy(new.state.name, name);
	/* Programs tell Omni-Path by the name of its driver. */
	for (int number = 0; !*new.state.name || find(new.state.name); number++)
		sprintf(new.state.name, "%s%d", new.state.is_omni_path ? "hfi1_" : "sim", number);
	*place = new;
	/* Its ports are blank so far, so this sends it. */
	adapter_refresh(place);
	return NULL;
}

static void take_out(struct adapter *adapter)
{
	struct message head = { .kind = MESSAGE_REMOVE, .device = 2 * (adapter - adapters) };

	tell_guest(head, NULL, 0);
	head.device++;
	if (adapter->kind == SPLIT)
		tell_guest(head, NULL, 0);
	for (int index = 0; index < adapter->state.port_count; index++)
		link_close(&adapter->links[index]);
	adapter->is_inserted = false;
}

const char *adapter_remove(const char *name)
{
	bool has_removed = false;

	each_inserted(adapter) {
		if (!*name || !strcmp(adapter->state.name, name)) {
			take_out(adapter);
			has_removed = true;
		}
	}
	return has_removed ? NULL : "there is no such adapter; `simctl adapters` lists them";
}

void adapters_list(FILE *out)
{
	each_inserted(adapter) {
		fprintf(out, "%s %s 0x%016llx ", adapter->state.name, KINDS[adapter->kind],
			(unsigned long long)be64toh(adapter->state.guid));
		for (size_t index = 0; index < sizeof(adapter->state.description); index++) {
			char letter = adapter->state.description[index];

			if (!letter)
				break;
			fputc(letter >= ' ' && letter <= '~' ? letter : '?', out);
		}
		fputc('\n', out);
	}
}
