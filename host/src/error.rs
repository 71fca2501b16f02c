//! What stops a command.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use madcap_collect::Unreachable;
use madcap_core::wire::{Guid, PortNumber};
use madcap_fabric::ScenarioError;
use madcap_local::PortError;
use madcap_local::pci::Address;
use madcap_model::{AnyLid, Cause, Failure, Target, TargetError, Technology};
use madcap_topology::FileError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Usage(#[from] Usage),
    #[error(transparent)]
    NotFound(#[from] NotFound),
    #[error("{0}\nNothing was changed. --force overrides this.")]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    #[cfg(feature = "qemu")]
    #[error("--firmware: {0}")]
    Firmware(#[from] madcap_fabric::FirmwareError),
    #[error("--attach: {0}")]
    Attach(#[from] madcap_fabric::AttachError),
    #[error(transparent)]
    Port(#[from] PortError),
    /// The RDMA libraries cannot be used.
    #[error("{0}")]
    Verbs(String),
    #[error("cannot listen on {address}: {error}")]
    Listen { address: SocketAddr, error: io::Error },
    #[error(transparent)]
    Survey(#[from] madcap_collect::Error),
    #[error("the probe failed: {cause} (MADs sent: {sent})")]
    NoReply { cause: Cause, sent: u64 },
    #[error("{0}\nNothing was changed.")]
    BeforeWrite(Unreachable),
    #[error(
        "part of the fabric did not answer, so another node may have {target} too. Nothing was \
         changed.\nTo change the node that was found, name it by its GUID: {guid}"
    )]
    PossibleNamesake { target: Target, guid: Guid },
    /// With the write's verb, such as "cleared".
    #[error("nothing was {0}, since every port was skipped")]
    NothingToWrite(&'static str),
    /// Any of the others, once a Set may have been applied.
    #[error(transparent)]
    AfterWrite(Box<Self>),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl Error {
    /// Whether the fabric is the cause, or may have changed. All else counts as bad input.
    pub fn is_incomplete(&self) -> bool {
        matches!(
            self,
            Self::Survey(madcap_collect::Error::Unreachable(_))
                | Self::NoReply { .. }
                | Self::BeforeWrite(_)
                | Self::PossibleNamesake { .. }
                | Self::AfterWrite(_)
                | Self::Refused(Refusal::Unread(_))
                | Self::NotFound(
                    NotFound::Serial { is_complete: false, .. }
                        | NotFound::Node { is_complete: false, .. }
                        | NotFound::Lid(_, Some(_))
                )
        )
    }
}

/// Why a port is left as it is. Each starts with that port's name.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0} could not be read, so madcap cannot tell what changing it would do.")]
    Unread(String),
    #[error(
        "{0} is disabled, and a reset would enable it. If you mean that, use `madcap port enable`."
    )]
    Disabled(String),
    #[error("the node behind {0} does not answer, so madcap cannot tell who would be cut off.")]
    UnknownPeer(String),
    #[error("{port} is on madcap's own path to that node, so it might not be able to enable the port again.{}", match other_end {
        Some(end) => format!(" Disable the other end of the link instead: {end}."),
        None => String::new(),
    })]
    OwnPath { port: String, other_end: Option<String> },
    #[error(
        "{0} leads to a subnet manager, which would be cut off. `madcap drain` shows whether another is left."
    )]
    Manager(String),
    #[error("disabling {port} would split the fabric, and cut off {count} from the rest: {nodes}.")]
    CutsOff { port: String, count: String, nodes: String },
}

/// The command line names something that is not there.
#[derive(Debug, thiserror::Error)]
pub enum NotFound {
    #[error("no node in the file has {0}")]
    NodeInFile(Target),
    #[error("no node was found for {0}, so nothing was changed; take that out of the list")]
    PartOfList(String),
    #[error(
        "no adapter fits --hosts and --adapters; `madcap links` shows their names, as HOST ADAPTER"
    )]
    HostForSlurm,
    #[error("no node with {0} is a switch, so there is no forwarding table")]
    ForwardingTable(Target),
    #[error("no adapter of this host has a port {0}; `madcap adapter` lists the ports")]
    LocalPort(PortNumber),
    #[error(
        "the file tells nothing of cables; save a snapshot with `madcap scan --cables`, or run ibdiagnet with --get_cable_info"
    )]
    CablesInFile,
    #[error(
        "the file tells nothing of firmware; save a snapshot with `madcap scan --cables`, or use ibdiagnet's .db_csv"
    )]
    InventoryInFile,
    #[error("no cable has {} in its serial number{}", Vec::from_iter(serials.iter().map(|it| format!("{it:?}"))).join(" or "), unread_links(*unread))]
    Serial { serials: Vec<String>, unread: usize, is_complete: bool },
    #[error("no node was found with {target}{}", if *is_complete { "" } else { ", but some did not answer; `madcap scan` lists them" })]
    Node { target: Target, is_complete: bool },
    #[error("{0} has no known link to take out; `madcap links` lists them")]
    Link(String),
    #[error("no LID is known for the node with {}, so no packet can be followed; {}", .0, match .1 {
        Some(failure) => failure.to_string(),
        None => "check that a subnet manager has run".into(),
    })]
    Lid(Target, Option<Failure>),
    #[error(
        "the file has no forwarding tables; save a snapshot with `madcap scan --routes`, or add the output of dump_fts with another --from"
    )]
    RoutesInFile,
    #[error(
        "the file has no multicast tables; save a snapshot with `madcap scan --routes`, or add the output of `dump_fts -M` with another --from"
    )]
    GroupsInFile,
    #[error("{0} has no link to another node, so nothing was cleared; leave out --both-ends")]
    OtherEnd(String),
    #[error(
        "the file tells nothing of partitions; save a snapshot with `madcap scan --partitions`, or use ibdiagnet's .db_csv"
    )]
    PartitionsInFile,
    #[error("there is no port to test")]
    PortToTest,
    #[error("{0} has no PCI device")]
    PciDevice(String),
    #[error("there is no PCI function {0}")]
    PciFunction(Address),
    #[error("no PCI function was found")]
    AnyPciFunction,
}

