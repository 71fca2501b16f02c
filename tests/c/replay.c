/* Sends the packets that count.c saved, in their order and as many at once as the two windows
 * allow, and decodes no reply. Usage: replay SMP_WINDOW OTHER_WINDOW */
#include <infiniband/umad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAD = 256, CLASS = 1, SUBNET = 1, PERFORMANCE = 4, DIRECTED = 0x81, TIMEOUT_MS = 1000 };

/* As ibsim's socket carries it. */
struct packet {
	uint32_t to_lid, from_lid, to_queue_pair, from_queue_pair, status;
	uint64_t length;
	uint8_t mad[MAD];
};

static int port, in_flight[2];
static void *message;

static int window_of(const uint8_t *mad)
{
	return mad[CLASS] == PERFORMANCE;
}

static void receive(void)
{
	int length = MAD;
	if (umad_recv(port, message, &length, TIMEOUT_MS) < 0 || umad_status(message))
		exit(1);
	in_flight[window_of(umad_get_mad(message))]--;
}

int main(int argc, char **argv)
{
	FILE *sent = fopen("sent", "r");
	if (argc != 3 || !sent || (port = umad_open_port(NULL, 0)) < 0)
		return 2;
	int windows[] = { atoi(argv[1]), atoi(argv[2]) }, classes[] = { SUBNET, DIRECTED, PERFORMANCE };
	int agents[256];
	for (int i = 0; i < 3; i++)
		agents[classes[i]] = umad_register(port, classes[i], 1, 0, NULL);
	message = umad_alloc(1, umad_size() + MAD);

	for (struct packet next; fread(&next, sizeof next, 1, sent);) {
		int window = window_of(next.mad);
		while (in_flight[window] == windows[window])
			receive();
		memcpy(umad_get_mad(message), next.mad, MAD);
		umad_set_addr_net(message, next.to_lid, next.to_queue_pair, 0, 0);
		if (umad_send(port, agents[next.mad[CLASS]], message, MAD, TIMEOUT_MS, 0) < 0)
			return 1;
		in_flight[window]++;
	}
	while (in_flight[0] + in_flight[1])
		receive();
	return ftell(sent) == 0;
}
