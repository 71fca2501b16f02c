//! `madcap decode`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::Exit;
use crate::capture::Capture;
use crate::error::{Error, Result};
use crate::render::Decoded;
use crate::source::Global;
use crate::text::tell;

#[derive(Args)]
pub struct Decode {
    /// A pcap or pcapng file, or a hex dump; - is standard input
    file: PathBuf,
    /// Print the keys in another tool's capture
    #[arg(long)]
    show_keys: bool,
}

pub fn decode(global: &Global, args: &Decode) -> Result<Exit> {
    if global.names_a_source() || global.record.is_some() {
        return Err(Error::Usage(
            "`decode` reads its FILE, and takes no other source and no --record".into(),
        ));
    }
    let path = if args.file == Path::new("-") { Path::new("/dev/stdin") } else { &args.file };
    let capture = Capture::load(path)?;
    let written = Decoded::new(&capture, args.show_keys).show(global.json);
    let exit = Exit::after(written, capture.cut.is_none())?;
    if let Some(cut) = &capture.cut {
        tell(&format!("{}: {cut}", args.file.display()));
    }
    Ok(exit)
}
