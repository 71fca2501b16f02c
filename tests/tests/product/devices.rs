//! What real devices do that tidy ones would not, and the simulator's profiles of them.

use madcap_tests::{Exporter, Scratch, binary, items, metric};

use crate::{codes, named, net, tree};

#[test]
fn errors_that_only_the_narrow_counters_have_are_shown() {
    let fabric = tree(
        "nodes = [{ node = 'host-2', profile = 'connectx-7' }]
        ports = [{ node = 'host-2', counters = { SymbolErrorCounter = 70000, LinkDownedCounter = 300 } }]",
    );
    assert_eq!(fabric.sim("perfquery -x 2 1").fields("SymbolErrorCounter"), ["0"]);
    // The larger of each: the narrow one of the first, and the wide one of the second.
    let errors = "SymbolErrorCounter saturated at 65,535, LinkDownedCounter 300";
    fabric.sim("counters --errors").exits(0).shows(errors);
    fabric.sim("check").exits(1).shows("SymbolErrorCounter");
    fabric.sim("ibqueryerrors").exits(1).shows("SymbolErrorCounter == 65535");
    fabric.sim("counters host-2 --clear").exits(0).shows("Cleared the counters of 1 port");
}

#[test]
fn a_value_near_the_top_of_64_bits_is_implausible_and_never_a_rate() {
    let fabric = tree(
        "nodes = [{ node = 'host-2', profile = 'connectx-7' }]
        [[ports]]
        node = 'host-2'
        counters = { PortRcvErrors = '18446744073709551576', PortXmitData = '18446744073709551000' }
        per_second = { PortRcvErrors = 3, PortXmitData = 3 }",
    );
    fabric.sim("scan -o saved.json").exits(0);
    for command in ["--sim scenario.toml counters --errors", "--from saved.json counters --errors"]
    {
        fabric.madcap(command).exits(0).shows("PortRcvErrors implausible at 2^64 - 40");
    }
    let port = &fabric.sim("counters 2 --interval 2s --json").exits(0).json()["ports"][0];
    assert_eq!(port["counters"]["read"]["implausible"]["PortRcvErrors"], u64::MAX - 33);
    for name in ["PortRcvErrors", "PortXmitData"] {
        assert_eq!(port["changes"]["read"][name], "saturated", "the narrow counter stands in");
    }
    for command in ["export prometheus", "export csv", "check --interval 2s"] {
        fabric.sim(command).never("18446744").never("18,446,744").never("e19");
    }
}

#[test]
fn the_worst_port_comes_first() {
    let fabric = tree(
        "ports = [{ node = 'host-*', counters = { SymbolErrorCounter = 20 } },
            { node = 'host-30', counters = { PortRcvErrors = 60000 } }]",
    );
    let run = fabric.sim("counters --errors").exits(0);
    assert!(run.stdout.lines().nth(1).unwrap().starts_with("host-30 "));
}

#[test]
fn a_slow_switch_and_the_hosts_behind_it_are_found() {
    let fabric = tree("faults = [{ node = 'leaf-2', delay = '250ms', attribute = 'NodeInfo' }]");
    assert_eq!(items(&fabric.sim("scan --json").exits(0).json()["nodes"]).len(), 39);
}

#[test]
fn a_device_is_given_the_time_that_it_advertises_and_no_other_is() {
    let slow = |profile: &str, delay: &str| {
        tree(&format!(
            "nodes = [{{ node = 'leaf-2', {profile} }}]
            faults = [{{ node = 'leaf-2', delay = '{delay}', attribute = 'LinearForwardingTable' }}]"
        ))
    };
    const QUANTUM: &str = "profile = 'quantum-2'";
    slow(QUANTUM, "2s").sim("routes leaf-2").exits(0);
    slow(QUANTUM, "2s").sim("routes leaf-2 --timeout 100").exits(3);
    slow(QUANTUM, "3s").sim("routes leaf-2").exits(3);
    slow("", "2s").sim("routes leaf-2").exits(3);
}

/// Two hosts with two planes each, on a switch of two chips.
fn planes() -> Scratch {
    let host = |name, port| format!("Ca 2 \"{name}\"\n[1] \"u1\"[{port}]\n[2] \"u2\"[{port}]\n");
    net(
        host("n1", 1) + &host("n2", 2) + "Switch 8 \"u1\"\n[8] \"u2\"[8]\nSwitch 8 \"u2\"\n",
        "nodes = [{ node = 'n*', profile = 'connectx-8' }, { node = 'u*', profile = 'quantum-3' }]
        ports = [{ node = 'n2', port = 1, counters = { LinkDownedCounter = 4 } }]",
    )
}

#[test]
fn a_lid_that_answers_no_smp_is_reached_by_a_directed_route() {
    let fabric = planes();
    let scan = fabric.sim("scan --json").exits(0).json();
    for name in ["n2", "u2"] {
        let lid = &named(&scan["nodes"], name)["ports"][0]["lid"];
        for command in ["query NodeInfo", "links", "caps", "counters", "smpquery nd"] {
            fabric.sim(&format!("{command} {lid}")).exits(0).shows(name);
        }
        fabric.sim(&format!("counters {name} --clear")).exits(0).shows("Cleared the counters");
    }
    fabric.sim("query NodeInfo 99").exits(3).says("it has no route");
}

