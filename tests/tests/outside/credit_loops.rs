//! `check` on OpenSM's routes, beside `ibdmchk`.

use madcap_tests::{Ibsim, items, run};

mod engines;

/// Six switches in a ring, with two hosts each.
fn ring() -> Ibsim {
    let host = |n: usize| format!("Hca 1 \"h{n}\"\n[1] \"s{}\"[{}]\n\n", n / 2, n % 2 + 1);
    let switch = |n: usize| {
        let (first, second, next, before) = (2 * n, 2 * n + 1, (n + 1) % 6, (n + 5) % 6);
        format!(
            "Switch 8 \"s{n}\"\n[1] \"h{first}\"[1]\n[2] \"h{second}\"[1]\n[3] \"s{next}\"[4]\n[4] \"s{before}\"[3]\n\n"
        )
    };
    Ibsim::start((0..12).map(host).chain((0..6).map(switch)).collect::<String>().as_bytes())
}

outside_tests! {
    fn minhop_on_a_ring_has_a_credit_loop_and_updn_has_none() {
        for (engine, has_loop) in [("minhop", true), ("updn -a roots", false)] {
            let ibsim = ring();
            ibsim.scratch.write("roots", "0x0000000000200000\n");
            let options = format!("-D 0x43 -R {engine}");
            ibsim.bring_up(&options);
            assert_eq!(ibsim.scratch.read("osm.log").contains("updn tables configured"), !has_loop);
            let theirs = run(&mut ibsim.ibdmchk()).stdout;
            assert!(theirs.contains("Scanned:132 CA to CA paths"), "{theirs}");
            assert_eq!([theirs.contains("Found credit loop"), theirs.contains("no credit loops found")], [has_loop, !has_loop], "{theirs}");

            // The stock tools' own text must lead to the same verdict.
            ibsim.scratch.write("saved/ports", ibsim.stock("ibnetdiscover -p").exits(0).stdout);
            ibsim.scratch.write("saved/tables", ibsim.stock("dump_fts").exits(0).stdout);
            for (source, others) in [("", &["no_master_sm"][..]), ("--from saved", &[])] {
                let report = ibsim.madcap(&format!("check --json {source}")).json();
                let (loops, rest): (Vec<_>, Vec<_>) = items(&report["findings"]).iter().partition(|it| it["code"] == "credit_loop");
                assert_eq!(Vec::from_iter(loops.iter().map(|it| items(&it["hops"]).len())), Vec::from_iter(has_loop.then_some(6)));
                assert_eq!(Vec::from_iter(rest.iter().map(|it| it["code"].as_str().unwrap())), others);
                assert_eq!(report["routing"]["reachable"], 132);
            }
        }
    }
}
