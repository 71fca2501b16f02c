//! `ibstatus`, which shows the text of a port's files in sysfs.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use madcap_local::list;
use madcap_model::text::safe;

use super::options::Call;
use super::{FAILED, Outcome, Stop, Tool};
use crate::source::host::{Source, below};
use crate::source::record_nothing;

pub const TOOL: Tool = Tool {
    name: "ibstatus",
    arguments: "[DEVICE[:PORT]]...",
    flags: &[],
    lacks: "CDeGKLPsty",
    run,
};

const ADAPTERS: &str = "/sys/class/infiniband";

/// Each line's label and file, and what it says without that file.
const LINES: [(&str, &str, &str); 7] = [
    ("default gid:", "gids/0", "unknown"),
    ("base lid:", "lid", "unknown"),
    ("sm lid:\t", "sm_lid", "unknown"),
    ("state:\t", "state", "unknown"),
    ("phys state:", "phys_state", "unknown"),
    ("rate:\t", "rate", "unknown"),
    ("link_layer:", "link_layer", "IB"),
];

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    record_nothing(&call.global)?;
    let class: PathBuf = match Source::of(&call.global)? {
        Source::Host => ADAPTERS.into(),
        Source::Copy(copy) => below(copy, ADAPTERS).unwrap_or_else(|| copy.into()),
        Source::Demo => {
            return Err(Stop::Quit(
                FAILED,
                "the demo has no sysfs; `ibstat` shows its ports".into(),
            ));
        }
    };
    let names = if call.arguments.is_empty() { sorted(&class) } else { call.arguments.clone() };
    if names.is_empty() {
        return fatal(out, "No devices");
    }
    for name in &names {
        let (device, port) = name.split_once(':').unwrap_or((name, ""));
        let ports = class.join(device).join("ports");
        if !ports.is_dir() {
            return fatal(
                out,
                &format!("device '{device}': sys files not found ({})", ports.display()),
            );
        }
        for port in if port.is_empty() { sorted(&ports) } else { vec![port.into()] } {
            print_port(out, &format!("'{device}' port {port}"), &ports.join(&port))?;
        }
    }
    Ok(0)
}

/// As text, which is how a shell sorts them.
fn sorted(folder: &Path) -> Vec<String> {
    let mut names = list(folder);
    names.sort();
    names
}

fn fatal(out: &mut dyn Write, message: &str) -> Outcome<u8> {
    writeln!(out, "Fatal error:  {}", safe(message.as_bytes()))?;
    Ok(FAILED)
}

fn print_port(out: &mut dyn Write, name: &str, folder: &Path) -> io::Result<()> {
    writeln!(out, "Infiniband device {} status:", safe(name.as_bytes()))?;
    for (label, file, otherwise) in LINES {
        let text = fs::read(folder.join(file)).unwrap_or_else(|_| otherwise.into());
        let words: String =
            text.fields_with(char::is_whitespace).map(|word| format!(" {}", safe(word))).collect();
        writeln!(out, "\t{label}\t{words}")?;
    }
    writeln!(out)
}
