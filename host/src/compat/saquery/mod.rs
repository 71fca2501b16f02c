//! `saquery`.

mod filter;
mod text;

use std::io::Write;

use madcap_collect::Administrator;
use madcap_core::wire::administration::{
    Holder, MemberRecord, NodeRecord, PortInfoRecord, Query, Record,
};
use madcap_core::wire::{CapabilityMask, ClassPortInfo, Guid, Lid, NodeType};
use madcap_model::{Cause, Reading};

use super::flag::Flag;
use super::options::{Call, NAME_MAP, number};
use super::remote::Backend;
use super::{OrFail, Outcome, Stop, Tool};

pub const TOOL: Tool = Tool {
    name: "saquery",
    arguments: "[CPI|NR|PIR|SL2VL|PKTR|VLAR|IIR|LR|SR|PR|MCMR|LFTR|MFTR|GIR|SWIR|SMIR] [NAME|LID[/N[/N]]]",
    flags: &[
        Flag::Paths.switch('p', "list paths"),
        Flag::Nodes.switch('N', "list nodes, or those with a name"),
        Flag::LidsOfName.switch('L', "print the LIDs that have a name"),
        Flag::LidOfName.switch('l', "print the first of them"),
        Flag::GuidsOfName.switch('G', "print the port GUIDs that have a name"),
        Flag::NameOfLid.switch('O', "print the name at a LID"),
        Flag::NameOfGuid.switch('U', "print the name at a port GUID"),
        Flag::Managers.switch('s', "list the ports that run a manager, or may not"),
        Flag::Groups.switch('g', "list multicast groups"),
        Flag::Members.switch('m', "list the members of all groups, or of one MLID"),
        Flag::Links.switch('x', "list links"),
        Flag::Class.switch('c', "show the administrator's ClassPortInfo"),
        Flag::Services.switch('S', "list services"),
        Flag::Subscriptions.switch('I', "list subscriptions"),
        Flag::List.switch('D', "list the adapters' LIDs and names"),
        Flag::SourceToDestination.switch(' ', "the paths between two names or LIDs").taking("A:B"),
        Flag::GidToGid.switch(' ', "the paths between two GIDs").taking("A-B"),
        NAME_MAP,
        Flag::SaKey
            .switch(' ', "the administrator's key; anything but a number asks for it")
            .taking("KEY"),
        Flag::Slid.switch(' ', "paths from this LID").taking("LID"),
        Flag::Dlid.switch(' ', "paths to this LID").taking("LID"),
        Flag::Mlid.switch(' ', "members with this MLID").taking("LID"),
        Flag::Sgid.switch(' ', "paths from this GID").taking("GID"),
        Flag::Dgid.switch(' ', "paths to this GID").taking("GID"),
        Flag::Gid.switch(' ', "members with this port GID").taking("GID"),
        Flag::Mgid.switch(' ', "members of this group").taking("GID"),
        Flag::Reversible.switch('r', "paths that work both ways, if 1").taking("N"),
        Flag::PathCount.switch('n', "at most this many paths for each pair").taking("N"),
        Flag::Pkey.switch(' ', "paths or members in this partition").taking("N"),
        Flag::QosClass.switch('Q', "paths of this class").taking("N"),
        Flag::ServiceLevel.switch(' ', "paths or members on this SL").taking("N"),
        Flag::Mtu.switch('M', "an MTU with its selector").taking("N"),
        Flag::Rate.switch('R', "a rate with its selector").taking("N"),
        Flag::Lifetime.switch(' ', "a packet lifetime with its selector").taking("N"),
        Flag::Qkey.switch('q', "members with this Q_Key").taking("N"),
        Flag::TrafficClass.switch('T', "paths or members of this traffic class").taking("N"),
        Flag::FlowLabel.switch('F', "paths or members with this flow label").taking("N"),
        Flag::HopLimit.switch('H', "paths or members with this hop limit").taking("N"),
        Flag::Scope.switch(' ', "members with this scope").taking("N"),
        Flag::JoinState.switch('J', "members in this state").taking("N"),
        Flag::ProxyJoin.switch('X', "members that joined by proxy, if 1").taking("N"),
        Flag::ServiceId.switch(' ', "paths for this service").taking("N"),
    ],
    lacks: "DGLsy",
    run,
};

// The stock tool ends with an error number.
const IO_ERROR: u8 = 5;
const INVALID: u8 = 22;
const NO_SUCH_NODE: u8 = 64;

