/*
 * madcap's agents, field access and PCIe verdicts. A test generates this file: do not edit it.
 *
 * The library allocates nothing, keeps no pointer after a call, and has no state of its own.
 * A pointer may be NULL only where its comment says so. Use one madcap_agents from one thread at a
 * time, and never from inside one of your callbacks.
 */
#ifndef MADCAP_H
#define MADCAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Nothing is to be sent.
#define MADCAP_DONE 0

// Send the MAD to the address. It is a reply.
#define MADCAP_REPLY 1

// Send it out of `port`. It is on a directed route.
#define MADCAP_FORWARD 2

// Send it to the address. It is a trap, or the directed part of its route is over.
#define MADCAP_ROUTE 3

// Give it to the software on this node, or drop it.
#define MADCAP_DELIVER 4

// Drop it: its key or its route is wrong.
#define MADCAP_DISCARD 5

// From `custom`: the request is not the device's either.
#define MADCAP_UNCLAIMED -1

// From `custom`: send no reply.
#define MADCAP_SILENT -2

// From `custom`: reply with success. Any other MAD status may be returned too.
#define MADCAP_STATUS_OK 0

// From `custom`: reply "busy".
#define MADCAP_STATUS_BUSY 1

// From `custom`: reply that the method and attribute are not supported together.
#define MADCAP_STATUS_UNSUPPORTED 12

// From `custom`: reply that a value or the modifier is invalid, or that the device has failed.
#define MADCAP_STATUS_INVALID 28

// Required, and must never fail: NodeInfo, with the GUID of the LID port of `port`. Here alone,
// `port` may be one that does not exist.
#define MADCAP_ITEM_NODE_INFO 1

// Required: the name, in 64 bytes.
#define MADCAP_ITEM_NODE_DESCRIPTION 2

// Required: the PortInfo of `port`, with its M_Key.
#define MADCAP_ITEM_PORT_INFO 3

// Only written, as one byte: take the link of `port` down, and leave it in this physical state.
#define MADCAP_ITEM_LINK_RESTART 4

// SwitchInfo.
#define MADCAP_ITEM_SWITCH_INFO 5

// Only read: the PortInfoExtended of `port`.
#define MADCAP_ITEM_PORT_INFO_EXTENDED 6

// The MlnxExtPortInfo of `port`.
#define MADCAP_ITEM_VENDOR_PORT_INFO 7

// Block `index` of the unicast table. Each block of any table has 64 bytes, as on the wire.
#define MADCAP_ITEM_LINEAR_BLOCK 8

// Block `index` of the multicast table, for the 16 ports from 16 * `part`.
#define MADCAP_ITEM_MULTICAST_BLOCK 9

// Block `index` of the GUIDs of `port`.
#define MADCAP_ITEM_GUID_BLOCK 10

// Block `index` of the P_Keys of `port`.
#define MADCAP_ITEM_P_KEY_BLOCK 11

// The lanes of packets that come in by the port `part`, and leave by `port`.
#define MADCAP_ITEM_SL_TO_VL 12

// Block `index`, from 1 to 4, of the arbitration table of `port`.
#define MADCAP_ITEM_VL_ARBITRATION 13

// Only read, which takes it from your queue: the next Notice to send as a trap from `port`.
#define MADCAP_ITEM_NOTICE 14

// Only read: the ClassPortInfo of the performance agent. Without it there is no such agent.
#define MADCAP_ITEM_PERFORMANCE_INFO 15

// The counter `index` of `port`, as 8 big-endian bytes. `index` is one of MADCAP_COUNTER_*. It is
// only ever written to zero.
#define MADCAP_ITEM_COUNTER 16

// The same for counter `part` of the optional attribute whose id is `index`. The agent serves the
// attribute if port 1 has its counter 0.
#define MADCAP_ITEM_GROUP_COUNTER 17

// Only read: the ClassPortInfo of the congestion agent. Without it there is no such agent.
#define MADCAP_ITEM_CONGESTION_CLASS_INFO 18

// Only read: CongestionInfo.
#define MADCAP_ITEM_CONGESTION_INFO 19

// Only read, as one byte: the ports in a block of congestion settings, 32 or by default 48.
#define MADCAP_ITEM_CONGESTION_BLOCK_PORTS 20

// The CongestionKeyInfo of the LID port `port`.
#define MADCAP_ITEM_CC_KEY 21

// SwitchCongestionSetting.
#define MADCAP_ITEM_SWITCH_CONGESTION 22

// The SwitchPortCongestionSettingElement of `port`.
#define MADCAP_ITEM_PORT_CONGESTION 23

// The CACongestionSetting of `port`.
#define MADCAP_ITEM_ADAPTER_CONGESTION 24

// Block `index` of the CongestionControlTable of `port`.
#define MADCAP_ITEM_CONTROL_TABLE 25

// Only read, which resets its count: a switch's CongestionLog.
#define MADCAP_ITEM_SWITCH_LOG 26

// The same for an adapter's `port`.
#define MADCAP_ITEM_ADAPTER_LOG 27

// The link is below this end's best and the other end is not known, or a code is not defined.
#define MADCAP_PCIE_UNKNOWN 0

// It runs at the best that this end can do.
#define MADCAP_PCIE_FULL 1

// It runs below that, but at the best that the other end allows. This is no fault.
#define MADCAP_PCIE_LIMITED 2

// It runs below what both ends can do.
#define MADCAP_PCIE_DEGRADED 3

