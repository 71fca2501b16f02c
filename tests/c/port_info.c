/* Reads every field of the PortInfo on standard input with libibmad, ROUNDS times.
 * Prints the nanoseconds of one round, and then the values. */
#include <infiniband/mad.h>
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 2000000 };

static int read_all(uint8_t *info, uint64_t *values)
{
	int count = 0;
	values[count++] = mad_get_field64(info, 0, IB_PORT_MKEY_F);
	values[count++] = mad_get_field64(info, 0, IB_PORT_GID_PREFIX_F);
	for (int field = IB_PORT_LID_F; field < IB_PORT_LAST_F; field++)
		values[count++] = mad_get_field(info, 0, field);
	for (int field = IB_PORT_CAPMASK2_F; field < IB_PORT_LINK_SPEED_EXT_LAST_F; field++)
		values[count++] = mad_get_field(info, 0, field);
	return count;
}

int main(void)
{
	uint8_t info[64];
	uint64_t values[64];
	struct timespec start, end;
	int count = 0;

	if (fread(info, sizeof info, 1, stdin) != 1)
		return 1;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int round = 0; round < ROUNDS; round++)
		count = read_all(info, values);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / ROUNDS);
	for (int index = 0; index < count; index++)
		printf("%lu\n", values[index]);
}
