//! The text of `lspci -vvv`. The registers that madcap reads are put together again from it, so that
//! the same code judges it as any other source.

use madcap_core::pci::{CorrectableErrors, UncorrectableErrors};

const POWER: usize = 0x40;
const EXPRESS: usize = 0x50;
const PCI_X: usize = 0xA0;
const AER: usize = 0x100;
const SR_IOV: usize = 0x180;

/// Stands for an id or a class that the text lacks, as it does without `-nn`.
pub const NOT_GIVEN: u16 = u16::MAX;

/// Each port type's code, and how its name starts.
const PORT_TYPES: [(u32, &str); 9] = [
    (0, "Endpoint"),
    (1, "Legacy Endpoint"),
    (4, "Root Port"),
    (5, "Upstream Port"),
    (6, "Downstream Port"),
    (7, "PCI-Express to PCI"),
    (8, "PCI/PCI-X to PCI-Express"),
    (9, "Root Complex Integrated"),
    (10, "Root Complex Event"),
];
const SPEEDS: [&str; 7] = ["unknown", "2.5GT/s", "5GT/s", "8GT/s", "16GT/s", "32GT/s", "64GT/s"];

/// The words from some label on, with one space between each two.
#[derive(Clone, Copy)]
struct Text<'a>(&'a str);

impl<'a> Text<'a> {
    fn from(self, label: &str) -> Option<Self> {
        self.0.split_once(label).map(|it| Self(it.1))
    }

    /// A register's text runs up to the next one's label.
    fn register(self, label: &str) -> Option<Self> {
        let rest = self.from(&format!("\n{label}:"))?.0;
        let is_label = |line: &str| {
            line.split(' ')
                .next()
                .is_some_and(|it| it.ends_with(':') && !it.starts_with("AtomicOps"))
        };
        let end = rest.match_indices('\n').map(|it| it.0).find(|&at| is_label(&rest[at + 1..]));
        Some(Self(&rest[..end.unwrap_or(rest.len())]))
    }

    fn capability(self, name: &str) -> Option<Self> {
        let mut all =
            self.0.split("\nCapabilities: [").skip(1).filter_map(|it| it.split_once("] "));
        all.find_map(|it| it.1.strip_prefix(name)).map(Self)
    }

    fn word(self, before: &str) -> Option<&'a str> {
        self.from(before)?.0.split([' ', ',', ';', ')', '\n']).next()
    }

    fn number(self, before: &str) -> Option<u32> {
        self.word(before)?.parse().ok()
    }

    /// The bits whose flags are shown with a `+`.
    fn flags(self, bits: &[(&str, u32)]) -> u32 {
        let is_set = |name: &str| {
            self.0.split([' ', ',', '\n']).any(|it| it.strip_suffix('+') == Some(name))
        };
        bits.iter().filter(|it| is_set(it.0)).map(|it| 1 << it.1).sum()
    }

    /// A payload's size, as its code.
    fn size(self, before: &str) -> Option<u32> {
        Some(self.number(before)?.checked_ilog2()?.checked_sub(7)? & 7)
    }

    fn link(self) -> Option<u32> {
        let speed = self.word("Speed ")?;
        Some(
            SPEEDS.iter().position(|it| *it == speed).unwrap_or(0) as u32
                | (self.number("Width x")? & 0x3F) << 4,
        )
    }
}

struct Space(Vec<u8>);

impl Space {
    fn put(&mut self, offset: usize, value: u32) {
        self.0[offset..]
            .iter_mut()
            .zip(value.to_le_bytes())
            .for_each(|(place, byte)| *place |= byte);
    }

    /// Puts a capability at the head of the standard list.
    fn list(&mut self, offset: usize, id: u8) {
        (self.0[offset], self.0[offset + 1], self.0[0x34]) = (id, self.0[0x34], offset as u8);
    }
}

/// The first `[xxxx]` or `[xxxx:xxxx]` of a function's name that has `count` numbers. With `-n`, the name
/// is just `xxxx: xxxx:xxxx`.
fn ids(name: &str, count: usize) -> Option<Vec<u16>> {
    let numbers = |inside: &str| -> Option<Vec<u16>> {
        inside
            .split(':')
            .map(|it| u16::from_str_radix(it, 16).ok().filter(|_| it.len() == 4))
            .collect()
    };
    let bare = name.split(' ').take(2).filter_map(|it| numbers(it.trim_end_matches(':')));
    name.split('[')
        .skip(1)
        .filter_map(|it| numbers(it.split_once(']')?.0))
        .chain(bare)
        .find(|it| it.len() == count)
}

