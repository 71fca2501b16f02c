//! Records as the stock tool prints them.
//!
//! It often prints several fields as one number, so most are given here by their bytes.

use std::fmt::Display;
use std::io::{Result, Write};

use madcap_core::wire::administration::{
    GuidRecord, Holder, InformRecord, LinearRecord, LinkRecord, MemberRecord, MulticastRecord,
    NodeRecord, PKeyRecord, PortInfoRecord, ServiceRecord, SlToVlRecord, SmInfoRecord,
    SwitchInfoRecord, VlArbitrationRecord,
};
use madcap_core::wire::{ClassPortInfo, Gid, Layout, Lid, NodeDescription, PathRecord};
use madcap_model::text::safe;

use crate::compat::flag::Flag;
use crate::compat::options::Call;
use crate::compat::{fields, smpquery};

const HIDDEN: &str = "<not displayed>";

/// Prints one record, with its labels padded to `width`.
struct Page<'a> {
    out: &'a mut dyn Write,
    bytes: &'a [u8],
    width: usize,
}

impl<'a> Page<'a> {
    fn new(
        out: &'a mut dyn Write,
        title: &str,
        record: &'a impl Layout,
        width: usize,
    ) -> Result<Self> {
        writeln!(out, "{title}")?;
        Ok(Self { out, bytes: record.as_bytes(), width })
    }

    fn line(&mut self, label: &str, value: impl Display) -> Result<&mut Self> {
        writeln!(self.out, "\t\t{label:.<width$}{value}", width = self.width)?;
        Ok(self)
    }

    fn text(&mut self, text: impl Display) -> Result<&mut Self> {
        writeln!(self.out, "{text}")?;
        Ok(self)
    }

    /// Each of `fields` is `label@byte+length:style`. `d` is decimal, `x` and `X` are hexadecimal,
    /// `w` and `W` the same at full width, and `g` is a GID.
    fn fields(&mut self, fields: &str) -> Result<&mut Self> {
        for field in fields.split(',').map(str::trim) {
            let parts = Vec::from_iter(field.split(['@', '+', ':']));
            let [start, length] =
                [1, 2].map(|at| parts[at].parse::<usize>().expect("a number in the spec"));
            let value =
                self.bytes[start..][..length].iter().fold(0, |all, &it| all << 8 | u128::from(it));
            let digits = 2 * length;
            let text = match parts[3] {
                "d" => value.to_string(),
                "x" => format!("{value:#x}"),
                "X" => format!("0x{value:X}"),
                "w" => format!("0x{value:0digits$x}"),
                "W" => format!("0x{value:0digits$X}"),
                _ => Gid(value.to_be_bytes()).to_string(),
            };
            self.line(parts[0], text)?;
        }
        Ok(self)
    }
}

fn shows_keys(call: &Call) -> bool {
    call.has(Flag::ShowKeys) && call.global.from().is_none()
}

fn cells(values: impl Iterator<Item = u8>) -> String {
    values.map(|value| format!("{value:2}|")).collect()
}

pub fn description(node: &NodeRecord) -> NodeDescription {
    NodeDescription::new(&node.description())
}

pub fn name(node: &NodeRecord, call: &Call) -> String {
    let mapped = call.names.of(node.held().node_guid());
    safe(mapped.map_or(description(node).text(), str::as_bytes))
}

pub fn class(out: &mut dyn Write, info: &ClassPortInfo) -> Result<()> {
    let mut page = Page::new(out, "SA ClassPortInfo:", info, 25)?;
    page.fields("Base version@0+1:d, Class version@1+1:d, Capability mask@2+2:W")?
        .line("Capability mask 2", format!("0x{:08X}", info.capability_mask2()))?
        .line("Response time value", format!("0x{:02X}", info.response_time_value()))?
        .fields(
            "Redirect GID@8+16:g, Redirect TC/SL/FL@24+4:W, Redirect LID@28+2:d, Redirect PKey@30+2:W,
            Redirect QP@32+4:W, Redirect QKey@36+4:W, Trap GID@40+16:g, Trap TC/SL/FL@56+4:W,
            Trap LID@60+2:d, Trap PKey@62+2:W, Trap HL/QP@64+4:W, Trap QKey@68+4:W",
        )
        .map(drop)
}

