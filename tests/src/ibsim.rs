//! Stock ibsim, and programs that run against it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};

use madcap_topology::Topology;

use crate::{Background, Run, Scratch, binary, run, wait_for};

pub struct Ibsim {
    server: Background,
    pub scratch: Scratch,
    socket: String,
}

impl Ibsim {
    pub fn of(topology: &Topology) -> Self {
        let mut text = Vec::new();
        topology.write(&mut text).expect("writing to memory");
        Self::start(&text)
    }

    /// Starts a simulator of the net file `text`. No subnet manager has run in it.
    pub fn start(text: &[u8]) -> Self {
        let scratch = Scratch::default();
        scratch.write("fabric.net", text);
        let socket = format!("madcap{}", scratch.path().file_name().unwrap_or_default().display());
        let log = File::create(scratch.path().join("ibsim.log")).expect("a log file");
        let mut command = scratch.command("stdbuf");
        command
            .args("-oL ibsim -s -N 14000 -S 1700 -P 80000 fabric.net".split(' '))
            .env("IBSIM_SOCKNAME", &socket);
        command.stdin(Stdio::piped()).stdout(log).stderr(Stdio::null());
        let mut server = Background::start(&mut command);
        let last_socket = format!("{socket}:out9");
        wait_for("ibsim", || {
            assert!(
                server.0.try_wait().is_ok_and(|exit| exit.is_none()),
                "ibsim ended: {}",
                scratch.read("ibsim.log")
            );
            fs::read("/proc/net/unix")
                .is_ok_and(|table| String::from_utf8_lossy(&table).contains(&last_socket))
        });
        Self { server, scratch, socket }
    }

    /// Gives ibsim one console command, and waits until it has been carried out.
    pub fn console(&mut self, line: &str) {
        let markers =
            |scratch: &Scratch| scratch.read("ibsim.log").matches("verbose level").count();
        let before = markers(&self.scratch);
        let input = self.server.0.stdin.as_mut().expect("a pipe to the console");
        writeln!(input, "{line}\nVerbose").expect("ibsim reads its console");
        wait_for("ibsim's console", || markers(&self.scratch) > before);
    }

    /// A command for `program` under `ibsim-run`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.in_environment("ibsim-run", program)
    }

    /// A command for `launcher` with its first argument, that would find this simulator.
    pub fn in_environment(&self, launcher: &str, argument: impl AsRef<OsStr>) -> Command {
        let mut command = self.scratch.command(launcher);
        command.arg(argument).env("IBSIM_SOCKNAME", &self.socket);
        command.env("OSM_CACHE_DIR", self.scratch.path()).env("OSM_TMP_DIR", self.scratch.path());
        command
    }

    /// Runs a stock tool, given as the first of the words of `line`.
    pub fn stock(&self, line: &str) -> Run {
        let mut words = line.split_whitespace();
        run(self.command(words.next().expect("a program")).args(words))
    }

    pub fn madcap(&self, args: &str) -> Run {
        run(self.command(binary()).args(args.split_whitespace()))
    }

    /// Lets OpenSM sweep once.
    pub fn bring_up(&self, options: &str) {
        self.stock(&format!("opensm --once --log_file osm.log {options}")).exits(0);
        let log = self.scratch.read("osm.log");
        assert!(log.contains("SUBNET UP"), "OpenSM did not bring the subnet up:\n{log}");
    }
}
