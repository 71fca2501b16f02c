//! `madcap decode`.

use std::path::{Path, PathBuf};

use madcap_formats::capture::Capture;

use super::exit::Exit;
use crate::error::{Result, Usage};
use crate::message::tell;
use crate::render::Decoded;
use crate::source::Global;

#[derive(clap::Args)]
pub struct Args {
    /// A pcap or pcapng file, or a hex dump; - is standard input
    file: PathBuf,
    /// Print the keys in another tool's capture
    #[arg(long)]
    show_keys: bool,
}

pub fn run(global: &Global, args: &Args) -> Result<Exit> {
    if global.record.is_some() {
        return Err(Usage::NothingToRecord("`decode`").into());
    }
    if global.names_a_source() {
        return Err(Usage::TakesNoSource("`decode`").into());
    }
    let path = if args.file == Path::new("-") { Path::new("/dev/stdin") } else { &args.file };
    let decoded = Decoded::new(Capture::open(path)?, args.show_keys);
    let written = decoded.show(global.json);
    let exit = Exit::after(written, decoded.cut().is_none())?;
    if let Some(cut) = decoded.cut() {
        tell(&format!("{}: {cut}", args.file.display()));
    }
    Ok(exit)
}
