//! The files that stock OpenSM, `iblinkinfo` and `lspci` write, against a live scan or the raw bytes.

use std::collections::BTreeSet;
use std::process::Command;

use madcap_tests::{Ibsim, Scratch, corpus, items, run};
use madcap_topology::fat_tree;
use serde_json::{Value, json};

fn links(report: Value) -> BTreeSet<String> {
    let end = |it: &Value| format!("{} {} {}", it["description"], it["port"], it["lid"]);
    let link = |it: &Value| {
        format!(
            "{:?} {} {}",
            BTreeSet::from([end(&it["a"]), end(&it["b"])]),
            it["rate"],
            it["state"]
        )
    };
    items(&report["links"]).iter().map(link).collect()
}

outside_tests! {
    fn opensms_dumps_give_the_links_and_tables_of_a_live_scan() {
        let sim = Ibsim::serve(Scratch::default(), "demo --cold");
        // An adapter whose MTU differs from its switch's comes up only in the second sweep.
        sim.stock("opensm --once --log_file first.log");
        sim.bring_up("-D 0x43");
        let saved = |files: &str, command: &str| sim.scratch.madcap(&format!("{files} {command} --json")).json();
        let tables = |report: Value| Vec::from_iter(items(&report["switches"]).iter().map(|it| json!([it["guid"], it["unicast"]])));
        // OpenSM 3.3.23 has no word for NDR or XDR.
        let is_older = |link: &String| !link.contains("not_in_file") && !link.contains("NDR") && !link.contains("XDR");
        let [live, listed] = [sim.madcap("links --json").json(), saved("--from opensm-subnet.lst", "links")].map(links);
        assert_eq!(live.len(), listed.len());
        assert!(live.iter().filter(|it| is_older(it)).all(|it| listed.contains(it)), "{live:#?} {listed:#?}");
        for files in ["--from .", "--from opensm-subnet.lst --from opensm.fdbs", "--from opensm-subnet.lst --from opensm-lfts.dump"] {
            assert_eq!(tables(saved(files, "routes")), tables(sim.madcap("routes --json").json()), "{files}");
        }
    }

    fn opensms_dumps_of_a_fat_tree_check_clean() {
        let sim = Ibsim::of(&fat_tree(100).unwrap());
        sim.bring_up("-D 0x43 -R ftree");
        sim.scratch.madcap("--from . check").exits(0).says("osm.log").shows("9,900 of 9,900").shows("no credit loop");
    }

    fn the_stock_iblinkinfo_gives_the_links_of_a_live_scan() {
        let sim = Ibsim::serve(Scratch::default(), "fat-tree:100");
        for flags in ["", "--line", "--additional"] {
            sim.scratch.write("links.txt", sim.stock(&format!("iblinkinfo {flags}")).exits(0).stdout);
            assert_eq!(links(sim.scratch.madcap("--from links.txt links --json").exits(0).json()), links(sim.madcap("links --json").json()));
        }
    }
}

#[test]
#[cfg_attr(not(all(outside, corpus)), ignore = "did not run: needs lspci and the corpus")]
fn the_text_of_lspci_says_what_its_bytes_say() {
    let (scratch, mut count) = (Scratch::default(), 0);
    for path in std::fs::read_dir(corpus("pci")).unwrap().map(|it| it.unwrap().path()) {
        let from_bytes = scratch.madcap(&format!("pci --json --from {}", path.display())).json();
        for flags in ["-nnvvv", "-nvvv", "-vvv"] {
            scratch.write(
                "text/lspci.txt",
                run(Command::new("lspci").args([flags, "-F"]).arg(&path)).exits(0).stdout,
            );
            let from_text = scratch.madcap("pci --json --from text").exits(0).json();
            assert_eq!(items(&from_text["functions"]).len(), items(&from_bytes["functions"]).len());
            for (text, bytes) in
                items(&from_text["functions"]).iter().zip(items(&from_bytes["functions"]))
            {
                for key in ["address", "bus", "link", "path", "reaches_root", "physical_function"] {
                    assert_eq!(text[key], bytes[key], "{key} of {} in {path:?}", bytes["address"]);
                }
                for key in ["vendor_id", "device_id", "class"] {
                    // Without -nn, lspci prints only the numbers that it has no name for.
                    let is_left_out = flags == "-vvv" && text[key].is_null();
                    assert!(is_left_out || text[key] == bytes[key], "{key} of {}", text["address"]);
                }
                let pointers = [
                    "/errors/read",
                    "/atomic_path/read",
                    "/express/read/atomics",
                    "/express/read/max_payload",
                    "/express/read/port_type",
                ];
                for pointer in pointers
                    .into_iter()
                    .filter(|it| text.pointer(it).is_some_and(|it| !it.is_null()))
                {
                    assert_eq!(
                        text.pointer(pointer),
                        bytes.pointer(pointer),
                        "{pointer} of {} in {path:?}",
                        bytes["address"]
                    );
                    count += 1;
                }
            }
        }
    }
    assert!(count > 100, "{count}");
}
