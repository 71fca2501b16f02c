//! The monitor beside OpenSM, its alerts in promtool, and its dashboard in a real Prometheus.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use madcap_tests::{
    Background, Exporter, Ibsim, Prometheus, Scratch, binary, get, items, metric, run, wait_for,
};
use serde_json::{Value, json};

const PACKAGING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../host/packaging");

/// An exporter's scrapes, each standing for some minutes.
struct Recording {
    fabric: Ibsim,
    exporter: Exporter,
    series: BTreeMap<String, Vec<String>>,
    minutes: usize,
}

impl Recording {
    fn of(scenario: &str, options: &str) -> Self {
        let scratch = Scratch::with_scenario(&format!("topology = 'fabric.net'\n{scenario}"));
        scratch.write("fabric.net", net_file());
        let fabric = Ibsim::serve(scratch, "scenario.toml");
        let exporter = Exporter::start(
            &fabric.scratch,
            &mut fabric.command(binary()),
            &format!("--interval 20ms --timeout 20s {options}"),
        );
        let mut recording = Self { fabric, exporter, series: BTreeMap::new(), minutes: 0 };
        recording.after(&[], 2);
        recording
    }

    /// A sweep that began after these console lines.
    fn scrape_after(&self, lines: &[&str]) -> String {
        lines.iter().for_each(|line| self.fabric.tell(line));
        let sweeps = metric(&get(&self.exporter.url).unwrap(), "madcap_sweeps_total", &[]).unwrap();
        self.exporter.scrape_when("madcap_sweeps_total", sweeps + 3.0)
    }

    fn after(&mut self, lines: &[&str], minutes: usize) -> String {
        let scrape = self.scrape_after(lines);
        for (series, value) in
            scrape.lines().filter(|it| !it.starts_with('#')).filter_map(|it| it.rsplit_once(' '))
        {
            let values = self.series.entry(series.into()).or_default();
            values.resize(self.minutes, "_".into());
            values.resize(self.minutes + minutes, value.into());
        }
        self.minutes += minutes;
        for values in self.series.values_mut().filter(|it| it.len() + minutes == self.minutes) {
            values.push("stale".into());
        }
        scrape
    }

    /// Has promtool confirm that just these alerts have fired, and so many of each.
    #[track_caller]
    fn raises(&self, alerts: &[&str]) {
        let series = self
            .series
            .iter()
            .map(|(series, values)| json!({ "series": series, "values": values.join(" ") }));
        let expected = alerts
            .iter()
            .map(|name| json!({ "labels": format!("{{alertname=\"{name}\"}}"), "value": 1 }));
        let test = json!({
            "rule_files": [format!("{PACKAGING}/alerts.yml")],
            "tests": [{
                "interval": "1m",
                "input_series": Vec::from_iter(series),
                "promql_expr_test": [{
                    "expr": "count by (alertname) (count_over_time(ALERTS{alertstate=\"firing\"}[1d]))",
                    "eval_time": format!("{}m", self.minutes - 1),
                    "exp_samples": Vec::from_iter(expected),
                }],
            }],
        });
        self.fabric.scratch.write("test.yml", test.to_string());
        run(self.fabric.scratch.command("promtool").args(["test", "rules", "test.yml"])).exits(0);
    }
}

/// Two spines, and three leaves with one adapter of each of three hosts.
fn net_file() -> String {
    let adapter =
        |host, rail| format!("Ca 1 \"h{host} mlx5_{rail}\"\n[1] \"leaf-{rail}\"[{host}]\n");
    let leaf = |rail: u8| {
        format!("Switch 5 \"leaf-{rail}\"\n[4] \"spine-1\"[{rail}]\n[5] \"spine-2\"[{rail}]\n")
    };
    let adapters = (1..=3).flat_map(|host| (1..=3).map(move |rail| adapter(host, rail)));
    String::from_iter(adapters.chain((1..=3).map(leaf)))
        + "Switch 3 \"spine-1\"\nSwitch 3 \"spine-2\"\n"
}

/// Gives the console each step's lines, and waits for `watch` to say its words. It must say no more.
#[track_caller]
fn watch_says(scenario: &str, target: &str, steps: &[(&[&str], &str)]) {
    let scratch = Scratch::with_scenario(&format!("topology = 'fat-tree:72'\n{scenario}"));
    let fabric = Ibsim::serve(scratch, "scenario.toml");
    let [out, log] = ["watch.out", "watch.log"]
        .map(|name| File::create(fabric.scratch.path().join(name)).unwrap());
    let mut command = fabric.command(binary());
    command.args(format!("watch --interval 300ms {target}").split_whitespace());
    let _watch = Background::start(command.stdout(out).stderr(log));
    wait_for("the first sweep", || fabric.scratch.read("watch.log").contains("watching"));
    for (index, (lines, words)) in steps.iter().enumerate() {
        for line in *lines {
            if line.starts_with("ibportstate") {
                drop(fabric.stock(line).exits(0))
            } else {
                fabric.tell(line)
            }
        }
        wait_for(words, || fabric.scratch.read("watch.out").lines().count() > index);
        let said = fabric.scratch.read("watch.out");
        assert!(
            said.lines().last().unwrap().contains(words) && said.lines().count() == index + 1,
            "{said}"
        );
    }
}

