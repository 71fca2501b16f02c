//! The administrator's records in place of the devices' own answers.
//!
//! Every collector asks for subnet attributes as it always does. Here those requests are answered
//! from records, so that no SMP is sent. A directed route is followed through the link records.

use futures_util::lock::Mutex;
use madcap_core::wire::administration::{
    GuidRecord, Holder, LinearRecord, LinkRecord, MulticastRecord, NodeRecord, PKeyRecord,
    PortInfoRecord, Query, Record, SlToVlRecord, SmInfoRecord, SwitchInfoRecord,
    VlArbitrationRecord,
};
use madcap_core::wire::{
    Attribute, AttributeId, Block, Class, Key, Layout, Lid, Mad, Method, NodeDescription,
    PortNumber, Status,
};
use madcap_model::{Cause, Gap, Reading, Reason};
use rustc_hash::FxHashMap;
use zerocopy::IntoBytes;

use super::Administrator;
use crate::Session;

const MISSING: Gap = Gap::Skipped(Reason::NoRecord);
/// In the options of a query for ports, says that madcap knows of extended speeds.
const KNOWS_EXTENDED_SPEEDS: u8 = 0x80;

/// Records by the bytes that name them.
type Index = FxHashMap<Vec<u8>, Vec<u8>>;
/// An attribute, with a query's mask and record.
type Asked = (AttributeId, Vec<u8>);

pub struct View {
    key: Key,
    /// The lock also keeps to one request at a time.
    replies: Mutex<FxHashMap<Asked, Reading<Index>>>,
}

/// A port, as records name it.
#[derive(Clone, Copy)]
struct Place {
    lid: Lid,
    port: PortNumber,
}

struct Lookup<'a> {
    view: &'a View,
    administrator: Administrator<'a>,
}

impl View {
    pub fn new(key: Key) -> Self {
        Self { key, replies: Mutex::default() }
    }

    /// Has every record asked for anew.
    pub fn forget(&self) {
        self.replies.try_lock().into_iter().for_each(|mut replies| replies.clear());
    }

    /// The reply that the device at the end of the request's way would give.
    pub async fn answer(&self, session: &Session, to: Lid, request: &Mad) -> Reading<Mad> {
        let lookup = Lookup { view: self, administrator: Administrator::new(session, self.key) };
        if request.header.method() != Method::GET {
            return Err(Reason::OnlyBySmp.into());
        }
        let own = Place { lid: session.port().addresses.lid, port: session.port().number };
        let mut at = if to.is_unicast() { lookup.owner_of(to).await? } else { own };
        if to == Lid::PERMISSIVE {
            // A virtual function numbers its one port 1, whichever port it is of.
            let info = lookup.node(own.lid).await?.held();
            at.port = if info.is_switch() || session.port().has_smi {
                own.port
            } else {
                info.local_port()
            };
        }
        let route =
            request.smp().route().filter(|_| request.header.class() == Class::SUBNET_DIRECTED);
        for (hop, port) in route.iter().flat_map(|route| route.ports()).enumerate() {
            let is_own_port = hop == 0 && to == Lid::PERMISSIVE && port == own.port;
            at = lookup.across(if is_own_port { at } else { Place { port, ..at } }).await?;
        }
        let mut reply = request.clone();
        let data = lookup.attribute(at, request.header.attribute_id(), request.header.modifier());
        reply.smp_mut().data = data.await?;
        reply.header.answer(Status::OK);
        Ok(reply)
    }

    /// The LID of each port that the administrator shows. Without whole tables, it gives none.
    pub async fn lids(&self, session: &Session) -> Vec<Lid> {
        let replies = self.replies.lock().await;
        let all = replies.get(&(NodeRecord::ID, name(Query::<NodeRecord>::all())));
        let records = all.into_iter().flatten().flat_map(|index| index.values());
        let mut lids = Vec::from_iter(records.map(|it| record::<NodeRecord>(it).lid()));
        lids.retain(|&lid| lid != session.port().addresses.lid);
        lids.sort_unstable();
        lids
    }
}

fn name<R: Record>(query: Query<R>) -> Vec<u8> {
    [query.mask.as_bytes(), query.record.as_bytes()].concat()
}

fn record<R: Record>(bytes: &[u8]) -> R {
    R::read_from_bytes(bytes).unwrap_or_default()
}

fn data(attribute: &impl Layout) -> [u8; 64] {
    std::array::from_fn(|index| attribute.as_bytes().get(index).copied().unwrap_or(0))
}

/// OpenSM knows these tables only where it has set them itself, and gives zeros for the others.
fn unless_blank(table: [u8; 64]) -> Reading<[u8; 64]> {
    Some(table).filter(|table| *table != [0; 64]).ok_or(MISSING)
}