// No root port is among the bridges.
#define MADCAP_ATOMICS_UNKNOWN 0

// The root port carries out `sizes`.
#define MADCAP_ATOMICS_OPEN 1

// `bridge` cannot pass them on.
#define MADCAP_ATOMICS_NOT_ROUTED 2

// `bridge` is set to stop them.
#define MADCAP_ATOMICS_EGRESS_BLOCKED 3

// `bridge` is the root port, and cannot carry them out.
#define MADCAP_ATOMICS_NOT_COMPLETED 4

// The agents behind one LID: of a switch, or of one port of an adapter. Its contents are private.
typedef struct madcap_agents {
  uint64_t opaque[64];
} madcap_agents;

// What to do with the MAD that a call has left in your buffer, and the address to send it to.
typedef struct madcap_action {
  // MADCAP_DONE, or one of the five after it.
  uint8_t kind;
  // For MADCAP_FORWARD, the way out. From `madcap_poll`, the port of the agents that send the trap.
  uint8_t port;
  // The destination.
  uint16_t lid;
  // The service level to send on.
  uint8_t service_level;
  // The partition to send in; 0 for the management one.
  uint16_t p_key;
  // The destination's queue pair.
  uint32_t queue_pair;
  // Its Q_Key.
  uint32_t q_key;
} madcap_action;

// How a read or a write went: MADCAP_OK, or one of the three after it.
typedef uint8_t madcap_result;

// One register, table block or counter of a device. A field that its kind does not use is 0.
typedef struct madcap_item {
  // One of MADCAP_ITEM_*. Later releases may add kinds: answer those with MADCAP_ABSENT.
  uint8_t kind;
  // A port that your NodeInfo says you have.
  uint8_t port;
  // Which block or counter.
  uint16_t index;
  // Which part of that.
  uint16_t part;
} madcap_item;

// What a device lends to its agents. They check each request first, so a function gets only ports and
// blocks that the device advertises, and values that are legal.
typedef struct madcap_device {
  // Yours. It is passed to each function.
  void *context;
  // Fills in `data`, which comes as `size` zeros.
  madcap_result (*read)(void *context, struct madcap_item item, uint8_t *data, size_t size);
  // Stores `data`.
  madcap_result (*write)(void *context, struct madcap_item item, const uint8_t *data, size_t size);
  // May be NULL. Answers an attribute or a class that the agents do not know; an SMP gets here only
  // once it has passed the M_Key check. `request` is all 256 bytes. `data` is its attribute, which
  // you turn into that of the reply. Returns MADCAP_STATUS_*, MADCAP_UNCLAIMED or MADCAP_SILENT, and
  // never a madcap_result.
  int32_t (*custom)(void *context, const uint8_t *request, uint8_t *data, size_t size);
} madcap_device;

// How and when a MAD came in. The last three fields may be left at 0.
typedef struct madcap_arrival {
  // The time since any fixed moment.
  uint64_t microseconds;
  // The source LID of its packet.
  uint16_t source;
  // The port that it came in by. On a switch, 0 stands for the software on the switch itself.
  uint8_t port;
  // The service level of its packet.
  uint8_t service_level;
  // The partition of its packet; 0 for the management one.
  uint16_t p_key;
  // The queue pair that sent it; 0 for the well-known one of its class.
  uint32_t source_queue_pair;
} madcap_arrival;

// Where a field lies: its first bit in the upper half, and its width in bits in the lower. Bits count
// from the highest of byte 0. The header ends with one for each field, such as MADCAP_PortInfo_LID.
typedef uint32_t madcap_field;

// One function's PCI configuration space.
typedef struct madcap_pci_space {
  // Yours. It is passed to `read`.
  void *context;
  // Reads the register at `offset`, a multiple of 4 below 4096. Give 0 for one that the function
  // does not have. Any result but MADCAP_OK ends the call that asked, which returns it.
  madcap_result (*read)(void *context, uint16_t offset, uint32_t *value);
} madcap_pci_space;

// A speed and a width. Either is 0 if it is not known.
typedef struct madcap_pcie_rate {
  // The speed of each lane, in MT/s.
  uint32_t megatransfers;
  // The number of lanes.
  uint8_t width;
} madcap_pcie_rate;

// How a link runs.
typedef struct madcap_pcie_link {
  // One of MADCAP_PCIE_*.
  uint8_t verdict;
  // For a degraded link, whether saving power could explain it.
  bool may_be_idle;
  // How it runs.
  struct madcap_pcie_rate running;
  // The best that this end can do.
  struct madcap_pcie_rate capable;
  // For a degraded link, what both ends can do.
  struct madcap_pcie_rate expected;
  // What it carries each way after line coding, in Mb/s.
  uint32_t usable_mbps;
} madcap_pcie_link;

// What would become of a function's AtomicOps on their way to the host's memory.
typedef struct madcap_pcie_atomics {
  // Whether the host has allowed the function to send any.
  bool may_send;
  // One of MADCAP_ATOMICS_*.
  uint8_t path;
  // Bits 0 to 2 stand for operands of 32, 64 and 128 bits.
  uint8_t sizes;
  // The index of the bridge that stops them.
  uint8_t bridge;
} madcap_pcie_atomics;

// Done.
#define MADCAP_OK 0

// The device has no such thing. A Get of it is answered with "unsupported".
#define MADCAP_ABSENT 1

// It may work soon. The request gets the status "busy", and nothing more is written for it.
#define MADCAP_BUSY 2

