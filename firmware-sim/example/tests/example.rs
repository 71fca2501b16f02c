use std::time::Duration;

use madcap_core::agent::Action;
use madcap_core::wire::PortNumber;
use madcap_example::Firmware;

const GUIDE: &str = include_str!("../../../docs/embedding.md");

#[test]
fn it_gives_its_name() {
    let mut mad = [0; 256];
    mad[..4].copy_from_slice(&[1, 0x81, 1, 1]); // a directed Get,
    mad[6..8].copy_from_slice(&[1, 1]); // at the end of its one hop,
    mad[17] = 0x10; // for NodeDescription,
    mad[32..36].fill(0xFF); // with permissive LIDs

    let action = Firmware::boot().on_mad(3, 0xFFFF, Duration::ZERO, &mut mad);

    assert_eq!(action, Action::Forward(PortNumber(3)));
    assert_eq!(&mad[64..74], b"my switch\0");
}

#[test]
fn the_guide_shows_the_code_that_is_compiled() {
    let blocks: Vec<_> =
        GUIDE.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(blocks[0], include_str!("../src/lib.rs"));
    assert!(include_str!("example.rs").contains(blocks[1]));
    let card = [
        include_str!("../../../tests/team-device/src/lib.rs"),
        include_str!("../../../tests/team-device/src/uplink.rs"),
        include_str!("../../../tests/team-device/src/bin/no_panic.rs"),
        include_str!("../../../tests/team-device/src/cables.rs"),
    ];
    assert_eq!(blocks[2..], card);
    let manifest = GUIDE.split("```toml\n").nth(1).and_then(|rest| rest.split("```").next());
    for table in manifest.unwrap().split("\n\n") {
        assert!(include_str!("../../../tests/team-device/Cargo.toml").contains(table));
    }
    let server = include_str!("../../../tests/team-device/examples/serve.rs");
    assert!(include_str!("../../../docs/own-device.md").contains(server));
}