fn unread_links(links: usize) -> String {
    match links {
        0 => String::new(),
        _ => format!(
            ", but the serial numbers of {} are not known; `madcap cables` says why",
            madcap_model::text::count(links, "link")
        ),
    }
}

/// The command line asks for something that cannot be done. A `&str` names an option or command.
#[derive(Debug, thiserror::Error)]
pub enum Usage {
    #[error("choose one source: a port (-C, -P), --sim or --from")]
    SeveralSources,
    #[error("{0}")]
    BadTarget(String),
    #[error("`{0}` works by SMPs, and --via sa sends none; run it on a host that can send them")]
    NeedsSmps(&'static str),
    #[error("port 0 is the switch itself, and has no link; name one of its other ports")]
    Port0,
    #[error("this command takes one --from")]
    SeveralFiles,
    #[error("{0} names its own input, so it takes no -C, -P, --sim or --from")]
    TakesNoSource(&'static str),
    #[error("{0} needs a fabric or a capture, but --from names a snapshot or saved text")]
    NeedsFabric(&'static str),
    #[error("--interval needs a fabric, and --from reads a file; --since compares two files")]
    IntervalInFile,
    #[error("--show-keys needs a fabric: keys are never saved in a file")]
    KeysInFile,
    #[error("selftest needs an adapter, and --from reads files")]
    NeedsAdapter,
    #[error("--real-devices is for a simulated fabric; add --sim")]
    NeedsSimulator,
    #[error(
        "--hosts, --adapters, --merge-rails and --blocks are for `export slurm`; other formats take a target"
    )]
    OnlyForSlurm,
    #[error("--title is for `export html`; the other formats have no heading")]
    OnlyForHtml,
    #[error("of the simulations, only `--sim demo` has a host with adapters")]
    NoSimulatedHost,
    #[cfg(not(feature = "qemu"))]
    #[error("--firmware needs a madcap that was built with its `qemu` feature")]
    BuiltWithoutQemu,
    #[error("{what} does not apply to {found}; it is for {needed} only")]
    OtherFabric { what: String, found: Technology, needed: Technology },

    #[error("--record saves the MADs that madcap itself sends, and {0} sends none")]
    NothingToRecord(&'static str),
    #[error("--record would overwrite {}, which is an input", .0.display())]
    RecordOverInput(PathBuf),
    /// It must not repeat the value.
    #[error("the {0} must be a 64-bit number: decimal, or hexadecimal after 0x")]
    BadKey(&'static str),

    #[error("{0} needs a target, or --all-nodes for the whole fabric")]
    NeedsTarget(&'static str),
    #[error(
        "put the target after `set`, as in `madcap cc set TARGET ...`; `cc set` does not take --log"
    )]
    TargetBeforeSet,
    #[error("name a value to set, such as --threshold 8; `cc set --help` lists them")]
    NothingToSet,
    #[error(
        "a write to a port above 31 needs --cc-block 32 or --cc-block 48: a switch does not \
         report whether it keeps 32 or 48 ports in each block of congestion settings, and the \
         wrong size would change another port"
    )]
    NeedsBlockSize,
    #[error("the mask includes port {port}, but the switch has no port above {last}")]
    MaskTooWide { port: PortNumber, last: u8 },
    #[error(
        "on a switch, the options for adapters apply to port 0 only; give port 0, or leave those options out"
    )]
    AdapterOptionsOnSwitchPort,

    #[error("{0} needs no --modifier: give a port, and madcap asks for each block that exists")]
    NeedsNoModifier(String),
    #[error("madcap has no {fabric} layout for {attribute}; give --modifier to see its bytes")]
    NeedsModifier { attribute: String, fabric: Technology },
    #[error("the bytes of the attribute {0} may hold a key; add --show-keys")]
    NeedsShowKeys(&'static str),
    #[error("LIDs from {0} up are multicast LIDs; add --multicast")]
    MulticastLids(AnyLid),
    #[error(
        "this format shows no findings, so the options of `madcap check` do not apply; leave them out, or export html or prometheus"
    )]
    FormatHasNoFindings,
    #[error("--cables is for the formats csv, html and prometheus; this one shows no cable's data")]
    FormatHasNoCables,
    #[error("`pci` takes an address or -C, and no -P")]
    PciSelection,
    #[error("probe needs the adapter to send from; name it with -C, as in -C mlx5_0")]
    ProbeNeedsDevice,
}
