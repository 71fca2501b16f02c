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
fn a_later_sweep_asks_only_for_what_can_change_and_never_clears() {
    let fabric = tree("ports = [{ node = 'host-2', per_second = { PortRcvErrors = 2000 } }]");
    let exporter = start(&fabric, "--sim scenario.toml --routes --trace --interval 50ms");
    let metrics = exporter.scrape_when("madcap_sweeps_total", 4.0);
    assert_eq!(
        metric(&metrics, "madcap_finding", &["errors_rising", "host-2", "leaf-1"]),
        Some(1.0)
    );
    assert_eq!(metric(&metrics, "madcap_route_pairs", &["reachable"]), Some(36.0 * 35.0));
    let (trace, scan) = (fabric.read("exporter.log"), fabric.sim("scan --routes --trace").stderr);
    for request in ["> Get ClassPortInfo", "> Get LinearForwardingTable", "> Set"] {
        assert_eq!(trace.matches(request).count(), scan.matches(request).count(), "{request}");
    }
}

#[test]
fn the_compact_mode_is_small_and_both_say_where_each_node_stands() {
    let scratch = Scratch::default();
    let [full, compact] = ["", "--compact"].map(|mode| {
        start(&scratch, &format!("--sim pod:40 --interval 1h {mode}")).scrape_when("madcap_up", 1.0)
    });
    assert!(10 * compact.len() < full.len() && 5 * compact.lines().count() < full.lines().count());
    for place in [
        r#"short_name="gpu033 mlx5_2",host="gpu033",tier="host",rail="mlx5_2"}"#,
        r#"short_name="leaf-su2-r3",tier="leaf",rail="mlx5_2"}"#,
        r#"short_name="spine-1",tier="spine"}"#,
    ] {
        assert!(full.contains(place) && compact.contains(place), "{place}");
    }
    assert_eq!(metric(&compact, "madcap_subnet_managers", &["standby"]), Some(0.0));
    assert_eq!(metric(&compact, "madcap_subnet_manager_info", &["gpu001", "master"]), Some(1.0));
}

#[test]
fn gzip_is_given_to_those_who_ask_and_stalled_readers_hold_up_nobody() {
    let scratch = Scratch::default();
    let exporter = start(&scratch, "--sim fat-tree:324 --interval 1h");
    let plain = exporter.scrape_when("madcap_up", 1.0);
    let ask = |codings: &str| {
        let mut client = TcpStream::connect(exporter.address()).unwrap();
        write!(client, "GET /metrics HTTP/1.0\r\nAccept-Encoding: {codings}\r\n\r\n").unwrap();
        client
    };
    let _stalled = Vec::from_iter((0..20).map(|_| ask("identity")));
    let _idle = Vec::from_iter((0..120).map(|_| TcpStream::connect(exporter.address()).unwrap()));
    let body = |codings| {
        let (mut client, mut answer) = (ask(codings), Vec::new());
        // The server would give the others 60 s.
        client.set_read_timeout(Some(std::time::Duration::from_secs(30))).unwrap();
        client.read_to_end(&mut answer).unwrap();
        answer.split_off(answer.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4)
    };
    let packed = body("deflate, GZIP;q=0.5");
    let unpacked = std::io::read_to_string(flate2::read::GzDecoder::new(&packed[..])).unwrap();
    assert_eq!(
        unpacked.split_once("madcap_nodes").unwrap().1,
        plain.split_once("madcap_nodes").unwrap().1
    );
    assert!(10 * packed.len() < plain.len() && body("gzip;q=0").starts_with(b"# HELP"));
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
    let address = exporter.address();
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
