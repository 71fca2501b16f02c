//! The policy file: thresholds, what is required and expected, and accepted findings.

use std::collections::BTreeMap;

use madcap_core::wire::{Counter, Guid};
use madcap_model::{BerStage, ExpectedRate, Kind, NamedPlace, Node, Technology, number};
use madcap_names::{NamePattern, search};
use serde::Deserialize;
use toml::Spanned;

use super::capabilities::CAPABILITIES;
use super::{Code, Finding};

const VERSION: u32 = 1;
/// Of all host lists together, since one short line can stand for 100,000.
const MOST_NAMES: usize = 1_000_000;

pub struct Policy {
    totals: BTreeMap<Counter, u64>,
    growth: BTreeMap<Counter, u64>,
    bit_errors: BerLimits,
    /// How many times the mean load of its switch's uplinks one of them may carry.
    pub(super) uplink_imbalance: f64,
    pub(super) needs_standby: bool,
    pub(super) required: Vec<Requirement>,
    expected: Vec<Expectation>,
    accepted: Vec<Acceptance>,
}

/// What hosts, switches and links should have, in place of what their peers have.
pub(super) struct Expectation {
    pub node: Option<Pattern>,
    pub rate: Option<ExpectedRate>,
    pub adapters: Option<usize>,
    pub uplinks: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BerLimits {
    raw: Option<Spanned<f64>>,
    effective: Option<Spanned<f64>>,
    symbol: Option<Spanned<f64>>,
}

/// The most that is no finding.
pub struct Limits {
    pub total: u64,
    pub growth: u64,
}

pub struct Requirement {
    /// A row of [`CAPABILITIES`].
    pub capability: (&'static str, bool),
    kind: Option<Kind>,
    node: Option<Pattern>,
}

struct Acceptance {
    code: Code,
    node: Option<Pattern>,
    port: Option<u8>,
    reason: String,
}

/// A GUID, or a name or a host list in which `*` stands for any text.
pub(super) struct Pattern {
    guid: Option<Guid>,
    names: NamePattern,
    text: String,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self { guid: number::parse_guid(text.trim()), names: NamePattern::new(&text), text }
    }
}

impl Pattern {
    fn matches<'a>(&self, guid: Option<Guid>, mut names: impl Iterator<Item = &'a [u8]>) -> bool {
        (guid.is_some() && guid == self.guid) || names.any(|name| self.names.matches(name))
    }

    fn covers(&self, node: &Node) -> bool {
        self.matches(Some(node.guid), node.names())
    }
}

impl Requirement {
    pub fn covers(&self, node: &Node) -> bool {
        self.kind.is_none_or(|kind| kind == node.kind)
            && self.node.as_ref().is_none_or(|it| it.covers(node))
    }
}

impl Acceptance {
    fn covers(&self, end: &NamedPlace) -> bool {
        let names = [Some(&end.label), end.description.as_ref()]
            .into_iter()
            .flatten()
            .map(String::as_bytes);
        self.node.as_ref().is_none_or(|it| it.matches(end.guid, names))
            && self.port.is_none_or(|port| end.port.is_some_and(|it| it.0 == port))
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            totals: BTreeMap::new(),
            growth: BTreeMap::new(),
            bit_errors: BerLimits::default(),
            uplink_imbalance: 1.5,
            needs_standby: false,
            required: Vec::new(),
            expected: Vec::new(),
            accepted: Vec::new(),
        }
    }
}

impl Policy {
    pub fn limits(&self, counter: Counter, technology: Technology) -> Limits {
        use Counter::*;
        let (total, growth) = match counter {
            // Omni-Path counts each replay that mended an error, and judges them itself as link quality.
            IntegrityErrors if technology == Technology::OmniPath => (u64::MAX, u64::MAX),
            SymbolErrors | LinkRecoveries | LinkDowned | RcvErrors | IntegrityErrors
            | BufferOverruns | FmConfigErrors | UncorrectableErrors => (10, 0),
            // A healthy fabric has some of these, as nodes come and go.
            _ => (100, 100),
        };
        Limits {
            total: self.totals.get(&counter).copied().unwrap_or(total),
            growth: self.growth.get(&counter).copied().unwrap_or(growth),
        }
    }

    /// Whether the site has a threshold of its own for a counter's total.
    pub(super) fn has_total(&self, counter: Counter) -> bool {
        self.totals.contains_key(&counter)
    }