pub fn node(out: &mut dyn Write, node: &NodeRecord, call: &Call) -> Result<()> {
    Page::new(out, "NodeRecord dump:", node, 24)?
        .fields("lid@0+2:d, reserved@2+2:X, base_version@4+1:X, class_version@5+1:X")?
        .line("node_type", fields::styled("type", node.held().node_type().0.into()))?
        .fields(
            "num_ports@7+1:d, sys_guid@8+8:w, node_guid@16+8:w, port_guid@24+8:w, partition_cap@32+2:X,
            device_id@34+2:X, revision@36+4:X, port_num@40+1:d, vendor_id@41+3:X",
        )?
        .line("NodeDescription", name(node, call))
        .map(drop)
}

pub fn path(out: &mut dyn Write, path: &PathRecord, _: &Call) -> Result<()> {
    Page::new(out, "PathRecord dump:", path, 24)?
        .fields(
            "service_id@0+8:w, dgid@8+16:g, sgid@24+16:g, dlid@40+2:d, slid@42+2:d, hop_flow_raw@44+4:X,
            tclass@48+1:X, num_path_revers@49+1:X, pkey@50+2:X",
        )?
        .line("qos_class", format!("0x{:X}", path.qos_class()))?
        .line("sl", format!("0x{:X}", path.service_level()))?
        .fields("mtu@54+1:X, rate@55+1:X, pkt_life@56+1:X, preference@57+1:X, resv2@58+6:W")
        .map(drop)
}

pub fn manager_port(out: &mut dyn Write, port: &PortInfoRecord) -> Result<()> {
    Page::new(out, "PortInfoRecord dump:", port, 24)?
        .fields("EndPortLid@0+2:d, PortNum@2+1:d, base_lid@20+2:d, master_sm_base_lid@22+2:d, capability_mask@24+4:X")
        .map(drop)
}

pub fn port(out: &mut dyn Write, port: &PortInfoRecord, call: &Call) -> Result<()> {
    Page::new(out, "PortInfoRecord dump:\n\tRID", port, 24)?
        .fields("EndPortLid@0+2:d, PortNum@2+1:d, Options@3+1:x")?
        .text("\tPortInfo dump:")?;
    let mut text = Vec::new();
    smpquery::dump_port_info(&mut text, &port.held(), shows_keys(call))?;
    // The names of a mask's bits are indented already.
    let indent = |line: &str| if line.starts_with('\t') { "" } else { "\t\t" };
    String::from_utf8_lossy(&text).lines().try_for_each(|it| writeln!(out, "{}{it}", indent(it)))
}

pub fn member(out: &mut dyn Write, member: &MemberRecord, _: &Call) -> Result<()> {
    let mut page = Page::new(out, "MCMember Record dump:", member, 24)?;
    page.fields(
        "MGID@0+16:g, PortGid@16+16:g, qkey@32+4:x, mlid@36+2:x, mtu@38+1:x, TClass@39+1:x, pkey@40+2:x,
        rate@42+1:x, pkt_life@43+1:x",
    )?;
    let rest = [
        ("SL", member.service_level().into()),
        ("FlowLabel", member.flow_label()),
        ("HopLimit", member.hop_limit().into()),
        ("Scope", member.scope().into()),
        ("JoinState", member.join_state().into()),
        ("ProxyJoin", member.is_proxy().into()),
    ];
    rest.into_iter()
        .try_for_each(|(label, value)| page.line(label, format!("{value:#x}")).map(drop))
}

pub fn group(out: &mut dyn Write, group: &MemberRecord, _: &Call) -> Result<()> {
    Page::new(out, "MCMemberRecord group dump:", group, 24)?
        .fields("MGID@0+16:g, Mlid@36+2:X, Mtu@38+1:X, pkey@40+2:X, Rate@42+1:X")?
        .line("SL", format!("0x{:X}", group.service_level()))
        .map(drop)
}

