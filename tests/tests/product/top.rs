//! `top --once`, and what `check` and `counters` say of congestion.

use madcap_tests::{Scratch, items, madcap};
use serde_json::{Value, json};

use crate::{notices, pod, tree};

const JOB: &str = "gpu[025-040]";

fn ends(link: &Value) -> Value {
    json!([link["a"]["description"], link["a"]["port"], link["b"]["description"]])
}

fn first_link(fabric: &Scratch, target: &str) -> Value {
    let top = fabric.sim(&format!("top --once --json {target}")).exits(0).json();
    assert_eq!(top["links"][0], top["likely_cause"]);
    top["links"][0].clone()
}

#[test]
fn a_slow_link_on_a_jobs_routes_comes_first() {
    let flows = format!("flows = [{{ from = '{JOB}', load = 0.9 }}]\n");
    let route = pod("").sim("trace gpu025 gpu040 --json").exits(0).json();
    let hop = &route["paths"][2]["hops"][0];
    let (leaf, port) = (hop["description"].as_str().unwrap(), &hop["out_port"]);
    for (flows, marks) in [(&*flows, json!(["slow", "root"])), ("", json!(["slow"]))] {
        let fabric =
            pod(&format!("{flows}ports = [{{ node = '{leaf}', port = {port}, rate = '1xEDR' }}]"));
        let link = first_link(&fabric, JOB);
        assert!(
            ["a", "b"]
                .iter()
                .any(|end| link[end]["description"] == leaf && link[end]["port"] == *port),
            "{link}"
        );
        assert_eq!(link["marks"], marks);
    }
}

#[test]
fn the_root_of_many_senders_comes_before_the_ports_that_wait_more() {
    let fabric = pod(
        "flows = [{ from = 'gpu[025-039]', to = 'gpu040' }, { from = 'gpu[025-032] mlx5_3', pattern = 'ring', load = 0.2 }]",
    );
    let top = fabric.sim(&format!("top --json {JOB}")).exits(0).json();
    let links = items(&top["links"]);
    // One for each rail.
    for link in &links[..8] {
        assert!(link["b"]["description"].as_str().unwrap().starts_with("gpu040 "), "{link}");
        assert_eq!(
            [&link["root"], &link["a"]["wait_ticks_per_second"]],
            [&json!("full"), &json!(0.0)]
        );
    }
    assert!(links[8..].iter().all(|link| link["root"].is_null()));
    assert_eq!((&links[8]["marks"], &links[8]["behind"]["port"]), (&json!(["behind"]), &json!(8)));
    fabric
        .sim(&format!("top {JOB} --sort wait -n 1"))
        .shows("behind")
        .shows("Counters include other jobs' traffic");
}

#[test]
fn a_host_that_drains_slowly_is_a_root_though_its_link_is_idle() {
    let fabric = tree(
        "flows = [{ from = 'host-1', to = 'host-30' }]\nnodes = [{ node = 'host-30', receive_limit = 0.2 }]",
    );
    let link = first_link(&fabric, "host-[1,30]");
    assert_eq!(
        [ends(&link), link["root"].clone(), link["ports_behind"].clone()],
        [json!(["leaf-2", 12, "host-30"]), json!("slow_receiver"), json!(3)]
    );
}

#[test]
fn congestion_that_another_job_causes_is_traced_as_far_as_the_view_goes() {
    let fabric = tree("flows = [{ from = 'host-[1-3]', to = 'host-4' }]");
    let link = first_link(&fabric, "host-[1,5]");
    assert_eq!(
        [ends(&link), link["root"].clone()],
        [json!(["host-1", 1, "leaf-1"]), json!("unexplained")]
    );
    assert_eq!(ends(&first_link(&fabric, "leaf-1")), json!(["leaf-1", 4, "host-4"]));
}

#[test]
fn without_a_target_the_busiest_come_first_and_tiers_are_summed() {
    let top = madcap("--sim busy top --json").exits(0).json();
    let uses = Vec::from_iter(
        items(&top["links"]).iter().map(|it| (it["use"].as_f64().unwrap() * 1000.0).round()),
    );
    assert!(uses.len() == 1024 && uses.is_sorted_by(|a, b| a >= b) && uses[0] == 1000.0);
    let tier = &top["tiers"][0];
    assert_eq!(
        json!([tier["name"], tier["links"], tier["up"]["waiting_ports"], tier["new_errors"]]),
        json!(["host-leaf", 512, 6, 3])
    );
}

