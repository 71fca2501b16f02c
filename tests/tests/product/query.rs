//! `query`.

use madcap_tests::{Scratch, items, madcap};

#[test]
fn every_attribute_can_be_queried() {
    let expected = [
        ("NodeDescription leaf-edr", "NodeString leaf-edr"),
        ("node-info gateway", "NodeType router"),
        ("switchinfo spine-1", "MulticastFDBTop 0xc03f"),
        ("port_info gpu01", "LinkSpeedExtActive2 XDR"),
        ("PortInfoExtended node01", "FECModeActive RS(544,514)"),
        ("MlnxExtPortInfo old02", "LinkSpeedActive FDR10"),
        ("GUIDInfo node01", "GUID 0 0x0200000300000061"),
        ("pkeys node01", "0: 0xffff (full)"),
        ("P_KeyTable leaf-edr 3", "leaf-edr 3 0: 0xffff (full)"),
        ("sl2vl leaf-edr 3", "leaf-edr 3 0-36 0 0"),
        ("vlarb leaf-edr 3", "Entry 0 VL0 weight 64"),
        ("SMInfo admin", "SMState master"),
        ("lft leaf-hdr", "LID 1 port 1"),
        ("mft leaf-xdr", "LID 0xc021 ports 1-4"),
        ("ClassPortInfo old03", "CapabilityMask none"),
        ("PortCounters leaf-hdr 3", "LinkDownedCounter 3"),
        ("PortCountersExtended gpu01", "QP1Dropped 0"),
        ("0x11 0", "DeviceID 0x101b"),
    ];
    for (args, line) in expected {
        madcap(&format!("--sim demo query {args}")).exits(0).shows(line);
    }
}

#[test]
fn what_a_gate_rules_out_is_not_sent() {
    let skipped = [
        ("SwitchInfo", "node01", "only switches have it"),
        ("PortInfoExtended", "old01", "does not advertise it"),
        ("MlnxExtPortInfo", "gpu01", "not known to have the vendor attribute"),
        ("SLtoVLMappingTable", "old03", "does not advertise it"),
        ("VLArbitrationTable", "leaf-fdr 0", "a base port 0 has none"),
        ("SMInfo", "node01", "no subnet manager runs on the port"),
        ("Notice", "node01", "does not advertise it"),
        ("MulticastForwardingTable", "spine-2", "the table is empty"),
        ("PortCountersExtended", "old03", "does not advertise it"),
        ("PortCounters", "leaf-fdr 0", "a base port 0 has none"),
    ];
    for (attribute, target, reason) in skipped {
        let run = madcap(&format!("--sim demo --trace query {attribute} {target}"))
            .exits(0)
            .shows(reason);
        assert!(run.sent_for(attribute).is_empty(), "{attribute}");
    }
}

#[test]
fn fields_that_are_not_advertised_are_not_shown_as_zero() {
    madcap("--sim demo query PortCounters old03").shows("PortXmitWait skipped");
    let answer = madcap("--sim demo query PortCountersExtended leaf-fdr 1 --json").json();
    let fields = &answer["answers"][0]["fields"]["read"];
    assert_eq!(
        (&fields["PortXmitData"]["number"], fields.get("PortUnicastXmitPkts")),
        (&0.into(), None)
    );
}

#[test]
fn without_a_target_the_whole_fabric_is_asked() {
    let answers = madcap("--sim demo query SwitchInfo --json").exits(0).json();
    let read =
        items(&answers["answers"]).iter().filter(|answer| answer["fields"]["read"].is_object());
    assert_eq!((items(&answers["answers"]).len(), read.count()), (24, 6));
}

#[test]
fn an_unknown_attribute_is_sent_as_asked() {
    let run = madcap("--sim demo --trace query 0xff55 0,1 --modifier 7")
        .exits(0)
        .shows("does not support it");
    assert_eq!(run.sent_for("0xff55")[0].modifier, 7);
    madcap("--sim demo query Bogus").exits(2).says("PortCountersExtended");
}

#[test]
fn a_snapshot_answers_what_it_holds() {
    let scratch = Scratch::default();
    scratch.madcap("--sim demo scan -o saved.json").exits(0);
    for args in
        ["NodeInfo 0,1", "NodeDescription", "SwitchInfo", "PortInfo 0,1", "ClassPortInfo", "SMInfo"]
    {
        let [live, saved] = ["--sim demo", "--from saved.json"]
            .map(|source| scratch.madcap(&format!("{source} query {args}")).exits(0));
        assert!(live.stdout == saved.stdout, "{args}");
    }
    scratch
        .madcap("--from saved.json query pkeys node01")
        .exits(0)
        .shows("the file does not have it");
}
