//! Where a field lies, and how its bits become a value.

use core::fmt;

/// A run of bits, counted from the most significant bit of byte 0 as the specification does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub offset: usize,
    pub width: usize,
}

// Spans are constants that `check_layout` has bounded, so these sums cannot overflow.
#[allow(clippy::arithmetic_side_effects)]
impl Span {
    pub const fn end(self) -> usize {
        self.offset + self.width
    }

    #[inline(always)]
    const fn bytes(self) -> core::ops::Range<usize> {
        self.offset / 8..self.end().div_ceil(8)
    }

    /// The bits that follow the field in its last byte.
    #[inline(always)]
    const fn slack(self) -> usize {
        (8 - self.end() % 8) % 8
    }

    #[inline(always)]
    pub const fn max(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    #[inline(always)]
    pub fn read(self, bytes: &[u8]) -> u64 {
        let window = bytes.get(self.bytes()).unwrap_or_default();
        (big_endian(window) >> self.slack()) & self.max()
    }

    #[inline(always)]
    pub fn write(self, bytes: &mut [u8], value: u64) {
        let window = bytes.get_mut(self.bytes()).unwrap_or_default();
        let others = big_endian(window) & !(self.max() << self.slack());
        let mut word = others | (value & self.max()) << self.slack();
        for byte in window.iter_mut().rev() {
            *byte = word as u8;
            word >>= 8;
        }
    }
}

#[inline(always)]
fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// What a field holds, for programs that print it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum FieldKind {
    /// A count or an index.
    Number,
    /// A number that reads better as text: a code, a mask or a hexadecimal id.
    Code,
    /// A GUID, a GID or plain bytes, which only text can hold.
    Text,
    /// A secret. Its text is always `hidden`.
    Key,
}

/// One field of a [`Layout`](super::Layout).
#[derive(Clone, Copy)]
pub struct Field {
    name: &'static str,
    span: Span,
    kind: FieldKind,
    show: fn(&[u8], Span, &mut fmt::Formatter<'_>) -> fmt::Result,
}

impl Field {
    #[doc(hidden)]
    pub const fn new<T: FieldType>(name: &'static str, span: Span) -> Self {
        assert!(span.width <= T::BITS, "a field is wider than its type");
        Self { name, span, kind: T::KIND, show: |bytes, span, f| T::read(bytes, span).show(f) }
    }

    #[doc(hidden)]
    pub const fn hex(self) -> Self {
        Self {
            kind: FieldKind::Code,
            show: |bytes, span, f| {
                let width = span.width.div_ceil(4);
                write!(f, "0x{:0width$x}", span.read(bytes))
            },
            ..self
        }
    }

    /// The name in the InfiniBand specification.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The first bit, counted from the most significant bit of byte 0.
    pub const fn bit_offset(&self) -> usize {
        self.span.offset
    }

    /// The length in bits.
    pub const fn bit_width(&self) -> usize {
        self.span.width
    }

    /// What the field holds.
    pub const fn kind(&self) -> FieldKind {
        self.kind
    }

    /// The field's bits in `bytes`, even for a key. `None` above 64 bits, or if `bytes` is short.
    pub fn number(&self, bytes: &[u8]) -> Option<u64> {
        (self.span.width <= 64 && self.lies_in(bytes)).then(|| self.span.read(bytes))
    }

    /// The field's value in `bytes` as text. `None` if `bytes` is short.
    pub fn text<'a>(&self, bytes: &'a [u8]) -> Option<impl fmt::Display + fmt::Debug + use<'a>> {
        let Self { show, span, .. } = *self;
        self.lies_in(bytes).then(|| fmt::from_fn(move |f| show(bytes, span, f)))
    }

    fn lies_in(&self, bytes: &[u8]) -> bool {
        self.span.bytes().end <= bytes.len()
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at bit {}, {} wide", self.name, self.span.offset, self.span.width)
    }
}

/// Stops the build when fields overlap, are out of order, or leave the structure.
pub const fn check_layout(mut fields: &[Field], size: usize) {
    let mut free = 0;
    while let [Field { span, .. }, rest @ ..] = fields {
        assert!(span.width > 0 && span.offset >= free, "fields overlap or are out of order");
        let bytes = span.bytes();
        let fits_a_word = bytes.end.saturating_sub(bytes.start) <= 8;
        assert!(fits_a_word || (span.offset % 8 == 0 && span.slack() == 0));
        assert!(bytes.end <= size, "a field leaves its structure");
        free = span.end();
        fields = rest;
    }
}

/// The place of the field called `name`, if there is one.
pub(super) const fn find_span(mut fields: &[Field], name: &str) -> Option<Span> {
    while let [field, rest @ ..] = fields {
        if field.name.eq_ignore_ascii_case(name) {
            return Some(field.span);
        }
        fields = rest;
    }
    None
}

/// The same for constants only: a wrong name stops the build.
#[allow(clippy::expect_used)]
pub(super) const fn span_of(fields: &[Field], name: &str) -> Span {
    find_span(fields, name).expect("no field has this name")
}

/// A type that a field can have.
pub trait FieldType: Sized {
    const KIND: FieldKind;
    const BITS: usize;

    fn read(bytes: &[u8], span: Span) -> Self;
    fn write(self, bytes: &mut [u8], span: Span);
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result;
}

/// A field type of at most 64 bits.
pub trait Scalar: fmt::Display {
    const KIND: FieldKind;
    const BITS: usize;

    fn from_bits(bits: u64) -> Self;
    fn into_bits(self) -> u64;
}

impl<T: Scalar> FieldType for T {
    const KIND: FieldKind = T::KIND;
    const BITS: usize = T::BITS;

    #[inline(always)]
    fn read(bytes: &[u8], span: Span) -> Self {
        T::from_bits(span.read(bytes))
    }

    #[inline(always)]
    fn write(self, bytes: &mut [u8], span: Span) {
        span.write(bytes, self.into_bits());
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt(f)
    }
}

impl<const N: usize> FieldType for [u8; N] {
    const KIND: FieldKind = FieldKind::Text;
    const BITS: usize = N * 8;

    #[inline(always)]
    fn read(bytes: &[u8], span: Span) -> Self {
        let window = bytes.get(span.bytes()).and_then(<[u8]>::first_chunk);
        window.copied().unwrap_or([0; N])
    }

    #[inline(always)]
    fn write(self, bytes: &mut [u8], span: Span) {
        if let Some(window) = bytes.get_mut(span.bytes()).and_then(<[u8]>::first_chunk_mut) {
            *window = self;
        }
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl Scalar for bool {
    const KIND: FieldKind = FieldKind::Code;
    const BITS: usize = 1;

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        bits != 0
    }

    #[inline(always)]
    fn into_bits(self) -> u64 {
        self.into()
    }
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl Scalar for $int {
            const KIND: FieldKind = FieldKind::Number;
            const BITS: usize = <$int>::BITS as usize;

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                bits as $int
            }

            #[inline(always)]
            fn into_bits(self) -> u64 {
                self.into()
            }
        }
    )*};
}

integers!(u8, u16, u32, u64);
