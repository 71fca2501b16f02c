//! A fabric in this process, so that a change can come between two steps, or between two MADs.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use madcap_collect::transport::{LocalPort, Received, Simulator, Transport, header_of};
use madcap_collect::{Keys, Live, Result, Session, SessionConfig};
use madcap_core::requester::Address;
use madcap_core::wire::Method;
use madcap_fabric::{Fabric, Scenario};
use madcap_model::{Source, SourceKind};

pub struct World {
    pub simulator: Simulator,
    /// A console line, and how many MADs are still to be sent before it.
    pub pending: Option<(&'static str, usize)>,
    /// How many requests were no Get.
    pub sets: usize,
}

impl World {
    pub fn open(scenario: &Path) -> (Rc<RefCell<Self>>, Live) {
        let simulator = Simulator::new(Fabric::new(Scenario::load(scenario).unwrap()).unwrap());
        let world = Rc::new(RefCell::new(Self { simulator, pending: None, sets: 0 }));
        let transport = Box::new(Shared { world: Rc::clone(&world), reply: Vec::new() });
        let session = Session::new(transport, SessionConfig::default(), drop);
        let source = Source::new(SourceKind::Simulator, String::new());
        (world, Live::new(session, Keys::new(None, None).unwrap(), source))
    }

    pub fn tell(&mut self, line: &str) {
        let now = self.simulator.now();
        self.simulator
            .fabric_mut()
            .command(now, line)
            .unwrap_or_else(|error| panic!("{line}: {error}"));
    }
}

struct Shared {
    world: Rc<RefCell<World>>,
    reply: Vec<u8>,
}

impl Transport for Shared {
    fn port(&self) -> LocalPort {
        self.world.borrow().simulator.port()
    }

    fn now(&self) -> Duration {
        self.world.borrow().simulator.now()
    }

    fn send(&mut self, address: Address, mad: &[u8], lifetime: Duration) -> Result<()> {
        let world = &mut *self.world.borrow_mut();
        match &mut world.pending {
            Some((_, left @ 1..)) => *left -= 1,
            due => due.take().into_iter().for_each(|(line, _)| world.tell(line)),
        }
        world.sets += usize::from(header_of(mad).method() != Method::GET);
        world.simulator.send(address, mad, lifetime)
    }

    fn receive(&mut self, deadline: Duration) -> Result<Option<Received<'_>>> {
        match self.world.borrow_mut().simulator.receive(deadline)? {
            Some(Received::Reply(bytes)) => bytes.clone_into(&mut self.reply),
            _ => return Ok(None),
        }
        Ok(Some(Received::Reply(&self.reply)))
    }
}
