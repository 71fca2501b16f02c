//! One run of a program, and what it printed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;

/// The `madcap` binary, built if need be in the profile of the caller.
pub fn binary() -> &'static Path {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    let profile = if cfg!(debug_assertions) { "" } else { "--release" };
    BINARY.get_or_init(|| build(&format!("--package madcap {profile}")))
}

/// The firmware image, built if need be.
pub fn firmware() -> &'static Path {
    static IMAGE: OnceLock<PathBuf> = OnceLock::new();
    IMAGE.get_or_init(|| {
        build("--release --bin madcap-board --package madcap-board --target thumbv7em-none-eabi")
    })
}

/// The adapter's image, built if need be.
pub fn adapter_firmware() -> PathBuf {
    build(
        "--release --bin madcap-board-adapter --package madcap-board --target thumbv7em-none-eabi",
    )
}

/// The image of the switch for a Cortex-M0, built if need be.
pub fn small_firmware() -> PathBuf {
    build(
        "--profile small --bin madcap-board-small --package madcap-board --target thumbv6m-none-eabi",
    )
}

/// Builds a program of the crate that is outside the workspace.
pub fn team_device(options: &str) -> PathBuf {
    build(&format!(
        "--manifest-path team-device/Cargo.toml --target-dir ../target/team-device {options}"
    ))
}

fn build(options: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo
        .args(["build", "--locked", "--quiet", "--message-format", "json"])
        .args(options.split_whitespace());
    let built = run(&mut cargo).exits(0);
    let messages = built.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut executables =
        messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    executables.next_back().expect("cargo names the binary that it built")
}

/// Runs madcap with the words of `args`.
pub fn madcap(args: &str) -> Run {
    run(Command::new(binary()).args(args.split_whitespace()))
}

/// Runs `command` to its end. A program that is missing fails the test.
pub fn run(command: &mut Command) -> Run {
    for variable in
        ["MADCAP_M_KEY", "MADCAP_CC_KEY", "MADCAP_VS_KEY", "MADCAP_SA_KEY", "CLICOLOR_FORCE"]
    {
        if !command.get_envs().any(|set| set.0 == variable) {
            command.env_remove(variable);
        }
    }
    // The defaults of whoever runs the tests must not count.
    if !command.get_envs().any(|set| set.0 == "MADCAP_CONFIG" || set.0 == "XDG_CONFIG_HOME") {
        command.env("MADCAP_CONFIG", "/dev/null");
    }
    let output = command.stdin(Stdio::null()).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    Run {
        command: format!("{command:?}"),
        status: output.status.code(),
        stdout: String::from_utf8(output.stdout).expect("standard output is UTF-8"),
        stderr: String::from_utf8(output.stderr).expect("standard error is UTF-8"),
    }
}

#[derive(Clone)]
pub struct Run {
    pub command: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    fn check(self, holds: bool, claim: &str) -> Self {
        let start = |text: &str| text.chars().take(4000).collect::<String>();
        let (stdout, stderr) = (start(&self.stdout), start(&self.stderr));
        assert!(
            holds,
            "expected {claim}\n{}\nstatus {:?}\n{stdout}\n{stderr}",
            self.command, self.status
        );
        self
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        let holds = self.status == Some(status);
        self.check(holds, &format!("exit status {status}"))
    }

    /// Checks that standard output has `text`. A run of spaces counts as one.
    #[track_caller]
    pub fn shows(self, text: &str) -> Self {
        let holds = self
            .stdout
            .lines()
            .any(|line| line.split_whitespace().collect::<Vec<_>>().join(" ").contains(text));
        self.check(holds, &format!("{text:?} in the output"))
    }

    /// Checks that standard error has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let holds = self.stderr.contains(text);
        self.check(holds, &format!("{text:?} on standard error"))
    }

    /// Checks that neither stream has `text`.
    #[track_caller]
    pub fn never(self, text: &str) -> Self {
        let holds = !self.stdout.contains(text) && !self.stderr.contains(text);
        self.check(holds, &format!("no {text:?}"))
    }

    /// The values of each `Name:....value` line that a stock tool printed for `name`.
    pub fn fields(&self, name: &str) -> Vec<&str> {
        let values =
            self.stdout.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        values.map(|value| value.trim_start_matches('.')).collect()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{}: {error}\n{}", self.command, self.stderr))
    }

    /// The MADs that `--trace` saw go out.
    #[track_caller]
    pub fn sent(&self) -> Vec<Sent> {
        let sent: Vec<Sent> = self.stderr.lines().filter_map(Sent::parse).collect();
        assert!(!sent.is_empty(), "{} traced no MAD\n{}", self.command, self.stderr);
        sent
    }

    /// Those of them that ask for `attribute`.
    #[track_caller]
    pub fn sent_for(&self, attribute: &str) -> Vec<Sent> {
        self.sent().into_iter().filter(|mad| mad.attribute == attribute).collect()
    }
}

#[derive(Debug)]
pub struct Sent {
    pub method: String,
    pub attribute: String,
    pub modifier: u32,
    pub route: Option<String>,
    pub lid: Option<u64>,
    pub queue_pair: Option<u64>,
    pub port: Option<u64>,
}

impl Sent {
    fn parse(line: &str) -> Option<Self> {
        let words: Vec<&str> = line.strip_prefix("> ")?.split(' ').collect();
        let value = |key: &str| words.iter().find_map(|word| word.strip_prefix(key));
        let number = |key: &str| value(key)?.parse().ok();
        Some(Self {
            method: words[0].to_owned(),
            attribute: words[1].to_owned(),
            modifier: u32::from_str_radix(value("modifier=0x")?, 16).ok()?,
            route: value("route=").map(str::to_owned),
            lid: number("lid="),
            queue_pair: number("qp="),
            port: number("port="),
        })
    }
}

/// The items of a JSON list.
#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}
