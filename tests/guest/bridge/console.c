/* The commands of the guest's `simctl`.
 *
 * A command is a line of fields between tabs: a serial, a verb and its arguments. Each line of the
 * answer begins with that serial, so that what an interrupted simctl left unread misleads no other.
 * The last is "ok" or "error: CAUSE", and comes only when sysfs shows the command's effect. */
#include <stdlib.h>
#include <string.h>

#include "bridge.h"

struct input guest_commands;
int guest_answers;

static void say(uint32_t serial, const char *line)
{
	dprintf(guest_answers, "%u %s\n", serial, line);
}

void finish_command(uint32_t serial, enum result result)
{
	say(serial, result == RESULT_DONE ? "ok" : "error: the kernel refused the adapter; see dmesg");
}

/* Returns whether the simulator has done it. If not, its cause has been passed on. */
static bool ask_simulator(uint32_t serial, const char *command)
{
	simulator_tell(command);
	for (;;) {
		const char *line = simulator_line();

		if (!strcmp(line, "ok"))
			return true;
		say(serial, line);
		if (!strncmp(line, "error: ", 7))
			return false;
	}
}

static void list_adapters(uint32_t serial)
{
	char *text, *rest;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	adapters_list(out);
	fclose(out);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		say(serial, line);
	free(text);
}

static const char *field(char **rest)
{
	return *rest ? strsep(rest, "\t") : "";
}

static void obey(char *rest)
{
	uint32_t serial = strtoul(field(&rest), NULL, 10);
	const char *verb = field(&rest), *problem = NULL;

	if (!strcmp(verb, "insert")) {
		const char *kind = field(&rest), *name = field(&rest);

		problem = adapter_insert(kind, name, field(&rest));
	} else if (!strcmp(verb, "remove")) {
		problem = adapter_remove(field(&rest));
	} else if (!strcmp(verb, "adapters")) {
		list_adapters(serial);
	} else if (strcmp(verb, "simulator") || !rest || !*rest) {
		problem = "the bridge has no such command";
	} else if (!ask_simulator(serial, rest)) {
		return;
	}

	if (problem) {
		dprintf(guest_answers, "%u error: %s\n", serial, problem);
	} else {
		adapters_refresh();
		tell_guest((struct message){ .kind = MESSAGE_SYNC, .serial = serial }, NULL, 0);
	}
}

void serve_console(void)
{
	char *line;

	input_read(&guest_commands);
	while ((line = input_line(&guest_commands)))
		obey(line);
}
