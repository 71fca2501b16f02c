//! Cache files, and `ibnetdiscover --grouping`.

use std::fs;

use madcap_tests::{Scratch, hostile_fabric};

use super::small;

/// Where the first node's record starts, and where its type lies in it.
const HEADER: usize = 28;
const NODE_TYPE: usize = 76;
const PORT_RECORD: usize = 95;

fn cache_of(scratch: &Scratch, options: &str) -> Vec<u8> {
    scratch.sim(&format!("ibnetdiscover --cache saved.cache {options}")).exits(0);
    fs::read(scratch.path().join("saved.cache")).unwrap()
}

#[test]
fn a_cache_gives_the_same_text_as_the_fabric_and_needs_no_port() {
    let scratch = small("");
    cache_of(&scratch, "");
    for line in ["ibnetdiscover -p", "ibnetdiscover -l", "iblinkinfo -lp"] {
        let cached = scratch.madcap(&format!("{line} --load-cache saved.cache")).exits(0);
        assert_eq!(cached.shows("host-4").stdout, scratch.sim(line).stdout, "{line}");
    }
}

#[test]
fn no_key_reaches_a_cache() {
    let key = 0x1122_3344_5566_7788_u64;
    let scratch = small(&format!("nodes = [{{ node = 'host-2', m_key = {key} }}]"));
    let has_key = |bytes: &[u8]| bytes.windows(8).any(|it| it == key.to_be_bytes());
    scratch.sim(&format!("smpquery -K -y {key} pi 2")).shows("0x1122334455667788");
    let mut cache = cache_of(&scratch, &format!("-y {key}"));
    assert!(!has_key(&cache));

    // The stock tool's caches do have keys.
    let last = cache.len() - PORT_RECORD + 13;
    cache[last..][..8].copy_from_slice(&key.to_be_bytes());
    scratch.write("stock.cache", cache);
    scratch.madcap("ibnetdiscover --load-cache stock.cache --cache copy.cache").exits(0);
    assert!(!has_key(&fs::read(scratch.path().join("copy.cache")).unwrap()));
}

