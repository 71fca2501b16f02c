/* The bridge runs on the host, between the guest's module and `madcap sim serve`. */
#ifndef BRIDGE_H
#define BRIDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "../message.h"

/* Adapter N is the guest's device 2N, and its SMI device is 2N + 1. */
#define MAX_ADAPTERS (MAX_DEVICES / 2)

/* IsSMDisabled in a port's CapabilityMask. */
#define NO_SMI (1 << 10)

enum kind { PLAIN, VIRTUAL_FUNCTION, NO_QP0, SPLIT };

/* One port's connection to the simulator. */
struct link {
	int control, data;
	uint32_t slot;
};

struct adapter {
	bool is_inserted;
	enum kind kind;
	/* As the guest last got it. */
	struct device_state state;
	struct link links[MAX_PORTS];
	bool has_manager[MAX_PORTS];
};

extern struct adapter adapters[MAX_ADAPTERS];

/* Input that may stop in the middle of a line or a message. */
struct input {
	int fd;
	size_t length;
	char bytes[65536];
};

/* io.c */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void write_all(int fd, const void *bytes, size_t length);
/* Waits for more, and returns false at the end. */
bool input_read(struct input *input);
void input_drop(struct input *input, size_t length);
/* Takes a whole line, if there is one. It lasts until the next call. */
char *input_line(struct input *input);
uint64_t get_big_endian(const uint8_t *bytes, size_t length);

/* simulator.c */
enum request {
	ASK_DISCONNECT = 2,
	ASK_NODE_INFO = 7,
	ASK_PORT_INFO = 8,
	ASK_SET_MANAGER = 9,
	ASK_P_KEYS = 10,
	ASK_CONNECT_DRIVER = 0x100,
	ASK_DESCRIPTION = 0x101,
};

#define CONTROL_BYTES 64
#define MAX_NODE_NAME 56

/* The addresses and then the MAD. */
struct frame {
	__be16 destination, unused, source, unused2;
	__be32 destination_qp, source_qp, status, is_local;
	__be64 length;
	uint8_t mad[MAX_MAD_BYTES];
};

extern struct input simulator_output;
void simulator_start(char **command);
void simulator_tell(const char *line);
char *simulator_line(void);
/* Port 0 is the node's first with a cable. Returns NULL, or else why the simulator refuses. */
const char *link_open(struct link *link, const char *node, unsigned port);
void link_close(struct link *link);
bool link_ask(const struct link *link, enum request request, uint8_t data[CONTROL_BYTES]);

/* adapters.c. These return NULL, or else what is wrong. */
const char *adapter_insert(const char *kind, const char *name, const char *node);
const char *adapter_remove(const char *name);
void adapters_list(FILE *out);
/* Tells the guest of whatever has changed. */
void adapter_refresh(struct adapter *adapter);
void adapters_refresh(void);

/* ports.c */
void read_node(const struct link *link, struct device_state *state);
void read_port(const struct link *link, struct port_state *port);

/* traffic.c */
extern struct input guest_messages;
extern int guest_inbox;
void tell_guest(struct message head, const void *body, size_t length);
void serve_guest(void);
void serve_link(struct adapter *adapter, unsigned port);

/* console.c */
extern struct input guest_commands;
extern int guest_answers;
void serve_console(void);
void finish_command(uint32_t serial, enum result result);

#endif
