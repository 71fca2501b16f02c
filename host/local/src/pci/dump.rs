//! The output of `lspci -x` to `-xxxx` or `-vvv`, and raw copies of a `config` file.

use std::path::Path;

use bstr::ByteSlice;
use madcap_model::Reason;
use madcap_topology::{FileError, decode_text};

use super::{Address, Device, Tree, verbose};
use crate::HostGap;
use crate::reading::failed;

/// Whether `space` is a header, the standard space or the extended space.
fn is_whole(space: &[u8]) -> bool {
    const CARDBUS_LAYOUT: u8 = 2;
    match space.len() {
        128 => space[0x0E] & 0x7F == CARDBUS_LAYOUT,
        size => [64, 256, 4096].contains(&size),
    }
}

/// A function's lines so far.
struct Entry {
    address: Address,
    name: String,
    bytes: Vec<u8>,
    /// Its other lines, each after a line break, and with one space between words.
    text: String,
    last_line: usize,
    fault: Option<(usize, String)>,
}

impl Tree {
    /// Also returns what is wrong with single functions, which does not hide the others.
    pub fn parse_dump(path: &Path, bytes: &[u8]) -> Result<(Self, Vec<FileError>), FileError> {
        let text = decode_text(bytes).map_err(|error| FileError::new(path, error))?;
        let (mut tree, mut faults) = (Self::default(), Vec::new());
        // Every header has a byte of all zeros or all ones, and no text has.
        if text.iter().take(64).any(|byte| [0x00, 0xFF].contains(byte)) {
            tree.add_raw(path, bytes, &mut faults);
            return Ok((tree, faults));
        }
        const MOST_FUNCTIONS: usize = 16_384;
        let mut entries: Vec<Entry> = Vec::new();
        for (line, number) in text
            .split_str("\n")
            .flat_map(|line| line.trim_end_with(|c| c == '\r').split_str("\r"))
            .zip(1..)
        {
            let line = anstream::adapter::strip_str(&line.to_str_lossy()).to_string();
            let line = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace()).trim_end();
            let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            if let Some(address) = address(first) {
                if entries.len() == MOST_FUNCTIONS {
                    let cause = format!("more than the limit of {MOST_FUNCTIONS} functions");
                    return Err(FileError::on_line(path, number, cause));
                }
                entries.push(Entry {
                    address,
                    name: rest.trim().into(),
                    bytes: Vec::new(),
                    text: String::new(),
                    last_line: number,
                    fault: None,
                });
            } else if let Some(offset) = offset(first) {
                let headless = || {
                    FileError::on_line(
                        path,
                        number,
                        "these bytes have no address line above them: the file's start is missing",
                    )
                };
                match entries.last_mut() {
                    Some(entry) => entry.add(number, offset, rest),
                    None if faults.is_empty() => faults.push(headless()),
                    None => {}
                }
            } else if let Some(entry) =
                entries.last_mut().filter(|it| it.bytes.is_empty() && !line.is_empty())
            {
                entry.text += &format!("\n{}", Vec::from_iter(line.split_whitespace()).join(" "));
                entry.last_line = number;
            }
        }
        let mut from_text = Vec::new();
        let shows_atomics = entries.iter().any(|it| it.text.contains("AtomicOps"));
        for entry in entries.iter_mut().filter(|it| it.bytes.is_empty() && it.fault.is_none()) {
            if let Some((bytes, is_whole)) = verbose::space(&entry.name, &entry.text) {
                let cause = "its text is cut short, or is not that of `lspci -vvv`";
                (entry.bytes, entry.fault) =
                    (bytes, (!is_whole).then(|| (entry.last_line, cause.into())));
                from_text.push(entry.address);
            }
        }
        if entries.iter().all(|entry| entry.bytes.is_empty() && entry.fault.is_none()) {
            let cause = "no function's bytes are here: expected the output of `lspci -xxxx` or `lspci -vvv`, or a raw config file";
            return Err(faults.pop().unwrap_or_else(|| FileError::new(path, cause)));
        }
        for entry in entries {
            faults.extend(
                tree.add_entry(entry).map(|(line, cause)| FileError::on_line(path, line, cause)),
            );
        }
        for address in from_text {
            tree.devices
                .entry(address)
                .and_modify(|it| (it.is_from_text, it.shows_atomics) = (true, shows_atomics));
        }
        Ok((tree, faults))
    }

    fn add_entry(
        &mut self,
        Entry { address, name, bytes, last_line, fault, .. }: Entry,
    ) -> Option<(usize, String)> {
        if self.get(address).is_some() {
            return Some((
                last_line,
                format!("{address} is listed twice; only the first is shown"),
            ));
        }
        let cut = (!is_whole(&bytes)).then(|| (last_line, cut_short(bytes.len())));
        let fault = fault.or(cut);
        let because =
            fault.as_ref().map_or(HostGap::Skipped(Reason::ShortDump), |(line, cause)| {
                failed(format!("line {line}: {cause}"))
            });
        self.add(Device {
            name: Some(name).filter(|name| !name.is_empty()),
            ..Device::new(address, &bytes, because)
        });
        fault.map(|(line, cause)| (line, format!("{address}: {cause}")))
    }

    fn add_raw(&mut self, path: &Path, bytes: &[u8], faults: &mut Vec<FileError>) {
        let named = |name: Option<&std::ffi::OsStr>| name?.to_str()?.parse().ok();
        let address = named(path.file_name()).or_else(|| named(path.parent()?.file_name()));
        let fault = match bytes.len() {
            _ if is_whole(bytes) => None,
            4097.. => Some(
                "this is neither text nor a configuration space, which ends at offset 0x1000"
                    .into(),
            ),
            size => Some(cut_short(size)),
        };
        faults.extend(fault.iter().map(|cause| FileError::new(path, cause)));
        self.lacks_addresses = address.is_none();
        if bytes.len() <= 4096 {
            self.add(Device::new(
                address.unwrap_or_default(),
                bytes,
                fault.map_or(HostGap::Skipped(Reason::ShortDump), failed),
            ));
        }
    }
}

