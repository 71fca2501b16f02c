//! `madcap-switch` on QEMU's `mps2-an386`. `docs/firmware.md` says how to build and run it.

#![cfg_attr(target_os = "none", no_std, no_main)]

#[cfg(target_os = "none")]
mod board;
#[cfg(target_os = "none")]
mod chip;
#[cfg(target_os = "none")]
mod i2c;
#[cfg(target_os = "none")]
mod jobs;
#[cfg(target_os = "none")]
mod log;
#[cfg(target_os = "none")]
mod switch_image;

#[cfg(not(target_os = "none"))]
fn main() -> std::process::ExitCode {
    eprintln!("{}", madcap_board::HOW_TO_BUILD);
    std::process::ExitCode::from(2)
}
