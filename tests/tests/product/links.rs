//! Rates and verdicts.

use madcap_tests::{Scratch, items};

use crate::net;

/// A host on port 1 of a switch with `ports` ports, and more hosts at the given ports and rates.
fn star(ports: u8, hosts: &[(u8, &str)], rest: &str) -> Scratch {
    let mut text = format!(
        "Hca 1 \"admin\"\n[1] \"switch\"[1] # 4xEDR\nSwitch {ports} \"switch\"\n[1] \"admin\"[1] # 4xEDR\n"
    );
    text.extend(hosts.iter().map(|(port, rate)| format!("[{port}] \"h{port}\"[1] # {rate}\n")));
    text.extend(
        hosts
            .iter()
            .map(|(port, rate)| format!("Hca 1 \"h{port}\"\n[1] \"switch\"[{port}] # {rate}\n")),
    );
    net(text, rest)
}

#[test]
fn a_link_enabled_for_2x_is_healthy_and_a_down_port_has_no_rate() {
    let rules = "
        [[ports]]\nnode = 'switch'\nport = 80\nenabled = '2xHDR'
        [[ports]]\nnode = 'h80'\nenabled = '2xHDR'
        [[ports]]\nnode = 'switch'\nport = 81\nstate = 'Down'";
    let fabric = star(81, &[(80, "4xHDR"), (81, "4xHDR")], rules);
    let links = fabric.sim("links 0,1 --json").exits(0).json();
    let split = &items(&links["links"])[1];
    assert_eq!(
        (&split["rate"]["read"], &split["verdict"]["read"]),
        (&"2x HDR".into(), &"configured".into())
    );
    fabric.sim("scan").exits(0).never("Worth a look");

    fabric.sim("query PortInfo 0,1 81").shows("LinkSpeedExtActive HDR");
    let down = fabric.sim("links 0,1 81 --json").exits(0).json();
    assert_eq!(down["unlinked_ports"][0]["rate"]["skipped"], "link_down");
    fabric.sim("links 0,1 81").shows("switch 81 - - Down").never("HDR");
}

#[test]
fn ports_above_127_work() {
    let rules = "[[multicast]]\nlid = 0xC000\nmembers = ['h*']\n[[ports]]\nnode = 'switch'\nport = 254\ncounters = { SymbolErrorCounter = 7 }";
    let fabric = star(254, &[(128, "4xNDR"), (254, "4xNDR")], rules);
    fabric.sim("links").exits(0).shows("switch 254 h254 1 4x NDR");
    fabric.sim("links 0,1,254").exits(0).shows("h254 1 switch 254");
    fabric.sim("counters --errors").exits(0).shows("switch 254 0 B 0 B SymbolErrorCounter 7");
    fabric.sim("routes").exits(0).shows("254 h254");
    fabric.sim("routes --multicast").exits(0).shows("0xc000 128, 254");
}

#[test]
fn xdr_is_800_and_an_undefined_speed_is_never_a_slower_one() {
    let fabric = star(8, &[(2, "4xXDR"), (3, "4xunknown(6)")], "");
    fabric
        .sim("links")
        .exits(0)
        .shows("h2 1 4x XDR 800 Active")
        .shows("h3 1 4x unknown(6) Active")
        .never("degraded");
    let links = fabric.sim("links h3 --json").json();
    assert_eq!(links["links"][0]["verdict"]["read"], "unknown");
    assert!(links["links"][0]["data_gbps"].is_null());
}

#[test]
fn on_a_switch_the_masks_of_port_0_count() {
    let rate_at_switch = |rules: &str| {
        let scan = star(8, &[(2, "4xXDR")], rules).sim("scan --json").exits(0).json();
        crate::named(&scan["nodes"], "switch")["ports"][2]["rate"]["read"].clone()
    };
    star(8, &[(2, "4xXDR")], "").sim("query PortInfo 0,1 2").shows("CapabilityMask none");
    assert_eq!(rate_at_switch(""), "4x XDR");
    assert_eq!(
        rate_at_switch("[[nodes]]\nnode = 'switch'\nwithhold = ['IsExtendedSpeeds2Supported']"),
        "4x NDR"
    );
    assert_eq!(
        rate_at_switch("[[nodes]]\nnode = 'switch'\nwithhold = ['IsExtendedSpeedsSupported']"),
        "4x QDR"
    );
}

#[test]
fn a_slower_peer_is_no_fault_but_a_slow_link_is() {
    let rules =
        "[[ports]]\nnode = 'switch'\nsupported = '4xNDR'\n[[ports]]\nnode = 'h3'\nrate = '4xEDR'";
    let links = star(8, &[(2, "4xEDR"), (3, "4xHDR")], rules).sim("links --json").exits(0).json();
    let verdicts: Vec<_> = items(&links["links"])
        .iter()
        .map(|it| format!("{} {}", it["verdict"]["read"], it["best_rate"]))
        .collect();
    assert_eq!(verdicts, [r#""full" "4x EDR""#, r#""full" "4x EDR""#, r#""degraded" "4x HDR""#]);
}

#[test]
fn fdr10_is_not_called_qdr_when_the_vendor_attribute_fails() {
    let fault = "[[faults]]\nnode = '*'\nattribute = 'MlnxExtPortInfo'\n";
    star(8, &[(2, "4xFDR10")], "").sim("links h2").exits(0).shows("4x FDR10 40");
    star(8, &[(2, "4xFDR10")], &format!("{fault}silent = true"))
        .sim("links h2")
        .exits(3)
        .never("QDR");
    star(8, &[(2, "4xQDR")], &format!("{fault}status = 0x0C"))
        .sim("links h2")
        .exits(0)
        .shows("4x QDR 32");
}

#[test]
fn two_adapters_back_to_back_are_a_fabric() {
    let pair = net("Hca 1 \"a\"\n[1] \"b\"[1]\nHca 1 \"b\"\n[1] \"a\"[1]\n", "");
    pair.sim("scan --routes").exits(0).shows("2 adapters").shows("read on 2 ports");
    pair.sim("links 2").exits(0).shows("b 1 a 1 4x SDR");
    pair.sim("routes").exits(0).shows("no switch");
}

#[test]
fn the_speeds_of_cn5000_have_names_and_are_judged() {
    let fabric = crate::tree(
        "fabric = 'omni-path'
         ports = [{ node = '*', supported = '4x100G' }, { node = 'host-2', rate = '4x50G' }, { node = 'host-3', supported = '4x25G' }]",
    );
    fabric.sim("scan -o new.json").exits(0).shows("70 at 4x 100G, 1 at 4x 50G, 1 at 4x 25G");
    // As a release without these names saved them.
    let old = fabric
        .read("new.json")
        .replace("4x 100G", "4x unknown(8)")
        .replace("4x 50G", "4x unknown(4)");
    fabric.write("old.json", old);
    for source in ["--sim scenario.toml", "--from new.json", "--from old.json"] {
        fabric
            .madcap(&format!("{source} links"))
            .shows("host-1 1 4x 100G 400 Active")
            .shows("host-2 1 4x 50G 200 Active excellent both ends allow 4x 100G")
            .never("unknown");
    }
    fabric.madcap("diff old.json new.json").exits(0);
}
