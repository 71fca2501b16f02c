//! `decode` on hex dumps, and on classes that we do not know.

use madcap_core::wire::{AttributeId, Class, Key, Lid, Mad, Method, PortInfo};
use madcap_tests::{Run, Scratch, items};
use zerocopy::IntoBytes;

const KEY: &str = "1122334455667788";

fn port_info() -> Mad {
    let mut mad = Mad::request(Class::SUBNET, Method::GET_RESPONSE, AttributeId::PORT_INFO, 3);
    let mut info = PortInfo::default();
    info.set_lid(Lid(0x6162));
    info.set_m_key(Key(0x1122_3344_5566_7788));
    mad.set_data(&info);
    mad.smp_mut().subnet.set_m_key(info.m_key());
    mad
}

fn decode(text: impl AsRef<[u8]>, args: &str) -> Run {
    let scratch = Scratch::default();
    scratch.write("dump", text);
    scratch.madcap(&format!("decode dump {args}"))
}

fn digits(bytes: &[u8], group: usize, between: &str) -> String {
    let word = |word: &[u8]| word.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    bytes.chunks(group).map(word).collect::<Vec<_>>().join(between)
}

fn rows(bytes: &[u8], row: impl Fn(usize, &[u8]) -> String) -> String {
    bytes.chunks(16).enumerate().map(|(index, bytes)| row(index * 16, bytes) + "\n").collect()
}

#[test]
fn every_usual_form_of_hex_gives_the_same_mads() {
    let two = port_info().as_bytes().repeat(2);
    let expected = decode(digits(&two, 256, "\n"), "--json").exits(0).json();
    assert_eq!(items(&expected["mads"]).len(), 2);
    assert_eq!(expected["mads"][1]["fields"]["LID"]["number"], 0x6162);
    for text in [
        digits(&two, 1, " ").to_uppercase(),
        digits(&two, 1, ":"),
        format!("0x{}", digits(&two, 1, ", 0x")),
        rows(&two, |_, row| digits(row, 4, " ")),
        rows(&two, |at, row| format!("{at:08x}: {}  abcd ef..........", digits(row, 2, " "))),
        rows(&two, |at, row| {
            format!("{:04x}   {}   ab cd ef........", at % 256, digits(row, 1, " "))
        }),
        rows(&two, |at, row| {
            format!(
                "{at:08x}  {}  {}  |....|\r",
                digits(&row[..8], 1, " "),
                digits(&row[8..], 1, " ")
            )
        }),
        format!(
            "\u{feff}send buf\n{0}\nrcv buf\n{0}",
            rows(&two[..256], |_, row| digits(row, 2, " "))
        ),
    ] {
        assert_eq!(decode(&text, "--json").exits(0).json(), expected, "{text}");
    }
}

#[test]
fn keys_are_hidden_unless_asked_for_even_among_unknown_bytes() {
    let mut unknown = port_info();
    unknown.header.set_attribute_id(AttributeId(0xFF77));
    unknown.clear_data();
    for mad in [port_info(), unknown] {
        let text = digits(mad.as_bytes(), 2, " ");
        decode(&text, "").exits(0).never(KEY).never("11 22 33");
        decode(&text, "--json").never(KEY);
        decode(&text, "--json --show-keys").shows(KEY);
    }
}

#[test]
fn an_unknown_class_shows_its_header_and_hides_its_bytes_until_asked() {
    let mut mad = Mad::request(Class(0x30), Method(0x44), AttributeId(0x0011), 7);
    mad.payload_mut()[..3].copy_from_slice(&[0xAA, 0xBB, 0xCC]);
    let text = digits(mad.as_bytes(), 1, " ");
    // Nothing says where such a class keeps its keys.
    decode(&text, "").exits(0).shows("class 0x30 method 0x44 attribute 0x0011").never("aa bb cc");
    decode(&text, "--json").never("aabbcc");
    decode(&text, "--show-keys").shows("aa bb cc");
    let listed = decode(&text, "--json").json()["mads"][0].take();
    assert_eq!([&listed["class"], &listed["method"], &listed["attribute"]], [0x30, 0x44, 0x11]);
    assert!(listed["fields"].is_null());
}

#[test]
fn a_dump_that_is_cut_or_has_a_hole_says_where() {
    let mad = port_info();
    let text = |size| {
        rows(&mad.as_bytes()[..size], |at, row| format!("{at:04x}: {}", digits(row, 2, " ")))
    };
    let cut = decode(text(96), "--json").exits(3).says("line 6 has 96 of its 256 bytes").json();
    let fields = &cut["mads"][0]["fields"];
    assert!(fields["LID"]["number"] == 0x6162 && fields["LMC"].is_null());
    decode(text(256).replace("0030:", "0040:"), "").exits(2).says("line 4");
    decode("no MAD here\n", "").exits(2).says("neither a pcap");
}

#[test]
fn no_damage_to_a_capture_makes_decode_or_a_replay_crash() {
    let scratch = Scratch::default();
    scratch.madcap("--sim fat-tree:2 scan --routes --cc --record run.pcap").exits(0);
    let whole = std::fs::read(scratch.path().join("run.pcap")).unwrap();
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..20 {
        let mut bytes = whole.clone();
        for _ in 0..100 {
            bytes[random.usize(24..whole.len())] = random.u8(..);
        }
        scratch.write("damaged.pcap", bytes);
        for command in ["decode damaged.pcap", "scan --routes --cc --from damaged.pcap"] {
            let run = scratch.madcap(command);
            assert!(matches!(run.status, Some(0 | 2 | 3)), "round {round}: {}", run.stderr);
        }
    }
}

#[test]
fn text_that_could_be_misread_is_split_or_refused() {
    let mad = port_info();
    let short = rows(&mad.as_bytes()[..80], |_, row| digits(row, 1, " "));
    let two = decode(format!("{short}\n{short}"), "--json").exits(3).never(KEY).json();
    assert_eq!(items(&two["mads"]).len(), 2);
    decode(format!("{short}*\n00 00\n"), "").exits(2).says("line 6").says("od -v");

    let headers = "f002000100480002 6400ffff0000000000000000 0000000000000000";
    let packet =
        format!("{headers}{}000000000000\n", digits(mad.as_bytes(), 256, "")).replace(' ', "");
    decode(packet.repeat(2), "").exits(0).shows("2 MADs").shows("LID 2 to LID 1");
    decode(&packet[..240], "").exits(3).says("92 of its 256 bytes");
}

#[test]
fn a_link_trap_names_its_switch_and_a_key_trap_keeps_its_key() {
    let trap = |number: u8, details: &[u8]| {
        let mut mad = Mad::request(Class::SUBNET, Method::TRAP, AttributeId::NOTICE, 0);
        let notice =
            [&[0x81, 0, 0, 2, u8::from(number == 0), number, 0, 9, 0, 0], details].concat();
        mad.payload_mut()[..notice.len()].copy_from_slice(&notice);
        decode(digits(mad.as_bytes(), 1, " "), "--json").exits(0)
    };
    assert_eq!(trap(128, &[0, 77]).json()["mads"][0]["fields"]["LIDADDR"]["number"], 77);
    trap(0, &0x1122_3344_5566_7788_u64.to_be_bytes().repeat(4)).shows("bad M_Key").never("5566");
}
