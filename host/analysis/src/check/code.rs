//! What can be wrong, and what can go unjudged. `docs/check.md` describes each.

use madcap_model::Technology;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    Notice,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Notice => "notice",
        }
    }
}

macro_rules! areas {
    ($($area:ident = $name:literal, $title:literal;)*) => {
        /// A question that is judged, or not, as a whole.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Area { $($area,)* }

        impl Area {
            /// Stays the same from release to release.
            pub fn name(self) -> &'static str {
                match self { $(Self::$area => $name,)* }
            }

            pub fn title(self) -> &'static str {
                match self { $(Self::$area => $title,)* }
            }
        }
    };
}

areas! {
    Rates = "rates", "rates";
    States = "states", "states, MTUs and VLs";
    Quality = "link_quality", "link quality";
    Guids = "guids", "GUIDs";
    Lids = "lids", "LIDs";
    Managers = "managers", "subnet managers";
    Counters = "counters", "counters";
    Growth = "growth", "rising errors";
    Unicast = "unicast", "unicast routes";
    CreditLoops = "credit_loops", "credit loops";
    Multicast = "multicast", "multicast trees";
    MulticastTop = "multicast_top", "MulticastFDBTop";
    AboveTop = "above_top", "stale multicast entries";
    Congestion = "congestion", "congestion settings";
    Capabilities = "capabilities", "required capabilities";
    Host = "host", "this host's PCIe";
    Cabling = "cabling", "cabling";
    Layout = "layout", "adapters and uplinks";
    Gone = "gone", "what has gone";
    BitErrors = "bit_errors", "bit errors";
    Modules = "modules", "cable modules";
    Boards = "boards", "fans and PCIe links";
    Partitions = "partitions", "partitions";
    Traffic = "traffic", "congestion";
}

macro_rules! codes {
    ($($code:ident = $name:literal, $severity:ident, $area:ident, $title:literal, $next_step:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code { $($code,)* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];

            /// Stays the same from release to release.
            pub fn name(self) -> &'static str {
                match self { $(Self::$code => $name,)* }
            }

            pub fn severity(self) -> Severity {
                match self { $(Self::$code => Severity::$severity,)* }
            }

            pub fn area(self) -> Area {
                match self { $(Self::$code => Area::$area,)* }
            }

            pub fn title(self) -> &'static str {
                match self { $(Self::$code => $title,)* }
            }

            pub fn next_step(self) -> &'static str {
                match self { $(Self::$code => $next_step,)* }
            }
        }
    };
}

impl Code {
    /// Whether a finding of this kind sends someone to the cable at its place.
    pub fn is_about_cables(self) -> bool {
        use Area::*;
        [Rates, States, Quality, Counters, Growth, Cabling, BitErrors, Modules]
            .contains(&self.area())
    }

    /// `madcap port` does not change Omni-Path's ports, so there its own tool is named.
    pub fn next_step_on(self, technology: Technology) -> &'static str {
        match (technology, self) {
            (Technology::OmniPath, Self::LinkDegraded) => {
                "Reseat the cable at both ends, and reset the port with `opaportconfig bounce`. If it trains no better, replace the cable."
            }
            (Technology::OmniPath, Self::MtuMismatch | Self::VlMismatch) => {
                "Reset the port with `opaportconfig bounce`, so that the fabric manager sets both ends again."
            }
            _ => self.next_step(),
        }
    }

    /// Each severity that its findings can have. A notice is none, unless a policy makes it one.
    pub fn severities(self) -> impl Iterator<Item = Severity> {
        use Code::*;
        let can_be_mild =
            matches!(self, LinkDegraded | DeadEnd | RouteLoop | WrongDelivery | MulticastSplit);
        let own = match self {
            HostAdaptersDiffer | UplinksMissing | RateDiffers => Some(Severity::Error),
            _ => Some(self.severity()).filter(|&it| it != Severity::Notice),
        };
        own.into_iter().chain(can_be_mild.then_some(Severity::Warning))
    }
}

