//! Cables over a real kernel, where each MAD arrives whole.

use madcap_tests::{Guest, Scratch, labelled, madcap, mstflint};

outside_tests! {
    fn advice_that_spans_two_mads_is_what_mstlink_shows() {
        let advice = String::from_iter((0..58).map(|word| format!("w{word:02} "))) + "end";
        let rule = format!("[[ports]]\nnode = 'spine-1'\nport = 1\nsignal = {{ advice = '{advice}', advice_code = 57 }}");
        let guest = Guest::boot(Scratch::with_scenario(&format!("topology = 'demo'\n{rule}")), "scenario.toml");
        let ours = guest.sh("madcap cables spine-1 1 --json").exits(0).json()["cables"][0]["a"].take();
        assert_eq!(ours["advice"]["read"]["text"], advice);
        let lid = guest.output("ibswitches | awk '/spine-1/ { print $(NF - 2) }'");
        let shown = guest.sh(&format!("{} -d lid-{lid} -p 1/1", mstflint("mstlink").display())).exits(0);
        assert_eq!(labelled(&shown, "Recommendation"), advice);
    }

    fn opasmaquery_shows_the_module_that_madcap_shows() {
        let rule = "[[ports]]\nnode = 'core-1'\nport = 2\nmodule = { vendor = 'ACME', part = 'AOC-7', serial = 'SN77', length = 15, temperature = 41 }";
        let scratch = Scratch::with_scenario(&format!("topology = 'opa-demo'\nfabric = 'omni-path'\n{rule}"));
        let lid = madcap("--sim opa-demo query PortInfo core-1 0").stdout;
        let lid = lid.lines().find_map(|line| line.trim().strip_prefix("LID")).unwrap().trim().to_owned();
        let guest = Guest::boot(scratch, "scenario.toml");
        let ours = guest.sh("madcap cables core-1 2 --json").exits(0).json()["cables"][0]["a"]["module"]["read"].take();
        let mut shown = guest.sh(&format!("opasmaquery -o cableinfo -l {lid} -m 2 -v")).exits(0);

        for key in ["vendor", "part", "serial", "revision"] {
            shown = shown.shows(ours[key].as_str().unwrap());
        }
        assert_eq!((&ours["serial"], &ours["length_m"], &ours["kind"]), (&"SN77".into(), &15.0.into(), &"optical_cable".into()));
        assert_eq!((&ours["temperature_c"]["value"], &ours["voltage_v"]["value"]), (&41.0.into(), &3.3.into()));
        shown.shows("QSFP: 41.00 C 3.30 V").shows("QSFP AOC, 15m");
    }
}
