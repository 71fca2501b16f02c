//! The HTML report in headless Chromium, opened as a file.

use std::fs;

use madcap_tests::{Browser, HOSTILE, Scratch, hostile_fabric, keys};
use serde_json::json;

mod corpus;
mod readers;

/// `.ci/run` installs it.
const AXE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../target/tools/node_modules/axe-core/axe.min.js");

/// `command` has the source, `export html` and any options.
#[track_caller]
fn open(browser: &Browser, scratch: &Scratch, command: &str, status: i32) {
    scratch.madcap(&format!("{command} -o report.html")).exits(status);
    browser.open(scratch);
}

fn find(browser: &Browser, text: &str) {
    browser.fill("#search", &format!("{text}{}", keys::ENTER));
}

/// Whether all of the first element that matches is on the screen, with nothing over it.
fn is_in_view(browser: &Browser, selector: &str) -> bool {
    let script = "it => { const { left, top, right, bottom } = it.getBoundingClientRect();
        return left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight
            && it.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2)) }";
    browser.value(&format!("({script})($({}))", json!(selector))) == true
}

/// Checks that the picture has words, that it fits, and that a node of it can be selected.
#[track_caller]
fn assert_drawn(browser: &Browser, source: &str) {
    assert!(!browser.texts("#picture .caption").is_empty(), "{source}");
    let fits = "$$('#picture .frame').map(it => it.getBoundingClientRect()).every(it => it.right <= innerWidth && it.bottom <= innerHeight)";
    assert_eq!(browser.value(fits), true, "{source}");
    browser.click("#inventory tbody a");
    let name = browser.text("#details h2");
    (0..5).for_each(|_| browser.click("#zoom-in"));
    assert!(browser.texts("#picture .name, #picture .tag").contains(&name), "{source}");
    browser.assert_quiet();
}

fn serious_faults(browser: &Browser) -> serde_json::Value {
    browser.ask("execute/sync", json!({"script": fs::read_to_string(AXE).expect(AXE), "args": []}));
    browser.value(
        "(await axe.run()).violations.filter(it => ['serious', 'critical'].includes(it.impact))
            .map(it => [it.id, it.nodes[0].html, it.nodes[0].failureSummary])",
    )
}

