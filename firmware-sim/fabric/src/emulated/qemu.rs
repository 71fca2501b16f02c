//! The QEMU process, and the doorbell on its first UART.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use bstr::ByteSlice;
use nix::sys::prctl;
use nix::sys::signal::Signal;

use super::FirmwareError;
use crate::parts::{ConfigSpace, Eeprom};

const PROGRAM: &str = "qemu-system-arm";
const PATIENCE_AT_BOOT: Duration = Duration::from_secs(30);
/// All clients wait meanwhile, so this is as short as a busy machine allows.
const PATIENCE: Duration = Duration::from_secs(3);

/// What is on the board's I2C bus. To QEMU, each is an EEPROM of 4,096 bytes.
pub enum Part<'a> {
    /// With the file that keeps it, if it is to outlast the run.
    Eeprom(Option<&'a Path>),
    ConfigSpace(ConfigSpace),
}

pub struct Qemu {
    child: Child,
    doorbell: UnixStream,
    errors: File,
}

impl Qemu {
    /// Starts QEMU, and waits until the firmware has booted.
    pub fn start(image: &Path, memory: &Path, part: Part<'_>) -> Result<Self, FirmwareError> {
        let failed =
            |error: io::Error| FirmwareError::Qemu(format!("cannot start {PROGRAM}: {error}"));
        // QEMU keeps its files open, so temporary ones can go as soon as it has booted.
        let folder = tempfile::tempdir().map_err(failed)?;
        let temporary = folder.path().join("eeprom");
        let (eeprom, address) = match part {
            Part::Eeprom(file) => (file.map_or(temporary, Path::to_owned), 0x50),
            Part::ConfigSpace(space) => {
                fs::write(&temporary, space.bytes()).map_err(failed)?;
                (temporary, madcap_adapter::CONFIG_SPACE_ADDRESS)
            }
        };
        prepare_eeprom(&eeprom).map_err(|error| FirmwareError::file(&eeprom, error))?;
        let (doorbell, uart) = UnixStream::pair().map_err(failed)?;
        doorbell.set_read_timeout(Some(PATIENCE_AT_BOOT)).map_err(failed)?;
        let errors = tempfile::tempfile().map_err(failed)?;

        let mut command = Command::new(PROGRAM);
        command
            .args([
                "-machine",
                "mps2-an386,memory-backend=chip",
                "-accel",
                "tcg",
                "-icount",
                "shift=0",
            ])
            .args(["-nic", "none", "-display", "none", "-monitor", "none"])
            .args(["-chardev", "stdio,id=doorbell,signal=off", "-serial", "chardev:doorbell"])
            .arg("-object")
            .arg(option(
                &format!(
                    "memory-backend-file,id=chip,share=on,size={},mem-path=",
                    madcap_board::SIZE
                ),
                memory,
            ))
            .arg("-drive")
            .arg(option("if=none,id=eeprom,format=raw,file.filename=", &eeprom))
            .arg("-device")
            .arg(format!(
                "at24c-eeprom,bus=i2c,address={address:#x},rom-size={},drive=eeprom",
                Eeprom::SIZE
            ))
            .arg("-kernel")
            .arg(image)
            .stdin(OwnedFd::from(uart.try_clone().map_err(failed)?))
            .stdout(OwnedFd::from(uart))
            .stderr(errors.try_clone().map_err(failed)?)
            // So that Ctrl-C reaches only the server, which then stops it.
            .process_group(0);
        #[allow(unsafe_code)]
        // SAFETY: the closure makes one system call, and allocates nothing.
        unsafe {
            command.pre_exec(|| Ok(prctl::set_pdeathsig(Signal::SIGKILL)?))
        };
        let child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => FirmwareError::Qemu(format!(
                "{PROGRAM} is not on the PATH; install QEMU (Debian's package has the same name)"
            )),
            _ => failed(error),
        })?;
        // It holds the UART's end, which would hide QEMU's death.
        drop(command);
        let mut qemu = Self { child, doorbell, errors };
        let booted = qemu.doorbell.read_exact(&mut [0]);
        booted.map_err(|error| FirmwareError::Qemu(qemu.post_mortem(&error)))?;
        qemu.doorbell.set_read_timeout(Some(PATIENCE)).map_err(failed)?;
        Ok(qemu)
    }

    /// Gives the firmware its turn, and waits for the end of it.
    pub fn take_turn(&mut self) -> Result<(), String> {
        let turn = self.doorbell.write_all(&[0]).and_then(|()| self.doorbell.read_exact(&mut [0]));
        turn.map_err(|error| self.post_mortem(&error))
    }

    fn post_mortem(&mut self, error: &io::Error) -> String {
        if error.kind() == ErrorKind::WouldBlock {
            return "the firmware does not answer".into();
        }
        let status =
            self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let mut said = Vec::new();
        let _ = self.errors.rewind().and_then(|()| self.errors.read_to_end(&mut said));
        match said.lines().find(|line| !line.is_empty() && !line.contains_str("warning:")) {
            Some(line) => format!("QEMU has ended ({status}), saying {:?}", line.as_bstr()),
            None => format!("QEMU has ended ({status})"),
        }
    }
}

impl Drop for Qemu {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// An option that ends in a path. QEMU reads a doubled comma as one that is part of the value.
fn option(start: &str, path: &Path) -> OsString {
    OsString::from_vec([start.as_bytes(), &path.as_os_str().as_bytes().replace(",", ",,")].concat())
}

fn prepare_eeprom(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // It will hold keys.
    let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
    match file.metadata()?.len() as usize {
        0 => file.write_all(&[Eeprom::BLANK; Eeprom::SIZE]),
        Eeprom::SIZE => Ok(()),
        size => Err(io::Error::other(format!(
            "an EEPROM file has {} bytes, and this has {size}",
            Eeprom::SIZE
        ))),
    }
}
