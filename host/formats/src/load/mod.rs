//! Reading saved files, and folders and tarballs of them, into one snapshot.

mod cables;
mod db_csv;
mod failed_blocks;
mod fdbs;
mod format;
mod inputs;
mod json;
mod link_info;
mod lst;
mod merge;
mod net_dump;
mod port_list;
mod records;
mod tables;
mod topology;

use std::path::{Path, PathBuf};

use format::{Format, name_other, uncoloured, unquoted, words};
use inputs::{Input, Inputs};
use madcap_model::text::some_of;
use madcap_model::{CablePlan, Snapshot, Source, SourceKind};
use madcap_topology::{FileError, decode_text, read_bytes};

use crate::plan::{self, Columns};

/// Reads one fabric, and any forwarding tables of its switches.
pub fn load(paths: &[impl AsRef<Path>]) -> Result<Snapshot, FileError> {
    if let [path] = paths
        && let Some(text) = inputs::open(path.as_ref())
        && let Some(snapshot) = json::stream(path.as_ref(), text)
    {
        let mut snapshot = snapshot?;
        snapshot.sort();
        return Ok(snapshot);
    }
    let mut inputs = Inputs::default();
    paths.iter().try_for_each(|path| inputs.add(path.as_ref()))?;
    read_all(paths[0].as_ref(), inputs, false)
}

/// The same, but nodes may lack GUIDs, as in a topology that was typed.
pub fn load_design(path: &Path) -> Result<Snapshot, FileError> {
    let mut inputs = Inputs::default();
    inputs.add(path)?;
    read_all(path, inputs, true)
}

/// Whether `path` is a plain topology file, or of no format at all. It reads only the start.
pub fn is_plain_topology(path: &Path) -> bool {
    use std::io::Read;
    let mut start = Vec::new();
    let is_read = path.is_file()
        && std::fs::File::open(path)
            .and_then(|it| it.take(1 << 20).read_to_end(&mut start))
            .is_ok();
    let text = decode_text(&start).unwrap_or_default();
    let is_packed = infer::archive::is_gz(&start) || infer::archive::is_tar(&start);
    !path.is_dir()
        && (!is_read
            || (!is_packed
                && Format::of(&text)
                    .map_or(name_other(&text).is_none(), |it| it == Format::Topology)))
}

/// Reads the cabling that is expected: a table of cables, or anything that describes a fabric.
pub fn load_plan(path: &Path, columns: Option<&Columns>) -> Result<CablePlan, FileError> {
    if path.is_dir() {
        return Ok(CablePlan::Fabric(load_design(path)?.into()));
    }
    let (mut inputs, bytes) = (Inputs::default(), read_bytes(path)?);
    inputs.add_file(path, bytes)?;
    match &inputs.files[..] {
        [Input { format: None, text, is_member: false, .. }] if plan::may_be_table(text) => {
            plan::read(path, text, columns).map(CablePlan::Table)
        }
        _ => Ok(CablePlan::Fabric(read_all(path, inputs, true)?.into())),
    }
}

/// The output of lspci that `path` is, or that is among its files, with the name to report it by.
pub fn load_lspci(path: &Path) -> Result<Option<(PathBuf, Vec<u8>)>, FileError> {
    let mut inputs = Inputs::default();
    match path.is_dir() {
        true => inputs.add(path)?,
        false => match read_bytes(path)? {
            bytes if infer::archive::is_gz(&bytes) || infer::archive::is_tar(&bytes) => {
                inputs.add_file(path, bytes)?
            }
            bytes => return Ok(Some((path.into(), bytes))),
        },
    }
    let mut found =
        inputs.files.into_iter().filter(|it| !it.is_member || it.format == Some(Format::Lspci));
    match (found.next(), found.next()) {
        (Some(one), Some(other)) => Err(FileError::new(
            &other.path,
            format!("this file and {} are both the output of lspci; name one", one.path.display()),
        )),
        (only, _) => Ok(only.map(|it| (it.path, it.text))),
    }
}

/// Refuses a fabric that is larger than any real one, before it takes all memory.
pub fn check_size(snapshot: &Snapshot) -> Result<(), &'static str> {
    madcap_topology::check_size(snapshot.nodes().len(), snapshot.port_count())
}

fn blank(path: &Path) -> Snapshot {
    Snapshot::new(Source::new(SourceKind::TopologyFile, path.display().to_string()))
}

