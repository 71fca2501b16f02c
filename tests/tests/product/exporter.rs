//! `exporter`, on the simulator and on files.

use std::io::{Read, Write};
use std::net::TcpStream;

use madcap_tests::{Exporter, Scratch, binary, get, metric, wait_for};

use crate::tree;

fn start(scratch: &Scratch, args: &str) -> Exporter {
    Exporter::start(scratch, &mut scratch.command(binary()), args)
}

#[test]
fn scrapes_send_nothing_to_the_fabric() {
    let fabric = tree("");
    let exporter = start(&fabric, "--sim scenario.toml --trace --interval 1h");
    exporter.scrape_when("madcap_sweeps_total", 1.0);
    let trace = fabric.read("exporter.log");
    let ages = [(); 3]
        .map(|()| metric(&get(&exporter.url).unwrap(), "madcap_sweep_age_seconds", &[]).unwrap());
    assert!(ages[0] < ages[2] && trace.contains("> Get PortCounters"));
    assert_eq!(fabric.read("exporter.log"), trace);
}

#[test]
fn it_rediscovers_only_when_the_fabric_may_have_changed_and_never_clears() {
    for (scenario, is_rediscovered) in [
        ("ports = [{ node = 'host-2', per_second = { PortRcvErrors = 200 } }]", false),
        ("ports = [{ node = 'host-2', per_second = { LinkDownedCounter = 50 } }]", true),
        ("faults = [{ node = 'host-2', silent = true }]", true),
        ("ports = [{ node = 'host-2', state = 'Init' }]", true),
    ] {
        let fabric = tree(scenario);
        let metrics = start(&fabric, "--sim scenario.toml --trace --interval 50ms")
            .scrape_when("madcap_sweeps_total", 4.0);
        assert_eq!(
            metric(&metrics, "madcap_discoveries_total", &[]) > Some(1.0),
            is_rediscovered,
            "{scenario}"
        );
        assert!(
            is_rediscovered
                || metric(&metrics, "madcap_finding", &["errors_rising", "host-2", "leaf-1"])
                    == Some(1.0)
        );
        assert!(!fabric.read("exporter.log").contains("> Set"));
    }
}

#[test]
fn a_failed_sweep_shows_no_stale_values_and_the_next_recovers() {
    let fabric = tree("");
    fabric.sim("scan -o saved.json");
    let (exporter, saved) =
        (start(&fabric, "--from saved.json --interval 20ms"), fabric.read("saved.json"));
    exporter.scrape_when("madcap_up", 1.0);
    fabric.write("saved.json", "{");
    let metrics = exporter.scrape_when("madcap_sweep_failures_total", 1.0);
    assert_eq!(
        [metric(&metrics, "madcap_up", &[]), metric(&metrics, "madcap_port_active", &[])],
        [Some(0.0), None]
    );
    wait_for("the complaint", || fabric.read("exporter.log").contains("cut short"));
    fabric.write("saved.json", saved);
    exporter.scrape_when("madcap_up", 1.0);
}

#[test]
fn other_requests_are_refused_and_an_idle_client_holds_up_nobody() {
    let scratch = Scratch::default();
    let exporter = start(&scratch, "--sim opa-demo");
    let address = exporter.url.split('/').nth(2).unwrap();
    let _idle = TcpStream::connect(address).unwrap();
    let endless = format!("GET /{}", "a".repeat((16 << 10) - 5));
    for (request, status) in [
        ("GET / HTTP/1.1\r\n\r\n", "404"),
        ("POST /metrics HTTP/1.1\r\n\r\n", "405"),
        ("\x16\x03\x01", "400"),
        (&endless, "431"),
        ("HEAD /metrics?a HTTP/1.0\r\n\r\n", "200"),
    ] {
        let (mut client, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        client.write_all(request.as_bytes()).unwrap();
        client.read_to_string(&mut answer).unwrap();
        assert_eq!(answer.split(' ').nth(1), Some(status));
    }
    scratch
        .madcap(&format!("--sim demo exporter --listen {address}"))
        .exits(2)
        .says("cannot listen");
    scratch.madcap("exporter --help").shows("[default: 127.0.0.1:9683]");
}