fn each_cause_raises_one_alert(mode: &str) {
    let raises = |scenario: &str, steps: &[(&[&str], usize)], alerts: &[&str]| {
        let mut recording = Recording::of(scenario, mode);
        steps.iter().for_each(|(lines, minutes)| drop(recording.after(lines, *minutes)));
        recording.raises(alerts);
    };
    raises("", &[(&["swap-lids 'h2 mlx5_1' 'h3 mlx5_2'", "reset 'h2 *'"], 20)], &[]);
    raises("", &[(&["manager 'h1 mlx5_1' off"], 20)], &["FabricNoMaster"]);
    raises("", &[(&["down spine-2"], 20)], &["FabricSwitchGone"]);
    raises("", &[(&["down leaf-3"], 20)], &["FabricSwitchGone"]);
    raises("", &[(&["down 'h2 *'"], 5), (&["reset 'h2 *'", "up 'h2 *'"], 20)], &[]);
    raises("", &[(&["down 'h2 *'"], 20)], &["FabricHostGone"]);
    raises("", &[(&["reset 'h2 *'"][..], 5); 3], &["FabricKeepsRestarting"]);
    let stuck = "ports = [{ node = 'leaf-2', port = 5, counters = { LinkDownedCounter = 255 } }]";
    raises(stuck, &[(&["down leaf-2 5"], 20)], &["FabricErrorCounterStuck", "FabricLinkGone"]);
    raises(
        "",
        &[(&["down leaf-2 5"][..], 2), (&["up leaf-2 5"], 2)].repeat(6),
        &["FabricLinkFlaps"],
    );
    for end in ["node = 'leaf-2', port = 5", "node = 'spine-2', port = 2"] {
        let flaps = format!(
            "nodes = [{{ node = '*', advertise = ['IsAdditionalPortCountersExtendedSupported'] }}]\nports = [{{ {end}, per_second = {{ LinkDownedCounter = 100 }} }}]"
        );
        raises(&flaps, &[(&[], 20)], &["FabricLinkFlaps"]);
    }
    raises("", &[(&["counter leaf-2 5 SymbolErrorCounter 77"], 20)], &["FabricLinkErrors"]);
    raises(
        "flows = [{ from = 'h[1-2] mlx5_2', to = 'h3 mlx5_2', load = 0.6 }]",
        &[(&[], 20)],
        &["FabricCongested"],
    );
}

