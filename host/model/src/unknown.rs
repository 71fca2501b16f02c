//! Names in a saved file that only a later release knows. Each is passed over, and counted.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PassedOver {
    /// Such as `counter` or `skip_reason`. These stay the same from release to release.
    pub what: &'static str,
    /// As the file has it, and so not safe to print.
    pub name: String,
    pub count: usize,
}

thread_local! {
    /// Serde gives a `Deserialize` no way to report to its caller.
    static SEEN: RefCell<BTreeMap<(&'static str, String), usize>> = RefCell::default();
}

/// Runs `deserialize`, and says what it passed over.
pub fn counting_unknown<T>(deserialize: impl FnOnce() -> T) -> (T, Vec<PassedOver>) {
    SEEN.take();
    let value = deserialize();
    let seen = SEEN.take().into_iter();
    (value, seen.map(|((what, name), count)| PassedOver { what, name, count }).collect())
}

/// Gives back `found`, and counts `name` if that is nothing.
pub(crate) fn known<T>(what: &'static str, name: &str, found: Option<T>) -> Option<T> {
    if found.is_none() {
        SEEN.with_borrow_mut(|seen| *seen.entry((what, name.into())).or_default() += 1);
    }
    found
}

/// Reads a string, and then the `T` that it names, if this release has one.
pub(crate) fn variant<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
    what: &'static str,
) -> Result<Option<T>, D::Error> {
    let name = String::deserialize(deserializer)?;
    Ok(known(what, &name, T::deserialize(StrDeserializer::<Error>::new(&name)).ok()))
}
