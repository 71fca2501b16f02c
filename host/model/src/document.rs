//! The snapshot as JSON: what `scan --json` prints and `scan -o` saves.
//!
//! Keys such as `description`, `state` and `links` are derived, for the reader's convenience.
//! Loading passes over them.

use std::borrow::Cow;

use madcap_core::policy::Rate;
use madcap_core::wire::omni_path::LinkQuality;
use madcap_core::wire::{Guid, PortNumber};
use serde::{Serialize, Serializer};

use super::gaps::Place;
use super::{
    AgentTally, AnyLid, Failure, Gaps, Link, LostLanes, Node, PassedOver, PortId, Reason, Snapshot,
    Source, Stats, Tagged, Technology, Topic,
};

/// The version of the snapshot format, and of every command's JSON.
pub const SCHEMA: u32 = 1;

/// The keys that every command's JSON has, around its own.
#[derive(Serialize)]
pub struct Envelope<'a, Body> {
    schema: u32,
    complete: bool,
    source: &'a Source,
    fabric: Technology,
    #[serde(flatten)]
    body: Body,
    skipped: Vec<SkippedGroup>,
    failed: Vec<FailedGroup<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    passed_over: &'a [PassedOver],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    stats: Stats,
}

#[derive(Serialize)]
struct SkippedGroup {
    what: Topic,
    reason: Reason,
    text: String,
    count: usize,
}

#[derive(Serialize)]
struct FailedGroup<'a> {
    what: Topic,
    #[serde(flatten)]
    failure: Failure,
    text: String,
    at: &'a [Place],
}

impl<'a, Body> Envelope<'a, Body> {
    pub fn new(snapshot: &'a Snapshot, gaps: &'a Gaps, body: Body) -> Self {
        let skipped = gaps.skipped().map(|group| SkippedGroup {
            what: group.topic,
            reason: group.why,
            text: group.why.to_string(),
            count: group.places.len(),
        });
        let failed = gaps.failed().map(|group| FailedGroup {
            what: group.topic,
            failure: group.why,
            text: group.why.cause.to_string(),
            at: group.places,
        });
        Self {
            schema: SCHEMA,
            complete: gaps.is_complete(),
            source: &snapshot.source,
            fabric: snapshot.technology(),
            body,
            skipped: skipped.collect(),
            failed: failed.collect(),
            passed_over: &snapshot.passed_over,
            notes: &snapshot.notes,
            stats: snapshot.stats,
        }
    }
}

/// The body of a snapshot.
#[derive(Serialize)]
pub struct Document<'a> {
    local: Option<PortId>,
    #[serde(serialize_with = "nodes")]
    nodes: &'a Snapshot,
    #[serde(serialize_with = "links")]
    links: &'a Snapshot,
    #[serde(serialize_with = "hosts")]
    hosts: &'a Snapshot,
    performance_agents: AgentTally,
}

impl<'a> Document<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            local: snapshot.local,
            nodes: snapshot,
            links: snapshot,
            hosts: snapshot,
            performance_agents: AgentTally::of(snapshot),
        }
    }
}

/// A node's names as text. A byte that is not UTF-8 becomes U+FFFD here.
#[derive(Serialize)]
pub struct Names<'a> {
    description: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
}

/// How the JSON of any command refers to a node.
#[derive(Serialize)]
pub struct NodeRef<'a> {
    guid: Guid,
    #[serde(flatten)]
    names: Names<'a>,
}

impl Node {
    fn names_form(&self) -> Names<'_> {
        Names { description: self.description_text(), name: self.alias.as_deref() }
    }

    pub fn node_ref(&self) -> NodeRef<'_> {
        NodeRef { guid: self.guid, names: self.names_form() }
    }
}

fn nodes<S: Serializer>(snapshot: &Snapshot, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Form<'a> {
        #[serde(flatten)]
        names: Names<'a>,
        #[serde(flatten)]
        node: &'a Node,
    }
    serializer
        .collect_seq(snapshot.nodes().iter().map(|node| Form { names: node.names_form(), node }))
}

fn hosts<S: Serializer>(snapshot: &Snapshot, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Form<'a> {
        name: &'a str,
        adapters: Vec<Guid>,
    }
    serializer.collect_seq(snapshot.hosts().into_iter().map(|host| Form {
        name: host.name,
        adapters: host.adapters.iter().map(|it| it.guid).collect(),
    }))
}

fn links<S: Serializer>(snapshot: &Snapshot, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(snapshot.links())
}

impl Serialize for Link<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct End<'a> {
            #[serde(flatten)]
            node: NodeRef<'a>,
            port: PortNumber,
            #[serde(skip_serializing_if = "Option::is_none")]
            port_label: Option<String>,
            lid: Option<AnyLid>,
            #[serde(skip_serializing_if = "Option::is_none")]
            quality: Option<Tagged<LinkQuality>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            downgrade: Option<LostLanes>,
        }
        #[derive(Serialize)]
        struct Form<'a> {
            a: End<'a>,
            b: End<'a>,
            rate: Tagged<Rate>,
            data_gbps: Option<f64>,
            best_rate: Option<Rate>,
            state: Tagged<String>,
            verdict: Tagged<&'static str>,
        }
        let [a, b] = self.ends.map(|(node, port)| End {
            node: node.node_ref(),
            port: port.number,
            port_label: node.port_label(port.number),
            lid: node.lid(port.number),
            quality: (node.technology() == Technology::OmniPath)
                .then(|| port.sample().and_then(|it| it.link_quality()).into()),
            downgrade: port.downgrade().map(LostLanes::from),
        });
        let verdict = self.verdict_name();
        let form = Form {
            a,
            b,
            rate: self.rate().into(),
            data_gbps: self
                .rate()
                .ok()
                .and_then(|rate| rate.data_mbps())
                .map(|mbps| f64::from(mbps) / 1000.0),
            best_rate: self.best_rate(),
            state: self.state().map(|state| state.to_string()).into(),
            verdict: verdict.into(),
        };
        form.serialize(serializer)
    }
}