    /// The highest bit error rate that is no finding. Retries mend effective errors, so by default
    /// those count only on a device that gives no symbol rate. What raw rate is normal depends on the cable.
    pub fn ber_limit(&self, stage: BerStage, has_symbol_rate: bool) -> Option<f64> {
        let (given, usual) = match stage {
            BerStage::Symbol => (&self.bit_errors.symbol, Some(1e-14)),
            BerStage::Effective => {
                (&self.bit_errors.effective, (!has_symbol_rate).then_some(1e-12))
            }
            BerStage::Raw => (&self.bit_errors.raw, None),
        };
        given.as_ref().map(|it| *it.get_ref()).or(usual)
    }

    /// The names in `[[expect]]` entries that none of `nodes` has.
    pub(super) fn absent(&self, nodes: &[Node]) -> Vec<String> {
        let of_entry = |pattern: &Pattern| match nodes.iter().any(|node| pattern.covers(node)) {
            true if pattern.guid.is_some() || pattern.text.contains('?') => Vec::new(),
            _ => {
                let names =
                    nodes.iter().flat_map(|node| node.names().map(|name| (node.guid, name)));
                search(&pattern.text, names)
                    .map_or_else(|_| vec![pattern.text.clone()], |it| it.unmatched)
            }
        };
        self.expected.iter().filter_map(|it| it.node.as_ref()).flat_map(of_entry).collect()
    }

    /// What the last entry that says so expects of any of `nodes`.
    pub(super) fn expected<'a, T>(
        &'a self,
        nodes: &[&Node],
        value: impl Fn(&'a Expectation) -> Option<T>,
    ) -> Option<T> {
        let covers = |it: &Expectation| {
            it.node.as_ref().is_none_or(|pattern| nodes.iter().any(|node| pattern.covers(node)))
        };
        self.expected.iter().rev().find_map(|it| value(it).filter(|_| covers(it)))
    }

    /// The reason for which a finding at just this place would be accepted.
    pub(super) fn accepts(&self, code: Code, place: &[NamedPlace]) -> Option<&str> {
        let covers =
            |rule: &&Acceptance| rule.code == code && place.iter().any(|end| rule.covers(end));
        self.accepted.iter().find(covers).map(|rule| &*rule.reason)
    }

    /// The reason for which the finding is accepted, if each of its places is.
    pub(super) fn acceptance(&self, finding: &Finding) -> Option<&str> {
        let rules = || self.accepted.iter().filter(|rule| rule.code == finding.code);
        let of_place =
            |place: &[NamedPlace]| rules().find(|rule| place.iter().any(|end| rule.covers(end)));
        let each: Option<Vec<&Acceptance>> =
            finding.places.iter().map(|place| of_place(place)).collect();
        each?
            .first()
            .copied()
            .or_else(|| rules().find(|rule| rule.node.is_none()))
            .map(|rule| &*rule.reason)
    }

    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        if let Version { version: Some(version) } = toml::from_str(text)?
            && *version.get_ref() != VERSION
        {
            let cause = format!(
                "this is a version {version} policy, and this madcap reads version {VERSION}"
            );
            return Err(PolicyError::at(&version, cause));
        }
        toml::from_str::<Document>(text)?.resolve()
    }
}

/// What is wrong with a policy, and at which byte of its text.
#[derive(Debug)]
pub struct PolicyError {
    pub offset: usize,
    pub cause: String,
}

impl PolicyError {
    fn at<T>(value: &Spanned<T>, cause: impl ToString) -> Self {
        Self { offset: value.span().start, cause: cause.to_string() }
    }
}

impl From<toml::de::Error> for PolicyError {
    fn from(error: toml::de::Error) -> Self {
        Self { offset: error.span().unwrap_or_default().start, cause: error.message().into() }
    }
}