// It did not work. The request gets the status 0x1C, and nothing more is written for it.
#define MADCAP_FAILED 3

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Sets up the agents behind `port`: 0 on a switch, and from 1 on an adapter.
void madcap_agents_init(struct madcap_agents *agents, uint8_t port);

// Takes the 256 bytes of a MAD that has come in, and turns them into whatever goes out.
struct madcap_action madcap_respond(struct madcap_agents *agents,
                                    const struct madcap_device *device,
                                    const struct madcap_arrival *arrival,
                                    uint8_t *mad);

// Takes a directed SMP from the software on this node, and makes its first hop.
struct madcap_action madcap_originate(struct madcap_agents *agents,
                                      const struct madcap_device *device,
                                      uint64_t microseconds,
                                      uint8_t *mad);

// Ends the keys' leases that have run out. If a trap is due, it puts that in `mad`, and returns
// MADCAP_ROUTE. Call it once the next deadline has come, and once you have queued a notice.
struct madcap_action madcap_poll(struct madcap_agents *agents,
                                 const struct madcap_device *device,
                                 uint64_t microseconds,
                                 uint8_t *mad);

// When `madcap_poll` next has something to do, in microseconds. UINT64_MAX for never.
uint64_t madcap_next_deadline(const struct madcap_agents *agents);

// Says that a link has gone down, or come up in Init, for which a switch sends trap 128. This and the
// next two return false if the device was busy or failed: then call again later.
bool madcap_report_link(struct madcap_agents *agents,
                        const struct madcap_device *device);

// Says that a subnet manager has started or stopped on this port. It writes IsSM, and sends trap 144.
bool madcap_report_manager(struct madcap_agents *agents,
                           const struct madcap_device *device,
                           bool runs);

// Writes the 64 bytes of `name` as the node's description, and sends trap 144 if CapabilityMask has
// the bits 3 and 26.
bool madcap_report_name(struct madcap_agents *agents,
                        const struct madcap_device *device,
                        const uint8_t *name);

// The value of a field in the `size` bytes of `data`. It is 0 if the field lies outside them, or has
// more than 64 bits; such a field starts at byte `field >> 19`.
uint64_t madcap_get(const uint8_t *data,
                    size_t size,
                    madcap_field field);

// Sets a field. It returns false and changes nothing if `madcap_get` could not read the field, or if
// `value` is too large for it.
bool madcap_set(uint8_t *data,
                size_t size,
                madcap_field field,
                uint64_t value);

// Judges the link of `own`, whose other end is `other` or NULL. It fills in `link` only with MADCAP_OK,
// and returns MADCAP_ABSENT if `own` has no PCI Express link.
madcap_result madcap_pcie_judge(const struct madcap_pci_space *own,
                                const struct madcap_pci_space *other,
                                struct madcap_pcie_link *link);

// Follows the AtomicOps of `own` over `count` bridges, from its parent upward. It fills in `atomics`
// only with MADCAP_OK. With a count of 0, `bridges` may be NULL.
madcap_result madcap_pcie_follow_atomics(const struct madcap_pci_space *own,
                                         const struct madcap_pci_space *bridges,
                                         uint8_t count,
                                         struct madcap_pcie_atomics *atomics);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus


/* For fields of your own attributes too. */
#define MADCAP_FIELD(first_bit, width) ((madcap_field)(first_bit) << 16 | (width))

/* The fields of the two headers count from the start of the MAD, and those of a trap from the start of
 * its Notice. */

#define MADCAP_SIZE_MADHeader 24
#define MADCAP_MADHeader_BaseVersion MADCAP_FIELD(0, 8)
#define MADCAP_MADHeader_MgmtClass MADCAP_FIELD(8, 8)
#define MADCAP_MADHeader_ClassVersion MADCAP_FIELD(16, 8)
#define MADCAP_MADHeader_Method MADCAP_FIELD(24, 8)
#define MADCAP_MADHeader_Status MADCAP_FIELD(32, 16)
#define MADCAP_MADHeader_HopPointer MADCAP_FIELD(48, 8)
#define MADCAP_MADHeader_HopCount MADCAP_FIELD(56, 8)
#define MADCAP_MADHeader_TransactionID MADCAP_FIELD(64, 64)
#define MADCAP_MADHeader_AttributeID MADCAP_FIELD(128, 16)
#define MADCAP_MADHeader_AttributeModifier MADCAP_FIELD(160, 32)

#define MADCAP_SIZE_SMPHeader 40
#define MADCAP_SMPHeader_M_Key MADCAP_FIELD(192, 64)
#define MADCAP_SMPHeader_DrSLID MADCAP_FIELD(256, 16)
#define MADCAP_SMPHeader_DrDLID MADCAP_FIELD(272, 16)

#define MADCAP_SIZE_NodeInfo 40
#define MADCAP_NodeInfo_BaseVersion MADCAP_FIELD(0, 8)
#define MADCAP_NodeInfo_ClassVersion MADCAP_FIELD(8, 8)
#define MADCAP_NodeInfo_NodeType MADCAP_FIELD(16, 8)
#define MADCAP_NodeInfo_NumPorts MADCAP_FIELD(24, 8)
#define MADCAP_NodeInfo_SystemImageGUID MADCAP_FIELD(32, 64)
#define MADCAP_NodeInfo_NodeGUID MADCAP_FIELD(96, 64)
#define MADCAP_NodeInfo_PortGUID MADCAP_FIELD(160, 64)
#define MADCAP_NodeInfo_PartitionCap MADCAP_FIELD(224, 16)
#define MADCAP_NodeInfo_DeviceID MADCAP_FIELD(240, 16)
#define MADCAP_NodeInfo_Revision MADCAP_FIELD(256, 32)
#define MADCAP_NodeInfo_LocalPortNum MADCAP_FIELD(288, 8)
#define MADCAP_NodeInfo_VendorID MADCAP_FIELD(296, 24)

