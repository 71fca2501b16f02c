//! mstflint's programs, which `.ci/mstflint` unpacks.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Run, run};

/// The path of `mstlink` or `mstreg`.
pub fn mstflint(program: &str) -> PathBuf {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../.ci/mstflint");
    Path::new(run(&mut Command::new(script)).exits(0).stdout.trim()).join(program)
}

/// The value of the first line that is `name : value`, or `name | value`, without its colours.
#[track_caller]
pub fn labelled(run: &Run, name: &str) -> String {
    let mut parts = run.stdout.split('\x1b');
    let start = parts.next().unwrap_or_default().to_owned();
    let text = parts.fold(start, |text, part| text + part.split_once('m').map_or(part, |it| it.1));
    let value = |line: &str| {
        Some(line.trim().strip_prefix(name)?.trim().strip_prefix([':', '|'])?.trim().to_owned())
    };
    text.lines()
        .find_map(value)
        .unwrap_or_else(|| panic!("no {name:?} in {}\n{text}{}", run.command, run.stderr))
}
