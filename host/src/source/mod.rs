//! Getting a snapshot from wherever the options point: a port, the simulator, a capture or a file.

pub mod host;
mod options;
pub mod simulated;
mod site;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use indicatif::{ProgressBar, ProgressStyle};
use madcap_collect::transport::{Recorder, Replay, Simulator, Traced, Transport, Umad};
use madcap_collect::{Keys, Live, Session, SessionConfig, Survey, Sweep, Wants, interrupt};
use madcap_core::requester::Config;
use madcap_core::wire::{Key, PKey};
use madcap_fabric::Fabric;
use madcap_formats::capture::{Addition, Opening, Revision, Writer};
use madcap_local::{Host, PortRequest, choose};
use madcap_model::text::{count, some_of};
use madcap_model::{
    NameMap, PassedOver, Selection, Snapshot, Source, SourceKind, Target, Technology, number,
};
use madcap_names::{PortName, host_list};
pub use options::{Global, Via, time};
pub use site::{FailOn, Site};

use crate::error::{Error, NotFound, Result, Usage};
use crate::message::tell;

/// Work that ends sooner than this shows no progress line.
const QUICK: Duration = Duration::from_millis(300);

/// What a command is about.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub target: Option<&'a Target>,
    pub port: Option<&'a PortName>,
    /// Whether a name may stand for several nodes.
    pub may_be_several: bool,
    /// Whether the whole fabric is read, though there is a target.
    pub needs_fabric: bool,
    pub wants: Wants,
    pub writes: bool,
    /// What is asked for, if only one kind of fabric has it.
    pub only_on: Option<(Technology, &'a str)>,
}

impl<'a> Task<'a> {
    /// To read the whole fabric all the same, and then pick `target` from it.
    pub fn picking(self, target: Option<&'a Target>) -> Self {
        Self { target, needs_fabric: true, ..self }
    }
    /// To read what is wanted of the whole fabric.
    pub fn of(wants: Wants) -> Self {
        Self {
            target: None,
            port: None,
            may_be_several: true,
            needs_fabric: false,
            wants,
            writes: false,
            only_on: None,
        }
    }

    pub fn for_sweep(sweep: Sweep) -> Self {
        Self {
            only_on: sweep.congestion.then_some((Technology::InfiniBand, "--cc")),
            ..Self::of(Wants::EVERYTHING)
        }
    }

    fn check_applies(&self, found: Technology) -> Result<()> {
        match self.only_on {
            Some((needed, what)) if needed != found => {
                Err(Usage::OtherFabric { what: what.into(), found, needed }.into())
            }
            _ => Ok(()),
        }
    }
}

pub struct Gathered<T> {
    pub snapshot: Snapshot,
    pub selection: Selection,
    /// What `more` returned. A file is not asked for more.
    pub more: Option<T>,
}

pub fn names(global: &Global) -> Result<NameMap> {
    Ok(global
        .node_name_map
        .as_deref()
        .or(global.site.node_name_map.as_deref())
        .map(madcap_formats::load_name_map)
        .transpose()?
        .unwrap_or_default())
}

/// A saved fabric other than the source, with its nodes named alike.
pub fn saved(global: &Global, path: &Path) -> Result<Snapshot> {
    load(&[path], &names(global)?)
}

fn load(paths: &[impl AsRef<Path>], names: &NameMap) -> Result<Snapshot> {
    let mut snapshot = madcap_formats::load(paths)?;
    snapshot.nodes_mut().for_each(|node| names.apply(node));
    snapshot.mark_local_port_down();
    snapshot.notes.iter().for_each(|note| tell(note));
    if !snapshot.passed_over.is_empty() {
        let parts = snapshot.passed_over.iter().map(|PassedOver { what, name, count: times }| {
            format!("the {} {name:?} ({})", what.replace('_', " "), count(*times, "time"))
        });
        tell(&format!(
            "{}: passed over what this version of madcap does not know: {}. A newer madcap may have saved the file; upgrade to see it all",
            paths[0].as_ref().display(),
            some_of(parts, 6)
        ));
    }
    Ok(snapshot)
}