#define MADCAP_SIZE_SwitchInfo 64
#define MADCAP_SwitchInfo_LinearFDBCap MADCAP_FIELD(0, 16)
#define MADCAP_SwitchInfo_RandomFDBCap MADCAP_FIELD(16, 16)
#define MADCAP_SwitchInfo_MulticastFDBCap MADCAP_FIELD(32, 16)
#define MADCAP_SwitchInfo_LinearFDBTop MADCAP_FIELD(48, 16)
#define MADCAP_SwitchInfo_DefaultPort MADCAP_FIELD(64, 8)
#define MADCAP_SwitchInfo_DefaultMulticastPrimaryPort MADCAP_FIELD(72, 8)
#define MADCAP_SwitchInfo_DefaultMulticastNotPrimaryPort MADCAP_FIELD(80, 8)
#define MADCAP_SwitchInfo_LifeTimeValue MADCAP_FIELD(88, 5)
#define MADCAP_SwitchInfo_PortStateChange MADCAP_FIELD(93, 1)
#define MADCAP_SwitchInfo_OptimizedSLtoVLMappingProgramming MADCAP_FIELD(94, 2)
#define MADCAP_SwitchInfo_LIDsPerPort MADCAP_FIELD(96, 16)
#define MADCAP_SwitchInfo_PartitionEnforcementCap MADCAP_FIELD(112, 16)
#define MADCAP_SwitchInfo_InboundEnforcementCap MADCAP_FIELD(128, 1)
#define MADCAP_SwitchInfo_OutboundEnforcementCap MADCAP_FIELD(129, 1)
#define MADCAP_SwitchInfo_FilterRawInboundCap MADCAP_FIELD(130, 1)
#define MADCAP_SwitchInfo_FilterRawOutboundCap MADCAP_FIELD(131, 1)
#define MADCAP_SwitchInfo_EnhancedPort0 MADCAP_FIELD(132, 1)
#define MADCAP_SwitchInfo_MulticastFDBTop MADCAP_FIELD(144, 16)

#define MADCAP_SIZE_PortInfo 64
#define MADCAP_PortInfo_M_Key MADCAP_FIELD(0, 64)
#define MADCAP_PortInfo_GIDPrefix MADCAP_FIELD(64, 64)
#define MADCAP_PortInfo_LID MADCAP_FIELD(128, 16)
#define MADCAP_PortInfo_MasterSMLID MADCAP_FIELD(144, 16)
#define MADCAP_PortInfo_CapabilityMask MADCAP_FIELD(160, 32)
#define MADCAP_PortInfo_DiagCode MADCAP_FIELD(192, 16)
#define MADCAP_PortInfo_M_KeyLeasePeriod MADCAP_FIELD(208, 16)
#define MADCAP_PortInfo_LocalPortNum MADCAP_FIELD(224, 8)
#define MADCAP_PortInfo_LinkWidthEnabled MADCAP_FIELD(232, 8)
#define MADCAP_PortInfo_LinkWidthSupported MADCAP_FIELD(240, 8)
#define MADCAP_PortInfo_LinkWidthActive MADCAP_FIELD(248, 8)
#define MADCAP_PortInfo_LinkSpeedSupported MADCAP_FIELD(256, 4)
#define MADCAP_PortInfo_PortState MADCAP_FIELD(260, 4)
#define MADCAP_PortInfo_PortPhysicalState MADCAP_FIELD(264, 4)
#define MADCAP_PortInfo_LinkDownDefaultState MADCAP_FIELD(268, 4)
#define MADCAP_PortInfo_M_KeyProtectBits MADCAP_FIELD(272, 2)
#define MADCAP_PortInfo_LMC MADCAP_FIELD(277, 3)
#define MADCAP_PortInfo_LinkSpeedActive MADCAP_FIELD(280, 4)
#define MADCAP_PortInfo_LinkSpeedEnabled MADCAP_FIELD(284, 4)
#define MADCAP_PortInfo_NeighborMTU MADCAP_FIELD(288, 4)
#define MADCAP_PortInfo_MasterSMSL MADCAP_FIELD(292, 4)
#define MADCAP_PortInfo_VLCap MADCAP_FIELD(296, 4)
#define MADCAP_PortInfo_InitType MADCAP_FIELD(300, 4)
#define MADCAP_PortInfo_VLHighLimit MADCAP_FIELD(304, 8)
#define MADCAP_PortInfo_VLArbitrationHighCap MADCAP_FIELD(312, 8)
#define MADCAP_PortInfo_VLArbitrationLowCap MADCAP_FIELD(320, 8)
#define MADCAP_PortInfo_InitTypeReply MADCAP_FIELD(328, 4)
#define MADCAP_PortInfo_MTUCap MADCAP_FIELD(332, 4)
#define MADCAP_PortInfo_VLStallCount MADCAP_FIELD(336, 3)
#define MADCAP_PortInfo_HOQLife MADCAP_FIELD(339, 5)
#define MADCAP_PortInfo_OperationalVLs MADCAP_FIELD(344, 4)
#define MADCAP_PortInfo_PartitionEnforcementInbound MADCAP_FIELD(348, 1)
#define MADCAP_PortInfo_PartitionEnforcementOutbound MADCAP_FIELD(349, 1)
#define MADCAP_PortInfo_FilterRawInbound MADCAP_FIELD(350, 1)
#define MADCAP_PortInfo_FilterRawOutbound MADCAP_FIELD(351, 1)
#define MADCAP_PortInfo_M_KeyViolations MADCAP_FIELD(352, 16)
#define MADCAP_PortInfo_P_KeyViolations MADCAP_FIELD(368, 16)
#define MADCAP_PortInfo_Q_KeyViolations MADCAP_FIELD(384, 16)
#define MADCAP_PortInfo_GUIDCap MADCAP_FIELD(400, 8)
#define MADCAP_PortInfo_ClientReregister MADCAP_FIELD(408, 1)
#define MADCAP_PortInfo_MulticastPKeyTrapSuppressionEnabled MADCAP_FIELD(409, 2)
#define MADCAP_PortInfo_SubnetTimeOut MADCAP_FIELD(411, 5)
#define MADCAP_PortInfo_RespTimeValue MADCAP_FIELD(419, 5)
#define MADCAP_PortInfo_LocalPhyErrors MADCAP_FIELD(424, 4)
#define MADCAP_PortInfo_OverrunErrors MADCAP_FIELD(428, 4)
#define MADCAP_PortInfo_MaxCreditHint MADCAP_FIELD(432, 16)
#define MADCAP_PortInfo_LinkSpeedExtActive2 MADCAP_FIELD(449, 2)
#define MADCAP_PortInfo_LinkSpeedExtSupported2 MADCAP_FIELD(451, 2)
#define MADCAP_PortInfo_LinkSpeedExtEnabled2 MADCAP_FIELD(453, 3)
#define MADCAP_PortInfo_LinkRoundTripLatency MADCAP_FIELD(456, 24)
#define MADCAP_PortInfo_CapabilityMask2 MADCAP_FIELD(480, 16)
#define MADCAP_PortInfo_LinkSpeedExtActive MADCAP_FIELD(496, 4)
#define MADCAP_PortInfo_LinkSpeedExtSupported MADCAP_FIELD(500, 4)
#define MADCAP_PortInfo_LinkSpeedExtEnabled MADCAP_FIELD(507, 5)

