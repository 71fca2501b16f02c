//! What the readers of a report do with it: each on the demo's topology, and on a real one.

use madcap_tests::{Browser, Scratch, corpus, items, keys};
use serde_json::{Value, json};

use super::{find, is_in_view, open};

struct Fabric {
    scratch: Scratch,
    topology: String,
    nodes: Vec<Value>,
    /// Not the one that the scan is made through.
    leaf: Value,
    spine: Value,
}

fn guid(node: &Value) -> &str {
    node["guid"].as_str().unwrap()
}

fn peers(node: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    items(&node["ports"])
        .iter()
        .map(|port| &port["peer"]["read"]["guid"])
        .filter(|it| it.is_string())
}

impl Fabric {
    fn of(topology: String) -> Self {
        let scratch = Scratch::with_scenario(&format!("topology = '{topology}'"));
        let scan = scratch.sim("scan --json").exits(0).json();
        let nodes = items(&scan["nodes"]).to_vec();
        let node = |guid: &Value| nodes.iter().find(|it| it["guid"] == *guid).unwrap();
        let around = |of, kind| peers(of).map(node).filter(move |it: &&Value| it["kind"] == kind);
        let others = nodes.iter().filter(|it| peers(it).all(|peer| *peer != scan["local"]["guid"]));
        let leaf = others.max_by_key(|&it| around(it, "adapter").count()).unwrap().clone();
        let spine = peers(&leaf)
            .map(node)
            .rfind(|it| it["kind"] == "switch" && around(it, "adapter").count() == 0)
            .unwrap()
            .clone();
        Self { scratch, topology, nodes, leaf, spine }
    }

    fn open(&self, browser: &Browser, scenario: &str, status: i32) {
        self.scratch.write(
            "scenario.toml",
            format!("version = 1\ntopology = '{}'\n{scenario}", self.topology),
        );
        open(browser, &self.scratch, "--sim scenario.toml export html --no-routes", status);
    }

    fn adapters(&self) -> impl Iterator<Item = &Value> {
        self.nodes.iter().filter(|it| it["kind"] == "adapter" && items(&it["ports"]).len() == 1)
    }
}

fn on_each_fabric(read: impl Fn(&Browser, &Fabric)) {
    let real = cfg!(corpus).then(|| corpus("topology/ndr-2025.txt").display().to_string());
    let fabrics = Vec::from_iter(["demo".into()].into_iter().chain(real).map(Fabric::of));
    let browser = Browser::start(&fabrics[0].scratch);
    for fabric in &fabrics {
        // Shown if the test fails.
        println!("{}", fabric.topology);
        browser.resize(1400, 900);
        read(&browser, fabric);
        browser.assert_quiet();
    }
}

#[track_caller]
fn assert_selected(browser: &Browser, node: &Value) {
    assert!(browser.text("#details dl").contains(guid(node)), "{}", browser.text("#details dl"));
}

