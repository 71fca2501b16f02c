//! The tools whose first argument names what to do.

use super::options::Call;
use super::{Outcome, Stop};

/// The entry of `table` that the first argument names, and that argument.
pub fn operation<'a, T: Copy>(call: &'a Call, table: &[(&str, &str, T)]) -> Outcome<(T, &'a str)> {
    let [word, _, ..] = &call.arguments[..] else { return Err(Stop::Usage(String::new())) };
    let found =
        table.iter().find(|it| word.eq_ignore_ascii_case(it.0) || word.eq_ignore_ascii_case(it.1));
    found
        .map(|it| (it.2, &**word))
        .ok_or_else(|| Stop::Failed(format!("operation '{word}' not supported")))
}

/// Puts the operation's name before the message of its failure.
pub fn within<T>(word: &str, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|stop| match stop {
        Stop::Failed(message) => Stop::Failed(format!("operation {word}: {message}")),
        other => other,
    })
}
