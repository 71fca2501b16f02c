/* Counts the MADs that a program under ibsim-run sends, and those that come back unanswered.
 * It saves them in the file `sent`, for replay.c.
 * It is preloaded after ibsim's library, and so sees that library's calls on its socket. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PACKET = 288, STATUS = 4 };
static unsigned long sent, unanswered;
static FILE *saved;

ssize_t write(int fd, const void *packet, size_t size)
{
	if (size == PACKET && fd > 2) {
		saved = saved ?: fopen("sent", "w");
		sent += fwrite(packet, size, 1, saved);
	}
	return syscall(SYS_write, fd, packet, size);
}

ssize_t read(int fd, void *packet, size_t size)
{
	ssize_t got = syscall(SYS_read, fd, packet, size);
	unanswered += size == PACKET && got == PACKET && ((uint32_t *)packet)[STATUS];
	return got;
}

__attribute__((destructor)) static void report(void)
{
	fprintf(stderr, "\ncounted %lu %lu\n", sent, unanswered);
}
