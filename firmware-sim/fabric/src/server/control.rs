//! The control socket: programs connect, learn about their port, and leave.

use bstr::ByteSlice;
use madcap_core::agent::SubnetAgent;
use madcap_core::wire::{Block, Key};
use madcap_topology::End;
use zerocopy::{FromZeros, IntoBytes, transmute};

use super::Server;
use super::client::Client;
use super::protocol::{Connect, Control, MAGIC, ask};
use crate::omni_path;
use crate::scenario::names;

impl Server {
    pub(super) fn serve_control(&mut self) {
        let mut control = Control::new_zeroed();
        let Ok((length, sender)) = self.control.recv_from(control.as_mut_bytes()) else { return };
        if length != size_of::<Control>() || control.magic != MAGIC {
            return;
        }
        let mut told = String::new();
        if let Err(cause) = self.answer(&mut control) {
            // ibsim's protocol has no room for a cause.
            match control.kind {
                ask::CONNECT_DRIVER => told = cause,
                _ => self.notes.push(format!("refused a client: {cause}")),
            }
            control.kind = ask::REFUSED;
        }
        let _ = self.control.send_to_addr(&[control.as_bytes(), told.as_bytes()].concat(), &sender);
    }

    fn answer(&mut self, control: &mut Control) -> Result<(), String> {
        if control.kind == ask::CONNECT {
            let mut request = transmute!(control.data);
            self.connect(&mut request)?;
            control.data = transmute!(request);
            return Ok(());
        }
        if control.kind == ask::CONNECT_DRIVER {
            let mut request = transmute!(control.data);
            self.connect_driver(&mut request)?;
            control.data = transmute!(request);
            return Ok(());
        }
        let slot = control.slot as usize;
        let port = self.clients.get(&slot).ok_or("it is not connected")?.port;
        // A port shows an outage of the scenario even if no MAD has been sent since.
        self.fabric.pass_time(self.started.elapsed());
        let hardware = self.fabric.devices[port.node].hardware();
        let mut node = hardware.node_info(port.port);
        match control.kind {
            ask::DISCONNECT => self.release(slot),
            ask::VENDOR => {
                let ids = [node.vendor_id(), node.device_id().into(), node.revision()];
                control.data = [0; 64];
                control.data[..size_of_val(&ids)].copy_from_slice(ids.as_bytes());
            }
            ask::NODE_INFO => {
                node.set_local_port(port.port);
                control.data[..size_of_val(&node)].copy_from_slice(node.as_bytes());
            }
            ask::DESCRIPTION => control.data = transmute!(hardware.description),
            ask::PORT_INFO => {
                let mut info = hardware.port_info(port.port);
                if self.fabric.is_omni_path() {
                    omni_path::show_rate(hardware.port(port.port), &mut info);
                }
                info.set_local_port(port.port);
                info.set_m_key(Key(0));
                control.data = transmute!(info);
            }
            ask::P_KEYS if self.fabric.is_omni_path() => control.data = omni_path::p_keys(),
            ask::P_KEYS => {
                control.data =
                    hardware.block(Block::PKeys { port: port.port, index: 0 }).unwrap_or([0; 64])
            }
            ask::SET_MANAGER => self.set_manager(slot, control.data[..4] != [0; 4])?,
            other => return Err(format!("control request {other} is unknown")),
        }
        Ok(())
    }

    fn connect(&mut self, request: &mut Connect) -> Result<(), String> {
        if self.fabric.is_omni_path() {
            return Err("this fabric is Omni-Path, whose MADs do not fit ibsim-run; \
                run the program with tests/guest/run from madcap's source, or use `madcap --sim`"
                .into());
        }
        self.reap();
        let name = request.node.split_str("\0").next().unwrap_or_default().to_str_lossy();
        let port = match &*name {
            "" => self.fabric.attachment(),
            name => names::one_port(&self.fabric.scenario.topology, name)
                .map_err(|cause| format!("SIM_HOST: {cause}"))?,
        };
        if request.is_manager != 0 {
            self.check_no_manager(port)?;
        }
        if name.is_empty() {
            let description = &self.fabric.scenario.topology.nodes()[port.node].description;
            let shown = description
                .iter()
                .map(|&byte| if matches!(byte, b' '..=b'~') { byte } else { b'?' });
            request.node[..31].iter_mut().zip(shown).for_each(|(place, byte)| *place = byte);
        }
        let slot = self.admit(request.id, port, false)?;
        request.id = slot as u32;
        self.set_manager(slot, request.is_manager != 0)
    }

    /// Opens a socket for the client whose own has the number `id`, and returns its slot.
    pub(super) fn admit(&mut self, id: u32, port: End, is_driver: bool) -> Result<usize, String> {
        let slot = (0..).find(|slot| !self.clients.contains_key(slot)).unwrap_or_default();
        let is_free =
            |tag: &u16| *tag != 0 && self.clients.values().all(|client| client.tag != *tag);
        let tag = (1..=u16::MAX)
            .map(|step| self.last_tag.wrapping_add(step))
            .find(is_free)
            .ok_or("too many clients are connected to the simulator")?;
        let mut client =
            Client::connect(&self.name, slot, id, port, tag).map_err(|error| error.to_string())?;
        client.is_driver = is_driver;
        self.clients.insert(slot, client);
        self.last_tag = tag;
        Ok(slot)
    }

    fn check_no_manager(&self, port: End) -> Result<(), String> {
        if self.fabric.managers.contains(&port) {
            return Err(format!(
                "a subnet manager already runs on {}",
                self.fabric.name(port.node)
            ));
        }
        Ok(())
    }

    fn set_manager(&mut self, slot: usize, runs: bool) -> Result<(), String> {
        let Some(port) =
            self.clients.get(&slot).filter(|it| it.is_manager != runs).map(|it| it.port)
        else {
            return Ok(());
        };
        if runs {
            self.check_no_manager(port)?;
        }
        self.clients.entry(slot).and_modify(|client| client.is_manager = runs);
        self.fabric.set_manager(port, runs);
        Ok(())
    }

    fn release(&mut self, slot: usize) {
        let Some(client) = self.clients.remove(&slot) else { return };
        if client.is_manager {
            self.fabric.set_manager(client.port, false);
        }
        if client.is_driver {
            self.fabric.kernels.retain(|&port| port != client.port);
        }
    }

    /// Forgets the clients that ended without a word.
    pub(super) fn reap(&mut self) {
        let dead: Vec<usize> =
            self.clients.iter().filter(|(_, it)| !it.is_alive()).map(|(&slot, _)| slot).collect();
        dead.into_iter().for_each(|slot| self.release(slot));
    }
}
