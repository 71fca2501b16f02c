//! Devices that misbehave or are locked, behind a real kernel.

use madcap_tests::{Guest, Scratch};

use crate::guest_adapters::links;

const KEY: &str = "0x1122334455667788";

const FAULTS: &str = r#"
topology = "fat-tree:40"
ports = [{ node = "host-*", counters = { PortRcvErrors = 17 } }]
faults = [
    { node = "leaf-2", duplicate = true },
    { node = "host-20", duplicate = true },
    { node = "host-4", attribute = "PortCounters", mismatch = true },
    { node = "host-5", attribute = "PortCounters", status = 1, times = 2 },
    { node = "host-6", redirect_qp = 5 },
]
"#;

outside_tests! {
    fn duplicate_mismatched_busy_and_redirected_replies_pass_the_kernel() {
        let guest = Guest::boot(Scratch::with_scenario(FAULTS), "scenario.toml");
        let counters = |host: u8| guest.sh(&format!("madcap counters {host} --json --trace"));
        for (host, least_asked) in [(5, 3), (6, 1), (20, 1)] {
            let run = counters(host).exits(0);
            let port = &run.json()["ports"][0];
            assert_eq!(port["description"], format!("host-{host}"));
            assert_eq!(port["counters"]["read"]["values"]["PortRcvErrors"], 17);
            let asked = run.sent_for("PortCounters");
            assert!(asked.len() >= least_asked, "{asked:?}");
            assert_eq!(asked.last().unwrap().queue_pair == Some(5), host == 6, "{asked:?}");
        }
        let mismatched = counters(4).exits(3).json();
        assert_eq!(mismatched["failed"][0]["cause"], "nonsense");
        assert!(mismatched["ports"][0]["counters"]["read"]["values"]["PortRcvErrors"].is_null());
        guest.output("simctl heal host-4");
        let scan = guest.sh("madcap scan --json").exits(0).json();
        assert_eq!(links(&scan), links(&guest.scratch.sim("scan --json").json()));
    }

    fn a_reset_by_guid_needs_no_m_key_as_with_the_stock_tool() {
        let scratch = Scratch::with_scenario("topology = 'fat-tree:4'\nports = [{ node = 'host-3', counters = { PortRcvErrors = 17 } }]");
        scratch.write("osm.conf", format!("m_key {KEY}\nm_key_protection_level 2\nm_key_lease_period 0\n"));
        let guest = Guest::boot(scratch, "--cold scenario.toml");
        guest.start_opensm("-F osm.conf");
        let errors = || guest.sh("perfquery -G 0x0200000100000031 1").exits(0).fields("PortRcvErrors")[0].to_owned();
        assert_eq!(errors(), "17");
        guest.sh("madcap perfquery -R -G 0x0200000100000031 1").exits(0).never("ibwarn");
        assert_eq!(errors(), "0");
        let port = guest.sh(&format!("smpquery -y {KEY} -D portinfo 0,1,3")).exits(0);
        assert_eq!(port.fields("MkeyViolations"), ["2"]);
    }

    fn an_m_key_guards_the_local_port_and_the_rest() {
        let scenario = format!("topology = 'fat-tree:8'\nnodes = [{{ node = '*', m_key = '{KEY}', m_key_protection = 2 }}]");
        let guest = Guest::boot(Scratch::with_scenario(&scenario), "scenario.toml");
        guest.sh("madcap scan").exits(2).says("M_Key");
        guest.sh(&format!("MADCAP_M_KEY={KEY} madcap scan")).exits(0).shows("8 adapters").never(&KEY[2..]);
        guest.sh(&format!("smpquery -y {KEY} -D nodedesc 0,1")).exits(0);
        assert_ne!(guest.sh("smpquery -t 100 -D nodedesc 0,1").status, Some(0));
    }
}