#[test]
fn each_plane_has_its_own_counters() {
    let fabric = planes();
    let ports = fabric.sim("counters n2 --json").exits(0).json()["ports"].take();
    let downed =
        |port: &serde_json::Value| port["counters"]["read"]["values"]["LinkDownedCounter"].as_u64();
    assert_eq!(Vec::from_iter(items(&ports).iter().map(downed)), [Some(4), Some(0)]);
    assert_eq!(fabric.sim("counters 2 --json").exits(0).json()["ports"], ports);
    let found = fabric.sim("check --json").json();
    assert!(codes(&found).iter().all(|code| code.starts_with("errors")), "{:?}", codes(&found));
}

#[test]
fn drops_that_a_scan_causes_are_said_to_be_its_own_and_do_not_recur() {
    let queue =
        |tier| format!("{{ node = '{tier}-*', smp_service_time = '100us', smp_queue = 4 }}");
    let fabric = Scratch::with_scenario(&format!(
        "topology = 'fat-tree:648'
        nodes = [{}, {}]
        # A link that stays in Init makes the exporter discover the fabric at each sweep.
        ports = [{{ node = 'host-9', state = 'Init' }}, {{ node = 'host-600', counters = {{ VL15Dropped = 3 }} }}]",
        queue("leaf"),
        queue("spine")
    ));
    let errors = fabric.sim("counters --errors").exits(0).stdout;
    let (own, others): (Vec<_>, Vec<_>) = errors
        .lines()
        .filter(|it| it.contains("VL15"))
        .partition(|it| it.contains("caused by this run"));
    assert!(!own.is_empty() && others.len() == 1 && others[0].starts_with("host-600"), "{errors}");

    let exporter = Exporter::start(
        &fabric,
        &mut fabric.command(binary()),
        "--sim scenario.toml --interval 1s",
    );
    let [first, later] = [1.0, 3.0].map(|sweeps| {
        let metrics = exporter.scrape_when("madcap_sweeps_total", sweeps);
        let drops = metrics.lines().filter(|it| !it.starts_with('#') && it.contains("VL15Dropped"));
        let drops: f64 =
            drops.map(|it| it.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum();
        (metric(&metrics, "madcap_sweeps_total", &[]), drops)
    });
    assert!(first.0 < later.0 && first.1 > 3.0 && first.1 == later.1, "{first:?} {later:?}");
}

#[test]
fn profiles_have_the_registers_of_their_devices() {
    let fabric = tree(
        "nodes = [{ node = 'host-2', profile = 'connectx-7' }, { node = 'leaf-1', profile = 'quantum-2' }]",
    );
    for (port, mask, time) in [("2 1", "0xa751e848", "16"), ("37 0", "0xe750d848", "19")] {
        let info = fabric.sim(&format!("smpquery pi {port}")).exits(0);
        assert_eq!([info.fields("CapMask"), info.fields("RespTimeVal")], [[mask], [time]]);
    }
    tree("nodes = [{ node = 'host-2', profile = 'quantum-2' }]")
        .sim("scan")
        .exits(2)
        .says("quantum-2");
    tree("nodes = [{ node = 'host-2', profile = 'connectx-77' }]")
        .sim("scan")
        .exits(2)
        .says("connectx-7");
}

#[test]
fn one_option_gives_each_node_the_profile_that_its_device_id_tells() {
    let text = "devid=0x1021\nCa 1 \"a\"\n[1] \"s\"[1] # 4xNDR\ndevid=0x1234\nCa 1 \"b\"\n[1] \"s\"[2]\ndevid=0xd2f2\nSwitch 8 \"s\"\n[1] \"a\"[1]\n[2] \"b\"[1]\n";
    let times = |fabric: &Scratch, option: &str| {
        ["0 1", "0,1,2 1", "0,1 0"].map(|port| {
            fabric.sim(&format!("{option} smpquery -D pi {port}")).exits(0).fields("RespTimeVal")[0]
                .to_owned()
        })
    };
    let plain = times(&net(text, ""), "");
    let real = ["16", &plain[1], "19"];
    assert_ne!(plain, real);
    assert_eq!(times(&net(text, ""), "--real-devices"), real);
    assert_eq!(times(&net(text, "real_devices = true"), ""), real);
}

#[test]
fn an_omni_path_get_has_room_for_its_attribute() {
    let fabric = tree("fabric = 'omni-path'");
    // Its header with both paths, and then the attribute.
    for (query, size) in
        [("NodeDescription", 176 + 64), ("NodeInfo", 176 + 48), ("PortInfo", 176 + 248)]
    {
        fabric.sim(&format!("query {query} 0,1 3 --record run.pcap")).exits(0);
        let requests = madcap_tests::requests(&fabric.path().join("run.pcap"));
        let decoded = fabric.madcap("decode run.pcap --json").json();
        let gets = items(&decoded["mads"]).iter().filter(|mad| mad["method"] == 1);
        let (_, request) = gets.zip(requests).find(|it| it.0.to_string().contains(query)).unwrap();
        assert_eq!(request.mad.len(), size, "{query}");
    }
}
