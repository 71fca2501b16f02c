/*
 * Stands in for the kernel's umad driver, under LD_PRELOAD.
 *
 * Every layout comes from the kernel's own header, so this checks madcap's against it. Paths lead
 * into $FAKE_ROOT, where a device node is a socket to the test's fabric, or a plain file for a
 * node without permission. With $FAKE_OLD_KERNEL there is no REGISTER_AGENT2, and with
 * $FAKE_PROTECTED the driver refuses SMPs for its own port. With $FAKE_NEEDS_GRH it takes only
 * what goes to the administrator's well-known GID.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/ib_user_mad.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define REAL(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))
#define FAIL(number) (errno = (number), -1)

/* What crosses the socket, both ways. */
struct record {
	__u32 agent, status, timeout_ms, retries, qpn, lid, pkey_index, length;
	__u8 mad[2048];
};

static struct file {
	int is_umad, has_pkey_index, agents;
	__u8 class_of[32];
} files[256];

static struct file *umad(int fd)
{
	return fd >= 0 && fd < 256 && files[fd].is_umad ? &files[fd] : NULL;
}

static size_t header_size(struct file *file)
{
	return file->has_pkey_index ? sizeof(struct ib_user_mad_hdr) : sizeof(struct ib_user_mad_hdr_old);
}

static const char *moved(const char *path)
{
	static char inside[4096];

	if (strncmp(path, "/sys/class/infiniband", 21) && strncmp(path, "/dev/infiniband", 15))
		return path;
	snprintf(inside, sizeof(inside), "%s%s", getenv("FAKE_ROOT"), path);
	return inside;
}

DIR *opendir(const char *path)
{
	return REAL(opendir)(moved(path));
}

int open(const char *path, int flags, ...)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct stat node;
	int fd;

	if (strncmp(path, "/dev/infiniband", 15))
		return REAL(open)(moved(path), flags, 0666);
	if (stat(moved(path), &node))
		return -1;
	if (!S_ISSOCK(node.st_mode))
		return FAIL(EACCES);
	strncpy(address.sun_path, moved(path), sizeof(address.sun_path) - 1);
	fd = socket(AF_UNIX, SOCK_STREAM, 0);
	if (connect(fd, &address, sizeof(address)))
		return -1;
	files[fd] = (struct file){ .is_umad = 1 };
	return fd;
}

static int add_agent(struct file *file, __u32 *id, __u32 qpn, __u8 class, __u8 version, int claims_requests)
{
	int is_smp = class == 0x01 || class == 0x81;

	if (qpn != !is_smp || version != (class == 0x03 || class == 0x21 ? 2 : 1) || claims_requests)
		return FAIL(EINVAL);
	/* Ids need not start at 0. */
	*id = 7 + file->agents++;
	file->class_of[*id] = class;
	return 0;
}

int ioctl(int fd, unsigned long request, ...)
{
	struct file *file = umad(fd);
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (!file)
		return REAL(ioctl)(fd, request, argument);
	if (request == IB_USER_MAD_REGISTER_AGENT2 && !getenv("FAKE_OLD_KERNEL")) {
		struct ib_user_mad_reg_req2 *r = argument;

		file->has_pkey_index |= !file->agents;
		return add_agent(file, &r->id, r->qpn, r->mgmt_class, r->mgmt_class_version,
				 r->flags || r->rmpp_version != (r->mgmt_class == 0x03) || r->method_mask[0] || r->method_mask[1]);
	}
	if (request == IB_USER_MAD_REGISTER_AGENT) {
		struct ib_user_mad_reg_req *r = argument;

		return add_agent(file, &r->id, r->qpn, r->mgmt_class, r->mgmt_class_version,
				 r->rmpp_version || r->method_mask[0]);
	}
	return FAIL(ENOTTY);
}

ssize_t write(int fd, const void *bytes, size_t count)
{
	struct file *file = umad(fd);
	const struct ib_user_mad_hdr *header = bytes;
	struct record record;
	size_t length;

	if (!file)
		return REAL(write)(fd, bytes, count);
	length = count - header_size(file);
	if (length < 36 || length > sizeof(record.mad) || header->grh_present != !!getenv("FAKE_NEEDS_GRH"))
		return FAIL(EINVAL);
	if (header->grh_present && memcmp(header->gid, "\xfe\x80\0\0\0\0\0\0\2\0\0\0\0\0\0\2", 16))
		return FAIL(EINVAL);
	record = (struct record){
		.agent = header->id,
		.timeout_ms = header->timeout_ms,
		.retries = header->retries,
		.qpn = be32toh(header->qpn),
		.lid = be16toh(header->lid),
		.pkey_index = file->has_pkey_index ? header->pkey_index : 0,
		.length = length,
	};
	memcpy(record.mad, bytes + header_size(file), length);
	if (header->id >= 32 || file->class_of[header->id] != record.mad[1])
		return FAIL(EINVAL);
	if (getenv("FAKE_PROTECTED") && record.mad[1] == 0x81 && !record.mad[7])
		return FAIL(EINVAL);
	/* The upper half of the transaction id is the kernel's. */
	memset(record.mad + 8, 0xA5, 4);
	return send(fd, &record, sizeof(record), MSG_NOSIGNAL) < 0 ? FAIL(ENODEV) : (ssize_t)count;
}

ssize_t read(int fd, void *bytes, size_t count)
{
	struct file *file = umad(fd);
	struct ib_user_mad_hdr header;
	struct record record;
	size_t length;

	if (!file)
		return REAL(read)(fd, bytes, count);
	if (recv(fd, &record, sizeof(record), MSG_WAITALL) != sizeof(record))
		return FAIL(ENODEV);
	/* A request that timed out comes back as its first 24 bytes. */
	length = record.status ? 24 : record.length;
	if (count < header_size(file) + length)
		return FAIL(ENOSPC);
	header = (struct ib_user_mad_hdr){
		.id = record.agent,
		.status = record.status,
		.length = header_size(file) + record.length,
	};
	memcpy(bytes, &header, header_size(file));
	memcpy(bytes + header_size(file), record.mad, length);
	return header_size(file) + length;
}
