//! Joining the lines that a mail client has wrapped.

use std::borrow::Cow;
use std::iter;

use bstr::ByteSlice;
use madcap_core::policy::Rate;

use crate::numbered_lines;

const LONGEST_RECORD: usize = 1024;

/// Each line with its number. A wrapped record comes whole, under the number of its first line.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, Cow<'_, [u8]>)> {
    let mut lines = numbered_lines(text).peekable();
    iter::from_fn(move || {
        let (first, number) = lines.next()?;
        let mut line = Cow::from(first);
        while line.len() < LONGEST_RECORD
            && let Some((rest, _)) = lines.next_if(|it| continues(unquoted(&line), unquoted(it.0)))
        {
            line = [line.trim_ascii_end(), b" ", unquoted(rest)].concat().into();
        }
        Some((number, line))
    })
}

fn unquoted(line: &[u8]) -> &[u8] {
    line.trim_start_with(|c| c == '>' || c.is_whitespace())
}

fn is_record(line: &[u8]) -> bool {
    let mut words = line.fields_with(char::is_whitespace);
    let is_keyword = |word: &[u8]| [&b"Switch"[..], b"Ca", b"Rt"].contains(&word);
    matches!(line, [b'[', b'0'..=b'9', ..])
        || (words.next().is_some_and(is_keyword) && words.next().is_some_and(is_number))
}

fn is_number(word: &[u8]) -> bool {
    word.iter().all(u8::is_ascii_digit)
}

/// Whether `next` can only be the rest of the record on the line before it.
fn continues(before: &[u8], next: &[u8]) -> bool {
    if next.is_empty() || is_record(next) || !is_record(before) {
        return false;
    }
    let is_fact = |word: &[u8]| {
        is_number(word)
            || [&b"lid"[..], b"lmc", b"base", b"enhanced", b"port"].contains(&word)
            || word.to_str().is_ok_and(|word| word.parse::<Rate>().is_ok())
    };
    let rest = match next.strip_prefix(b"#") {
        Some(_) if before.contains(&b'#') => return false,
        comment => comment.unwrap_or(next),
    };
    let is_inside_quotes = before.find_iter("\"").count() % 2 == 1 && next.contains(&b'"');
    is_inside_quotes
        || rest
            .fields_with(char::is_whitespace)
            .take_while(|word| !word.starts_with(b"\""))
            .all(is_fact)
}
