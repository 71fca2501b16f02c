//! `madcap-adapter` on the same board. `docs/firmware.md` says how to build and run it.

#![cfg_attr(target_os = "none", no_std, no_main)]
#![allow(dead_code, reason = "the images share modules, and only the switch uses all of them")]

#[cfg(target_os = "none")]
mod adapter_chip;
#[cfg(target_os = "none")]
mod adapter_image;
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

#[cfg(not(target_os = "none"))]
fn main() -> std::process::ExitCode {
    eprintln!("{}", madcap_board::HOW_TO_BUILD);
    std::process::ExitCode::from(2)
}
