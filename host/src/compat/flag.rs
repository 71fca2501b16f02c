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
    Class = "c",
    ClearCounts = "clear-counts",
    ClearErrors = "clear-errors",
    Combined = "combined",
    Config = "config",
    Count = "count",
    CounterGroups = "i",
    Counters = "counters",
    Data = "data",
    Debug = "debug",
    Details = "details",
    Device = "Ca",
    DevicePort = "Port",
    Dgid = "dgid",
    Diff = "diff",
    Diffcheck = "diffcheck",
    Direct = "Direct",
    Dlid = "dlid",
    Down = "down",
    Errors = "errors",
    Extended = "extended",
    ExtendedSpeeds = "extended_speeds",
    Filterdownports = "filterdownports",
    Flood = "flood",
    FlowLabel = "flow_label",
    Flowctlcounters = "flowctlcounters",
    Force = "force",
    From = "from",
    Full = "full",
    General = "N",
    Gid = "gid",
    GidShow = "gid_show",
    GidToGid = "sgid-to-dgid",
    Gndn = "GNDN",
    Grouping = "grouping",
    Groups = "g",
    Guid = "Guid",
    GuidsOfName = "G",
    HcaList = "Hca_list",
    Help = "help",
    HopLimit = "hop_limit",
    Hops = "hops",
    JoinState = "join_state",
    Lid = "Lid",
    LidOfName = "l",
    LidShow = "lid_show",
    LidShowDecimal = "Lid_show",
    LidsOfName = "L",
    Lifetime = "pkt_lifetime",
    Line = "line",
    Links = "x",
    List = "list",
    ListOfCas = "list_of_cas",
    LoadCache = "load-cache",
    LoopPorts = "loop_ports",
    MKey = "m_key",
    Managers = "s",
    MaxHops = "max_hops",
    Members = "m",
    Mgid = "mgid",
    Mlid = "mlid",
    More = "more",
    Mtu = "mtu",
    Multicast = "Multicast",
    NameOfGuid = "U",
    NameOfLid = "O",
    NoDests = "no_dests",
    NoInfo = "no_info",
    NodeGuid = "guid",
    NodeNameMap = "node-name-map",
    Nodes = "N",
    OnlyAdapters = "ca",
    Oprcvcounters = "oprcvcounters",
    Oui = "oui",
    OutstandingSmps = "outstanding_smps",
    PathCount = "numb_path",
    Paths = "p",
    Period = "period",
    Pkey = "pkey",
    PkeyIndex = "pkey-idx",
    PortGuid = "port-guid",
    PortList = "port_list",
    Ports = "ports",
    PortsFile = "ports-file",
    Priority = "priority",
    ProxyJoin = "proxy_join",
    Qkey = "qkey",
    QosClass = "qos_class",
    Rate = "rate",
    Rcvcc = "rcvcc",
    Rcverr = "rcverr",
    Rcvsl = "rcvsl",
    Read = "Read",
    RealDevices = "real-devices",
    Record = "record",
    ReportPort = "report-port",
    ResetAfterRead = "reset_after_read",
    ResetOnly = "Reset_only",
    Reversible = "reversible",
    Router = "router",
    RouterList = "Router_list",
    SaKey = "smkey",
    Scope = "scope",
    Server = "Server",
    ServiceId = "service_id",
    ServiceLevel = "sl",
    Services = "S",
    SetCounterGroups = "c",
    Sgid = "sgid",
    Short = "short",
    Show = "show",
    ShowKeys = "show_keys",
    Sim = "sim",
    SkipSl = "skip-sl",
    Slid = "slid",
    Slrcvbecn = "slrcvbecn",
    Slrcvfecn = "slrcvfecn",
    SmPort = "sm_port",
    Smplctl = "smplctl",
    SourceToDestination = "src-to-dst",
    State = "state",
    Subscriptions = "I",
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
    TrafficClass = "tclass",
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