/// Read first and alone, since a later version may have keys that this one would refuse.
#[derive(Deserialize)]
struct Version {
    version: Option<Spanned<u32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: Option<u32>,
    uplink_imbalance: Option<Spanned<f64>>,
    standby_manager: bool,
    thresholds: BTreeMap<Spanned<String>, u64>,
    growth: BTreeMap<Spanned<String>, u64>,
    bit_errors: BerLimits,
    require: Vec<RequireEntry>,
    expect: Vec<ExpectEntry>,
    accept: Vec<AcceptEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExpectEntry {
    node: Option<Spanned<String>>,
    rate: Option<Spanned<String>>,
    adapters: Option<usize>,
    uplinks: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RequireEntry {
    capability: Spanned<String>,
    kind: Option<Kind>,
    node: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AcceptEntry {
    code: Spanned<String>,
    node: Option<Spanned<String>>,
    port: Option<u8>,
    #[serde(default)]
    reason: String,
}

fn one_of<T>(
    name: &Spanned<String>,
    what: &str,
    known: impl Iterator<Item = (&'static str, T)> + Clone,
) -> Result<T, PolicyError> {
    known
        .clone()
        .find(|it| it.0.eq_ignore_ascii_case(name.get_ref().trim()))
        .map(|it| it.1)
        .ok_or_else(|| {
            let names = known.map(|it| it.0).collect::<Vec<_>>().join(", ");
            PolicyError::at(
                name,
                format!("{:?} is not {what}; expected one of {names}", name.get_ref()),
            )
        })
}

impl Document {
    fn resolve(self) -> Result<Policy, PolicyError> {
        let errors = Counter::ALL.iter().filter(|it| it.is_error()).map(|&it| (it.name(), it));
        let by_counter = |limits: BTreeMap<Spanned<String>, u64>| {
            limits
                .iter()
                .map(|(name, &limit)| {
                    Ok((one_of(name, "an error counter", errors.clone())?, limit))
                })
                .collect::<Result<_, PolicyError>>()
        };
        let BerLimits { raw, effective, symbol } = &self.bit_errors;
        let is_rate = |limit: &f64| *limit > 0.0 && *limit <= 1.0;
        if let Some(limit) =
            [raw, effective, symbol].into_iter().flatten().find(|it| !is_rate(it.get_ref()))
        {
            return Err(PolicyError::at(
                limit,
                "a bit error rate lies above 0 and at most at 1, as in 1e-14",
            ));
        }
        let mut policy = Policy {
            bit_errors: self.bit_errors,
            totals: by_counter(self.thresholds)?,
            growth: by_counter(self.growth)?,
            ..Policy::default()
        };
        policy.needs_standby = self.standby_manager;
        if let Some(factor) = self.uplink_imbalance {
            let mistake = PolicyError::at(&factor, "uplink_imbalance is a factor of 1 or more");
            policy.uplink_imbalance =
                Some(factor.into_inner()).filter(|&factor| factor >= 1.0).ok_or(mistake)?;
        }
        let mut listed = 0;
        let mut pattern = |text: Option<Spanned<String>>| {
            let Some(text) = text else { return Ok(None) };
            let pattern = Pattern::from(text.get_ref().clone());
            listed += pattern.names.listed();
            let cause = "the host lists have more than the limit of 1,000,000 names in all; use `*` for long ones";
            if listed > MOST_NAMES { Err(PolicyError::at(&text, cause)) } else { Ok(Some(pattern)) }
        };
        for RequireEntry { capability, kind, node } in self.require {
            let capability =
                one_of(&capability, "a capability", CAPABILITIES.into_iter().map(|it| (it.0, it)))?;
            policy.required.push(Requirement { capability, kind, node: pattern(node)? });
        }
        for ExpectEntry { node, rate, adapters, uplinks } in self.expect {
            let rate =
                rate.map(|it| it.get_ref().parse().map_err(|cause| PolicyError::at(&it, cause)));
            let (node, rate) = (pattern(node)?, rate.transpose()?);
            policy.expected.push(Expectation { node, rate, adapters, uplinks });
        }
        for AcceptEntry { code, node, port, reason } in self.accept {
            let code = one_of(
                &code,
                "the code of a finding",
                Code::ALL.iter().map(|&it| (it.name(), it)),
            )?;
            policy.accepted.push(Acceptance { code, node: pattern(node)?, port, reason });
        }
        Ok(policy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threshold_replaces_only_its_own_default() {
        let policy = Policy::parse("[thresholds]\nsymbolerrorcounter = 5").unwrap();
        let limits = |counter| policy.limits(counter, Technology::InfiniBand);
        assert_eq!(
            (limits(Counter::SymbolErrors).total, limits(Counter::SymbolErrors).growth),
            (5, 0)
        );
        assert_eq!(limits(Counter::RcvErrors).total, 10);
    }

    #[test]
    fn a_mistake_is_pointed_at() {
        for (text, wrong, cause) in [
            ("version = 2\nlater = 1", "2", "version 2 policy"),
            ("[bit_errors]\nsymbol = 14", "14", "as in 1e-14"),
            ("uplink_imbalance = 0.5", "0.5", "1 or more"),
            ("[growth]\nPortXmitData = 1", "PortXmitData", "not an error counter"),
            ("[[accept]]\ncode = 'slow'", "'slow'", "link_degraded"),
        ] {
            let error = Policy::parse(text).err().unwrap();
            assert!(
                text[error.offset..].starts_with(wrong) && error.cause.contains(cause),
                "{error:?}"
            );
        }
    }
}
