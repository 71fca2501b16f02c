//! `decode`: the MADs of a capture, field by field.

use std::cell::RefCell;
use std::io::{self, Write};
use std::iter;
use std::time::Duration;

use madcap_core::catalogue;
use madcap_core::wire::{Class, DirectedRoute, Header, Layout, Mad, Smp, omni_path};
use madcap_formats::capture::{Capture, Content, Envelope, Note, Record};
use madcap_model::SCHEMA;
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};
use zerocopy::FromBytes;

use super::fields::{ByName, Fields, of_layout};
use super::mad_fields::of_mad;
use super::out::{Out, Tone};

pub struct Decoded {
    /// It is read as it is shown.
    capture: RefCell<Capture>,
    show_keys: bool,
    /// How much of a reply arrived whole.
    intact_bytes: usize,
}

/// One MAD, ready to be printed.
struct Entry<'a> {
    record: &'a Record,
    envelope: Option<Envelope>,
    header: Header,
    route: Option<DirectedRoute>,
    /// `None` if the class or the attribute is not known.
    fields: Option<Fields>,
    mad: &'a [u8],
    show_keys: bool,
}

impl Decoded {
    pub fn new(mut capture: Capture, show_keys: bool) -> Self {
        let (show_keys, intact_bytes) = match capture.peek().map(|record| &record.content) {
            // Where keys were blanked, a zero is not what was sent.
            Some(Content::Note(Note::Opened(opening))) => (false, opening.port.intact_bytes.into()),
            _ => (show_keys, usize::MAX),
        };
        Self { capture: capture.into(), show_keys, intact_bytes }
    }

    pub fn show(&self, as_json: bool) -> io::Result<()> {
        let mut out = Out::new();
        if as_json { out.json(self) } else { self.text(&mut out) }?;
        out.flush()
    }

    /// Where and why the file ends early, if what has been shown does.
    pub fn cut(&self) -> Option<String> {
        self.capture.borrow().cut.clone()
    }

    fn records(&self) -> impl Iterator<Item = Record> {
        iter::from_fn(|| self.capture.borrow_mut().next())
    }

    fn entry<'a>(&self, record: &'a Record) -> Option<Entry<'a>> {
        let Content::Mad(envelope, whole) = &record.content else { return None };
        let (header, _) = Header::read_from_prefix(whole).ok()?;
        let intact = whole
            .get(..self.intact_bytes)
            .filter(|intact| header.method().is_response() && intact.len() < Mad::SIZE);
        let mad = intact.unwrap_or(whole);
        let is_directed = header.class() == Class::SUBNET_DIRECTED
            && header.base_version() == Header::BASE_VERSION;
        let smp = Smp::ref_from_prefix(whole).ok().filter(|_| is_directed);
        Some(Entry {
            record,
            envelope: *envelope,
            header,
            route: smp.map_or_else(
                || omni_path::Mad::from_bytes(whole).ok()?.route(),
                |(smp, _)| smp.route(),
            ),
            fields: of_mad(&header, mad, self.show_keys),
            mad,
            show_keys: self.show_keys,
        })
    }

    fn text(&self, out: &mut Out) -> io::Result<()> {
        let (mut origin, mut count) = (None, 0_u64);
        for record in self.records() {
            origin = origin.or(record.time);
            let Some(entry) = self.entry(&record) else { continue };
            count += 1;
            out.line(Tone::Heading, entry.title(origin.unwrap_or_default()))?;
            let (header, fields) = (entry.header_fields(), entry.fields.iter().flatten());
            let width =
                header.iter().chain(fields.clone()).map(|field| field.0.len()).max().unwrap_or(0);
            for (indent, (name, value)) in
                header.iter().map(|it| (2, it)).chain(fields.map(|it| (4, it)))
            {
                let text = value.as_ref().map_or("not in the capture", |value| &value.text);
                writeln!(out, "{:indent$}{name:width$}  {text}", "", width = width + 4 - indent)?;
            }
            let digits = entry.unknown_bytes().unwrap_or_default();
            for (row, offset) in digits.chunks(16).zip((size_of::<Header>()..).step_by(16)) {
                writeln!(out, "    byte {offset:<4} {}", row.join(" "))?;
            }
            writeln!(out)?;
        }
        write!(out, "{count} {}", if count == 1 { "MAD" } else { "MADs" })?;
        match self.capture.borrow().passed_over {
            0 => writeln!(out),
            1 => writeln!(out, "; passed over 1 other packet"),
            others => writeln!(out, "; passed over {others} other packets"),
        }
    }
}