#define MADCAP_SIZE_PortInfoExtended 64
#define MADCAP_PortInfoExtended_CapabilityMask MADCAP_FIELD(0, 32)
#define MADCAP_PortInfoExtended_FECModeActive MADCAP_FIELD(32, 16)
#define MADCAP_PortInfoExtended_FDRFECModeSupported MADCAP_FIELD(48, 16)
#define MADCAP_PortInfoExtended_FDRFECModeEnabled MADCAP_FIELD(64, 16)
#define MADCAP_PortInfoExtended_EDRFECModeSupported MADCAP_FIELD(80, 16)
#define MADCAP_PortInfoExtended_EDRFECModeEnabled MADCAP_FIELD(96, 16)
#define MADCAP_PortInfoExtended_HDRFECModeSupported MADCAP_FIELD(112, 16)
#define MADCAP_PortInfoExtended_HDRFECModeEnabled MADCAP_FIELD(128, 16)
#define MADCAP_PortInfoExtended_NDRFECModeSupported MADCAP_FIELD(144, 16)
#define MADCAP_PortInfoExtended_NDRFECModeEnabled MADCAP_FIELD(160, 16)

#define MADCAP_SIZE_MlnxExtPortInfo 64
#define MADCAP_MlnxExtPortInfo_StateChangeEnable MADCAP_FIELD(24, 8)
#define MADCAP_MlnxExtPortInfo_LinkSpeedSupported MADCAP_FIELD(56, 8)
#define MADCAP_MlnxExtPortInfo_LinkSpeedEnabled MADCAP_FIELD(88, 8)
#define MADCAP_MlnxExtPortInfo_LinkSpeedActive MADCAP_FIELD(120, 8)

#define MADCAP_SIZE_ClassPortInfo 72
#define MADCAP_ClassPortInfo_BaseVersion MADCAP_FIELD(0, 8)
#define MADCAP_ClassPortInfo_ClassVersion MADCAP_FIELD(8, 8)
#define MADCAP_ClassPortInfo_CapabilityMask MADCAP_FIELD(16, 16)
#define MADCAP_ClassPortInfo_CapabilityMask2 MADCAP_FIELD(32, 27)
#define MADCAP_ClassPortInfo_RespTimeValue MADCAP_FIELD(59, 5)
#define MADCAP_ClassPortInfo_RedirectGID MADCAP_FIELD(64, 128)
#define MADCAP_ClassPortInfo_RedirectTC MADCAP_FIELD(192, 8)
#define MADCAP_ClassPortInfo_RedirectSL MADCAP_FIELD(200, 4)
#define MADCAP_ClassPortInfo_RedirectFL MADCAP_FIELD(204, 20)
#define MADCAP_ClassPortInfo_RedirectLID MADCAP_FIELD(224, 16)
#define MADCAP_ClassPortInfo_RedirectP_Key MADCAP_FIELD(240, 16)
#define MADCAP_ClassPortInfo_RedirectQP MADCAP_FIELD(264, 24)
#define MADCAP_ClassPortInfo_RedirectQ_Key MADCAP_FIELD(288, 32)
#define MADCAP_ClassPortInfo_TrapGID MADCAP_FIELD(320, 128)
#define MADCAP_ClassPortInfo_TrapTC MADCAP_FIELD(448, 8)
#define MADCAP_ClassPortInfo_TrapSL MADCAP_FIELD(456, 4)
#define MADCAP_ClassPortInfo_TrapFL MADCAP_FIELD(460, 20)
#define MADCAP_ClassPortInfo_TrapLID MADCAP_FIELD(480, 16)
#define MADCAP_ClassPortInfo_TrapP_Key MADCAP_FIELD(496, 16)
#define MADCAP_ClassPortInfo_TrapHL MADCAP_FIELD(512, 8)
#define MADCAP_ClassPortInfo_TrapQP MADCAP_FIELD(520, 24)
#define MADCAP_ClassPortInfo_TrapQ_Key MADCAP_FIELD(544, 32)