type Listing = fn(&Session<'_>, &mut dyn Write) -> Outcome<()>;

/// Each record's name, its short name, and how it is asked for and printed.
const RECORDS: [(&str, &str, Listing); 16] = [
    ("ClassPortInfo", "CPI", |it, out| Ok(text::class(out, &it.class()?)?)),
    ("NodeRecord", "NR", |it, out| it.list(out, it.nodes()?, text::node)),
    ("PortInfoRecord", "PIR", |it, out| it.list(out, it.ports()?, text::port)),
    ("SL2VLTableRecord", "SL2VL", |it, out| it.list(out, it.lane_tables()?, text::lanes)),
    ("PKeyTableRecord", "PKTR", |it, out| it.list(out, it.p_keys()?, text::p_keys)),
    ("VLArbitrationTableRecord", "VLAR", |it, out| {
        it.list(out, it.arbitration()?, text::arbitration)
    }),
    ("InformInfoRecord", "IIR", |it, out| it.list(out, it.subscriptions()?, text::subscription)),
    ("LinkRecord", "LR", |it, out| it.list(out, it.links()?, text::link)),
    ("ServiceRecord", "SR", |it, out| it.list(out, Query::all(), text::service)),
    ("PathRecord", "PR", |it, out| it.list(out, it.paths()?, text::path)),
    ("MCMemberRecord", "MCMR", |it, out| it.list(out, it.members()?, text::member)),
    ("LFTRecord", "LFTR", |it, out| it.list(out, it.unicast()?, text::unicast)),
    ("MFTRecord", "MFTR", |it, out| it.list(out, it.multicast()?, text::multicast)),
    ("GUIDInfoRecord", "GIR", |it, out| it.list(out, it.guids()?, text::guids)),
    ("SwitchInfoRecord", "SWIR", |it, out| it.list_switches(out)),
    ("SMInfoRecord", "SMIR", |it, out| it.list(out, it.managers()?, text::manager)),
];

struct Session<'a> {
    call: &'a Call,
    backend: &'a Backend<'a>,
    administrator: Administrator<'a>,
    /// Without the record's name.
    arguments: &'a [String],
}

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    use Flag::*;
    let of_nodes = [Nodes, LidsOfName, LidOfName, GuidsOfName, NameOfLid, NameOfGuid, List];
    let command = call.last_of(&[&of_nodes[..], &[Class, Managers, Groups, Members]].concat());
    let by_flag = [Paths, SourceToDestination, GidToGid, Services, Subscriptions, Links];
    let by_flag = call.last_of(&by_flag).map(|it| match it.0 {
        Services => "SR",
        Subscriptions => "IIR",
        Links => "LR",
        _ => "PR",
    });
    let find = |name: &str| {
        RECORDS.iter().find(|it| [it.0, it.1].iter().any(|it| it.eq_ignore_ascii_case(name)))
    };
    let named = call.arguments.first().filter(|_| by_flag.is_none() && command.is_none());
    let named = named.and_then(|name| find(name));
    let arguments = &call.arguments[usize::from(named.is_some())..];
    let style = call.last_of(&of_nodes[1..]).map(|it| it.0);
    if arguments.is_empty() && style.is_some_and(|it| it != List) {
        return Err(Stop::Usage("a name, LID or GUID is missing".into()));
    }

    let opened = call.open(false)?;
    let backend = Backend::new(&opened, call);
    let administrator = backend.survey().or_fail("Failed to bind to the SA")?.administrator();
    let session = Session { call, backend: &backend, administrator, arguments };
    match (command.map(|it| it.0), named.or(by_flag.and_then(find))) {
        (Some(Class), _) => text::class(out, &session.class()?)?,
        (Some(Managers), _) => session.list_managers(out)?,
        (Some(Groups), _) => session.list(out, Query::all(), text::group)?,
        (Some(Members), _) => session.list_members(out)?,
        (Some(_), _) => session.list_nodes(out, style)?,
        (None, record) => record.unwrap_or(&RECORDS[1]).2(&session, out)?,
    }
    Ok(0)
}

