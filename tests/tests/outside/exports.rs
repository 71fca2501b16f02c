//! The metrics in promtool and in a real Prometheus, and the DOT in Graphviz.

use std::fs::File;
use std::net::TcpListener;
use std::process::Stdio;

use madcap_tests::{
    Background, Exporter, Ibsim, Run, Scratch, binary, get, hostile_fabric, items, metric, run,
    wait_for,
};
use serde_json::Value;

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../host/packaging/alerts.yml");

fn tool(scratch: &Scratch, line: &str) -> Run {
    run(scratch.command("sh").args(["-c", line])).exits(0)
}

outside_tests! {
    fn promtool_accepts_the_metrics_and_the_rules() {
        let scratch = hostile_fabric();
        for spec in ["demo", "opa-demo", "scenario.toml"] {
            let exporter = Exporter::start(&scratch, &mut scratch.command(binary()), &format!("--sim {spec} --routes"));
            scratch.write("metrics", exporter.scrape_when("madcap_up", 1.0));
            tool(&scratch, "promtool check metrics < metrics");
        }
        tool(&scratch, &format!("promtool check rules --lint-fatal {RULES}")).shows("SUCCESS");
    }

    fn prometheus_scrapes_an_injected_error_and_its_alert_comes() {
        let fabric = Ibsim::serve(Scratch::default(), "fat-tree:20");
        let exporter = Exporter::start(&fabric.scratch, &mut fabric.command(binary()), "--interval 300ms --timeout 20s");
        let target = exporter.url.split('/').nth(2).unwrap();
        fabric.scratch.write("prometheus.yml", format!(
            "global: {{ scrape_interval: 1s, evaluation_interval: 1s }}\nrule_files: ['{RULES}']\n\
             scrape_configs: [{{ job_name: madcap, static_configs: [{{ targets: ['{target}'] }}] }}]"
        ));
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = fabric.scratch.command("prometheus");
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data", &format!("--web.listen-address={address}")]);
        let _prometheus = Background::start(command.stdout(Stdio::null()).stderr(File::create(fabric.scratch.path().join("prometheus.log")).unwrap()));
        let wait_until = |query: &str, value: &str| wait_for(query, || {
            let query = query.replace('{', "%7B").replace('}', "%7D").replace('"', "%22");
            let answer = get(&format!("http://{address}/api/v1/query?query={query}")).and_then(|text| serde_json::from_str::<Value>(&text).ok());
            answer.is_some_and(|answer| answer["data"]["result"][0]["value"][1] == value)
        });

        let errors = r#"madcap_port_errors_total{node="leaf-1",port="3",peer_node="host-3",counter="SymbolErrorCounter"}"#;
        wait_until(errors, "0");
        fabric.tell("counter leaf-1 3 SymbolErrorCounter 77");
        wait_until(errors, "77");
        wait_until(r#"ALERTS{alertname="FabricLinkErrors",node="leaf-1",port="3"}"#, "1");

        assert_eq!(metric(&get(&exporter.url).unwrap(), "madcap_discoveries_total", &[]), Some(1.0));
        fabric.tell("down host-7");
        wait_until(r#"madcap_nodes{kind="adapter"}"#, "19");
    }

    fn graphviz_renders_each_node_and_link_and_hostile_names_as_text() {
        let scratch = hostile_fabric();
        for (spec, nodes, links, red) in [("demo", 24, 27, 2), ("scenario.toml", 9, 8, 5)] {
            scratch.madcap(&format!("--sim {spec} export dot -o fabric.dot")).exits(0);
            let rendered = tool(&scratch, "dot -Tsvg -o fabric.svg fabric.dot && dot -Tjson fabric.dot");
            assert_eq!(rendered.stderr, "");
            let (graph, svg) = (rendered.json(), scratch.read("fabric.svg"));
            let red_links = items(&graph["edges"]).iter().filter(|edge| edge["color"] == "red").count();
            assert_eq!([svg.matches("class=\"node\"").count(), items(&graph["edges"]).len(), red_links], [nodes, links, red]);
            let drawn = items(&graph["objects"]).iter().filter_map(|it| it["_ldraw_"].as_array()).flatten().filter_map(|it| it["text"].as_str());
            let drawn = Vec::from_iter(drawn);
            assert!(spec == "demo" || drawn.iter().any(|text| text.starts_with(r#"q"u#o\te<b>\x1b[31m\xff&amp;\N ("#)), "{drawn:?}");
        }
    }
}