/// Finds the nodes that `task` names. On a live fabric, `more` then reads what else is needed.
pub fn gather<T>(
    global: &Global,
    task: Task<'_>,
    more: impl FnOnce(&Survey<'_>, Selection) -> Result<T>,
) -> Result<Gathered<T>> {
    let names = names(global)?;
    let link = match open(global, &names, task.writes, |_| ())? {
        Opened::File(mut snapshot) => {
            task.check_applies(snapshot.technology())?;
            let selection = select_in_file(&mut snapshot, task)?;
            mention_unmatched(&snapshot, task)?;
            return Ok(Gathered { snapshot, selection, more: None });
        }
        Opened::Live(link) => link,
    };
    let survey = link.survey(&names);
    // A port that seems to be an InfiniBand one may still turn out not to be.
    if survey.session().technology() == Technology::OmniPath {
        task.check_applies(Technology::OmniPath)?;
    }
    let selection = match task.target {
        Some(target) if !task.needs_fabric => survey.session().run(survey.examine_each(
            target,
            task.port,
            task.wants,
            task.may_be_several,
        ))?,
        target => survey.session().run(survey.walk(task.wants))?.and_then(|()| {
            target.map_or(Ok(Selection::FABRIC), |target| survey.select(target, true))
        }),
    };
    let selection = selection.map_err(|error| match error {
        madcap_collect::Error::Unreachable(why) if task.writes => Error::BeforeWrite(why),
        error => error.into(),
    })?;
    task.check_applies(survey.session().technology())?;
    mention_unmatched(&survey.snapshot(), task)?;
    if let (Some(target), Some(guid), true) =
        (task.target, selection.node(), survey.target_may_be_ambiguous())
    {
        // An earlier release went ahead, and its capture shows what came of that.
        if task.writes && survey.session().may_ask(Addition::LidCheck).is_ok() {
            return Err(Error::PossibleNamesake { target: target.clone(), guid });
        }
        tell(&format!(
            "part of the fabric did not answer, so another node may have {target} too; using the one that was found, {guid}"
        ));
    } else if let (Some(target), true) = (task.target, survey.target_may_be_ambiguous()) {
        tell(&format!("part of the fabric did not answer, so more nodes may have {target}"));
    }
    let more = Some(more(&survey, selection)?);
    Ok(Gathered { snapshot: survey.finish(), selection, more })
}

#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
pub enum Opened {
    File(Snapshot),
    Live(Live),
}

impl Opened {
    pub fn technology(&self) -> Technology {
        match self {
            Self::File(snapshot) => snapshot.technology(),
            Self::Live(live) => live.session().technology(),
        }
    }
}

/// Opens the source that the options name. `adjust` may change how requests are sent.
pub fn open(
    global: &Global,
    names: &NameMap,
    writes: bool,
    adjust: impl FnOnce(&mut Config),
) -> Result<Opened> {
    if [global.names_a_port(), global.sim.is_some(), global.from().is_some()]
        .into_iter()
        .filter(|&it| it)
        .count()
        > 1
    {
        return Err(Usage::SeveralSources.into());
    }
    if global.real_devices && global.sim.is_none() {
        return Err(Usage::NeedsSimulator.into());
    }
    if global.reads_a_snapshot() {
        if global.via == Some(Via::Sa) {
            return Err(Usage::NeedsFabric("--via sa").into());
        }
        let snapshot = load(&global.files, names)?;
        record_nothing(global)?;
        return Ok(Opened::File(snapshot));
    }

    let global = &global.with_site_defaults();
    if writes {
        interrupt::expect_write();
    }
    let mut settings = SessionConfig::default();
    let Connection { mut transport, source, had_keys } = connect(global, writes, &mut settings)?;
    // A capture has no keys to check, but silence is explained as it was.
    let m_key = key(&global.m_key, "M_Key")?.or(had_keys.then_some(Key::NONE));
    let mut keys = Keys::new(m_key, global.m_key_file.as_deref())?;
    keys.cc = key(&global.cc_key, "CC_Key")?.unwrap_or_default();
    keys.set_vendor(key(&global.vs_key, "VS_Key")?, global.vs_key_file.as_deref())?;
    keys.administrator = key(&global.sa_key, "administrator's key")?.unwrap_or_default();
    if keys.lack_neighbours() {
        tell(
            "the ports have different M_Keys, and madcap needs OpenSM's `neighbors` file to choose the right one; put it in the same folder as the key file, or protected nodes may not answer",
        );
    }
    // A timeout that the user chose is not stretched.
    settings.is_patient &= global.timeout.is_none();
    let config = &mut settings.config;
    config.timeout = global.timeout.unwrap_or(config.timeout);
    config.retries = global.retries.unwrap_or(config.retries);
    adjust(config);
    if let Some(writer) = create_capture(global)? {
        let opening = Opening {
            source: source.clone(),
            port: transport.port().into(),
            timeout_nanoseconds: config.timeout.as_nanos().try_into().unwrap_or(u64::MAX),
            retries: config.retries,
            has_keys: keys.are_in_use(),
            is_patient: settings.is_patient,
            revision: settings.recorded_by.unwrap_or(Revision::CURRENT),
        };
        transport = Box::new(Recorder::new(transport, writer, opening)?);
    }
    if global.trace {
        transport = Box::new(Traced(transport));
    }
    let mut session = Session::new(transport, settings, progress(!global.trace));
    if global.via == Some(Via::Sa) {
        let only_on = Some((Technology::InfiniBand, "--via sa"));
        Task { only_on, ..Task::of(Wants::NAME) }.check_applies(session.technology())?;
        session = session.via_administrator(keys.administrator);
        tell(Survey::MANAGERS_VIEW);
    }
    Ok(Opened::Live(Live::new(session, keys, source)))
}

/// The same for `command`, which a file will not do for.
pub fn open_live(global: &Global, names: &NameMap, command: &'static str) -> Result<Live> {
    match open(global, names, false, |_| ())? {
        Opened::Live(live) => Ok(live),
        Opened::File(_) => Err(Usage::NeedsFabric(command).into()),
    }
}

/// Serves `--record` for a command that sends no MADs.
pub fn record_nothing(global: &Global) -> Result<()> {
    if create_capture(global)?.is_some() {
        tell("this sends no MADs, so the capture is empty");
    }
    Ok(())
}

fn create_capture(global: &Global) -> Result<Option<Writer>> {
    let Some(path) = &global.record else { return Ok(None) };
    let inputs = [&global.sim, &global.node_name_map, &global.m_key_file, &global.vs_key_file];
    if let Ok(output) = path.canonicalize()
        && inputs
            .into_iter()
            .flatten()
            .chain(&global.files)
            .any(|input| input.canonicalize().is_ok_and(|it| it == output))
    {
        return Err(Usage::RecordOverInput(path.clone()).into());
    }
    Ok(Some(Writer::create(path)?))
}

pub fn tell_unmatched(names: &[String]) {
    if !names.is_empty() {
        tell(&format!(
            "no node was found for {}",
            host_list::abbreviate(&names.iter().cloned().collect())
        ));
    }
}

/// A read goes on without the names of a list that no node has. A write does not.
fn mention_unmatched(snapshot: &Snapshot, task: Task<'_>) -> Result<()> {
    let names = &snapshot.chosen.unmatched;
    if task.writes && !names.is_empty() {
        return Err(
            NotFound::PartOfList(host_list::abbreviate(&names.iter().cloned().collect())).into()
        );
    }
    tell_unmatched(names);
    Ok(())
}

fn select_in_file(snapshot: &mut Snapshot, task: Task<'_>) -> Result<Selection> {
    let Some(target) = task.target else { return Ok(Selection::FABRIC) };
    let found = target.matches(snapshot, task.may_be_several)?.choose(snapshot);
    let found = found.ok_or_else(|| NotFound::NodeInFile(target.clone()))?;
    Ok(found.narrowed(snapshot, task.port)?)
}

fn key(given: &Option<String>, name: &'static str) -> Result<Option<Key>, Usage> {
    let given = given.as_deref().map(str::trim).filter(|text| !text.is_empty());
    given.map(|text| number::parse(text).map(Key).ok_or(Usage::BadKey(name))).transpose()
}

struct Connection {
    transport: Box<dyn Transport>,
    source: Source,
    /// Whether the run that a capture comes from was given an M_Key.
    had_keys: bool,
}

/// A capture also sets `settings` to what it was made with.
fn connect(global: &Global, writes: bool, settings: &mut SessionConfig) -> Result<Connection> {
    if let Some(path) = global.from() {
        let (replay, opening) = Replay::open(path, tell)?;
        if writes {
            tell("this replays a capture, and changes nothing");
        }
        (settings.is_patient, settings.recorded_by) = (opening.is_patient, Some(opening.revision));
        let config = &mut settings.config;
        for limits in [&mut config.subnet, &mut config.general] {
            limits.remembers_loss = opening.revision.has(Addition::Patience);
            limits.passes_the_dead = opening.revision.has(Addition::DeadDestinations);
        }
        config.timeout = Duration::from_nanos(opening.timeout_nanoseconds);
        config.retries = opening.retries;
        return Ok(Connection {
            transport: Box::new(replay),
            source: opening.source,
            had_keys: opening.has_keys,
        });
    }
    if let Some(spec) = &global.sim {
        let source = Source::new(SourceKind::Simulator, spec.display().to_string());
        let transport = Box::new(Simulator::new(Fabric::new(simulated::scenario(global, spec)?)?));
        return Ok(Connection { transport, source, had_keys: false });
    }
    let request = PortRequest {
        device: global.device.as_deref(),
        port: global.device_port,
        is_for_writing: writes,
    };
    let choice = choose(&Host::at("/"), request)?;
    let name = choice.gsi.to_string();
    if !choice.alternatives.is_empty() {
        tell(&format!("using {name}; -C and -P can choose {}", choice.alternatives.join(" or ")));
    }
    if choice.is_omni_path && !choice.p_keys.has(PKey::DEFAULT_FULL) {
        tell(&format!(
            "{name} lacks the management P_Key 0xffff, so other nodes will stay silent; run this on a management node"
        ));
    }
    let time = Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let host = host.map(|it| it.trim().into());
    let source = Source { time, host, ..Source::new(SourceKind::Port, name) };
    let mut umad = Umad::open(choice)?;
    umad.p_key_index = global.p_key_index;
    Ok(Connection { transport: Box::new(umad), source, had_keys: false })
}

/// A line on the terminal that counts MADs, and goes away when the session ends.
fn progress(is_wanted: bool) -> impl FnMut(u64) {
    let started = Instant::now();
    let is_wanted = is_wanted && io::stderr().is_terminal();
    let mut bar = None;
    move |sent| {
        if is_wanted && started.elapsed() > QUICK {
            let new = || {
                let style = ProgressStyle::with_template(
                    "{spinner} reading the fabric: {human_pos} MADs sent",
                );
                ProgressBar::new_spinner()
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            };
            bar.get_or_insert_with(new).set_position(sent);
        }
    }
}