#define MADCAP_SIZE_Notice 64
#define MADCAP_Notice_IsGeneric MADCAP_FIELD(0, 1)
#define MADCAP_Notice_Type MADCAP_FIELD(1, 7)
#define MADCAP_Notice_ProducerType MADCAP_FIELD(8, 24)
#define MADCAP_Notice_TrapNumber MADCAP_FIELD(32, 16)
#define MADCAP_Notice_IssuerLID MADCAP_FIELD(48, 16)
#define MADCAP_Notice_NoticeToggle MADCAP_FIELD(64, 1)
#define MADCAP_Notice_NoticeCount MADCAP_FIELD(65, 15)
#define MADCAP_Notice_DataDetails MADCAP_FIELD(80, 432)

#define MADCAP_SIZE_Trap128 54
#define MADCAP_Trap128_LIDADDR MADCAP_FIELD(80, 16)

#define MADCAP_SIZE_Trap129 54
#define MADCAP_Trap129_LIDADDR MADCAP_FIELD(96, 16)
#define MADCAP_Trap129_PortNo MADCAP_FIELD(112, 8)

#define MADCAP_SIZE_Trap144 54
#define MADCAP_Trap144_LIDADDR MADCAP_FIELD(96, 16)
#define MADCAP_Trap144_OtherLocalChanges MADCAP_FIELD(127, 1)
#define MADCAP_Trap144_CapabilityMask MADCAP_FIELD(128, 32)
#define MADCAP_Trap144_LinkSpeedEnabledChange MADCAP_FIELD(173, 1)
#define MADCAP_Trap144_LinkWidthEnabledChange MADCAP_FIELD(174, 1)
#define MADCAP_Trap144_NodeDescriptionChange MADCAP_FIELD(175, 1)
#define MADCAP_Trap144_CapabilityMask2 MADCAP_FIELD(176, 16)

#define MADCAP_SIZE_Trap145 54
#define MADCAP_Trap145_LIDADDR MADCAP_FIELD(96, 16)
#define MADCAP_Trap145_SystemImageGUID MADCAP_FIELD(128, 64)

#define MADCAP_SIZE_Trap256 54
#define MADCAP_Trap256_LIDADDR MADCAP_FIELD(96, 16)
#define MADCAP_Trap256_DRSLID MADCAP_FIELD(112, 16)
#define MADCAP_Trap256_Method MADCAP_FIELD(128, 8)
#define MADCAP_Trap256_AttributeID MADCAP_FIELD(144, 16)
#define MADCAP_Trap256_AttributeModifier MADCAP_FIELD(160, 32)
#define MADCAP_Trap256_M_Key MADCAP_FIELD(192, 64)
#define MADCAP_Trap256_DRNotice MADCAP_FIELD(264, 1)
#define MADCAP_Trap256_DRPathTruncated MADCAP_FIELD(265, 1)
#define MADCAP_Trap256_DRHopCount MADCAP_FIELD(266, 6)
#define MADCAP_Trap256_DRNoticeReturnPath MADCAP_FIELD(272, 240)

#define MADCAP_SIZE_Trap257 54
#define MADCAP_Trap257_LIDADDR1 MADCAP_FIELD(96, 16)
#define MADCAP_Trap257_LIDADDR2 MADCAP_FIELD(112, 16)
#define MADCAP_Trap257_Key MADCAP_FIELD(128, 32)
#define MADCAP_Trap257_SL MADCAP_FIELD(160, 4)
#define MADCAP_Trap257_QP1 MADCAP_FIELD(168, 24)
#define MADCAP_Trap257_QP2 MADCAP_FIELD(200, 24)
#define MADCAP_Trap257_GIDADDR1 MADCAP_FIELD(224, 128)
#define MADCAP_Trap257_GIDADDR2 MADCAP_FIELD(352, 128)

#define MADCAP_SIZE_Trap259 54
#define MADCAP_Trap259_DataValid MADCAP_FIELD(80, 16)
#define MADCAP_Trap259_LIDADDR1 MADCAP_FIELD(96, 16)
#define MADCAP_Trap259_LIDADDR2 MADCAP_FIELD(112, 16)
#define MADCAP_Trap259_P_Key MADCAP_FIELD(128, 16)
#define MADCAP_Trap259_SL MADCAP_FIELD(144, 4)
#define MADCAP_Trap259_QP1 MADCAP_FIELD(152, 24)
#define MADCAP_Trap259_QP2 MADCAP_FIELD(184, 24)
#define MADCAP_Trap259_GIDADDR1 MADCAP_FIELD(208, 128)
#define MADCAP_Trap259_GIDADDR2 MADCAP_FIELD(336, 128)
#define MADCAP_Trap259_SWLIDADDR MADCAP_FIELD(464, 16)
#define MADCAP_Trap259_PortNo MADCAP_FIELD(480, 8)