/// The configuration space that `lines` describe, as far as they do, and whether they are whole.
/// `None` if they are not those of `-vv`.
pub fn space(name: &str, lines: &str) -> Option<(Vec<u8>, bool)> {
    let text = Text(lines);
    let (status, mut space) = (text.register("Status")?, Space(vec![0; 4096]));
    let both = ids(name, 2).unwrap_or(vec![NOT_GIVEN; 2]);
    space.put(0x00, u32::from(both[0]) | u32::from(both[1]) << 16);
    space.put(0x06, status.flags(&[("Cap", 4), ("66MHz", 5)]));
    // The class stands before the first colon. A product's name can have digits in brackets too.
    let class = name.split_once(": ").and_then(|it| ids(it.0, 1));
    space.put(0x0A, class.map_or(NOT_GIVEN, |it| it[0]).into());
    let secondary =
        text.register("Bus").and_then(|it| u8::from_str_radix(it.word("secondary=")?, 16).ok());
    if let Some(bus) = secondary {
        (space.0[0x0E], space.0[0x19]) = (1, bus);
    }
    let is_listed = lines.contains("\nCapabilities: [");
    if !is_listed {
        return Some((
            space.0[..64].into(),
            lines.contains("Capabilities: <") || status.flags(&[("Cap", 0)]) == 0,
        ));
    }
    space.list(POWER, 0x01);
    space.put(
        POWER + 4,
        text.capability("Power Management")
            .and_then(|it| it.register("Status")?.number(" D"))
            .unwrap_or(0)
            & 3,
    );
    if let Some(capability) = text.capability("PCI-X ") {
        pci_x(&mut space, capability);
    }
    if text.capability("Express ").is_some_and(|it| express(&mut space, it).is_none()) {
        return Some((space.0[..64].into(), false));
    }
    let has_extended =
        lines.split("\nCapabilities: [").skip(1).any(|it| it.get(3..5) == Some(" v"));
    extended(&mut space, text);
    space.0.truncate(if has_extended { 4096 } else { 256 });
    Some((space.0, true))
}

fn express(space: &mut Space, text: Text<'_>) -> Option<()> {
    let (version, kind) = (text.number("(v")?, text.from(") ")?);
    let port_type = PORT_TYPES.iter().find(|it| kind.0.starts_with(it.1))?.0;
    space.list(EXPRESS, 0x10);
    space.put(
        EXPRESS + 0x02,
        version & 0xF | port_type << 4 | u32::from(kind.0.contains("(Slot+)")) << 8,
    );
    space.put(EXPRESS + 0x04, text.register("DevCap")?.size("MaxPayload ")?);
    let control = text.register("DevCtl")?;
    space.put(
        EXPRESS + 0x08,
        control.size("MaxPayload ")? << 5 | control.size("MaxReadReq ")? << 12,
    );
    if port_type < 9 {
        let (able, control, status) =
            (text.register("LnkCap")?, text.register("LnkCtl")?, text.register("LnkSta")?);
        let aspm = control.from("ASPM ")?.0.split(';').next()?;
        space.put(EXPRESS + 0x0C, able.link()? | able.flags(&[("LLActRep", 20)]));
        space.put(
            EXPRESS + 0x10,
            u32::from(aspm.contains("L0s"))
                | u32::from(aspm.contains("L1")) << 1
                | control.flags(&[("AutWidDis", 9)]),
        );
        space
            .put(EXPRESS + 0x12, status.link()? | status.flags(&[("Train", 11), ("DLActive", 13)]));
    }
    if version >= 2 {
        let atomics = [("Routing", 6), ("32bit", 7), ("64bit", 8), ("128bitCAS", 9)];
        space.put(EXPRESS + 0x24, text.register("DevCap2")?.flags(&atomics));
        space.put(
            EXPRESS + 0x28,
            text.register("DevCtl2")?.flags(&[("ReqEn", 6), ("EgressBlck", 7)]),
        );
        let target = text.register("LnkCtl2").and_then(|it| it.word("Target Link Speed: "));
        space.put(
            EXPRESS + 0x30,
            SPEEDS.iter().position(|it| Some(*it) == target).unwrap_or(0) as u32,
        );
    }
    Some(())
}

fn pci_x(space: &mut Space, text: Text<'_>) {
    space.list(PCI_X, 0x07);
    let own = text
        .register("Status")
        .map_or(0, |it| it.flags(&[("64bit", 16), ("133MHz", 17), ("266MHz", 30), ("533MHz", 31)]));
    space.put(PCI_X + 4, own);
    if let Some(secondary) = text.register("Secondary Status") {
        let clock = ["conv", "66MHz", "100MHz", "133MHz"]
            .iter()
            .position(|it| Some(*it) == secondary.word("Freq="));
        space.put(
            PCI_X + 2,
            secondary.flags(&[("64bit", 0), ("133MHz", 1)]) | (clock.unwrap_or(4) as u32) << 6,
        );
    }
}

fn extended(space: &mut Space, text: Text<'_>) {
    const VENDORS_OWN: u32 = 0x0B;
    let errors = text
        .capability("Advanced Error")
        .and_then(|it| Some([it.register("UESta")?, it.register("CESta")?]));
    space.put(
        AER,
        if errors.is_some() { 0x01 } else { VENDORS_OWN } | 1 << 16 | (SR_IOV as u32) << 20,
    );
    for bit in 0..32 {
        let names =
            [UncorrectableErrors(1 << bit).to_string(), CorrectableErrors(1 << bit).to_string()];
        for ((register, name), offset) in errors.into_iter().flatten().zip(&names).zip([0x04, 0x10])
        {
            space.put(AER + offset, register.flags(&[(name, bit)]));
        }
    }
    // Older versions call AdvNonFatalErr this.
    space.put(AER + 0x10, errors.map_or(0, |it| it[1].flags(&[("NonFatalErr", 13)])));
    let functions = text.capability("Single Root I/O");
    space.put(SR_IOV, if functions.is_some() { 0x10 } else { VENDORS_OWN } | 1 << 16);
    if let Some(functions) = functions {
        space.put(
            SR_IOV + 0x08,
            functions.register("IOVCtl").map_or(0, |it| it.flags(&[("Enable", 0)])),
        );
        for (offset, before) in
            [(0x10, "Number of VFs: "), (0x14, "VF offset: "), (0x16, "stride: ")]
        {
            space.put(SR_IOV + offset, functions.number(before).unwrap_or(0) & 0xFFFF);
        }
    }
}
