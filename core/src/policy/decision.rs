//! The outcome of a gate.

use core::fmt;

/// A plan to carry out, or the reason why there is nothing to ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub enum Decision<Plan = ()> {
    /// Go ahead.
    Run(Plan),
    /// Send nothing.
    Skip(Skip),
}

impl<Plan> Decision<Plan> {
    /// The plan, or the reason as an error for `?` to pass on.
    pub fn into_result(self) -> Result<Plan, Skip> {
        match self {
            Self::Run(plan) => Ok(plan),
            Self::Skip(reason) => Err(reason),
        }
    }

    /// Whether there is a plan.
    pub const fn is_run(&self) -> bool {
        matches!(self, Self::Run(_))
    }

    /// Consults the `next` gate only if this one let the request through.
    pub fn and_then<Next>(self, next: impl FnOnce(Plan) -> Decision<Next>) -> Decision<Next> {
        match self {
            Self::Run(plan) => next(plan),
            Self::Skip(reason) => Decision::Skip(reason),
        }
    }
}

impl Decision {
    pub(super) const fn run_if(condition: bool, otherwise: Skip) -> Self {
        if condition { Self::Run(()) } else { Self::Skip(otherwise) }
    }
}

macro_rules! reasons {
    ($($variant:ident = $code:literal, $text:literal;)*) => {
        /// Why a gate says to send nothing. A skip is not a fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum Skip {
            $(#[doc = $text] $variant,)*
        }

        impl Skip {
            /// A short name that stays the same from release to release.
            pub const fn code(self) -> &'static str {
                match self {
                    $(Self::$variant => $code,)*
                }
            }

            /// The reason with this [`code`](Self::code).
            pub fn from_code(code: &str) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for Skip {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $text,)*
                })
            }
        }
    };
}

reasons! {
    NotAdvertised = "not_advertised", "the device does not advertise it";
    NotASwitch = "not_a_switch", "only switches have it";
    NoSuchPort = "no_such_port", "the node has no such port";
    OnlyOnPort0 = "only_on_port_0", "on a switch, only port 0 has it";
    BasePort0 = "base_port_0", "a base port 0 has none";
    Port0HasNoLink = "port_0_has_no_link", "port 0 has no cable";
    LinkDown = "link_down", "the link is down";
    NoLid = "no_lid", "no subnet manager has given the port a LID";
    PortNotActive = "port_not_active", "the port is not Active";
    AdapterCountersOff = "adapter_counters_off", "adapter counters are switched off";
    NoUnicastTable = "no_unicast_table", "the switch has no linear forwarding table";
    UnicastTableEmpty = "unicast_table_empty", "the table is empty (LinearFDBTop is 0)";
    NoMulticastTable = "no_multicast_table", "the switch has no multicast table";
    MulticastTableEmpty = "multicast_table_empty", "the table is empty (MulticastFDBTop is 0xbfff)";
    OutsideTable = "outside_table", "the LIDs asked for lie outside the table in use";
    NotAtQdr = "not_at_qdr", "only a link that shows QDR can be FDR10";
    DeviceNotListed = "device_not_listed", "the device is not known to have the vendor attribute";
    NoEnhancedPort0Cc = "no_enhanced_port_0_cc", "port 0 does not advertise EnhancedPort0CC";
    Unsupported = "unsupported", "the adapter does not support it";
    NoSubnetManager = "no_subnet_manager", "no subnet manager runs on the port";
    NotOnOmniPath = "not_on_omni_path", "it does not apply to Omni-Path";
    OnlyOnOmniPath = "only_on_omni_path", "it applies only to Omni-Path";
    ExtendedLid = "extended_lid", "madcap sends to no LID above 49151";
    ErrorSummaryUnchanged = "error_summary_unchanged", "the error summary has not changed";
    NoMulticastEntries = "no_multicast_entries", "the table is empty (MulticastFDBTop is below 0xf0000000)";
    OtherVendor = "other_vendor", "only Mellanox and NVIDIA devices are known to have it";
    AggregationNode = "aggregation_node", "an aggregation node is a part of its switch";
    NoRegisters = "no_registers", "the device does not advertise registers that a Get can read";
    NoCage = "no_cage", "the port has no cage for a module";
    NoModule = "no_module", "no module is plugged in";
    NotAnAdapter = "not_an_adapter", "only adapters have it";
}