#define MADCAP_SIZE_PortCounters 44
#define MADCAP_PortCounters_PortSelect MADCAP_FIELD(8, 8)
#define MADCAP_PortCounters_CounterSelect MADCAP_FIELD(16, 16)
#define MADCAP_PortCounters_SymbolErrorCounter MADCAP_FIELD(32, 16)
#define MADCAP_PortCounters_LinkErrorRecoveryCounter MADCAP_FIELD(48, 8)
#define MADCAP_PortCounters_LinkDownedCounter MADCAP_FIELD(56, 8)
#define MADCAP_PortCounters_PortRcvErrors MADCAP_FIELD(64, 16)
#define MADCAP_PortCounters_PortRcvRemotePhysicalErrors MADCAP_FIELD(80, 16)
#define MADCAP_PortCounters_PortRcvSwitchRelayErrors MADCAP_FIELD(96, 16)
#define MADCAP_PortCounters_PortXmitDiscards MADCAP_FIELD(112, 16)
#define MADCAP_PortCounters_PortXmitConstraintErrors MADCAP_FIELD(128, 8)
#define MADCAP_PortCounters_PortRcvConstraintErrors MADCAP_FIELD(136, 8)
#define MADCAP_PortCounters_CounterSelect2 MADCAP_FIELD(144, 8)
#define MADCAP_PortCounters_LocalLinkIntegrityErrors MADCAP_FIELD(152, 4)
#define MADCAP_PortCounters_ExcessiveBufferOverrunErrors MADCAP_FIELD(156, 4)
#define MADCAP_PortCounters_QP1Dropped MADCAP_FIELD(160, 16)
#define MADCAP_PortCounters_VL15Dropped MADCAP_FIELD(176, 16)
#define MADCAP_PortCounters_PortXmitData MADCAP_FIELD(192, 32)
#define MADCAP_PortCounters_PortRcvData MADCAP_FIELD(224, 32)
#define MADCAP_PortCounters_PortXmitPkts MADCAP_FIELD(256, 32)
#define MADCAP_PortCounters_PortRcvPkts MADCAP_FIELD(288, 32)
#define MADCAP_PortCounters_PortXmitWait MADCAP_FIELD(320, 32)

#define MADCAP_SIZE_PortCountersExtended 184
#define MADCAP_PortCountersExtended_PortSelect MADCAP_FIELD(8, 8)
#define MADCAP_PortCountersExtended_CounterSelect MADCAP_FIELD(16, 16)
#define MADCAP_PortCountersExtended_CounterSelect2 MADCAP_FIELD(32, 32)
#define MADCAP_PortCountersExtended_PortXmitData MADCAP_FIELD(64, 64)
#define MADCAP_PortCountersExtended_PortRcvData MADCAP_FIELD(128, 64)
#define MADCAP_PortCountersExtended_PortXmitPkts MADCAP_FIELD(192, 64)
#define MADCAP_PortCountersExtended_PortRcvPkts MADCAP_FIELD(256, 64)
#define MADCAP_PortCountersExtended_PortUnicastXmitPkts MADCAP_FIELD(320, 64)
#define MADCAP_PortCountersExtended_PortUnicastRcvPkts MADCAP_FIELD(384, 64)
#define MADCAP_PortCountersExtended_PortMulticastXmitPkts MADCAP_FIELD(448, 64)
#define MADCAP_PortCountersExtended_PortMulticastRcvPkts MADCAP_FIELD(512, 64)
#define MADCAP_PortCountersExtended_SymbolErrorCounter MADCAP_FIELD(576, 64)
#define MADCAP_PortCountersExtended_LinkErrorRecoveryCounter MADCAP_FIELD(640, 64)
#define MADCAP_PortCountersExtended_LinkDownedCounter MADCAP_FIELD(704, 64)
#define MADCAP_PortCountersExtended_PortRcvErrors MADCAP_FIELD(768, 64)
#define MADCAP_PortCountersExtended_PortRcvRemotePhysicalErrors MADCAP_FIELD(832, 64)
#define MADCAP_PortCountersExtended_PortRcvSwitchRelayErrors MADCAP_FIELD(896, 64)
#define MADCAP_PortCountersExtended_PortXmitDiscards MADCAP_FIELD(960, 64)
#define MADCAP_PortCountersExtended_PortXmitConstraintErrors MADCAP_FIELD(1024, 64)
#define MADCAP_PortCountersExtended_PortRcvConstraintErrors MADCAP_FIELD(1088, 64)
#define MADCAP_PortCountersExtended_LocalLinkIntegrityErrors MADCAP_FIELD(1152, 64)
#define MADCAP_PortCountersExtended_ExcessiveBufferOverrunErrors MADCAP_FIELD(1216, 64)
#define MADCAP_PortCountersExtended_VL15Dropped MADCAP_FIELD(1280, 64)
#define MADCAP_PortCountersExtended_PortXmitWait MADCAP_FIELD(1344, 64)
#define MADCAP_PortCountersExtended_QP1Dropped MADCAP_FIELD(1408, 64)

