/* A client of the subnet administrator, for the tests.
 *
 * administrator DEVICE fill     subscribes, registers a service and joins the broadcast group
 * administrator DEVICE listen   subscribes, and prints the number of each trap that is reported
 */

#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>

static char message[sizeof(struct ib_user_mad) + 256];
static int port, agent;
static umad_port_t own;

/* Sends a Set of one record, and returns whether it was taken. */
static int set(int attribute, unsigned mask, const unsigned char record[200])
{
	static unsigned char id;
	unsigned char *mad = umad_get_mad(message);
	int length = 256;

	memset(message, 0, sizeof message);
	memcpy(mad, "\x01\x03\x02\x02", 4);
	mad[15] = ++id;
	mad[17] = attribute;
	mad[53] = mask >> 16, mad[54] = mask >> 8, mad[55] = mask;
	memcpy(mad + 56, record, 200);
	umad_set_addr(message, own.sm_lid, 1, 0, 0x80010000);
	return umad_send(port, agent, message, 256, 20000, 0) == 0 &&
	       umad_recv(port, message, &length, 20000) >= 0 && !umad_status(message) && !mad[4] && !mad[5];
}

static void put_own_gid(unsigned char *place)
{
	memcpy(place, &own.gid_prefix, 8);
	memcpy(place + 8, &own.port_guid, 8);
}

int main(int argc, char **argv)
{
	long reports[16 / sizeof(long)] = { 1 << 6 };
	unsigned char subscription[200] = { 0 }, service[200] = { 0 }, member[200] = { 0 };

	if (argc != 3 || umad_get_port(argv[1], 1, &own) < 0 || (port = umad_open_port(argv[1], 1)) < 0 ||
	    (agent = umad_register(port, 0x03, 2, 0, reports)) < 0)
		return 1;
	memcpy(subscription + 16, "\xff\xff\0\0\0\0\x01\x01\xff\xff\xff\xff\0\0\x01\x12\0\xff\xff\xff", 20);
	if (!set(0x03, 0, subscription))
		return 2;

	if (!strcmp(argv[2], "fill")) {
		service[7] = 7;
		put_own_gid(service + 8);
		memcpy(service + 24, "\xff\xff\0\0\xff\xff\xff\xff", 8);
		memcpy(service + 48, "printer", 7);
		for (int index = 112; index < 176; index++)
			service[index] = index;
		memcpy(member, "\xff\x12\x40\x1b\xff\xff\0\0\0\0\0\0\xff\xff\xff\xff", 16);
		put_own_gid(member + 16);
		member[48] = 1;
		return set(0x31, 0x57, service) && set(0x38, 0x10003, member) ? 0 : 3;
	}

	puts("subscribed");
	fflush(stdout);
	for (int length = 256; umad_recv(port, message, &length, -1) >= 0; length = 256) {
		unsigned char *mad = umad_get_mad(message);
		if (mad[3] != 0x06)
			continue;
		printf("trap %d\n", mad[60] << 8 | mad[61]);
		fflush(stdout);
		mad[3] = 0x86;
		umad_send(port, agent, message, 256, 0, 0);
	}
	return 4;
}
