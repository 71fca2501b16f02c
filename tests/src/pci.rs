//! Making PCI configuration spaces, and dumps of them.

use std::fmt::Write;

/// One function as `lspci -x` to `-xxxx` prints it.
pub fn dump(address: &str, space: &[u8]) -> String {
    let mut text = format!("{address} Made-up device\n");
    for (row, offset) in space.chunks(16).zip((0..).step_by(16)) {
        let bytes: String = row.iter().map(|byte| format!(" {byte:02x}")).collect();
        let _ = writeln!(text, "{offset:02x}:{bytes}");
    }
    text + "\n"
}

/// A space whose capability list starts at 0x40: a bridge's if it has a bus behind it.
pub fn config_space(secondary_bus: u8) -> Vec<u8> {
    let mut space = vec![0; 4096];
    space[..4].copy_from_slice(&[0xB3, 0x15, 0x01, 0x10]);
    (space[0x06], space[0x34]) = (0x10, 0x40);
    if secondary_bus != 0 {
        (space[0x0A], space[0x0B], space[0x0E], space[0x19], space[0x1A]) =
            (4, 6, 1, secondary_bus, secondary_bus);
    }
    space
}
