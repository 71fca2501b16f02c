/* The part that a team writes for its own chip: its registers, and one attribute of its own. */

#include "switch.h"

#include <string.h>

#define PORTS 36
#define LIDS 4096
#define GROUPS 256
#define GUID 0x0200000000000c01

#define SET(data, field, value) madcap_set(data, sizeof(data), MADCAP_##field, value)

/* A vendor attribute of the subnet class. */
#define TEMPERATURE 0xff40
#define TEMPERATURE_Celsius MADCAP_FIELD(0, 16)

static struct {
    uint8_t node[MADCAP_SIZE_NodeInfo], name[64], info[MADCAP_SIZE_SwitchInfo];
    uint8_t performance[MADCAP_SIZE_ClassPortInfo];
    uint8_t ports[PORTS + 1][MADCAP_SIZE_PortInfo];
    uint8_t counters[PORTS + 1][MADCAP_COUNTERS][8];
    uint8_t guids[64], p_keys[64];
    uint8_t lanes[PORTS + 1][PORTS + 1][64], arbitration[PORTS + 1][4][64];
    uint8_t linear[LIDS / 64][64], multicast[GROUPS / 32][PORTS / 16 + 1][64];
} chip;

void switch_power_on(void)
{
    SET(chip.node, NodeInfo_BaseVersion, 1);
    SET(chip.node, NodeInfo_ClassVersion, 1);
    SET(chip.node, NodeInfo_NodeType, 2);
    SET(chip.node, NodeInfo_NumPorts, PORTS);
    SET(chip.node, NodeInfo_SystemImageGUID, GUID);
    SET(chip.node, NodeInfo_NodeGUID, GUID);
    SET(chip.node, NodeInfo_PortGUID, GUID);
    SET(chip.node, NodeInfo_PartitionCap, 8);
    strcpy((char *)chip.name, "switch in C");
    SET(chip.info, SwitchInfo_LinearFDBCap, LIDS);
    SET(chip.info, SwitchInfo_MulticastFDBCap, GROUPS);
    SET(chip.performance, ClassPortInfo_BaseVersion, 1);
    SET(chip.performance, ClassPortInfo_ClassVersion, 1);
    SET(chip.performance, ClassPortInfo_CapabilityMask, 0x0200); /* 64-bit counters */
    memset(chip.linear, 0xff, sizeof chip.linear);               /* no routes */
    madcap_set(chip.guids, 64, MADCAP_FIELD(0, 64), GUID);
    madcap_set(chip.p_keys, 64, MADCAP_FIELD(0, 16), 0xffff);
    for (int port = 0; port <= PORTS; port++) {
        SET(chip.ports[port], PortInfo_PortState, 1);            /* Down */
        SET(chip.ports[port], PortInfo_PortPhysicalState, 2);    /* Polling */
        SET(chip.ports[port], PortInfo_LinkDownDefaultState, 2);
        SET(chip.ports[port], PortInfo_LinkWidthSupported, 3);   /* 1x and 4x */
        SET(chip.ports[port], PortInfo_LinkWidthEnabled, 3);
        SET(chip.ports[port], PortInfo_LinkSpeedSupported, 7);   /* SDR to QDR */
        SET(chip.ports[port], PortInfo_LinkSpeedEnabled, 7);
        SET(chip.ports[port], PortInfo_LinkSpeedExtSupported, 3); /* FDR and EDR */
        SET(chip.ports[port], PortInfo_LinkSpeedExtEnabled, 3);
        SET(chip.ports[port], PortInfo_MTUCap, 5);               /* 4,096 bytes */
        SET(chip.ports[port], PortInfo_VLCap, 4);                /* VL0 to VL7 */
        SET(chip.ports[port], PortInfo_VLArbitrationHighCap, 8);
        SET(chip.ports[port], PortInfo_VLArbitrationLowCap, 8);
    }
    SET(chip.ports[0], PortInfo_CapabilityMask, 1 << 3 | 1 << 6 | 1 << 14); /* traps, SL mapping, extended speeds */
    SET(chip.ports[0], PortInfo_GUIDCap, 1);
}

/* The agents ask only for ports and blocks that the registers above advertise. */
static uint8_t *place_of(madcap_item item)
{
    switch (item.kind) {
    case MADCAP_ITEM_NODE_INFO: return chip.node;
    case MADCAP_ITEM_NODE_DESCRIPTION: return chip.name;
    case MADCAP_ITEM_SWITCH_INFO: return chip.info;
    case MADCAP_ITEM_PORT_INFO: return chip.ports[item.port];
    case MADCAP_ITEM_GUID_BLOCK: return chip.guids;
    case MADCAP_ITEM_P_KEY_BLOCK: return chip.p_keys;
    case MADCAP_ITEM_SL_TO_VL: return chip.lanes[item.part][item.port];
    case MADCAP_ITEM_VL_ARBITRATION: return chip.arbitration[item.port][item.index - 1];
    case MADCAP_ITEM_LINEAR_BLOCK: return chip.linear[item.index];
    case MADCAP_ITEM_MULTICAST_BLOCK: return chip.multicast[item.index][item.part];
    case MADCAP_ITEM_PERFORMANCE_INFO: return chip.performance;
    case MADCAP_ITEM_COUNTER: return chip.counters[item.port][item.index];
    default: return NULL;
    }
}

static madcap_result read_item(void *context, madcap_item item, uint8_t *data, size_t size)
{
    (void)context;
    if (!place_of(item))
        return MADCAP_ABSENT;
    memcpy(data, place_of(item), size);
    return MADCAP_OK;
}

static madcap_result write_item(void *context, madcap_item item, const uint8_t *data, size_t size)
{
    (void)context;
    /* A real chip restarts the link here. The simulator does it once it has seen the reply. */
    if (item.kind == MADCAP_ITEM_LINK_RESTART)
        return MADCAP_OK;
    if (!place_of(item))
        return MADCAP_ABSENT;
    memcpy(place_of(item), data, size);
    return MADCAP_OK;
}

static int32_t answer_custom(void *context, const uint8_t *request, uint8_t *data, size_t size)
{
    (void)context;
    bool is_smp = (madcap_get(request, 256, MADCAP_MADHeader_MgmtClass) & 0x7f) == 1;
    bool is_get = madcap_get(request, 256, MADCAP_MADHeader_Method) == 1;
    if (!is_smp || !is_get || madcap_get(request, 256, MADCAP_MADHeader_AttributeID) != TEMPERATURE)
        return MADCAP_UNCLAIMED;
    memset(data, 0, size);
    madcap_set(data, size, TEMPERATURE_Celsius, 61);
    return MADCAP_STATUS_OK;
}

const madcap_device switch_device = { NULL, read_item, write_item, answer_custom };
