//! `export`. Graphviz, promtool and a browser judge their formats in the outside suite.

use madcap_tests::{Scratch, hostile_fabric, madcap, metric};

use crate::{net, tree};

#[test]
fn hostile_descriptions_stay_text_in_every_format() {
    let fabric = hostile_fabric();
    let export = |format| fabric.sim(&format!("export {format}")).exits(0).never("\x1b");
    export("csv")
        .shows(r#""'=cmd|' /C calc'!A0""#)
        .shows(r#""q""u#o\te<b>\x1b[31m\xff&amp;\N""#)
        .never("\"=");
    export("dot").shows(r#"label="q\"u#o\\te<b>\\x1b[31m\\xff&amp;amp;\\N ("#);
    export("prometheus").shows(r#"node="two\\x0aSwitchName=evil Nodes=all\\","#);
    let html = export("html").never("<b>").never("<img").never("<!--").stdout;
    assert_eq!(html.matches("</script>").count(), 2);
    assert_eq!(
        export("slurm").stdout.lines().skip(1).collect::<Vec<_>>(),
        [
            "SwitchName=0000000000200000-switch Nodes=plain01",
            "SwitchName=0000000000200001-switch Switches=0000000000200000-switch",
            "# Left out: 5 adapters without a host name. --node-name-map can name them.",
        ]
    );
    fabric.sim("check").exits(1).never("\x1b");
}

#[test]
fn slurm_gets_tiers_and_ranges() {
    madcap("--sim fat-tree:54 export slurm")
        .exits(0)
        .shows("SwitchName=leaf-1 Nodes=host-[1-18]")
        .shows("SwitchName=spine-2 Switches=leaf-[1-3]")
        .never("top ");
    let names = [
        "n8",
        "n9",
        "n10",
        "n011",
        "n012",
        "n099",
        "n100",
        "login",
        "gpu7.example.org mlx5_0",
        "gpu7 mlx5_1",
        "MT4123 ConnectX6 Mellanox Technologies",
    ];
    let hosts: String = names
        .iter()
        .zip(1..)
        .map(|(name, port)| format!("Ca 1 \"{name}\"\n[1] \"s\"[{port}]\n"))
        .collect();
    net(hosts + "Switch 16 \"s\"\n", "")
        .sim("export slurm")
        .exits(0)
        .shows("SwitchName=s Nodes=login,gpu7,n[8-10,011-012,099-100]")
        .shows("Left out: 1 adapter");
    madcap("--sim demo export slurm")
        .shows("SwitchName=top Switches=leaf-fdr,spine-[1-2]")
        .never("gateway")
        .never("ggregation");
}

#[test]
fn a_value_that_was_not_read_is_absent_and_counted() {
    let fabric = tree(
        "nodes = [{ node = 'host-4', performance_agent = false }]\nfaults = [{ node = 'host-3', class = 'performance', silent = true }]\n\
         ports = [{ node = 'host-2', counters = { PortXmitData = 1000, LinkDownedCounter = 255 } }]",
    );
    let metrics = fabric.sim("export prometheus").exits(3).says("incomplete").stdout;
    let sent = |host: &str| {
        metric(
            &metrics,
            "madcap_port_transmit_bytes_total",
            &[&format!("{{node=\"{host}\""), "peer_node=\"leaf-1\""],
        )
    };
    assert_eq!(
        ["host-1", "host-2", "host-3", "host-4"].map(sent),
        [Some(0.0), Some(4000.0), None, None]
    );
    assert_eq!(metric(&metrics, "madcap_failed_values", &["counters", "timeout"]), Some(1.0));
    assert_eq!(metric(&metrics, "madcap_skipped_values", &["counters", "refused"]), Some(1.0));
    let stuck = ["{node=\"host-2\"", "LinkDownedCounter"];
    assert_eq!(
        ["madcap_port_errors_total", "madcap_port_saturated"]
            .map(|name| metric(&metrics, name, &stuck)),
        [None, Some(1.0)]
    );
    assert_eq!(
        ["counter_saturated", "credit_loop", "cable_missing"].map(|code| metric(
            &metrics,
            "madcap_findings",
            &[code]
        )),
        [Some(1.0), Some(0.0), None]
    );
    fabric.sim("export csv").exits(3).shows(
        r#""host-3","0x0200000100000030","adapter",1,3,"failed: no answer (ClassPortInfo)""#,
    );
}

#[test]
fn a_file_has_what_standard_output_would() {
    let scratch = Scratch::default();
    let text = scratch.madcap("--sim opa-demo export csv").exits(0).stdout;
    assert_eq!(text.lines().count(), 1 + 20);
    assert_eq!(scratch.madcap("--sim opa-demo export csv -o links.csv").exits(0).stdout, "");
    assert_eq!(scratch.read("links.csv"), text);
    assert_eq!(scratch.madcap("--sim opa-demo export csv --json").exits(0).json()["text"], text);
}