codes! {
    LinkDegraded = "link_degraded", Error, Rates, "A link is slower or narrower than both ends can run",
        "Reseat the cable at both ends, and reset the port with `madcap port reset`. If it trains no better, replace the cable.";
    LinkNotActive = "link_not_active", Error, States, "A link is up, and has not become Active",
        "Look for this port in the subnet manager's log, and have it sweep again.";
    MtuMismatch = "mtu_mismatch", Error, States, "The ends of a link differ in MTU",
        "Reset the port with `madcap port reset`, so that the subnet manager sets both ends again.";
    VlMismatch = "vl_mismatch", Error, States, "The ends of a link use different virtual lanes",
        "Reset the port with `madcap port reset`, and check the subnet manager's QoS settings.";
    LinkQualityPoor = "link_quality_poor", Warning, Quality, "A link's signal is poor",
        "Clean and reseat the cable. If the quality stays low, replace it.";
    BitErrorsHigh = "bit_errors_high", Error, BitErrors, "A port receives too many bit errors",
        "Clean and reseat the cable at both ends. If errors keep coming, replace it. `madcap cables NODE PORT` shows its light.";
    LightOutsideLimits = "light_outside_limits", Warning, Modules, "A module's light is outside its own limits",
        "For too little light received, clean the connectors and look for a sharp bend. Otherwise, or if it stays, replace the module or the cable.";
    ModuleOutsideLimits = "module_outside_limits", Warning, Modules, "A module's temperature or voltage is outside its own limits",
        "Check the fans and the air flow around its cage. If its neighbours are well, replace it.";
    FanFailed = "fan_failed", Error, Boards, "A switch has a failed fan",
        "Replace the fan's drawer. Until then, watch the temperature with `madcap inventory SWITCH`.";
    DeviceTooHot = "device_too_hot", Error, Boards, "A chip is hotter than its own limit",
        "Check its fans and the air flow at once, since it shuts down if it gets much hotter.";
    DuplicateGuid = "duplicate_guid", Error, Guids, "Two devices have the same GUID",
        "Give one of them a GUID of its own, with its vendor's firmware tool.";
    DuplicateLid = "duplicate_lid", Error, Lids, "Several ports have the same LID",
        "Make sure that one subnet manager is master, and have it assign LIDs afresh.";
    OverlappingLids = "overlapping_lids", Error, Lids, "The LID ranges of several ports overlap",
        "Have the subnet manager assign LIDs afresh, as it must after a change of LMC.";
    MissingLid = "missing_lid", Error, Lids, "A port has no LID",
        "Look for this port in the subnet manager's log. Its M_Key may keep the manager out.";
    NoMaster = "no_master_sm", Error, Managers, "No subnet manager is master",
        "Start a subnet manager. Until one runs, no change of the fabric is routed.";
    SeveralMasters = "several_master_sms", Error, Managers, "Several subnet managers are master",
        "Stop all but one, and give them the same SM_Key so that they can agree.";
    NoStandby = "no_standby_sm", Warning, Managers, "No subnet manager is on standby",
        "Start a second subnet manager on another host, with a lower priority and the same configuration.";
    ErrorsAboveThreshold = "errors_above_threshold", Warning, Counters, "Error counters are above their thresholds",
        "Run `madcap check --interval 60` to see whether they still rise. If not, clear them.";
    ErrorsRising = "errors_rising", Error, Growth, "Error counters are rising",
        "For errors of the signal, clean and reseat the cable, then replace it. For discards, `madcap counters TARGET --details` tells congestion from a stale route.";
    CounterSaturated = "counter_saturated", Warning, Counters, "Counters have stopped at their maximum",
        "Clear them with `madcap counters TARGET --clear`, and check again. If link errors come back, reseat or replace the cable.";
    LinkFlapping = "link_flapping", Warning, Counters, "A link has gone down more often than those beside it",
        "Clean and reseat the cable at both ends, and clear its counters. If `madcap watch` shows it going down again, replace it.";
    DeadEnd = "route_dead_end", Error, Unicast, "Routes end before their destination",
        "Have the subnet manager route again. `madcap routes SWITCH --all` shows the table.";
    RouteLoop = "route_loop", Error, Unicast, "Routes go round in a loop",
        "Have the subnet manager route again. If the loop stays, restart the first switch named.";
    WrongDelivery = "route_wrong_delivery", Error, Unicast, "Routes lead to the wrong port",
        "Have the subnet manager route again. Cables may have moved since its last sweep.";
    Detour = "route_detour", Warning, Unicast, "Routes go down and up again, though a shorter way exists",
        "Have the subnet manager route again. If they stay, check its routing engine and root switches.";
    UplinksUneven = "uplinks_uneven", Warning, Unicast, "Routes are spread unevenly over uplinks",
        "Have the subnet manager route afresh, with an engine that suits the topology.";
    CreditLoop = "credit_loop", Error, CreditLoops, "Routes can deadlock in a credit loop",
        "Use a routing engine that avoids them, such as updn with root switches, or ftree. If yours separates routes by VL, check on the live fabric, where madcap reads the real SLs.";
    MulticastLoop = "multicast_loop", Error, Multicast, "A multicast tree has a loop",
        "Have the subnet manager route again at once: each packet goes round without end.";
    MulticastSplit = "multicast_split", Error, Multicast, "A multicast tree does not join all its members",
        "Have the subnet manager route again.";
    IllegalTop = "multicast_top_illegal", Warning, MulticastTop, "MulticastFDBTop has an illegal value",
        "Have the subnet manager sweep again. If the value stays, update the switch's firmware.";
    AboveTop = "multicast_above_top", Warning, AboveTop, "Multicast entries lie above MulticastFDBTop",
        "They are not forwarded now, and will be once Top rises. Restart the switch to clear them.";
    CongestionDiffers = "congestion_differs", Warning, Congestion, "Congestion settings differ from those of their peers",
        "Compare them with `madcap cc`, and align them in the subnet manager or with `madcap cc set`.";
    CapabilityMissing = "capability_missing", Error, Capabilities, "A capability that the policy requires is missing",
        "Update the firmware, or narrow the policy. `madcap caps TARGET` shows the field that decided.";
    PcieDegraded = "pcie_degraded", Warning, Host, "A PCIe link of this host runs below what both ends can do",
        "Look again under load. If it stays low, reseat the card and riser; `madcap adapter` shows each hop.";
    PcieTooSlow = "pcie_too_slow", Warning, Host, "An adapter's PCIe path cannot carry its port",
        "Move the card to a faster slot. `madcap adapter` shows each hop.";
    CableMissing = "cable_missing", Error, Cabling, "An expected cable is missing",
        "Check that it is plugged in at both ends, and that both devices are on.";
    CableExtra = "cable_extra", Warning, Cabling, "A cable is not in the plan",
        "Remove it, or add it to the plan.";
    CableSwapped = "cable_swapped", Error, Cabling, "Cables are in the wrong ports",
        "Move each to the port that the plan names.";
    RateBelowPlan = "rate_below_plan", Error, Cabling, "A link is slower than the plan says",
        "Check the part numbers of the cable and the card. If they are right, reseat the cable, then replace it.";
    TargetMissing = "target_missing", Error, States, "A host that was named is not on the fabric",
        "Check the name, and that the host is on and has named its adapters.";
    SwitchGone = "switch_gone", Notice, Gone, "A switch has gone",
        "Check its power. If it was taken out on purpose, save a new snapshot.";
    LinkGone = "link_gone", Notice, Gone, "A link has gone",
        "Check that the cable is plugged in at both ends, and that both devices are on.";
    HostRestarted = "host_restarted", Notice, Gone, "A host has restarted",
        "Its cables need nothing. If nobody restarted it, look in its system log.";
    Congested = "congested", Notice, Traffic, "Traffic waits for a link",
        "`madcap top` shows whether it lasts. Unless the link is slow or has errors, look at the jobs that use it.";
    HostAdaptersDiffer = "host_adapters_differ", Notice, Layout, "A host has too few adapters on the fabric",
        "Run `madcap adapter` on the host, and check the cable and its leaf. An adapter that lacks the host's name is not counted.";
    WrongRail = "wrong_rail", Notice, Layout, "An adapter is on another leaf than its peers",
        "Move the cable to the leaf that its peers use. Until then, its traffic crosses a spine.";
    UplinksMissing = "uplinks_missing", Notice, Layout, "A switch has too few uplinks",
        "Look for a loose or dead cable. `madcap links SWITCH` shows each port.";
    RateDiffers = "rate_differs", Notice, Rates, "A link is slower than it should be",
        "Check the part numbers of the cable and the card, and the speeds that are enabled at both ends.";
    MtuDiffers = "mtu_differs", Notice, States, "A link has a smaller MTU than its peers",
        "Check the MTU that both ends support, and the subnet manager's settings.";
    WeakLane = "weak_lane", Notice, Modules, "One lane has much less light than the others",
        "Clean the connectors at the next chance. If the lane keeps fading, replace the module or the cable before the link fails.";
    FirmwareDiffers = "firmware_differs", Notice, Layout, "Firmware differs among devices of one model and PSID",
        "Bring them to one version.";
    PortIsolated = "port_isolated", Notice, Partitions, "A port can talk to nobody",
        "Add it to a partition in the subnet manager's configuration. `madcap partitions` shows who is in which.";
    FactoryNames = "factory_names", Notice, Layout, "Adapters still have their factory names",
        "Start rdma-ndd on their hosts, which names them. --node-name-map can name those of appliances.";
}