#[test]
fn a_damaged_cache_is_refused_with_the_reason() {
    let scratch = small("");
    let whole = cache_of(&scratch, "");
    let last = whole.len() - PORT_RECORD;
    let with = |at: usize, bytes: &[u8]| {
        let mut copy = whole.clone();
        copy[at..][..bytes.len()].copy_from_slice(bytes);
        copy
    };
    for (bytes, reason) in [
        (Vec::new(), "not a file of"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (with(4, &[2]), "version 2"),
        (with(12, &[0xFF; 4]), "cut short"),
        (with(16, &[0xEE]), "lacks its first node"),
        (with(HEADER + NODE_TYPE, &[9]), "impossible type"),
        (with(HEADER + NODE_TYPE + 1, &[255]), "impossible type"),
        (with(last + 8, &[200]), "none of its nodes has"),
        (with(last, &whole[last - PORT_RECORD..last]), "twice"),
        (with(last + 86, &whole[last..][..9]), "impossible cable"),
    ] {
        scratch.write("bad.cache", bytes);
        scratch.madcap("iblinkinfo --load-cache bad.cache").exits(1).says("bad.cache").says(reason);
    }
}

#[test]
fn text_from_a_device_stays_text() {
    let scratch = hostile_fabric();
    cache_of(&scratch, "");
    for line in ["ibnetdiscover -g --load-cache saved.cache", "ibnodes", "smpdump -s -D 0,1 16"] {
        let text = scratch.sim(line).exits(0).stdout;
        assert!(!text.contains(|c: char| c.is_control() && !"\t\n".contains(c)), "{line}");
    }
}

#[test]
fn a_topology_file_makes_no_cache() {
    let scratch = small("");
    scratch.write("saved.txt", scratch.sim("ibnetdiscover").stdout);
    scratch
        .madcap("ibnetdiscover --from saved.txt --cache saved.cache")
        .exits(255)
        .says("a cache needs");
    assert!(!scratch.path().join("saved.cache").exists());
}

#[test]
fn a_diff_shows_what_the_stock_tools_miss_or_crash_on() {
    let before = small("");
    let after = small(
        "nodes = [{ node = 'host-2', description = 'renamed' }]\nports = [{ node = 'host-3', state = 'Down' }, { node = 'leaf-1', port = 0, lid = 40 }]",
    );
    after.write("old.cache", cache_of(&before, ""));
    after
        .sim("iblinkinfo --diff old.cache -D 0,1")
        .exits(0)
        .shows("\"host-3\"")
        .shows("Down/")
        .never("host-4");
    after
        .sim("iblinkinfo --diff old.cache --diffcheck nodedesc")
        .exits(0)
        .shows("< CA: host-2:")
        .shows("> CA: renamed:");
    after.sim("ibnetdiscover --diff old.cache --diffcheck sw,lid").exits(0).shows("port 0 lid 40");
}

#[test]
fn a_stale_cache_neither_misplaces_nor_clears_counters() {
    let after = small(
        "ports = [{ node = 'host-2', lid = 30 }, { node = 'host-3', lid = 2, counters = { PortRcvErrors = 5 } }]",
    );
    after.write("old.cache", cache_of(&small(""), ""));
    let guid = small("").sim("smpquery ni 2").exits(0).fields("PortGuid").concat();
    let run = after.sim(&format!("ibqueryerrors --load-cache old.cache -G {guid} -k --trace"));
    let run = run.exits(0).says("\"host-2\"").shows("PMA query failures").never("PortRcvErrors");
    assert!(run.sent().iter().all(|mad| mad.method == "Get"));
}

#[test]
fn errors_by_a_cache_are_those_of_the_fabric_and_cost_no_more_on_xdr() {
    let errors = "ports = [{ node = 'host-2', counters = { PortRcvErrors = 5 } }]";
    let planes = Scratch::with_scenario(&format!(
        "topology = 'planes.net'\nnodes = [{{ node = 'host-*', profile = 'connectx-8' }}]\n{errors}"
    ));
    let host = |n| format!("Ca 2 \"host-{n}\"\n[1] \"u1\"[{n}]\n[2] \"u2\"[{n}]\n");
    let hosts: String = (1..=4).map(host).collect();
    planes.write("planes.net", hosts + "Switch 8 \"u1\"\n[8] \"u2\"[8]\nSwitch 8 \"u2\"\n");
    for scratch in [small(errors), planes] {
        cache_of(&scratch, "");
        let [live, cached] = ["", "--load-cache saved.cache"]
            .map(|cache| scratch.sim(&format!("ibqueryerrors -r --trace {cache}")).exits(1));
        assert!(cached.sent().len() <= live.sent().len());
        assert_eq!(cached.shows("PortRcvErrors == 5").stdout, live.stdout);
    }
}

#[test]
fn grouping_goes_on_past_255_chassis_and_its_output_can_be_read_back() {
    let scratch = Scratch::default();
    let mut text = String::from("Switch 3 \"top\"\n");
    (1..=3).for_each(|leaf| text += &format!("[{leaf}] \"leaf{leaf}\"[201]\n"));
    (1..=3).for_each(|leaf| text += &format!("\nSwitch 201 \"leaf{leaf}\"\n"));
    for host in 0..600 {
        let (system, leaf, port) = (0x10_0000 + host / 2, host / 200 + 1, host % 200 + 1);
        text +=
            &format!("\nsysimgguid={system:#x}\nCa 1 \"h{host}\"\n[1] \"leaf{leaf}\"[{port}]\n");
    }
    scratch.write("twins.net", text);
    let grouped =
        scratch.madcap("ibnetdiscover -g --sim twins.net").exits(0).shows("Chassis 300 (guid");
    scratch.write("grouped.txt", grouped.never("Chassis 301").stdout);
    assert_eq!(scratch.madcap("ibhosts --from grouped.txt").exits(0).stdout.lines().count(), 600);
}
