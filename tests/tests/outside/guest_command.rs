//! `tests/guest/run`, as its users meet it.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use madcap_tests::{Background, Scratch, binary, compile, guest_command, run, wait_for};

const RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/guest/run");
const LAB: &str =
    "Switch 8 \"sw\"\n[1] \"alpha\"[1]\n[2] \"beta\"[2]\n\nHca 1 \"alpha\"\n\nHca 2 \"beta\"\n";

/// The command lines of the processes that have `scratch` for their temporary files.
fn processes_of(scratch: &Scratch) -> Vec<String> {
    let mark = format!("TMPDIR={}/tmp\0", scratch.path().display());
    let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let folders = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let marked = folders.filter(|folder| read(folder.join("environ")).contains(&mark));
    marked.map(|folder| read(folder.join("cmdline"))).collect()
}

outside_tests! {
    fn a_script_runs_its_own_program_and_gives_back_output_files_and_status() {
        let (scratch, elsewhere) = (Scratch::default(), Scratch::default());
        let kept = elsewhere.write("kept", "the host's\n");
        compile(&scratch, "#include <infiniband/umad.h>\n#include <stdio.h>\n\
            int main(void) { umad_port_t p; return umad_get_port(0, 0, &p) || printf(\"%s %d\\n\", p.ca_name, p.portnum) < 0; }", "-libumad");
        scratch.write("lab/lab.net", LAB);
        scratch.write("lab/lab.toml", "topology = 'lab.net'");
        scratch.write("job.sh", "./compiled; smpquery -D nodedesc 0 > made; cat \"$1\"; echo changed > \"$1\"\n\
            ls /sys/class/net; echo \"$GREETING\" > /dev/stderr; seq 50000; sleep 1000 & exit 7");
        let mut command = guest_command(&scratch);
        command.args(["--attach", "beta", "--serve=--drop-delay=1", "lab/lab.toml", "job.sh"]).arg(&kept);
        let done = run(command.env("GREETING", "it's two\nlines")).exits(7).says("it's two\nlines\n");
        let numbers: String = (1..=50_000).map(|number| format!("{number}\n")).collect();
        assert!(done.stdout == format!("sim0 2\nthe host's\nlo\n{numbers}"), "{:.200}", done.stdout);
        assert!(scratch.read("made").contains("beta"));
        assert_eq!(elsewhere.read("kept"), "the host's\n");
    }

    fn a_shell_has_a_terminal_on_which_ctrl_c_ends_only_its_job() {
        let scratch = Scratch::default();
        let line = format!("stty rows 33 columns 111; exec '{RUN}' --madcap '{}' demo", binary().display());
        let mut terminal = scratch.command("script");
        terminal.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
        let screen = File::create(scratch.path().join("screen")).unwrap();
        let mut shell = Background::start(terminal.stdin(Stdio::piped()).stdout(screen));
        let mut keyboard = shell.0.stdin.take().unwrap();
        for (awaited, typed) in [
            ("guest:", "sh -c 'stty size; exec sleep 1000'\n"),
            ("33 111", "\x03"),
            ("^C", "smpquery -D nodedesc 0,1\n"),
            ("leaf-hdr", "exit 9\n"),
        ] {
            wait_for(awaited, || scratch.read("screen").contains(awaited));
            keyboard.write_all(typed.as_bytes()).unwrap();
        }
        assert_eq!(shell.0.wait().unwrap().code(), Some(9));
    }

    fn ctrl_c_leaves_no_process_and_no_file() {
        let scratch = Scratch::default();
        let temporary = scratch.path().join("tmp");
        fs::create_dir(&temporary).unwrap();
        // A test that runs in the background of a shell inherits that Ctrl-C is ignored.
        let mut command = scratch.command("env");
        command.args(["--default-signal=INT", RUN, "--madcap"]).arg(binary());
        command.args(["demo", "--", "sh", "-c", "echo > started; sleep 1000"]);
        let mut guest = Background::start(command.env("TMPDIR", &temporary).stdin(Stdio::null()).process_group(0));
        wait_for("the command", || !scratch.read("started").is_empty());
        for program in ["qemu-system", "bridge", "serve"] {
            assert!(processes_of(&scratch).concat().contains(program), "{program}");
        }
        run(scratch.command("bash").args(["-c", &format!("kill -INT -- -{}", guest.0.id())])).exits(0);
        assert_eq!(guest.0.wait().unwrap().code(), Some(130));
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
        wait_for("its processes to end", || processes_of(&scratch).is_empty());
    }

    fn what_cannot_run_is_refused_with_its_cause() {
        let scratch = Scratch::default();
        for (args, cause) in [
            ("", "name a fabric"),
            ("--warm demo", "no option --warm"),
            ("demo ibstat", "put -- before it"),
            ("nowhere -- true", "the built-in fabrics are"),
            ("--serve --bogus demo -- true", "--bogus"),
            ("--attach nobody demo -- true", "no node of the topology matches \"nobody\""),
            ("--attach spine-1 demo -- true", "is a switch; attach at an adapter"),
            ("--attach gpu01 --attach gpu01 demo -- true", "attached already"),
            ("--kind odd demo -- true", "plain, virtual-function, no-qp0 and split"),
            ("--memory much demo -- true", "the guest stopped before its command ended"),
        ] {
            run(guest_command(&scratch).args(args.split_whitespace())).exits(125).says(cause);
        }
        for program in ["bash", "dirname", "realpath", "gcc", "make", "cpio", "xz"] {
            symlink(format!("/usr/bin/{program}"), scratch.path().join(program)).unwrap();
        }
        run(guest_command(&scratch).arg("demo").env("PATH", scratch.path())).exits(125).says("apt-get install qemu-system-x86");
    }
}
