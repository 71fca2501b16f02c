//! A simulator behind ibsim's sockets, stock or madcap's, and programs that run against it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};

use madcap_topology::Topology;

use crate::{Background, Run, Scratch, binary, run, wait_for};

pub struct Ibsim {
    pub server: Background,
    pub scratch: Scratch,
    pub socket: String,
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
        let socket = socket_name(&scratch);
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

    /// Starts `madcap sim serve` in `scratch`, with the words of `args`.
    pub fn serve(scratch: Scratch, args: &str) -> Self {
        Self::serve_by(binary(), scratch, &format!("sim serve {args}"))
    }

    /// The same for any program that says "ready" once it serves.
    pub fn serve_by(program: impl AsRef<OsStr>, scratch: Scratch, args: &str) -> Self {
        let socket = socket_name(&scratch);
        let [out, log] = ["serve.out", "serve.log"]
            .map(|name| File::create(scratch.path().join(name)).expect("a log file"));
        let mut command = scratch.command(program);
        command.args(args.split_whitespace()).env("IBSIM_SOCKNAME", &socket);
        let mut server = Background::start(command.stdin(Stdio::piped()).stdout(out).stderr(log));
        wait_for("the server", || {
            assert!(
                server.0.try_wait().is_ok_and(|exit| exit.is_none()),
                "{}",
                scratch.read("serve.log")
            );
            scratch.read("serve.out") == "ready\n"
        });
        Self { server, scratch, socket }
    }

    /// Gives `madcap sim serve` one console line, and returns its answer.
    pub fn ask(&self, line: &str) -> String {
        let before = self.scratch.read("serve.out").len();
        writeln!(self.server.0.stdin.as_ref().expect("a pipe to the console"), "{line}")
            .expect("the server reads its console");
        let answer = || self.scratch.read("serve.out").split_off(before);
        wait_for(line, || {
            answer().ends_with("ok\n") || answer().starts_with("error") && answer().ends_with('\n')
        });
        answer()
    }

    /// The same, for a line that must succeed.
    #[track_caller]
    pub fn tell(&self, line: &str) {
        assert_eq!(self.ask(line), "ok\n");
    }

    /// The LID of the node with this description, as stock `ibnetdiscover` finds it.
    pub fn lid(&self, name: &str) -> u16 {
        let ports = self.stock("ibnetdiscover --ports").exits(0).stdout;
        let line = ports.lines().find(|line| {
            line.contains(&format!("( '{name}' -")) || line.ends_with(&format!("  '{name}'"))
        });
        line.and_then(|line| line.split_whitespace().nth(1)?.parse().ok())
            .unwrap_or_else(|| panic!("no {name} in {ports}"))
    }

    /// Starts OpenSM as a daemon, and waits for its first sweep.
    pub fn start_opensm(&self, options: &str) -> Background {
        let mut command = self.command("opensm");
        command.args(format!("-d2 --log_file osm.log {options}").split_whitespace());
        // ibsim's library leaves a received MAD's P_Key index unset, so the heap must start as zeros.
        command.env("MALLOC_PERTURB_", "255").env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
        let opensm = Background::start(
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()),
        );
        wait_for("SUBNET UP", || self.scratch.read("osm.log").contains("SUBNET UP"));
        opensm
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

    /// `ibdmchk`, on the files of a sweep with `-D 0x43`. It crashes once it has given its verdict.
    pub fn ibdmchk(&self) -> Command {
        let mut command = self.scratch.command("stdbuf");
        command.args("-oL ibdmchk -s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs".split(' '));
        command
    }

    /// Lets OpenSM sweep once.
    pub fn bring_up(&self, options: &str) {
        self.stock(&format!("opensm --once --log_file osm.log {options}")).exits(0);
        let log = self.scratch.read("osm.log");
        assert!(log.contains("SUBNET UP"), "OpenSM did not bring the subnet up:\n{log}");
    }
}

fn socket_name(scratch: &Scratch) -> String {
    format!("madcap{}", scratch.path().file_name().unwrap_or_default().display())
}
