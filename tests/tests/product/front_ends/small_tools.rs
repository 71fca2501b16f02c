//! The smaller front ends, where they differ from the stock tools on purpose.

use madcap_tests::madcap;

use super::small;

#[test]
fn reading_sends_no_set() {
    let scratch = small("");
    for line in [
        "ibnodes",
        "dump_mfts",
        "sminfo",
        "ibaddr 2",
        "smpdump 2 0x15",
        "vendstat -N 2",
        "ibtracert 2 3",
    ] {
        let sent = scratch.sim(&format!("{line} --trace")).exits(0).sent();
        assert!(!sent.is_empty() && sent.iter().all(|mad| mad.method == "Get"), "{line}");
    }
}

#[test]
fn smpdump_shows_keys_only_when_asked_and_no_data_that_did_not_come() {
    let scratch = small(
        "nodes = [{ node = 'host-2', m_key = 0x1122334455667788 }]\nfaults = [{ node = 'host-3', silent = true }]",
    );
    scratch.sim("smpdump 2 0x15").exits(0).says("-K shows them").never("1122 3344");
    scratch.sim("smpdump -s 2 0x15").exits(0).never("3DUfw");
    scratch.sim("smpdump -K 2 0x15").exits(0).shows("1122 3344 5566 7788");
    assert_eq!(scratch.sim("smpdump -D 0,1 0x15 99").exits(0).stdout, "SMP status: 0x801c\n");
    assert_eq!(scratch.sim("smpdump 3 0x11").exits(255).stdout, "");
}

#[test]
fn vendstat_has_the_firmware_of_a_device_that_the_stock_tool_does_not_know() {
    let guid = madcap("--sim demo caps leaf-xdr --json").json()["nodes"][0]["guid"].clone();
    let run = madcap(&format!("--sim demo vendstat -N -G {}", guid.as_str().unwrap())).exits(0);
    let version = run.stdout.lines().find_map(|line| line.strip_prefix("fw_version:")).unwrap();
    madcap("--sim demo inventory leaf-xdr").shows(version.trim());
}

#[test]
fn ibtracert_shows_the_way_up_to_a_break() {
    small("nodes = [{ node = 'leaf-1', linear_fdb_top = 2 }]")
        .sim("ibtracert -f 2 3")
        .exits(255)
        .shows("From ca")
        .says("\"leaf-1\" has no route to LID 3");
}

#[test]
fn a_failed_detail_query_has_only_the_stock_line() {
    let scratch = small(
        "ports = [{ node = 'host-2', counters = { PortXmitDiscards = 3 } }]\nfaults = [{ node = 'host-2', attribute = 0x16, status = 0xC }]",
    );
    let run = scratch.sim("ibqueryerrors --details").exits(1).shows("PMA query failures");
    assert!(!run.stderr.is_empty());
    for line in run.stderr.lines() {
        let (process, rest) = line.strip_prefix("ibwarn: [").unwrap().split_once("] ").unwrap();
        assert!(process.parse::<u32>().is_ok());
        let port = rest.strip_prefix(
            "query_and_dump: PortXmitDiscardDetails query failed on host-2, Lid 2 port ",
        );
        assert!(matches!(port, Some("1" | "255")), "{line}");
    }
}

#[test]
fn a_snapshot_serves_those_that_need_no_tables() {
    let scratch = small("");
    scratch.sim("scan -o saved.json").exits(0);
    for line in ["ibnodes", "ibaddr", "ibaddr -L 3", "smpdump 3 0x11"] {
        let saved = scratch.madcap(&format!("{line} --from saved.json")).exits(0);
        assert_eq!(saved.stdout, scratch.sim(line).stdout, "{line}");
    }
    scratch.madcap("sminfo --from saved.json").exits(0).shows("SMINFO_MASTER");
    scratch.madcap("ibtracert 2 3 --from saved.json").exits(255).says("needs a fabric");
}
