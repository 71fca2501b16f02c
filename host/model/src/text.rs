//! Small pieces of text: names, numbers and lists.

use std::fmt::{Display, Write};

use madcap_core::wire::PortNumber;

/// Text from a device or a user, with escapes for all that a terminal would act on.
pub fn safe(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            let _ = match c {
                c if c.is_ascii_control() => write!(text, "\\x{:02x}", u32::from(c)),
                c if steers_a_terminal(c) => write!(text, "{}", c.escape_unicode()),
                c => text.write_char(c),
            };
        }
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

/// Control characters, and the marks that break a line or turn its direction round.
fn steers_a_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: impl Display) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `1 switch`, `2 switches`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number))
}

/// In decimal units, as link rates are.
pub fn bytes(amount: f64) -> String {
    let units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"].into_iter().zip(0..);
    let scaled = units.map(|(unit, power)| (amount / 1000_f64.powi(power), unit));
    match scaled.clone().find(|it| it.0 < 999.95).or(scaled.last()).unwrap_or_default() {
        (amount, "B") => format!("{amount:.0} B"),
        (amount, unit) => format!("{amount:.1} {unit}"),
    }
}

/// A length of time in its largest unit that gives two or more, such as `36 h`.
pub fn period(seconds: f64) -> String {
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")];
    let (size, unit) = units.into_iter().find(|it| seconds >= 2.0 * it.0).unwrap_or((1.0, "s"));
    format!("{:.0} {unit}", (seconds / size).floor())
}

/// A bit error rate, such as `3e-12`.
pub fn error_rate(rate: f64) -> String {
    if rate == 0.0 { "0".into() } else { format!("{rate:e}") }
}

/// Sorted ports as `1-4, 7`.
pub fn ranges(ports: &[PortNumber]) -> String {
    let runs = ports.chunk_by(|a, b| a.0.checked_add(1) == Some(b.0)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}

/// The first few of `items`, and how many more there are.
pub fn some_of(items: impl ExactSizeIterator<Item = String>, limit: usize) -> String {
    let left_out = items.len().saturating_sub(limit);
    let listed = items.take(limit).collect::<Vec<_>>().join(", ");
    if left_out == 0 { listed } else { format!("{listed} and {} more", grouped(left_out)) }
}

/// The first few of `items`.
pub fn few<T: Display>(items: &[T]) -> String {
    some_of(items.iter().map(T::to_string), 6)
}

/// JSON that a terminal will not act on. JSON itself escapes only the ASCII controls.
pub fn inert_json(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for c in json.chars() {
        let _ = match c {
            c if c != '\n' && steers_a_terminal(c) => write!(text, "\\u{:04x}", u32::from(c)),
            c => text.write_char(c),
        };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_acts_on_is_left() {
        assert_eq!(safe(b"a\x1b[2J\xff\n"), r"a\x1b[2J\xff\x0a");
        assert_eq!(safe("é\u{202e}".as_bytes()), r"é\u{202e}");
    }

    #[test]
    fn amounts_change_unit_before_they_round_to_a_thousand() {
        assert_eq!([999.0, 999_949.0, 999_951.0].map(bytes), ["999 B", "999.9 kB", "1.0 MB"]);
    }

    #[test]
    fn neighbouring_ports_make_a_range() {
        assert_eq!(ranges(&[1, 2, 3, 7, 254, 255].map(PortNumber)), "1-3, 7, 254-255");
    }
}
