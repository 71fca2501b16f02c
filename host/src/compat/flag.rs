//! The options of the stock tools. Each tool lists those that it has, with its own letters and help.

macro_rules! flags {
    ($($flag:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Flag { $($flag,)* }

        impl Flag {
            /// The long name, spelt as the stock tools spell it.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$flag => $name,)* }
            }
        }
    };
}

flags! {
    Activity = "activity",
    Additional = "additional",
    All = "all",
    AllPorts = "all_ports",
    Cache = "cache",
    CasOnly = "cas-only",
    CcBlock = "cc-block",
    Cckey = "cckey",
    ClearCounts = "clear-counts",
    ClearErrors = "clear-errors",
    Combined = "combined",
    Config = "config",
    CounterGroups = "i",
    Counters = "counters",
    Data = "data",
    Debug = "debug",
    Details = "details",
    Device = "Ca",
    DevicePort = "Port",
    Diff = "diff",
    Diffcheck = "diffcheck",
    Direct = "Direct",
    Down = "down",
    Errors = "errors",
    Extended = "extended",
    ExtendedSpeeds = "extended_speeds",
    Filterdownports = "filterdownports",
    Flowctlcounters = "flowctlcounters",
    Force = "force",
    From = "from",
    Full = "full",
    General = "N",
    GidShow = "gid_show",
    Gndn = "GNDN",
    Grouping = "grouping",
    Guid = "Guid",
    HcaList = "Hca_list",
    Help = "help",
    Hops = "hops",
    Lid = "Lid",
    LidShow = "lid_show",
    LidShowDecimal = "Lid_show",
    Line = "line",
    List = "list",
    ListOfCas = "list_of_cas",
    LoadCache = "load-cache",
    LoopPorts = "loop_ports",
    MKey = "m_key",
    MaxHops = "max_hops",
    Mlid = "mlid",
    More = "more",
    Multicast = "Multicast",
    NoDests = "no_dests",
    NoInfo = "no_info",
    NodeGuid = "guid",
    NodeNameMap = "node-name-map",
    OnlyAdapters = "ca",
    Oprcvcounters = "oprcvcounters",
    OutstandingSmps = "outstanding_smps",
    Period = "period",
    PkeyIndex = "pkey-idx",
    PortGuid = "port-guid",
    PortList = "port_list",
    Ports = "ports",
    PortsFile = "ports-file",
    Priority = "priority",
    Rcvcc = "rcvcc",
    Rcverr = "rcverr",
    Rcvsl = "rcvsl",
    Read = "Read",
    RealDevices = "real-devices",
    Record = "record",
    ReportPort = "report-port",
    ResetAfterRead = "reset_after_read",
    ResetOnly = "Reset_only",
    Router = "router",
    RouterList = "Router_list",
    SetCounterGroups = "c",
    Short = "short",
    Show = "show",
    ShowKeys = "show_keys",
    Sim = "sim",
    SkipSl = "skip-sl",
    Slrcvbecn = "slrcvbecn",
    Slrcvfecn = "slrcvfecn",
    SmPort = "sm_port",
    Smplctl = "smplctl",
    State = "state",
    Suppress = "suppress",
    SuppressCommon = "suppress-common",
    Switch = "switch",
    SwitchList = "Switch_list",
    SwitchesOnly = "switches-only",
    Swportvlcong = "swportvlcong",
    Text = "string",
    ThresholdFile = "threshold-file",
    Timeout = "timeout",
    Trace = "trace",
    Verbose = "verbose",
    Version = "version",
    Vlopdata = "vlopdata",
    Vloppackets = "vloppackets",
    Vlxmitcounters = "vlxmitcounters",
    Vlxmitflowctlerrors = "vlxmitflowctlerrors",
    Vlxmittimecc = "vlxmittimecc",
    Write = "Write",
    XmitWait = "w",
    Xmitcc = "xmitcc",
    Xmtdisc = "xmtdisc",
    Xmtsl = "xmtsl",
}

/// An option as one tool offers it.
pub struct Spec {
    pub flag: Flag,
    pub letter: Option<char>,
    /// The name of its value, if it takes one.
    pub value: Option<&'static str>,
    /// `None` for one that madcap refuses.
    pub help: Option<&'static str>,
}

impl Flag {
    /// `letter` is a space for an option that has none.
    pub const fn switch(self, letter: char, help: &'static str) -> Spec {
        Spec { help: Some(help), ..self.refused(letter) }
    }

    /// The stock tool has it, and madcap does not.
    pub const fn refused(self, letter: char) -> Spec {
        Spec {
            flag: self,
            letter: if letter == ' ' { None } else { Some(letter) },
            value: None,
            help: None,
        }
    }
}

impl Spec {
    pub const fn taking(self, value: &'static str) -> Self {
        Self { value: Some(value), ..self }
    }
}
