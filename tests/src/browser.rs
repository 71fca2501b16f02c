//! Headless Chromium, driven through WebDriver.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::{Background, Scratch, http, items, run, wait_for};

/// WebDriver's codes for keys that type nothing.
pub mod keys {
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const UP: &str = "\u{e013}";
    pub const DOWN: &str = "\u{e015}";
}

pub struct Browser {
    session: String,
    _driver: Background,
}

#[track_caller]
fn post(url: &str, body: Value) -> Value {
    let mut answer = http().post(url).send(body.to_string()).unwrap();
    let text = answer.body_mut().read_to_string().unwrap();
    assert!(answer.status().is_success(), "{url}: {text}");
    serde_json::from_str::<Value>(&text).unwrap()["value"].take()
}

impl Browser {
    pub fn start(scratch: &Scratch) -> Self {
        let log = File::create(scratch.path().join("driver.log")).unwrap();
        let driver = Background::start(scratch.command("chromedriver").arg("--port=0").stdout(log));
        let port = || {
            let log = scratch.read("driver.log");
            Some(log.split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        };
        wait_for("chromedriver", || port().is_some());
        let mut args = Vec::from_iter(
            "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update \
             --disable-sync --disable-dev-shm-usage --window-size=1400,1100".split(' '),
        );
        // Chromium's sandbox refuses to run as root.
        args.extend((fs::metadata("/proc/self").unwrap().uid() == 0).then_some("--no-sandbox"));
        let url = format!("http://127.0.0.1:{}/session", port().unwrap());
        let wishes =
            json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = post(&url, json!({"capabilities": {"alwaysMatch": wishes}}));
        let session = format!("{url}/{}", session["sessionId"].as_str().unwrap());
        let browser = Self { session, _driver: driver };
        browser.resize(1400, 900);
        browser
    }

    /// Sends a WebDriver command, such as `back`.
    #[track_caller]
    pub fn ask(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), body)
    }

    /// Sends a command of Chromium's own protocol.
    pub fn devtools(&self, command: &str, parameters: Value) {
        self.ask("goog/cdp/execute", json!({"cmd": command, "params": parameters}));
    }

    pub fn resize(&self, width: u32, height: u32) {
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    /// Loads a page afresh, even if only its fragment is new.
    pub fn visit(&self, url: &str) {
        self.ask("url", json!({"url": "about:blank"}));
        self.ask("url", json!({"url": url}));
    }

    /// Opens the scratch folder's `report.html`.
    pub fn open(&self, scratch: &Scratch) {
        self.visit(&format!("file://{}", scratch.path().join("report.html").display()));
    }

    /// The value of an expression, once the page has drawn what it had to. `$` and `$$` find elements.
    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        let script = format!(
            "const $ = it => document.querySelector(it), $$ = it => [...document.querySelectorAll(it)];
             return new Promise(done => requestAnimationFrame(() => setTimeout(done))).then(async () => ({expression}))"
        );
        self.ask("execute/sync", json!({"script": script, "args": []}))
    }

    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts = self.value(&format!("$$({}).map(it => it.textContent)", json!(selector)));
        items(&texts).iter().map(|text| text.as_str().unwrap().to_owned()).collect()
    }

    /// The text of the first element that matches.
    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        self.texts(selector).into_iter().next().unwrap_or_else(|| panic!("no {selector}"))
    }

    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        let found = self.ask("element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.ask(&format!("element/{id}/{action}"), body);
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    /// Replaces what a box holds.
    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.act(selector, "clear", json!({}));
        self.act(selector, "value", json!({"text": text}));
    }

    /// Presses keys, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let stroke = |key: char| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key}));
        let actions = Vec::from_iter(keys.chars().flat_map(stroke));
        self.ask(
            "actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": actions}]}),
        );
    }

    /// The words on the printed page, with one space between each two.
    pub fn printed(&self, scratch: &Scratch) -> String {
        scratch.write(
            "printed.txt",
            self.ask("print", json!({"shrinkToFit": false})).as_str().unwrap(),
        );
        let line = "base64 -d printed.txt | pdftotext -raw - -";
        let text = run(scratch.command("sh").args(["-c", line])).exits(0).stdout;
        Vec::from_iter(text.split_whitespace()).join(" ")
    }

    /// Checks that the page has logged nothing, and has fetched nothing.
    #[track_caller]
    pub fn assert_quiet(&self) {
        assert_eq!(self.value("performance.getEntriesByType('resource').length"), 0);
        assert_eq!(self.ask("se/log", json!({"type": "browser"})), json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = http().delete(&self.session).call();
    }
}
