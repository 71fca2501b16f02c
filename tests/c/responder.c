/* A performance agent for the guest tests. It answers ClassPortInfo, and leaves the rest unanswered. */

#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	long get_only[16 / sizeof(long)] = { 1 << 1 };
	static char message[sizeof(struct ib_user_mad) + 256];
	int port = umad_open_port(argv[argc - 1], 1);
	int agent = port < 0 ? -1 : umad_register(port, 0x04, 1, 0, get_only);
	if (agent < 0)
		return 1;
	puts("listening");
	fflush(stdout);

	for (int length = 256; umad_recv(port, message, &length, -1) >= 0; length = 256) {
		unsigned char *mad = umad_get_mad(message);
		if (mad[17] != 0x01)
			continue;
		mad[3] = 0x81;
		memcpy(mad + 64, "\xca\xfe", 2);
		/* The header that came with the request is the way back, but for its hop limit. */
		umad_get_mad_addr(message)->hop_limit = 64;
		umad_send(port, agent, message, 256, 0, 0);
	}
	return 1;
}
