//! A guest of `tests/guest/run`, which runs one shell line after another for a test.

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::{Background, Run, Scratch, binary};

/// Runs each step as it appears in the shared folder. Output reaches that folder in one piece,
/// since each write to it is slow.
const STEPS: &str = r#"
mkfifo /dev/shm/never
for ((step = 0; ; step++)); do
    until [ -e steps/$step.sh ]; do read -t 0.02 <> /dev/shm/never; done
    (source steps/$step.sh) > /dev/shm/$step.out 2> /dev/shm/$step.err
    status=$?
    cp /dev/shm/$step.out /dev/shm/$step.err steps
    echo $status > steps/$step.status
done
"#;

/// It only keeps a broken test from hanging. The first step waits for a download and a build too.
const PATIENCE: Duration = Duration::from_secs(900);

/// `tests/guest/run` in `scratch`, with the madcap under test.
pub fn guest_command(scratch: &Scratch) -> Command {
    let mut command = scratch.command(concat!(env!("CARGO_MANIFEST_DIR"), "/guest/run"));
    command.arg("--madcap").arg(binary());
    for variable in
        ["MADCAP_M_KEY", "MADCAP_CC_KEY", "MADCAP_VS_KEY", "MADCAP_SA_KEY", "CLICOLOR_FORCE"]
    {
        command.env_remove(variable);
    }
    command
}

pub struct Guest {
    process: RefCell<Background>,
    /// The guest's current folder.
    pub scratch: Scratch,
    next_step: Cell<usize>,
}

impl Guest {
    /// Boots with the words of `args`, which end with the fabric.
    pub fn boot(scratch: Scratch, args: &str) -> Self {
        let script = scratch.write("steps/all.sh", STEPS);
        let log = File::create(scratch.path().join("guest.log")).expect("a log file");
        let mut command = guest_command(&scratch);
        command.args(args.split_whitespace()).arg(script).stdin(Stdio::null());
        command.stdout(log.try_clone().expect("a second handle")).stderr(log);
        let process = RefCell::new(Background::start(&mut command));
        Self { process, scratch, next_step: Cell::new(0) }
    }

    /// Runs `script` with bash in the guest. What it starts in the background lives on.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Run {
        let step = self.next_step.replace(self.next_step.get() + 1);
        let draft = self.scratch.write("steps/draft", script);
        fs::rename(&draft, draft.with_file_name(format!("{step}.sh"))).expect("a step's file");
        let read = |kind: &str| self.scratch.read(&format!("steps/{step}.{kind}"));
        let started = Instant::now();
        while !read("status").ends_with('\n') {
            let is_running = self.process.borrow_mut().0.try_wait().is_ok_and(|it| it.is_none());
            assert!(
                is_running && started.elapsed() < PATIENCE,
                "the guest did not finish: {script}\n{}",
                self.scratch.read("guest.log")
            );
            sleep(Duration::from_millis(10));
        }
        println!("{:5.1} s  {script}", started.elapsed().as_secs_f64());
        let status = read("status").trim().parse().ok();
        Run { command: script.into(), status, stdout: read("out"), stderr: read("err") }
    }

    /// Runs a script that must succeed, and returns its output without the last line end.
    #[track_caller]
    pub fn output(&self, script: &str) -> String {
        self.sh(&format!("set -e; {script}")).exits(0).stdout.trim_end().to_owned()
    }

    /// Waits until a shell condition holds in the guest.
    #[track_caller]
    pub fn wait_until(&self, condition: &str) {
        let limit = "((SECONDS < 300)) || exit 1";
        self.sh(&format!("SECONDS=0; until {condition}; do {limit}; sleep 0.2; done")).exits(0);
    }

    /// Starts OpenSM as a daemon, and waits for its first sweep.
    #[track_caller]
    pub fn start_opensm(&self, options: &str) {
        self.output(&format!("opensm --daemon -d2 --log_file /dev/shm/osm.log {options}"));
        self.wait_until("grep -qs 'SUBNET UP' /dev/shm/osm.log");
    }
}

impl Drop for Guest {
    /// Lets `run` remove its files.
    fn drop(&mut self) {
        let process = &mut self.process.get_mut().0;
        if process.try_wait().is_ok_and(|exit| exit.is_none()) {
            let _ = Command::new("sh").args(["-c", &format!("kill {}", process.id())]).status();
            let _ = process.wait();
        }
    }
}