outside_tests! {
    fn each_cause_raises_one_alert_in_full_mode() {
        each_cause_raises_one_alert("");
    }

    fn each_cause_raises_one_alert_in_compact_mode() {
        each_cause_raises_one_alert("--compact");
    }

    fn counters_stay_with_their_host_and_series_keep_their_labels() {
        let recording = Recording::of("", "");
        let before = recording.scrape_after(&["counter 'h2 mlx5_1' 1 PortRcvPkts 222", "counter 'h3 mlx5_2' 1 PortRcvPkts 333"]);
        let after = recording.scrape_after(&["swap-lids 'h2 mlx5_1' 'h3 mlx5_2'", "down leaf-2 5"]);
        let packets = |host: &str| metric(&after, "madcap_port_receive_packets_total", &[&format!("{{node=\"{host}\"")]);
        assert_eq!([packets("h2 mlx5_1"), packets("h3 mlx5_2")], [Some(222.0), Some(333.0)]);
        let series = |scrape: &str| {
            let lines = scrape.lines().filter(|it| it.starts_with("madcap_port_errors") || it.starts_with("madcap_port_active"));
            BTreeSet::from_iter(lines.map(|it| it.rsplit_once(' ').unwrap().0.to_owned()))
        };
        assert_eq!(series(&before), series(&after));
        assert_eq!(metric(&after, "madcap_port_active", &["{node=\"leaf-2\"", "peer_node=\"spine-2\""]), Some(0.0));
    }

    fn each_query_of_the_dashboard_finds_something_in_prometheus() {
        let scenario = "flows = [{ from = 'h[1-2] mlx5_2', to = 'h3 mlx5_2', load = 0.51 }]
                        ports = [{ node = 'leaf-1', port = 2, per_second = { SymbolErrorCounter = 20 } }]";
        let recording = Recording::of(scenario, "--cables");
        recording.scrape_after(&["down leaf-2 5", "down leaf-3 5", "down 'h2 mlx5_3'"]);
        recording.scrape_after(&["up leaf-3 5"]);
        let prometheus = Prometheus::start(&recording.fabric.scratch, &recording.exporter, &format!("{PACKAGING}/alerts.yml"));
        let dashboard: Value = serde_json::from_reader(File::open(format!("{PACKAGING}/dashboard.json")).unwrap()).unwrap();
        assert_eq!(dashboard["templating"]["list"][1]["query"], "label_values(madcap_up, instance)");
        let instance = prometheus.query("madcap_up")[0]["metric"]["instance"].clone();
        for target in items(&dashboard["panels"]).iter().flat_map(|panel| items(&panel["targets"])) {
            let query = target["expr"].as_str().unwrap().replace("$instance", instance.as_str().unwrap());
            prometheus.query(&query.replace("$__rate_interval", "1m"));
        }
    }

    fn a_saturated_counter_does_not_hide_a_switchs_restart() {
        let stuck = "ports = [{ node = 'host-30', counters = { LinkDownedCounter = 255 } }, { node = 'leaf-2', counters = { PortRcvPkts = 9000 } }]";
        watch_says(stuck, "", &[(&["reset leaf-2"], "restarted: leaf-2"), (&["down host-60"], "link down")]);
    }

    fn a_switch_whose_links_return_before_it_answers_is_silent() {
        let returns = ["silence leaf-3", "up leaf-3"];
        watch_says("", "", &[(&["down leaf-3"], "gone: leaf-3"), (&returns, "silent: leaf-3"), (&["heal leaf-3"], "back")]);
        watch_says("", "", &[(&["down host-1"], "link down"), (&["silence leaf-1", "up host-1"], "silent: leaf-1")]);
    }

    fn a_link_that_trains_at_another_rate_has_both_in_its_line() {
        watch_says("", "", &[(&["ibportstate -D 0,1 20 width 1", "ibportstate -D 0,1 20 reset"], "1x EDR (was 4x EDR)")]);
    }

    fn a_new_master_outside_a_target_is_found() {
        watch_says("", "host-[2,3]", &[(&["manager host-1 off"], "master none"), (&["manager host-60 master"], "master host-60")]);
    }

    fn a_manager_that_restarts_is_subscribed_with_again() {
        let fabric = Ibsim::serve(Scratch::default(), "fat-tree:4 --cold");
        let opensm = fabric.start_opensm("-D 0x0b");
        let is_subscribed = || fabric.scratch.read("osm.log").contains(": Subscribe Request");
        let mut command = fabric.command(binary());
        command.args("watch --subscribe --interval 100ms".split(' ')).env("SIM_HOST", "host-2");
        let _watch = Background::start(command.stdout(File::create(fabric.scratch.path().join("watch.out")).unwrap()));
        wait_for("the subscription", is_subscribed);
        drop(opensm);
        wait_for("the loss", || fabric.scratch.read("watch.out").contains("master none"));
        fabric.scratch.write("osm.log", "");
        let _opensm = fabric.start_opensm("-D 0x0b");
        wait_for("the second subscription", is_subscribed);
    }

    fn a_report_of_opensm_shows_a_pulled_cable_long_before_the_next_sweep() {
        let fabric = Ibsim::serve(Scratch::default(), "fat-tree:54 --cold");
        let _opensm = fabric.start_opensm("");
        let [out, log] = ["watch.out", "watch.log"].map(|name| File::create(fabric.scratch.path().join(name)).unwrap());
        let mut command = fabric.command(binary());
        command.args("watch --subscribe --interval 1h --json".split(' ')).env("SIM_HOST", "host-2");
        let mut watch = Background::start(command.stdout(out).stderr(log));
        wait_for("the first sweep", || fabric.scratch.read("watch.log").contains("watching"));
        let subscriptions = || fabric.stock("saquery IIR").stdout.matches("fe80::").count();
        assert_eq!(subscriptions(), 1, "{}", fabric.scratch.read("watch.log"));

        let events = || Vec::from_iter(fabric.scratch.read("watch.out").lines().filter_map(|it| serde_json::from_str::<Value>(it).ok()));
        for (line, event) in [("down leaf-2 20", "link_down"), ("up leaf-2 20", "link_up")] {
            fabric.tell(line);
            wait_for(event, || events().iter().any(|it| it["event"] == event));
        }
        assert!(events().len() <= 3 && events()[0]["ends"][0]["description"] == "leaf-2", "{:#?}", events());
        run(fabric.scratch.command("kill").arg(watch.0.id().to_string())).exits(0);
        wait_for("the end", || watch.0.try_wait().unwrap().is_some());
        assert_eq!(subscriptions(), 0);
    }
}
