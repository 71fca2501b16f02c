/* bridge FOLDER KIND NODE... -- SIMULATOR...
 *
 * Starts the simulator, inserts an adapter at each node, prints "ready", and serves until it is
 * killed. FOLDER has the pipes that QEMU joins to the guest's ports. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <time.h>

#include "bridge.h"

/* A remote manager or a scenario changes a port unannounced. */
#define REFRESH_MS 50

enum { MESSAGES, COMMANDS, SIMULATOR, FIRST_LINK };

static int open_pipe(const char *folder, const char *name)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	/* For both, so that this does not wait for QEMU. */
	int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		fail("cannot open %s: %s", path, strerror(errno));
	return fd;
}

static long long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static void serve_once(void)
{
	struct pollfd watched[FIRST_LINK + MAX_ADAPTERS * MAX_PORTS] = {
		[MESSAGES] = { guest_messages.fd, POLLIN, 0 },
		[COMMANDS] = { guest_commands.fd, POLLIN, 0 },
		[SIMULATOR] = { simulator_output.fd, POLLIN, 0 },
	};
	struct {
		struct adapter *adapter;
		unsigned port;
	} owners[FIRST_LINK + MAX_ADAPTERS * MAX_PORTS];
	int count = FIRST_LINK;

	for (struct adapter *adapter = adapters; adapter < adapters + MAX_ADAPTERS; adapter++) {
		for (unsigned port = 1; adapter->is_inserted && port <= adapter->state.port_count; port++) {
			watched[count] = (struct pollfd){ adapter->links[port - 1].data, POLLIN, 0 };
			owners[count].adapter = adapter;
			owners[count++].port = port;
		}
	}
	if (poll(watched, count, REFRESH_MS) <= 0)
		return;
	/* It speaks only when asked, so this is its end. */
	if (watched[SIMULATOR].revents)
		simulator_line();
	for (int index = FIRST_LINK; index < count; index++)
		if (watched[index].revents)
			serve_link(owners[index].adapter, owners[index].port);
	if (watched[MESSAGES].revents)
		serve_guest();
	/* Last, since a command may close links. */
	if (watched[COMMANDS].revents)
		serve_console();
}

int main(int count, char **words)
{
	int dashes = 3;

	while (dashes < count && strcmp(words[dashes], "--"))
		dashes++;
	if (dashes + 1 >= count)
		fail("usage: bridge FOLDER KIND NODE... -- SIMULATOR...");
	guest_messages.fd = open_pipe(words[1], "mads.out");
	guest_inbox = open_pipe(words[1], "mads.in");
	guest_commands.fd = open_pipe(words[1], "console.out");
	guest_answers = open_pipe(words[1], "console.in");

	simulator_start(words + dashes + 1);
	for (int index = 3; index < dashes; index++) {
		const char *problem = adapter_insert(words[2], "", words[index]);

		if (problem)
			fail("%s", problem);
	}
	puts("ready");
	fflush(stdout);

	for (long long refreshed = 0;; serve_once()) {
		if (milliseconds() - refreshed >= REFRESH_MS) {
			adapters_refresh();
			refreshed = milliseconds();
		}
	}
}
