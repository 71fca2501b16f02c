//! The macros that turn one declaration of a structure into its accessors and its field table.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{AttributeId, Field};

/// Leaves the implementing of [`Layout`] to the macros, so that it can grow.
pub trait Sealed {}

/// A structure with a fixed place for each field. [`layout!`](crate::layout) declares one.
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

/// Adds what this crate's features give. A `cfg` in a macro would test the features of its caller.
#[doc(hidden)]
#[macro_export]
macro_rules! layout_features {
    ($name:ident[$size:literal]) => {
        $crate::if_defmt! {
            impl $crate::wire::for_macros::defmt::Format for $name {
                fn format(&self, f: $crate::wire::for_macros::defmt::Formatter<'_>) {
                    use $crate::wire::Layout;
                    $crate::wire::for_macros::format_layout(f, Self::NAME, &self.without_keys().0);
                }
            }
        }
        $crate::if_serde! {
            const _: () = {
                use $crate::wire::for_macros::serde::{Deserialize, Deserializer, Serialize, Serializer};
                use $crate::wire::for_macros::{deserialize_layout, serialize_layout};

                impl Serialize for $name {
                    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                        serialize_layout(self, &mut [0; 2 * $size], serializer)
                    }
                }

                impl<'de> Deserialize<'de> for $name {
                    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                        deserialize_layout(from)
                    }
                }
            };
        }
    };
}

/// Declares a transparent wrapper of `$size` bytes.
#[doc(hidden)]
#[macro_export]
macro_rules! byte_wrapper {
    (@id $id:ident) => { $crate::wire::AttributeId::$id };
    (@id $id:literal) => { $crate::wire::AttributeId($id) };
    ($(#[$doc:meta])* $name:ident[$size:literal] $(= $id:tt)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[derive($crate::zerocopy::FromBytes, $crate::zerocopy::IntoBytes)]
        #[derive($crate::zerocopy::KnownLayout, $crate::zerocopy::Immutable)]
        #[derive($crate::zerocopy::Unaligned)]
        #[zerocopy(crate = "madcap_core::zerocopy")]
        #[repr(transparent)]
        pub struct $name([u8; $size]);

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self([0; $size])
            }
        }

        $crate::layout_features!($name[$size]);

        impl $crate::wire::for_macros::Sealed for $name {}

        $(impl $crate::wire::Attribute for $name {
            const ID: $crate::wire::AttributeId = $crate::byte_wrapper!(@id $id);
        })?
    };
}

/// Declares a structure, with a getter and a setter for each field.
///
/// After its name come its size in bytes, its name in text, and for an attribute its id. Each row is
/// `getter, setter: type = first bit, width in bits, "Name";`, with `hex` before the semicolon for a
/// number that is usually written so. Bits count from the highest of byte 0, and fields are big-endian.
///
/// A type is `bool`, `u8` to `u64`, `[u8; N]`, or one of [`wire`](crate::wire), such as `Lid`. A
/// [`Key`](crate::wire::Key) is never printed.
///
/// ```
/// use madcap_core::wire::{Attribute, AttributeId};
///
/// madcap_core::layout! {
///     /// How warm the chip is.
///     pub struct Temperature[4] as "Temperature" = 0xFF40 {
///         is_too_hot, set_is_too_hot: bool = 0, 1, "TooHot";
///         celsius, set_celsius: u16 = 20, 12, "Celsius";
///     }
/// }
///
/// let mut reading = Temperature::default();
/// reading.set_celsius(61);
/// assert_eq!((reading.celsius(), Temperature::ID), (61, AttributeId(0xFF40)));
/// assert_eq!(format!("{reading:?}"), "Temperature { TooHot: false, Celsius: 61 }");
/// ```
///
/// Rows that overlap, or leave the structure, do not compile:
///
/// ```compile_fail,E0080
/// madcap_core::layout! {
///     pub struct Clash[4] as "Clash" {
///         first, set_first: u16 = 0, 16, "First";
///         second, set_second: u16 = 8, 16, "Second";
///     }
/// }
/// ```
///
/// The crate that uses this must know `madcap-core` by that name.
#[macro_export]
macro_rules! layout {
    (
        $(#[$doc:meta])*
        pub struct $name:ident[$size:literal] as $spec_name:literal $(= $id:tt)? {$(
            $(#[$field_doc:meta])*
            $get:ident, $set:ident: $ty:ty = $offset:literal, $width:literal, $field_name:literal
            $($style:ident)?;
        )*}
    ) => {
        $crate::byte_wrapper!($(#[$doc])* $name[$size] $(= $id)?);

        // A structure that is only a list of entries has no use for some of this.
        #[allow(unused)]
        const _: () = {
            use $crate::wire::for_macros::{FieldType, Span, check_layout};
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