pub fn named_member(out: &mut dyn Write, member: &MemberRecord, name: &str) -> Result<()> {
    Page::new(out, "MCMemberRecord member dump:", member, 24)?
        .fields("MGID@0+16:g, Mlid@36+2:X, PortGid@16+16:g, ScopeState@48+1:X")?
        .line("ProxyJoin", format!("0x{}", u8::from(member.is_proxy())))?
        .line("NodeDescription", name)
        .map(drop)
}

pub fn service(out: &mut dyn Write, service: &ServiceRecord, call: &Call) -> Result<()> {
    let mut page = Page::new(out, "ServiceRecord dump:", service, 24)?;
    page.fields("ServiceID@0+8:w, ServiceGID@8+16:g, ServiceP_Key@24+2:X, ServiceLease@28+4:X")?;
    if shows_keys(call) {
        page.fields("ServiceKey@32+16:w")
    } else {
        page.line("ServiceKey", HIDDEN)
    }?;
    page.line("ServiceName", safe(NodeDescription::new(&service.name()).text()))?;
    // The data is four runs of 16 bytes, in ever wider numbers.
    for (run, (length, style)) in [(1, 'X'), (2, 'X'), (4, 'X'), (8, 'w')].into_iter().enumerate() {
        for index in 0..16 / length {
            let start = 112 + 16 * run + index * length;
            page.fields(&format!(
                "ServiceData{}.{}@{start}+{length}:{style}",
                8 * length,
                index + 1
            ))?;
        }
    }
    Ok(())
}

pub fn manager(out: &mut dyn Write, manager: &SmInfoRecord, call: &Call) -> Result<()> {
    let mut page = Page::new(out, "SMInfoRecord dump:\n\t\tRID", manager, 22)?;
    page.fields("LID@0+2:d")?.text("\t\tSMInfo dump:")?.fields("GUID@4+8:w")?;
    let is_secret = manager.sm_key().0 != 0 && !shows_keys(call);
    if is_secret { page.line("SM_Key", HIDDEN) } else { page.fields("SM_Key@12+8:w") }?
        .fields("ActCount@20+4:d")?
        .line("Priority", manager.held().priority())?
        .line("SMState", manager.held().state().0)
        .map(drop)
}

pub fn switch(out: &mut dyn Write, switch: &SwitchInfoRecord, has_top: bool) -> Result<()> {
    let mut page = Page::new(out, "SwitchInfoRecord dump:\n\t\tRID", switch, 40)?;
    page.fields("LID@0+2:d")?.text("\t\tSwitchInfo dump:")?.fields(
        "LinearFDBCap@4+2:X, RandomFDBCap@6+2:X, MulticastFDBCap@8+2:X, LinearFDBTop@10+2:X,
        DefaultPort@12+1:d, DefaultMulticastPrimaryPort@13+1:d, DefaultMulticastNotPrimaryPort@14+1:d,
        LifeTimeValue/PortStateChange/OpSL2VL@15+1:X, LIDsPerPort@16+2:X,
        PartitionEnforcementCap@18+2:X, flags@20+1:X",
    )?;
    if has_top { page.fields("MulticastFDBTop@22+2:X").map(drop) } else { Ok(()) }
}

pub fn subscription(out: &mut dyn Write, record: &InformRecord, call: &Call) -> Result<()> {
    let (mut page, info) =
        (Page::new(out, "InformInfoRecord dump:\n\t\tRID", record, 24)?, record.held());
    let is_generic = info.is_generic() != 0;
    page.fields("SubscriberGID@0+16:g, SubscriberEnum@16+2:X")?
        .text("\t\tInformInfo dump:")?
        .fields(
            "gid@24+16:g, lid_range_begin@40+2:d, lid_range_end@42+2:d, is_generic@46+1:X,
            subscribe@47+1:X, trap_type@48+2:X",
        )?
        .fields(if is_generic { "trap_num@50+2:d" } else { "dev_id@50+2:X" })?;
    if call.has(Flag::ShowKeys) { page.fields("qpn@52+3:W") } else { page.line("qpn", HIDDEN) }?
        .line("resp_time_val", format!("0x{:X}", info.response_time_value()))?
        .fields(if is_generic { "node_type@57+3:W" } else { "vendor_id@57+3:W" })
        .map(drop)
}