fn cut_short(size: usize) -> String {
    format!("the dump is cut short at offset {size:#x}")
}

/// The address that starts a function's first line. `lspci -PP` puts those of its bridges before it.
fn address(word: &str) -> Option<Address> {
    let parse = |part: &str| part.parse::<Address>().ok().filter(|_| part.len() >= "00:00.0".len());
    let (top, own) = (parse(word.split('/').next()?)?, parse(word.rsplit('/').next()?)?);
    Some(Address { domain: top.domain, ..own })
}

/// The offset that starts a line of bytes, as in `1f0:`.
fn offset(word: &str) -> Option<usize> {
    let digits = word
        .strip_suffix(':')
        .filter(|digits| (2..=3).contains(&digits.len()) && digits.ends_with('0'))?;
    usize::from_str_radix(digits, 16).ok()
}

impl Entry {
    fn add(&mut self, line: usize, offset: usize, text: &str) {
        if self.fault.is_some() {
            return;
        }
        self.last_line = line;
        let digits: String = text.split_whitespace().collect();
        self.fault = match hex::decode(&digits) {
            _ if offset != self.bytes.len() => Some(format!(
                "expected offset {:#x}, and found {offset:#x}: a line is missing or repeated",
                self.bytes.len()
            )),
            Ok(bytes) if bytes.len() == 16 => {
                self.bytes.extend(bytes);
                None
            }
            _ if digits.len() < 32 && digits.chars().all(|c| c.is_ascii_hexdigit()) => {
                Some(cut_short(offset + digits.len() / 2))
            }
            _ => Some(format!("expected 16 bytes in hexadecimal at offset {offset:#x}")),
        }
        .map(|cause| (line, cause));
    }
}