impl Lookup<'_> {
    /// The record that `pick` names, from among those of `table`, which is asked for once.
    async fn find<R: Record>(&self, table: Query<R>, pick: impl Fn(&mut R)) -> Reading<R> {
        let (one, counted) = (table.with(&pick), Query::all().with(&pick).counted_bits());
        let key = |record: &R| {
            Vec::from_iter(record.as_bytes().iter().zip(counted.as_bytes()).map(|(a, b)| a & b))
        };
        let has_tables = self.administrator.has_tables();
        let key = |record: &R| if has_tables { key(record) } else { Vec::new() };
        let asked = (R::ID, name(if has_tables { table } else { one }));
        let mut replies = self.view.replies.lock().await;
        if !replies.contains_key(&asked) {
            let records = match has_tables {
                true => self.administrator.table(table).await,
                false => self.administrator.get(one).await.map(|it| vec![it]),
            };
            let index = |records: Vec<R>| {
                records.iter().map(|it| (key(it), it.as_bytes().to_vec())).collect()
            };
            replies.insert(asked.clone(), records.map(index).map_err(|gap| self.explain::<R>(gap)));
        }
        let index = replies[&asked].as_ref().map_err(|&gap| gap)?;
        index.get(&key(&one.record)).map(|bytes| record(bytes)).ok_or(MISSING)
    }

    fn explain<R: Record>(&self, gap: Gap) -> Gap {
        let Some(Cause::Status { status }) = gap.cause() else { return gap };
        match Status(status) {
            Status::SA_NO_RECORDS => MISSING,
            Status::SA_INVALID if R::ID == PKeyRecord::ID && self.view.key == Key::NONE => {
                Reason::NeedsSaKey.into()
            }
            _ => gap,
        }
    }

    async fn node(&self, lid: Lid) -> Reading<NodeRecord> {
        // All ports that await their LID have records under LID 0, and cannot be told apart.
        lid.is_unicast().then_some(()).ok_or(MISSING)?;
        self.find(Query::all(), |it: &mut NodeRecord| it.set_lid(lid)).await
    }

    async fn port(&self, at: Place) -> Reading<PortInfoRecord> {
        let all =
            Query::all().with(|it: &mut PortInfoRecord| it.set_options(KNOWS_EXTENDED_SPEEDS));
        let pick = |it: &mut PortInfoRecord| {
            it.set_lid(at.lid);
            it.set_port(at.port);
        };
        self.find(all, pick).await
    }

    /// Records go by the first of a port's LIDs.
    async fn owner_of(&self, lid: Lid) -> Reading<Place> {
        for lmc in 0..8 {
            let node = match self.node(Lid(lid.0 >> lmc << lmc)).await {
                Err(MISSING) => continue,
                node => node?,
            };
            let at = Place {
                lid: node.lid(),
                port: node.held().governing_port(node.held().local_port()),
            };
            if at.lid == lid || at.lid.covers(self.port(at).await?.held().lmc(), lid) {
                return Ok(at);
            }
        }
        Err(MISSING)
    }

    async fn across(&self, near: Place) -> Reading<Place> {
        let pick = |it: &mut LinkRecord| {
            it.set_from_lid(near.lid);
            it.set_from_port(near.port);
        };
        let link = self.find(Query::all(), pick).await?;
        Ok(Place { lid: link.to_lid(), port: link.to_port() })
    }

    async fn attribute(&self, at: Place, id: AttributeId, modifier: u32) -> Reading<[u8; 64]> {
        let (node, lid) = (self.node(at.lid).await?, at.lid);
        let mut info = node.held();
        info.set_local_port(at.port);
        let adapter_port = Some(at.port).filter(|_| !info.is_switch());
        Ok(match id {
            AttributeId::NODE_INFO => data(&info),
            AttributeId::NODE_DESCRIPTION => data(&NodeDescription::new(&node.description())),
            AttributeId::PORT_INFO => {
                let port = adapter_port
                    .filter(|_| modifier as u8 == 0)
                    .unwrap_or(PortNumber(modifier as u8));
                let mut port = self.port(Place { lid, port }).await?.held();
                port.set_local_port(at.port);
                data(&port)
            }
            AttributeId::SWITCH_INFO => data(
                &self.find(Query::all(), |it: &mut SwitchInfoRecord| it.set_lid(lid)).await?.held(),
            ),
            AttributeId::SM_INFO => data(
                &self.find(Query::all(), |it: &mut SmInfoRecord| it.set_lid(lid)).await?.held(),
            ),
            _ => {
                let block =
                    Block::requested(id, modifier, adapter_port).ok_or(Reason::OnlyBySmp)?;
                self.block(lid, block, info.is_switch()).await?
            }
        })
    }

    /// These tables are large, so they are asked for node by node.
    async fn block(&self, lid: Lid, block: Block, is_switch: bool) -> Reading<[u8; 64]> {
        macro_rules! held {
            ($record:ident $(, $set:ident = $value:expr)*) => {{
                let of_node = Query::all().with(|it: &mut $record| it.set_lid(lid));
                self.find(of_node, |it| { $(it.$set($value);)* }).await.map(|it| data(&it.held()))
            }};
        }
        match block {
            Block::Linear { index } => held!(LinearRecord, set_block = index),
            Block::Multicast { index, position } => {
                match held!(MulticastRecord, set_block = index, set_position = position) {
                    // There are records only up to the last block that is in use.
                    Err(MISSING) => Ok([0; 64]),
                    masks => masks,
                }
            }
            Block::Guids { index, .. } => held!(GuidRecord, set_block = index),
            Block::PKeys { port, index } => {
                match held!(PKeyRecord, set_port = port, set_block = index) {
                    // OpenSM leaves this number in its host's byte order.
                    Err(MISSING) => {
                        held!(PKeyRecord, set_port = port, set_block = index.swap_bytes())
                    }
                    keys => keys,
                }
            }
            Block::SlToVl { input, output } => {
                let [input, output] = if is_switch { [input, output] } else { [PortNumber(0); 2] };
                held!(SlToVlRecord, set_input = input, set_output = output).and_then(unless_blank)
            }
            Block::VlArbitration { port, part } => {
                held!(VlArbitrationRecord, set_port = port, set_part = part).and_then(unless_blank)
            }
            _ => Err(Reason::OnlyBySmp.into()),
        }
    }
}
