//! What [`layout!`](crate::layout) needs in another crate. It is no interface.

#[cfg(feature = "defmt")]
pub use defmt;
#[cfg(feature = "serde")]
pub use serde;

pub use super::field::{FieldType, Span, check_layout};
pub use super::layout::Sealed;
#[cfg(feature = "serde")]
pub use crate::serde_text::{deserialize_layout, serialize_layout};

#[cfg(feature = "defmt")]
#[doc(hidden)]
#[macro_export]
macro_rules! if_defmt {
    ($($item:item)*) => { $($item)* };
}

#[cfg(not(feature = "defmt"))]
#[doc(hidden)]
#[macro_export]
macro_rules! if_defmt {
    ($($item:item)*) => {};
}

#[cfg(feature = "serde")]
#[doc(hidden)]
#[macro_export]
macro_rules! if_serde {
    ($($item:item)*) => { $($item)* };
}

#[cfg(not(feature = "serde"))]
#[doc(hidden)]
#[macro_export]
macro_rules! if_serde {
    ($($item:item)*) => {};
}

#[cfg(feature = "defmt")]
pub fn format_layout(f: defmt::Formatter<'_>, name: &str, bytes: &[u8]) {
    defmt::write!(f, "{=str} {=[u8]:02x}", name, bytes);
}
