//! The macros that declare numbers with names: identifiers, codes and bit masks.

/// Declares a newtype over an integer that can be the type of a field.
macro_rules! scalar {
    ($(#[$meta:meta])* pub struct $name:ident($int:ty) as $kind:ident;) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $int);

        impl $crate::wire::Scalar for $name {
            const KIND: $crate::wire::FieldKind = $crate::wire::FieldKind::$kind;
            const BITS: usize = <$int>::BITS as usize;

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                Self(bits as $int)
            }

            #[inline(always)]
            fn into_bits(self) -> u64 {
                self.0.into()
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// Declares a newtype with a constant for each of the given names.
macro_rules! named_values {
    ($(#[$doc:meta])* $name:ident($int:ty) { $($constant:ident = $value:expr, $label:literal;)* }) => {
        scalar! {
            $(#[$doc])*
            #[cfg_attr(feature = "defmt", derive(defmt::Format))]
            pub struct $name($int) as Code;
        }

        impl $name {
            $(
                #[doc = concat!("`", $label, "`")]
                pub const $constant: Self = Self($value);
            )*

            pub(crate) const NAMES: &[(Self, &str)] = &[$((Self::$constant, $label)),*];

            /// The name of this exact value, if it has one.
            pub fn name(self) -> Option<&'static str> {
                Self::NAMES.iter().find(|entry| entry.0 == self).map(|entry| entry.1)
            }

            /// The value with this name, in any letter case.
            pub fn from_name(name: &str) -> Option<Self> {
                let mut names = Self::NAMES.iter();
                names.find(|entry| entry.1.eq_ignore_ascii_case(name)).map(|entry| entry.0)
            }
        }
    };
}

/// Declares a code: a number that stands for one thing.
macro_rules! code {
    ($(#[$doc:meta])* pub struct $name:ident($int:ty) $constants:tt) => {
        named_values!($(#[$doc])* $name($int) $constants);

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                match self.name() {
                    Some(name) => f.pad(name),
                    None => write!(f, "unknown({})", self.0),
                }
            }
        }
    };
}

/// Declares a mask: a number whose bits each stand for one thing.
macro_rules! mask {
    ($(#[$doc:meta])* pub struct $name:ident($int:ty) $constants:tt) => {
        named_values!($(#[$doc])* $name($int) $constants);

        impl $name {
            /// Whether every bit of `bits` is set.
            #[inline]
            pub const fn contains(self, bits: Self) -> bool {
                self.0 & bits.0 == bits.0
            }

            /// This mask with `bits` set or cleared.
            #[inline]
            #[must_use]
            pub const fn with(self, bits: Self, set: bool) -> Self {
                Self(if set { self.0 | bits.0 } else { self.0 & !bits.0 })
            }
        }

        impl core::ops::BitOr for $name {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let bits = (0..<$int>::BITS).map(|bit| Self(<$int>::wrapping_shl(1, bit)));
                let mut separator = "";
                for bit in bits.filter(|&bit| self.contains(bit)) {
                    match bit.name() {
                        Some(name) => write!(f, "{separator}{name}")?,
                        None => write!(f, "{separator}unknown({})", bit.0)?,
                    }
                    separator = " ";
                }
                if self.0 == 0 { f.write_str("none") } else { Ok(()) }
            }
        }
    };
}
