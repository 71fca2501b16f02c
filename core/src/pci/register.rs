//! Declaring a register's fields once.

/// Each row is `getter, setter: type = lowest bit, highest bit;`.
macro_rules! register {
    ($(#[$doc:meta])* pub struct $name:ident($int:ty) {$(
        $(#[$field_doc:meta])* $get:ident, $set:ident: $ty:ty = $low:literal, $high:literal;
    )*}) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        pub struct $name(pub $int);

        impl $name {$(
            $(#[$field_doc])*
            #[inline]
            pub fn $get(self) -> $ty {
                let bits: u32 = bitfield::BitRange::bit_range(&u32::from(self.0), $high, $low);
                $crate::wire::Scalar::from_bits(bits.into())
            }

            #[doc = concat!("Sets [`", stringify!($get), "`](Self::", stringify!($get), "), keeping the low bits that fit.")]
            #[inline]
            pub fn $set(&mut self, value: $ty) {
                let (mut whole, bits) = (u32::from(self.0), $crate::wire::Scalar::into_bits(value) as u32);
                bitfield::BitRangeMut::set_bit_range(&mut whole, $high, $low, bits);
                self.0 = whole as $int;
            }
        )*}
    };
}