impl Session<'_> {
    fn wait<T>(&self, answer: impl Future<Output = Reading<T>>) -> Outcome<T> {
        let answer = self.backend.wait(answer).map_err(|error| Stop::Quit(IO_ERROR, error))?;
        answer.map_err(|gap| match gap.cause() {
            Some(Cause::Status { status }) => {
                Stop::Quit(IO_ERROR, format!("ERROR: Query result returned {status:#06x}"))
            }
            _ => Stop::Quit(IO_ERROR, format!("Query SA failed: {}", gap.why())),
        })
    }

    fn class(&self) -> Outcome<ClassPortInfo> {
        self.wait(self.administrator.get(Query::all()))
    }

    fn table<R: Record>(&self, query: Query<R>) -> Outcome<Vec<R>> {
        self.wait(self.administrator.table(query))
    }

    fn list<R: Record>(
        &self,
        out: &mut dyn Write,
        query: Query<R>,
        print: fn(&mut dyn Write, &R, &Call) -> std::io::Result<()>,
    ) -> Outcome<()> {
        Ok(self.table(query)?.iter().try_for_each(|record| print(out, record, self.call))?)
    }

    fn list_switches(&self, out: &mut dyn Write) -> Outcome<()> {
        const MULTICAST_TOP: u32 = 1 << 3;
        let has_top = self.class()?.capability_mask2() & MULTICAST_TOP != 0;
        Ok(self
            .table(self.switches()?)?
            .iter()
            .try_for_each(|it| text::switch(out, it, has_top))?)
    }

    fn list_managers(&self, out: &mut dyn Write) -> Outcome<()> {
        const AT_LEAST_THESE_BITS: u32 = 1 << 31;
        for (title, bit) in
            [("IsSM", CapabilityMask::IS_SM), ("\nIsSMdisabled", CapabilityMask::SM_DISABLED)]
        {
            let query = Query::all().with(|it: &mut PortInfoRecord| it.set_capability_mask(bit));
            let ports = self.wait(self.administrator.table_with(query, AT_LEAST_THESE_BITS))?;
            writeln!(out, "{title} ports")?;
            ports.iter().try_for_each(|port| text::manager_port(out, port))?;
        }
        Ok(())
    }

    fn list_members(&self, out: &mut dyn Write) -> Outcome<()> {
        let (members, nodes) =
            (self.table(Query::<MemberRecord>::all())?, self.table(Query::<NodeRecord>::all())?);
        let names: rustc_hash::FxHashMap<Guid, String> =
            nodes.iter().map(|it| (it.held().port_guid(), text::name(it, self.call))).collect();
        for member in &members {
            let name = names.get(&Guid(u128::from_be_bytes(member.port_gid().0) as u64));
            let name = name.map_or("<unknown>", String::as_str);
            match self.arguments.first() {
                None => text::named_member(out, member, name)?,
                Some(lid) if number(lid) == Some(member.lid().0) => {
                    writeln!(out, "\t\tPortGid.................{} ({name})", member.port_gid())?
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn list_nodes(&self, out: &mut dyn Write, style: Option<Flag>) -> Outcome<()> {
        let (nodes, wanted) = (self.table(Query::<NodeRecord>::all())?, self.arguments.first());
        if style == Some(Flag::List) {
            writeln!(out, "   LID \"name\"\n================")?;
        }
        for node in &nodes {
            let (name, info) = (text::name(node, self.call), node.held());
            let is_wanted = wanted.is_none_or(|wanted| match style {
                Some(Flag::List) => true,
                Some(Flag::NameOfLid) => number(wanted) == Some(node.lid().0),
                Some(Flag::NameOfGuid) => number(wanted) == Some(info.port_guid().0),
                _ => *wanted == name || wanted.as_bytes() == text::description(node).text(),
            });
            match style {
                _ if !is_wanted => {}
                Some(Flag::List) if info.node_type() != NodeType::ADAPTER => {}
                Some(Flag::List) => writeln!(out, "{:6}  \"{name}\"", node.lid().0)?,
                Some(Flag::LidOfName) => return Ok(writeln!(out, "{}", node.lid().0)?),
                Some(Flag::LidsOfName) => writeln!(out, "{}", node.lid().0)?,
                Some(Flag::GuidsOfName) => writeln!(out, "{}", info.port_guid())?,
                Some(_) => writeln!(out, "{name}")?,
                None => text::node(out, node, self.call)?,
            }
        }
        Ok(())
    }

    /// A text that starts with a letter is a node's description.
    fn lid(&self, text: &str) -> Outcome<Lid> {
        if !text.starts_with(|c: char| c.is_ascii_alphabetic()) {
            let lid = number(text).filter(|&lid| lid != 0).map(Lid);
            return lid
                .ok_or_else(|| Stop::Quit(INVALID, format!("Invalid lid specified: {text:?}")));
        }
        let nodes = self.table(Query::<NodeRecord>::all())?;
        let node = nodes.iter().find(|node| text::description(node).text() == text.as_bytes());
        let missing = || Stop::Quit(NO_SUCH_NODE, format!("Failed to find lid for {text:?}"));
        node.map(NodeRecord::lid).ok_or_else(missing)
    }
}
