//! The meaning of one line of a topology file.
//!
//! Files arrive pasted from terminals and mail, so spacing and letter case are free, and a line
//! that does not begin like part of a record is passed over.

use bstr::ByteSlice;
use madcap_core::policy::Rate;
use madcap_core::wire::{Guid, Lid, NodeType, PortNumber};
use winnow::ascii::{Caseless, alpha1, digit1, hex_uint};
use winnow::combinator::{alt, delimited, opt, preceded, repeat, terminated};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::{one_of, take_till};

type Parsed<T> = Result<T, EmptyError>;

/// Starts the comment that keeps a description's exact bytes.
pub const EXACT_DESCRIPTION: &str = "# description bytes:";

pub enum Line<'a> {
    Setting(Setting, u64),
    /// The GUID of the next node, and of a switch's port 0.
    NodeGuid(NodeType, Guid, Option<Guid>),
    ExactDescription(Vec<u8>),
    Node(NodeLine<'a>),
    Port(PortLine<'a>),
    Other,
}

#[derive(Clone, Copy)]
pub enum Setting {
    VendorId,
    DeviceId,
    SystemGuid,
    Mask(Mask),
}

/// The fields of ibsim's enabled masks, for a whole file or for one port.
#[derive(Clone, Copy)]
pub enum Mask {
    Width,
    Speed,
    ExtendedSpeed,
}

pub struct NodeLine<'a> {
    pub node_type: NodeType,
    pub port_count: u8,
    pub id: &'a [u8],
    pub description: Option<&'a [u8]>,
    pub enhanced_port0: Option<bool>,
    pub lid: Option<(Lid, u8)>,
}

pub struct PortLine<'a> {
    pub number: PortNumber,
    pub label: Option<&'a [u8]>,
    pub guid: Option<Guid>,
    pub lid: Option<(Lid, u8)>,
    pub peer_id: &'a [u8],
    pub peer_port: PortNumber,
    pub rate: Option<Rate>,
    pub masks: Vec<(Mask, u64)>,
}

pub fn parse(mut line: &[u8]) -> Result<Line<'_>, String> {
    let input = &mut line;
    // A mail client quotes with `>`.
    let _: Parsed<()> = repeat(0.., alt((blank, b">".void()))).parse_next(input);
    if let Some(digits) = input.strip_prefix(EXACT_DESCRIPTION.as_bytes()) {
        let bytes = hex::decode(digits.trim_ascii());
        return bytes.map(Line::ExactDescription).map_err(|_| "bad description bytes".into());
    }
    if (b"[", digit1, b"]", blanks, one_of(*b"\"([")).parse_peek(input).is_ok() {
        return port_line(input).map(Line::Port).map_err(|_: EmptyError| {
            r#"a port line must look like [3] "peer"[5], with ports from 1 to 254"#.into()
        });
    }
    if input.starts_with(b"@[") {
        return Err("ibsim's port aliases are not supported; name the peer directly".into());
    }
    let Ok(word) = terminated(alpha1, blanks).parse_next(input) else { return Ok(Line::Other) };
    let word = word.to_ascii_lowercase();
    let node_type = match &word[..] {
        b"switch" | b"switchguid" | b"switchguids" => Some(NodeType::SWITCH),
        b"ca" | b"hca" | b"caguid" | b"caguids" | b"hcaguids" => Some(NodeType::ADAPTER),
        b"rt" | b"rtguid" | b"rtguids" => Some(NodeType::ROUTER),
        _ => None,
    };
    match (&word[..], node_type, input.first()) {
        (b"include", _, Some(b'"')) | (b"module", _, Some(b'=')) => unsupported(&word),
        (b"do", ..) if input.contains(&b'"') => unsupported(&word),
        (_, Some(_), Some(b'+')) => Err("relative GUIDs are not supported; give each whole".into()),
        (_, _, Some(b'=')) => assignment(&word, node_type, &input[1..]),
        (_, Some(node_type), _) if (digit1, blanks, b"\"").parse_peek(input).is_ok() => {
            node_line(node_type, input).map(Line::Node).map_err(|_| {
                r#"a node line must look like Switch 36 "name", with 1 to 254 ports"#.into()
            })
        }
        _ => Ok(Line::Other),
    }
}

fn unsupported(directive: &[u8]) -> Result<Line<'static>, String> {
    Err(format!("ibsim's `{}` directive is not supported", directive.as_bstr()))
}

fn assignment(
    name: &[u8],
    node_type: Option<NodeType>,
    mut text: &[u8],
) -> Result<Line<'static>, String> {
    let (setting, limit) = match name {
        b"vendid" => (Some(Setting::VendorId), 0xFF_FFFF),
        b"devid" => (Some(Setting::DeviceId), 0xFFFF),
        b"sysimgguid" => (Some(Setting::SystemGuid), u64::MAX),
        b"width" => (Some(Setting::Mask(Mask::Width)), 31),
        b"speed" => (Some(Setting::Mask(Mask::Speed)), 7),
        b"extspeed" => (Some(Setting::Mask(Mask::ExtendedSpeed)), 15),
        _ if node_type.is_some() => (None, u64::MAX),
        _ => return Ok(Line::Other),
    };
    let parsed = (preceded(blanks, number), opt(port_guid), blanks).parse_next(&mut text);
    match (parsed, setting, node_type) {
        (Ok((value, ..)), ..) if value > limit => {
            Err(format!("{} is {value:#x}, above its maximum of {limit:#x}", name.as_bstr()))
        }
        (Ok(_), ..) if !matches!(text.first(), None | Some(b'#')) => {
            Err(format!("{} has {:?} after its number", name.as_bstr(), text.as_bstr()))
        }
        (Ok((value, ..)), Some(setting), _) => Ok(Line::Setting(setting, value)),
        (Ok((value, port, ())), _, Some(node_type)) => {
            Ok(Line::NodeGuid(node_type, Guid(value), port))
        }
        _ => Err(format!("{} needs a number, such as 0x2c9", name.as_bstr())),
    }
}

