/* `madcap sim serve`: its process, its console and its sockets. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "bridge.h"

struct control {
	uint32_t magic, slot, request, length;
	uint8_t data[CONTROL_BYTES];
};

struct input simulator_output;
static int simulator_input;
static char socket_name[32];
/* The text that came with the last refusal. */
static char refusal[512];

void simulator_start(char **command)
{
	int input[2], output[2];
	unsigned long long unique;

	/* Not the process id: containers can share the names of sockets, and not the ids. */
	if (getrandom(&unique, sizeof(unique), 0) < 0 || pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC))
		fail("cannot prepare the simulator: %s", strerror(errno));
	snprintf(socket_name, sizeof(socket_name), "guest-%016llx", unique);

	pid_t child = fork();
	if (child < 0)
		fail("cannot start the simulator: %s", strerror(errno));
	if (child == 0) {
		/* It ends with the bridge, and not before it on Ctrl-C. */
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		setsid();
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		setenv("IBSIM_SOCKNAME", socket_name, 1);
		execvp(command[0], command);
		fail("cannot run %s: %s", command[0], strerror(errno));
	}
	close(input[0]);
	close(output[1]);
	simulator_input = input[1];
	simulator_output.fd = output[0];
	while (strcmp(simulator_line(), "ready"))
		;
}

void simulator_tell(const char *line)
{
	write_all(simulator_input, line, strlen(line));
	write_all(simulator_input, "\n", 1);
}

char *simulator_line(void)
{
	char *line;

	while (!(line = input_line(&simulator_output)))
		if (!input_read(&simulator_output))
			fail("the simulator has ended");
	return line;
}

/* Binds or connects. The names are abstract, and their final NUL is part of them. */
static void name_socket(int fd, bool is_own, const char *role, long number)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char *name = address.sun_path + 1;
	int length = number < 0 ? sprintf(name, "%s:%s", socket_name, role)
				: sprintf(name, "%s:%s%ld", socket_name, role, number);
	socklen_t size = offsetof(struct sockaddr_un, sun_path) + length + 2;
	struct sockaddr *general = (struct sockaddr *)&address;

	if (is_own ? bind(fd, general, size) : connect(fd, general, size))
		fail("cannot reach the simulator by %s: %s", name, strerror(errno));
}

static int own_socket(const char *role, uint32_t id)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	/* A datagram socket gets no word of its peer's end. */
	struct timeval patience = { .tv_sec = 60 };

	name_socket(fd, true, role, id);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	return fd;
}

bool link_ask(const struct link *link, enum request request, uint8_t data[CONTROL_BYTES])
{
	struct control control = { 0xdeadbeef, link->slot, request, CONTROL_BYTES, { 0 } };
	struct iovec answer[] = { { &control, sizeof(control) }, { refusal, sizeof(refusal) - 1 } };
	ssize_t length;

	memcpy(control.data, data, CONTROL_BYTES);
	length = send(link->control, &control, sizeof(control), 0);
	if (length > 0) {
		/* With a timeout set, Ctrl-Z and fg interrupt this. */
		do
			length = readv(link->control, answer, 2);
		while (length < 0 && errno == EINTR);
	}
	if (length < (ssize_t)sizeof(control))
		fail("the simulator does not answer: %s", strerror(errno));
	if (control.request != request)
		refusal[length - sizeof(control)] = '\0';
	memcpy(data, control.data, CONTROL_BYTES);
	return control.request == request;
}

const char *link_open(struct link *link, const char *node, unsigned port)
{
	static uint32_t last_id;
	struct {
		uint32_t id, port;
		char node[MAX_NODE_NAME];
	} request = { ++last_id, port, "" };

	memcpy(request.node, node, strnlen(node, sizeof(request.node)));
	link->control = own_socket("ctl", request.id);
	link->data = own_socket("in", request.id);
	name_socket(link->control, false, "ctl", -1);
	if (!link_ask(link, ASK_CONNECT_DRIVER, (uint8_t *)&request)) {
		close(link->control);
		close(link->data);
		return *refusal ? refusal : "this madcap is too old to serve a guest; build it again";
	}
	link->slot = request.id;
	name_socket(link->data, false, "out", link->slot);
	return NULL;
}

void link_close(struct link *link)
{
	link_ask(link, ASK_DISCONNECT, (uint8_t[CONTROL_BYTES]){ 0 });
	close(link->control);
	close(link->data);
}
