//! `trace`, `drain` and the lanes of `check`, on fabrics that OpenSM routes.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use madcap_tests::{Ibsim, Scratch, corpus, items};
use serde_json::Value;

/// Each switch of each route, with its ports in and out, as stock `ibtracert -n` prints them.
fn stock_hops(text: &str) -> Vec<Vec<(String, u64, u64)>> {
    let number = |text: &str| text.trim_matches(['[', ']']).parse::<u64>().unwrap();
    let hops = |route: &str| {
        // Such as `[1] -> {0x0002c90300001234}[7]`.
        let links =
            route.lines().filter_map(|line| line.split_once(" -> {")).map(|(exit, rest)| {
                let (guid, entry) = rest.split_once('}').unwrap();
                (number(exit), guid.to_owned(), number(entry))
            });
        Vec::from_iter(links).windows(2).map(|it| (it[0].1.clone(), it[0].2, it[1].0)).collect()
    };
    text.split("From ").skip(1).map(hops).collect()
}

/// Switches with a host each, joined as `links` says.
fn net(switches: usize, links: &[[usize; 2]]) -> String {
    let mut ports = vec![Vec::new(); switches];
    for &[a, b] in links {
        let [at_a, at_b] = [a, b].map(|switch| ports[switch].len() + 2);
        ports[a].push((b, at_b));
        ports[b].push((a, at_a));
    }
    let mut text =
        String::from_iter((0..switches).map(|n| format!("Hca 1 \"h{n}\"\n[1] \"s{n}\"[1]\n\n")));
    for (n, ports) in ports.iter().enumerate() {
        write!(text, "\nSwitch 16 \"s{n}\"\n[1] \"h{n}\"[1]\n").unwrap();
        for ((peer, its_port), port) in ports.iter().zip(2..) {
            writeln!(text, "[{port}] \"s{peer}\"[{its_port}]").unwrap();
        }
    }
    text
}

fn serve(net: &str) -> Ibsim {
    let scratch = Scratch::default();
    scratch.write("fabric.net", net);
    Ibsim::serve(scratch, "fabric.net --cold")
}

fn names(list: &Value) -> BTreeSet<String> {
    items(list).iter().map(|it| it["description"].as_str().unwrap().to_owned()).collect()
}

