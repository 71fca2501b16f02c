//! Debian's `slurmctld` loads each tree, and shows it back.

use std::collections::BTreeMap;
use std::net::TcpListener;

use madcap_tests::{Background, Scratch, run, wait_for};

/// Each switch's hosts, or else the switches below it.
fn children(text: &str) -> BTreeMap<String, String> {
    let value = |line: &str, key: &str| {
        line.split(' ').find_map(|word| word.strip_prefix(key)).map(String::from)
    };
    let switch = |line| {
        Some((
            value(line, "SwitchName=")?,
            value(line, "Switches=").or_else(|| value(line, "Nodes="))?,
        ))
    };
    text.lines().filter_map(switch).collect()
}

fn assert_loads(source: &str, options: &str, hosts: &str) {
    let scratch = Scratch::default();
    let tree = scratch.madcap(&format!("{source} export slurm {options}")).exits(0).stdout;
    // It pings its nodes, and this port stands for them all.
    let [nodes, free] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ([node_port, port], folder) =
        ([&nodes, &free].map(|it| it.local_addr().unwrap().port()), scratch.path().display());
    drop(free);
    let user = run(&mut scratch.command("whoami")).stdout;
    scratch.write("topology.conf", &tree);
    let conf = scratch.write("slurm.conf", format!(
        "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={port}\nSlurmdPort={node_port}\nSlurmUser={user}\
         AuthType=auth/none\nCredType=cred/none\nCommunicationParameters=NoCtldInAddrAny\nMailProg=/bin/true\n\
         StateSaveLocation={folder}\nSlurmctldPidFile={folder}/pid\nSlurmctldLogFile={folder}/log\n\
         TopologyPlugin=topology/tree\nNodeName={hosts} State=CLOUD\nPartitionName=all Nodes=ALL\n"
    ));
    let slurm = |program: &str| {
        let mut command = scratch.command(program);
        command.env("SLURM_CONF", &conf);
        command
    };
    let _server =
        Background::start(slurm("slurmctld").arg("-D").stderr(std::process::Stdio::null()));
    wait_for("slurmctld", || run(slurm("scontrol").arg("ping")).stdout.contains(" UP"));
    let shown = run(slurm("scontrol").args(["show", "topology"])).exits(0).stdout;
    let names = |list: &String| {
        run(slurm("scontrol").args(["show", "hostnames", list]))
            .stdout
            .lines()
            .map(String::from)
            .collect::<std::collections::BTreeSet<_>>()
    };
    let [ours, theirs] = [&tree, &shown]
        .map(|text| Vec::from_iter(children(text).iter().map(|it| (it.0.clone(), names(it.1)))));
    assert!(!ours.is_empty() && ours == theirs, "{tree}\n{shown}");
    let log = scratch.read("log");
    assert!(
        !log.lines()
            .any(|line| line.to_lowercase().contains("topology") && line.contains("WARNING")),
        "{log}"
    );
}

outside_tests! {
    fn slurmctld_shows_each_tree_back() {
        let case = |name: &str| format!("--from {}/data/cases/{name}", env!("CARGO_MANIFEST_DIR"));
        assert_loads(&case("slurm/host-on-spine.txt"), "", "n[1-8],ufm[1-2]");
        assert_loads(&case("slurm/hostless-pod.txt"), "", "n[1-8]");
        assert_loads(&case("slurm/storage-leaf.txt"), "--adapters mlx5_0", "n[1-4]");
        assert_loads(&case("pod/as-built.net"), "--merge-rails", "gpu[001-064]");
        assert_loads("--sim pod:70", "--hosts gpu[001-040]", "gpu[001-040]");
    }
}