outside_tests! {
    fn the_heading_says_what_and_when_and_how_it_is() {
        let scratch = Scratch::with_scenario("topology = 'fat-tree:54'\nfaults = [{ node = 'leaf-2', silent = true }]");
        let browser = Browser::start(&scratch);
        let looks = || browser.value("$$('.badge').map(it => [it.textContent, getComputedStyle(it, '::before').content[1]])");
        open(&browser, &scratch, "--sim demo export html", 0);
        assert_eq!((browser.text("#verdict"), looks()), ("3 errors and 7 warnings.".into(), json!([["Faulty", "✕"]])));
        open(&browser, &scratch, "--sim scenario.toml export html", 3);
        assert_eq!(looks(), json!([["Incomplete", "?"]]));

        let written = scratch.madcap("--sim fat-tree:54 ibnetdiscover").exits(0).stdout;
        let dated = written.lines().map(|it| if it.contains("generated on") { "# Topology file: generated on Mon Mar  2 03:12:40 2026" } else { it });
        scratch.write("fabric.txt", Vec::from_iter(dated).join("\n") + "\n");
        open(&browser, &scratch, "--from fabric.txt export html --title Hall<2>", 0);
        assert_eq!(browser.value("document.title"), "Hall<2>: Scanned Mon Mar 2 03:12:40 2026 from host-1");
        assert_eq!((browser.text("h1"), looks()), ("Hall<2>".into(), json!([["No faults found", "✓"]])));
    }

    fn the_findings_show_without_the_picture_and_without_any_script() {
        let scratch = Scratch::default();
        let browser = Browser::start(&scratch);
        browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": "document.createElementNS = null"}));
        open(&browser, &scratch, "--sim demo export html", 0);
        assert!(browser.text("#apology").contains("could not be drawn"));
        browser.click("#findings a");
        assert_eq!(browser.texts("#details h2"), ["spine-1"]);

        browser.devtools("Emulation.setScriptExecutionDisabled", json!({"value": true}));
        browser.open(&scratch);
        let printed = browser.printed(&scratch);
        assert!(printed.contains("3 errors and 7 warnings") && printed.contains("runs at 1x EDR"), "{printed}");
    }

    fn a_pod_has_its_groups_and_rails_named_and_every_error_in_view() {
        let scratch = Scratch::with_scenario(
            "topology = 'pod:128'
             ports = [{ node = 'gpu100 mlx5_3', rate = '1xNDR' }, { node = 'leaf-su1-r1', port = 40, rate = '1xNDR' }]",
        );
        let browser = Browser::start(&scratch);
        open(&browser, &scratch, "--sim scenario.toml export html --no-routes", 0);
        let tiers = browser.text("#tiers");
        assert!(tiers.contains("32 leaves, 1,024 adapters · 128 named hosts · 4 groups · 8 rails, named mlx5_0, "), "{tiers}");
        assert!(browser.texts("#picture .caption")[2].starts_with("Group 2 · 8 leaves, 256 adapters"));
        assert_eq!(browser.texts(".mark.error").len(), 2);
        assert!(is_in_view(&browser, ".mark.error") && is_in_view(&browser, ".mark.error + .mark.error"));
        assert!(!browser.texts("#picture .name").contains(&"gpu100 mlx5_3".into()));

        browser.click(".mark.error");
        assert!(browser.text("#ports [aria-current]").contains("runs at 1x NDR"));
        find(&browser, "gpu100 mlx5_3");
        (0..3).for_each(|_| browser.click("#zoom-in"));
        assert!(browser.texts("#picture .name").contains(&"gpu100 mlx5_3".into()));
        find(&browser, "leaf-su1-r1");
        assert_eq!((browser.texts("#panel .cage").len(), browser.texts("#panel .error")), (32, vec!["20/2".into()]));
        browser.assert_quiet();
    }

    fn what_has_gone_since_is_marked_and_listed() {
        let scratch = Scratch::with_scenario("topology = 'fat-tree:72'\nports = [{ node = 'leaf-3', state = 'Down' }]");
        scratch.write("old.json", scratch.madcap("--sim fat-tree:72 scan --json").exits(0).stdout);
        let browser = Browser::start(&scratch);
        open(&browser, &scratch, "--sim scenario.toml export html --since old.json", 0);
        assert!(browser.text("#notices h3").contains("A switch has gone"));
        assert_eq!((browser.text(".badge"), browser.texts("#work tbody tr").len()), ("Something has gone".into(), 1));
        browser.fill("#changes input", "node leaf-3");
        assert_eq!(browser.texts("#changes tbody tr"), ["leaf-3noderemoved"]);
        browser.click(".mark.gone");
        let details = browser.text("#details");
        // What the earlier scan read of it is not true of now.
        assert!(details.starts_with("leaf-3") && details.contains("has gone since") && !details.contains("Active") && !details.contains("LID"), "{details}");
        browser.assert_quiet();
    }

    fn the_work_order_tells_swapped_cables_apart_and_has_those_that_flap_or_have_gone() {
        let net = |[a, b]: [u8; 2], more: &str| format!("Switch 8 \"s\"\nCa 1 \"h1\"\n[1] \"s\"[{a}]\nCa 1 \"h2\"\n[1] \"s\"[{b}]\nCa 1 \"h3\"\n[1] \"s\"[3]\n{more}");
        let scratch = Scratch::with_scenario("topology = 'now.net'\nports = [{ node = 'h3', counters = { LinkDownedCounter = 40 } }]");
        scratch.write("now.net", net([2, 1], ""));
        scratch.write("then.net", net([1, 2], "Switch 2 \"t\"\n[1] \"s\"[8]\nCa 1 \"h4\"\n[1] \"t\"[2]\n"));
        scratch.write("old.json", scratch.madcap("--sim then.net scan --json").exits(0).stdout);
        scratch.write("plan.csv", "a,p,b,q,id\ns,1,h1,1,C1\ns,2,h2,1,C2\n");
        let browser = Browser::start(&scratch);
        open(&browser, &scratch, "--sim scenario.toml export html --since old.json --expect plan.csv --columns A,B,C,D,E", 0);
        let jobs = browser.texts("#work tbody tr");
        assert!(jobs.len() == 4 && jobs[1..3].iter().all(|it| it.contains("should lead to")), "{jobs:#?}");
        assert!(jobs[1].contains("plan for s port 1: cable C1 in row 2; plan for h2 port 1: cable C2"), "{jobs:#?}");
        assert!(jobs[2].contains("Job 2 moves this cable too") && jobs[0].contains("LinkDownedCounter 40"), "{jobs:#?}");
        assert!(jobs[3].starts_with("4ts port 8") && jobs[3].contains("has power"), "{jobs:#?}");

        open(&browser, &scratch, "--sim demo export html node01", 0);
        assert!(browser.text("h1").contains("judged only for") && browser.text("#work").contains("others were not judged"));
    }

    fn the_work_order_has_each_cable_once_with_what_tells_it_apart() {
        let scratch = Scratch::default();
        scratch.write("plan.csv", "cable id,device,port,peer,peer port\nC-17,spine-1,2/1,leaf-edr,35\n");
        let browser = Browser::start(&scratch);
        open(&browser, &scratch, "--sim demo export html --cables --expect plan.csv --columns B,C,D,E,A", 0);
        let cells = browser.texts("#work tbody tr:first-child td");
        assert_eq!(cells[..3], ["1", "spine-1 port 3 (2/1)", "leaf-edr port 35"]);
        assert!(cells[3].contains("serial SIM00018C003") && cells[3].ends_with("plan: cable C-17 in row 2"), "{cells:?}");
        assert!(cells[4].contains("runs at 1x EDR") && cells[5].starts_with("Reseat the cable"), "{cells:?}");
        find(&browser, "c-17");
        assert!(browser.text("#ports [aria-current]").contains("cable C-17 in row 2"));
        // Three findings share the second cable. An MTU and a link in Init need no hands.
        assert_eq!(browser.texts("#work tbody tr").len(), 3);
    }

    fn tables_sort_and_filter_and_carry_cables_and_inventory() {
        let scratch = Scratch::default();
        let browser = Browser::start(&scratch);
        open(&browser, &scratch, "--sim demo export html --cables", 0);
        let light = 1 + browser.texts("#cables th").iter().position(|it| it == "Light, dBm").unwrap();
        let sorted = || {
            browser.click(&format!("#cables th:nth-child({light}) button"));
            browser.text(&format!("#cables td:nth-child({light})")).parse::<f64>().unwrap()
        };
        assert!(sorted() == -9.4 && sorted() > 0.0);
        browser.fill("#cables input", "18c003 LEAF-EDR");
        assert!(browser.text("#cables [role=status]").starts_with("1 row with"));
        browser.click("#cables tbody a");
        assert!(browser.text("#ports .readings").contains("Light received"));
        browser.fill("#hosts input", "store01");
        assert!(browser.text("#hosts tbody").contains("mlx5_0leaf-edr port 4, leaf-hdr port"));
        browser.fill("#inventory input", "spine-2");
        assert!(browser.text("#inventory tbody").contains("Quantum-2Simulated switch"));
        assert!(browser.text("#notices").contains("One lane has much less light"));
    }

    fn the_demo_reads_well() {
        let scratch = Scratch::default();
        let browser = Browser::start(&scratch);
        open(&browser, &scratch, "--sim demo export html", 0);
        assert!(!browser.text("main").contains('`') && browser.texts("#findings .step code").contains(&"madcap port reset".into()));
        assert!(browser.text("#tiers").contains("16 adapters, 1 router"));
        browser.click("#summary a");
        assert!(browser.text("#details").contains("node07 mlx5_0 port 1: stays in Init"));
        for (name, words) in [("gateway", "Rolerouter"), ("old03", "ModelTrue Scale"), ("leaf-hdr", "ModelQuantum")] {
            find(&browser, name);
            assert!(browser.text("#details dl").contains(words), "{}", browser.text("#details dl"));
        }
        assert!(!browser.text("#inventory").contains("vendor 0x"));
    }

    fn hostile_descriptions_stay_text() {
        let scratch = hostile_fabric();
        let browser = Browser::start(&scratch);
        open(&browser, &scratch, "--sim scenario.toml export html", 0);
        let markup = str::from_utf8(HOSTILE[2]).unwrap();
        browser.fill("#search", markup);
        assert_eq!(browser.texts("#matches b"), [markup]);
        browser.press(keys::ENTER);
        assert_eq!(browser.texts("#details h2"), [markup]);
        assert_eq!(browser.value("/^#node=0x[0-9a-f]{16}$/.test(location.hash)"), true);
        browser.fill("#hosts input", markup);
        browser.value(&format!("location.hash = 'node=' + {}", json!(markup)));
        assert!(browser.text("#details").contains(markup));
        assert_eq!(browser.value("[$$('img').length, $$('script').length, $$('b').filter(it => !it.closest('#matches, .step')).length]"), json!([0, 2, 0]));
        browser.assert_quiet();
    }

    fn axe_finds_no_serious_fault() {
        let scratch = Scratch::with_scenario("topology = 'demo'\nfaults = [{ node = 'leaf-xdr', silent = true }]");
        let browser = Browser::start(&scratch);
        for (command, status, width, colours) in [("--sim demo export html --cables", 0, 1400, "light"), ("--sim scenario.toml export html", 3, 390, "dark")] {
            browser.resize(width, 850);
            browser.devtools("Emulation.setEmulatedMedia", json!({"features": [{"name": "prefers-color-scheme", "value": colours}]}));
            open(&browser, &scratch, command, status);
            assert_eq!(serious_faults(&browser), json!([]), "{command}");
            find(&browser, "spine-1 port 3");
            browser.fill("#search", "leaf");
            assert_eq!(serious_faults(&browser), json!([]), "{command}");
        }
    }

    fn the_report_is_drawn_whatever_hangs_where() {
        let scratch = Scratch::default();
        let browser = Browser::start(&scratch);
        let on_spine = include_str!("../../data/cases/files/router-on-spine.txt");
        for net in [
            on_spine,
            &format!("{}\nCa 1 \"h5\"\n[1] \"leaf1\"[3]\nCa 1 \"h6\"\n[1] \"leaf2\"[3]\n", on_spine.replace("Rt 1", "Ca 1")),
            include_str!("../../data/cases/devices/planes.txt"),
            "Ca 1 \"a\"\n[1] \"b\"[1]\nCa 1 \"b\"\n",
            "Switch 4 \"a\"\n[1] \"b\"[1]\nSwitch 4 \"b\"\n",
            "Switch 4 \"alone\"\n",
        ] {
            scratch.write("fabric.net", net);
            open(&browser, &scratch, "--sim fabric.net export html", 0);
            assert_drawn(&browser, net);
        }
    }

    fn the_report_shows_the_worst_link_without_a_click() {
        let scratch = Scratch::with_scenario(
            "topology = 'fat-tree:36'
             ports = [{ node = 'host-*', counters = { PortRcvErrors = 50 } }, { node = 'host-35', counters = { PortRcvErrors = 60000 } }]",
        );
        let browser = Browser::start(&scratch);
        open(&browser, &scratch, "--sim scenario.toml export html", 0);
        assert!(browser.text("article p").starts_with("host-35 port 1 to leaf-2 port 17: PortRcvErrors 60,000"));
        browser.assert_quiet();
    }
}