fn node_line<'a>(node_type: NodeType, input: &mut &'a [u8]) -> Parsed<NodeLine<'a>> {
    let (port_count, id) = (port_number, quoted).parse_next(input)?;
    let comment = input.split_once_str("#").map_or(&[][..], |(_, comment)| comment);
    let (description, facts) = match split_at_quotes(comment) {
        Some([_, description, facts]) => (Some(description), facts),
        None if comment.contains(&b'"') => return Err(EmptyError),
        // Old files have no quotes here.
        None => {
            let starts = [" enhanced port ", " base port ", " lid "].map(|text| comment.find(text));
            let (name, facts) =
                comment.split_at(starts.into_iter().flatten().min().unwrap_or(comment.len()));
            (Some(name.trim_ascii()).filter(|name| !name.is_empty()), facts)
        }
    };
    let says = |word: &str| words(facts).any(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    Ok(NodeLine {
        node_type,
        port_count: port_count.0,
        id,
        description,
        enhanced_port0: (says("enhanced") || says("base")).then(|| says("enhanced")),
        lid: lid(facts),
    })
}

fn port_line<'a>(input: &mut &'a [u8]) -> Parsed<PortLine<'a>> {
    let (number, label, guid, peer_id) =
        (bracketed_port, opt(port_label), opt(port_guid), quoted).parse_next(input)?;
    blanks(input)?;
    let peer_port = if input.starts_with(b"[") { bracketed_port(input)? } else { PortNumber(1) };
    let [before, _, after] = split_at_quotes(input).unwrap_or([input, b"", input]);
    let option = |word: &[u8]| {
        let (name, mut value) = word.split_once_str("=")?;
        let mask = match name {
            b"w" | b"W" => Mask::Width,
            b"s" | b"S" => Mask::Speed,
            b"e" | b"E" => Mask::ExtendedSpeed,
            _ => return None,
        };
        Some((mask, self::number(&mut value).ok()?))
    };
    Ok(PortLine {
        number,
        label,
        guid,
        lid: lid(before),
        peer_id,
        peer_port,
        rate: words(after).find_map(|word| word.to_str().ok()?.parse().ok()),
        masks: words(before).chain(words(after)).filter_map(option).collect(),
    })
}

/// The text before the first quote, up to the last quote, and after it. A description is not
/// escaped, so it may hold quotes itself.
fn split_at_quotes(text: &[u8]) -> Option<[&[u8]; 3]> {
    let (before, rest) = text.split_once_str("\"")?;
    let (inside, after) = rest.rsplit_once_str("\"")?;
    Some([before, inside, after])
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.fields_with(|c| c.is_whitespace() || c == '#')
}

/// The LID and LMC in `lid 5 lmc 0`. Files saved before a subnet manager ran have 0 or 65535.
fn lid(text: &[u8]) -> Option<(Lid, u8)> {
    let value_of = |name: &str| {
        let mut words = words(text).skip_while(|word| !word.eq_ignore_ascii_case(name.as_bytes()));
        number(&mut words.nth(1)?).ok()
    };
    let lid = Lid(value_of("lid")?.try_into().ok()?);
    let lmc = value_of("lmc").unwrap_or(0);
    (lid.is_unicast() && lmc <= 7).then_some((lid, lmc as u8))
}

fn blank(input: &mut &[u8]) -> Parsed<()> {
    alt((one_of(*b" \t\r").void(), "\u{a0}".void())).parse_next(input)
}

fn blanks(input: &mut &[u8]) -> Parsed<()> {
    repeat(0.., blank).parse_next(input)
}

fn number(input: &mut &[u8]) -> Parsed<u64> {
    if opt(Caseless("0x")).parse_next(input)?.is_some() {
        hex_uint(input)
    } else {
        digit1.parse_to().parse_next(input)
    }
}

fn port_number(input: &mut &[u8]) -> Parsed<PortNumber> {
    digit1.parse_to().verify(|port| (1..=254).contains(port)).map(PortNumber).parse_next(input)
}

/// `[3]`, and the `[ext 7]` that chassis grouping adds.
fn bracketed_port(input: &mut &[u8]) -> Parsed<PortNumber> {
    let chassis_port = (Caseless("[ext"), blanks, digit1, b"]");
    delimited(b"[", port_number, (b"]", opt(chassis_port))).parse_next(input)
}

/// ibdiagnet writes one after the port's number, as in `(1/3/2)`. A GUID may follow, or stand alone.
fn port_label<'a>(input: &mut &'a [u8]) -> Parsed<&'a [u8]> {
    let label: &[u8] = delimited(b"(", take_till(1.., *b")\""), b")").parse_next(input)?;
    let is_label = input.starts_with(b"(")
        || label.contains(&b'/')
        || label.starts_with(b"sw")
        || label.starts_with(b"FNM");
    if is_label { Ok(label) } else { Err(EmptyError) }
}

fn port_guid(input: &mut &[u8]) -> Parsed<Guid> {
    delimited((blanks, b"(", opt(Caseless("0x"))), hex_uint, b")").map(Guid).parse_next(input)
}

fn quoted<'a>(input: &mut &'a [u8]) -> Parsed<&'a [u8]> {
    delimited((blanks, b"\""), take_till(1.., b'"'), b"\"").parse_next(input)
}
