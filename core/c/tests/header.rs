//! Makes `include/madcap.h`, and fails if the committed one differs. `UPDATE_EXPECT=1` writes it.

use std::fmt::Write;

use cbindgen::{Builder, Config, DocumentationStyle, Language, Style};
use madcap_core::wire::*;

const RULES: &str = "/*
 * madcap's agents, field access and PCIe verdicts. A test generates this file: do not edit it.
 *
 * The library allocates nothing, keeps no pointer after a call, and has no state of its own.
 * A pointer may be NULL only where its comment says so. Use one madcap_agents from one thread at a
 * time, and never from inside one of your callbacks.
 */";

fn identifier(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

fn fields<L: Layout>(out: &mut String, start: usize) {
    let name = identifier(L::NAME);
    writeln!(out, "\n#define MADCAP_SIZE_{name} {}", size_of::<L>()).unwrap();
    for field in L::FIELDS {
        let (first, width) = (8 * start + field.bit_offset(), field.bit_width());
        writeln!(
            out,
            "#define MADCAP_{name}_{} MADCAP_FIELD({first}, {width})",
            identifier(field.name())
        )
        .unwrap();
    }
}

fn constants() -> String {
    let mut out = "\n/* For fields of your own attributes too. */
#define MADCAP_FIELD(first_bit, width) ((madcap_field)(first_bit) << 16 | (width))

/* The fields of the two headers count from the start of the MAD, and those of a trap from the start of
 * its Notice. */\n".to_owned();
    macro_rules! add {
        ($start:expr => $($layout:ty),*) => { $(fields::<$layout>(&mut out, $start);)* };
    }
    add!(0 => Header);
    add!(size_of::<Header>() => SmpHeader);
    add!(0 => NodeInfo, SwitchInfo, PortInfo, PortInfoExtended, VendorPortInfo, ClassPortInfo, Notice);
    add!(10 => LinkStateTrap, PortErrorTrap, LocalChangeTrap, SystemGuidTrap, BadKeyTrap, BadPacketKeyTrap, SwitchPKeyTrap);
    add!(0 => PortCounters, PortCountersExtended, CongestionInfo, CongestionKeyInfo, SwitchCongestionSetting);
    add!(0 => PortCongestion, AdapterCongestionSetting, ControlTableBlock, SwitchCongestionLog, AdapterCongestionLog);
    writeln!(out, "\n#define MADCAP_COUNTERS {}", Counter::INFINIBAND.len()).unwrap();
    for &counter in Counter::INFINIBAND {
        writeln!(out, "#define MADCAP_COUNTER_{} {}", identifier(counter.name()), counter as u8)
            .unwrap();
    }
    out
}

#[test]
fn the_header_is_that_of_the_library() {
    let mut config = Config::default();
    (config.language, config.style) = (Language::C, Style::Both);
    (config.cpp_compat, config.usize_is_size_t, config.no_includes) = (true, true, true);
    config.documentation_style = DocumentationStyle::C99;
    config.sys_includes = ["stdbool.h", "stddef.h", "stdint.h"].map(String::from).into();
    config.header = Some(format!("{RULES}\n#ifndef MADCAP_H\n#define MADCAP_H"));
    config.trailer = Some(constants() + "\n#endif");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/lib.rs");
    let mut header = Vec::new();
    Builder::new().with_config(config).with_src(source).generate().unwrap().write(&mut header);
    expect_test::expect_file!["../include/madcap.h"].assert_eq(&String::from_utf8(header).unwrap());
}
