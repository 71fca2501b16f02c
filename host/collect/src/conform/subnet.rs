//! The tests of a node's identity and ports, and of what its subnet agent must refuse.

use madcap_core::wire::{AttributeId, NodeDescription, NodeType, PortInfo, PortInfoExtended};

use super::rules::{self, Rule};
use super::verdict::{Refusal, answered, as_advertised, holds, refused};
use super::{Shortfall, Subject, Verdict};

/// Below the vendors' range, and far above all that is defined.
pub(super) const UNKNOWN_ATTRIBUTE: AttributeId = AttributeId(0xFEFE);

impl Subject<'_, '_> {
    pub(super) async fn test_subnet(&self) -> Vec<(&'static Rule, Verdict)> {
        let description = self.sma.get::<NodeDescription>(0).await;
        let extended = self
            .sma
            .get::<PortInfoExtended>(self.ports().next().unwrap_or_default().0.into())
            .await;
        let has_extended = self.capabilities().port_info_extended().is_run();
        let unknown = self.sma.get_with_keys(UNKNOWN_ATTRIBUTE, 0).await;
        vec![
            (&rules::NODE_INFO, self.node_info()),
            (&rules::NODE_DESCRIPTION, answered("NodeDescription", description).map(drop)),
            (&rules::PORT_INFO, self.each_port().await),
            (&rules::PORT_ABILITIES, self.abilities().await),
            (&rules::PORT_INFO_PORT_0, self.port_0().await),
            (&rules::PORT_INFO_PAST_LAST_PORT, self.port_info_past_the_last().await),
            (&rules::PORT_INFO_EXTENDED, as_advertised("PortInfoExtended", extended, has_extended)),
            (&rules::SWITCH_ATTRIBUTES, self.switch_attributes().await),
            (&rules::UNKNOWN_ATTRIBUTE, refused("attribute 0xfefe", unknown, Refusal::Unsupported)),
            (&rules::UNKNOWN_VERSION, self.unknown_version().await),
        ]
    }

    fn node_info(&self) -> Verdict {
        let node = &self.node;
        let (base, class) = (node.base_version(), node.class_version());
        holds((base, class) == (1, 1), || {
            format!("BaseVersion is {base}, and ClassVersion {class}")
        })?;
        let is_known =
            [NodeType::ADAPTER, NodeType::SWITCH, NodeType::ROUTER].contains(&node.node_type());
        holds(is_known, || format!("NodeType is {}", node.node_type().0))?;
        holds(node.node_guid().0 != 0, || "NodeGUID is 0".into())?;
        holds(node.port_guid().0 != 0, || "PortGUID is 0".into())?;
        holds(node.has_port(node.local_port()), || {
            format!("LocalPortNum is {}, and NumPorts {}", node.local_port(), node.port_count())
        })
    }

    async fn each_port(&self) -> Verdict {
        for port in self.ports() {
            let info: PortInfo =
                answered(format!("PortInfo of port {port}"), self.sma.get(port.0.into()).await)?;
            holds(info.local_port() == self.node.local_port(), || {
                format!(
                    "PortInfo of port {port} has LocalPortNum {}, and NodeInfo has {}",
                    info.local_port(),
                    self.node.local_port()
                )
            })?;
        }
        Ok(())
    }

    async fn abilities(&self) -> Verdict {
        for port in self.ports() {
            // A port that does not answer has failed a test of its own.
            let Ok(info) = self.sma.get::<PortInfo>(port.0.into()).await else { continue };
            let speeds = info.speed_supported().0 | info.speed_ext_supported().0;
            for (field, value, highest) in [
                ("LinkWidthSupported", info.width_supported().0, u8::MAX),
                ("LinkSpeedSupported", speeds, u8::MAX),
                ("MTUCap", info.mtu_cap().0, 5),
                ("VLCap", info.vl_cap().0, 5),
            ] {
                holds((1..=highest).contains(&value), || {
                    format!("{field} of port {port} is {value}")
                })?;
            }
        }
        Ok(())
    }

    fn no_switch(&self) -> Verdict {
        self.switch.map_or(Ok(()), |_| Err(Shortfall::skipped("the node is a switch")))
    }

    async fn port_0(&self) -> Verdict {
        self.no_switch()?;
        let info: PortInfo = answered("PortInfo of port 0", self.sma.get(0).await)?;
        let shown = |info: &PortInfo| format!("LID {} in the state {}", info.lid(), info.state());
        holds(shown(&info) == shown(&self.lid_port), || {
            format!(
                "port 0 shows {}, and port {} {}",
                shown(&info),
                self.at.port,
                shown(&self.lid_port)
            )
        })
    }

    async fn port_info_past_the_last(&self) -> Verdict {
        let port = self.port_past_the_last()?;
        refused(
            format!("PortInfo of port {port}"),
            self.sma.get::<PortInfo>(port.0.into()).await,
            Refusal::BadValue,
        )
    }

    async fn switch_attributes(&self) -> Verdict {
        self.no_switch()?;
        for (name, id) in [
            ("SwitchInfo", AttributeId::SWITCH_INFO),
            ("LinearForwardingTable", AttributeId::LINEAR_FORWARDING_TABLE),
            ("MulticastForwardingTable", AttributeId::MULTICAST_FORWARDING_TABLE),
        ] {
            refused(name, self.sma.get_with_keys(id, 0).await, Refusal::Unsupported)?;
        }
        Ok(())
    }

    async fn unknown_version(&self) -> Verdict {
        let mut request = self.sma.new_get(AttributeId::NODE_INFO, 0);
        request.header.set_class_version(2);
        refused("NodeInfo of class version 2", self.sma.send(&request).await, Refusal::BadVersion)
    }
}