outside_tests! {
    #[cfg_attr(all(outside, not(corpus)), ignore = "did not run: needs MADCAP_CORPUS")]
    fn trace_takes_the_hops_of_ibtracert() {
        let topology = fs::read(corpus("topology/qdr-2014.txt")).unwrap();
        for (seed, engine) in (1..).zip(["minhop", "dnup", "dfsssp"]) {
            let ibsim = Ibsim::start(&topology);
            ibsim.bring_up(&format!("-R {engine}"));
            assert!(ibsim.scratch.read("osm.log").contains(&format!("{engine} tables configured")), "{engine}");
            let scan = ibsim.madcap("scan --routes -o scan.json --json").json();
            let hosts = items(&scan["nodes"]).iter().filter(|it| it["kind"] == "adapter");
            let lids = Vec::from_iter(hosts.flat_map(|it| items(&it["ports"])).filter_map(|it| it["lid"].as_u64()));
            let mut random = fastrand::Rng::with_seed(seed);
            let pairs = Vec::from_iter((0..200).map(|_| random.choose_multiple(&lids, 2)).map(|it| format!("{} {}", it[0], it[1])));
            ibsim.scratch.write("pairs", pairs.join("\n") + "\n");
            let theirs = stock_hops(&ibsim.stock("ibtracert -n --ports-file pairs").exits(0).stdout);
            assert!(theirs.len() == 200 && theirs.iter().any(|hops| hops.len() > 2));
            for (index, (pair, theirs)) in pairs.iter().zip(theirs).enumerate() {
                let source = if index % 20 == 0 { "--from scan.json" } else { "" };
                let ours = ibsim.madcap(&format!("trace {pair} --route-only --json {source}")).exits(0).json();
                let hop = |it: &Value| (it["guid"].as_str().unwrap().to_owned(), it["in_port"].as_u64().unwrap(), it["out_port"].as_u64().unwrap());
                assert_eq!(Vec::from_iter(items(&ours["paths"][0]["hops"]).iter().map(hop)), theirs, "{engine}: {pair}");
            }
        }
    }

    fn on_a_torus_only_minhop_has_a_credit_loop() {
        const SIDE: usize = 5;
        let onward = |n: usize| [[n, n / SIDE * SIDE + (n + 1) % SIDE], [n, (n + SIDE) % (SIDE * SIDE)]];
        let torus = net(SIDE * SIDE, &Vec::from_iter((0..SIDE * SIDE).flat_map(onward)));
        for (engine, name, loops) in [("minhop", "minhop", true), ("lash", "lash", false), ("dfsssp", "dfsssp", false), ("torus-2QoS --torus_config torus", "torus-2QoS", false)] {
            let sim = serve(&torus);
            let scan = sim.madcap("scan --json").json();
            let guid = |name: &str| items(&scan["nodes"]).iter().find(|it| it["description"] == name).unwrap()["guid"].as_str().unwrap().to_owned();
            sim.scratch.write("torus", format!("torus 5 5 1\nxp_link {0} {1}\nyp_link {0} {2}\n", guid("s0"), guid("s1"), guid("s5")));
            let _opensm = sim.start_opensm(&format!("--qos -R {engine}"));
            assert!(sim.scratch.read("osm.log").contains(&format!("{name} tables configured")), "{engine}");
            let report = sim.madcap("check --json").json();
            let has_loop = |report: &Value| items(&report["findings"]).iter().any(|it| it["code"] == "credit_loop");
            assert_eq!(has_loop(&report), loops, "{engine}: {}", report["findings"]);
            assert!(report["routing"]["credit_loops_assume"].as_str().unwrap().contains("the SLs"), "{engine}");
            // A file has no SLs, so the same routes raise the alarm there.
            sim.madcap("scan --routes -o scan.json").exits(0);
            sim.scratch.madcap("check --from scan.json").exits(1).shows("every SL on one VL");
        }
    }

    fn drain_predicts_who_is_left_once_the_switches_are_down() {
        let mut cut_off_in_all = 0;
        for seed in 0..8 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut links = Vec::from_iter((1..12).map(|n| [random.usize(..n), n]));
            links.extend((0..4).map(|_| random.choose_multiple(0..12, 2)).map(|it| [it[0], it[1]]));
            let sim = serve(&net(12, &links));
            let _opensm = sim.start_opensm("");
            let taken = Vec::from_iter(random.choose_multiple(1..12, 2).iter().map(|n| format!("s{n}")));
            let before = sim.madcap("scan --json").exits(0).json();
            let predicted = sim.madcap(&format!("drain {} --json", taken.join(" "))).exits(0).json();
            let mut kept = &names(&before["nodes"]) - &names(&predicted["cut_off"]);
            kept.retain(|name| !taken.contains(name));
            let is_manager_lost = predicted["managers"][0]["lost"] == true;
            cut_off_in_all += items(&predicted["cut_off"]).len();

            taken.iter().for_each(|switch| sim.tell(&format!("down {switch}")));
            let survivor = kept.iter().find(|name| name.starts_with('h')).unwrap();
            let seen = madcap_tests::run(sim.command("ibnetdiscover").arg("-l").env("SIM_HOST", survivor)).exits(0).stdout;
            let seen = BTreeSet::from_iter(seen.lines().filter_map(|it| it.split('"').nth(1)).map(str::to_owned));
            assert_eq!((&seen, seen.contains("h0")), (&kept, !is_manager_lost), "seed {seed}");
            if !is_manager_lost {
                let hosts = kept.iter().filter(|name| name.starts_with('h')).count();
                madcap_tests::wait_for("OpenSM to route round the gap", || {
                    sim.madcap("check --json").json()["routing"]["reachable"] == hosts * (hosts - 1)
                });
            }
        }
        assert!(cut_off_in_all > 16, "{cut_off_in_all}");
    }

    fn stock_tools_see_a_port_go_off_and_come_back() {
        let sim = Ibsim::serve(Scratch::default(), "fat-tree:36 --cold");
        let _opensm = sim.start_opensm("");
        let port = || sim.stock("smpquery -D portinfo 0,1 5").exits(0);
        let before = port().stdout;
        sim.madcap("port disable leaf-1 5").exits(0);
        assert_eq!(port().fields("PhysLinkState"), ["Disabled"]);
        sim.madcap("port reset leaf-1 5").exits(2).says("is disabled");
        sim.madcap("port enable leaf-1 5").exits(0).shows("now is Active at 4x EDR");
        sim.madcap("port reset host-1 1").exits(0).shows("now is Active at 4x EDR");
        assert_eq!(port().stdout, before);
    }
}
