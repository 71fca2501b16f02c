//! Folders and processes that go away with the test that made them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::{Run, binary, run};

pub struct Scratch(TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }
}

impl Scratch {
    /// A folder with a scenario in it, for [`sim`](Self::sim).
    pub fn with_scenario(toml: &str) -> Self {
        let scratch = Self::default();
        scratch.write("scenario.toml", toml);
        scratch
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().expect("a file has a folder"))
            .expect("a folder for the file");
        fs::write(&path, contents).expect("a file in the scratch folder");
        path
    }

    /// A file's text, or nothing if it does not exist yet.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path().join(name)).unwrap_or_default()).into_owned()
    }

    /// A command that runs in this folder.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path());
        command
    }

    /// Runs madcap in this folder, with the words of `args`.
    pub fn madcap(&self, args: &str) -> Run {
        run(self.command(binary()).args(args.split_whitespace()))
    }

    /// Runs madcap on this folder's scenario.
    pub fn sim(&self, args: &str) -> Run {
        self.madcap(&format!("--sim scenario.toml {args}"))
    }
}

/// A process that is killed when this is dropped.
pub struct Background(pub Child);

impl Background {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")))
    }

    /// A figure of its memory, such as `VmHWM`, from the kernel.
    pub fn kilobytes(&self, name: &str) -> u64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.0.id())).expect("a live process");
        let figure =
            status.split_whitespace().skip_while(|word| word.trim_end_matches(':') != name).nth(1);
        figure.and_then(|it| it.parse().ok()).expect("a figure of that name")
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits until `is_ready`. The limit is generous, since it only keeps a broken test from hanging.
#[track_caller]
pub fn wait_for(what: &str, mut is_ready: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_ready() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        sleep(Duration::from_millis(5));
    }
}

/// Compiles C `source` in `scratch`, and returns the path of what comes out.
pub fn compile(scratch: &Scratch, source: &str, options: &str) -> PathBuf {
    scratch.write("source.c", source);
    run(scratch
        .command("cc")
        .args(["source.c", "-o", "compiled"])
        .args(options.split_whitespace()))
    .exits(0);
    scratch.path().join("compiled")
}
