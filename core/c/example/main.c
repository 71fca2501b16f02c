/* Stands for the board: it offers the switch to `madcap sim serve --attach`, on a Unix socket. */

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "switch.h"

/* A job, and then its answer. */
static uint8_t message[16 + 256];
static uint8_t *const mad = message + 16, *const attribute = message + 16 + 64;

#define CODE MADCAP_FIELD(8, 8)
#define PORT MADCAP_FIELD(16, 8)
#define LID MADCAP_FIELD(48, 16)
#define MICROSECONDS MADCAP_FIELD(64, 64)

enum { RECEIVE = 1, ORIGINATE, POLL, LINK_CHANGED, MANAGER_STARTED, MANAGER_STOPPED, RENAME, READ, WRITE };

static madcap_agents agents;

/* The simulator stands for the cables and the forwarding, so it reads and writes the chip's registers. */
static bool access_register(bool is_write)
{
    uint32_t modifier = (uint32_t)madcap_get(mad, 256, MADCAP_MADHeader_AttributeModifier);
    madcap_item item = { 0 };
    size_t size = 64;
    switch (madcap_get(mad, 256, MADCAP_MADHeader_AttributeID)) {
    case 0x10: item.kind = MADCAP_ITEM_NODE_DESCRIPTION; break;
    case 0x11: item.kind = MADCAP_ITEM_NODE_INFO, item.port = (uint8_t)modifier, size = MADCAP_SIZE_NodeInfo; break;
    case 0x12: item.kind = MADCAP_ITEM_SWITCH_INFO; break;
    case 0x15: item.kind = MADCAP_ITEM_PORT_INFO, item.port = (uint8_t)modifier; break;
    case 0x19: item.kind = MADCAP_ITEM_LINEAR_BLOCK, item.index = (uint16_t)modifier; break;
    case 0x1b: item.kind = MADCAP_ITEM_MULTICAST_BLOCK, item.index = modifier & 0x1ff, item.part = (uint16_t)(modifier >> 28); break;
    }
    if (is_write)
        return switch_device.write(switch_device.context, item, attribute, size) == MADCAP_OK;
    return switch_device.read(switch_device.context, item, attribute, size) == MADCAP_OK;
}

static madcap_action do_job(void)
{
    uint64_t job = madcap_get(message, 16, CODE);
    madcap_arrival arrival = {
        .microseconds = madcap_get(message, 16, MICROSECONDS),
        .source = (uint16_t)madcap_get(message, 16, LID),
        .port = (uint8_t)madcap_get(message, 16, PORT),
    };
    madcap_action action = { .kind = MADCAP_DONE };
    switch (job) {
    case RECEIVE: return madcap_respond(&agents, &switch_device, &arrival, mad);
    case ORIGINATE: return madcap_originate(&agents, &switch_device, arrival.microseconds, mad);
    case POLL: return madcap_poll(&agents, &switch_device, arrival.microseconds, mad);
    case LINK_CHANGED: madcap_report_link(&agents, &switch_device); break;
    case MANAGER_STARTED:
    case MANAGER_STOPPED: madcap_report_manager(&agents, &switch_device, job == MANAGER_STARTED); break;
    case RENAME: madcap_report_name(&agents, &switch_device, attribute); break;
    case READ:
    case WRITE: action.kind = access_register(job == WRITE) ? MADCAP_REPLY : MADCAP_DONE; break;
    }
    return action;
}

int main(int count, char **arguments)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (count != 2 || strlen(arguments[1]) >= sizeof address.sun_path) {
        fprintf(stderr, "usage: %s SOCKET, a path of less than %zu bytes\n", arguments[0], sizeof address.sun_path);
        return 2;
    }
    strcpy(address.sun_path, arguments[1]);
    /* A run that was killed has left its socket behind. */
    struct stat old;
    if (!stat(arguments[1], &old) && S_ISSOCK(old.st_mode))
        unlink(arguments[1]);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1)) {
        perror(arguments[1]);
        return 2;
    }
    puts("ready");
    fflush(stdout);
    int simulator = accept(listener, NULL, NULL);
    unlink(arguments[1]);

    switch_power_on();
    madcap_agents_init(&agents, 0);
    while (recv(simulator, message, sizeof message, MSG_WAITALL) == sizeof message) {
        madcap_action action = do_job();
        madcap_set(message, 16, CODE, action.kind);
        madcap_set(message, 16, PORT, action.port);
        madcap_set(message, 16, LID, action.lid);
        madcap_set(message, 16, MICROSECONDS, madcap_next_deadline(&agents));
        send(simulator, message, sizeof message, MSG_NOSIGNAL);
    }
    return 0;
}
