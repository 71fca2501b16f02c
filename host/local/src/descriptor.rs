//! A file descriptor that is handled by plain libc calls.
//!
//! ibsim fakes sysfs and the umad device by replacing `open`, `read` and `close`. The standard
//! library opens files by another call, and checks descriptors in a way that a fake one fails.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use nix::fcntl::OFlag;
use nix::sys::stat::Mode;

pub struct Descriptor(Option<OwnedFd>);

impl Descriptor {
    pub fn open(path: &Path, flags: OFlag) -> nix::Result<Self> {
        nix::fcntl::open(path, flags | OFlag::O_CLOEXEC, Mode::empty()).map(|fd| Self(Some(fd)))
    }

    pub fn borrow(&self) -> BorrowedFd<'_> {
        self.0.as_ref().expect("only `drop` takes the descriptor").as_fd()
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if let Some(fd) = self.0.take() {
            let _ = nix::unistd::close(fd);
        }
    }
}
