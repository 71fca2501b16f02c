//! The macros that turn one declaration of a structure into its accessors and its field table.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{AttributeId, Field};

/// Keeps other crates from implementing [`Layout`], so that it can grow.
pub trait Sealed {}

/// A structure with a fixed place for each field. Only this crate implements it.
pub trait Layout:
    Sealed + FromBytes + IntoBytes + KnownLayout + Immutable + Unaligned + Copy
{
    /// The name in the InfiniBand specification.
    const NAME: &'static str;
    /// The named fields, in wire order. Empty for a table, whose entries have only indices.
    const FIELDS: &'static [Field];

    /// A copy with every key set to zero, fit to be logged or saved.
    #[must_use]
    fn without_keys(&self) -> Self;
}

/// A structure that travels as the data of a MAD.
pub trait Attribute: Layout {
    /// The id that asks for it, within its management class.
    const ID: AttributeId;
}

/// Declares a transparent wrapper of `$size` bytes.
macro_rules! byte_wrapper {
    ($(#[$doc:meta])* $name:ident[$size:literal] $(= $id:ident)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[derive(zerocopy::FromBytes, zerocopy::IntoBytes, zerocopy::KnownLayout)]
        #[derive(zerocopy::Immutable, zerocopy::Unaligned)]
        #[repr(transparent)]
        pub struct $name([u8; $size]);

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self([0; $size])
            }
        }

        #[cfg(feature = "defmt")]
        impl defmt::Format for $name {
            fn format(&self, f: defmt::Formatter<'_>) {
                use $crate::wire::Layout;
                defmt::write!(f, "{=str} {=[u8]:02x}", Self::NAME, self.without_keys().0[..]);
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $crate::serde_text::serialize_layout(self, &mut [0; 2 * $size], serializer)
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::serde_text::deserialize_layout(deserializer)
            }
        }

        impl $crate::wire::layout::Sealed for $name {}

        $(impl $crate::wire::Attribute for $name {
            const ID: $crate::wire::AttributeId = $crate::wire::AttributeId::$id;
        })?
    };
}

/// Declares a structure. Each row is `getter, setter: type = bit offset, width, "SpecName";`,
/// with `hex` before the semicolon for a number that is usually written so.
macro_rules! layout {
    (
        $(#[$doc:meta])*
        pub struct $name:ident[$size:literal] as $spec_name:literal $(= $id:ident)? {$(
            $(#[$field_doc:meta])*
            $get:ident, $set:ident: $ty:ty = $offset:literal, $width:literal, $field_name:literal
            $($style:ident)?;
        )*}
    ) => {
        byte_wrapper!($(#[$doc])* $name[$size] $(= $id)?);

        // A structure that is only a list of entries has no use for some of this.
        #[allow(unused)]
        const _: () = {
            use $crate::wire::field::{FieldType, Span, check_layout};
            use $crate::wire::{Field, FieldKind, Layout};

            check_layout($name::FIELDS, $size);

            impl $name {$(
                #[doc = concat!("`", $field_name, "`.")]
                $(#[$field_doc])*
                #[inline]
                pub fn $get(&self) -> $ty {
                    FieldType::read(&self.0, Span { offset: $offset, width: $width })
                }

                #[doc = concat!("Sets [`", $field_name, "`](Self::", stringify!($get), ").")]
                #[inline]
                pub fn $set(&mut self, value: $ty) {
                    FieldType::write(value, &mut self.0, Span { offset: $offset, width: $width });
                }
            )*}

            impl Layout for $name {
                const NAME: &'static str = $spec_name;
                const FIELDS: &'static [Field] = &[$(
                    Field::new::<$ty>($field_name, Span { offset: $offset, width: $width })
                    $(.$style())?
                ),*];

                fn without_keys(&self) -> Self {
                    let mut copy = *self;
                    $(if <$ty as FieldType>::KIND == FieldKind::Key {
                        copy.$set(Self::default().$get());
                    })*
                    copy
                }
            }

            impl core::fmt::Debug for $name {
                fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                    let mut out = f.debug_struct(Self::NAME);
                    for field in Self::FIELDS {
                        if let Some(text) = field.text(&self.0) {
                            out.field(field.name(), &text);
                        }
                    }
                    out.finish()
                }
            }
        };
    };
}

/// Declares a table of `$count` entries of `$width` bits each.
macro_rules! table {
    (
        $(#[$doc:meta])*
        pub struct $name:ident[$size:literal] as $spec_name:literal = $id:ident:
            $count:literal x $ty:ty, $width:literal;
    ) => {
        byte_wrapper!($(#[$doc])* $name[$size] = $id);

        const _: () = {
            use $crate::wire::field::{FieldType, Span};

            assert!($count * $width == $size * 8);

            impl $name {
                /// The number of entries.
                pub const LEN: usize = $count;

                #[inline(always)]
                fn span(index: usize) -> Option<Span> {
                    (index < $count).then_some(Span {
                        offset: index.wrapping_mul($width),
                        width: $width,
                    })
                }

                /// The entry at `index`, or `None` past the end.
                #[inline]
                pub fn get(&self, index: usize) -> Option<$ty> {
                    Self::span(index).map(|span| FieldType::read(&self.0, span))
                }

                /// Replaces the entry at `index`. Past the end, nothing changes.
                #[inline]
                pub fn set(&mut self, index: usize, entry: $ty) {
                    if let Some(span) = Self::span(index) {
                        FieldType::write(entry, &mut self.0, span);
                    }
                }

                /// Every entry, in order.
                #[inline]
                pub fn entries(&self) -> impl Iterator<Item = $ty> {
                    (0..$count).filter_map(|index| self.get(index))
                }
            }

            impl $crate::wire::Layout for $name {
                const NAME: &'static str = $spec_name;
                const FIELDS: &'static [$crate::wire::Field] = &[];

                fn without_keys(&self) -> Self {
                    *self
                }
            }

            impl core::fmt::Debug for $name {
                fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                    f.debug_list().entries(self.entries()).finish()
                }
            }
        };
    };
}