#[test]
fn waiting_is_ranked_and_is_a_share_only_where_the_tick_is_known() {
    let waits =
        "ports = [{ node = 'leaf-2', port = 20, per_second = { PortXmitWait = 200_000_000 } }]";
    let fabric = tree(waits);
    let wait = |fabric: &Scratch, options: &str| {
        let end = fabric.sim(&format!("top --json --sort wait {options}")).exits(0).json()["links"]
            [0]["a"]
            .clone();
        assert_eq!(json!([end["description"], end["port"]]), json!(["leaf-2", 20]));
        end["wait_share"].as_f64().map(|share| (100.0 * share).round())
    };
    assert_eq!([wait(&fabric, ""), wait(&fabric, "--tick 4ns")], [None, Some(80.0)]);
    // A switch's cycle takes two flits, or 1.28 ns.
    assert_eq!(wait(&tree(&format!("fabric = 'omni-path'\n{waits}")), ""), Some(26.0));
    fabric.sim("top --sort wait -n 1").shows("Wait/s").shows("200M");
    let table = fabric.sim("counters --interval 1").exits(0).stdout;
    assert!(table.lines().nth(1).unwrap().contains("200,000,"), "{table}");
    assert_eq!(notices(&fabric.sim("check --interval 1 --json").exits(0).json()), ["congested"]);
    assert_eq!(
        notices(&tree(&waits.replace("200_", "2_")).sim("check --interval 1 --json").json()),
        [""; 0]
    );
}

#[test]
fn a_refresh_asks_only_the_devices_that_matter() {
    let fabric = Scratch::with_scenario("topology = 'fat-tree:108'");
    let sent = |sweeps: usize| {
        fabric
            .sim(&format!("watch host-[20,40] --interval 1ms --count {sweeps} --trace"))
            .exits(0)
            .sent()
    };
    let refresh = sent(2).split_off(sent(1).len());
    let lids = std::collections::BTreeSet::from_iter(
        refresh.iter().filter(|it| it.route.is_none()).map(|it| it.lid),
    );
    // The two hosts, their leaves, and a spine for each direction.
    assert!(lids.contains(&Some(20)) && lids.contains(&Some(40)) && lids.len() <= 6, "{lids:?}");
    assert!(
        refresh.len() < 100 && refresh.iter().all(|it| it.method == "Get"),
        "{}",
        refresh.len()
    );
}

#[test]
fn what_cannot_be_read_is_not_shown_as_idle() {
    let fabric = tree(
        "faults = [{ node = 'leaf-2', class = 'performance', silent = true }, { node = 'host-30', class = 'performance', silent = true }]",
    );
    let top = fabric.sim("top --json").exits(3).json();
    let last = items(&top["links"]).last().unwrap();
    assert_eq!((&last["b"]["description"], &last["use"]), (&json!("host-30"), &Value::Null));
    fabric.sim("top").shows("The use of 1 link is not known");
    fabric.sim("scan -o saved.json");
    fabric.madcap("--from saved.json top").exits(2).says("needs a fabric");
    fabric.sim("top nobody").exits(2).says("nobody");
}

#[test]
fn a_job_is_not_called_healthy_while_something_is_hidden_or_dropped() {
    let top = |scenario: &str| tree(scenario).sim("top host-[2-7] --once -n 1");
    top("faults = [{ node = 'host-7', silent = true }]")
        .exits(3)
        .shows("Not on the fabric: host-7")
        .shows("leaf-1 port 7");
    top("ports = [{ node = 'host-7', state = 'Down' }]")
        .exits(0)
        .shows("Not on the fabric: host-7");
    top("ports = [{ node = 'host-3', per_second = { PortXmitDiscards = 500 } }]")
        .shows("Likely cause: leaf-1 port 3 > host-3 port 1 has dropped packets (500)");
    top("ports = [{ node = 'host-3', counters = { SymbolErrorCounter = 65535 } }]")
        .shows("saturated")
        .shows("hides new errors");
    top("ports = [{ node = 'host-3', rate = '1xEDR' }]").shows("Idle, but worth a look");
}

#[test]
fn a_full_uplink_is_not_blamed_alone_when_its_traffic_fills_a_hosts_link() {
    tree("flows = [{ from = 'host-[1-4]', to = 'host-30' }]")
        .sim("top host-[1-4,30] --once")
        .shows("The link to host-30 is full too");
}