outside_tests! {
    fn a_selection_can_be_sent_reloaded_and_gone_back_to() {
        on_each_fabric(|browser, fabric| {
            fabric.open(browser, "", 0);
            find(browser, guid(&fabric.spine));
            find(browser, guid(&fabric.leaf));
            let address = browser.value("location.href");
            browser.ask("refresh", json!({}));
            assert_selected(browser, &fabric.leaf);
            browser.ask("back", json!({}));
            assert_selected(browser, &fabric.spine);
            browser.ask("back", json!({}));
            assert_eq!(browser.value("[$('#details').hidden, location.protocol]"), json!([true, "file:"]));
            browser.visit(address.as_str().unwrap());
            assert_selected(browser, &fabric.leaf);
        });
    }

    fn paper_has_every_degraded_cable_and_the_whole_picture() {
        on_each_fabric(|browser, fabric| {
            let step = fabric.adapters().count() / 14;
            let slow = fabric.adapters().step_by(step).take(14);
            fabric.open(browser, &String::from_iter(slow.map(|it| format!("[[ports]]\nnode = '{}'\nrate = '1xSDR'\n", guid(it)))), 0);
            let captions = browser.texts("#picture .caption");
            (0..3).for_each(|_| browser.click("#zoom-in"));
            find(browser, guid(&fabric.leaf));
            let printed = browser.printed(&fabric.scratch);
            let (findings, work) = printed.split_once("Work order").unwrap();
            let work = work.split_once("Hosts A host").unwrap().0;
            assert_eq!((findings.matches(" to ").count() >= 14, work.matches("runs at 1x SDR").count()), (true, 14), "{printed}");
            let cables = browser.value("$$('#findings article.error li > p:first-child, #findings article.error li li').map(it => it.querySelector('a').textContent)");
            assert_eq!(items(&cables).len(), 14);
            let unspaced = findings.replace(' ', "");
            assert!(items(&cables).iter().all(|it| unspaced.contains(&it.as_str().unwrap().replace(' ', ""))), "{printed}");
            assert!(captions.iter().all(|it| findings.contains(it.split(" · ").next().unwrap())) && !printed.contains("Show "), "{printed}");
            // The last column of a table is the first to be cut off.
            assert_eq!(work.matches("Reseat").count(), 14, "{work}");
        });
    }

    fn the_port_of_a_silent_leaf_is_marked_with_the_reason() {
        on_each_fabric(|browser, fabric| {
            fabric.open(browser, &format!("faults = [{{ node = '{}', silent = true }}]", guid(&fabric.leaf)), 3);
            find(browser, guid(&fabric.spine));
            let (rows, cables) = (browser.texts("#ports tbody.silent"), peers(&fabric.spine).filter(|it| **it == fabric.leaf["guid"]).count());
            assert!(rows.len() == cables && rows.iter().all(|it| it.contains("no answer from its neighbour: silent, though the link is up")), "{rows:?}");
            assert!(browser.texts("#panel .silent").len() == cables && !browser.texts(".mark.silent").is_empty());
            if !browser.texts("#findings article:first-of-type .more").is_empty() {
                browser.click("#findings article:first-of-type .more");
            }
            let heading = browser.text("article.silent h3");
            assert!(heading.contains(&format!("neighbour of {} ports", browser.texts("#findings article:first-of-type a").len())), "{heading}");
        });
    }

    fn details_come_into_view_on_a_small_screen_and_can_be_read_there() {
        on_each_fabric(|browser, fabric| {
            fabric.open(browser, &format!("ports = [{{ node = '{}', counters = {{ SymbolErrorCounter = 12345 }} }}]", guid(&fabric.leaf)), 0);
            for (width, height) in [(1024, 640), (390, 750)] {
                browser.resize(width, height);
                browser.open(&fabric.scratch);
                browser.click("#findings a");
                assert!(is_in_view(browser, "#details h2") && is_in_view(browser, "#ports [aria-current] a"));
                find(browser, guid(&fabric.leaf));
                let cramped = "$$('#ports > tbody > tr:first-child > *').filter(it => it.scrollWidth > it.clientWidth || (it.cellIndex === 1 && it.clientWidth < 130))";
                assert_eq!(browser.value(&format!("[{cramped}.length, document.documentElement.scrollWidth <= innerWidth]")), json!([0, true]));
                assert!(browser.text("#ports").contains("Errors: SymbolErrorCounter 12,345"));
            }
            // The reason for a dash is there to read, with no pointer to hover.
            if fabric.topology != "demo" {
                open(browser, &fabric.scratch, &format!("--from {} export html", fabric.topology), 0);
                find(browser, guid(&fabric.leaf));
                assert!(browser.value("$('#details').innerText").as_str().unwrap().contains("State skipped: the file does not have it"));
            }
        });
    }

    fn following_an_uplink_shows_the_peer_with_the_returning_port_marked() {
        on_each_fabric(|browser, fabric| {
            fabric.open(browser, "", 0);
            browser.resize(1400, 500);
            find(browser, guid(&fabric.leaf));
            let (name, uplink) = (browser.text("#details h2"), format!("#ports td > a[href*='{}']", guid(&fabric.spine)));
            let far = browser.text(&uplink);
            browser.click(&uplink);
            assert_eq!(format!("{} port {}", browser.text("#details h2"), browser.text("#ports [aria-current] a")), far);
            assert!(browser.text("#ports [aria-current] td a").starts_with(&name));
            assert!(is_in_view(browser, "#details h2") && is_in_view(browser, "#ports [aria-current] a"));
        });
    }

    fn a_node_is_found_by_all_that_it_may_be_called() {
        on_each_fabric(|browser, fabric| {
            let adapter = fabric.adapters().last().unwrap();
            let digits = &adapter["ports"][0]["guid"].as_str().unwrap()[2..];
            let cut = |size| Vec::from_iter((0..16).step_by(size).map(|at| &digits[at..at + size])).join(":");
            // Nothing routes these LIDs, so the port's counters fail.
            fabric.open(browser, &format!("ports = [{{ node = '{}', lid = 8000, lmc = 2 }}]", guid(adapter)), 3);
            for (typed, why) in [
                (format!("0x{digits}"), digits),
                (cut(4).to_uppercase(), digits),
                (cut(2), digits),
                (format!("fe80::{}", cut(4)), "GID"),
                (format!("fe80:0000:0000:0000:{}", cut(4)), "GID"),
                (format!("H-{}", &guid(adapter)[2..]), guid(adapter)),
                ("lid 8000".into(), "LID 8000"),
                ("8003".into(), "LID 8003, one of 8000 to 8003"),
            ] {
                browser.fill("#search", &typed);
                assert!(browser.text("#matches small").contains(why), "{typed}: {}", browser.text("#matches"));
                browser.press(keys::ENTER);
                assert_selected(browser, adapter);
            }
            browser.fill("#search", "lid 8004");
            assert!(browser.text("#tally").starts_with("No node matches"));
        });
    }

    fn a_finding_in_a_nodes_panel_has_its_port_its_peer_and_the_next_step() {
        on_each_fabric(|browser, fabric| {
            let port = items(&fabric.leaf["ports"]).iter().find(|it| it["peer"]["read"]["guid"] == fabric.spine["guid"]).unwrap();
            fabric.open(browser, &format!("ports = [{{ node = '{}', port = {}, rate = '1xSDR' }}]", guid(&fabric.leaf), port["number"]), 0);
            find(browser, guid(&fabric.spine));
            let spine = browser.text("#details h2");
            find(browser, guid(&fabric.leaf));
            let (leaf, card) = (browser.text("#details h2"), browser.text("#details article.error"));
            for words in [format!("{leaf} port {}", port["number"]), format!("{spine} port {}", port["peer"]["read"]["port"]), "Next: Reseat".into()] {
                assert!(card.contains(&words), "{card}");
            }
        });
    }

    fn the_keyboard_moves_through_matches_and_the_focus_follows() {
        on_each_fabric(|browser, fabric| {
            fabric.open(browser, "", 0);
            browser.fill("#search", keys::ENTER);
            assert_eq!(browser.value("$('#details').hidden"), true);
            browser.press("leaf");
            let second = browser.texts("#matches b")[1].clone();
            browser.press(&[keys::DOWN, keys::DOWN, keys::UP].concat());
            assert_eq!(browser.text("#matches [aria-selected] b"), second);
            browser.press(keys::ENTER);
            assert_eq!(browser.value("[document.activeElement.matches('#details h2'), document.activeElement.textContent]"), json!([true, second]));
            browser.press(keys::ESCAPE);
            assert_eq!(browser.value("[$('#details').hidden, document.activeElement.id]"), json!([true, "search"]));
        });
    }
}
