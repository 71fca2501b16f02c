//! The one destination of a tool: found from its argument, and asked live or in a file.

use std::fmt;

use madcap_collect::{Addressee, Owner, Path, Pma, Survey, path_to};
use madcap_core::requester::Address;
use madcap_core::wire::{
    Attribute, AttributeId, Class, DirectedRoute, Guid, Lid, Mad, Method, NodeDescription,
    PortNumber, Status,
};
use madcap_model::{AnyLid, Cause, Gap, Node, Port, Reading, Snapshot, Target};
use zerocopy::{Immutable, IntoBytes};

use super::options::{Addressing, Call, number};
use super::{OrFail, Outcome, warn};
use crate::source::Opened;

/// Why there is no answer, in words.
pub type Asked<T> = Result<T, String>;

/// Where answers come from.
pub enum Backend<'a> {
    Live(Box<Survey<'a>>),
    File(&'a Snapshot),
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub path: Path,
    pub service_level: u8,
    /// Whom the user means, where the LID was looked up.
    owner: Owner,
    /// The LID to which a route is said to return.
    own: Lid,
}

impl Destination {
    pub fn new(path: Path) -> Self {
        Self { path, service_level: 0, owner: Owner::Whoever, own: Lid::PERMISSIVE }
    }

    /// The end of a route that discovery has found, whose LIDs the stock library leaves at 0.
    pub fn discovered(route: DirectedRoute) -> Self {
        Self { own: Lid(0), ..Self::new(Path::Directed(route)) }
    }

    pub fn target(self) -> Target {
        match self.path {
            Path::Directed(route) => Target::Route(route),
            Path::Lid(lid) | Path::Combined(lid, _) => Target::Lid(lid),
        }
    }

    pub fn addressee(self) -> Addressee {
        Addressee { lid: self.lid(), owner: self.owner }
    }

    /// The GUID that the user gave, if that is how it was named.
    pub fn guid(self) -> Option<Guid> {
        if let Owner::Guid(guid) | Owner::Presumed(guid) = self.owner { Some(guid) } else { None }
    }

    pub fn lid(self) -> Lid {
        if let Path::Lid(lid) = self.path { lid } else { Lid(0) }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path {
            Path::Lid(lid) => write!(f, "Lid {}", lid.0),
            Path::Directed(route) => write!(f, "DR path slid {0}; dlid {0}; {route}", self.own.0),

            Path::Combined(lid, route) => {
                write!(f, "Lid {} DR path slid {}; dlid 65535; {route}", lid.0, self.own.0)
            }
        }
    }
}

impl<'a> Backend<'a> {
    pub fn new(opened: &'a Opened, call: &'a Call) -> Self {
        match opened {
            Opened::Live(live) => Self::Live(Box::new(live.survey(&call.names))),
            Opened::File(snapshot) => Self::File(snapshot),
        }
    }

    /// Reads a destination the way the options say. A combined route has a space after its LID.
    pub fn resolve(&self, call: &Call, addressing: Addressing, text: &str) -> Asked<Destination> {
        let lid = |text| {
            number(text)
                .map(Lid)
                .filter(|lid| lid.is_unicast())
                .ok_or(format!("{text:?} is not a unicast LID"))
        };
        let route = |text: &str| {
            text.trim_end_matches(',')
                .parse::<DirectedRoute>()
                .map_err(|_| format!("{text:?} is not a directed route, such as 0,1,5"))
        };
        match addressing {
            Addressing::Lid => Ok(Destination::new(Path::Lid(lid(text)?))),
            Addressing::Route => Ok(Destination::new(Path::Directed(route(text)?))),
            Addressing::Combined => {
                let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
                let (lid, route) = (lid(first)?, route(rest)?);
                let path = if route.hop_count() == 0 {
                    Path::Lid(lid)
                } else {
                    Path::Combined(lid, route)
                };
                Ok(Destination { own: self.own()?.0.lid(), ..Destination::new(path) })
            }
            Addressing::Guid => self.locate(
                call,
                number(text)
                    .filter(|&guid| guid != 0)
                    .map(Guid)
                    .ok_or(format!("{text:?} is not a GUID"))?,
            ),
        }
    }

    fn locate(&self, call: &Call, guid: Guid) -> Asked<Destination> {
        let lid = match self {
            Self::File(_) => self.find(&Target::Guid(guid))?.1.lid.map(AnyLid::clamped),
            Self::Live(survey) => {
                let manager = call.manager.unwrap_or(survey.session().port().addresses.manager);
                let path = manager.is_unicast().then(|| {
                    self.wait(path_to(survey.session(), manager, guid))
                        .map(|it| it.map_err(Gap::failure))
                });
                match path.transpose()? {
                    Some(Ok(path)) => {
                        let to = Destination {
                            service_level: path.service_level(),
                            owner: Owner::Presumed(guid),
                            ..Destination::new(Path::Lid(path.destination_lid()))
                        };
                        return self.confirmed(guid, to);
                    }
                    Some(Err(Some(failure))) if matches!(failure.cause, Cause::Status { status } if !Status(status).is_unsupported()) =>
                    {
                        return Err(format!("the subnet administrator has no path to {guid}"));
                    }
                    _ => warn(
                        "no subnet administrator answers, so the GUID is looked for by discovery",
                    ),
                }
                self.wait(survey.discover_lid(guid))?.map_err(|error| error.to_string())?
            }
        };
        let path = Path::Lid(lid.ok_or(format!("{guid} has no LID"))?);
        self.confirmed(guid, Destination { owner: Owner::Guid(guid), ..Destination::new(path) })
    }

    fn confirmed(&self, guid: Guid, to: Destination) -> Asked<Destination> {
        if let Self::Live(survey) = self {
            self.wait(survey.confirm(to.addressee()))?.map_err(|gap| format!("{guid} {gap}"))?;
        }
        Ok(to)
    }

    /// The local port.
    pub fn own(&self) -> Asked<(Destination, PortNumber)> {
        let (lid, port) = match self {
            Self::Live(survey) => {
                (survey.session().port().addresses.lid, survey.session().port().number)
            }
            Self::File(snapshot) => {
                let local = snapshot.local.ok_or("the file does not say where it was made")?;
                (
                    snapshot.node(local.guid).lid(local.port).unwrap_or_default().clamped(),
                    local.port,
                )
            }
        };
        Ok((Destination::new(Path::Lid(lid)), port))
    }

    /// The same for SMPs, which get there even if it has no LID yet.
    pub fn own_by_route(&self) -> Asked<(Destination, PortNumber)> {
        Ok((Destination::new(Path::Directed(DirectedRoute::LOCAL)), self.own()?.1))
    }

    /// The node behind a port of the switch at `to`.
    pub fn beyond(&self, to: Destination, port: PortNumber) -> Asked<Destination> {
        let then = |route: DirectedRoute| route.then(port).ok_or("a route has at most 63 hops");
        Ok(match to.path {
            Path::Directed(route) => Destination::new(Path::Directed(then(route)?)),
            Path::Lid(lid) | Path::Combined(lid, _) => {
                let route = if let Path::Combined(_, route) = to.path {
                    route
                } else {
                    DirectedRoute::LOCAL
                };
                Destination {
                    own: self.own()?.0.lid(),
                    ..Destination::new(Path::Combined(lid, then(route)?))
                }
            }
        })
    }

    pub fn survey(&self) -> Asked<&Survey<'a>> {
        match self {
            Self::Live(survey) => Ok(survey),
            Self::File(_) => Err("that needs a fabric, and --from reads a file".into()),
        }
    }

    pub fn wait<T>(&self, queries: impl Future<Output = T>) -> Asked<T> {
        self.survey()?.session().run(queries).map_err(|error| error.to_string())
    }

    /// The node of a file, and the LID port by which it is addressed.
    pub fn find(&self, target: &Target) -> Asked<(&'a Node, &'a Port)> {
        let missing = || format!("no node in the file has {target}");
        let Self::File(snapshot) = *self else { return Err(missing()) };
        let selection =
            target.select(snapshot).map_err(|error| error.to_string())?.ok_or_else(missing)?;
        selection.agents(snapshot).next().ok_or_else(missing)
    }

    /// The data of a subnet attribute, keys and all.
    pub fn smp(&self, to: Destination, attribute: AttributeId, modifier: u32) -> Asked<Mad> {
        self.reply(to, attribute, modifier)?.map_err(|gap| format!("{to} {gap}"))
    }

    /// The same, with the reason why the attribute did not come.
    pub fn reply(
        &self,
        to: Destination,
        attribute: AttributeId,
        modifier: u32,
    ) -> Asked<Reading<Mad>> {
        Ok(match self {
            Self::Live(survey) => self.wait(survey.get_at(to.path, attribute, modifier))?,
            Self::File(_) if matches!(to.path, Path::Combined(..)) => Err(Gap::NOT_IN_FILE),
            Self::File(_) => {
                let (node, lid_port) = self.find(&to.target())?;
                let port = match PortNumber(modifier as u8) {
                    PortNumber::MANAGEMENT => Some(lid_port),
                    number => node.port(number),
                };
                let port = port.ok_or(Gap::NOT_IN_FILE);
                match attribute {
                    AttributeId::NODE_INFO => node.info.map(|info| holding(&info)),
                    AttributeId::NODE_DESCRIPTION => node
                        .description
                        .as_ref()
                        .map(|text| holding(&NodeDescription::new(text)))
                        .map_err(|&gap| gap),
                    AttributeId::SWITCH_INFO => node
                        .switch_info()
                        .and_then(|info| Ok(holding(&info.ok_or(Gap::NOT_IN_FILE)?))),
                    AttributeId::PORT_INFO => {
                        port.and_then(|port| Ok(holding(&port.infiniband()?)))
                    }
                    AttributeId::VENDOR_PORT_INFO => {
                        port.and_then(|port| Ok(holding(port.vendor_info.get()?)))
                    }
                    AttributeId::SM_INFO => {
                        lid_port.subnet_manager.get().and_then(|it| Ok(holding(it.infiniband()?)))
                    }
                    _ => Err(Gap::NOT_IN_FILE),
                }
            }
        })
    }

    pub fn get<A: Attribute>(&self, to: Destination, modifier: u32) -> Asked<A> {
        Ok(self.smp(to, A::ID, modifier)?.data())
    }

    pub fn performance_agent(&self, to: Destination) -> Asked<Pma<'_>> {
        let mut address = Address::new(Class::PERFORMANCE, to.lid());
        address.service_level = to.service_level;
        Ok(Pma::new(self.survey()?.session(), address))
    }

    /// How many bytes of an attribute's data arrive whole.
    pub fn intact_data(&self) -> usize {
        self.survey().map_or(usize::MAX, |survey| survey.session().intact_data())
    }

    /// The destination that an argument names.
    pub fn destination(&self, call: &Call, text: &str, what: &str) -> Outcome<Destination> {
        self.resolve(call, call.addressing, text).or_fail(format!("can't resolve {what} {text}"))
    }
}

/// A MAD with this data.
pub fn holding(data: &(impl IntoBytes + Immutable)) -> Mad {
    let mut mad = Mad::request(Class::PERFORMANCE, Method::GET_RESPONSE, AttributeId(0), 0);
    let _ = data.write_to_prefix(mad.payload_mut());
    mad
}