pub fn link(out: &mut dyn Write, link: &LinkRecord, _: &Call) -> Result<()> {
    Page::new(out, "LinkRecord dump:", link, 27)?
        .fields("FromLID@0+2:d, FromPort@2+1:d, ToPort@3+1:d, ToLID@4+2:d")
        .map(drop)
}

pub fn lanes(out: &mut dyn Write, record: &SlToVlRecord, _: &Call) -> Result<()> {
    Page::new(out, "SL2VLTableRecord dump:", record, 27)?
        .fields("LID@0+2:d, InPort@2+1:d, OutPort@3+1:d")?
        .text(format!("\t\tSL:{}\n\t\tVL:{}", cells(0..16), cells(record.held().entries())))
        .map(drop)
}

pub fn arbitration(out: &mut dyn Write, record: &VlArbitrationRecord, _: &Call) -> Result<()> {
    Page::new(out, "VLArbTableRecord dump:", record, 27)?
        .fields("LID@0+2:d, Port@2+1:d, Block@3+1:d")?;
    Vec::from_iter(record.held().entries()).chunks(16).try_for_each(|turns| {
        let (lanes, weights) = (turns.iter().map(|it| it.lane), turns.iter().map(|it| it.weight));
        writeln!(out, "\t\tVL    :{}\n\t\tWeight:{}", cells(lanes), cells(weights))
    })
}

pub fn p_keys(out: &mut dyn Write, record: &PKeyRecord, _: &Call) -> Result<()> {
    Page::new(out, "PKeyTableRecord dump:", record, 27)?
        .fields("LID@0+2:d, Port@4+1:d")?
        // OpenSM leaves this number in its host's byte order, and no table has 256 blocks.
        .line("Block", record.block().min(record.block().swap_bytes()))?
        .text("\t\tPKey Table:")?;
    let keys = Vec::from_iter(record.held().entries().map(|key| key.to_string()));
    keys.chunks(8).try_for_each(|row| writeln!(out, "\t\t{}", row.join(" ")))?;
    writeln!(out)
}

pub fn unicast(out: &mut dyn Write, record: &LinearRecord, _: &Call) -> Result<()> {
    Page::new(out, "LFT Record dump:", record, 27)?
        .fields("LID@0+2:d, Block@2+2:d")?
        .text("\t\tLFT:\n\t\tLID\tPort Number")?;
    for (lid, port) in (u32::from(record.block()) * 64..).zip(record.held().entries()) {
        writeln!(out, "\t\t{lid}\t{port}")?;
    }
    writeln!(out)
}

pub fn multicast(out: &mut dyn Write, record: &MulticastRecord, _: &Call) -> Result<()> {
    Page::new(out, "MFT Record dump:", record, 27)?
        .fields("LID@0+2:d")?
        .line("Position", record.position())?
        .line("Block", record.block())?
        .text("\t\tMFT:\n\t\tMLID\tPort Mask")?;
    let first = u32::from(Lid::FIRST_MULTICAST.0) + u32::from(record.block()) * 32;
    for (lid, mask) in (first..).zip(record.held().entries()) {
        writeln!(out, "\t\t{lid:#06x}\t{mask:#06x}")?;
    }
    writeln!(out)
}

pub fn guids(out: &mut dyn Write, record: &GuidRecord, _: &Call) -> Result<()> {
    let mut page = Page::new(out, "GUIDInfo Record dump:", record, 27)?;
    page.fields("LID@0+2:d, Block@2+1:d")?;
    (0..)
        .zip(record.held().entries())
        .try_for_each(|(index, guid): (u8, _)| page.line(&format!("GUID {index}"), guid).map(drop))
}
