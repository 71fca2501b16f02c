//! Omni-Path's CableInfo, which is a window on the module's memory.

use futures_util::{StreamExt, stream};
use madcap_core::module::Memory;
use madcap_core::policy::{Skip, omni_path};
use madcap_core::wire::omni_path::CableInfo;
use madcap_core::wire::{Attribute, Guid, PortNumber};
use madcap_model::{CableEnd, Gap, Module, PortId, Reading, Reason, decided};

use super::READS_PER_DEVICE;
use crate::Survey;

impl Survey<'_> {
    pub(super) async fn read_omni_path_device(&self, guid: Guid, ports: &[PortNumber]) {
        let lacking = Gap::from(Skip::NotOnOmniPath);
        self.note_general_info(guid, Err(lacking));
        self.note_unread(guid, &[], lacking);
        let each = async |port: PortNumber| {
            let at = PortId { guid, port };
            let end = CableEnd { module: self.cable_info(at).await, ..CableEnd::unread(lacking) };
            self.note_cable(at, Ok(end));
        };
        stream::iter(ports.iter().copied()).for_each_concurrent(READS_PER_DEVICE, each).await;
    }

    async fn cable_info(&self, at: PortId) -> Reading<Module> {
        self.look(at, |node| {
            decided(omni_path::cable_info(node.port_attribute(at.port)?.omni_path()?))
        })?;
        let (sma, mut memory) = (self.sma(at), Memory::of_page_0());
        while let Some(span) = memory.wanted() {
            let modifier = CableInfo::modifier(at.port, span).ok_or(Reason::UnknownModule)?;
            let bytes = sma.omni_path(CableInfo::ID, modifier, |reply| {
                Some(reply.payload().get(..span.length().into())?.to_vec())
            });
            memory.store(&bytes.await.map_err(Gap::unless_refused)?);
        }
        Ok(Module::new(
            &memory.decode().ok_or(Reason::UnknownModule)?,
            &[[0; 2], [1; 2], [2; 2], [3; 2]],
        ))
    }
}