fn read_fabric(
    Input { format, path, text, .. }: &Input,
    is_design: bool,
) -> Result<Snapshot, FileError> {
    let mut snapshot = match format {
        Some(Format::Json) => return json::read(path, &uncoloured(text)),
        Some(Format::DbCsv) => return db_csv::read(path, &uncoloured(text)),
        Some(Format::Lst) => lst::read(path, &uncoloured(text))?,
        Some(Format::PortList) => port_list::read(path, &uncoloured(text))?,
        Some(Format::NetDump) => net_dump::read(path, &uncoloured(text))?,
        Some(Format::LinkInfo) => link_info::read(path, &uncoloured(text))?,
        None if let Some(other) = name_other(text) => return Err(FileError::new(path, other)),
        // The reader of topologies says best what is wrong with a file that is none.
        _ => topology::read(path, text, is_design)?,
    };
    merge::settle_rates(&mut snapshot);
    Ok(snapshot)
}

fn read_all(
    first: &Path,
    Inputs { mut files, mut passed_over }: Inputs,
    is_design: bool,
) -> Result<Snapshot, FileError> {
    if let Some(file) = files.iter().find(|it| it.format == Some(Format::Lspci) && !it.is_member) {
        return Err(FileError::new(
            &file.path,
            "this is the output of lspci; give it to `madcap pci --from`",
        ));
    }
    passed_over.extend(
        files
            .extract_if(.., |it| it.format == Some(Format::Lspci))
            .map(|it| it.path.display().to_string()),
    );
    // A folder of text may well hold snapshots of other days.
    if files.iter().any(|it| it.format > Some(Format::Json) && it.format < Some(Format::Tables)) {
        let snapshots = files.extract_if(.., |it| it.is_member && it.format == Some(Format::Json));
        passed_over.extend(snapshots.map(|it| it.path.display().to_string()));
    }
    files.sort_by_key(|file| file.format.unwrap_or(Format::Topology));
    let (fabrics, tables) =
        files.split_at(files.partition_point(|it| it.format < Some(Format::Tables)));
    let passed_over = (!passed_over.is_empty()).then(|| some_of(passed_over.into_iter(), 40));
    if let ([], [Input { format: Some(Format::Cables), path, text, .. }]) = (fabrics, tables) {
        return cables::read(path, &uncoloured(text));
    }
    let Some((best, others)) = fabrics.split_first() else {
        let cause = match passed_over.filter(|_| tables.is_empty()) {
            Some(names) => format!("no output of `ibnetdiscover` was found, nor any other file that describes a fabric; passed over {names}"),
            None => "no output of `ibnetdiscover` was found, and forwarding tables cannot be read without it; give a folder that holds both, or add it with a second --from".into(),
        };
        return Err(FileError::new(first, cause));
    };
    let mut snapshot = read_fabric(best, is_design)?;
    for file in others {
        match read_fabric(file, is_design) {
            Ok(other) if merge::complete(&mut snapshot, &other) => {}
            Ok(_) => {
                let cause = format!(
                    "this file and {} describe different fabrics; name just one of them with --from, and its forwarding tables with a second --from",
                    best.path.display()
                );
                return Err(FileError::new(&file.path, cause));
            }
            // These add little, and differ most from one version of their tool to the next.
            Err(error)
                if file.is_member
                    && file.format >= Some(Format::Lst)
                    && file.format != Some(Format::PortList) =>
            {
                snapshot.notes.push(format!("passed over {error}"));
            }
            Err(error) => return Err(error),
        }
    }
    if best.format != Some(Format::Json) {
        merge::mark_silent_peers(&mut snapshot);
    }
    if let Some(file) = tables.first() {
        madcap_topology::check_switches(
            snapshot.nodes().iter().filter(|it| it.is_switch()).count(),
        )
        .map_err(|cause| FileError::new(&file.path, cause))?;
    }
    for Input { format, path, text, .. } in tables {
        match format {
            Some(Format::Cables) => cables::add(&mut snapshot, path, &uncoloured(text))?,
            Some(Format::Fdbs) => fdbs::add_unicast(&mut snapshot, path, &uncoloured(text))?,
            Some(Format::Mcfdbs) => fdbs::add_multicast(&mut snapshot, path, &uncoloured(text))?,
            _ => tables::add(&mut snapshot, path, &uncoloured(text))?,
        }
    }
    snapshot.notes.extend(
        passed_over.map(|names| format!("passed over, since madcap does not read them: {names}")),
    );
    snapshot.sort();
    Ok(snapshot)
}
