//! A program on a pseudo-terminal, and what a terminal would show of it.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, ExitStatus};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{Termios, tcgetattr};
use nix::unistd::Pid;

use crate::{Background, run, wait_for};

pub struct Terminal {
    program: Background,
    master: File,
    slave: File,
    settings: Termios,
    parser: vt100::Parser,
}

impl Terminal {
    pub fn start(command: &mut Command, columns: u16, rows: u16) -> Self {
        let size = nix::pty::Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = nix::pty::openpty(&size, None).expect("a pseudo-terminal");
        fcntl(&pty.master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))
            .expect("a file that can be polled");
        let (master, slave) = (File::from(pty.master), File::from(pty.slave));
        let (settings, end) =
            (tcgetattr(&slave).expect("its settings"), || slave.try_clone().expect("a descriptor"));
        // It must be the program's controlling terminal, as a user's is. A test that runs in the
        // background would otherwise pass on that it ignores Ctrl-C.
        let mut session = Command::new("setsid");
        session
            .args(["--ctty", "env", "--default-signal"])
            .arg(command.get_program())
            .args(command.get_args());
        session
            .current_dir(command.get_current_dir().unwrap_or(".".as_ref()))
            .env("MADCAP_CONFIG", "/dev/null");
        let program = Background::start(session.stdin(end()).stdout(end()).stderr(end()));
        Self { program, master, slave, settings, parser: vt100::Parser::new(rows, columns, 0) }
    }

    fn screen(&mut self) -> String {
        let mut bytes = Vec::new();
        // This ends with an error when nothing more is waiting.
        let _ = self.master.read_to_end(&mut bytes);
        self.parser.process(&bytes);
        let screen = self.parser.screen();
        String::from_iter(
            screen.rows(0, screen.size().1).map(|row| row.trim_end().to_owned() + "\n"),
        )
    }

    /// The first screen that passes `test`, and is drawn in full.
    #[track_caller]
    pub fn wait_for(&mut self, what: &str, test: impl Fn(&str) -> bool) -> String {
        let (mut last, deadline) =
            (String::new(), std::time::Instant::now() + std::time::Duration::from_secs(60));
        wait_for(what, || {
            let before = std::mem::replace(&mut last, self.screen());
            assert!(std::time::Instant::now() < deadline, "gave up waiting for {what}:\n{last}");
            last == before && test(&last)
        });
        last
    }

    pub fn type_in(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).expect("the terminal takes keys");
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.screen_mut().set_size(rows, columns);
        let path = nix::unistd::ttyname(&self.slave).expect("the terminal's path");
        run(Command::new("stty").arg("-F").arg(path).args([
            "cols",
            &columns.to_string(),
            "rows",
            &rows.to_string(),
        ]))
        .exits(0);
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.program.0.id() as i32), signal).expect("a live process");
    }

    pub fn end(&mut self) -> ExitStatus {
        let mut status = None;
        wait_for("the program's end", || {
            self.screen();
            status = self.program.0.try_wait().expect("a child");
            status.is_some()
        });
        status.expect("it has ended")
    }

    /// Whether it echoes, shows its cursor, and has its first screen again.
    pub fn is_as_it_was(&mut self) -> bool {
        self.screen();
        let screen = self.parser.screen();
        tcgetattr(&self.master).is_ok_and(|now| now.local_flags == self.settings.local_flags)
            && !screen.alternate_screen()
            && !screen.hide_cursor()
    }
}
