//! Messages for the operator, on standard error.

use std::io::{self, Write};

use madcap_model::text::safe;

/// A message may quote a file or a device, so it is made safe.
pub fn tell(message: &str) {
    let lines: Vec<String> = message.lines().map(|line| safe(line.as_bytes())).collect();
    let _ = writeln!(io::stderr(), "madcap: {}", lines.join("\n"));
}

/// For a program that keeps trying, and would otherwise say the same each time.
#[derive(Default)]
pub struct Complaints(Option<String>);

impl Complaints {
    pub fn tell(&mut self, message: String) {
        if self.0.as_ref() != Some(&message) {
            tell(self.0.insert(message));
        }
    }

    /// Returns whether there was one.
    pub fn withdraw(&mut self) -> bool {
        self.0.take().is_some()
    }
}
