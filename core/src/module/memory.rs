//! The bytes that are read of a module.

use super::{Form, Module, cmis, sff_8636};

/// Some bytes of one page, or of the addresses below 128.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Span {
    page: u8,
    address: u8,
    length: u8,
}

impl Span {
    /// `None` if it is empty, or crosses address 128 or 256. Below 128, the page does not count.
    pub const fn new(page: u8, address: u8, length: u8) -> Option<Self> {
        let page = if address < 128 { 0 } else { page };
        let fits = length > 0 && (address & 0x7F).saturating_add(length) <= 128;
        if fits { Some(Self { page, address, length }) } else { None }
    }

    /// The page to select first, if the address is 128 or more.
    pub const fn page(self) -> u8 {
        self.page
    }

    /// Its first address.
    pub const fn address(self) -> u8 {
        self.address
    }

    /// How many bytes it has.
    pub const fn length(self) -> u8 {
        self.length
    }
}

/// For the maps' own tables, which a test checks.
pub(super) const fn span(page: u8, address: u8, length: u8) -> Span {
    Span { page, address, length }
}

/// It says which map follows, and whether there are pages.
const START: Span = span(0, 0, 3);

/// What has been read of one module, by whatever way.
///
/// With a bus that blocks, call [`read`](Self::read). With any other, fetch each span that
/// [`wanted`](Self::wanted) names, and [`store`](Self::store) it.
#[derive(Clone, Debug)]
pub struct Memory {
    /// The spans one after another, in the order of the map's table.
    bytes: [u8; 256],
    spans: usize,
    has_only_page_0: bool,
}

impl Default for Memory {
    fn default() -> Self {
        Self { bytes: [0; 256], spans: 0, has_only_page_0: false }
    }
}

impl Memory {
    /// For a way to the module that cannot select a page. It gives no limits, and no lanes of CMIS.
    pub fn of_page_0() -> Self {
        Self { has_only_page_0: true, ..Self::default() }
    }

    /// Reads all that is wanted, with a function that fills a buffer from a span.
    pub fn read<E>(mut fetch: impl FnMut(Span, &mut [u8]) -> Result<(), E>) -> Result<Self, E> {
        let mut memory = Self::default();
        while let Some(span) = memory.wanted() {
            fetch(span, memory.next_place())?;
            memory.spans = memory.spans.saturating_add(1);
        }
        Ok(memory)
    }

    /// The bytes to read next: at most 48, and never a latched flag. `None` once it has all.
    pub fn wanted(&self) -> Option<Span> {
        self.plan().nth(self.spans)
    }

    /// Takes the bytes that were [`wanted`](Self::wanted).
    pub fn store(&mut self, bytes: &[u8]) {
        self.next_place().iter_mut().zip(bytes).for_each(|(place, byte)| *place = *byte);
        self.spans = self.spans.saturating_add(1);
    }

    /// `None` if more is wanted, or the memory follows neither map.
    pub fn decode(&self) -> Option<Module> {
        let form = self.form().filter(|_| self.wanted().is_none())?;
        let decode = if form.is_cmis() { cmis::decode } else { sff_8636::decode };
        Some(decode(self, form).without_what_it_lacks())
    }

    fn form(&self) -> Option<Form> {
        let [identifier, ..] = self.bytes;
        Some(match identifier {
            0x0C | 0x0D => Form::QSFP_PLUS,
            0x11 => Form::QSFP28,
            0x18 => Form::QSFP_DD,
            0x19 => Form::OSFP,
            0x1E => Form::QSFP_CMIS,
            _ => return None,
        })
    }

    fn plan(&self) -> impl Iterator<Item = Span> + use<> {
        let [_, _, status, ..] = self.bytes;
        let (spans, is_flat) = match self.form() {
            Some(form) if form.is_cmis() => (cmis::SPANS, status & 0x80 != 0),
            Some(_) => (sff_8636::SPANS, status & 0x04 != 0),
            None => (&[][..], true),
        };
        let has_pages = !is_flat && !self.has_only_page_0;
        [START].into_iter().chain(spans.iter().copied().filter(move |it| it.page == 0 || has_pages))
    }

    fn next_place(&mut self) -> &mut [u8] {
        let length = |span: Span| usize::from(span.length);
        let start = self.plan().take(self.spans).map(length).fold(0, usize::saturating_add);
        let end = start.saturating_add(self.wanted().map_or(0, length));
        self.bytes.get_mut(start..end).unwrap_or_default()
    }

    /// Empty if those bytes were not read.
    pub(super) fn at(&self, page: u8, address: u8, length: usize) -> &[u8] {
        let mut rest = &self.bytes[..];
        for span in self.plan().take(self.spans) {
            let (own, later) = rest.split_at_checked(span.length.into()).unwrap_or_default();
            let offset = address.checked_sub(span.address).filter(|_| span.page == page);
            if let Some(bytes) = offset.and_then(|it| own.get(it.into()..)?.get(..length)) {
                return bytes;
            }
            rest = later;
        }
        &[]
    }

    pub(super) fn array<const N: usize>(&self, page: u8, address: u8) -> [u8; N] {
        self.at(page, address, N).try_into().unwrap_or([0; N])
    }

    pub(super) fn byte(&self, page: u8, address: u8) -> u8 {
        u8::from_be_bytes(self.array(page, address))
    }

    /// Both maps count in steps of 0.05 nm.
    pub(super) fn wavelength(&self, page: u8, address: u8) -> Option<u16> {
        Some(u16::from_be_bytes(self.array(page, address)).saturating_add(10) / 20)
    }
}

#[cfg(test)]
#[allow(clippy::arithmetic_side_effects)]
mod tests {
    use super::*;

    #[test]
    fn each_map_fits_and_leaves_the_latched_flags_alone() {
        let sff_flags = [(0, 3..=21)];
        let cmis_flags = [(0, 8..=11), (0x11, 134..=153)];
        for (spans, flags) in [(sff_8636::SPANS, &sff_flags[..]), (cmis::SPANS, &cmis_flags[..])] {
            assert!(spans.iter().map(|it| usize::from(it.length)).sum::<usize>() + 3 <= 256);
            for &it in spans {
                assert!(Span::new(it.page, it.address, it.length) == Some(it) && it.length <= 48);
                let mut addresses = it.address..=it.address + (it.length - 1);
                let is_flag =
                    |at| flags.iter().any(|flag| flag.0 == it.page && flag.1.contains(&at));
                assert!(!addresses.any(is_flag), "{it:?}");
            }
        }
    }
}
