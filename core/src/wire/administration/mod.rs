//! The subnet administrator (SA): the part of a subnet manager that answers questions.
//!
//! It keeps *records*, most of them a copy of an attribute with the LID that it came from. A
//! [`Query`] holds one record, and a mask that says which of its fields must match. `Get` wants the
//! one record that does. `GetTable` wants all, and its reply may need many MADs: see [`segments`].
//!
//! ```
//! use madcap_core::wire::administration::{LinkRecord, Query};
//! use madcap_core::wire::{Lid, PortNumber};
//!
//! let query = Query::<LinkRecord>::all().with(|link| link.set_from_lid(Lid(7)));
//! assert_eq!(query.mask, 1);
//!
//! let mut link = LinkRecord::default();
//! link.set_from_port(PortNumber(3));
//! assert!(!query.matches(&link));
//! link.set_from_lid(Lid(7));
//! assert!(query.matches(&link));
//! ```

mod query;
mod records;
mod rmpp;

pub use query::{Query, Record, records_of};
pub use records::*;
pub use rmpp::{RmppType, SaHeader, segments};

use super::Status;

/// Where the records start in a MAD.
pub const DATA_OFFSET: usize = 56;

impl Status {
    /// The administrator will not answer this, or not without its key.
    pub const SA_INVALID: Self = Self(0x0200);
    /// No record matches a `Get`.
    pub const SA_NO_RECORDS: Self = Self(0x0300);
    /// Several records match a `Get`.
    pub const SA_TOO_MANY_RECORDS: Self = Self(0x0400);
}
