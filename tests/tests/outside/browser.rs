//! The HTML report in headless Chromium, driven through WebDriver.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use madcap_tests::{Background, Scratch, hostile_fabric, http, items, wait_for};
use serde_json::{Value, json};

mod corpus;

const ENTER: char = '\u{e007}';

struct Browser {
    session: String,
    _driver: Background,
}

fn post(url: &str, body: Value) -> Value {
    let mut answer = http().post(url).send(body.to_string()).unwrap();
    let text = answer.body_mut().read_to_string().unwrap();
    assert!(answer.status().is_success(), "{url}: {text}");
    serde_json::from_str::<Value>(&text).unwrap()["value"].take()
}

impl Browser {
    fn start(scratch: &Scratch) -> Self {
        let log = File::create(scratch.path().join("driver.log")).unwrap();
        let driver = Background::start(scratch.command("chromedriver").arg("--port=0").stdout(log));
        let port = || {
            Some(
                scratch
                    .read("driver.log")
                    .split_once("successfully on port ")?
                    .1
                    .split_once('.')?
                    .0
                    .to_owned(),
            )
        };
        wait_for("chromedriver", || port().is_some());
        let mut args = Vec::from_iter(
            "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update \
             --disable-sync --disable-dev-shm-usage --window-size=1400,1000".split(' '),
        );
        // Chromium's sandbox refuses to run as root.
        args.extend((fs::metadata("/proc/self").unwrap().uid() == 0).then_some("--no-sandbox"));
        let url = format!("http://127.0.0.1:{}/session", port().unwrap());
        let wishes =
            json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = post(&url, json!({"capabilities": {"alwaysMatch": wishes}}));
        Self {
            session: format!("{url}/{}", session["sessionId"].as_str().unwrap()),
            _driver: driver,
        }
    }

    fn ask(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), body)
    }

    fn open(&self, scratch: &Scratch, source: &str) {
        scratch.madcap(&format!("{source} export html -o report.html")).exits(0);
        self.ask(
            "url",
            json!({"url": format!("file://{}", scratch.path().join("report.html").display())}),
        );
    }

    fn act(&self, selector: &str, action: &str, body: Value) {
        let found = self.ask("element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.ask(&format!("element/{id}/{action}"), body);
    }

    fn texts(&self, selector: &str) -> Vec<String> {
        let script =
            "return [...document.querySelectorAll(arguments[0])].map(it => it.textContent)";
        let texts = self.ask("execute/sync", json!({"script": script, "args": [selector]}));
        items(&texts).iter().map(|text| text.as_str().unwrap().to_owned()).collect()
    }

    /// Checks that the page has its verdict, and has drawn and can show its nodes.
    #[track_caller]
    fn assert_drawn(&self, nodes: usize, source: &str) {
        self.assert_quiet();
        assert!(!self.texts("h1")[0].contains("JavaScript"), "{source}");
        assert!(self.texts("#summary dd").len() >= 3, "{source}");
        let script = "return [...document.querySelectorAll('#picture rect')].filter(it => it.getBoundingClientRect().width > 0).length";
        let drawn = self.ask("execute/sync", json!({"script": script, "args": []}));
        match self.texts("#hint")[0].contains("folded") {
            true => assert_ne!(drawn, 0, "{source}"),
            false => assert_eq!(drawn, nodes, "{source}"),
        }
        self.act("#picture rect", "click", json!({}));
        assert_eq!(self.texts("#details h2").len(), 1, "{source}");
        self.assert_quiet();
    }

    #[track_caller]
    fn assert_quiet(&self) {
        assert_eq!(self.ask("se/log", json!({"type": "browser"})), json!([]));
        assert_eq!(self.ask("execute/sync", json!({"script": "return performance.getEntriesByType('resource').length", "args": []})), 0);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = http().delete(&self.session).call();
    }
}

outside_tests! {
    fn the_report_can_be_searched_and_its_nodes_selected() {
        let scratch = hostile_fabric();
        let browser = Browser::start(&scratch);

        browser.open(&scratch, "--sim demo");
        assert_eq!(browser.texts("h1"), ["3 errors and 7 warnings."]);
        browser.act("#search", "value", json!({"text": "LEAF-"}));
        assert_eq!(browser.texts("#matches button"), ["leaf-edr", "leaf-fdr", "leaf-hdr", "leaf-xdr"]);
        browser.act("#matches button:nth-child(3)", "click", json!({}));
        assert_eq!(browser.texts("#details h2"), ["leaf-hdr"]);
        assert!(browser.texts("#details tr.warning")[0].contains("node02 mlx5_0 port 1Active4x EDRSymbolErrorCounter 1,840"));
        browser.act("#picture rect.warning", "click", json!({}));
        assert_eq!(browser.texts("#details h2"), ["node02 mlx5_0"]);
        browser.assert_quiet();

        browser.open(&scratch, "--sim scenario.toml");
        browser.act("#search", "value", json!({"text": format!("onerror{ENTER}")}));
        assert_eq!(browser.texts("#details h2"), ["</script><img src=x onerror=console.error(1)><!--"]);
        assert_eq!(browser.texts("img, b"), [""; 0]);
        browser.assert_quiet();

        browser.open(&scratch, "--sim fat-tree:2052");
        assert_eq!(browser.texts("#picture rect").iter().filter(|title| title.starts_with("18 hosts on leaf-")).count(), 114);
        browser.act("#search", "value", json!({"text": format!("host-200{ENTER}")}));
        assert_eq!([browser.texts("#details h2"), browser.texts("rect.selected")], [["host-200"], ["18 hosts on leaf-12"]]);
        browser.assert_quiet();
    }

    fn the_report_is_drawn_whatever_hangs_where() {
        let scratch = Scratch::default();
        let browser = Browser::start(&scratch);
        let on_spine = include_str!("../../data/cases/files/router-on-spine.txt");
        for (net, nodes) in [
            (on_spine.to_owned(), 8),
            (format!("{}\nCa 1 \"h5\"\n[1] \"leaf1\"[3]\nCa 1 \"h6\"\n[1] \"leaf2\"[3]\n", on_spine.replace("Rt 1", "Ca 1")), 10),
            (include_str!("../../data/cases/devices/planes.txt").to_owned(), 4),
            ("Ca 1 \"a\"\n[1] \"b\"[1]\nCa 1 \"b\"\n".into(), 2),
            ("Switch 4 \"a\"\n[1] \"b\"[1]\nSwitch 4 \"b\"\n".into(), 2),
            ("Switch 4 \"alone\"\n".into(), 1),
        ] {
            scratch.write("fabric.net", &net);
            browser.open(&scratch, "--sim fabric.net");
            browser.assert_drawn(nodes, &net);
        }
    }

    fn the_report_shows_the_worst_link_without_a_click() {
        let scratch = Scratch::with_scenario(
            "topology = 'fat-tree:36'
             ports = [{ node = 'host-*', counters = { PortRcvErrors = 50 } }, { node = 'host-35', counters = { PortRcvErrors = 60000 } }]",
        );
        let browser = Browser::start(&scratch);
        browser.open(&scratch, "--sim scenario.toml");
        assert!(browser.texts("article p")[0].starts_with("host-35 port 1 to leaf-2 port 17: PortRcvErrors 60,000"));
        browser.assert_quiet();
    }
}
