//! The metrics in promtool and in a real Prometheus, and the DOT in Graphviz.

use madcap_tests::{
    Exporter, Ibsim, Prometheus, Run, Scratch, binary, get, hostile_fabric, items, metric, run,
};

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
        let prometheus = Prometheus::start(&fabric.scratch, &exporter, RULES);
        let wait_until = |query: &str, value: &str| prometheus.query(&format!("{query} == {value}"));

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
