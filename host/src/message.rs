//! Messages for the operator, on standard error.

use std::io::{self, Write};

use madcap_model::text::safe;

/// A message may quote a file or a device, so it is made safe.
pub fn tell(message: &str) {
    let lines: Vec<String> = message.lines().map(|line| safe(line.as_bytes())).collect();
    let _ = writeln!(io::stderr(), "madcap: {}", lines.join("\n"));
}
