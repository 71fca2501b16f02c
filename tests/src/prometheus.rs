//! A real Prometheus that scrapes an exporter.

use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Background, Exporter, Scratch, http, wait_for};

pub struct Prometheus {
    _process: Background,
    address: SocketAddr,
}

impl Prometheus {
    pub fn start(scratch: &Scratch, exporter: &Exporter, rules: &str) -> Self {
        let config = json!({
            "global": { "scrape_interval": "1s", "evaluation_interval": "1s" },
            "rule_files": [rules],
            "scrape_configs": [{ "job_name": "madcap", "static_configs": [{ "targets": [exporter.address()] }] }],
        });
        scratch.write("prometheus.yml", config.to_string());
        let address =
            TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a free port");
        let log = File::create(scratch.path().join("prometheus.log")).expect("a log file");
        let mut command = scratch.command("prometheus");
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        command.arg(format!("--web.listen-address={address}")).stdout(Stdio::null()).stderr(log);
        Self { _process: Background::start(&mut command), address }
    }

    /// The series that a query gives, as soon as it gives any.
    #[track_caller]
    pub fn query(&self, query: &str) -> Value {
        let ask = || {
            let request =
                http().get(format!("http://{}/api/v1/query", self.address)).query("query", query);
            serde_json::from_str::<Value>(&request.call().ok()?.body_mut().read_to_string().ok()?)
                .ok()
        };
        let mut answer = Value::Null;
        wait_for(query, || {
            answer = ask().unwrap_or_default();
            assert!(answer["errorType"] != "bad_data", "{query}: {answer}");
            answer["data"]["result"][0].is_object()
        });
        answer["data"]["result"].take()
    }
}
