/* Reading and writing pipes. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bridge.h"

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("error: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(1);
}

void write_all(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = write(fd, (const char *)bytes + done, length - done);

		if (written < 0)
			fail("the bridge cannot write: %s", strerror(errno));
		done += written;
	}
}

bool input_read(struct input *input)
{
	size_t room = sizeof(input->bytes) - input->length;

	if (!room)
		fail("the bridge got a line of more than %zu bytes", sizeof(input->bytes));
	ssize_t length = read(input->fd, input->bytes + input->length, room);
	if (length > 0)
		input->length += length;
	return length > 0;
}

void input_drop(struct input *input, size_t length)
{
	input->length -= length;
	memmove(input->bytes, input->bytes + length, input->length);
}

char *input_line(struct input *input)
{
	static char line[sizeof(input->bytes)];
	const char *end = memchr(input->bytes, '\n', input->length);

	if (!end)
		return NULL;
	size_t length = end - input->bytes;
	memcpy(line, input->bytes, length);
	line[length] = '\0';
	input_drop(input, length + 1);
	return line;
}

uint64_t get_big_endian(const uint8_t *bytes, size_t length)
{
	uint64_t value = 0;

	while (length--)
		value = value << 8 | *bytes++;
	return value;
}