/// Whether the file is whole is known only after its MADs, so those come first.
impl Serialize for Decoded {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Mads<'a>(&'a Decoded);
        impl Serialize for Mads<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let mut list = serializer.serialize_seq(None)?;
                for record in self.0.records() {
                    if let Some(entry) = self.0.entry(&record) {
                        list.serialize_element(&entry.json())?;
                    }
                }
                list.end()
            }
        }
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("schema", &SCHEMA)?;
        map.serialize_entry("mads", &Mads(self))?;
        let capture = self.capture.borrow();
        map.serialize_entry("complete", &capture.cut.is_none())?;
        map.serialize_entry("cut", &capture.cut)?;
        map.serialize_entry("passed_over", &capture.passed_over)?;
        map.end()
    }
}

impl Entry<'_> {
    fn title(&self, origin: Duration) -> String {
        let header = &self.header;
        let class = header
            .class()
            .name()
            .map_or_else(|| format!("class {:#04x}", header.class().0), Into::into);
        let method = header
            .method()
            .name()
            .map_or_else(|| format!("method {:#04x}", header.method().0), Into::into);
        let attribute = catalogue::of_header(header)
            .map_or_else(|| format!("attribute {}", header.attribute_id()), |it| it.name.into());
        let time = self
            .record
            .time
            .map(|time| format!("{:.6} s", time.saturating_sub(origin).as_secs_f64()));
        let way = match (self.route, self.envelope) {
            (Some(route), _) => Some(format!("route {route}")),
            (None, Some(it)) => {
                Some(format!("LID {} to LID {}", it.source.lid, it.destination.lid))
            }
            (None, None) => None,
        };
        let status =
            Some(header.status()).filter(|status| status.0 != 0 && header.method().is_response());
        let parts = [
            Some(format!("#{}", self.record.number)),
            time,
            Some(format!("{class} {method} {attribute}")),
            way,
            status.map(|status| format!("status {status}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("  ")
    }

    fn header_fields(&self) -> Fields {
        let mut fields = of_layout(Header::FIELDS, self.mad, false);
        fields.retain(|(name, _)| {
            self.header.class() == Class::SUBNET_DIRECTED || !name.starts_with("Hop")
        });
        fields
    }

    /// Two digits for each byte after the header, or `xx` for a byte of a key.
    fn unknown_bytes(&self) -> Option<Vec<String>> {
        let places = Vec::from_iter(catalogue::key_ranges(self.mad));
        let is_hidden =
            |offset| !self.show_keys && places.iter().any(|place| place.contains(&offset));
        let digits =
            |(offset, byte)| if is_hidden(offset) { "xx".into() } else { format!("{byte:02x}") };
        let bytes = self.mad.iter().enumerate().skip(size_of::<Header>());
        self.fields.is_none().then(|| bytes.map(digits).collect())
    }

    fn json(self) -> impl Serialize {
        #[derive(Serialize)]
        struct Form {
            number: usize,
            time: Option<f64>,
            source_lid: Option<u16>,
            destination_lid: Option<u16>,
            route: Option<String>,
            class: u8,
            method: u8,
            attribute: u16,
            attribute_name: Option<&'static str>,
            modifier: u32,
            status: u16,
            header: ByName,
            bytes: Option<String>,
            fields: Option<ByName>,
        }
        Form {
            number: self.record.number,
            time: self.record.time.map(|time| time.as_secs_f64()),
            source_lid: self.envelope.map(|it| it.source.lid.0),
            destination_lid: self.envelope.map(|it| it.destination.lid.0),
            route: self.route.map(|route| route.to_string()),
            class: self.header.class().0,
            method: self.header.method().0,
            attribute: self.header.attribute_id().0,
            attribute_name: catalogue::of_header(&self.header).map(|entry| entry.name),
            modifier: self.header.modifier(),
            status: self.header.status().0,
            header: ByName(self.header_fields()),
            bytes: self.unknown_bytes().map(|digits| digits.concat()),
            fields: self.fields.map(ByName),
        }
    }
}
