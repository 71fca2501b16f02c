/*
 * Stands in for libibverbs, with ports that no software adapter has.
 *
 * $FAKE_P_KEYS and $FAKE_GIDS list a port's tables. A port with GIDs alone is an Ethernet one, and
 * one with both needs a GRH. It prints the path that it is given, and then refuses to go on.
 * With $FAKE_NO_RC it has no reliable connections.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef ibv_get_device_list
#undef ibv_query_port
#undef ibv_reg_mr

static struct ibv_device device = { .name = "mlx5_0" }, *devices[] = { &device, NULL };
static struct ibv_context context;
static struct ibv_pd domain;
static struct ibv_mr region;
static struct ibv_cq queue;
static struct ibv_qp pair;

static char *entry(const char *table, int index)
{
	char *word = strtok(strdup(getenv(table) ?: ""), " ");

	while (word && index--)
		word = strtok(NULL, " ");
	return word;
}

struct ibv_device **ibv_get_device_list(int *count) { return *count = 1, devices; }
struct ibv_context *ibv_open_device(struct ibv_device *device) { return &context; }
int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr) { return 0; }
struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) { return &domain; }
struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *start, size_t size, int access) { return &region; }

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *user,
			     struct ibv_comp_channel *channel, int vector)
{
	return &queue;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	errno = EOPNOTSUPP;
	return getenv("FAKE_NO_RC") ? NULL : &pair;
}

int ibv_query_port(struct ibv_context *context, uint8_t number, struct _compat_ibv_port_attr *attr)
{
	struct ibv_port_attr *port = (void *)attr;

	port->state = IBV_PORT_ACTIVE;
	port->gid_tbl_len = 16;
	port->link_layer = getenv("FAKE_P_KEYS") ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
	port->flags = getenv("FAKE_GIDS") ? IBV_QPF_GRH_REQUIRED : 0;
	return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *key)
{
	char *text = entry("FAKE_P_KEYS", index);

	return text ? (*key = htons(strtoul(text, NULL, 16)), 0) : -1;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	return inet_pton(AF_INET6, entry("FAKE_GIDS", index) ?: "::", gid) - 1;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	fprintf(stderr, "P_Key %d, GRH %d, GID %d\n", attr->pkey_index, attr->ah_attr.is_global,
		attr->ah_attr.grh.sgid_index);
	return EINVAL;
}