#define MADCAP_SIZE_CongestionInfo 4
#define MADCAP_CongestionInfo_CongestionInfo MADCAP_FIELD(0, 16)
#define MADCAP_CongestionInfo_ControlTableCap MADCAP_FIELD(16, 8)

#define MADCAP_SIZE_CongestionKeyInfo 16
#define MADCAP_CongestionKeyInfo_CC_Key MADCAP_FIELD(0, 64)
#define MADCAP_CongestionKeyInfo_CC_KeyProtectBit MADCAP_FIELD(64, 1)
#define MADCAP_CongestionKeyInfo_CC_KeyLeasePeriod MADCAP_FIELD(80, 16)
#define MADCAP_CongestionKeyInfo_CC_KeyViolations MADCAP_FIELD(96, 16)

#define MADCAP_SIZE_SwitchCongestionSetting 76
#define MADCAP_SwitchCongestionSetting_Control_Map MADCAP_FIELD(0, 32)
#define MADCAP_SwitchCongestionSetting_Victim_Mask MADCAP_FIELD(32, 256)
#define MADCAP_SwitchCongestionSetting_Credit_Mask MADCAP_FIELD(288, 256)
#define MADCAP_SwitchCongestionSetting_Threshold MADCAP_FIELD(544, 4)
#define MADCAP_SwitchCongestionSetting_Packet_Size MADCAP_FIELD(552, 8)
#define MADCAP_SwitchCongestionSetting_CS_Threshold MADCAP_FIELD(560, 4)
#define MADCAP_SwitchCongestionSetting_CS_ReturnDelay MADCAP_FIELD(576, 16)
#define MADCAP_SwitchCongestionSetting_Marking_Rate MADCAP_FIELD(592, 16)

#define MADCAP_SIZE_SwitchPortCongestionSettingElement 4
#define MADCAP_SwitchPortCongestionSettingElement_Valid MADCAP_FIELD(0, 1)
#define MADCAP_SwitchPortCongestionSettingElement_Control_Type MADCAP_FIELD(1, 1)
#define MADCAP_SwitchPortCongestionSettingElement_Threshold MADCAP_FIELD(4, 4)
#define MADCAP_SwitchPortCongestionSettingElement_Packet_Size MADCAP_FIELD(8, 8)
#define MADCAP_SwitchPortCongestionSettingElement_Cong_Parm MADCAP_FIELD(16, 16)

#define MADCAP_SIZE_CACongestionSetting 132
#define MADCAP_CACongestionSetting_Port_Control MADCAP_FIELD(0, 16)
#define MADCAP_CACongestionSetting_Control_Map MADCAP_FIELD(16, 16)

#define MADCAP_SIZE_CongestionControlTable 132
#define MADCAP_CongestionControlTable_CCTI_Limit MADCAP_FIELD(0, 16)

#define MADCAP_SIZE_CongestionLog 224
#define MADCAP_CongestionLog_LogType MADCAP_FIELD(0, 8)
#define MADCAP_CongestionLog_CongestionFlags MADCAP_FIELD(8, 8)
#define MADCAP_CongestionLog_LogEventsCounter MADCAP_FIELD(16, 16)
#define MADCAP_CongestionLog_CurrentTimeStamp MADCAP_FIELD(32, 32)
#define MADCAP_CongestionLog_PortMap MADCAP_FIELD(64, 256)

#define MADCAP_SIZE_CongestionLogCA 224
#define MADCAP_CongestionLogCA_LogType MADCAP_FIELD(0, 8)
#define MADCAP_CongestionLogCA_CongestionFlags MADCAP_FIELD(8, 8)
#define MADCAP_CongestionLogCA_ThresholdEventCounter MADCAP_FIELD(16, 16)
#define MADCAP_CongestionLogCA_ThresholdCongestionEventMap MADCAP_FIELD(32, 16)
#define MADCAP_CongestionLogCA_CurrentTimeStamp MADCAP_FIELD(64, 32)

#define MADCAP_COUNTERS 22
#define MADCAP_COUNTER_SymbolErrorCounter 0
#define MADCAP_COUNTER_LinkErrorRecoveryCounter 1
#define MADCAP_COUNTER_LinkDownedCounter 2
#define MADCAP_COUNTER_PortRcvErrors 3
#define MADCAP_COUNTER_PortRcvRemotePhysicalErrors 4
#define MADCAP_COUNTER_PortRcvSwitchRelayErrors 5
#define MADCAP_COUNTER_PortXmitDiscards 6
#define MADCAP_COUNTER_PortXmitConstraintErrors 7
#define MADCAP_COUNTER_PortRcvConstraintErrors 8
#define MADCAP_COUNTER_LocalLinkIntegrityErrors 9
#define MADCAP_COUNTER_ExcessiveBufferOverrunErrors 10
#define MADCAP_COUNTER_VL15Dropped 11
#define MADCAP_COUNTER_QP1Dropped 12
#define MADCAP_COUNTER_PortXmitWait 13
#define MADCAP_COUNTER_PortXmitData 14
#define MADCAP_COUNTER_PortRcvData 15
#define MADCAP_COUNTER_PortXmitPkts 16
#define MADCAP_COUNTER_PortRcvPkts 17
#define MADCAP_COUNTER_PortUnicastXmitPkts 18
#define MADCAP_COUNTER_PortUnicastRcvPkts 19
#define MADCAP_COUNTER_PortMulticastXmitPkts 20
#define MADCAP_COUNTER_PortMulticastRcvPkts 21

#endif
