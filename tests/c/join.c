/* Joins this port to the IPoIB broadcast group, as a host's driver would. */

#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <string.h>

int main(void)
{
	int classes[] = { IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_SA_CLASS };
	struct ibmad_port *port = mad_rpc_open_port(NULL, 0, classes, 3);
	umad_port_t local;
	if (!port || umad_get_port(NULL, 0, &local) < 0)
		return 1;

	/* A member record starts with the group's GID and the port's. Its join state is at byte 48. */
	uint8_t record[IB_SA_DATA_SIZE] = { 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [12] = 0xff, 0xff, 0xff, 0xff };
	memcpy(record + 16, &local.gid_prefix, 8);
	memcpy(record + 24, &local.port_guid, 8);
	record[48] = 1;

	ib_portid_t administrator = { .lid = local.sm_lid };
	ib_sa_call_t join = { .method = IB_MAD_METHOD_SET, .attrid = IB_SA_ATTR_MCRECORD, .mask = 1 | 1 << 1 | 1 << 16 };
	return !sa_rpc_call(port, record, &administrator, &join, 5000);
}
